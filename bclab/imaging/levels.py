"""Grey levels from a file's samples: luma, the narrowest type, and how much colour is lost."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from bclab._util.errors import InputError

COLOURED = 30  # of 255 between a pixel's channels; JPEG and video noise stay below it
_NEUTRAL, _LIT = 8, 32
_SAMPLE = 4_000_000


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """Luma (ITU-R 601) of grey or RGB pixels, in the `narrowest` type. Alpha is ignored."""
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return narrowest(pixels if pixels.ndim == 2 else pixels[..., 0])
    colour = narrowest(pixels[..., :3])
    if colour.dtype == np.uint8:
        return np.array(Image.fromarray(colour).convert("L"))
    # Pillow's weights and rounding, which it applies to 8 bits only.
    luma = colour[..., 0] * 19595.0 + colour[..., 1] * 38470.0 + colour[..., 2] * 7471.0
    return narrowest((luma + 0x8000) // 65536 if colour.dtype.kind == "u" else luma / 65536)


def narrowest(pixels: np.ndarray) -> np.ndarray:
    """Choose the type by the values, so that the container leaves no trace."""
    if pixels.dtype == np.uint8:
        return np.require(pixels, requirements=["C", "W"])
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(high - low):
        raise InputError("the image holds NaN or infinite values.")
    if low < 0 or high > 65535:
        return pixels.astype(np.float64, copy=False)
    if pixels.dtype.kind == "f":
        whole = nearly_whole(pixels * 255 if high <= 1 else pixels, 1e-4)
        return pixels.astype(np.float64, copy=False) if whole is None else narrowest(whole)
    if high <= 255:
        return pixels.astype(np.uint8)
    pixels = pixels.astype(np.uint16)
    for factor in (257, 256):  # the two ways in which programs widen 8 bits to 16
        if high % factor == 0 and not (pixels % factor).any():
            return (pixels // factor).astype(np.uint8)
    return pixels


def nearly_whole(values: np.ndarray, tolerance: float) -> np.ndarray | None:
    """Values from 0 to 65535 as integers, or None if rounding would lose something."""
    whole = np.rint(values).astype(np.uint16)
    exact = all(np.abs(a - b).max() <= tolerance for a, b in zip(values, whole, strict=True))
    return whole if exact else None


def colour_share(pixels: np.ndarray) -> float:
    """The share of pixels with a colour of their own, as in Doppler or drawn marks.

    A tint, such as a scanner's sepia map, follows from the grey level and so is not counted.

    >>> picture = np.full((10, 10, 3), 90, np.uint8)
    >>> picture[0] = 255, 0, 0
    >>> colour_share(picture)
    0.1
    """
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return 0.0
    step = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / _SAMPLE))
    colour = narrowest(pixels[::step, ::step, :3])
    if colour.dtype != np.uint8:
        colour = (np.maximum(colour, 0) * (255 / max(colour.max(), 1e-9))).astype(np.uint8)
    bands = np.moveaxis(colour, -1, 0).reshape(3, -1).astype(np.int16)
    spread = np.ptp(bands, axis=0)
    coloured = spread > COLOURED
    if coloured.any() and np.mean(spread[bands.max(axis=0) > _LIT] <= _NEUTRAL) < 0.25:
        luma = to_grey(colour).ravel().astype(np.int16)
        levels = np.unique(luma)
        for band in bands:
            # Smoothed across levels, or a flat colour would pass for the tint of its own level.
            tint = ndimage.median(band - luma, luma, levels)
            tint = ndimage.median_filter(tint, 15, mode="mirror")
            band -= np.interp(np.arange(256), levels, tint).astype(np.int16)[luma]
        # JPEG blurs a tint across the speckle, so a stronger tint leaves more behind.
        coloured &= np.ptp(bands, axis=0) > COLOURED + np.median(spread)
    return float(coloured.mean())
