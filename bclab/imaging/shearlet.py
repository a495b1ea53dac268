"""Häuser and Steidl's finite shearlet transform, a Parseval frame.

Bands are real, so two of them share one complex FFT as its real and imaginary parts. A window is
paired with its mirror image, which touches the same rows and columns of the spectrum; one of the
two passes transforms only those. Windows are stored on their support, and in one quadrant.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit, types
from numpy.typing import ArrayLike
from scipy import fft

from bclab._util.checks import OrNone, check_parameter
from bclab.imaging.arrays import as_image
from bclab.imaging.bands import Bands, cache_filters

ALLOWED_SCALES = OrNone(range(1, 6))


@dataclass(frozen=True, eq=False, repr=False)
class Shearlet(Bands):
    """Shearlet bands. "S2D0" is the first direction of the second coarsest scale."""

    scales: int

    def inverse(self) -> np.ndarray:
        """Inverse shearlet transform: rebuild the image."""
        total, work = _work_arrays(2, self.shape)
        for pair in _frame(self.shape, self.scales).pairs:
            # The low-pass is paired with itself: its real window drops the imaginary copy.
            _pack(self[pair.bands[0]], self[pair.bands[-1]], work)
            _synthesise(work, pair, total)
        return _real_image(total)


def shearlet(image: ArrayLike, scales: int | None = None) -> Shearlet:
    """Shearlet transform: split an image into subbands by scale and direction, undecimated.

    Parameters
    ----------
    image : 2-D array
        Of any size, though sides with only small prime factors are quickest. Borders wrap around.
    scales : int, optional
        From 1 to 5, giving 5, 13, 29, 61 or 125 bands. The finest holds periods of 2 to 8
        pixels, and each coarser one four times that, in half as many directions. The default is
        ⌊½ log₂ N⌋ for a longer side of N pixels, but at most 4, which N = 256 reaches.

    Returns
    -------
    Shearlet
        The bands, low-pass first. Each is a float64 array of the image's shape, and their sums
        of squares add up to the image's. Direction 0 of a scale answers to upright stripes, and
        the others follow round half a turn. `bclab.imaging.denoise` needs far less memory, as
        it never holds all the bands.

    References
    ----------
    Häuser and Steidl 2014, "Fast finite shearlet transform: a tutorial".

    Examples
    --------
    >>> image = np.random.default_rng(0).random((75, 100))
    >>> bands = shearlet(image)
    >>> len(bands), bands["S3D0"].shape
    (29, (75, 100))
    >>> np.allclose(bands.inverse(), image)
    True
    """
    array = as_image(image)
    scales = count_scales(array.shape, scales)
    spectrum, pairs = _spectrum(array), _frame(array.shape, scales).pairs
    bands: dict[int, np.ndarray] = {}
    for pair, work in zip(pairs, _work_arrays(len(pairs), array.shape), strict=True):
        _analyse(spectrum, pair, work)
        bands.update(zip(pair.bands, (work.real, work.imag), strict=False))
    names = (f"S{j}D{d}" for j in range(1, scales + 1) for d in range(2 ** (j + 1)))
    return Shearlet(tuple(bands[i] for i in sorted(bands)), ("low", *names), array.shape, scales)


def map_bands(
    image: np.ndarray, scales: int, rule: Callable[[np.ndarray, float], None]
) -> np.ndarray:
    """Rebuild an image after `rule(band, noise)` has changed each band but the low-pass in place.

    `noise` is the band's standard deviation for white noise of variance 1. Two bands are held at
    a time.
    """
    spectrum = _spectrum(image)
    total, work = _work_arrays(2, image.shape)
    for pair in _frame(image.shape, scales).pairs:
        work.fill(0)
        _analyse(spectrum, pair, work)
        for index, band, noise in zip(pair.bands, (work.real, work.imag), pair.noise, strict=False):
            if index:
                rule(band, noise)
        _synthesise(work, pair, total)
    del spectrum
    return _real_image(total)


def count_scales(shape: tuple[int, ...], scales: int | None) -> int:
    """Check a number of scales, or choose it. The cap keeps the time at n log n in pixels."""
    check_parameter("scales", scales, ALLOWED_SCALES)
    if scales is None:
        return min(max((max(shape).bit_length() - 1) // 2, 1), 4)
    return int(scales)


class _Window(NamedTuple):
    """A window's non-zero values where neither frequency is negative.

    `weights` send it to the real part, the imaginary part or both, where the two frequencies
    have the same sign, opposite signs, or one is Nyquist's and so has either sign.
    """

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    weights: tuple[complex, complex, complex]


class _BandPair(NamedTuple):
    """What one complex transform yields: two bands, or the low-pass alone."""

    bands: tuple[int, ...]
    noise: tuple[float, ...]
    windows: tuple[_Window, ...]
    axis: int  # of the pass that is pruned
    lines: tuple[tuple[slice, slice], ...]  # that it transforms


class _Frame(NamedTuple):
    pairs: tuple[_BandPair, ...]
    nbytes: int


_REAL, _IMAGINARY, _MIRRORED = (1 + 0j,) * 3, (1j,) * 3, (1 + 0j, 1j, (1 + 1j) / 2**0.5)


@cache_filters
def _frame(shape: tuple[int, ...], scales: int) -> _Frame:
    pairs = tuple(_band_pairs(shape, scales))
    windows = (window for pair in pairs for window in pair.windows)
    return _Frame(pairs, sum(w.rows.nbytes + w.columns.nbytes + w.values.nbytes for w in windows))


def _band_pairs(shape: tuple[int, ...], scales: int) -> Iterator[_BandPair]:
    omega_y, omega_x = (np.linspace(0, 2.0 ** (2 * scales - 1), n // 2 + 1) for n in shape)

    def pair(bands: tuple[int, ...], *windows: _Window) -> _BandPair:
        noise = [_noise_gain(window, shape) for window in windows]
        return _BandPair(bands, (noise[0], noise[-1]), windows, *_pruned_pass(windows, shape))

    low = np.minimum.outer(
        _meyer_rolloff(2 * omega_y[omega_y < 1] - 1), _meyer_rolloff(2 * omega_x[omega_x < 1] - 1)
    )
    rows, columns = (index.astype(np.uint32) for index in np.nonzero(low))
    yield pair((0,), _Window(rows, columns, low[rows, columns], _REAL))
    for j in range(scales):
        first, quarter = 2 ** (j + 2) - 3, 2 ** (j + 1)
        windows = list(_shear_windows(omega_y / 4**j, omega_x / 4**j, quarter))
        # The two windows that lie along the axes are their own mirror images.
        horizontal, vertical = windows[0]._replace(weights=_REAL), windows[-1]
        yield pair((first, first + quarter), horizontal, vertical._replace(weights=_IMAGINARY))
        for d in range(1, quarter):
            yield pair((first + d, first + 2 * quarter - d), windows[d])


def _shear_windows(omega_y: np.ndarray, omega_x: np.ndarray, quarter: int) -> Iterator[_Window]:
    """One scale's windows, from the horizontal frequency axis to the vertical in equal shears."""
    omega_y, omega_x = omega_y[omega_y < 4], omega_x[omega_x < 4]
    radius = np.maximum.outer(omega_y, omega_x)
    rows, columns = (index.astype(np.uint32) for index in np.nonzero(radius > 0.5))
    y, x = omega_y[rows], omega_x[columns]
    # The slope runs on across the diagonal, which joins the two cones.
    shear = quarter / 2 * (1 + (y - x) / radius[rows, columns])
    for d in range(quarter + 1):
        support = np.flatnonzero(np.abs(shear - d) < 1)
        r = np.maximum(y[support], x[support])
        radial = _meyer_rolloff(np.maximum(2 - 2 * r, r / 2 - 1))
        values = radial * np.sqrt(_meyer_auxiliary(1 - np.abs(shear[support] - d)))
        yield _Window(rows[support], columns[support], values, _MIRRORED)


