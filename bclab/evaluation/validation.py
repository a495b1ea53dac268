"""The outer loop of nested cross-validation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from bclab._util.cache import cached_map
from bclab.evaluation.folds import Fold, fit_and_predict
from bclab.evaluation.result import Result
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
    return_estimator: bool = False,
) -> Result:
    """Nested cross-validation: fit and test every classifier on every split.

    `repeats` says how many passes over the data `splits` holds, and the last of `classes` is the
    positive one. A classifier that chooses among candidates is followed by a row for each.
    Each fold is cached, so a rerun or an interrupted run costs only what is new.
    """
    classes = tuple(classes or np.unique(labels).tolist())
    y = np.array([classes.index(label) for label in labels])
    numbers = np.unique(groups, return_inverse=True)[1]
    work = partial(_fold, X, y, numbers, seed, return_estimator)
    tasks = [(model, split) for model in classifiers.values() for split in splits]
    done, folds = iter(cached_map(work, tasks, "Fitting")), {}
    for name in classifiers:
        folds[name] = own = tuple(next(done) for _ in splits)
        if len(splits) > 1 and len(own[0].candidates) > 1:  # one test set must not pick a winner
            folds |= {other: tuple(f.candidates[other] for f in own) for other in own[0].candidates}
    return Result(classes, y, np.asarray(groups), tuple(splits), folds, repeats).with_baseline()


def _fold(
    X: Any, y: np.ndarray, groups: np.ndarray, seed: int, keep: bool, task: tuple[Any, Split]
) -> Fold:
    return fit_and_predict(task[0], X, y, groups, task[1], seed, keep)
