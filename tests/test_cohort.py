"""`evaluate` on users' own sources: copies are grouped, and shared cases leave the test."""

import shutil

import numpy as np
import pandas as pd
import pytest
from drawn import class_folders, manifest, measurements
from PIL import Image
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import bclab
from bclab.data import cohort
from bclab.features.time_dependent import ContourletFeatures

QUICK = make_pipeline(ContourletFeatures(), GaussianNB())


def shared(result):
    return {name for name, reason in result.left_out if reason == cohort.SHARED}


def test_a_rescaled_copy_is_never_on_the_other_side(tmp_path):
    # A folder that has a public set's name is still the user's own.
    root = class_folders(tmp_path / "busi", each=5)
    Image.open(root / "benign/0.png").resize((90, 90)).save(root / "benign/copy.jpg", quality=90)
    table = bclab.evaluate(QUICK, root, folds=3, repeats=4).predictions()
    folds = table.pivot(index="repeat", columns="image", values="fold")
    assert folds["benign/0.png"].equals(folds["benign/copy.jpg"])
    assert table["group"].nunique() == 10


def test_pixels_and_patients_are_shared_but_file_names_are_not(tmp_path):
    ours, theirs = (class_folders(tmp_path / n, 4, start) for n, start in [("a", 0), ("b", 100)])
    shutil.copy(ours / "benign/0.png", theirs / "benign/2.png")
    shutil.copy(theirs / "malignant/2.png", theirs / "malignant/3.png")
    ids = ["q0", "q1", "q2", "q2", "P 5", "q5", "q6", "q7"]
    train, test = (
        manifest(ours, patient=lambda n: f"p {n}"),
        manifest(theirs, patient=ids.__getitem__),
    )
    result = bclab.evaluate(QUICK, train, test=test)
    # A copy, another image of the copy's patient, and a patient of the training set.
    assert shared(result) == {"benign/2.png", "benign/3.png", "malignant/0.png"}
    assert (result.n, result.predictions()["group"].nunique()) == (5, 4)
    assert shared(bclab.evaluate(QUICK, ours, test=theirs)) == {"benign/2.png"}
    with pytest.raises(bclab.InputError, match=r"no new case.* 8 are copies"):
        bclab.evaluate(QUICK, ours, test=ours)


def test_a_shared_row_is_found_behind_other_columns_and_names(tmp_path):
    train, test = measurements(20), measurements(10, seed=1)
    test.iloc[4] = train.iloc[6]
    train.assign(id=range(20)).to_csv(tmp_path / "a.csv", index=False)
    test.assign(id=range(10), age=50).iloc[:, ::-1].to_csv(tmp_path / "b.csv", index=False)
    result = bclab.evaluate(GaussianNB(), tmp_path / "a.csv", test=tmp_path / "b.csv")
    assert (shared(result), result.n) == ({"4"}, 9)


def test_a_copy_of_a_named_set_is_shared_with_it(tmp_path):
    wdbc = bclab.load("wdbc")
    rows = wdbc.table.assign(label=wdbc.labels)[17:23].copy()
    rows.iloc[2:, 0] += 0.001
    rows.to_csv(tmp_path / "some.csv", index=False)
    assert bclab.evaluate(GaussianNB(), "wdbc", test=tmp_path / "some.csv").n == 4


def test_named_sets_pay_for_no_search(monkeypatch):
    monkeypatch.setattr(cohort, "fingerprints", None)
    train, test = (bclab.load(f"phantom-mammogram-b:{part}") for part in ("train", "test"))
    assert len(cohort.assemble(train, test).test) == len(test)
    assert cohort.assemble(bclab.load("wdbc")).prints is None


def test_bad_files_of_both_sets_are_listed_at_once(tmp_path):
    ours, theirs = (class_folders(tmp_path / n, 3, start) for n, start in [("a", 0), ("b", 100)])
    for path in (ours / "benign/1.png", theirs / "malignant/2.png"):
        path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(bclab.InputError, match=r"(?s)2 problems.*1\.png.*2\.png"):
        bclab.evaluate(QUICK, ours, test=theirs)


def test_a_label_may_hold_a_comma(tmp_path):
    labels = ("cyst", "ductal, invasive", "other")
    measurements(30, labels=labels).to_csv(path := tmp_path / "a.csv", index=False)
    measurements(9, 1, labels).to_csv(other := tmp_path / "b.csv", index=False)
    result = bclab.evaluate(GaussianNB(), path, test=other, task='cyst, "Ductal, invasive"')
    assert (result.classes, result.n) == (labels[:2], 6)
    assert np.array_equal(pd.unique(result.predictions()["label"]), labels[:2])