def _meyer_auxiliary(t: np.ndarray) -> np.ndarray:
    # v(t) = 1 − v(1 − t). Near 1 the polynomial's terms cancel, and two digits would be lost.
    u = np.maximum(np.minimum(t, 1 - t), 0)
    v = (u * u) ** 2 * (35 + u * (-84 + u * (70 - 20 * u)))
    return np.where(t < 0.5, v, 1 - v)


def _meyer_rolloff(t: np.ndarray) -> np.ndarray:
    return np.cos(np.pi / 2 * _meyer_auxiliary(t))


def _noise_gain(window: _Window, shape: tuple[int, ...]) -> float:
    """The window's root mean square over all four quadrants, or over a mirrored pair's halves."""
    copies = (1.0 + (2 * window.rows % shape[0] > 0)) * (1.0 + (2 * window.columns % shape[1] > 0))
    shared = 2 if window.weights == _MIRRORED else 1
    return float(np.sqrt(copies @ window.values**2 / (shared * shape[0] * shape[1])))


def _pruned_pass(
    windows: tuple[_Window, ...], shape: tuple[int, ...]
) -> tuple[int, tuple[tuple[slice, slice], ...]]:
    """The axis whose transform can skip the larger share of lines, and the lines that it can't."""
    rows, columns = (np.zeros(n, bool) for n in shape)
    for window in windows:
        for used, index in (rows, window.rows), (columns, window.columns):
            used[index] = used[(used.size - index) % used.size] = True
    axis = int(rows.mean() < columns.mean())
    ends = np.flatnonzero(np.diff(rows if axis else columns, prepend=False, append=False))
    return axis, tuple(np.s_[a:b, :] if axis else np.s_[:, a:b] for a, b in ends.reshape(-1, 2))


