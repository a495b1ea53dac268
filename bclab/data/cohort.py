"""The cases to train and test on: files checked, copies grouped, and none on both sides."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bclab._util.cache import cached_call
from bclab._util.errors import InputError
from bclab.data.cases import Dataset
from bclab.data.catalogue import PUBLIC
from bclab.data.check import faults, refuse
from bclab.data.columns import identity
from bclab.data.duplicates import fingerprints, join_duplicates, matches

SHARED = "also in the training set"


class Cohort(NamedTuple):
    """A training set and any external test, with the names of the duplicates found in each."""

    train: Dataset
    test: Dataset | None
    duplicates: list[tuple[str, str]]
    test_duplicates: list[tuple[str, str]]
    prints: np.ndarray | None  # of the training set, if they were needed

    @property
    def sets(self) -> list[Dataset]:
        return [self.train] if self.test is None else [self.train, self.test]


def curated(dataset: Dataset) -> bool:
    """Whether this is a named set or a part of one, whose groups are known already.

    Its name can't tell, since a user's folder may be called busi.
    """
    credits = {entry.credit for entry in PUBLIC.values()} - {""}
    return dataset.phantom or dataset.credit in credits


def assemble(train: Dataset, test: Dataset | None = None) -> Cohort:
    """Check a user's files, join their duplicates, and leave shared cases out of the test."""
    if test is None:
        check_own(train)
        grouped, pairs, prints = _grouped(train)
        return Cohort(grouped, None, pairs, [], prints)
    if (train.table is None) != (test.table is None):
        raise InputError(f"{train.name} and {test.name} must both be images, or both be tables.")
    classes = train.classes
    test = test.keep(lambda case: case.label in classes, "class not trained on")
    _require_cases(test, classes)
    if train.table is not None:
        test = with_columns(test, list(train.table.columns))
    check_own(train, test)
    train, pairs, prints = _grouped(train)
    test, test_pairs, theirs = _grouped(test)
    if curated(train) and curated(test):
        shared = set(train.groups)
    else:
        prints = fingerprints(train) if prints is None else prints
        shared = seen_groups(test, prints, patients(train), theirs)
    test = test.keep(lambda case: case.group not in shared, SHARED)
    _require_cases(test, classes)
    return Cohort(train, test, pairs, test_pairs, prints)


def check_own(*datasets: Dataset) -> None:
    """List every bad file of the user's own sets in one error."""
    own = [dataset for dataset in datasets if not curated(dataset)]
    names = " with ".join(dataset.name for dataset in own)
    refuse(names, faults([case for dataset in own for case in dataset]))


def patients(dataset: Dataset) -> list[str]:
    """The real patient ids. Names and default groups mean nothing outside their own source."""
    return sorted({identity(case.patient or "") for case in dataset} - {""})


def seen_groups(
    dataset: Dataset, prints: np.ndarray, known: Collection[str], own: np.ndarray | None = None
) -> set[str]:
    """The groups that hold a `known` patient, or a copy of one of `prints`."""
    own, known = fingerprints(dataset) if own is None else own, set(known)
    copies = {dataset[i].group for i, _ in cached_call(matches, own, prints)}
    return copies | {case.group for case in dataset if identity(case.patient or "") in known}


def with_columns(dataset: Dataset, columns: list[str]) -> Dataset:
    """A table cut to these features, so that a column more can't hide a shared row."""
    assert dataset.table is not None
    if missing := [name for name in columns if name not in dataset.table]:
        raise InputError(f"{dataset.name} lacks the features {', '.join(missing)}.")
    return replace(dataset, table=dataset.table[columns])


def _grouped(dataset: Dataset) -> tuple[Dataset, list[tuple[str, str]], np.ndarray | None]:
    if curated(dataset):
        return dataset, [], None
    prints = fingerprints(dataset)
    if dataset.table is not None:
        return *join_duplicates(dataset, prints), prints
    # Without their readers, cases are a small cache key, and hold no pixels or user's code.
    bare = tuple(replace(case, read_image=None, read_mask=None, facts={}) for case in dataset)
    joined, pairs = cached_call(join_duplicates, Dataset("", bare), prints)
    cases = (replace(case, group=new.group) for case, new in zip(dataset, joined, strict=True))
    return replace(dataset, cases=tuple(cases)), pairs, prints


def _require_cases(test: Dataset, classes: tuple[str, ...]) -> None:
    if not len(test):
        shared = sum(entry.reason == SHARED for entry in test.left_out)
        raise InputError(
            f"{test.name} has no new case of the classes {', '.join(classes)}."
            + f" {shared} are copies of training cases, or share a patient id with one."
            * bool(shared)
        )
