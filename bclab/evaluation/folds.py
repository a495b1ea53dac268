"""One fold of any cross-validation, outer or inner: fit on one part, and predict the other."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from bclab.evaluation.routing import fit_grouped
from bclab.evaluation.splits import Split

SOFTEN = 1e-3  # keeps the logarithm of a tree's 0 finite, and the order of all scores


class Fold(NamedTuple):
    """What one fitted model said of its test cases, and what it chose in training."""

    probability: np.ndarray
    predicted: np.ndarray
    chosen: Mapping[str, Any] = {}
    thresholds: np.ndarray | None = None  # of each class, where the model tuned them
    candidates: Mapping[str, "Fold"] = {}  # the answers of those that it chose among
    estimator: Any = None  # if it was asked for


def fit_and_predict(
    model: Any,
    X: Any,
    y: np.ndarray,
    groups: np.ndarray,
    split: Split,
    seed: int,
    return_estimator: bool = False,
) -> Fold:
    """Fit a clone on the split's training rows, and predict its test rows, if it has any."""
    train, test = split
    fitted, count = fit_grouped(model, take(X, train), y[train], groups[train], seed), y.max() + 1
    empty = Fold(np.empty((0, count)), np.empty(0, int))
    fold = _predict(fitted, take(X, test), count) if len(test) else empty
    return fold._replace(estimator=fitted) if return_estimator else fold


def _predict(fitted: Any, X: Any, count: int) -> Fold:
    candidates = fitted.fitted_candidates(X) if hasattr(fitted, "fitted_candidates") else {}
    return Fold(
        probabilities(fitted, X, count),
        np.asarray(fitted.predict(X)),
        getattr(fitted, "best_params_", {}),
        getattr(fitted, "thresholds_", None),
        {name: _predict(model, own, count) for name, (model, own) in candidates.items()},
    )


def probabilities(model: Any, X: Any, count: int) -> np.ndarray:
    """One column for each of `count` numbered classes, seen in training or not.

    A model without probabilities gives a softmax of its margins, which ranks but isn't calibrated.
    """
    if hasattr(model, "predict_proba"):
        known = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        known = softmax(decision_scores(model, X), axis=1)
    else:
        known = model.predict(X)[:, None] == model.classes_
    table = np.zeros((len(known), count))
    table[:, model.classes_] = known
    return table


def decision_scores(model: Any, X: Any) -> np.ndarray:
    """What calibration starts from, a column a class: margins, or else log probabilities."""
    if not hasattr(model, "decision_function"):
        return np.log(probabilities(model, X, max(model.classes_) + 1)[:, model.classes_] + SOFTEN)
    margins = model.decision_function(X)
    return np.c_[-margins, margins] / 2 if margins.ndim == 1 else margins


def apply_thresholds(probability: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
    """The class whose probability is the largest multiple of its threshold.

    Of two classes, only one can pass its threshold. With none, it is the likeliest class.
    """
    return np.argmax(probability if thresholds is None else probability / thresholds, axis=1)


def take(X: Any, rows: np.ndarray) -> Any:
    """Rows of a table, an array or a list of images."""
    return [X[i] for i in rows] if isinstance(X, list) else X.take(rows, axis=0)
