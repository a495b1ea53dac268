"""Tell which thumbnails show the same scene, in three steps.

1. `landmarks` finds blobs and gives each a 64-bit code for its surroundings.
2. `shortlist` sorts all the codes to find each thumbnail's few likely partners.
3. `align` lays one thumbnail on its partner, and `agreement` compares their fine texture.

Blobs follow Lowe (2004, doi:10.1023/B:VISI.0000029664.99615.94), and the search by sorting
follows Charikar (2002, doi:10.1145/509907.509965).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import fft, ndimage, sparse

from bclab.imaging.arrays import as_image, grey_levels, resize

SIDE = 128  # of a thumbnail; all lengths below are in its pixels
SCALES = 1.2 * 1.35 ** np.arange(6)  # of the blurs between which blobs are sought
BLOBS = (45, 40, 30, 25, 20)  # kept at each scale
GRID = 10  # samples along a side of a blob's surroundings
SORTS, WINDOW, NEIGHBOURS = 16, 12, 6  # each code meets SORTS × WINDOW others and keeps a few
PARTNERS = 8  # shortlisted for each thumbnail
TILE = 16
SAME = 0.25  # the least agreement of near-duplicates; chosen on the public sets

# The 64 slowest cosine waves across a patch, but for the constant.
_DOWN, _ACROSS = np.divmod(
    np.argsort(np.hypot(*np.ogrid[:GRID, :GRID]), axis=None, kind="stable")[1:65], GRID
)
_TAPER = np.outer(*[np.hanning(GRID + 4)[2:-2]] * 2)
_CENTRAL = np.exp(-0.5 * (np.hypot(*np.indices((8, 8)) - 3.5) / 1.4) ** 2)  # a weight a tile
_TRIED = 24
_FIRST, _SECOND = np.triu_indices(_TRIED, 1)


ASPECTS = 1.45 ** np.arange(-2, 3)
RING = 3.5
NORM = 3
EPS = 0.1
POWER, TRIED, UPRIGHT, FREE = 0.3, 64, True, 1.5
FLOOR = 0.5
SUPPORT = 7
OVERLAP = 0.5
ATTEMPTS = 2
LIMIT = 20

def _rotations(angles: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(*angles.shape, 2, 2)


_ANGLES = np.arange(24) * 2 * np.pi / 24
_CIRCLE = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_SQUARE = 1.6 * (np.indices((GRID, GRID)).reshape(2, -1) - (GRID - 1) / 2)
_COSINES = fft.dct(np.eye(GRID), axis=0)
_WAVES = (_COSINES[_DOWN, :, None] * _COSINES[_ACROSS, None] * _TAPER).reshape(64, -1).astype(np.float32)


class Landmarks(NamedTuple):
    places: np.ndarray  # (blobs, 2) rows and columns
    codes: np.ndarray  # (blobs, views) uint64
    frames: np.ndarray  # (blobs, views, 2, 2) from a patch's axes to the thumbnail's


def thumbnail(image: ArrayLike) -> np.ndarray:
    """Squash an image to a square of bytes that span its range. A flat image gives zeros."""
    return np.rint(grey_levels(resize(as_image(image), (SIDE, SIDE)))).astype(np.uint8)


def landmarks(thumb: np.ndarray) -> Landmarks:
    """Find the clearest bright and dark blobs at each scale, and encode what surrounds them."""
    found = []
    for aspect in ASPECTS:
        stretch = np.array([aspect**0.5, aspect**-0.5])
        blurs = [_blur(thumb, scale * stretch) for scale in SCALES]
        for scale, count, fine, coarse in zip(SCALES, BLOBS, blurs, blurs[1:], strict=False):
            band = fine - coarse
            # Dividing by the local contrast keeps bright lettering from outweighing the tissue.
            band /= _blur(np.abs(band), NORM * scale * stretch) + EPS
            places = _peaks(np.abs(band), count, round(3 * scale), stretch)
            upright = np.tile(np.diag(scale * stretch), (len(places), 1, 1))
            found.append(_describe(band, places, upright @ _rotations(np.angle((places - 63.5) / stretch @ [1, 1j]))))
            if 1 / FREE < aspect < FREE:
                found.append(_describe(band, places, upright @ _rotations(orient(band, places, upright))))
            if aspect == 1 and UPRIGHT:
                found.append(_describe(band, places, upright))
    return Landmarks(*map(np.concatenate, zip(*found, strict=True)))

from functools import cache
@cache
def _gaussian(sigma):
    return ndimage.gaussian_filter1d(np.eye(SIDE, dtype=np.float32), sigma, axis=0, truncate=3)

def _blur(image, sigmas):
    return _gaussian(sigmas[0]) @ image @ _gaussian(sigmas[1]).T

def orient(band, places, views):
    ring = _sample(band, places, views, RING * _CIRCLE)
    return np.angle(ring @ np.exp(1j * _ANGLES))


def _describe(band: np.ndarray, places: np.ndarray, frames) -> Landmarks:
    waves = _sample(band, places, frames, _SQUARE) @ _WAVES.T
    mirrored = waves[..., (_DOWN == 0) & (_ACROSS == 3)] < 0
    frames[..., 1] *= np.where(mirrored, -1, 1)
    bits = (waves > 0) ^ (mirrored & (_ACROSS % 2 == 1))
    codes = np.ascontiguousarray(np.packbits(bits, axis=-1, bitorder="little")).view("<u8")[..., 0]
    return Landmarks(places.astype(np.float32), codes, frames.astype(np.float16))


@njit(cache=True, nogil=True)
def _sample(image, places, frames, points):
    values = np.zeros((len(frames), points.shape[1]), np.float32)
    for blob in range(len(frames)):
        frame = frames[blob]
        for k in range(points.shape[1]):
            y = places[blob, 0] + frame[0, 0] * points[0, k] + frame[0, 1] * points[1, k]
            x = places[blob, 1] + frame[1, 0] * points[0, k] + frame[1, 1] * points[1, k]
            if 0 <= y < SIDE - 1 and 0 <= x < SIDE - 1:
                r, c = int(y), int(x)
                top = image[r, c] + (x - c) * (image[r, c + 1] - image[r, c])
                bottom = image[r + 1, c] + (x - c) * (image[r + 1, c + 1] - image[r + 1, c])
                values[blob, k] = top + (y - r) * (bottom - top)
    return values


def _peaks(height: np.ndarray, count: int, margin: int, stretch) -> np.ndarray:
    """Place the highest local maxima, to a fraction of a pixel."""
    inner = height[margin - 1 : 1 - margin, margin - 1 : 1 - margin]
    rows = np.maximum(np.maximum(inner[:-2], inner[2:]), inner[1:-1])
    around = np.maximum(np.maximum(rows[:, :-2], rows[:, 2:]), rows[:, 1:-1])
    r, c = np.array(np.nonzero((inner[1:-1, 1:-1] == around) & (around > 0.5))) + margin
    top = height[r, c]
    before = np.array([height[r - 1, c], height[r, c - 1]])
    after = np.array([height[r + 1, c], height[r, c + 1]])
    bend = 2 * top - before - after
    twist = (
        height[r + 1, c + 1] + height[r - 1, c - 1] - height[r + 1, c - 1] - height[r - 1, c + 1]
    ) / 4
    # A point on a level ridge has no one place, and would slide along it.
    down, across = bend * stretch[:, None] ** 2
    least = (down + across) / 2 - np.hypot((down - across) / 2, twist)
    best = np.argsort(-top * np.maximum(least, 0) ** POWER, kind="stable")[:count]
    return ([r, c] + (after - before) / (2 * bend + 1e-6)).T[best]


def shortlist(marks: Sequence[Landmarks], split: int | None = None) -> list[tuple[int, int]]:
    """Pair each thumbnail with those that hold the most codes like its own.

    With `split`, pair those before that index only with those from it on.
    """
    codes = np.concatenate([m.codes.ravel() for m in marks])
    owners = np.repeat(np.arange(len(marks)), [m.codes.size for m in marks])
    sides = owners if split is None else (owners >= split).astype(owners.dtype)
    nearest = np.full((len(codes), NEIGHBOURS), -1, np.int32)
    distances = np.full(nearest.shape, LIMIT, np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(SORTS):
        keys = np.zeros_like(codes)
        for bit in rng.permutation(48)[:32].astype(np.uint64):
            keys = keys << 1 | codes >> bit & 1
        # Ties are shuffled, or a scanner's lettering would always vote for the next file.
        order = np.argsort(keys << 32 | rng.permutation(len(codes)).astype(np.uint64))
        _meet(order, codes[order], owners[order], sides[order], nearest, distances)
    # A code that many thumbnails hold equally well says little about any of them.
    weights = (distances[:, -1:] - distances + np.float32(0.5)) ** 2
    voter, rank = np.nonzero(nearest >= 0)
    ballots = weights[voter, rank], (owners[voter], nearest[voter, rank])
    votes = sparse.csr_array(ballots, shape=(len(marks), len(marks)))
    pairs = set()
    for i in range(len(marks)):
        row = slice(*votes.indptr[i : i + 2])
        best = votes.indices[row][np.argsort(-votes.data[row], kind="stable")[:PARTNERS]]
        pairs |= {(min(i, j), max(i, j)) for j in best.tolist()}
    return sorted(pairs)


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
            if distance >= distances[row, last] or sides[i] == sides[j]:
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
def _hamming(a, b):
    x = a ^ b
    x -= x >> np.uint64(1) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + (x >> np.uint64(2) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    distance = np.int64(x * np.uint64(0x0101010101010101) >> np.uint64(56))
    return distance


@njit(cache=True, nogil=True)
def _nearest(a, b):
    best = np.empty(len(a), np.int64)
    for i in range(len(a)):
        least = 1 << 30
        for j in range(len(b)):
            least = min(least, _hamming(a[i], b[j]) << 16 | j)
        best[i] = least
    return best


def align(a: Landmarks, b: Landmarks):
    if min(len(a.places), len(b.places)) < SUPPORT:
        return
    best = _nearest(a.codes, b.codes)
    mine = np.argsort(best >> 16, kind="stable")
    mine = mine[np.sort(np.unique(a.places[mine] // 4 @ [SIDE, 1], return_index=True)[1])[:TRIED]]
    theirs = best[mine] & 0xFFFF
    source, target = a.places[mine], b.places[theirs]
    local = b.frames[theirs].astype(np.float32) @ np.linalg.inv(a.frames[mine].astype(np.float32))
    here, there = source.T - source[..., None], target.T - target[..., None]
    apart = (there**2).sum(axis=1)
    fits = ((local @ here - there) ** 2).sum(axis=1) < 0.4**2 * apart
    fits &= fits.T & (apart > 5**2)
    fits = np.triu(fits)
    i, j = np.nonzero(fits)
    pair, k = np.nonzero(fits[i] & fits[j])
    triples = np.column_stack([i[pair], j[pair], k])
    points = np.column_stack([source, np.ones(len(source))])
    triples = triples[:: len(triples) // 200 + 1]
    triples = triples[np.abs(np.linalg.det(points[triples])) > 50]
    maps = np.linalg.solve(points[triples], target[triples])
    close = ((maps.mT @ points.T - target.T) ** 2).sum(axis=1) < 3**2
    for _ in range(ATTEMPTS):
        if not len(close):
            return
        agreed = first = close[close.sum(axis=1).argmax()]
        for _ in range(2):
            if agreed.sum() < SUPPORT:
                return
            affine = np.linalg.lstsq(points[agreed], target[agreed])[0]
            agreed = ((points @ affine - target) ** 2).sum(axis=1) < 2**2
        yield affine.T
        close = close & ~(first | agreed)


def agreement(a: np.ndarray, b: np.ndarray, affine: np.ndarray) -> float:
    """Correlate two aligned thumbnails' texture: 1 for copies, about 0 for unrelated images.

    The score is the one that 60% of tiles reach, with central tiles counting most, so that a
    shared frame does not raise it and a few annotations do not lower it. A tile scores the
    correlation of slopes in the direction where that is worst, because an outline or a layer of
    skin looks the same in everyone, but only across it.
    """
    moved = ndimage.affine_transform(b, affine, output=np.float32, order=1, cval=np.nan)
    overlap = np.isfinite(moved).mean()
    if overlap * max(1, abs(np.linalg.det(affine[:, :2]))) < OVERLAP:  # of the smaller view
        return 0.0
    smooth = ndimage.gaussian_filter([a, moved], 0.7, radius=1, axes=(1, 2))
    slopes = np.nan_to_num(np.stack(np.gradient(smooth, axis=(1, 2)), axis=1))
    # Blank background, lettering on it and what lies outside the overlap say nothing.
    blank = ndimage.maximum_filter(np.abs(slopes).max(axis=1), (1, 3, 3)) < 0.15
    usable = ~ndimage.maximum_filter(blank.any(axis=0), 7)
    slopes -= ndimage.uniform_filter(slopes, (1, 1, 7, 7))
    steep = np.sqrt((slopes**2).sum(axis=1, keepdims=True))
    slopes *= usable / (steep + ndimage.uniform_filter(steep, (1, 1, 7, 7)) + 1e-3)
    n = SIDE // TILE
    filled = usable.reshape(n, TILE, n, TILE).mean(axis=(1, 3)) > 0.4
    if filled.sum() < 4:
        return 0.0
    tiles = slopes.reshape(4, n, TILE, n, TILE).transpose(1, 3, 0, 2, 4)[filled]
    tiles = tiles.reshape(-1, 4, TILE * TILE)
    products = tiles @ tiles.mT
    own = products[:, :2, :2] + products[:, 2:, 2:] + np.eye(2)
    shared = products[:, :2, 2:] + products[:, 2:, :2]
    worst = np.linalg.eigvals(np.linalg.solve(own, shared)).real.min(axis=1)
    return float(np.quantile(worst, 0.4, weights=_CENTRAL[filled], method="inverted_cdf"))


def same_scene(a: np.ndarray, b: np.ndarray, in_a: Landmarks, in_b: Landmarks) -> bool:
    """Align two thumbnails by their landmarks, and judge whether one is a copy of the other."""
    return any(agreement(a, b, affine) >= SAME for affine in align(in_a, in_b))
