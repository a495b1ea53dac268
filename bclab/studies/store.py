"""A study on disk. Every later release must open format 1, so add to it and never change it."""

import json
import warnings
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning

from bclab import __version__, methods
from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab._util.paths import atomic_write
from bclab.data.cases import Dataset
from bclab.data.tables import write_table
from bclab.studies import outputs
from bclab.studies.decision import Decision
from bclab.studies.model import Model, Spread, measure_probe, probe
from bclab.studies.outcome import Study

KIND, FORMAT = "bclab study", 1
RECORD, MODEL, ARRAYS, REPORT = "study.json", "model.skops", "training.npz", "report.html"
TABLES = ("scores", "folds", "predictions", "external", "features", "duplicates", "left_out")
FILES = (RECORD, MODEL, ARRAYS, REPORT, *(f"{name}.csv" for name in TABLES))
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")

# All that a model may hold, beyond the scikit-learn and NumPy types that skops trusts.
TRUSTED = [
    "bclab.estimators.kernel.FamilyKernel",
    "bclab.estimators.backpropagation.BackPropagation",
    "bclab.evaluation.selection.InformationGain",
    "bclab.studies.portable.Columns",
    "bclab.studies.portable.Trees",
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
]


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
    import skops.io

    model = study.model
    described = {
        "method": model.method,
        "classes": model.classes,
        "region": model.region,
        "millimetres": model.millimetres,
        **model.decision._asdict(),
        "features": model.features,
    }
    record = {"kind": KIND, "format": FORMAT, "model": described, **study.record}
    with atomic_write(path) as draft:
        draft.mkdir()
        (draft / REPORT).write_text(report, encoding="utf-8", errors="replace")
        (draft / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        skops.io.dump(model.classifier, draft / MODEL, compression=ZIP_DEFLATED)
        np.savez_compressed(draft / ARRAYS, **_arrays(study))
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
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    record = read_record(path)
    try:
        with np.load(path / ARRAYS, allow_pickle=False) as file:
            arrays = dict(file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InconsistentVersionWarning)  # checked below
            classifier = skops.io.load(path / MODEL, trusted=TRUSTED)
        stored = record["model"]
        check_parameter("region", stored["region"], ["mask", "box", "none"])
        model = Model(
            stored["method"],
            tuple(stored["classes"]),
            stored["features"],
            stored["region"],
            stored["millimetres"],
            classifier,
            Decision(stored["slopes"], stored["intercepts"], stored["thresholds"]),
            Spread(arrays["centre"], arrays["scale"], float(arrays["limit"])),
            arrays["fingerprints"],
            arrays["patients"].tolist(),
        )
        _verify(model, arrays)
    except UntrustedTypesFoundException as error:
        types = skops.io.get_untrusted_types(file=path / MODEL)
        raise InputError(
            f"{path / MODEL} holds types that no study needs, so it was not opened: "
            f"{', '.join(sorted(set(types) - set(TRUSTED)))}."
        ) from error
    except Exception as error:  # a damaged file can fail in any way
        cause = error if isinstance(error, InputError) else f"It is damaged ({error!r})."
        made = record.get("versions", {})
        raise InputError(
            f"Cannot use the study {path}. {cause} It was made with bclab {made.get('bclab')}, "
            f"and the versions in its {RECORD}: use those, or run the study again."
        ) from error
    return model


def with_cases(cases: Dataset, features: pd.DataFrame) -> pd.DataFrame:
    """Features behind each case's image, label and group, as a table that loads as a source."""
    who = {"image": [case.name for case in cases], "label": cases.labels, "group": cases.groups}
    return pd.concat([pd.DataFrame(who), features], axis=1)


def _arrays(study: Study) -> dict[str, Any]:
    model, method = study.model, methods.get(study.model.method)
    examples = study.features[:: len(study.features) // 20 or 1]
    arrays = {
        **model.spread._asdict(),
        "fingerprints": model.prints,
        "patients": np.array(model.patients, str),
        "check_features": examples.to_numpy(),
        "check_probabilities": model.probabilities(examples),
    }
    if method.extractor is not None:
        image, mask = probe()
        measured = measure_probe(method, model.region, model.millimetres, image, mask)
        arrays |= {"probe_image": image, "probe_mask": mask, "probe_features": measured.to_numpy()}
    return arrays


def _verify(model: Model, arrays: dict[str, np.ndarray]) -> None:
    """Refuse a model whose features or answers are no longer those that were stored."""
    method = methods.get(model.method)
    if method.extractor is not None:
        drawn, then = (arrays["probe_image"], arrays["probe_mask"]), arrays["probe_features"]
        now = measure_probe(method, model.region, model.millimetres, *drawn)
        # Another machine rounds otherwise, but by far less than the training cases differ.
        slack = 1e-9 + 0.01 * np.nan_to_num(model.spread.scale)
        same = np.isclose(now.reindex(model.features), then, 1e-4, slack, equal_nan=True)
        same &= np.isin(model.features, now.index)
        if changed := np.array(model.features)[~same].tolist():
            raise InputError(
                f"{model.method} now measures {len(changed)} of its features otherwise, "
                f"such as {changed[0]}."
            )
    now = model.probabilities(pd.DataFrame(arrays["check_features"], columns=model.features))
    if not np.allclose(now, arrays["check_probabilities"], rtol=0, atol=1e-6):
        raise InputError("Its model no longer gives the probabilities that it gave.")


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    result, cohort = study.result, study.cohort
    folds = len(result.splits) // result.repeats
    predictions = result.predictions().drop(columns="row")
    predictions["method"] = np.array(study.choices)[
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
    if study.external and cohort.test:
        tested = study.external.predictions().drop(columns=["row", "repeat", "fold"])
        tables["external"] = tested.assign(group=cohort.test.groups)
    return tables
