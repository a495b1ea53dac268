"""The cases to train and test on: files checked, copies grouped, and none on both sides."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bclab._util.cache import cached_call
from bclab._util.errors import InputError
from bclab.data.cases import Case, Dataset, Search
from bclab.data.catalogue import PUBLIC
from bclab.data.check import faults, refuse
from bclab.data.columns import id_key
from bclab.data.duplicates import fingerprints, join_duplicates, matches
from bclab.data.ids import shared_ids

SHARED = "also in the training set"


class Cohort(NamedTuple):
    """A training set and any external test, with the names of the duplicates found in each."""

    train: Dataset
    test: Dataset | None
    duplicates: list[tuple[str, str]]
    test_duplicates: list[tuple[str, str]]
    prints: np.ndarray | None  # of the training set, if they were needed
    # What shared cases were sought by: "patient", other kinds of id, then "image" or "row".
    compared_by: tuple[str, ...] = ()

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
        one_set = train.name.partition(":")[0] == test.name.partition(":")[0]
        kind = "patient" if patients(train) else "group"
        found = {kind: set(train.groups) & set(test.groups)} if one_set else {}
    else:
        prints = fingerprints(train) if prints is None else prints
        # A named set's ids carry its name, so a user's can never equal them.
        found = {} if curated(train) or curated(test) else shared_ids(train, test)
        found["image" if train.table is None else "row"] = seen_groups(test, prints, (), theirs)
    shared = set().union(*found.values())
    counts = [
        f"{sum(case.group in groups for case in test)} by {kind}"
        for kind, groups in found.items()
        if groups
    ]
    if counts:
        test = replace(test, reading=(*test.reading, f"Left out, {SHARED}: {', '.join(counts)}"))
    test = test.keep(lambda case: case.group not in shared, SHARED)
    _require_cases(test, classes, counts)
    return Cohort(train, test, pairs, test_pairs, prints, tuple(found))


def check_own(*datasets: Dataset) -> None:
    """List every bad file of the user's own sets in one error."""
    own = [dataset for dataset in datasets if not curated(dataset) and not _searched(dataset)]
    names = " with ".join(dataset.name for dataset in own)
    refuse(names, faults([case for dataset in own for case in dataset]))


def patients(dataset: Dataset) -> list[str]:
    """The real patient ids. Names and default groups mean nothing outside their own source."""
    return sorted({id_key(case.patient or "") for case in dataset} - {""})


def seen_groups(
    dataset: Dataset, prints: np.ndarray, known: Collection[str], own: np.ndarray | None = None
) -> set[str]:
    """The groups that hold a `known` patient, or a copy of one of `prints`."""
    if own is None:
        own = search.prints if (search := _searched(dataset)) else fingerprints(dataset)
    known = {id_key(str(patient)) for patient in known} - {""}  # format 1 kept leading zeros
    copies = {dataset[i].group for i, _ in cached_call(matches, own, prints)}
    return copies | {case.group for case in dataset if id_key(case.patient or "") in known}


def with_columns(dataset: Dataset, columns: list[str]) -> Dataset:
    """A table cut to these features, so that a column more can't hide a shared row."""
    assert dataset.table is not None
    table = dataset.table
    if dataset.spare is not None and not set(columns) <= set(table):
        table = table.join(dataset.spare[dataset.spare.columns.difference(table.columns)])
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"{dataset.name} lacks the features {', '.join(missing)}.")
    return replace(dataset, table=table[columns])


def with_duplicates_joined(dataset: Dataset) -> Dataset:
    """Merge the groups of a checked set's duplicates, and keep the search for `assemble`."""
    dataset, pairs, prints = _grouped(dataset)
    if prints is None:
        return dataset
    search = Search({case.name: _stamp(case) for case in dataset}, prints, pairs)
    line = (f"Duplicates, kept in one group: {len(pairs):,} pair{'s' * (len(pairs) > 1)}",)
    return replace(dataset, search=search, reading=dataset.reading + line * bool(pairs))


def _stamp(case: Case) -> object:
    """What must not change for a case's check and search to hold. Readers compare by identity."""
    try:
        files = [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, case.files)]
    except OSError:
        return object()
    return case.read_image, case.read_mask, case.group, files


def _searched(dataset: Dataset) -> Search | None:
    """The part of the search at loading that concerns these cases, if it still holds."""
    search = dataset.search
    if search is None or any(search.stamps.get(case.name) != _stamp(case) for case in dataset):
        return None
    place, names = {name: n for n, name in enumerate(search.stamps)}, {c.name for c in dataset}
    pairs = [pair for pair in search.pairs if names.issuperset(pair)]
    return Search(search.stamps, search.prints[[place[case.name] for case in dataset]], pairs)


def _grouped(dataset: Dataset) -> tuple[Dataset, list[tuple[str, str]], np.ndarray | None]:
    if curated(dataset):
        return dataset, [], None
    if search := _searched(dataset):
        return dataset, search.pairs, search.prints
    prints = fingerprints(dataset)
    if dataset.table is not None:
        return *join_duplicates(dataset, prints), prints
    # Without their readers, cases are a small cache key, and hold no pixels or user's code.
    bare = tuple(replace(case, read_image=None, read_mask=None, facts={}) for case in dataset)
    joined, pairs = cached_call(join_duplicates, Dataset("", bare), prints)
    cases = (replace(case, group=new.group) for case, new in zip(dataset, joined, strict=True))
    return replace(dataset, cases=tuple(cases)), pairs, prints


def _require_cases(test: Dataset, classes: tuple[str, ...], counts: Sequence[str] = ()) -> None:
    if not len(test):
        shared = sum(entry.reason == SHARED for entry in test.left_out)
        raise InputError(
            f"{test.name} has no new case of the classes {', '.join(classes)}."
            + (
                f" {shared} are copies of training cases, or share an id with one "
                f"({', '.join(counts)}). If each source numbers its own cases, put a prefix "
                "before one's ids, or leave that column out with --ignore."
            )
            * bool(shared)
        )
