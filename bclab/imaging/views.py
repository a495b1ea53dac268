"""Views of a lesion that look alike whatever the scanner's gain, size and burnt-in marks."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy.ndimage import gaussian_filter

from bclab.imaging.arrays import Box, as_image, resize

MAX_SIDE = 1536  # pixels


def preprocess(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An image without its marks, reduced if it is large, and the factors to apply to a box."""
    shape = np.ceil(np.divide(image.shape, np.ceil(max(image.shape) / MAX_SIDE))).astype(int)
    small = image if max(image.shape) <= MAX_SIDE else resize(image, (shape[0], shape[1]))
    return inpaint_annotations(small), np.tile(shape / image.shape, 2)


def inpaint_annotations(image: ArrayLike) -> np.ndarray:
    """Inpaint calipers and text, which a white top-hat finds as thin, very bright strokes.

    A stroke is at most 0.8% of the image's side wide, or four pixels. Brightness is judged
    against the image's own range, so gain doesn't matter. Dark or dim marks stay, and the
    brightest calcifications can go.

    Examples
    --------
    >>> scan = np.tile(np.arange(100.0), (100, 1))
    >>> scan[50, 20:30] = 255
    >>> round(inpaint_annotations(scan)[50, 25].item())
    25
    """
    pixels = as_image(image).astype(np.float32)
    radius = max(2, round(np.sqrt(pixels.size) / 250))
    opened = _morphology(_morphology(pixels, radius, np.minimum), radius, np.maximum)
    low, high = np.percentile(opened[::4, ::4], [1, 99])
    top_hat, span = pixels - opened, high - low
    speckle = np.percentile(top_hat[::4, ::4], 95)  # bright and thin too, but all over the image
    salient = (top_hat > max(0.5 * span, 2.2 * speckle)) & (pixels > low + 0.9 * span)
    # Over bright tissue a stroke stands out less, but it is still the whitest thing there is.
    whitest = (top_hat > 0.15 * span) & (pixels > low + 0.96 * (pixels.max() - low))
    marks = _morphology(salient | whitest, radius // 2, np.maximum)
    rows, columns = np.nonzero(marks)
    total, count = 1e-3 * opened[marks], np.full(len(rows), 1e-3)
    for dy, dx in product(np.arange(-2, 3) * (radius + 1) // 2, repeat=2):
        neighbours = (
            np.clip(rows + dy, 0, marks.shape[0] - 1),
            np.clip(columns + dx, 0, marks.shape[1] - 1),
        )
        total += pixels[neighbours] * ~marks[neighbours]
        count += ~marks[neighbours]
    pixels[marks] = total / count
    return pixels


def _morphology(image: np.ndarray, radius: int, extremum: np.ufunc) -> np.ndarray:
    """Grey erosion (`np.minimum`) or dilation (`np.maximum`) by a square, done in shifts."""
    # scipy.ndimage's filters give the same pixels in 2 to 7 times the CPU time, which would add
    # a quarter to two thirds to all of fusion's.
    for _ in range(radius):
        for axis in (0, 1):
            old, image = image, image.copy()
            before, after = old.swapaxes(0, axis), image.swapaxes(0, axis)
            extremum(before[:-1], before[1:], out=after[:-1])
            extremum(after[1:], before[:-1], out=after[1:])
    return image


def crop_and_resize(image: np.ndarray, box: ArrayLike, zoom_out: float, side: int) -> np.ndarray:
    """Crop a box, enlarged `zoom_out` times about its centre, and resize it to `side` squared.

    The box is (top, left, bottom, right) and may be fractional. The image is mirrored at its edges.
    """
    corners = np.reshape(box, (2, 2))
    centre, half = corners.mean(axis=0), (corners[1] - corners[0]) * zoom_out / 2
    start, stop = np.floor(centre - half).astype(int) - 2, np.ceil(centre + half).astype(int) + 2
    rows, columns = map(_reflect_indices, start, stop, image.shape)
    picture = Image.fromarray(image[np.ix_(rows, columns)].astype(np.float32, copy=False))
    (top, left), (bottom, right) = centre - half - start, centre + half - start
    square = picture.resize((side, side), Image.Resampling.BICUBIC, (left, top, right, bottom))
    return np.asarray(square, dtype=np.float64)


def _reflect_indices(start: int, stop: int, length: int) -> np.ndarray:
    indices = np.arange(start, stop) % (2 * length)
    return np.minimum(indices, 2 * length - 1 - indices)


def context_box(box: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """A square three times a box's mean side, about its centre, cut off at the image's edges."""
    corners = np.reshape(box, (2, 2))
    half = 1.5 * np.mean(corners[1] - corners[0])
    return np.clip(corners.mean(axis=0) + np.array([[-half], [half]]), 0, shape).ravel()


def stretch_contrast(view: np.ndarray) -> np.ndarray:
    """Contrast stretching: map the 1st and 99th percentiles to 0 and 1, undoing gain and offset."""
    low, high = np.percentile(view[::2, ::2], [1, 99])
    # Resampling leaves rounding error on a flat image, and that must not be magnified.
    if high - low <= 1e-5 * abs(high):
        return np.zeros(view.shape)
    return np.clip((view - low) / (high - low), 0, 1)


def detect_dark_blob(image: np.ndarray) -> Box:
    """Blob detection: guess a lesion's box in a scan as the spot most clearly darker than its rim.

    There is always an answer, with a lesion or without.
    """
    side, pad = 64, 48
    small = np.sqrt(stretch_contrast(resize(image, (side, side))) + 0.02)
    depth, lateral = np.linspace(0, 1, side)[:, None], np.linspace(0, 1, side)
    # Operators centre a lesion, and the bottom of a scan is dark whatever it shows.
    prior = np.exp(-(((depth - 0.35) / 0.4) ** 2) - ((lateral - 0.5) / 0.6) ** 2)
    blobs = []
    for ry, aspect in product((3, 4, 6, 8, 11, 15, 19), (1, 1.5)):
        rx = round(ry * aspect)  # the blob's radii, in rows and in columns
        core = gaussian_filter(small, (ry / 2, rx / 2), mode="nearest")
        rim = np.pad(gaussian_filter(small, (ry / 3, rx / 3), mode="nearest"), pad, "edge")
        steps = pad + np.rint(1.3 * np.array([(ry, 0), (-ry, 0), (0, rx), (0, -rx)]))
        around = np.array([rim[y : y + side, x : x + side] for y, x in steps.astype(int)])
        # A shadow may lie below a lesion, so only the other three sides must be bright.
        contrast = (around.mean(axis=0) + around[1:].min(axis=0)) / 2 - core
        score = contrast * prior * ry**0.25
        y, x = np.unravel_index(score.argmax(), score.shape)
        blobs.append((score.max(), [[y - ry, x - rx], [y + ry + 1, x + rx + 1]]))
    start, stop = np.clip(np.array(max(blobs)[1]) / side, 0, 1) * image.shape
    return int(start[0]), int(start[1]), int(np.ceil(stop[0])), int(np.ceil(stop[1]))
