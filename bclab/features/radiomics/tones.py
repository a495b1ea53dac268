"""Neighbourhood grey-tone difference matrix (Amadasun and King 1989; IBSI, section 3.10)."""

import numpy as np
from numba import njit

from bclab.features.radiomics.lattice import BinnedImage, Lattice

NAMES = ("Coarseness", "Contrast", "Busyness", "Complexity", "Strength")


def tones(levels: BinnedImage, lattice: Lattice) -> tuple[float, ...]:
    """NGTDM features, in the order of `NAMES`."""
    steps = np.array(lattice.steps(lattice.distant), np.int64)
    differences = _ngtdm(levels.grid, steps, levels.counts.size)
    return _features(levels.counts, differences, levels.counts.nonzero()[0], lattice.places.size)


@njit(cache=True, nogil=True, error_model="numpy")
def _ngtdm(grid: np.ndarray, steps: np.ndarray, height: int) -> np.ndarray:
    """For each level, the sum of its pixels' distances from the mean of their neighbours."""
    total, count = np.zeros(grid.size, np.int32), np.zeros(grid.size, np.int32)
    for step in steps:
        for here, there in ((0, step), (step, 0)):
            totals, counts, others = total[here:], count[here:], grid[there:]
            for i in range(grid.size - step):
                totals[i] += others[i]
                counts[i] += others[i] > 0
    differences = np.zeros(height)
    for i in range(grid.size):
        if grid[i] and count[i]:
            differences[grid[i]] += abs(grid[i] - total[i] / count[i])
    return differences


@njit(cache=True, nogil=True, error_model="numpy")
def _features(
    counts: np.ndarray, differences: np.ndarray, present: np.ndarray, n: int
) -> tuple[float, float, float, float, float]:
    total = weighted = spread = imbalance = complexity = strength = 0.0
    for i in present:
        p = counts[i] / n
        total, weighted = total + differences[i], weighted + p * differences[i]
        for j in present:
            q = counts[j] / n
            spread += p * q * (i - j) ** 2
            imbalance += abs(i * counts[i] - j * counts[j]) / n
            complexity += abs(i - j) * (p * differences[i] + q * differences[j]) / (p + q)
            strength += (p + q) * (i - j) ** 2
    pairs = present.size * (present.size - 1)
    return (
        1 / weighted if weighted else 1e6,
        spread / pairs * total / n if pairs else 0.0,
        weighted / imbalance if imbalance else 0.0,
        complexity / n,
        strength / total if total else 0.0,
    )
