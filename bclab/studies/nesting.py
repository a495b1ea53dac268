"""The whole procedure, choice of method included, on each outer fold and then on all the cases."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bclab._util.cache import cached_call
from bclab._util.errors import InputError
from bclab.data.cases import Dataset
from bclab.evaluation.fitting import fit
from bclab.evaluation.metrics import macro_auc, mean
from bclab.evaluation.result import BASELINE, Fold, Result
from bclab.evaluation.splits import Split, groups_per_class, inner_splits
from bclab.evaluation.tuning import Tuned
from bclab.evaluation.validation import nested_cross_validate
from bclab.studies.decision import Decision
from bclab.studies.portable import portable

INNER_FOLDS = 3
CHOSEN = "chosen on inner folds"


class Lesson(NamedTuple):
    """What the inner folds of one training set say of one method."""

    auc: float
    decision: Decision


class Trial(NamedTuple):
    """A method's calibrated answers on each outer fold. The last lesson is of all the cases."""

    folds: tuple[Fold, ...]
    lessons: list[Lesson]
    baseline: tuple[Fold, ...]


def nest(cases: Dataset, outer: Sequence[Split], seed: int) -> list[list[Split]]:
    """Inner folds for each outer training set, and last for all the cases, as rows of `cases`."""
    labels, groups, nested = cases.labels, cases.groups, []

    def require_two(rows: np.ndarray) -> None:
        counts = groups_per_class(labels[rows], groups[rows])
        for label in cases.classes:
            if counts.get(label, 0) < 2:
                raise InputError(
                    f"Too few patients to split each training set again: the class {label!r} has "
                    f"{len(set(groups[labels == label]))} (duplicates count as one). Add cases, "
                    "use more folds, or leave that class out."
                )

    for rows in (*(train for train, _ in outer), np.arange(len(cases))):
        require_two(rows)
        inner = inner_splits(labels[rows], groups[rows], INNER_FOLDS, seed)
        nested.append([(rows[train], rows[test]) for train, test in inner])
        for train, _ in nested[-1]:
            require_two(train)  # a classifier may tune itself on folds of its own
    return nested


def try_out(
    classifier: BaseEstimator,
    X: pd.DataFrame,
    cases: Dataset,
    outer: Sequence[Split],
    nested: Sequence[Sequence[Split]],
    seed: int,
) -> Trial:
    """Fit once on each split. The inner fits serve the choice, calibration and threshold alike."""
    splits = [*outer, *(split for inner in nested for split in inner)]
    labels, groups = cases.labels, cases.groups
    fits = nested_cross_validate(
        {"": classifier}, X, labels, groups, splits, classes=cases.classes, seed=seed
    )
    inner_fits, lessons = iter(fits.folds[""][len(outer) :]), []
    for inner in nested:
        truth = [fits.y[test] for _, test in inner]
        raw = [next(inner_fits).probability for _ in inner]
        auc = mean(list(map(macro_auc, truth, raw)))
        lessons.append(Lesson(auc, Decision.fit(np.vstack(raw), np.hstack(truth))))
    folds = []
    for fold, (_, decision) in zip(fits.folds[""], lessons[:-1], strict=False):
        probability = decision.probabilities(fold.probability)
        folds.append(Fold(probability, decision.classes(probability), fold.chosen))
    return Trial(tuple(folds), lessons, fits.folds[BASELINE][: len(outer)])


def choose(trials: Mapping[str, Trial]) -> list[str]:
    """The method with the best inner AUC, for each outer fold and last for all the cases."""
    aucs = [[lesson.auc for lesson in trial.lessons] for trial in trials.values()]
    return [list(trials)[best] for best in np.argmax(aucs, axis=0)]


def compare(
    trials: Mapping[str, Trial], cases: Dataset, outer: Sequence[Split], repeats: int
) -> Result:
    """Every method's out-of-fold answers, led by those of whichever each fold chose."""
    folds = {name: trial.folds for name, trial in trials.items()}
    if len(trials) > 1:
        folds = {CHOSEN: tuple(folds[m][k] for k, m in enumerate(choose(trials)[:-1])), **folds}
    folds[BASELINE] = next(iter(trials.values())).baseline
    return Result(cases.classes, numbered(cases), cases.groups, tuple(outer), folds, repeats)


def final_fit(
    classifier: BaseEstimator, X: pd.DataFrame, cases: Dataset, seed: int
) -> tuple[Any, dict[str, Any]]:
    """The classifier fitted to all the cases, without its tuner, and the settings it chose."""
    members = np.unique(cases.groups, return_inverse=True)[1]
    fitted = cached_call(partial(fit, classifier), X, numbered(cases), members, seed)
    if isinstance(fitted, Tuned):
        return portable(fitted.best_estimator_), fitted.best_params_
    return portable(fitted), {}


def per_patient(result: Result, decisions: Sequence[Decision]) -> Result:
    """The headline's answers with a row a group: its mean probability, and its last class.

    The last class is the gravest, so one malignant lesion makes a patient malignant.
    """
    names, member = np.unique(result.groups, return_inverse=True)
    y = np.zeros(len(names), int)
    np.maximum.at(y, member, result.y)
    splits = tuple((np.unique(member[a]), np.unique(member[b])) for a, b in result.splits)
    headline, ours, guesses = result.classifiers[0], [], []
    for k, (train, test) in enumerate(result.splits):
        rows = pd.DataFrame(result.folds[headline][k].probability)
        probability = rows.groupby(member[test]).mean().to_numpy()
        ours.append(Fold(probability, decisions[k].classes(probability), {}))
        guesses.append(majority(y[np.unique(member[train])], *probability.shape))
    folds = {headline: tuple(ours), BASELINE: tuple(guesses)}
    return Result(result.classes, y, names, splits, folds, result.repeats, tuple(names.tolist()))


def majority(y: np.ndarray, cases: int, classes: int) -> Fold:
    """What always naming the commonest class of `y` says of so many cases."""
    shares = np.bincount(y, minlength=classes) / len(y)
    return Fold(np.tile(shares, (cases, 1)), np.full(cases, shares.argmax()), {})


def numbered(cases: Dataset, classes: Sequence[str] = ()) -> np.ndarray:
    classes = classes or cases.classes
    return np.array([classes.index(case.label) for case in cases])
