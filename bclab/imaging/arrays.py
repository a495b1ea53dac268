"""What every kernel asks of an image, and the crops that methods share."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from bclab._util.errors import InputError
from bclab.imaging.masks import NumberedMask, binarise, check_drawing, select

Box = tuple[int, int, int, int]  # top, left, bottom, right; the last two are exclusive


def as_image(image: ArrayLike) -> np.ndarray:
    """Check for a 2-D array of finite real numbers, keeping its type."""
    array = np.asarray(image)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            "An image must be a 2-D array of grey levels, "
            f"not {array.dtype} of shape {array.shape}."
        )
    if array.dtype.kind == "f" and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        raise InputError("The image holds NaN or infinite values.")
    return array


def as_mask(mask: ArrayLike, shape: tuple[int, ...], label: int | None = None) -> np.ndarray:
    """Binarise a mask as a mask file is, and check that it fits its image and marks something.

    A `label` picks the pixels of that value, and vouches for what they are.
    """
    array = mask if isinstance(mask, NumberedMask) else np.asarray(mask)
    if array.shape != shape:
        raise InputError(f"The mask has shape {array.shape}, but its image has {shape}.")
    if array.dtype.kind not in "buif":
        raise InputError(f"A mask must hold numbers, not {array.dtype}.")
    marked = binarise(array) if label is None else select(array, label)
    top, left, bottom, right = bounding_box(marked)
    if label is None:
        check_drawing(marked, marked[top:bottom, left:right])
    return np.asarray(marked)


def grey_levels(image: ArrayLike) -> np.ndarray:
    """Floats from 0 to 255: 8-bit images as they are, all others stretched over their range."""
    array = as_image(image)
    levels = array.astype(np.float64)
    if array.dtype == np.uint8:
        return levels
    levels -= levels.min()
    levels *= 255 / (levels.max() or 1)
    return levels


def resize(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resample to (rows, columns), bilinearly and without aliasing."""
    picture = Image.fromarray(image.astype(np.float32))
    return np.asarray(picture.resize(shape[::-1], Image.Resampling.BILINEAR), dtype=np.float64)


def bounding_box(mask: np.ndarray) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        raise InputError("The mask is empty.")
    return int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1


def window(mask: np.ndarray | None, margin: float = 0) -> tuple[slice, slice]:
    """Index a mask's box, grown on each side by a fraction of its size; with no mask, all."""
    if mask is None:
        return slice(None), slice(None)
    top, left, bottom, right = bounding_box(as_mask(mask, np.shape(mask)))
    down, across = round(margin * (bottom - top)), round(margin * (right - left))
    return slice(max(top - down, 0), bottom + down), slice(max(left - across, 0), right + across)
