"""From an image and a mask to the pixels that are measured."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import ndimage

from bclab._util.errors import InputError
from bclab.features.radiomics.settings import SPLINE_ORDERS, Settings
from bclab.imaging.arrays import Box, as_image, as_mask, bounding_box

_BLOCK = 1 << 15  # pixels converted at a time, so that they stay in cache
_MOST_RESAMPLED = 25_000_000
Scaling = tuple[float, float, float, float] | None  # mean, 1/σ, clip, scale


@dataclass(frozen=True)
class RegionOfInterest:
    """A lesion in its image. Only the pixels asked for are normalised."""

    image: np.ndarray
    box: Box
    mask: np.ndarray  # within the box
    spacing: tuple[float, float]  # millimetres between rows, and between columns
    scaling: Scaling

    def grey(self, pixels: np.ndarray) -> np.ndarray:
        values = pixels.astype(np.float64, order="C")
        if self.scaling:
            _normalise(values.reshape(-1), *self.scaling)
        return values

    @property
    def window(self) -> tuple[slice, slice]:
        top, left, bottom, right = self.box
        return slice(top, bottom), slice(left, right)


def prepare(
    image: ArrayLike, mask: ArrayLike, pixel_mm: float, settings: Settings
) -> tuple[RegionOfInterest, np.ndarray]:
    """Give the region whose grey levels are measured, and the mask whose shape is."""
    image = as_image(image)
    whole = _labelled(mask, image.shape, settings["label"])
    scaling = scaling_of(image, settings)
    region = RegionOfInterest(image, *_boxed(whole, settings), (pixel_mm, pixel_mm), scaling)
    if settings["resampledPixelSpacing"]:
        region = _resampled(region, whole, settings)
    elif settings["preCrop"]:
        region = _cropped(region, settings["padDistance"])
    if not settings["resegmentRange"]:
        return region, region.mask
    low, high, *_ = *sorted(settings["resegmentRange"]), math.inf
    values = region.grey(region.image[region.window])
    kept = region.mask & (values >= low) & (values <= high)
    if not kept.any():
        raise InputError(
            f"resegmentRange {settings['resegmentRange']} leaves no pixel of the mask."
        )
    (top, left, bottom, right), kept = _boxed(kept, settings)
    row, column = region.box[:2]
    box = (row + top, column + left, row + bottom, column + right)
    # As in PyRadiomics, the shape is the first mask's, cut to the box of what was kept.
    return replace(region, box=box, mask=kept), region.mask[top:bottom, left:right]


def scaling_of(image: np.ndarray, settings: Settings) -> Scaling:
    if not settings["normalize"]:
        return None
    clip, scale = settings["removeOutliers"] or math.inf, settings["normalizeScale"]
    return *_standardisation(image), float(clip), float(scale)


def grey_range(pixels: np.ndarray, scaling: Scaling) -> float:
    """From the darkest to the brightest, once normalised."""
    ends = np.array([pixels.min(), pixels.max()], np.float64)
    if scaling:
        _normalise(ends, *scaling)
    return float(ends[1] - ends[0])


def _labelled(mask: ArrayLike, shape: tuple[int, ...], label: int | None) -> np.ndarray:
    if label is not None:
        return as_mask(mask, shape, label)
    array = np.asarray(mask)
    try:
        whole = as_mask(array, shape)
    except InputError as error:
        if array.shape != shape or array.dtype.kind not in "buif" or not array.any():
            raise
        raise InputError(f"{error} To measure the pixels of one value, set label.") from None
    if array.dtype == bool or array.max() <= 1:
        return whole
    # In an array of numbered regions, PyRadiomics' default is the first.
    return first if (first := whole & (array == 1)).any() else whole


def _boxed(mask: np.ndarray, settings: Settings) -> tuple[Box, np.ndarray]:
    top, left, bottom, right = box = bounding_box(mask)
    inside = mask[top:bottom, left:right]
    dimensions, fewest = settings["minimumROIDimensions"], settings["minimumROISize"]
    if (bottom - top > 1) + (right - left > 1) < dimensions:
        raise InputError(
            f"The mask is too small: it spans {bottom - top}×{right - left} pixels, and must span "
            f"at least 2 along {dimensions} of its axes (minimumROIDimensions)."
        )
    if fewest and inside.sum() <= fewest:
        raise InputError(
            f"The mask is too small: it has {inside.sum()} pixels, "
            f"and must have more than {fewest} (minimumROISize)."
        )
    return box, inside


def _standardisation(image: np.ndarray) -> tuple[float, float]:
    """The whole image's mean and 1/σ, from sums that are exact for whole numbers."""
    flat, n = image.reshape(-1), image.size
    blocks = [_sums(flat[i : i + _BLOCK].astype(np.float64)) for i in range(0, n, _BLOCK)]
    total, squares = map(math.fsum, zip(*blocks, strict=True))
    spread = squares - total * total / n
    if not spread > 1e-13 * squares:
        raise InputError("The image is flat, so it cannot be normalised. Set normalize to false.")
    return total / n, 1 / math.sqrt(spread / (n - 1))


