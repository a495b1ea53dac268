"""A lesion's outline without its fine detail, and the shape that it has.

An outline is held as a blurred view of the lesion's mask, whose half level is the line.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.measure import block_reduce, find_contours

from bclab.imaging.views import cut

SIDE, GROW = 96, 2.0  # a box fills the middle half of its view
RADIUS = SIDE / GROW / 2
BLUR = 0.1  # radii. Finer detail tells more about who drew an outline than about the lesion.

# Each pixel's place in a view, in radii from the centre.
DOWN, ACROSS = (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) / RADIUS


def largest_part(mask: np.ndarray) -> np.ndarray:
    """The largest of a mask's separate lesions, without holes, reduced if it is very large."""
    if (step := max(mask.shape) // 1024 + 1) > 1:
        mask = block_reduce(mask, step, np.any)
    parts = ndimage.label(mask, np.ones((3, 3)))[0]
    return ndimage.binary_fill_holes(parts == 1 + np.bincount(parts.ravel())[1:].argmax())


def steady_box(mask: np.ndarray) -> np.ndarray:
    """The box of the ellipse with a mask's centre and spread. A stray spike barely moves it."""
    corners = []
    for profile in (mask.sum(axis=1), mask.sum(axis=0)):
        places = np.arange(len(profile)) + 0.5
        centre = np.average(places, weights=profile)
        half = 2 * np.sqrt(np.average((places - centre) ** 2, weights=profile) + 1 / 12)
        corners.append((centre - half, centre + half))
    return np.transpose(corners).ravel()


def drawn(mask: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A mask's outline, in the view of a box."""
    pad = int(max(box[2:] - box[:2])) + 4  # or `cut` would mirror the lesion
    view = cut(np.pad(mask, pad), box + pad, GROW, SIDE)
    return _closed(ndimage.gaussian_filter(view, BLUR * RADIUS))


def oval(tall: float = 1, wide: float = 1) -> np.ndarray:
    """An ellipse with half-axes in radii, which stands in where there is only a box."""
    reach = np.hypot(DOWN / max(tall, BLUR), ACROSS / max(wide, BLUR))
    return _closed(1 - np.tanh((reach - 0.95) / 0.12))


def traced(view: np.ndarray) -> np.ndarray:
    """An outline read from the pixels near the box's ellipse, so that no one's hand shapes it."""
    smooth, beyond = ndimage.gaussian_filter(view, 1), np.hypot(DOWN, ACROSS) - 0.95
    within, around = (np.vdot(smooth, band(beyond, at, 0.2)) for at in (-0.4, 0.4))
    gap = within - around  # negative on a scan, positive on a film
    likeness = np.clip((smooth - (within + around) / 2) * gap / (gap**2 + 0.05**2), -0.5, 0.5)
    return _closed(
        ndimage.gaussian_filter(1 + np.tanh(3 * (likeness - 2 * beyond * abs(beyond))), 1.5)
    )


def _closed(outline: np.ndarray) -> np.ndarray:
    inner = outline[1:-1, 1:-1]
    return np.pad(inner / inner.max(), 1)


def distances(outline: np.ndarray) -> np.ndarray:
    """How far each pixel of a view lies outside the outline, in radii; negative within."""
    inside = outline > 0.5
    steps = ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    return ndimage.gaussian_filter(steps - np.sign(steps) / 2, 1) / RADIUS


def band(distance: np.ndarray, centre: float, width: float) -> np.ndarray:
    """Soft weights that sum to 1, so that no feature jumps when the outline moves by a pixel."""
    weights = np.exp(-(((distance - centre) / width) ** 2) / 2) + 1e-12
    return weights / weights.sum()


def axes(outline: np.ndarray, aspect: float = 1) -> dict[str, float]:
    """The ellipse that fits an outline, whose box was `aspect` times as tall as wide.

    Examples
    --------
    >>> round(float(np.exp(axes(oval(0.5, 1))["elongation"])), 1)
    2.0
    """
    spread = _moments(outline)[1] * np.outer([aspect, 1], [aspect, 1])
    short, long = np.linalg.eigvalsh(spread)
    return {"elongation": np.log(long / short) / 2, "tilt": abs(spread[0, 1]) / np.trace(spread)}


def _moments(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inside = np.argwhere(outline > 0.5)
    return inside.mean(axis=0), np.cov(inside, rowvar=False, bias=True) + np.eye(2) / 12


def irregularity(outline: np.ndarray) -> dict[str, float]:
    """How an outline departs from its ellipse. Floors keep the logarithms steady for an oval."""
    centre, spread = _moments(outline)
    sizes, ways = np.linalg.eigh(spread)
    points = (max(find_contours(outline, 0.5), key=len) - centre) @ ways / np.sqrt(4 * sizes)
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    even = np.linspace(0, along[-1], 128, endpoint=False)
    y, x = (np.interp(even, along, column) for column in points.T)
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    hull, radii = ConvexHull(np.c_[y, x]), np.hypot(y, x)
    waves = np.abs(np.fft.rfft(radii)) / radii.sum()
    return {
        "concavity": np.log(1 - area / hull.volume + 0.01),
        "perimeter": np.log(along[-1] ** 2 / (4 * np.pi * area) - 1 + 0.03),
        "off_ellipse": np.log(radii.std() + 0.02),
        "lobes_3": np.log(np.linalg.norm(waves[1:4]) + 0.01),
        "lobes_4_5": np.log(np.linalg.norm(waves[4:6]) + 0.005),
        "lobes_6_9": np.log(np.linalg.norm(waves[6:10]) + 0.005),
    }
