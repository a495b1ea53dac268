"""The size and shape of a mask, from its marching-squares outline and its second moments."""

import math

import numpy as np
from numba import njit

NAMES = (
    *("MeshSurface", "PixelSurface", "Perimeter", "PerimeterSurfaceRatio", "Sphericity"),
    *("MaximumDiameter", "MajorAxisLength", "MinorAxisLength", "Elongation"),
)


def shape(mask: np.ndarray, spacing: tuple[float, float]) -> tuple[float, ...]:
    """Lengths are in millimetres. Pixels that touch only at a corner are outlined apart."""
    # scikit-image's `regionprops` takes 100 times the CPU time, and its perimeter is another.
    down, across = spacing
    framed = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    framed[1:-1, 1:-1] = mask
    eighths, cuts, level, upright = _squares(framed)
    area = eighths / 8 * down * across
    perimeter = cuts * math.hypot(down, across) / 2 + level * across + upright * down
    (n, y, x, yy, xx, xy), ends = _rows(framed)
    # Python's integers keep these differences exact.
    yy, xx, xy = n * yy - y * y, n * xx - x * x, n * xy - x * y
    a, b, c = yy * (down / n) ** 2, xx * (across / n) ** 2, xy * down * across / n**2
    major = (a + b) / 2 + math.hypot((a - b) / 2, c)
    minor = (yy * xx - xy * xy) * (down * across / n**2) ** 2 / major
    return (
        area, n * down * across, perimeter, perimeter / area,
        2 * math.sqrt(math.pi * area) / perimeter, _diameter(ends, down, across),
        4 * math.sqrt(major), 4 * math.sqrt(minor), math.sqrt(minor / major),
    )  # fmt: skip


@njit(cache=True, nogil=True)
def _squares(mask: np.ndarray) -> tuple[int, int, int, int]:
    """Over all 2×2 squares: eighths of area, and edges that cut a corner, lie level or stand."""
    eighths = cuts = level = upright = 0
    for row in range(mask.shape[0] - 1):
        upper, lower = mask[row], mask[row + 1]
        for i in range(upper.size - 1):
            a, b, c, d = upper[i] > 0, upper[i + 1] > 0, lower[i] > 0, lower[i + 1] > 0
            inside = a + b + c + d
            crossed = (inside == 2) & (a == d)
            eighths += 2 * inside - (inside == 1) + (inside == 3) - 2 * crossed
            cuts += (inside & 1) + 2 * crossed
            level += (inside == 2) & (a == b)
            upright += (inside == 2) & (a == c)
    return eighths, cuts, level, upright


@njit(cache=True, nogil=True)
def _rows(mask: np.ndarray) -> tuple[tuple[int, int, int, int, int, int], np.ndarray]:
    """The raw moments, and the number, first column and last column of each row in use."""
    n = y = x = yy = xx = xy = used = 0
    ends = np.empty((mask.shape[0], 3))
    for row in range(mask.shape[0]):
        line = mask[row]
        count = total = last = 0
        first = line.size
        for i in range(line.size):
            column = i if line[i] else 0
            count += column > 0
            total += column
            xx += column * column
            first, last = min(first, i if line[i] else line.size), max(last, column)
        n, y, x = n + count, y + count * row, x + total
        yy, xy = yy + count * row * row, xy + total * row
        ends[used, 0], ends[used, 1], ends[used, 2] = row, first, last
        used += count > 0
    return (n, y, x, yy, xx, xy), ends[:used]


@njit(cache=True, nogil=True, fastmath=True)
def _diameter(ends: np.ndarray, down: float, across: float) -> float:
    # The outline's corners lie half a pixel from a centre, along one axis or the other.
    most = 0.0
    for i in range(len(ends)):
        for j in range(len(ends)):
            y, x = abs(ends[i, 0] - ends[j, 0]) * down, abs(ends[i, 1] - ends[j, 2]) * across
            most = max(most, max((y + down) ** 2 + x * x, y * y + (x + across) ** 2))
    return math.sqrt(most)
