"""Which cases train and which test."""

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, StratifiedShuffleSplit

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError

Split = tuple[np.ndarray, np.ndarray]  # row numbers: training, test


def grouped_splits(
    y: np.ndarray, groups: np.ndarray, folds: int = 5, repeats: int = 1, seed: int = 0
) -> list[Split]:
    """Stratified folds that keep each group whole. More repeats extend the same list."""
    check_parameter("folds", folds, range(2, 101))
    check_parameter("repeats", repeats, range(1, 101))
    check_parameter("seed", seed, range(2**32))
    counts = groups_per_class(y, groups)
    if len(counts) < 2:
        raise InputError("All the cases have one class. A study needs at least two.")
    rarest = min(counts, key=counts.__getitem__)
    if counts[rarest] < folds:
        raise InputError(
            f"Too few patients for {folds} folds: the class {rarest!r} has {counts[rarest]} "
            "(duplicates count as one). Add cases, use fewer folds, or leave that class out."
        )
    random = np.random.RandomState(seed)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=random)
    return [split for _ in range(repeats) for split in splitter.split(y, y, groups)]


def inner_splits(y: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> list[Split]:
    """Grouped folds within a training set: fewer, where its rarest class is small."""
    groups = np.arange(len(y)) if groups is None else groups
    most = min(groups_per_class(y, groups).values())
    return grouped_splits(y, groups, max(2, min(folds, most)), seed=seed)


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