def _work_arrays(count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Complex images in one block, which takes few page faults.

    Rows are an odd number of cache lines apart, or a column would crowd into a few cache sets.
    """
    rows, columns = shape
    return np.zeros((count, rows, ((columns // 4 + 1) | 1) * 4), complex)[..., :columns]


def _spectrum(image: np.ndarray) -> np.ndarray:
    work = _work_arrays(1, image.shape)[0]
    work.real = image
    return fft.fft2(work, overwrite_x=True)


def _real_image(spectrum: np.ndarray) -> np.ndarray:
    return fft.ifft2(spectrum, overwrite_x=True).real.copy()


def _analyse(spectrum: np.ndarray, pair: _BandPair, work: np.ndarray) -> None:
    """Put a pair of bands in `work`, given as zeros."""
    for window in pair.windows:
        _add_windowed(spectrum, work, *window[:3], *window.weights)
    for lines in pair.lines:
        _in_place(fft.ifft, work[lines], pair.axis)
    _in_place(fft.ifft, work, 1 - pair.axis)


def _synthesise(work: np.ndarray, pair: _BandPair, total: np.ndarray) -> None:
    """Add a pair of bands to a spectrum. Their cross terms end up in the imaginary image."""
    _in_place(fft.fft, work, 1 - pair.axis)
    for lines in pair.lines:
        _in_place(fft.fft, work[lines], pair.axis)
    for window in pair.windows:
        _add_windowed(work, total, *window[:3], *(w.conjugate() for w in window.weights))


def _in_place(transform: Callable[..., np.ndarray], work: np.ndarray, axis: int) -> None:
    result = transform(work, axis=axis, overwrite_x=True)
    if not np.may_share_memory(result, work):  # SciPy does overwrite, but makes no promise
        work[:] = result


_BAND = types.Array(types.float64, 2, "A", readonly=True)


@njit((_BAND, _BAND, types.complex128[:, :]), cache=True, nogil=True)
def _pack(real: np.ndarray, imaginary: np.ndarray, work: np.ndarray) -> None:
    """One pass over memory, where setting `.real` and `.imag` would take two."""
    for r in range(work.shape[0]):
        for c in range(work.shape[1]):
            work[r, c] = complex(real[r, c], imaginary[r, c])


@njit(
    "void(c16[:, :], c16[:, :], u4[::1], u4[::1], f8[::1], c16, c16, c16)", cache=True, nogil=True
)
def _add_windowed(
    source: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    same: complex,
    opposite: complex,
    either: complex,
) -> None:
    height, width = source.shape
    for i in range(values.size):
        r, c, value = rows[i], columns[i], values[i]
        s, d = np.uint32(height - r if r else 0), np.uint32(width - c if c else 0)
        if r != s and c != d:
            target[r, c] += value * same * source[r, c]
            target[s, d] += value * same * source[s, d]
            target[r, d] += value * opposite * source[r, d]
            target[s, c] += value * opposite * source[s, c]
        elif r != s or c != d:
            target[r, c] += value * either * source[r, c]
            target[s, d] += value * either * source[s, d]
        else:
            target[r, c] += value * same * source[r, c]
