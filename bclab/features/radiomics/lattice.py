"""A lesion's grey levels as one flat array, in which a neighbour is a fixed step away.

Levels count from 1. Zeros mark all that is outside, and frame the box so that no step wraps.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

Offset = tuple[int, int]


class BinnedImage(NamedTuple):
    grid: np.ndarray
    counts: np.ndarray  # pixels at each level, from 0 to the highest present


class Lattice:
    """Where a mask's pixels lie in the flat array, and which directions join them."""

    def __init__(
        self,
        mask: np.ndarray,
        spacing: tuple[float, float],
        axes: tuple[int, ...],
        distances: tuple[int, ...],
    ) -> None:
        rows, columns = mask.shape
        padding = min(max(distances), columns)
        padded = np.zeros((rows + 2, columns + 2 * padding), bool)
        padded[1:-1, padding:-padding] = mask
        self.places, self.size, self.width = np.flatnonzero(padded), padded.size, padded.shape[1]
        self.spacing = spacing
        reach = (rows - 1 if 0 in axes else 0, columns - 1 if 1 in axes else 0)
        self.adjacent = _offsets((1,), min(reach[0], 1), min(reach[1], 1))
        self.distant = _offsets(distances, *(min(most, max(distances)) for most in reach))

    def steps(self, offsets: tuple[Offset, ...]) -> list[int]:
        return [dy * self.width + dx for dy, dx in offsets]

    def lengths(self, offsets: tuple[Offset, ...], norm: str) -> np.ndarray:
        """Each offset's length in millimetres."""
        order = {"manhattan": 1, "euclidean": 2, "infinity": math.inf}[norm]
        return np.linalg.norm(np.multiply(offsets, self.spacing), order, axis=1)

    def levels(self, values: np.ndarray, edges: np.ndarray) -> BinnedImage:
        return BinnedImage(*_discretise(values, edges, self.places, self.size))


@lru_cache(maxsize=256)
def _offsets(distances: tuple[int, ...], dy: int, dx: int) -> tuple[Offset, ...]:
    """One of each opposite pair of offsets at these chessboard distances."""
    return tuple(
        (row, column)
        for row in range(dy + 1)
        for column in range(-dx, dx + 1)
        if (row, column) > (0, 0) and max(row, abs(column)) in distances
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _discretise(
    values: np.ndarray, edges: np.ndarray, places: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    grid, counts = np.zeros(size, np.uint16), np.zeros(edges.size, np.int64)
    first, per_unit, top = edges[0], 1 / (edges[1] - edges[0]), edges.size - 1
    for i in range(values.size):
        # Division gives the level but for rounding, which the edges themselves settle.
        level = min(int((values[i] - first) * per_unit) + 1, top)
        while level > 1 and values[i] < edges[level - 1]:
            level -= 1
        while level < top and values[i] >= edges[level]:
            level += 1
        grid[np.uint64(places[i])] = level
        counts[level] += 1
    while counts[top] == 0:
        top -= 1
    return grid, counts[: top + 1]
