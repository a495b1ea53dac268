"""All that a finished study found."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from bclab.data.cohort import Cohort
from bclab.evaluation.result import Result
from bclab.studies.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `bclab.study` returns. It shows itself as a table of scores.

    Attributes
    ----------
    result, per_patient : Result
        Out-of-fold scores. The first classifier is the headline.
    external, external_per_patient : Result or None
        The final model on the external test.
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

    def __repr__(self) -> str:
        tables = [repr(result) for result in (self.result, self.external) if result]
        return "\n\n".join([*tables, self._ending()])

    def _repr_html_(self) -> str:
        tables = [result._repr_html_() for result in (self.result, self.external) if result]
        return f"{''.join(tables)}<p>{escape(self._ending())}</p>"

    def _ending(self) -> str:
        return f"The final model uses {self.model.method}."
