"""Near-duplicate detection: tell which thumbnails show the same scene, from their landmarks.

1. `shortlist` sorts all the landmarks' codes to find each thumbnail's few likely partners, after
   Charikar (2002, doi:10.1145/509907.509965).
2. `align` lays one thumbnail on its partner.
3. `agreement` compares their fine texture.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import ndimage

from bclab.imaging.arrays import as_image, grey_levels, resize
from bclab.imaging.landmarks import SIDE, Landmarks

SORTS, WINDOW, NEIGHBOURS = 16, 12, 6  # each code meets SORTS × WINDOW others and keeps a few
FAR = 20  # bits; codes that differ in as many have nothing in common
PARTNERS = 8  # shortlisted for each thumbnail
SUPPORT = 7  # the fewest blobs that make an alignment
ATTEMPTS = 3  # alignments tried for a pair
TILES = 8  # along a side
# The least agreement of near-duplicates, at full and at half size; chosen on the public sets.
SAME, SAME_HALVED = 0.25, 0.6

_CENTRAL = np.exp(-0.5 * (np.hypot(*np.indices((TILES, TILES)) - (TILES - 1) / 2) / 1.4) ** 2)


def thumbnail(image: ArrayLike) -> np.ndarray:
    """Squash an image to a square of bytes that span its range. A flat image gives zeros."""
    return np.rint(grey_levels(resize(as_image(image), (SIDE, SIDE)))).astype(np.uint8)


def shortlist(marks: Sequence[Landmarks], sides: np.ndarray) -> list[list[int]]:
    """List for each thumbnail those of other `sides` that hold the most codes like its own."""
    if len(sides) - np.bincount(sides).max() <= PARTNERS:  # few enough to try them all
        others = {side: np.flatnonzero(sides != side).tolist() for side in set(sides)}
        return [others[side] for side in sides]
    codes = np.concatenate([m.codes for m in marks])
    starts = np.cumsum([0, *(len(m.codes) for m in marks)])
    owners = np.repeat(np.arange(len(marks), dtype=np.int32), np.diff(starts))
    nearest = np.full((len(codes), NEIGHBOURS), -1, np.int32)
    distances = np.full(nearest.shape, FAR, np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(SORTS):
        # Ties are shuffled, or a scanner's lettering would always vote for the next thumbnail.
        keys = rng.integers(1 << 32, size=len(codes), dtype=np.uint64)
        _prefix(keys, codes, rng.permutation(48)[:32].astype(np.uint64))
        order = np.argsort(keys)
        _meet(order, codes[order], owners[order], sides, nearest, distances)
    partners = []
    for own in map(slice, starts, starts[1:]):
        cast, distance = nearest[own] >= 0, distances[own].astype(float)
        named, ballots = np.unique(nearest[own][cast], return_inverse=True)
        # A code that many thumbnails hold equally well says little, unless they are all copies.
        # So most places go to those that stand out, and two to the closest.
        closest, distinct = (
            named[np.argsort(-np.bincount(ballots, weights[cast]), kind="stable")].tolist()
            for weights in ((FAR - distance) ** 3, (distance[:, -1:] - distance + 0.5) ** 2)
        )
        partners.append(list(dict.fromkeys(closest[:2] + distinct))[:PARTNERS])
    return partners


@njit(cache=True, nogil=True)
def _prefix(keys: np.ndarray, codes: np.ndarray, bits: np.ndarray) -> None:
    """Set each key's leading bits to these bits of its code."""
    for rank in range(len(bits)):
        bit, place = bits[rank], np.uint64(63 - rank)
        for i in range(len(codes)):
            keys[i] |= (codes[i] >> bit & np.uint64(1)) << place


