"""All that a finished study found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from bclab.data.cohort import Cohort
from bclab.evaluation.result import Result
from bclab.studies.cautions import cautions, external_fall
from bclab.studies.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `bclab.study` returns. It shows itself as a summary: scores and cautions.

    Attributes
    ----------
    result : Result
        Out-of-fold scores. The first classifier is the headline.
    per_patient : Result
        The headline's scores, with each group counted once.
    external : Result or None
        The final model on the external test.
    external_per_patient : Result or None
        The same, with each group counted once.
    shortcuts : Result or None
        What an image's size, its surroundings or its outline score alone, on the same folds.
    cohort : Cohort
        The cases that were used, in their groups, and the duplicates found.
    features : DataFrame
        Those of the final model's method, a row a training case.
    choices : list of str
        The method that each outer fold chose.
    skipped : dict
        Each method that was not compared, and why.
    record : dict
        Settings, versions and input hashes, as in `study.json`.
    cautions : list of str
        Each reason to doubt the scores, the gravest first.
    """

    result: Result
    per_patient: Result
    external: Result | None
    external_per_patient: Result | None
    shortcuts: Result | None
    cohort: Cohort
    features: pd.DataFrame
    choices: list[str]
    skipped: Mapping[str, str]
    model: Model
    record: Mapping[str, Any]

    @cached_property
    def cautions(self) -> list[str]:
        return cautions(self)

    def __repr__(self) -> str:
        return "\n\n".join(part if isinstance(part, str) else repr(part) for part in self._parts())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part._repr_html_()
            for part in self._parts()
        )

    def _parts(self) -> list[str | Result]:
        warned, first = [f"Caution: {line}" for line in self.cautions], len(external_fall(self))
        parts: list[str | Result] = [*warned[:first]]
        for result in filter(None, (self.result, self.external)):
            parts += [result, at_threshold(result)]
        return [*parts, f"The final model uses {self.model.method}.", *warned[first:]]


def at_threshold(result: Result) -> str:
    """The headline's sensitivity and specificity for the gravest class, as a sentence."""
    sought = result.classes[-1]
    found, spared = (result.score(f"{name}_{sought}") for name in ("sensitivity", "specificity"))
    return f"For {sought}, the sensitivity is {found:.1%} and the specificity {spared:.1%}."
