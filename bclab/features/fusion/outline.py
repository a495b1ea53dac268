"""A lesion's outline without its fine detail, and the shape that it has.

An outline is held as a blurred view of the lesion's mask, whose half level is the line.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.measure import block_reduce, find_contours

from bclab.imaging.views import crop_and_resize

SIDE, ZOOM_OUT = 96, 2.0  # a box fills the middle half of its view
RADIUS = SIDE / ZOOM_OUT / 2
BLUR = 0.1  # radii. Finer detail tells more about who drew an outline than about the lesion.

# Each pixel's place in a view, in radii from the centre.
Y, X = (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) / RADIUS


def largest_component(mask: np.ndarray) -> np.ndarray:
    """The largest connected component of a mask, without holes, reduced if it is very large."""
    if (step := max(mask.shape) // 1024 + 1) > 1:
        mask = block_reduce(mask, step, np.any)
    labels = ndimage.label(mask, np.ones((3, 3)))[0]
    return ndimage.binary_fill_holes(labels == 1 + np.bincount(labels.ravel())[1:].argmax())


def moment_box(mask: np.ndarray) -> np.ndarray:
    """The box of the ellipse with a mask's second moments. A stray spike barely moves it."""
    corners = []
    for profile in (mask.sum(axis=1), mask.sum(axis=0)):
        positions = np.arange(len(profile)) + 0.5
        centre = np.average(positions, weights=profile)
        half = 2 * np.sqrt(np.average((positions - centre) ** 2, weights=profile) + 1 / 12)
        corners.append((centre - half, centre + half))
    return np.transpose(corners).ravel()


def from_mask(mask: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A mask's outline, in the view of a box."""
    pad = int(max(box[2:] - box[:2])) + 4  # or `crop_and_resize` would mirror the lesion
    view = crop_and_resize(np.pad(mask, pad), box + pad, ZOOM_OUT, SIDE)
    return _normalise(ndimage.gaussian_filter(view, BLUR * RADIUS))


def from_ellipse(height: float = 1, width: float = 1) -> np.ndarray:
    """An ellipse with half-axes in radii, which stands in where there is only a box."""
    radius = np.hypot(Y / max(height, BLUR), X / max(width, BLUR))
    return _normalise(1 - np.tanh((radius - 0.95) / 0.12))


def from_pixels(view: np.ndarray) -> np.ndarray:
    """An outline read from the pixels near the box's ellipse, so that no one's hand shapes it."""
    smooth, distance = ndimage.gaussian_filter(view, 1), np.hypot(Y, X) - 0.95
    within, around = (np.vdot(smooth, gaussian_band(distance, at, 0.2)) for at in (-0.4, 0.4))
    contrast = within - around  # negative on a scan, positive on a film
    likeness = (smooth - (within + around) / 2) * contrast / (contrast**2 + 0.05**2)
    level_set = np.clip(likeness, -0.5, 0.5) - 2 * distance * abs(distance)
    return _normalise(ndimage.gaussian_filter(1 + np.tanh(3 * level_set), 1.5))


def _normalise(outline: np.ndarray) -> np.ndarray:
    inner = outline[1:-1, 1:-1]
    return np.pad(inner / inner.max(), 1)


def signed_distance(outline: np.ndarray) -> np.ndarray:
    """Signed distance of each pixel of a view from the outline, in radii; negative within."""
    inside = outline > 0.5
    steps = ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    return ndimage.gaussian_filter(steps - np.sign(steps) / 2, 1) / RADIUS


def gaussian_band(distance: np.ndarray, centre: float, width: float) -> np.ndarray:
    """Gaussian weights that sum to 1, so that no feature jumps when the outline moves a pixel."""
    weights = np.exp(-(((distance - centre) / width) ** 2) / 2) + 1e-12
    return weights / weights.sum()


def ellipse_features(outline: np.ndarray, aspect: float = 1) -> dict[str, float]:
    """The ellipse that fits an outline, whose box was `aspect` times as tall as wide.

    Examples
    --------
    >>> round(float(np.exp(ellipse_features(from_ellipse(0.5, 1))["elongation"])), 1)
    2.0
    """
    covariance = _moments(outline)[1] * np.outer([aspect, 1], [aspect, 1])
    minor, major = np.linalg.eigvalsh(covariance)
    return {
        "elongation": np.log(major / minor) / 2,
        "tilt": abs(covariance[0, 1]) / np.trace(covariance),
    }


def _moments(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inside = np.argwhere(outline > 0.5)
    return inside.mean(axis=0), np.cov(inside, rowvar=False, bias=True) + np.eye(2) / 12


def irregularity_features(outline: np.ndarray) -> dict[str, float]:
    """How an outline departs from its ellipse. Floors keep the logarithms steady for an oval."""
    centre, covariance = _moments(outline)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    contour = max(find_contours(outline, 0.5), key=len)
    points = (contour - centre) @ eigenvectors / np.sqrt(4 * eigenvalues)
    arc_length = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    samples = np.linspace(0, arc_length[-1], 128, endpoint=False)
    y, x = (np.interp(samples, arc_length, column) for column in points.T)
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    hull, radii = ConvexHull(np.c_[y, x]), np.hypot(y, x)
    harmonics = np.abs(np.fft.rfft(radii)) / radii.sum()
    return {
        "concavity": np.log(1 - area / hull.volume + 0.01),
        "perimeter": np.log(arc_length[-1] ** 2 / (4 * np.pi * area) - 1 + 0.03),
        "off_ellipse": np.log(radii.std() + 0.02),
        "lobes_3": np.log(np.linalg.norm(harmonics[1:4]) + 0.01),
        "lobes_4_5": np.log(np.linalg.norm(harmonics[4:6]) + 0.005),
        "lobes_6_9": np.log(np.linalg.norm(harmonics[6:10]) + 0.005),
    }