@njit(cache=True, nogil=True)
def _hamming(a: np.uint64, b: np.uint64) -> np.int64:
    """Count the bits that differ, in the form that LLVM compiles to one instruction."""
    x = a ^ b
    x -= x >> np.uint64(1) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + (x >> np.uint64(2) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(x * np.uint64(0x0101010101010101) >> np.uint64(56))


@njit(cache=True, nogil=True)
def _meet(
    order: np.ndarray,
    codes: np.ndarray,
    owners: np.ndarray,
    sides: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Compare each sorted code with those around it, keeping the owners of the nearest."""
    last = nearest.shape[1] - 1
    for i in range(len(codes)):
        row = order[i]
        for j in range(max(i - WINDOW, 0), min(i + WINDOW + 1, len(codes))):
            distance = _hamming(codes[i], codes[j])
            if distance >= distances[row, last] or sides[owners[i]] == sides[owners[j]]:
                continue
            slot = 0
            while slot < last and nearest[row, slot] != owners[j]:
                slot += 1
            if distance >= distances[row, slot]:
                continue
            while slot and distances[row, slot - 1] > distance:
                nearest[row, slot] = nearest[row, slot - 1]
                distances[row, slot] = distances[row, slot - 1]
                slot -= 1
            nearest[row, slot], distances[row, slot] = owners[j], distance


@njit(cache=True, nogil=True)
def _nearest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each code of `a`, the least Hamming distance to `b`, times 2¹⁶, plus its index there."""
    best = np.empty(len(a), np.int64)
    for i in range(len(a)):
        least = np.int64(1 << 30)
        for j in range(len(b)):
            least = min(least, _hamming(a[i], b[j]) << 16 | j)
        best[i] = least
    return best


def align(a: Landmarks, b: Landmarks) -> Iterator[np.ndarray]:
    """Yield the 2 × 3 affine maps from places in `a` to places in `b` that enough blobs support.

    The best supported may fit only a frame or a reflected corner, so others follow it.
    """
    if not len(b.codes):
        return
    distances, theirs = np.divmod(_nearest(a.codes, b.codes), 1 << 16)
    points, target = np.column_stack([a.places, np.ones(len(a.places))]), b.places[theirs]
    cells = a.places // 4 @ [SIDE, 1]
    left = np.argsort(distances, kind="stable")
    for _ in range(ATTEMPTS):
        # A blob has many codes, but one vote.
        best = left[np.sort(np.unique(cells[left], return_index=True)[1])[:64]]
        local = b.frames[theirs[best]] @ np.linalg.inv(a.frames[best].astype(np.float32))
        agreed = best[_consensus(points[best], target[best], local)]
        if len(agreed) < SUPPORT:
            return
        for _ in range(3):
            affine = np.linalg.lstsq(points[agreed], target[agreed])[0]
            miss = np.linalg.norm(points[left] @ affine - target[left], axis=1)
            agreed = left[miss < 2]
        if len(np.unique(cells[agreed])) >= SUPPORT:
            yield affine.T
        left = left[~np.isin(cells[left], cells[left[miss < 3]])]


def _consensus(points: np.ndarray, target: np.ndarray, local: np.ndarray) -> np.ndarray:
    """RANSAC: mark the most matches that the affine map through three of them fits.

    The three must each, by its `local` linear map, roughly predict where the other two lie.
    """
    here, there = (x.T - x[..., None] for x in (points[:, :2], target))
    apart = (there**2).sum(axis=1)
    fits = ((local @ here - there) ** 2).sum(axis=1) < 0.4**2 * apart
    fits = np.triu(fits & fits.T & (apart > 5**2))
    i, j = np.nonzero(fits)
    pair, k = np.nonzero(fits[i] & fits[j])
    triples = np.column_stack([i[pair], j[pair], k])[:: len(k) // 200 + 1]
    triples = triples[np.abs(np.linalg.det(points[triples])) > 50]  # not on one line
    if not len(triples):
        return np.zeros(len(points), bool)
    maps = np.linalg.solve(points[triples], target[triples])
    close = ((maps.mT @ points.T - target.T) ** 2).sum(axis=1) < 3**2
    return close[close.sum(axis=1).argmax()]


def agreement(a: np.ndarray, b: np.ndarray, min_tiles: int = 4) -> float:
    """Correlate two aligned thumbnails' texture: 1 for copies, about 0 for unrelated images.

    The score is the one that 60% of tiles reach, with central tiles counting most, so that a
    shared frame does not raise it and a few annotations do not lower it. A tile scores the
    correlation of slopes in the direction where that is worst, because an outline or a layer of
    skin looks the same in everyone, but only across it. `b` is NaN where it doesn't overlap `a`.
    """
    smooth = ndimage.gaussian_filter([a, b], 0.7, radius=1, axes=(1, 2))
    slopes = np.nan_to_num(np.stack(np.gradient(smooth, axis=(1, 2)), axis=1))
    # Blank background, lettering on it and what lies outside the overlap say nothing.
    blank = ndimage.maximum_filter(np.abs(slopes).max(axis=1), (1, 3, 3)) < 0.15
    usable = ~ndimage.maximum_filter(blank.any(axis=0), 7)
    slopes -= ndimage.uniform_filter(slopes, (1, 1, 7, 7))
    steep = np.sqrt((slopes**2).sum(axis=1, keepdims=True))
    slopes *= usable / (steep + ndimage.uniform_filter(steep, (1, 1, 7, 7)) + 1e-3)
    side = len(a) // TILES
    filled = usable.reshape(TILES, side, TILES, side).mean(axis=(1, 3)) > 0.4
    if filled.sum() < min_tiles:
        return 0.0
    tiles = slopes.reshape(4, TILES, side, TILES, side).transpose(1, 3, 0, 2, 4)[filled]
    tiles = tiles.reshape(-1, 4, side * side)
    products = tiles @ tiles.mT
    own = products[:, :2, :2] + products[:, 2:, 2:] + np.eye(2)
    shared = products[:, :2, 2:] + products[:, 2:, :2]
    worst = np.linalg.eigvals(np.linalg.solve(own, shared)).real.min(axis=1)
    return float(np.quantile(worst, 0.4, weights=_CENTRAL[filled], method="inverted_cdf"))


def _halved(thumb: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(thumb, 1, radius=2, output=np.float32)[::2, ::2]


def similarity(a: np.ndarray, b: np.ndarray, in_a: Landmarks, in_b: Landmarks) -> float:
    """Align `b` with `a`, and give their agreement as a multiple of the least that copies have."""
    best = 0.0
    for affine in align(in_a, in_b):
        moved = ndimage.affine_transform(b, affine, output=np.float32, order=1, cval=np.nan)
        overlap = np.isfinite(moved).mean() * max(1, abs(np.linalg.det(affine[:, :2])))
        if overlap < 0.45:  # of the smaller view
            continue
        # The finest texture of a small or smooth image is only the noise of saving it. At half
        # size, though, a few tiles along two women's skin can agree by chance.
        halved = agreement(_halved(a), _halved(moved), min_tiles=20)
        best = max(best, agreement(a, moved) / SAME, halved / SAME_HALVED)
        if best >= 1:
            break
    return best


def same_scene(a: np.ndarray, b: np.ndarray, in_a: Landmarks, in_b: Landmarks) -> bool:
    """Judge whether one thumbnail is a copy of the other. A near miss is tried both ways round."""
    score = similarity(a, b, in_a, in_b)
    return score >= 1 or (score > 0.4 and similarity(b, a, in_b, in_a) >= 1)
