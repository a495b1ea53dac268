"""Stored studies. Those in `studies/` stand for users' own: never remake them to pass a test."""

import json
import shutil
from importlib import import_module
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import skops.io
import stored
from conftest import ROOT
from drawn import class_folders
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import bclab
from bclab import InputError, methods
from bclab.estimators.choice import CalibratedThresholdCV
from bclab.estimators.neighbours import Neighbours
from bclab.evaluation.selection import InformationGain
from bclab.features import extractor
from bclab.features.extractor import Extractor
from bclab.features.time_dependent import ContourletFeatures
from bclab.methods import Method, fusion_deep
from bclab.studies import migration, store
from bclab.studies.export import export
from bclab.studies.steps import KINDS, apply_steps

KEPT = ROOT / "tests/studies"


def assert_as_stored(folder, scratch):
    said = bclab.predict(folder, stored.source(folder.name, scratch / "new", new=True))
    expected = pd.read_csv(folder / "expected.csv")
    pd.testing.assert_frame_equal(said, expected, atol=1e-4)


@pytest.mark.parametrize("version", range(1, store.FORMAT + 1))
@pytest.mark.parametrize("method", stored.STUDIES)
def test_a_study_of_each_format_and_method_still_gives_its_predictions(method, version, tmp_path):
    if method == "fusion-deep" and not fusion_deep.available():
        pytest.skip("needs the extra `deep`")
    assert_as_stored(KEPT / f"format-{version}" / method, tmp_path)


def test_each_kind_of_model_in_format_1_still_gives_its_answers():
    kept = migration.read_model(KEPT / "format-1/classifiers.skops")
    assert len(kept) == 6
    for model, columns, rows, expected in kept.values():
        steps = migration.probability_steps(model)
        assert {step.kind for step in steps} <= set(KINDS)
        said = apply_steps(steps, pd.DataFrame(rows, columns=columns))
        assert said == pytest.approx(expected, abs=1e-9) and np.ptp(expected[:, 1]) > 0.01


@pytest.mark.parametrize("version", range(1, store.FORMAT + 1))
def test_a_study_keeps_its_features_when_the_method_moves_on(version, tmp_path, monkeypatch):
    class Newer(ContourletFeatures):
        name, version = "contourlet", 2

        def describe(self, sample):
            return {"other": 0.0}

    monkeypatch.setitem(extractor.EXTRACTORS, ("contourlet", 2), "nowhere:Newer")
    monkeypatch.setattr(methods, "get", lambda name: Method(name, {"new": SVC()}, Newer()))
    assert_as_stored(KEPT / f"format-{version}/contourlet", tmp_path)


def exported(classifier, classes, gaps=False):
    """The kinds of a classifier's steps, once they have given its answers on new cases."""
    random, y = np.random.default_rng(0), np.arange(60) % classes
    families = getattr(classifier, "weights", "abc")
    columns = [f"{family}_{n}" for family in families for n in range(5)]
    X, new = (
        pd.DataFrame(random.normal(y[:, None] / 2, spread, (60, len(columns))), columns=columns)
        for spread in (1, 2)
    )
    if gaps:
        X.iloc[::4, :5] = np.nan
        new = new.mask(random.random(new.shape) < 0.2)
    model = CalibratedThresholdCV(classifier).fit(X, y)
    steps = export(model, X)
    assert apply_steps(steps, new) == pytest.approx(model.predict_proba(new), abs=1e-9)
    return {step.kind for step in steps}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", methods.names())
def test_every_methods_model_becomes_plain_arrays(name, classes):
    method = import_module(f"bclab.methods.{name.replace('-', '_')}").method().only()
    (classifier,) = method.classifiers.values()
    few = {key: 3 for key in classifier.get_params() if key.endswith(("n_estimators", "trials"))}
    gaps = name in ("infogain", "radiomics")
    assert exported(classifier.set_params(**few), classes, gaps) <= set(KINDS)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("classifier", "gaps", "plain"),
    [
        (RandomForestClassifier(5), True, True),
        (LGBMClassifier(n_estimators=9, min_child_samples=3, verbose=-1, n_jobs=1), True, True),
        (make_pipeline(StandardScaler(), "passthrough", Neighbours()), False, True),
        (make_pipeline(SimpleImputer(), LogisticRegression()), True, False),
        (make_pipeline(InformationGain(4), SVC()), False, False),
        (make_pipeline(ColumnTransformer([("a", "passthrough", ["b_1"])]), SVC()), False, False),
        (make_pipeline(StandardScaler().set_output(transform="pandas"), SVC()), False, False),
    ],
)
def test_other_models_give_the_same_answers_once_exported(classifier, gaps, plain, classes):
    assert (exported(classifier, classes, gaps) <= set(KINDS)) == plain


