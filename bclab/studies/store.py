"""A study's folder: where it may be written, what it holds, and opening it again."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from bclab import __version__
from bclab._util.errors import InputError
from bclab._util.paths import atomic_write
from bclab.data.cases import Dataset
from bclab.data.tables import write_table
from bclab.studies import outputs
from bclab.studies.model import Model
from bclab.studies.model_files import ESTIMATORS, STEPS, TRAINING, read_model, write_model
from bclab.studies.outcome import Study

KIND, FORMAT = "bclab study", 2
RECORD, REPORT = "study.json", "report.html"
TABLES = ("scores", "folds", "predictions", "external", "features", "duplicates", "left_out")
FILES = (RECORD, STEPS, ESTIMATORS, TRAINING, REPORT, *(f"{name}.csv" for name in TABLES))
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def check_output_folder(output: str | Path, overwrite: bool) -> Path:
    """The folder to write a study to, if that destroys nothing but a study that may go."""
    path = Path(output).expanduser().resolve()
    if path == Path.cwd().resolve():
        raise InputError("The output is the current folder. Name a new one, such as my-study.")
    if path.is_file():
        raise InputError(f"{output} is a file, and a study is a folder. Choose another output.")
    if held := sorted(p.name for p in path.glob("*") if p.name not in LITTER):
        try:
            read_record(path)
        except InputError as error:
            raise InputError(f"{error} It is not empty, so choose another output.") from error
        if not overwrite:
            raise InputError(
                f"{output} holds a finished study. Choose another output, or ask to replace it "
                "with --overwrite (in Python, overwrite=True)."
            )
        if others := [name for name in held if name not in FILES]:
            raise InputError(f"{output} holds more than a study: move {', '.join(others)} out.")
    outputs.require_writable(path)
    return path


def save(study: Study, report: str, path: Path, overwrite: bool) -> None:
    """Write the folder, whole or not at all."""
    with atomic_write(path) as draft:
        draft.mkdir()
        described = write_model(study.model, study.features, draft)
        record = {"kind": KIND, "format": FORMAT, "model": described, **study.record}
        (draft / REPORT).write_text(report, encoding="utf-8", errors="replace")
        (draft / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        for name, table in _tables(study).items():
            write_table(table, draft / f"{name}.csv")
        check_output_folder(path, overwrite)  # something may have arrived during the work


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads((path / RECORD).read_bytes())
        known = record["kind"] == KIND and isinstance(record["format"], int)
    except (OSError, ValueError, LookupError, TypeError):
        known = False
    if not known:
        raise InputError(f"{path} is not a study: it has no readable {RECORD} from `bclab study`.")
    if record["format"] > FORMAT:
        raise InputError(
            f"{path} is a study in format {record['format']}, and bclab {__version__} reads "
            f"formats up to {FORMAT}. Upgrade bclab to open it."
        )
    return record


def load_model(path: Path) -> Model:
    """Open a study's model without running any code from it, and check that it still holds."""
    record = read_record(path)
    try:
        return read_model(record["model"], record["format"], path)
    except Exception as error:  # a damaged file can fail in any way
        cause = error if isinstance(error, InputError) else f"It is damaged ({error!r})."
        made = record.get("versions", {})
        raise InputError(
            f"Cannot use the study {path}. {cause} It was made with bclab {made.get('bclab')}, "
            f"and the versions in its {RECORD}: use those, or run the study again."
        ) from error


def with_cases(cases: Dataset, features: pd.DataFrame) -> pd.DataFrame:
    """Features behind each case's image, label and group, as a table that loads as a source."""
    who = {"image": [case.name for case in cases], "label": cases.labels, "group": cases.groups}
    return pd.concat([pd.DataFrame(who), features], axis=1)


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    result, cohort = study.result, study.cohort
    folds = len(result.splits) // result.repeats
    predictions = result.predictions().drop(columns="row")
    predictions["method"] = pd.Series(study.choices).to_numpy()[
        predictions["repeat"] * folds + predictions["fold"]
    ]
    scored = result, study.per_patient, study.shortcuts, study.external, study.external_per_patient
    pairs = [("training", *pair) for pair in cohort.duplicates]
    pairs += [("test", *pair) for pair in cohort.test_duplicates]
    left_out = [
        (role, entry.name, entry.reason)
        for role, dataset in zip(("training", "test"), cohort.sets, strict=False)
        for entry in dataset.left_out
    ]
    tables = {
        "scores": pd.concat([one.scores for one in scored if one]),
        "folds": predictions[["image", "group", "label", "repeat", "fold"]],
        "predictions": predictions,
        "features": with_cases(cohort.train, study.features),
        "duplicates": pd.DataFrame(pairs, columns=["set", "image", "copy"]),
        "left_out": pd.DataFrame(left_out, columns=["set", "image", "reason"]),
    }
    if study.external:
        tables["external"] = study.external.predictions().drop(columns=["row", "repeat", "fold"])
    return tables
