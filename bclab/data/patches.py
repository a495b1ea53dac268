"""Patch sampling of normal tissue, such that neither size nor background gives the class away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bclab._util.errors import InputError
from bclab.imaging.arrays import Box

CELL = 8  # films are worked on in cells of this many pixels a side
MARGIN = 0.25  # features see a box grown by up to this fraction on each side
BACKGROUND = 40  # 8-bit grey levels below this are air or the thin edge of the breast
SKIN = 3  # cells kept clear of that edge


class TissueMap(NamedTuple):
    """A film's cells. `inner` and `outer` give the side in pixels of the largest box on each."""

    inner: np.ndarray  # with its margin well inside the breast
    outer: np.ndarray  # inside the breast, with a margin that may reach the background
    air: np.ndarray


def background(film: np.ndarray, box: Box) -> float:
    """The share of background in a box and its margin."""
    top, left, bottom, right = box
    dy, dx = round(MARGIN * (bottom - top)), round(MARGIN * (right - left))
    crop = film[max(top - dy, 0) : bottom + dy, max(left - dx, 0) : right + dx]
    return float(np.mean(crop < BACKGROUND))


def survey(film: np.ndarray, wall_on_right: bool) -> TissueMap:
    """Breast segmentation: where boxes fit in an 8-bit MLO view, clear of labels and muscle."""
    rows, columns = film.shape[0] // CELL, film.shape[1] // CELL
    cells = film[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL).mean((1, 3))
    air = cells < BACKGROUND
    # Opening cuts off the labels and strips of tape that touch the breast.
    labels, count = ndimage.label(ndimage.grey_opening(~air, size=7))
    if not count:
        raise InputError("A film listed as normal shows no breast.")
    breast = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    muscle = (
        _pectoral_muscle(breast[:, ::-1])[:, ::-1] if wall_on_right else _pectoral_muscle(breast)
    )
    allowed = air | (ndimage.binary_dilation(breast) & ~muscle)
    deep = ndimage.binary_erosion(breast, iterations=SKIN) & ~muscle
    grown = 1 + 2 * MARGIN
    outer = np.minimum(_largest_square(breast & ~muscle), _largest_square(allowed) / grown)
    return TissueMap((_largest_square(deep) / grown).astype(np.int16), outer.astype(np.int16), air)


def _largest_square(cells: np.ndarray) -> np.ndarray:
    distance = ndimage.distance_transform_cdt(np.pad(cells, 1), "chessboard")[1:-1, 1:-1]
    return np.maximum(2 * distance - 1, 0) * CELL


def _pectoral_muscle(breast: np.ndarray) -> np.ndarray:
    """A generous triangle in the breast's upper left corner.

    The muscle's own edge is often too faint to find, and too large a triangle costs only room.
    """
    rows, columns = np.nonzero(breast)
    y, x = np.indices(breast.shape)
    height, width = np.ptp(rows) + 1, np.ptp(columns) + 1
    return (y - rows.min()) / (0.85 * height) + (x - columns.min()) / (0.95 * width) < 1


def normal_boxes(
    films: Sequence[TissueMap], lesions: Sequence[tuple[int, float]], seed: int = 0
) -> list[Box]:
    """One square box a film, each modelled on a lesion's side in pixels and `background`.

    The models are evenly spaced through the lesions by size. From the largest down, each goes
    to a random film that has room for it; where none has, it shrinks to fit the roomiest.
    Many lesions lie so near the skin that their margin shows background. Their copies do too,
    or one dark pixel would tell a lesion from normal tissue.
    """
    random = np.random.default_rng(seed)
    free = {number: int(film.inner.max()) for number, film in enumerate(films)}
    if not all(free.values()):
        raise InputError("A film listed as normal has no room for a patch of tissue.")
    models, boxes = sorted(lesions, reverse=True), {}
    for rank in range(len(films)):
        side, share = models[int((rank + 0.5) * len(models) / len(films))]
        side = min(side, max(free.values()))
        number = int(random.choice([number for number, most in free.items() if most >= side]))
        centre = random.choice(_candidate_centres(films[number], side, share)) * CELL + CELL // 2
        top, left = (centre - side // 2).tolist()
        boxes[number] = (top, left, top + side, left + side)
        del free[number]
    return [boxes[number] for number in range(len(films))]


def _candidate_centres(film: TissueMap, side: int, share: float) -> np.ndarray:
    if not share:
        return np.argwhere(film.inner >= side)
    centres = np.argwhere(film.outer >= side)
    width = 2 * round(side * (0.5 + MARGIN) / CELL - 0.5) + 1
    shares = ndimage.uniform_filter(film.air.astype(float), width)[tuple(centres.T)]
    # Roots, because a little background is more like a lot than like none.
    error = np.abs(np.sqrt(shares.round(6)) - np.sqrt(share))
    return centres[error <= error.min() + 0.02]
