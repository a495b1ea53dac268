"""Content hashes of cases: keys for the cache, and an order that owes nothing to names."""

from hashlib import sha256

import numpy as np

from bclab._util.parallel import parallel_map
from bclab.data.cases import Case, Dataset
from bclab.imaging.masks import numbers_of


def content_digests(dataset: Dataset) -> list[str]:
    """A hash of each case's pixels, mask and box or, for a table, of its row's values."""
    if dataset.table is None:
        return parallel_map(pixel_digest, dataset.cases, "Reading")
    values = dataset.table.sort_index(axis="columns").to_numpy(float, na_value=np.nan)
    # Equal values must be equal bytes: there are two zeros and many NaNs. Stored studies hold
    # these hashes as their rows' fingerprints, so they must never change.
    rows = np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8")
    return [sha256(row.tobytes()).hexdigest() for row in rows]


def pixel_digest(case: Case) -> str:
    image, mask = np.ascontiguousarray(case.image), case.mask
    box = case.box and [int(edge) for edge in case.box]
    digest = sha256(f"{image.dtype.name} {image.shape} {box}".encode())
    digest.update(image.data)
    if mask is not None:
        digest.update(np.packbits(np.ascontiguousarray(mask, bool)).data)
    if (numbers := numbers_of(mask)) is None:
        return digest.hexdigest()
    # Radiomics' label sees a mask's numbers. They come last, so that they don't change the order.
    return digest.hexdigest()[:48] + sha256(numbers[mask].astype("<f8").data).hexdigest()[:16]
