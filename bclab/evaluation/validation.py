"""Train and test classifiers on a list of splits."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier

from bclab._util.cache import cached_map
from bclab.evaluation.fitting import fit, probabilities, take
from bclab.evaluation.result import BASELINE, Fold, Result
from bclab.evaluation.splits import Split


def nested_cross_validate(
    classifiers: Mapping[str, BaseEstimator],
    X: Any,
    labels: np.ndarray,
    groups: np.ndarray,
    splits: Sequence[Split],
    *,
    classes: Sequence[str] | None = None,
    repeats: int = 1,
    seed: int = 0,
    jobs: int | None = None,
) -> Result:
    """Fit every classifier on every split, beside the majority-class baseline.

    `repeats` says how many passes over the data `splits` holds. With two `classes` the last is
    the positive one. Each fit is cached, so a rerun or an interrupted run costs only what is new.
    """
    classes = tuple(classes or np.unique(labels).tolist())
    y = np.array([classes.index(label) for label in labels])
    members = np.unique(groups, return_inverse=True)[1]
    models = {**classifiers, BASELINE: DummyClassifier()}
    calls = [(model, *split) for model in models.values() for split in splits]
    folds = iter(cached_map(partial(_fold, X, y, members, seed), calls, "Fitting", jobs))
    answers = {name: tuple(next(folds) for _ in splits) for name in models}
    return Result(classes, y, np.asarray(groups), tuple(splits), answers, repeats)


def _fold(X: Any, y: np.ndarray, groups: np.ndarray, seed: int, call: Any) -> Fold:
    model, train, test = call
    fitted, unseen = fit(model, take(X, train), y[train], groups[train], seed), take(X, test)
    return Fold(
        probabilities(fitted, unseen, y.max() + 1),
        np.asarray(fitted.predict(unseen)),
        getattr(fitted, "best_params_", {}),
    )
