"""Denoising and enhancement: one rule applied to the bands of a shearlet or wavelet transform."""

from collections.abc import Callable

import numpy as np
import pywt
from numba import njit
from numpy.typing import ArrayLike
from scipy import fft

from bclab._util.checks import NON_NEGATIVE, check_parameter
from bclab.imaging.arrays import as_image
from bclab.imaging.shearlet import count_scales, map_bands

Rule = Callable[[np.ndarray, float], None]

WAVELET = "db4"
_GAP = 32  # pixels, at least, over which one border fades into the opposite one


def denoise(
    image: ArrayLike,
    sigma: float,
    transform: str = "shearlet",
    threshold: float = 3.0,
    scales: int | None = None,
) -> np.ndarray:
    """Hard-threshold denoising: zero the small coefficients of every band but the low-pass.

    Parameters
    ----------
    image : 2-D array
        Of any size. Memory is about 90 bytes a pixel, whatever the number of bands.
    sigma : float
        The standard deviation of the white noise, in the image's grey levels.
    transform : {"shearlet", "wavelet", "undecimated"}
        Both wavelets are db4. "wavelet" is the usual, decimated one.
    threshold : float
        In standard deviations of the noise in each band. 3 removes 99.7% of pure-noise
        coefficients; less keeps more texture and more noise.
    scales : int, optional
        From 1 to 5, by default as for `shearlet`. The wavelets take 2·scales − 1 levels, which
        reach about as coarse.

    Returns
    -------
    ndarray
        float64, in the image's grey levels, not clipped.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 10, (128, 128))
    >>> bool(denoise(100 + noise, sigma=10).std() < 2)
    True
    """
    check_parameter("sigma", sigma, NON_NEGATIVE)
    check_parameter("threshold", threshold, NON_NEGATIVE)
    cutoff = float(sigma) * float(threshold)
    return _apply_rule(
        image, transform, scales, lambda band, noise: _hard_threshold(band, cutoff * noise)
    )


def enhance(
    image: ArrayLike,
    transform: str = "shearlet",
    gain: float = 2.0,
    threshold: float = 1.0,
    scales: int | None = None,
) -> np.ndarray:
    """Multiscale contrast enhancement: amplify each band's largest coefficients.

    This is a reconstruction: Shenbagavalli and Thangarajan (2018) give no gain or noise level.
    In each band but the low-pass, T is `threshold` times the band's root mean square, and the
    part of a coefficient's magnitude above T is multiplied by `gain`. The rule is continuous, so
    it draws no false contours, and it does not depend on the units of the grey levels.

    Parameters
    ----------
    image : 2-D array
        Of any size.
    transform : {"shearlet", "wavelet", "undecimated"}
        Both wavelets are db4. "wavelet" is the usual, decimated one.
    gain : float
        1 changes nothing, and above about 4 edges grow halos.
    threshold : float
        In root mean squares of each band. At 1, a third of Gaussian coefficients are amplified.
    scales : int, optional
        From 1 to 5, as for `denoise`. More scales enhance larger structures too.

    Returns
    -------
    ndarray
        float64, in the image's grey levels, not clipped.

    Examples
    --------
    >>> ridge = np.zeros((64, 64))
    >>> ridge[:, 30:33] = 100
    >>> bool(enhance(ridge).max() > 150)
    True
    """
    check_parameter("gain", gain, NON_NEGATIVE)
    check_parameter("threshold", threshold, NON_NEGATIVE)
    gain, threshold = float(gain), float(threshold)
    return _apply_rule(
        image, transform, scales, lambda band, _: _amplify_large(band, threshold, gain)
    )


def _apply_rule(image: ArrayLike, transform: str, scales: int | None, rule: Rule) -> np.ndarray:
    check_parameter("transform", transform, _TRANSFORMS)
    array = as_image(image)
    scales = count_scales(array.shape, scales)
    result = _TRANSFORMS[transform](_pad_periodic(_pad_periodic(array.T).T), scales, rule)
    return result[: array.shape[0], : array.shape[1]].copy()


