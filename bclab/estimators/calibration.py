"""Probability calibration by Platt's scaling, and decision thresholds by Youden's index."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import roc_curve

# Held-out scores of noise run against the truth, and a negative slope would flip the ranking.
SLOPES = (1e-3, 1e3)


class Calibration(NamedTuple):
    """A softmax of the scores, with one slope and an offset a class. For two, Platt's sigmoid."""

    slope: float
    offsets: np.ndarray

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * scores + self.offsets, axis=1)


def platt_scaling(scores: np.ndarray, y: np.ndarray) -> Calibration:
    """Platt's scaling of held-out scores, a column a class, to the classes `y`.

    >>> scores = np.array([[1, -1], [1, -1], [-1, 1], [-1, 1]])
    >>> platt_scaling(scores, np.array([0, 0, 1, 1])).probabilities(scores)[0].round(2).tolist()
    [0.75, 0.25]
    """
    count = scores.shape[1]
    # His softened targets keep the slope finite where the classes separate.
    soft = 1 / (np.bincount(y)[y] + count)[:, None]
    targets = np.eye(count)[y] * (1 - count * soft) + soft
    # The optimiser needs standard scores. What a case's scores share has no say in a softmax.
    centre = scores.mean(axis=0)
    standard = scores - centre - (scores - centre).mean(axis=1, keepdims=True)
    standard /= (spread := max(standard.std(), 1e-9))

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(values[0] * standard + values[1:], axis=1)
        errors = (np.exp(logs) - targets) / len(y)
        return -(targets * logs).sum() / len(y), np.r_[
            (errors * standard).sum(), errors.sum(axis=0)
        ]

    bounds = [np.multiply(SLOPES, spread), *[(None, None)] * count]
    start = np.r_[min(spread, 1), np.zeros(count)]
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).x
    return Calibration(float(best[0] / spread), best[1:] - best[0] / spread * centre)


def youden_thresholds(probability: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each class against the rest, the cut that maximises sensitivity plus specificity."""
    cuts = []
    for k, column in enumerate(probability.T):
        alarms, hits, values = roc_curve(y == k, column, drop_intermediate=False)
        best = int(np.argmax(hits - alarms))
        # Halfway between the two cases on either side of it.
        cuts.append(values[best : best + 2].mean() if best else column.mean())
    return np.clip([1 - cuts[1], cuts[1]] if len(cuts) == 2 else cuts, 1e-9, 1 - 1e-9)