def test_format_2_names_no_module():
    for folder in (KEPT / "format-2").iterdir():
        assert not (folder / "model.skops").exists()
        with ZipFile(folder / "model.npz") as file:
            text = b"".join(map(file.read, file.namelist())) + (folder / "study.json").read_bytes()
        assert b"bclab." not in text and b"sklearn." not in text


class Histogram(Extractor):
    def describe(self, sample):
        counts, _ = np.histogram(sample.image, 4, (0, 255))
        return {f"bin_{k}": count for k, count in enumerate(counts)}


class Smooth(LogisticRegression):
    """A classifier that no list of trusted types knows."""


@pytest.mark.parametrize(
    "classifier", [Smooth(), SVC(), GradientBoostingClassifier(n_estimators=3), XGBClassifier()]
)
def test_a_sixth_paper_needs_no_registering(classifier, tmp_path, monkeypatch):
    sixth = Method("sixth", {"own": make_pipeline(StandardScaler(), classifier)}, Histogram())
    monkeypatch.setattr(methods, "get", lambda name: sixth)
    monkeypatch.setattr("bclab.studies.run.audit_shortcuts", lambda *_: None)
    monkeypatch.setattr("bclab.studies.report.render", lambda study: "")
    scans, out = class_folders(tmp_path / "scans", each=8), tmp_path / "out"
    done = bclab.study(scans, out, method="sixth", folds=2, repeats=1)
    pd.testing.assert_frame_equal(bclab.predict(out, scans), bclab.predict(done, scans))
    monkeypatch.setattr(Histogram, "version", 2)
    with pytest.raises(InputError, match="needs version 1 of sixth's features"):
        bclab.predict(out, scans)


@pytest.mark.parametrize("version", range(1, store.FORMAT + 1))
def test_a_study_that_no_longer_holds_is_refused(version, tmp_path, monkeypatch):
    def refused(match, change):
        kept = KEPT / f"format-{version}/contourlet"
        shutil.copytree(kept, tmp_path, dirs_exist_ok=True)
        record = json.loads((tmp_path / "study.json").read_bytes())
        change(record)
        (tmp_path / "study.json").write_text(json.dumps(record), "utf-8")
        with pytest.raises(InputError, match=match):
            store.load_model(tmp_path)

    def holding_code(record):
        record["model"]["steps"] = ["transform"]
        skops.io.dump({"0.estimator": FunctionTransformer(print)}, tmp_path / "model.skops")

    weights = tmp_path / ("model.skops" if version == 1 else "model.npz")
    refused("format 3.*Upgrade", lambda record: record.update(format=3))
    refused("not a study", lambda record: record.clear())
    refused("damaged", lambda _: weights.write_bytes(b"PK"))
    refused("damaged", lambda _: np.savez(tmp_path / "training.npz", centre=np.array([{}])))
    refused("builtins.print", holding_code)
    if version == 1:
        refused("method must be one of", lambda record: record["model"].update(method="json"))
        refused("no longer gives", lambda record: record["model"].update(slopes=[9, 9]))
    else:
        refused("no longer gives", lambda record: record["model"]["steps"].append("sigmoid"))
        refused("kind 'new'. Upgrade", lambda record: record["model"]["steps"].append("new"))
        refused("no version 9", lambda record: record["model"]["extractor"].update(version=9))

    def drifted(self, sample, describe=ContourletFeatures.describe):
        measured = describe(self, sample)
        return measured | {"low_m0": 1.1 * measured["low_m0"]}

    monkeypatch.setattr(ContourletFeatures, "describe", drifted)
    refused("measures 1 of its features otherwise, such as low_m0", lambda _: None)
