"""Local configuration patterns: how each kind of neighbourhood predicts its centre."""

import math
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from bclab._util.checks import POSITIVE, check_parameter
from bclab._util.errors import InputError
from bclab.imaging.arrays import as_image

TIE_TOLERANCE = (
    1e-12  # a neighbour this close to its centre, relative to the largest level, equals it
)
RCOND = 1e-13  # eigenvalues below this share of the largest are rounding
BATCH = 64  # pixels of one code that are multiplied out together


def lcp(image: ArrayLike, points: int = 8, radius: float = 2) -> np.ndarray:
    """Local configuration pattern (LCP): a linear model for each uniform local binary pattern.

    For the pixels of each code from 0 to `points` (see `lcp_codes`), the weights a that best
    predict a pixel from its neighbours are found by least squares, with no intercept. Where many
    fit equally well the shortest is taken, and with fewer pixels than `points`, a = 0.

    Parameters
    ----------
    image : 2-D array
        More than twice `radius` on each side.
    points : int
        Neighbours on the circle, from 4 to 32. A multiple of 4 makes quarter turns harmless.
    radius : float
        The circle's radius in pixels. About `points`/4 spaces the neighbours 1.6 pixels apart.

    Returns
    -------
    numpy.ndarray
        (points + 1)² values: for each code in turn, the `points` magnitudes of the discrete
        Fourier transform of a, then the count of pixels. Magnitudes k and `points` − k are equal.

    References
    ----------
    Guo, Zhao and Pietikäinen 2011, "Texture classification using a linear configuration model
    based descriptor", doi:10.5244/C.25.119.

    Examples
    --------
    On flat ground every pixel has code 8, and is the plain mean of its neighbours.

    >>> lcp(np.full((14, 14), 7)).reshape(9, 9)[8].round(6).tolist()
    [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 100.0]
    """
    _, gram, counts = _codes_and_gram(image, points, radius)
    weights, singular = _solve_normal_equations(gram, counts)
    if singular.any():
        inverses = np.linalg.pinv(gram[singular, :-1, :-1], RCOND, hermitian=True)
        weights[singular] = (inverses @ gram[singular, :-1, -1:])[..., 0]
    spectrum = np.abs(np.fft.rfft(weights))
    # Mirrored, so that equal magnitudes are equal to the last bit.
    mirror = spectrum[:, (points - 1) // 2 : 0 : -1]
    return np.concatenate([spectrum, mirror, counts[:, None]], axis=1).ravel()


def lcp_codes(image: ArrayLike, points: int = 8, radius: float = 2) -> np.ndarray:
    """Local binary pattern (LBP) of each pixel, rotation-invariant and uniform (riu2).

    Neighbour i is sampled bilinearly at (−radius·sin 2πi/points, radius·cos 2πi/points) in rows
    and columns. The code counts the neighbours at least as bright as the centre if they form one
    arc, and is `points` + 1 otherwise. A border of ⌈radius⌉ pixels is left off.

    Parameters
    ----------
    image : 2-D array
        More than twice `radius` on each side.
    points : int
        Neighbours on the circle, from 4 to 32.
    radius : float
        The circle's radius in pixels.

    Examples
    --------
    >>> lcp_codes([[0, 0, 0], [0, 9, 0], [0, 0, 0]], radius=1).tolist()
    [[0]]
    """
    return _codes_and_gram(image, points, radius)[0]


def _codes_and_gram(image: ArrayLike, points: int, radius: float) -> tuple[np.ndarray, ...]:
    array = as_image(image)
    check_parameter("points", points, range(4, 33))
    check_parameter("radius", radius, POSITIVE)
    border = math.ceil(radius)
    if min(array.shape) <= 2 * border:
        raise InputError(
            f"radius {radius} needs an image of at least {2 * border + 1} pixels a side, "
            f"not one of shape {array.shape}."
        )
    scale = 1 / max(float(array.max()), -float(array.min()), 1e-300)
    levels = np.require(array, np.float64, ["C", "A", "W"])
    return _accumulate_gram(
        levels, scale, border, *_circular_neighbours(int(points), float(radius))
    )


@lru_cache(maxsize=32)
def _circular_neighbours(points: int, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Each neighbour's top, left, bottom and right offsets, and its four bilinear weights."""
    angles = 2 * np.pi * np.arange(points) / points
    offsets = radius * np.column_stack([-np.sin(angles), np.cos(angles)])
    offsets = np.where(np.abs(offsets - offsets.round()) < 1e-13 * radius, offsets.round(), offsets)
    corners = np.hstack([np.floor(offsets), np.ceil(offsets)]).astype(np.intp)
    dy, dx = (offsets - np.floor(offsets)).T
    bilinear = [(1 - dy) * (1 - dx), (1 - dy) * dx, dy * (1 - dx), dy * dx]
    return corners, np.column_stack(bilinear)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _accumulate_gram(
    image: np.ndarray, scale: float, border: int, corners: np.ndarray, bilinear: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the codes and, for each, its count and the Gram matrix of (neighbours, centre)."""
    # scikit-image's `local_binary_pattern` gives only the codes, in 3 times the CPU time or more.
    points = len(corners)
    rows, columns = image.shape[0] - 2 * border, image.shape[1] - 2 * border
    codes = np.empty((rows, columns), np.uint8)
    gram = np.zeros((points + 1, points + 1, points + 1))
    counts = np.zeros(points + 2, np.intp)
    # Spare room keeps the rows of these two from sharing cache sets.
    samples = np.empty((points + 1, columns | 8))
    batches = np.zeros((points + 2, points + 1, BATCH + 8))
    patterns = np.empty(columns, np.uint64)
    one, centres = np.uint64(1), samples[points]

    for y in range(rows):
        line = image[y + border, border:]
        for x in range(columns):
            centres[x] = line[x] * scale
            patterns[x] = 0
        for i in range(points):
            above, below = y + border + corners[i, 0], y + border + corners[i, 2]
            left, right = border + corners[i, 1], border + corners[i, 3]
            a, b = image[above, left:], image[above, right:]
            c, d = image[below, left:], image[below, right:]
            sa, sb = bilinear[i, 0] * scale, bilinear[i, 1] * scale
            sc, sd = bilinear[i, 2] * scale, bilinear[i, 3] * scale
            for x in range(columns):
                value = sa * a[x] + sb * b[x] + sc * c[x] + sd * d[x]
                samples[i, x] = value
                patterns[x] = patterns[x] << one | np.uint64(value >= centres[x] - TIE_TOLERANCE)

        for x in range(columns):
            bits = patterns[x]
            rotated = bits >> one | (bits & one) << np.uint64(points - 1)
            codes[y, x] = _popcount(bits) if _popcount(bits ^ rotated) <= 2 else points + 1

        # Sorting pixels by code turns their products into dot products, which vectorise.
        # Non-uniform pixels are sorted too, which is cheaper than a branch that can't be foreseen.
        for x in range(columns):
            code = codes[y, x]
            slot = np.uintp(counts[code]) % np.uintp(BATCH)
            counts[code] += 1
            for i in range(points + 1):
                batches[code, i, slot] = samples[i, x]
            if slot == BATCH - 1 and code <= points:
                _add_gram(batches[code], gram[code])

    for k in range(points + 1):
        for i in range(points + 1):
            for j in range(counts[k] % BATCH, BATCH):
                batches[k, i, j] = 0
        _add_gram(batches[k], gram[k])
    return codes, gram, counts[: points + 1]


@njit(cache=True, nogil=True)
def _popcount(bits: np.uint64) -> np.uint64:
    """Population count of 32 bits."""
    bits -= bits >> np.uint64(1) & np.uint64(0x55555555)
    bits = (bits & np.uint64(0x33333333)) + (bits >> np.uint64(2) & np.uint64(0x33333333))
    bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F)
    return bits * np.uint64(0x01010101) >> np.uint64(24) & np.uint64(63)


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz"})
def _add_gram(batch: np.ndarray, gram: np.ndarray) -> None:
    for i in range(len(batch)):
        for j in range(i + 1):
            total = 0.0
            for k in range(BATCH):
                total += batch[i, k] * batch[j, k]
            gram[i, j] += total
            gram[j, i] = gram[i, j]


@njit(cache=True, nogil=True, error_model="numpy")
def _solve_normal_equations(gram: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve each code's normal equations by elimination, and mark those too near singular."""
    # `np.linalg.pinv` on every code would add half to the CPU time of a 128×128 patch.
    points = len(counts) - 1
    weights = np.zeros((points + 1, points))
    singular = np.zeros(points + 1, np.bool_)
    for code in range(points + 1):
        if counts[code] < points:
            continue
        system = gram[code].copy()
        trace = 0.0
        for i in range(points):
            trace += system[i, i]
        for i in range(points):
            if system[i, i] <= 1e4 * RCOND * trace:
                singular[code] = True
                break
            for j in range(points):
                if j != i:
                    factor = system[j, i] / system[i, i]
                    for k in range(i, points + 1):
                        system[j, k] -= factor * system[i, k]
        if not singular[code]:
            for i in range(points):
                weights[code, i] = system[i, points] / system[i, i]
    return weights, singular
