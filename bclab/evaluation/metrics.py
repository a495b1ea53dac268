"""Classification metrics, each as a weighted mean over cases. Classes are numbered from 0."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

OVERALL = ("accuracy", "balanced_accuracy", "auc")
PER_CLASS = ("sensitivity", "specificity", "precision", "f1")


class Terms(NamedTuple):
    """Each case's credit, from 0 to 1, and its weight in each sample that the mean is taken over.

    A share has one sample: sensitivity's is the class, and precision's the calls made. An AUC has
    two, the positives and the negatives, and either gives the same mean.
    """

    credit: np.ndarray
    weights: np.ndarray  # samples by cases


def names(classes: Sequence[str]) -> list[str]:
    return [*OVERALL, *(f"{metric}_{label}" for label in classes for metric in PER_CLASS)]


def terms(
    metric: str,
    y: np.ndarray,
    predicted: np.ndarray,
    probability: np.ndarray,
    classes: Sequence[str],
) -> list[Terms]:
    """A metric's terms: one set or, for a macro average, one for each class."""
    right, count = y == predicted, len(classes)
    if metric == "auc":
        return [
            Terms(placements(y == k, probability[:, k]), np.array([y == k, y != k]))
            for k in _ranked(count)
        ]
    if metric == "balanced_accuracy":
        return [Terms(right, np.array([y == k])) for k in range(count)]
    if metric == "accuracy":
        return [Terms(right, np.ones((1, len(y))))]
    kind, _, label = metric.partition("_")
    true, called = y == classes.index(label), predicted == classes.index(label)
    weights = {"sensitivity": true, "specificity": ~true, "precision": called}
    return [Terms(true == called, np.array([weights.get(kind, 1.0 * true + called)]))]


def placements(positive: np.ndarray, score: np.ndarray) -> np.ndarray:
    """DeLong's placement values: the share of the other class that each case is ranked right
    against. Ties count half."""
    shares = np.zeros(len(score))
    for own, signed in (positive, score), (~positive, -score):
        others = np.sort(signed[~own])
        beaten = others.searchsorted(signed[own]) + others.searchsorted(signed[own], "right")
        shares[own] = beaten / max(2 * len(others), 1)
    return shares


def auc(positive: np.ndarray, score: np.ndarray) -> float:
    """Area under the ROC curve: the chance that a positive case outscores a negative one."""
    defined = 0 < positive.sum() < len(positive)
    return float(placements(positive, score)[positive].mean()) if defined else np.nan


def macro_auc(y: np.ndarray, probability: np.ndarray) -> float:
    """The last class's AUC for two classes; for more, the mean of each against the rest."""
    return mean([auc(y == k, probability[:, k]) for k in _ranked(probability.shape[1])])


def mean(values: Sequence[float] | np.ndarray) -> float:
    """The mean of the values that are defined."""
    defined = [value for value in values if value == value]
    return float(sum(defined) / len(defined)) if defined else np.nan


def _ranked(count: int) -> range:
    return range(count == 2, count)
