"""A study's model on disk: written, opened, and checked against what it said when it was written.

Every later release must open each format, so a change needs a new number and a migration.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bclab import methods
from bclab._util.checks import check_parameter, walk_estimators
from bclab._util.errors import InputError
from bclab.features.extractor import EXTRACTORS, Extractor, find_extractor
from bclab.studies.model import Model, Spread, measure_probe, probe
from bclab.studies.steps import ESTIMATOR_KINDS, KINDS, Step

STEPS, ESTIMATORS, TRAINING = "model.npz", "model.skops", "training.npz"


def write_model(model: Model, features: pd.DataFrame, folder: Path) -> dict[str, Any]:
    """Write the model's files, and return its part of study.json."""
    arrays: dict[str, Any] = {}
    estimators: dict[str, Any] = {}
    for n, (kind, arguments) in enumerate(model.steps):
        held = estimators if kind in ESTIMATOR_KINDS else arrays
        held |= {f"{n}.{name}": value for name, value in arguments.items()}
    np.savez_compressed(folder / STEPS, allow_pickle=False, **arrays)
    if estimators:
        from bclab.studies.skops_file import dump_estimators  # slow to import

        (folder / ESTIMATORS).write_bytes(dump_estimators(estimators))
    np.savez_compressed(folder / TRAINING, **_training(model, features))
    return {
        "method": model.method,
        "classes": model.classes,
        "region": model.region,
        "millimetres": model.millimetres,
        "reading_rules": model.reading_rules,
        "extractor": model.extractor and _identity(model.extractor),
        "steps": [step.kind for step in model.steps],
        "thresholds": model.thresholds.tolist(),
        "features": model.features,
    }


def read_model(stored: dict[str, Any], version: int, folder: Path) -> Model:
    """Open a model of this format without running any code from it, and check that it holds."""
    check_parameter("region", stored["region"], ["mask", "box", "none"])
    if version == 1:
        from bclab.studies.migration import from_format_1

        stored, steps = from_format_1(stored, folder / ESTIMATORS)
    else:
        steps = _read_steps(stored, folder)
    arrays = _read_arrays(folder / TRAINING)
    model = Model(
        stored["method"],
        tuple(stored["classes"]),
        stored["features"],
        stored["extractor"] and _extractor(stored),
        stored["region"],
        stored["millimetres"],
        stored["reading_rules"],
        steps,
        np.array(stored["thresholds"]),
        Spread(arrays["centre"], arrays["scale"], float(arrays["limit"])),
        arrays["fingerprints"],
        arrays["patients"].tolist(),
    )
    _verify(model, arrays)
    return model


def _identity(extractor: Extractor) -> dict[str, Any]:
    """One of ours is stored by name. Any other is found again through its method's file."""
    name, version = extractor.name or "", extractor.version
    if (name, version) in EXTRACTORS and find_extractor(name, version) is type(extractor):
        return {"name": name, "version": version, "settings": extractor.get_params()}
    return {"name": None, "version": version, "settings": None}


def _read_arrays(file: Path) -> dict[str, Any]:
    with np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def _read_steps(stored: dict[str, Any], folder: Path) -> list[Step]:
    if unknown := set(stored["steps"]) - {*KINDS, *ESTIMATOR_KINDS}:
        raise InputError(f"Its model has a step of the kind {min(unknown)!r}. Upgrade bclab.")
    held = _read_arrays(folder / STEPS)
    if set(stored["steps"]) & set(ESTIMATOR_KINDS):
        from bclab.studies.skops_file import load_estimators

        # The classes that the method's own file builds need no registering.
        parts = map(type, walk_estimators(methods.get(stored["method"]).classifiers))
        expected = [f"{part.__module__}.{part.__name__}" for part in parts]
        held |= load_estimators((folder / ESTIMATORS).read_bytes(), expected)
    steps = [Step(kind, {}) for kind in stored["steps"]]
    for key, value in held.items():
        number, _, name = key.partition(".")
        steps[int(number)].arguments[name] = value
    return steps


def _extractor(stored: dict[str, Any]) -> Extractor | None:
    name, version, settings = (stored["extractor"][key] for key in ("name", "version", "settings"))
    if name:
        settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
        return find_extractor(name, version)(**settings)
    method = methods.get(stored["method"])
    if method.extractor is None:
        return None
    if (now := method.extractor.version) != version:
        raise InputError(f"It needs version {version} of {method.name}'s features, not {now}.")
    return method.extractor_for(stored["region"])


def _training(model: Model, features: pd.DataFrame) -> dict[str, Any]:
    examples = features[:: len(features) // 20 or 1]
    arrays = {
        **model.spread._asdict(),
        "fingerprints": model.prints,
        "patients": np.array(model.patients, str),
        "check_features": examples.to_numpy(),
        "check_probabilities": model.probabilities(examples),
    }
    if model.extractor is not None:
        image, mask = probe()
        measured = measure_probe(model.extractor, model.region, model.millimetres, image, mask)
        arrays |= {"probe_image": image, "probe_mask": mask, "probe_features": measured.to_numpy()}
    return arrays


def _verify(model: Model, arrays: dict[str, np.ndarray]) -> None:
    """Refuse a model whose features or answers are no longer those that were stored."""
    if model.extractor is not None:
        drawn, then = (arrays["probe_image"], arrays["probe_mask"]), arrays["probe_features"]
        now = measure_probe(model.extractor, model.region, model.millimetres, *drawn)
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
