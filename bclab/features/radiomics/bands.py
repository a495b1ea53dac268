"""The images that are measured: the original, and one level of the stationary coif1 wavelet."""

import numpy as np
import pywt
from numba import njit

from bclab.features.radiomics.region import RegionOfInterest

_COIF1 = pywt.Wavelet("coif1")
_FILTERS = {"L": tuple(_COIF1.dec_lo), "H": tuple(_COIF1.dec_hi)}
_BEFORE, _AFTER = 2, 3  # how far the six taps reach


def original(region: RegionOfInterest) -> dict[str, np.ndarray]:
    return {"original": region.grey(region.image[region.window])}


def wavelet(region: RegionOfInterest, axes: tuple[int, ...]) -> dict[str, np.ndarray]:
    """Each band within the lesion's box, the low-pass last, as if all the image were filtered."""
    patch = region.image
    if min(region.box[:2]) >= _BEFORE and all(
        stop + _AFTER <= size for stop, size in zip(region.box[2:], patch.shape, strict=True)
    ):
        patch = patch[tuple(slice(s.start - _BEFORE, s.stop + _AFTER) for s in region.window)]
    else:
        # The image is periodic, after an odd side is made even by repeating its first line.
        for axis, (span, size) in enumerate(zip(region.window, patch.shape, strict=True)):
            lines = np.arange(span.start - _BEFORE, span.stop + _AFTER)
            patch = patch.take(lines % (size + size % 2) % size, axis)
    bands = {"wavelet-": region.grey(patch).reshape(-1)}
    for axis in axes:
        step = 1 if axis else patch.shape[1]
        bands = {
            name + letter: _convolve(band, taps, step)
            for name, band in bands.items()
            for letter, taps in _FILTERS.items()
        }
    top, left = (0 if axis in axes else _BEFORE for axis in (0, 1))
    rows, columns = region.mask.shape
    low, *details = bands
    return {
        name: bands[name].reshape(patch.shape)[top : top + rows, left : left + columns]
        for name in (*details, low)
    }


@njit(cache=True, nogil=True)
def _convolve(values: np.ndarray, taps: tuple[float, ...], step: int) -> np.ndarray:
    # `pywt.swt` takes 8 times the CPU time.
    # On flat ground a detail is rounding error about 0, which is a bin's edge. Its bin
    # matches PyRadiomics' only if the terms are added in PyWavelets' order: no fastmath.
    out = np.zeros(values.size)
    a, b, c = values[5 * step :], values[4 * step :], values[3 * step :]
    d, e, f = values[2 * step :], values[step:], values
    for i in range(a.size):
        half = taps[0] * a[i] + taps[1] * b[i] + taps[2] * c[i]
        out[i] = half + taps[3] * d[i] + taps[4] * e[i] + taps[5] * f[i]
    return out
