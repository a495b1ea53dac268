"""Mask binarisation: from a mask as it was painted to the pixels that it marks, or a refusal."""

from typing import Any

import numpy as np
from scipy import ndimage

from bclab._util.errors import InputError

WHITE = (1, 255, 65535)  # the levels at which programs write "true"
PAINT = 64  # a lone level from here up is a shade of paint, not a region's number
PEN = 4.5  # a line thinner than this many pixels is a pen's stroke
_ADVICE = "Paint the lesion in one colour on black."


class NumberedMask(np.ndarray):
    """A boolean mask that keeps its label map in `numbers`, for PyRadiomics' ``label``.

    Only the mask as it was read has them: a slice or a copy is a plain mask.
    """

    numbers: np.ndarray | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return with_numbers, (np.asarray(self), self.numbers)


def with_numbers(marked: np.ndarray, numbers: np.ndarray | None) -> np.ndarray:
    if numbers is None:
        return marked
    mask = marked.view(NumberedMask)
    mask.numbers = numbers
    return mask


def numbers_of(mask: object) -> np.ndarray | None:
    """The label map behind a boolean mask, if it has one."""
    return mask.numbers if isinstance(mask, NumberedMask) else None


def binarise(pixels: np.ndarray, indices: np.ndarray | None = None) -> np.ndarray:
    """The pixels that are painted, in a grey or a colour picture, with or without alpha.

    `indices` are those of a palette. They number the regions of a coloured mask.
    """
    if pixels.dtype == bool and pixels.ndim == 2:
        return pixels
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("the mask holds NaN or infinite values.")
    ink, grey = _ink(pixels)
    marked, flat = _painted(ink)
    if not flat or not marked.any():
        return marked
    numbers = grey if grey is not None else indices
    if numbers is None or not numbers[marked].all():
        return marked
    inside = numbers[marked]
    plain = inside.min() == inside.max() and inside[0] in WHITE
    return marked if plain else with_numbers(marked, numbers * marked)


def select(mask: np.ndarray, label: int) -> np.ndarray:
    """The region numbered `label`. A mask of one plain region has the number 1."""
    numbers = mask
    try:
        marked = binarise(mask)
    except InputError:
        pass  # the label says outright which pixels are meant
    else:
        if mask.dtype == bool or not mask.all():  # with no 0 in it, the ground has a number too
            own = numbers_of(marked)
            if own is None and (label in WHITE or not marked.any()):
                return marked
            numbers = mask if own is None else own
    chosen = np.asarray(numbers == label)
    if chosen.any() or not numbers.any():
        return chosen
    found = np.unique(numbers[numbers != 0]).tolist()
    if label == 1 and len(found) == 1 and found[0] >= PAINT:
        return numbers != 0
    listed = ", ".join(f"{value:g}" for value in found[:10])
    raise InputError(
        f"label {label} is not in the mask, whose values include {listed}. "
        "Give one of those, or leave label out."
    )


def check_drawing(marked: np.ndarray, within_box: np.ndarray) -> None:
    """Refuse a mask that marks the lesion's surroundings or its edge, rather than the lesion."""
    if _is_inverted(marked):
        raise InputError(f"the mask marks the border of the image, so it looks inverted. {_ADVICE}")
    # Most lesions fill too much of their box to be hollow, which saves the search.
    if np.count_nonzero(within_box) < 0.5 * within_box.size and _is_outline(within_box):
        raise InputError("the mask is only an outline. Fill it in, so that it covers the lesion.")


def border(pixels: np.ndarray) -> np.ndarray:
    """The outermost pixels, in order round the image."""
    return np.concatenate([pixels[0], pixels[:, -1], pixels[-1, ::-1], pixels[::-1, 0]])