def _pad_periodic(image: np.ndarray) -> np.ndarray:
    """Add rows that fade from the bottom's mirror image to the top's, up to a quick FFT size.

    The transforms wrap around, and would otherwise take the jump for an edge.
    """
    rows = len(image)
    gap = 8 * fft.next_fast_len(-(-(rows + _GAP) // 8), real=True) - rows
    mirrored = np.pad(np.arange(rows), gap, "symmetric")
    fade = np.sin(np.linspace(0, np.pi / 2, gap))[:, None] ** 2
    return np.vstack([image, (1 - fade) * image[mirrored[-gap:]] + fade * image[mirrored[:gap]]])


def _dwt(image: np.ndarray, scales: int, rule: Rule) -> np.ndarray:
    """Discrete wavelet transform, decimated."""
    # Level by level, since `pywt.wavedec2` warns of any side under 7·2^levels pixels.
    low, levels = image, []
    for _ in range(2 * scales - 1):
        shape = low.shape
        low, details = pywt.dwt2(low, WAVELET, "periodization")
        for band in details:
            rule(band, 1.0)
        levels.append((shape, details))
    for (rows, columns), details in reversed(levels):
        low = pywt.idwt2((low, details), WAVELET, "periodization")[:rows, :columns]
    return low


def _swt(image: np.ndarray, scales: int, rule: Rule) -> np.ndarray:
    """Stationary wavelet transform, as a Parseval frame."""
    # At 512×512 and 7 levels, `pywt.swt2` and its inverse take 4 times the memory and 10
    # times the CPU time.
    taps = np.array(pywt.Wavelet(WAVELET).filter_bank[:2]) / np.sqrt(2)
    delays = np.arange(taps.shape[1])
    frequencies = fft.fftfreq(image.shape[0]), fft.rfftfreq(image.shape[1])
    filters_y, filters_x = (np.ones((1, f.size)) for f in frequencies)
    spectrum = fft.rfft2(image)
    total = np.zeros_like(spectrum)
    for level in range(2 * scales - 1):
        filters_y, filters_x = (
            above[0] * (taps @ np.exp(-2j * np.pi * 2**level * np.outer(delays, f)))
            for above, f in zip((filters_y, filters_x), frequencies, strict=True)
        )
        for i, j in (0, 1), (1, 0), (1, 1):
            response = np.outer(filters_y[i], filters_x[j])
            band = fft.irfft2(spectrum * response, image.shape)
            rule(band, 0.5 ** (level + 1))
            total += fft.rfft2(band) * response.conj()
    total += spectrum * np.outer(abs(filters_y[0]) ** 2, abs(filters_x[0]) ** 2)
    return fft.irfft2(total, image.shape)


_TRANSFORMS = {"shearlet": map_bands, "wavelet": _dwt, "undecimated": _swt}


@njit("void(f8[:, :], f8)", cache=True, nogil=True)
def _hard_threshold(band: np.ndarray, cutoff: float) -> None:
    # With `pywt.threshold`, all of `denoise` takes 1.4 times the CPU time.
    for r in range(band.shape[0]):
        for c in range(band.shape[1]):
            band[r, c] *= abs(band[r, c]) > cutoff


@njit("void(f8[:, :], f8, f8)", cache=True, nogil=True, fastmath=True)
def _amplify_large(band: np.ndarray, threshold: float, gain: float) -> None:
    # This adds (gain − 1) times a soft threshold. `pywt.threshold`'s is NaN on a band of zeros.
    squares = 0.0
    for r in range(band.shape[0]):
        for c in range(band.shape[1]):
            squares += band[r, c] * band[r, c]
    cutoff = threshold * np.sqrt(squares / band.size)
    for r in range(band.shape[0]):
        for c in range(band.shape[1]):
            value = band[r, c]
            band[r, c] = value + (gain - 1) * (value - min(max(value, -cutoff), cutoff))
