"""From a radiologist's drawn outline to a mask (Michael et al. 2022, section 4.1), and back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import find_contours

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab.imaging.arrays import as_image, grey_levels

Ink = int | tuple[int, int, int]
_DASH, _GAP = 8, 4  # pixels along the outline


class OutlineSteps(NamedTuple):
    """The stages of `outline_to_mask`, as boolean images."""

    marks: np.ndarray  # every pixel of the ink's colour, text and bright tissue too
    joined: np.ndarray  # the marks, thickened until the dashes meet
    flooded: np.ndarray  # what a flood from outside reaches
    mask: np.ndarray  # what stays dry within a drawn line, and that line


def draw_outline(
    image: ArrayLike, mask: ArrayLike, style: str = "solid", *, width: int = 2, ink: Ink = 255
) -> np.ndarray:
    """Mark a lesion as a radiologist would, with a line just inside its edge.

    Where the lesion runs off the picture, the line is left open.

    Parameters
    ----------
    image, mask : 2-D arrays
        Grey levels, stretched to 0…255 unless they are 8-bit, and the lesion.
    style : {"solid", "dashed"}
        Dashes are 8 pixels long and 4 apart.
    width : int
        The line's width in pixels.
    ink : int or (red, green, blue)
        A grey level gives an 8-bit grey picture, and a colour an RGB one.

    Examples
    --------
    >>> mask = np.zeros((40, 40), bool)
    >>> mask[10:30, 10:30] = True
    >>> draw_outline(np.zeros((40, 40), np.uint8), mask)[20, 8:14].tolist()
    [0, 0, 255, 255, 0, 0]
    """
    check_parameter("style", style, ("solid", "dashed"))
    check_parameter("width", width, range(1, 21))
    picture, inside = grey_levels(image).round().astype(np.uint8), as_image(mask) != 0
    if inside.shape != picture.shape:
        raise InputError(f"The mask's shape is {inside.shape}, and the image's {picture.shape}.")
    if inside.all() or not inside.any():
        raise InputError("The mask is empty or full, so it has no outline.")
    line = inside & _near(~inside, width)
    if style == "dashed":
        paths = find_contours(inside, 0.5)
        along = [np.hypot(*np.diff(path, axis=0, prepend=path[:1]).T).cumsum() for path in paths]
        _, nearest = KDTree(np.concatenate(paths)).query(np.argwhere(line))
        line[line.copy()] = np.concatenate(along)[nearest] % (_DASH + _GAP) < _DASH
    colour = _colour(ink)
    return np.where(line[..., None], colour, picture[..., None]).reshape(
        picture.shape + np.shape(ink)
    )


def outline_to_mask(
    marked: ArrayLike, *, width: int = 2, gap: int = 6, ink: Ink = 255, tolerance: int = 0
) -> np.ndarray:
    """Recover the lesions outlined on a picture: find the marks, join them, flood, combine.

    The picture's edge may close an outline, and holes are filled. Lesions must be at least
    16 pixels wide. One that reaches two opposite edges is ambiguous, so look at its mask.

    Parameters
    ----------
    marked : array
        A grey, RGB or RGBA picture.
    width : int
        The line's width in pixels. The line counts as part of the lesion.
    gap : int
        The longest break to bridge, in pixels. Use a little more than the dashes' spacing.
    ink : int or (red, green, blue)
        The line's grey level or colour, from 0 to 255.
    tolerance : int
        How far a mark may be from `ink` in any channel. Try 40 for a JPEG or a smoothed line.

    Raises
    ------
    InputError
        If no outline closes.

    Notes
    -----
    The steps are those of Michael et al. (2022), section 4.1. They flood from pixel (0, 0),
    which a lesion may cover; we flood the area that holds most of the picture's edge.

    Examples
    --------
    >>> mask = np.hypot(*np.ogrid[-40:40, -40:40]) < 25
    >>> found = outline_to_mask(draw_outline(np.zeros((80, 80), np.uint8), mask, "dashed"))
    >>> bool(2 * (found & mask).sum() / (found.sum() + mask.sum()) > 0.97)  # Dice
    True
    """
    return outline_steps(marked, width=width, gap=gap, ink=ink, tolerance=tolerance).mask


def outline_steps(
    marked: ArrayLike, *, width: int = 2, gap: int = 6, ink: Ink = 255, tolerance: int = 0
) -> OutlineSteps:
    """Do as `outline_to_mask`, and keep each stage for a figure."""
    check_parameter("width", width, range(1, 21))
    check_parameter("gap", gap, range(101))
    check_parameter("tolerance", tolerance, range(255))
    marks = (np.abs(_channels(marked) - _colour(ink)) <= tolerance).all(axis=2)
    reach = (gap + 1) / 2
    joined = _near(marks, reach)
    # No dash comes from beyond the picture to meet the last one halfway.
    border = np.ones_like(marks)
    border[(slice(int(reach), -int(reach) or None),) * 2] = False
    joined |= border & _near(marks, gap)
    areas, _ = ndimage.label(~joined)
    edge = np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])
    flooded = areas == 1 + np.bincount(edge, minlength=2)[1:].argmax()
    # Growing the dry land back to the line also reunites parts that calipers divide.
    candidates, _ = ndimage.label(_near(~joined & ~flooded, reach + width))
    mask = np.zeros_like(marks)
    for number, box in enumerate(ndimage.find_objects(candidates), 1):
        around = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in box)
        region = ndimage.binary_fill_holes(candidates[around] == number)
        if _is_drawn(region, marks[around], width):
            mask[around] |= region
    if not mask.any():
        raise InputError(
            f"No outline of ink {ink} closes with breaks of up to {gap} pixels bridged. "
            "Close it, or set ink, tolerance, width or gap to fit the line."
        )
    return OutlineSteps(marks, joined, flooded, mask)


def _is_drawn(region: np.ndarray, marks: np.ndarray, width: int) -> bool:
    """Tell a line, with ink along it and little beside it, from text and bright tissue."""
    depth = ndimage.distance_transform_edt(region)
    # Padded, so that a sliver between a line and the picture's edge counts as thin.
    if region.all() or ndimage.distance_transform_edt(np.pad(region, 1)).max() < width + 6:
        return False
    rim, beside = region & (depth <= width), _near(region, 3) & ~region
    return bool(marks[rim].mean() > 0.35 and marks[beside].mean() < marks[rim].mean() / 2)


def _near(pixels: np.ndarray, distance: float) -> np.ndarray:
    return ndimage.distance_transform_edt(~pixels) <= distance if pixels.any() else pixels


def _channels(marked: ArrayLike) -> np.ndarray:
    picture = np.asarray(marked)
    if picture.ndim == 3 and picture.shape[2] in (3, 4):
        rows, columns, _ = picture.shape
        flat = picture[..., :3].reshape(rows, 3 * columns)
        return grey_levels(flat).round().reshape(rows, columns, 3)
    return grey_levels(picture).round()[..., None]


def _colour(ink: Ink) -> np.ndarray:
    if np.shape(ink) not in ((), (3,)):
        raise InputError(f"ink must be a grey level or (red, green, blue), not {ink!r}.")
    for level in np.ravel(ink).tolist():
        check_parameter("ink", level, range(256))
    return np.array(ink, np.uint8)