def _ink(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """How strongly each pixel is painted, whatever the colour; and its level, if all are grey."""
    bands = list(np.moveaxis(np.atleast_3d(pixels), -1, 0))
    alpha = bands.pop() if len(bands) in (2, 4) else None
    grey = bands[0] if all(np.array_equal(bands[0], band) for band in bands[1:]) else None
    ink = np.maximum.reduce(bands) if grey is None else grey
    if ink.dtype.kind != "u" and ink.min() < 0:
        ink = np.abs(ink.astype(float))
    if alpha is not None and alpha.min() < alpha.max():
        shown = ink * (alpha / np.float32(alpha.max()))
        # Black paint on a transparent ground shows only in alpha.
        return (shown, grey) if shown.any() else (alpha, None)
    if not ink.all():
        return ink, grey
    # With no black, the ground is the colour that fills most of the border.
    edge = border(np.atleast_3d(pixels))[:, : len(bands)]
    colours, counts = np.unique(edge, axis=0, return_counts=True)
    ground = colours[counts.argmax()].astype(np.float32)
    away = np.maximum.reduce([np.abs(b - level) for b, level in zip(bands, ground, strict=True)])
    if away.any():
        return away, grey
    if grey is None:
        raise InputError(f"the mask is all of one colour, so it may be empty or full. {_ADVICE}")
    return ink, grey


def _painted(ink: np.ndarray) -> tuple[np.ndarray, bool]:
    """What is marked, and whether it is in flat regions rather than cut from a soft edge."""
    marked, top = ink > 0, ink.max()
    painted = ink[marked]
    if (painted == top).all():
        return marked, True
    levels, counts = np.unique(painted, return_counts=True)
    # Several lesions may each have a level. Those are flat, where a cut-out changes all the time.
    steps = np.count_nonzero((ink[:, 1:] != ink[:, :-1]) & marked[:, 1:] & marked[:, :-1])
    numbered = top < PAINT and not (levels % 1).any()
    regions: bool | np.bool
    if _changes(border(marked)) > 20:
        regions = False  # a ground of noise or dither
    elif numbered or not steps:
        regions = steps < painted.size / (3 if len(levels) <= 8 else 10)
    else:
        regions = len(levels) <= 8 and steps < painted.size / 10 and counts.min() > 8
        # Supersampling leaves few levels too, but only in a rim with no inside.
        regions = regions and (
            len(levels) == 2 or ndimage.binary_erosion(marked & (ink < top)).any()
        )
    if regions:
        return marked, True
    # Antialiasing and JPEG leave a thin, uneven rim around a flat inside.
    solid = ink > top / 2
    inside, faint = ink[ndimage.binary_erosion(solid, iterations=2)], (ink > top / 8) & ~solid
    flat = inside.size and np.mean(inside >= top * (0.94 if top == 255 else 0.99)) >= 0.9
    if numbered or not flat or faint.sum() > solid.sum() / 2 or _stands_apart(faint, solid):
        raise InputError(
            f"not a mask: it has {len(levels) + 1} grey levels, like a cut-out of the image. "
            + _ADVICE
        )
    return solid, False


def _stands_apart(faint: np.ndarray, solid: np.ndarray) -> bool:
    """Whether there is a dimmer lesion, which the cut at half height would lose."""
    parts, _ = ndimage.label(faint | solid)
    return not np.isin(parts[ndimage.binary_erosion(faint, iterations=2)], parts[solid]).all()


def _changes(loop: np.ndarray) -> int:
    return int(np.count_nonzero(loop != np.roll(loop, 1)))


def _is_inverted(marked: np.ndarray) -> bool:
    if np.count_nonzero(marked[[0, 0, -1, -1], [0, -1, 0, -1]]) < 3 or marked.all():
        return False
    edge = border(marked)
    # A lesion that reaches the image's edge leaves one gap in the inverted mask's border.
    one_gap = _changes(edge) == 2 and min(marked.shape) >= 16
    return bool(edge.all() or (one_gap and edge.mean() > 0.7))


def _is_outline(marked: np.ndarray) -> bool:
    ground, _ = ndimage.label(np.pad(~marked, 1, constant_values=True))
    holes = ground[1:-1, 1:-1] > 1
    parts, _ = ndimage.label(marked | holes, np.ones((3, 3)))
    whole, hole = np.bincount(parts.ravel())[1:], np.bincount(parts.ravel(), holes.ravel())[1:]
    # As if each part were a ring. A thick one, such as the rim round a tumour, is a region.
    outer, inner = np.sqrt(whole / np.pi), np.sqrt(hole / np.pi)
    thin = outer - inner < np.maximum(PEN, outer / 20)
    if (thin & (hole >= 16) & (hole > 0.4 * whole)).any():
        return True
    if min(marked.shape) < 12 or ndimage.binary_erosion(marked, iterations=2).any():
        return False
    # A dashed or open line encloses nothing, but it runs along its own convex hull.
    from skimage.morphology import convex_hull_image

    hull = convex_hull_image(marked)
    near = ndimage.binary_dilation(marked, iterations=2)
    rim = hull & ~ndimage.binary_erosion(hull)
    return bool(near[rim].mean() > 0.5 and near[hull].mean() < 0.65)
