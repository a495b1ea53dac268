"""Predictions on held-out cases, and the scores that follow from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab.evaluation import intervals, metrics
from bclab.evaluation.intervals import Score
from bclab.evaluation.splits import Split

BASELINE = "majority class"
COLUMNS = [
    *("method", "classifier", "dataset", "task", "protocol", "metric"),
    *("value", "low", "high", "n", "phantom", "note"),
]
KEY = [*COLUMNS[:6], "note"]  # what tells one row from another
SHOWN = {
    "accuracy": ("Accuracy", ".1%"),
    "balanced_accuracy": ("Balanced accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
}


class Fold(NamedTuple):
    """What one fitted model said of its test cases, and the settings it chose."""

    probability: np.ndarray
    predicted: np.ndarray
    chosen: dict[str, Any]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The outcome of an evaluation. It shows itself as a table.

    Wherever a `classifier` may be named, the default is the first: the method's headline.
    Over several splits a score is the mean of the folds' scores, with Nadeau and Bengio's
    interval. On a single split the interval is a bootstrap over groups.
    """

    classes: tuple[str, ...]
    y: np.ndarray
    groups: np.ndarray
    splits: tuple[Split, ...]
    folds: Mapping[str, tuple[Fold, ...]]
    repeats: int = 1
    names: tuple[str, ...] = ()
    method: str = ""
    dataset: str = ""
    task: str = ""
    protocol: str = ""
    phantom: bool = False
    note: str = ""
    left_out: tuple[tuple[str, str], ...] = ()
    _measured: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    @property
    def classifiers(self) -> list[str]:
        return list(self.folds)

    @property
    def n(self) -> int:
        """Test cases in one pass over the data."""
        return sum(len(test) for _, test in self.splits) // self.repeats

    def score(self, metric: str = "accuracy", classifier: str | None = None) -> Score:
        """One metric with its 95% interval."""
        value, low, high = self._interval(self._draws(metric, classifier))
        # Folds that happen to agree, as at 100%, would give an interval of no width.
        if cases := self._independent_cases(metric):
            least = intervals.wilson(value, cases)
            low, high = min(low, least.low), max(high, least.high)
        return Score(value, max(low, 0.0), min(high, 1.0))

    def difference(
        self,
        other: "Result",
        metric: str = "auc",
        classifier: str | None = None,
        against: str | None = None,
    ) -> Score:
        """This result's `classifier` minus the other's `against`, paired on the same splits."""
        pairs = zip(self.splits, other.splits, strict=False)  # one may have more repeats
        same = all(np.array_equal(a[1], b[1]) for a, b in pairs)
        if not (same and np.array_equal(self.y, other.y)):
            raise InputError("A paired difference needs the same cases and the same splits.")
        ours, theirs = self._draws(metric, classifier), other._draws(metric, against)
        value, low, high = self._interval(ours[: len(theirs)] - theirs[: len(ours)])
        return Score(value, max(low, -1.0), min(high, 1.0))

    def per_split(self, metric: str = "accuracy", classifier: str | None = None) -> np.ndarray:
        return self._draws(metric, classifier)[: len(self.splits)]

    def predictions(self, classifier: str | None = None) -> pd.DataFrame:
        """A row for each time a case was tested; `row` is its position in the dataset."""
        folds, classes = self.folds[self._named(classifier)], np.array(self.classes)
        rows = np.concatenate([test for _, test in self.splits])
        split = np.repeat(range(len(folds)), [len(test) for _, test in self.splits])
        repeat, fold = divmod(split, len(folds) // self.repeats)
        probability = np.vstack([f.probability for f in folds])
        return pd.DataFrame(
            {
                "row": rows,
                "image": np.array(self.names)[rows] if self.names else rows,
                "group": self.groups[rows],
                "label": classes[self.y[rows]],
                "repeat": repeat,
                "fold": fold,
                **{f"p_{name}": probability[:, k] for k, name in enumerate(self.classes)},
                "prediction": classes[np.concatenate([f.predicted for f in folds])],
            }
        )

    def confusion(self, classifier: str | None = None) -> pd.DataFrame:
        """Counts by true class (rows) and predicted class, in the first pass over the data."""
        first = self.predictions(classifier).query("repeat == 0")
        table = pd.crosstab(first["label"], first["prediction"])
        return table.reindex(index=self.classes, columns=self.classes, fill_value=0)

    @property
    def scores(self) -> pd.DataFrame:
        """Every classifier and metric, in the columns of `results.csv`."""
        where, how = (self.dataset, self.task, self.protocol), (self.n, self.phantom, self.note)
        rows = [
            (self.method, name, *where, metric, *self.score(metric, name), *how)
            for name in self.folds
            for metric in self._measure(name)
        ]
        return pd.DataFrame(rows, columns=COLUMNS)

    def summary(self) -> pd.DataFrame:
        """Accuracy, balanced accuracy and AUC of each classifier, as text."""
        return pd.DataFrame(
            {
                title: {name: format(self.score(metric, name), spec) for name in self.folds}
                for metric, (title, spec) in SHOWN.items()
            }
        )

    def per_class(self, classifier: str | None = None) -> pd.DataFrame:
        """Sensitivity (recall), specificity, precision and F1 of each class, as text."""
        return pd.DataFrame(
            {
                m.capitalize(): {
                    c: f"{self.score(f'{m}_{c}', classifier):.1%}" for c in self.classes
                }
                for m in ("sensitivity", "specificity", "precision", "f1")
            }
        )

    @property
    def title(self) -> str:
        data = f"{self.dataset} (generated images)" if self.phantom else self.dataset
        protocol = "paper's protocol" if self.protocol == "paper" else self.protocol
        parts = [self.method, data, self.task, protocol, self.note]
        return " · ".join([*filter(None, parts), f"n = {self.n}", "95% intervals in brackets"])

    def __repr__(self) -> str:
        return f"{self.title}\n{self.summary().to_string()}"

    def _repr_html_(self) -> str:
        return f"<p><small>{escape(self.title)}</small></p>{self.summary().to_html(border=0)}"

    def _named(self, classifier: str | None) -> str:
        name = classifier or self.classifiers[0]
        check_parameter("classifier", name, self.classifiers)
        return name

    def _measure(self, name: str) -> pd.DataFrame:
        """A row for each split; for a single split, followed by its bootstrap samples."""
        if name not in self._measured:
            tests = [test for _, test in self.splits]
            parts: Iterable[tuple[np.ndarray, ...]] = [
                (self.y[test], fold.predicted, fold.probability)
                for test, fold in zip(tests, self.folds[name], strict=True)
            ]
            if len(tests) == 1:
                (whole,) = parts
                samples = [
                    np.arange(len(tests[0])),
                    *intervals.resampled_groups(self.groups[tests[0]]),
                ]
                parts = (tuple(column[rows] for column in whole) for rows in samples)
            rows = [metrics.measure(y, said, p, self.classes) for y, said, p in parts]
            self._measured[name] = pd.DataFrame(rows)
        return self._measured[name]

    def _draws(self, metric: str, classifier: str | None) -> np.ndarray:
        table = self._measure(self._named(classifier))
        check_parameter("metric", metric, table.columns)
        return table[metric].to_numpy()

    def _interval(self, draws: np.ndarray) -> Score:
        if len(self.splits) == 1:
            return intervals.percentile(draws[0], draws[1:])
        train, test = np.mean([(len(a), len(b)) for a, b in self.splits], axis=0)
        return intervals.corrected_t(draws, max(2, len(self.splits) // self.repeats), test / train)

    def _independent_cases(self, metric: str) -> int:
        """How many different test cases a metric rests on."""
        tested = self.y[np.unique(np.concatenate([test for _, test in self.splits]))]
        if metric in SHOWN:
            return len(tested)
        kind, _, label = metric.partition("_")
        return int(np.sum((tested == self.classes.index(label)) != (kind == "specificity")))
