"""One pass over a dataset's files, so that every fault is heard of before the long work."""

from collections.abc import Iterable, Sequence

import numpy as np

from bclab._util.errors import InputError
from bclab._util.parallel import parallel_map
from bclab.data.cases import Case, Dataset
from bclab.data.images import require_same_size


def check(dataset: Dataset) -> None:
    """Decode every image and mask, and raise one `InputError` that lists each bad file."""
    refuse(dataset.name, faults(dataset.cases))


def faults(cases: Sequence[Case]) -> list[str]:
    found = parallel_map(_faults, [case for case in cases if case.read_image], "Checking files")
    return [fault for some in found for fault in some]


def refuse(source: str, problems: Iterable[str]) -> None:
    """Raise the problems as one list, if there are any."""
    lines = list(dict.fromkeys(problems))
    if lines:
        count = f"{len(lines)} problem{'s' * (len(lines) > 1)}"
        raise InputError("\n  ".join([f"{source} has {count}:", *lines]))


def _faults(case: Case) -> list[str]:
    found, image = [], None
    name, *masks = case.files or (case.name,)
    try:
        image = case.image
        if case.files and _two_toned(image):
            found.append(
                f"{name}: only black and one other level, so a mask and not an image. "
                "Name it NAME_mask, or list it under mask in a manifest."
            )
    except InputError as error:
        found.append(str(error))
    try:
        mask = case.mask
        if mask is not None and image is not None:
            require_same_size(masks[0] if masks else name, mask.shape, name, image.shape)
    except InputError as error:
        found.append(str(error))
    return found


def _two_toned(image: np.ndarray) -> bool:
    top = image.max()
    return bool(top > 0 and np.count_nonzero(image == top) == np.count_nonzero(image) < image.size)
