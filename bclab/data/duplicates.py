"""Find cases that are copies of one another, and keep them in one group."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bclab._util.cache import cached_map
from bclab._util.errors import InputError
from bclab._util.parallel import parallel_map
from bclab.data.cases import Case, Dataset
from bclab.data.digests import content_digests
from bclab.imaging import matching
from bclab.imaging.landmarks import SIDE, Landmarks, landmarks

Pairs = list[tuple[int, int]]
_IMAGE, _ROW = (SIDE, SIDE), (sha256().digest_size,)


def fingerprint(image: ArrayLike) -> np.ndarray:
    """Reduce an image to the 128 × 128 bytes (16 kB) by which `matches` knows its copies.

    A fingerprint is a thumbnail, not a hash: it shows the image, and any large lettering on it.

    Examples
    --------
    >>> fingerprint(np.eye(500)).shape
    (128, 128)
    """
    return matching.thumbnail(image)


def fingerprints(dataset: Dataset) -> np.ndarray:
    """Stack each case's `fingerprint`. For a table, a row's is the SHA-256 of its values."""
    if dataset.table is None:
        return _of_images(dataset.cases)
    digests = bytearray.fromhex("".join(content_digests(dataset)))
    return np.frombuffer(digests, np.uint8).reshape(-1, *_ROW)


def _of_images(cases: Sequence[Case]) -> np.ndarray:
    return np.array(parallel_map(_of_image, cases, "Fingerprints"), np.uint8).reshape(-1, *_IMAGE)


def _of_image(case: Case) -> np.ndarray:
    return fingerprint(case.image)


def matches(prints: np.ndarray, others: np.ndarray | None = None) -> Pairs:
    """Find near-duplicates among fingerprints, or between two stacks of them.

    Copies may be flipped, rotated, rescaled, recompressed, annotated, of another gain, or cropped
    to about half of each side. Close crops of a lesion and other views of one patient are missed,
    as are some JPEGs of small, smooth patches. Flat images match nothing. What is linked does not
    depend on the fingerprints' order.

    Returns
    -------
    list of (int, int)
        Sorted pairs: `(i, j)` with `i < j`, or with `others`, `prints[i]` and `others[j]`. To
        keep the work near linear, many copies of one image are linked by some of their pairs.

    Examples
    --------
    >>> from skimage.data import camera, coins
    >>> prints = np.array([fingerprint(x) for x in (camera(), coins(), camera()[40:, :-60] // 2)])
    >>> matches(prints)
    [(0, 2)]
    >>> matches(prints[2:], prints[:2])
    [(0, 0)]
    """
    prints = _checked(prints)
    mine = _alike(prints)
    if others is None:
        sets = list(mine.values())
        pairs = [(first, i) for first, *rest in sets for i in rest]
        pairs += [(sets[i][0], sets[j][0]) for i, j in _near(list(mine))]
        return sorted((min(pair), max(pair)) for pair in pairs)
    others = _checked(others)
    if prints.shape[1:] != others.shape[1:]:
        raise InputError("Images cannot be compared with the rows of a table.")
    theirs = _alike(others)
    linked = [(mine[key], theirs[key]) for key in mine if key in theirs]
    sets = [*mine.values(), *theirs.values()]
    if mine and theirs:
        linked += [(sets[i], sets[j]) for i, j in _near([*mine, *theirs], split=len(mine))]
    left = {(i, b[0]) for a, b in linked for i in a}
    return sorted(left | {(a[0], j) for a, b in linked for j in b})


def _checked(prints: np.ndarray) -> np.ndarray:
    prints = np.asarray(prints)
    if prints.dtype != np.uint8 or prints.shape[1:] not in (_IMAGE, _ROW):
        raise InputError(
            f"Fingerprints must be a stack of uint8 arrays of shape {_IMAGE} for images or {_ROW} "
            f"for rows of a table, not {prints.dtype} of shape {prints.shape}."
        )
    return prints


def _alike(prints: np.ndarray) -> dict[bytes, list[int]]:
    """Gather the indices of fingerprints that are equal but for a flip or quarter turn.

    Keys are the fingerprints in a canonical pose and order, so that the search depends on neither.
    Flat images are left out.
    """
    found: dict[bytes, list[int]] = {}
    for i, one in enumerate(prints):
        if one.any():
            turns = [np.rot90(one, k) for k in range(4)] if one.ndim == 2 else [one]
            key = min(pose.tobytes() for turn in turns for pose in (turn, turn.T))
            found.setdefault(key, []).append(i)
    return dict(sorted(found.items()))


def _near(keys: list[bytes], split: int | None = None) -> Pairs:
    """Pair near-duplicates. With `split`, pair those before that index only with the rest."""
    if len(keys) < 2 or len(keys[0]) != SIDE**2:
        return []
    thumbs = [np.frombuffer(key, np.uint8).reshape(_IMAGE) for key in keys]
    # Kept, because a training set is searched again for each test and each prediction.
    marks = cached_map(landmarks, thumbs, "Landmarks", keys=keys)
    everyone = np.arange(len(keys))
    sides = everyone if split is None else (everyone >= split).astype(int)
    tried = _pairs(enumerate(matching.shortlist(marks, sides)))
    found = new = _confirmed(tried, thumbs, marks)
    # Many copies of an image fill each other's shortlists, and may form several groups. So large
    # groups search again outside themselves, for as long as that finds more.
    while new and split is None:
        graph = coo_array((np.ones(len(found)), np.transpose(found)), shape=(len(keys),) * 2)
        count, sides = connected_components(graph, directed=False)
        crowded = np.flatnonzero(np.bincount(sides)[sides] > matching.NEIGHBOURS // 2)
        if count == 1 or not len(crowded):
            break
        partners = matching.shortlist(marks, sides)
        likely = _pairs((i, partners[i][:3]) for i in crowded.tolist()) - tried
        new = _confirmed(likely, thumbs, marks)
        found, tried = found + new, tried | likely
    return found


def _pairs(partners: Iterable[tuple[int, list[int]]]) -> set[tuple[int, int]]:
    return {(min(i, j), max(i, j)) for i, some in partners for j in some}


def _confirmed(
    likely: set[tuple[int, int]], thumbs: list[np.ndarray], marks: list[Landmarks]
) -> Pairs:
    pairs = sorted(likely)
    work = [(thumbs[i], thumbs[j], marks[i], marks[j]) for i, j in pairs]
    # A pair is less work than sending it to another process.
    same = parallel_map(lambda pair: matching.same_scene(*pair), work, "Duplicates", jobs=1)
    return list(compress(pairs, same))


def find_duplicates(cases: Sequence[Case]) -> Pairs:
    """Find the pairs of indices whose images are near-duplicates, as `matches` defines them."""
    return matches(_of_images(cases))


def join_duplicates(
    dataset: Dataset, prints: np.ndarray | None = None
) -> tuple[Dataset, list[tuple[str, str]]]:
    """Merge the groups that hold copies of one image, or identical rows of a table.

    Parameters
    ----------
    dataset
        Its groups are only ever merged. A merged group takes the alphabetically first name.
    prints
        `fingerprints(dataset)`, if already at hand, which saves reading the images again.

    Returns
    -------
    dataset, pairs
        The pairs name the duplicates. Two lesions of one image are not listed.
    """
    if prints is None:
        prints = fingerprints(dataset)
    if len(prints) != len(dataset):
        raise InputError(f"{dataset.name} has {len(dataset)} cases but {len(prints)} fingerprints.")
    pairs = [(dataset.cases[i], dataset.cases[j]) for i, j in matches(prints)]
    groups = DisjointSet(case.group for case in dataset)
    for a, b in pairs:
        groups.merge(a.group, b.group)
    names: dict[str, str] = {}
    for members in groups.subsets():
        names |= dict.fromkeys(members, min(members))
    cases = tuple(replace(case, group=names[case.group]) for case in dataset)
    named = [(a.name, b.name) for a, b in pairs if not _lesions_of_one_image(a, b)]
    return replace(dataset, cases=cases), named


def _lesions_of_one_image(a: Case, b: Case) -> bool:
    one_file = bool(a.files) and a.files[:1] == b.files[:1]
    return one_file and (a.box, a.files[1:]) != (b.box, b.files[1:])