def _cropped(region: RegionOfInterest, margin: int) -> RegionOfInterest:
    top, left, bottom, right = region.box
    row, column = max(top - margin, 0), max(left - margin, 0)
    image = region.image[row : bottom + margin, column : right + margin]
    return replace(
        region, image=image, box=(top - row, left - column, bottom - row, right - column)
    )


def _resampled(region: RegionOfInterest, whole: np.ndarray, settings: Settings) -> RegionOfInterest:
    """Sample the box and its margin on a grid that shares the image's top left corner."""
    old, margin, size = region.spacing[0], settings["padDistance"], np.array(whole.shape)
    start, stop = np.array(region.box[:2]), np.array(region.box[2:])
    wanted = np.array(settings["resampledPixelSpacing"][::-1], float)
    new = np.where((wanted > 0) & (stop - start > 1), wanted, old)
    if np.allclose(old, new):
        return _cropped(region, margin)
    ratio = old / new
    first = np.maximum(np.floor((start - 0.5) * ratio - margin), 0)
    last = np.minimum(np.ceil((stop - 0.5) * ratio + margin), np.ceil(size * ratio) - 1)
    if np.prod(last - first + 1) > _MOST_RESAMPLED:
        raise InputError(
            f"resampledPixelSpacing {settings['resampledPixelSpacing']} would turn pixels of "
            f"{old:g} mm into more than {_MOST_RESAMPLED:,} new ones. Use a wider spacing."
        )
    axes = [(np.arange(first[i], last[i] + 1) + 0.5) / ratio[i] - 0.5 for i in (0, 1)]
    points = np.meshgrid(*axes, indexing="ij")
    within = (points[0] < size[0] - 0.5) & (points[1] < size[1] - 0.5)
    order = SPLINE_ORDERS[settings["interpolator"]]
    mode = "mirror" if order > 1 else "nearest"
    image = ndimage.map_coordinates(region.grey(region.image), points, order=order, mode=mode)
    if not region.scaling and region.image.dtype.kind in "ui":
        limits = np.iinfo(region.image.dtype)
        image = np.trunc(image).clip(limits.min, limits.max)
    mask = ndimage.map_coordinates(whole, points, order=0, mode="nearest") & within
    if not mask.any():
        raise InputError(
            f"resampledPixelSpacing {settings['resampledPixelSpacing']} leaves the mask empty."
        )
    return RegionOfInterest(image * within, *_boxed(mask, settings), tuple(new.tolist()), None)


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _sums(values: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(values.size):
        total += values[i]
        squares += values[i] * values[i]
    return total, squares


@njit(cache=True, nogil=True)
def _normalise(values: np.ndarray, mean: float, gain: float, clip: float, scale: float) -> None:
    for i in range(values.size):
        values[i] = min(max((values[i] - mean) * gain, -clip), clip) * scale
