"""Grey-level co-occurrence matrix (GLCM) features (Haralick et al. 1973; IBSI, section 3.6)."""

import math
from collections.abc import Iterable

import numpy as np
from numba import njit

from bclab.features.radiomics.first_order import entropy_term
from bclab.features.radiomics.lattice import BinnedImage, Lattice

NAMES = (
    *("JointAverage", "SumSquares", "Autocorrelation", "Correlation", "MaximumProbability"),
    *("JointEnergy", "JointEntropy", "Imc1", "Imc2"),
    *("SumAverage", "SumEntropy", "ClusterTendency", "ClusterShade", "ClusterProminence"),
    *("DifferenceAverage", "DifferenceEntropy", "DifferenceVariance", "Contrast"),
    *("Id", "Idn", "Idm", "Idmn", "InverseVariance", "MCC"),
)
_EPSILON = 2.0**-52


def cooccurrence(
    levels: BinnedImage, lattice: Lattice, symmetric: bool, norm: str | None, with_mcc: bool
) -> list[tuple[float, ...]]:
    """GLCM features of each direction that has a pair, or with a norm, of their weighted sum."""
    present, steps = levels.counts.nonzero()[0], lattice.steps(lattice.distant)
    matrices: Iterable[np.ndarray] = (
        _glcm(levels.grid, step, present, symmetric) for step in steps
    )
    if norm and steps:
        weights = np.ones(len(steps))
        if norm != "no_weighting":
            weights = np.exp(-(lattice.lengths(lattice.distant, norm) ** 2))
        merged = sum(weight * matrix for weight, matrix in zip(weights, matrices, strict=True))
        matrices = [np.asarray(merged)]
    rows = []
    for matrix in matrices:
        if total := matrix.sum():
            joint, sums, differences = _joint_features(matrix, total, present)
            mcc = _maximal_correlation(matrix) if with_mcc else math.nan
            rows.append((*joint, *_sum_features(sums), *_difference_features(differences), mcc))
    return rows


def _maximal_correlation(scaled: np.ndarray) -> float:
    # Haralick's Q has the eigenvalues of this symmetric product, which are cheaper to find.
    if len(scaled) < 2:
        return 1.0
    second = np.linalg.eigvalsh(scaled @ scaled.T)[-2]
    return math.sqrt(second) if second > 4 * _EPSILON else 0.0


@njit(cache=True, nogil=True)
def _glcm(grid: np.ndarray, step: int, present: np.ndarray, symmetric: bool) -> np.ndarray:
    """Count the pairs `step` apart, with a row and a column for each level present."""
    # scikit-image's `graycomatrix` takes twice the CPU time.
    pairs = np.zeros((present[-1] + 1, present[-1] + 1), np.int32)
    ahead = grid[step:]
    for i in range(ahead.size):
        if grid[i]:
            pairs[grid[i], ahead[i]] += 1
    matrix = np.empty((present.size, present.size))
    for a, i in enumerate(present):
        for b, j in enumerate(present):
            matrix[a, b] = pairs[i, j] + symmetric * pairs[j, i]
    return matrix


@njit(cache=True, nogil=True, error_model="numpy")
def _joint_features(
    matrix: np.ndarray, total: float, present: np.ndarray
) -> tuple[tuple[float, ...], np.ndarray, np.ndarray]:
    """Features of p(i, j), and the distributions of i + j and |i − j|.

    Leaves p(i, j) / √(p(i) p(j)) in `matrix`.
    """
    n = present.size
    px, py = np.zeros(n), np.zeros(n)
    sums, differences = np.zeros(2 * present[-1] + 1), np.zeros(present[-1])
    product = peak = energy = hxy = 0.0
    for a in range(n):
        for b in range(n):
            if matrix[a, b]:
                p = matrix[a, b] / total
                px[a] += matrix[a, b]
                py[b] += matrix[a, b]
                sums[present[a] + present[b]] += p
                differences[abs(present[a] - present[b])] += p
                product += p * present[a] * present[b]
                peak, energy, hxy = max(peak, p), energy + p * p, hxy + entropy_term(p)
    mean_x = mean_y = hx = hy = var_x = var_y = covariance = 0.0
    for a in range(n):
        px[a], py[a] = px[a] / total, py[a] / total
        mean_x, mean_y = mean_x + px[a] * present[a], mean_y + py[a] * present[a]
        hx, hy = hx + entropy_term(px[a]), hy + entropy_term(py[a])
    for a in range(n):
        var_x += px[a] * (present[a] - mean_x) ** 2
        var_y += py[a] * (present[a] - mean_y) ** 2
        for b in range(n):
            p = matrix[a, b] / total
            covariance += p * (present[a] - mean_x) * (present[b] - mean_y)
            # PyRadiomics' guard against 0/0 shows in the sixth digit where a level is rare.
            matrix[a, b] = p / math.sqrt(px[a] * py[b] + _EPSILON)
    correlation = covariance / math.sqrt(var_x * var_y) if var_x * var_y else 1.0
    # Haralick's HXY1 and HXY2 both equal HX + HY.
    information = hx + hy - hxy if hx + hy - hxy > 1e-14 else 0.0
    imc1 = -information / max(hx, hy) if information else 0.0
    imc2 = math.sqrt(1 - math.exp(-2 * information))
    return (mean_x, var_x, product, correlation, peak, energy, hxy, imc1, imc2), sums, differences


@njit(cache=True, nogil=True)
def _sum_features(p: np.ndarray) -> tuple[float, float, float, float, float]:
    mean = entropy = second = third = fourth = 0.0
    for k in range(p.size):
        mean, entropy = mean + k * p[k], entropy + entropy_term(p[k])
    for k in range(p.size):
        second += p[k] * (k - mean) ** 2
        third += p[k] * (k - mean) ** 3
        fourth += p[k] * (k - mean) ** 4
    return mean, entropy, second, third, fourth


@njit(cache=True, nogil=True, error_model="numpy")
def _difference_features(p: np.ndarray) -> tuple[float, ...]:
    mean, entropy, variance, _, _ = _sum_features(p)
    contrast = inverse = inverse_n = moment = moment_n = inverse_variance = 0.0
    for k in range(p.size):
        contrast += p[k] * k * k
        inverse += p[k] / (1 + k)
        inverse_n += p[k] / (1 + k / p.size)
        moment += p[k] / (1 + k * k)
        moment_n += p[k] / (1 + (k / p.size) ** 2)
        inverse_variance += p[k] / (k * k) if k else 0.0
    return mean, entropy, variance, contrast, inverse, inverse_n, moment, moment_n, inverse_variance
