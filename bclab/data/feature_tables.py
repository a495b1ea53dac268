"""A table of features as a dataset."""

import logging
import re
from collections import Counter

import pandas as pd

from bclab._util.errors import InputError
from bclab.data.cases import Case, Dataset
from bclab.data.check import refuse
from bclab.data.columns import as_numbers, linked, one_spelling, role
from bclab.data.tables import Table

_MEASURED = re.compile(r"(?!\d+[-/.]\w+[-/.]\d)[<>~≈($€£ −+-]*\.?\d")  # "12 mm", but no date


def load_features(table: Table, labels: list[str]) -> Dataset:
    """A case for each row. Rows that share a group, a patient, an id or all values are a group."""
    values = _features(table)
    ids = [
        one_spelling(table.cells[name])
        for kind in ("group", "patient", "image", "id")
        for name in table.named(kind)
    ]
    names = _names(table)
    keys = [next(filter(None, row)) for row in zip(*ids, names, strict=True)]
    same = [(row + 0.0).tobytes().hex() for row in values.to_numpy()]  # −0.0 + 0.0 is 0.0
    groups = linked([keys, *ids, same])
    patients = one_spelling(table.column("patient"))
    cases = tuple(
        Case(name, label, keys[group], patient=patient or None, files=(table.path,))
        for name, label, group, patient in zip(names, labels, groups, patients, strict=True)
    )
    return Dataset(table.path.name, cases, table=values.set_axis(names))


def _features(table: Table) -> pd.DataFrame:
    cells = table.cells[[name for name in table.cells if role(name) is None]]
    values, bad = as_numbers(cells)
    problems = [
        f"row {row}: it has fewer cells than the header."
        for row in cells.index
        if row in table.short
    ]
    text = []
    for name in cells.columns[bad.any()]:
        wrong = cells.loc[bad[name], name]
        numbers = values[name].count() + sum(bool(_MEASURED.match(cell)) for cell in wrong)
        if numbers < (values[name].count() + len(wrong)) / 2:
            text.append(name)
            continue
        more = f" (and {len(wrong) - 1} more below it)" * (len(wrong) > 1)
        problems.append(
            f"row {wrong.index[0]}, column {name}: {wrong.iloc[0]!r}{more} is not a plain finite "
            "number. Write it like 1234.5, leave the cell empty, or delete the column."
        )
    refuse(str(table.path), problems)
    values = values.drop(columns=text)
    if not values.count().any():
        raise InputError(
            f"{table.path} has neither a column named image nor any column of numbers. "
            f"Its columns are {', '.join(table.cells.columns[:20])}."
        )
    if text:
        logging.getLogger("bclab").warning(
            "%s: columns of text are not used as features: %s.", table.path.name, ", ".join(text)
        )
    return values


def _names(table: Table) -> list[str]:
    """Each row's id, numbered where it repeats, or its place among the rows."""
    column = [*table.named("image"), *table.named("id"), *table.named("patient")][:1]
    ids = one_spelling(table.cells[column[0]]) if column else [""] * len(table.cells)
    seen: Counter[str] = Counter()
    names = []
    for n, name in enumerate(ids, 1):
        name = name or f"{table.path.stem} #{n}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names
