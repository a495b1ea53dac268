"""From datasets and their features to a labelled result, under one of three protocols."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from bclab.data.cases import Dataset
from bclab.data.digests import content_digests
from bclab.evaluation.result import Result
from bclab.evaluation.splits import Split, grouped_splits
from bclab.evaluation.validation import nested_cross_validate

Classifiers = Mapping[str, BaseEstimator]


class Experiment:
    """A training set, any external test set after it, and a seed.

    Training cases are dealt into folds and fitted in the order of their contents' hashes, so
    neither their names nor their order in the source can move a score. `X` always has a row for
    each case of both sets.
    """

    def __init__(self, sets: Sequence[Dataset], seed: int) -> None:
        self.sets, self.train, self.seed = sets, sets[0], seed
        self.digests = [content_digests(dataset) for dataset in sets]
        self.order = _canonical_order(self.train, self.digests[0])
        self._splits: dict[tuple[int, int], list[Split]] = {}

    def splits(self, folds: int, repeats: int) -> list[Split]:
        """The outer folds, which all that is cross-validated here shares."""
        if (folds, repeats) not in self._splits:
            groups = self.train.groups[self.order]
            dealt = self._deal(lambda y, seed: grouped_splits(y, groups, folds, repeats, seed))
            self._splits[folds, repeats] = dealt
        return self._splits[folds, repeats]

    def cross_validate(
        self, name: str, classifiers: Classifiers, X: Any, folds: int, repeats: int
    ) -> Result:
        """Repeated, grouped cross-validation within the training set."""
        splits = self.splits(folds, repeats)
        return self._score(name, "grouped", classifiers, X, self.sets[:1], splits, repeats=repeats)

    def external_test(
        self, name: str, classifiers: Classifiers, X: Any, return_estimator: bool = False
    ) -> Result:
        """Fit on the whole training set, and score the test set."""
        splits = [(self.order, np.arange(len(self.train), len(X)))]
        return self._score(
            name, "external", classifiers, X, self.sets, splits, return_estimator=return_estimator
        )

    def replay(
        self, name: str, classifiers: Classifiers, X: Any, protocol: Callable[..., list[Split]]
    ) -> Result:
        """A paper's own way of splitting, which is given the labels and the seed."""
        return self._score(name, "paper", classifiers, X, self.sets[:1], self._deal(protocol))

    def _deal(self, splitter: Callable[[np.ndarray, int], list[Split]]) -> list[Split]:
        dealt = splitter(self.train.labels[self.order], self.seed)
        return [(self.order[train], np.sort(self.order[test])) for train, test in dealt]

    def _score(
        self,
        name: str,
        protocol: str,
        classifiers: Classifiers,
        X: Any,
        sets: Sequence[Dataset],
        splits: Sequence[Split],
        **options: Any,
    ) -> Result:
        labels, groups = np.hstack([s.labels for s in sets]), np.hstack([s.groups for s in sets])
        options |= {"classes": self.train.classes, "seed": self.seed}
        result = nested_cross_validate(
            classifiers, X[: len(labels)], labels, groups, splits, **options
        )
        # Two parts of one set read `cbis-ddsm-800:train>test`.
        prefix = self.train.name.partition(":")[0] + ":"
        return replace(
            result,
            names=tuple(case.name for dataset in sets for case in dataset),
            method=name,
            dataset=">".join([self.train.name, *(s.name.removeprefix(prefix) for s in sets[1:])]),
            task=self.train.task,
            protocol=protocol,
            phantom=any(s.phantom for s in sets),
            left_out=tuple((entry.name, entry.reason) for s in sets for entry in s.left_out),
        )


def _canonical_order(cases: Dataset, digests: Sequence[str]) -> np.ndarray:
    """Row numbers, group by group, sorted by contents and labels alone."""
    members = defaultdict(list)
    for row, (case, digest) in enumerate(zip(cases, digests, strict=True)):
        members[case.group].append((digest, case.label, row))
    groups = sorted(map(sorted, members.values()), key=lambda group: [one[:2] for one in group])
    return np.array([row for group in groups for *_, row in group])
