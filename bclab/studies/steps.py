"""A fitted model as plain arrays: a list of steps, each of a kind that is named here.

Stored studies name these kinds and their arguments, so add to them and never change one.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, log_expit, softmax

from bclab.evaluation.folds import decision_scores, probabilities

ROWS = 2000  # at a time, so that distances to the training cases fit in memory


class Step(NamedTuple):
    """A function of the table so far, and its other arguments."""

    kind: str
    arguments: dict[str, Any]


def _trees(X: np.ndarray, roots: Any, left: Any, right: Any, **node: Any) -> np.ndarray:
    """The sum of the values of the leaves that each case reaches."""
    total = np.zeros((len(X), node["value"].shape[1]))
    for root in roots:
        reached = np.full(len(X), root)
        # A child comes after its parent, so this ends even on a damaged file.
        while len(rows := np.flatnonzero(np.minimum(left, right)[reached] > reached)):
            at = reached[rows]
            x = X[rows, node["feature"][at]]
            goes_left = np.where(np.isnan(x), node["missing_left"][at], x <= node["threshold"][at])
            reached[rows] = np.where(goes_left, left[at], right[at])
        total += node["value"][reached]
    return total


def _neighbours(X: np.ndarray, cases: Any, votes: Any, k: Any) -> np.ndarray:
    return votes[np.argsort(cdist(X, cases), kind="stable")[:, :k]].mean(axis=1)


KINDS: dict[str, Callable[..., Any]] = {
    "impute": lambda X, values: np.where(np.isnan(X), values, X),
    "select": lambda X, columns: X[:, columns],
    "standardise": lambda X, mean, scale: (X - mean) / scale,
    "clip": lambda X, limit: X.clip(-limit, limit),
    "float32": lambda X: X.astype(np.float32),
    "linear": lambda X, weights, offsets: X @ weights + offsets,
    "rbf": lambda X, cases, gamma: np.exp(-gamma * cdist(X, cases, "sqeuclidean")),
    "trees": _trees,
    "neighbours": _neighbours,
    "sigmoid": expit,
    "log_sigmoid": log_expit,
    "softmax": lambda X: softmax(X, axis=1),
    "log": lambda X, soften: np.log(X + soften),
    "logit": lambda X, soften: np.log((X + soften) / (1 - X + soften)),
}
# A step that we have no plain form of stays a scikit-learn `estimator`, which skops stores.
ESTIMATOR_KINDS: dict[str, Callable[..., Any]] = {
    "transform": lambda X, estimator: estimator.transform(X),
    "probabilities": lambda X, estimator: probabilities(estimator, X, len(estimator.classes_)),
    "scores": lambda X, estimator: decision_scores(estimator, X),
}


def apply_steps(steps: Sequence[Step], table: Any) -> np.ndarray:
    """Pass a table of features through the steps."""
    answers = []
    for start in range(0, len(table), ROWS):
        X = table[start : start + ROWS]
        for kind, arguments in steps:
            if kind in ESTIMATOR_KINDS:
                X = ESTIMATOR_KINDS[kind](X, **arguments)
            else:
                X = KINDS[kind](np.asarray(X, float), **arguments)
        answers.append(X)
    return np.vstack(answers)
