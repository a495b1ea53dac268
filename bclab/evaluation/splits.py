"""Data splitting: which cases train and which test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, StratifiedShuffleSplit

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError

Split = tuple[np.ndarray, np.ndarray]  # row numbers: training, test
SEEDS = range(2**32)


def grouped_splits(
    y: np.ndarray, groups: np.ndarray, folds: int = 5, repeats: int = 1, seed: int = 0
) -> list[Split]:
    """Repeated stratified group k-fold. More repeats extend the same list."""
    check_splittable(y, groups, folds, repeats)
    check_parameter("seed", seed, SEEDS)
    numbers = pd.factorize(groups)[0]  # scikit-learn would order the groups by their names
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=np.random.RandomState(seed))
    return [split for _ in range(repeats) for split in splitter.split(y, y, numbers)]


def check_classes(y: np.ndarray) -> None:
    if len(np.unique(y)) < 2:
        raise InputError("All the cases have one class. A study needs at least two.")


def check_splittable(y: np.ndarray, groups: np.ndarray, folds: int, repeats: int) -> None:
    """Refuse what `grouped_splits` would, without the work."""
    check_parameter("folds", folds, range(2, 101))
    check_parameter("repeats", repeats, range(1, 101))
    check_classes(y)
    counts = groups_per_class(y, groups)
    rarest = min(counts, key=counts.__getitem__)
    if counts[rarest] < folds:
        raise InputError(
            f"Too few patients for {folds} folds: the class {rarest!r} has {counts[rarest]} "
            "(duplicates count as one). Add cases, use fewer folds, or leave that class out."
        )


def check_nestable(y: np.ndarray, groups: np.ndarray, splits: Sequence[Split]) -> None:
    """Refuse training sets too small for inner folds, within which a classifier tunes itself."""
    for label, count in groups_per_class(y, groups).items():
        if any(len(set(groups[train][y[train] == label])) < 3 for train, _ in splits):
            raise InputError(
                f"Too few patients to split each training set again: the class {label!r} has "
                f"{count} (duplicates count as one). Add cases, use more folds, or leave that "
                "class out."
            )


def default_repeats(y: np.ndarray, groups: np.ndarray) -> int:
    """Enough repeats, up to ten, to test the rarest class's patients 150 times in all.

    On 36 images, that cuts the seed's standard deviation in the AUC from 0.04–0.09 to a third.
    """
    return min(10, -(-150 // min(groups_per_class(y, groups).values(), default=1)))


def inner_splits(y: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> list[Split]:
    """Grouped folds within a training set: fewer, where its rarest class is small."""
    groups = np.arange(len(y)) if groups is None else np.asarray(groups)
    if (most := min(groups_per_class(y, groups).values())) < 2:
        raise InputError(
            "Too few patients to split a training set again: one of its classes has one. "
            "Add cases, use more folds, or leave the rarest class out."
        )
    return grouped_splits(y, groups, min(folds, most), seed=seed)


def groups_per_class(y: np.ndarray, groups: np.ndarray) -> dict[Any, int]:
    return {label: len(set(groups[y == label])) for label in np.unique(y).tolist()}


# The rest ignore groups. They exist to replay papers and to show leaks.


def shuffled_folds(y: np.ndarray, seed: int = 0, folds: int = 10) -> list[Split]:
    """Stratified folds over images, whoever they came from."""
    return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y))


def holdout(y: np.ndarray, seed: int = 0, test: float = 0.3, draws: int = 1) -> list[Split]:
    """One stratified random split over images, or several."""
    return list(StratifiedShuffleSplit(draws, test_size=test, random_state=seed).split(y, y))


def copied_up(y: np.ndarray, each: int, seed: int = 0) -> np.ndarray:
    """Row numbers that hold `each` cases of every class, by cycling through the class."""
    random = np.random.default_rng(seed)
    members = (random.permutation(np.flatnonzero(y == label)) for label in np.unique(y))
    return np.concatenate([np.resize(rows, each) for rows in members])


def copied_folds(y: np.ndarray, seed: int = 0, each: int = 400, folds: int = 10) -> list[Split]:
    """Copy the classes up to one size and then split, so that copies land on both sides."""
    rows = copied_up(y, each, seed)
    return [(rows[train], rows[test]) for train, test in shuffled_folds(y[rows], seed, folds)]
