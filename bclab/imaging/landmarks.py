"""Keypoints with binary descriptors that survive flips, rotations and a change of aspect ratio.

Blobs follow SIFT (Lowe 2004, doi:10.1023/B:VISI.0000029664.99615.94). Squashing an oblong image
to a square thumbnail turns a rotation into a shear, so they are sought at several aspect ratios.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import fft, ndimage

SIDE = 128  # of a thumbnail; all lengths below are in its pixels
ASPECTS = 1.45 ** np.arange(-2, 3)  # width over height, before squashing
SCALES = 1.2 * 1.35 ** np.arange(6)  # of the blurs between which blobs are sought
BLOBS = (45, 40, 30, 25, 20)  # kept at each scale and aspect ratio
GRID = 10  # samples along a side of a blob's surroundings

# Where a blob's surroundings are sampled, in units of its scale.
_SQUARE = 1.6 * (np.indices((GRID, GRID)).reshape(2, -1) - (GRID - 1) / 2)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_RING = 3.5 * np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
# The 64 slowest cosine waves across a patch, but for the constant.
_DOWN, _ACROSS = np.divmod(
    np.argsort(np.hypot(*np.ogrid[:GRID, :GRID]), axis=None, kind="stable")[1:65], GRID
)
_TAPERED = fft.dct(np.diag(np.hanning(GRID + 4)[2:-2]), axis=0).astype(np.float32)
_WAVES = (_TAPERED[_DOWN, :, None] * _TAPERED[_ACROSS, None]).reshape(64, -1).T


class Landmarks(NamedTuple):
    places: np.ndarray  # (n, 2) rows and columns
    codes: np.ndarray  # (n,) uint64, the same for a patch and its mirror image
    frames: np.ndarray  # (n, 2, 2) linear maps from the encoded patch to the thumbnail


def landmarks(thumb: np.ndarray) -> Landmarks:
    """Find the clearest bright and dark blobs at each scale, and encode what surrounds them.

    A blob is encoded in up to three orientations. Facing away from the centre is exact after a
    flip or rotation, however noisy the copy. Facing its brighter side also survives a shift or
    crop. Upright suits the next frame of a scan, where that side may have changed.
    """
    found = []
    for aspect in ASPECTS:
        stretch = aspect ** np.array([0.5, -0.5])
        blurs = [_blur(thumb, scale * stretch) for scale in SCALES]
        for scale, count, fine, coarse in zip(SCALES, BLOBS, blurs, blurs[1:], strict=False):
            size, band = scale * stretch, fine - coarse
            # Dividing by the local contrast keeps bright lettering from outweighing the tissue.
            band /= _blur(np.abs(band), 3 * size) + 0.1
            places = _peaks(np.abs(band), size, margin=round(3 * scale))[:count]
            angles = [np.angle((places - (SIDE - 1) / 2) / size @ [1, 1j])]
            if ASPECTS[0] < aspect < ASPECTS[-1]:
                ring = _sample(band, places, np.tile(np.diag(size), (len(places), 1, 1)), _RING)
                angles.append(np.angle(ring @ np.exp(1j * _ANGLES)))
            if aspect == 1:
                angles.append(np.zeros(len(places)))
            places = np.tile(places, (len(angles), 1))
            found.append(_describe(band, places, size, np.concatenate(angles)))
    return Landmarks(*map(np.concatenate, zip(*found, strict=True)))


def _blur(image: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    # At this size two matrix products are several times faster than SciPy's filter.
    return _gaussian(sigmas[0]) @ image @ _gaussian(sigmas[1]).T


@cache
def _gaussian(sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(SIDE, dtype=np.float32), sigma, axis=0, truncate=3)


def _peaks(height: np.ndarray, size: np.ndarray, margin: int) -> np.ndarray:
    """Place the local maxima to a fraction of a pixel, the clearest first."""
    inner = height[margin - 1 : 1 - margin, margin - 1 : 1 - margin]
    rows = np.maximum(np.maximum(inner[:-2], inner[2:]), inner[1:-1])
    around = np.maximum(np.maximum(rows[:, :-2], rows[:, 2:]), rows[:, 1:-1])
    r, c = np.array(np.nonzero((inner[1:-1, 1:-1] == around) & (around > 0.5))) + margin
    top = height[r, c]
    before = np.array([height[r - 1, c], height[r, c - 1]])
    after = np.array([height[r + 1, c], height[r, c + 1]])
    bend = 2 * top - before - after
    twist = sum(i * j * height[r + i, c + j] for i in (-1, 1) for j in (-1, 1)) * size.prod() / 4
    # A point on a level ridge has no one place, and would slide along it.
    down, across = bend * size[:, None] ** 2
    least_bend = np.maximum((down + across) / 2 - np.hypot((down - across) / 2, twist), 0)
    order = np.argsort(-top * least_bend**0.3, kind="stable")
    return ([r, c] + (after - before) / (2 * bend + 1e-6)).T[order]


def _describe(
    band: np.ndarray, places: np.ndarray, size: np.ndarray, angles: np.ndarray
) -> Landmarks:
    """Encode each turned patch by the signs of its discrete cosine transform."""
    cos, sin = np.cos(angles), np.sin(angles)
    frames = size[:, None] * np.column_stack([cos, -sin, sin, cos]).reshape(-1, 2, 2)
    waves = _sample(band, places, frames, _SQUARE) @ _WAVES
    mirrored = waves[:, (_DOWN == 0) & (_ACROSS == 3)] < 0
    frames[..., 1] *= np.where(mirrored, -1, 1)
    bits = (waves > 0) ^ (mirrored & (_ACROSS % 2 == 1))
    codes = np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little")).view("<u8").ravel()
    return Landmarks(places.astype(np.float32), codes, frames.astype(np.float16))


@njit(cache=True, nogil=True)
def _sample(
    image: np.ndarray, places: np.ndarray, frames: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Interpolate bilinearly at the points of each frame. `map_coordinates` is far slower."""
    values = np.zeros((len(frames), points.shape[1]), np.float32)
    for i in range(len(frames)):
        for k in range(points.shape[1]):
            y = places[i, 0] + frames[i, 0, 0] * points[0, k] + frames[i, 0, 1] * points[1, k]
            x = places[i, 1] + frames[i, 1, 0] * points[0, k] + frames[i, 1, 1] * points[1, k]
            if 0 <= y < SIDE - 1 and 0 <= x < SIDE - 1:
                r, c = int(y), int(x)
                top = image[r, c] + (x - c) * (image[r, c + 1] - image[r, c])
                bottom = image[r + 1, c] + (x - c) * (image[r + 1, c + 1] - image[r + 1, c])
                values[i, k] = top + (y - r) * (bottom - top)
    return values
