"""Opening format 1, whose model is one skops file that names the modules of its time."""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from sklearn.base import BaseEstimator

from bclab.studies.export import classifier_steps, linear, step, trees
from bclab.studies.skops_file import load_estimators
from bclab.studies.steps import Step

MOVED = {
    "bclab.evaluation.families.FamilyKernel": "bclab.estimators.kernel.FamilyKernel",
    "bclab.evaluation.network.BackPropagation": "bclab.estimators.backpropagation.BackPropagation",
    "bclab.studies.portable.Columns": f"{__name__}.KeptColumns",
    "bclab.studies.portable.Trees": f"{__name__}.Trees",
}
# Format 1 names only the method, whose extractor then had these settings.
SETTINGS: dict[str, dict[str, Any]] = {
    "contourlet": {"levels": (2, 2), "size": 256},
    "lcp": {"h": 10, "radius": 2, "search_size": 21, "size": 128},
    "radiomics": {"params": None},
    "shearlet": {
        "enhancement": "shearlet",
        "gain": 2.0,
        "scales": 3,
        "sigma": 2.0,
        "threshold": 1.0,
    },
}


class KeptColumns(BaseEstimator):
    """The columns that a selector kept."""

    kept_: np.ndarray

    def plain_steps(self) -> list[Step]:
        return [step("select", columns=self.kept_)]


class Trees(BaseEstimator):
    """A forest: each tree's left and right children, features, thresholds and shares."""

    trees_: list[list[np.ndarray]]

    def plain_steps(self) -> list[Step]:
        arrays = [
            (*nodes, np.zeros(len(shares), bool), shares[:, 0] / len(self.trees_))
            for *nodes, shares in self.trees_
        ]
        return [step("float32"), trees(arrays)]


def from_format_1(stored: dict[str, Any], file: Path) -> tuple[dict[str, Any], list[Step]]:
    """The `model` of study.json as format 2 has it, and the steps."""
    name = stored["method"]
    fused = name in ("fusion", "fusion-deep")
    settings = {"region": stored["region"]} if fused else SETTINGS.get(name)
    extractor = {"name": settings and name, "version": 1, "settings": settings}
    steps = [
        *probability_steps(read_model(file)),
        step("logit", soften=1e-3),
        linear(np.diag(stored["slopes"]), np.array(stored["intercepts"])),
        step("log_sigmoid"),
        step("softmax"),
    ]
    return stored | {"extractor": extractor, "reading_rules": 1}, steps


def probability_steps(classifier: Any) -> list[Step]:
    """Steps that give a format 1 classifier's own probabilities."""
    steps = classifier_steps(classifier, "probabilities")
    if hasattr(classifier, "slope_"):  # the kernel classifier's calibration
        offsets = classifier.offsets_
        steps.insert(-1, linear(classifier.slope_ * np.eye(len(offsets)), offsets))
    return steps


def read_model(file: Path) -> Any:
    """The objects of a format 1 file, with each moved class sought in its new place."""

    def moved(node: dict[str, Any]) -> dict[str, Any]:
        if now := MOVED.get(f"{node.get('__module__')}.{node.get('__class__')}"):
            node["__module__"], node["__class__"] = now.rsplit(".", 1)
        return node

    with ZipFile(file) as old, ZipFile(renamed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "schema.json":
                content = json.dumps(json.loads(content, object_hook=moved)).encode()
            new.writestr(name, content)
    return load_estimators(renamed.getvalue(), MOVED.values())
