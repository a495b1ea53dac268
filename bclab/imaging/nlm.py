"""Non-local means with Gaussian-weighted patches."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import numba
import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from bclab._util.checks import POSITIVE, check_parameter
from bclab.imaging.arrays import as_image
from bclab.imaging.lanes import (
    LANES,
    convolve_column,
    convolve_row,
    exp2_negative,
    load,
    store,
    zero_sums,
)

ALLOWED_SEARCH_SIZES = range(1, 102, 2)
TILE = (256, 512)  # the most that a thread takes at a time
STRIP_ROWS = 64  # rows of a strip that stay in the first-level cache
# A row of a strip: its patches' top row in two vectors, their centres, and the two sums.
LEFT, RIGHT, CENTRE, SHIFT, WEIGHT, RECORD = range(0, 6 * LANES, LANES)


def nlm(image: ArrayLike, h: float, patch_size: int = 7, search_size: int = 21) -> np.ndarray:
    """Non-local means: replace each pixel by a mean of those whose patches look like its own.

    A pixel in the search window weighs exp(−d/h²), where d is the mean squared difference of the
    two patches under a Gaussian of σ = (patch_size − 1)/4. A pixel's own weight is 1. Borders are
    reflected about the edge pixels.

    Parameters
    ----------
    image : 2-D array
        Of integers or floats.
    h : float
        Strength, in the image's grey levels. Start at the noise's standard deviation.
    patch_size : int
        Side of a patch in pixels: odd, from 3 to 17. Each size is compiled on first use.
    search_size : int
        Side of the search window in pixels: odd, from 1 to 101. Time grows with its square.

    Returns
    -------
    numpy.ndarray
        float64, in the image's grey levels. It is within 6e-5 of the image's range of the exact
        formula (0.015 of an 8-bit level), and the same for any number of threads.
        Large images use `NUMBA_NUM_THREADS` of them.

    References
    ----------
    Buades, Coll and Morel 2005, "A non-local algorithm for image denoising",
    doi:10.1109/CVPR.2005.38.

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(100, 10, (64, 64))
    >>> bool(nlm(noisy, h=15).std() < 2)
    True
    """
    array = as_image(image)
    check_parameter("h", h, POSITIVE)
    check_parameter("patch_size", patch_size, range(3, LANES + 2, 2))
    check_parameter("search_size", search_size, ALLOWED_SEARCH_SIZES)
    half, radius = int(patch_size) // 2, int(search_size) // 2

    low, high = float(array.min()) / 2, float(array.max()) / 2  # halved, so that sums are finite
    if high - low < 1e-280:
        return array.astype(np.float64)
    gaussian = np.exp(-2 * (np.arange(-half, half + 1) / half) ** 2)
    taps = gaussian / gaussian[0]
    # Scaled so, blurred squared differences are the weights' exponents in base 2. Beyond these
    # limits h no longer changes the result, but would take float32 out of its range.
    strength = min(max(float(h), 1e-12 * (high - low)), 1e6 * (high - low))
    scale = math.sqrt(math.log2(math.e)) / taps.sum() / strength

    margin = half + radius
    padded = np.pad(array, margin, mode="reflect")
    result = np.empty(array.shape)

    def denoise(rows: tuple[int, int], columns: tuple[int, int]) -> None:
        (top, bottom), (left, right) = rows, columns
        tile = padded[top : bottom + 2 * margin, left : right + 2 * margin]
        tile = np.ascontiguousarray(tile, np.float64)
        _denoise_tile(
            tile, low + high, scale, tuple(taps.astype(np.float32)), radius, result, top, left
        )

    # Tiles depend on the shape alone, so threads can't change the rounding.
    tiles = list(product(*map(_spans, array.shape, TILE)))
    threads = min(numba.config.NUMBA_NUM_THREADS, len(tiles))  # type: ignore[attr-defined]
    if threads == 1:
        for tile in tiles:
            denoise(*tile)
    else:
        # joblib looks for results every 10 ms, which is as long as several tiles take.
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(denoise, *zip(*tiles, strict=True)))
    return result


def _spans(length: int, longest: int) -> list[tuple[int, int]]:
    count = -(-length // longest)
    return list(pairwise(length * i // count for i in range(count + 1)))


@njit(cache=True, nogil=True, error_model="numpy")
def _denoise_tile(
    tile: np.ndarray,
    middle: float,
    scale: float,
    taps: tuple[np.float32, ...],
    radius: int,
    result: np.ndarray,
    top: int,
    left: int,
) -> None:
    """Denoise a tile that comes with its margin, into `result` from (top, left) on.

    Each pixel p is compared with the q in the right half of its window, and the weight serves
    both. Sums of w·(q − p), unlike sums of w·q, leave flat ground exactly flat. Position (y, x)
    in the sums is the pixel whose patch has its corner at (y, x) in the tile.
    """
    half = len(taps) // 2
    rows, columns = tile.shape[0] - 2 * half, tile.shape[1] - 2 * half
    # An odd number of cache lines to a row spreads a column over the whole cache.
    pitch = ((columns + 3 * LANES) // LANES | 1) * LANES
    pixels = _aligned_zeros(tile.shape[0] * pitch)
    for y in range(tile.shape[0]):
        line = pixels[y * pitch :]
        for x in range(tile.shape[1]):
            line[x] = (tile[y, x] - middle) * scale
    shifts, weights = _aligned_zeros(rows * pitch), _aligned_zeros(rows * pitch)
    # A strip's p and q are copied apart, where they are aligned and close together whatever dx is.
    size = (STRIP_ROWS + 2 * radius + 2 * half) * RECORD
    p_strip, q_strip = _aligned_zeros(size), _aligned_zeros(size)
    distances = _aligned_zeros((STRIP_ROWS + 2 * half) * LANES)

    bands = (rows + STRIP_ROWS - 1) // STRIP_ROWS
    for band in range(bands):
        first, last = rows * band // bands, rows * (band + 1) // bands
        above, below = max(first - radius, 0), min(last + radius, rows)
        for x in range(0, columns - radius, LANES):
            _load_strip(pixels, first * pitch + x, pitch, last - first, taps, p_strip)
            for dx in range(radius + 1):
                _load_strip(pixels, above * pitch + x + dx, pitch, below - above, taps, q_strip)
                for dy in range(-radius if dx else 1, radius + 1):
                    # Only pairs with p or q outside the margin matter.
                    start = max(first, radius - max(dy, 0))
                    count = min(last, rows - radius - min(dy, 0)) - start
                    if count <= 0:
                        continue
                    p0, q0 = (start - first) * RECORD, (start + dy - above) * RECORD
                    sums = zero_sums(taps)
                    for i in range(count + 2 * half):
                        p, q = p0 + i * RECORD, q0 + i * RECORD
                        a = load(q_strip, q + LEFT) - load(p_strip, p + LEFT)
                        b = load(q_strip, q + RIGHT) - load(p_strip, p + RIGHT)
                        sums = convolve_column(sums, convolve_row(a * a, b * b, taps), taps)
                        store(distances, i * LANES, sums[0])
                    for i in range(count):
                        p, q = p0 + i * RECORD, q0 + i * RECORD
                        w = exp2_negative(load(distances, (i + 2 * half) * LANES))
                        step = load(q_strip, q + CENTRE) - load(p_strip, p + CENTRE)
                        store(p_strip, p + SHIFT, load(p_strip, p + SHIFT) + w * step)
                        store(p_strip, p + WEIGHT, load(p_strip, p + WEIGHT) + w)
                        store(q_strip, q + SHIFT, load(q_strip, q + SHIFT) - w * step)
                        store(q_strip, q + WEIGHT, load(q_strip, q + WEIGHT) + w)
                _add_strip(q_strip, below - above, shifts, weights, above * pitch + x + dx, pitch)
            _add_strip(p_strip, last - first, shifts, weights, first * pitch + x, pitch)

    for y in range(radius, rows - radius):
        source, target = tile[y + half, radius + half :], result[top + y - radius, left:]
        shift, weight = shifts[y * pitch + radius :], weights[y * pitch + radius :]
        for x in range(columns - 2 * radius):
            target[x] = source[x] + shift[x] / ((1 + weight[x]) * scale)


@njit(cache=True, nogil=True, inline="always")
def _load_strip(
    pixels: np.ndarray, corner: int, pitch: int, rows: int, taps: tuple, strip: np.ndarray
) -> None:
    """Start a record for each row of a strip."""
    half, zero = len(taps) // 2, zero_sums(taps)[0]
    for y in range(rows + 2 * half):
        at, record = corner + y * pitch, y * RECORD
        store(strip, record + LEFT, load(pixels, at))
        store(strip, record + RIGHT, load(pixels, at + LANES))
    for y in range(rows):
        record = y * RECORD
        store(strip, record + CENTRE, load(pixels, corner + (y + half) * pitch + half))
        store(strip, record + SHIFT, zero)
        store(strip, record + WEIGHT, zero)


@njit(cache=True, nogil=True, inline="always")
def _add_strip(
    strip: np.ndarray, rows: int, shifts: np.ndarray, weights: np.ndarray, corner: int, pitch: int
) -> None:
    """Add a strip's sums to the tile's."""
    for y in range(rows):
        at, record = corner + y * pitch, y * RECORD
        store(shifts, at, load(shifts, at) + load(strip, record + SHIFT))
        store(weights, at, load(weights, at) + load(strip, record + WEIGHT))


@njit(cache=True, nogil=True)
def _aligned_zeros(size: int) -> np.ndarray:
    """float32 zeros that start on a cache line."""
    spare = np.zeros(size + LANES, np.float32)
    return spare[LANES - np.intp(spare.ctypes.data) // 4 % LANES :]
