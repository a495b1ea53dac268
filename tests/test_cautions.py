import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from drawn import class_folders, measurements, scan
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bclab
from bclab import methods
from bclab.evaluation import audit
from bclab.evaluation.folds import Fold


@pytest.fixture(autouse=True)
def cheap(monkeypatch):
    """The real methods, each with a classifier that costs next to nothing."""
    linear = {"linear": make_pipeline(StandardScaler(), LogisticRegression())}
    get, forest = methods.get, audit._forest
    monkeypatch.setattr(methods, "get", lambda name: replace(get(name), classifiers=linear))
    small = {"randomforestclassifier__n_estimators": 5}
    monkeypatch.setattr(audit, "_forest", lambda family: forest(family).set_params(**small))


def two_sites(folder, change=lambda rows: rows, **options):
    measurements(120).to_csv(folder / "a.csv", index=False)
    change(measurements(100, seed=1)).to_csv(folder / "b.csv", index=False)
    return bclab.study(folder / "a.csv", test=folder / "b.csv", repeats=1, **options)


def at_chance(rows):
    return rows.assign(label=np.random.default_rng(0).permutation(rows["label"]))


def shifted(rows):
    return rows.assign(**{name: rows[name] - 1.5 for name in "wxyz"})


@pytest.mark.parametrize(
    ("change", "fallen"), [(at_chance, "the AUC"), (shifted, "the share of m")]
)
def test_a_fall_on_the_external_test_is_said_first(change, fallen, tmp_path):
    done = two_sites(tmp_path, change, output=tmp_path / "out")
    opening = f"The external test falls well below the internal one: {fallen}"
    assert repr(done).startswith(f"Caution: {opening}")
    page = BeautifulSoup((tmp_path / "out/report.html").read_text("utf-8"), "html.parser")
    assert page.find("div").text.startswith(opening)
    assert "Without patient ids on both sides" in page.text


def test_an_external_test_that_holds_draws_no_caution_and_both_give_sensitivity(tmp_path):
    done = two_sites(tmp_path)
    assert "external" not in " ".join(done.cautions)
    for result in done.result, done.external:
        for metric in "sensitivity_malignant", "specificity_malignant":
            assert f"{result.score(metric):.1%}" in repr(done)


def test_a_patient_whose_graver_class_is_unknown_is_pointed_out(tmp_path):
    rows = measurements(60, labels=("invasive", "papillary"))
    rows.assign(
        patient=np.arange(60) // 2 + 100 * (np.arange(60) > 19) * (np.arange(60) % 2)
    ).to_csv(tmp_path / "t.csv", index=False)
    assert "--positive" in " ".join(bclab.study(tmp_path / "t.csv", repeats=1).cautions)
    done = bclab.study(tmp_path / "t.csv", tmp_path / "out", repeats=1, positive="Invasive")
    assert "--positive" not in " ".join(done.cautions) and "For invasive" in repr(done)
    assert done.per_patient.confusion().sum(axis=1).to_dict() == {"papillary": 20, "invasive": 30}
    record = json.loads((tmp_path / "out/study.json").read_bytes())
    assert record["settings"]["positive"] == "invasive"


@pytest.fixture
def scans(tmp_path):
    return class_folders(tmp_path / "scans", each=10, start=300)


def ranking(result, errors):
    """A result whose headline ranks the cases rightly, but for so many folds of no skill."""
    folds = [
        Fold(np.eye(2)[result.y[test]] * (k >= errors), result.y[test])
        for k, (_, test) in enumerate(result.splits)
    ]
    return replace(result, folds={result.classifiers[0]: tuple(folds)})


def test_a_shortcut_near_the_model_is_named_though_its_interval_reaches_chance(scans):
    done = bclab.study(scans, method="lcp", repeats=1)
    near = replace(done, result=ranking(done.result, 2), shortcuts=ranking(done.shortcuts, 3))
    assert near.shortcuts.score("auc").low < 0.5 and "'image size'" in " ".join(near.cautions)
    far = replace(near, shortcuts=ranking(done.shortcuts, 5))
    assert "shortcut" not in " ".join(far.cautions)
    train = done.cohort.train
    bare = replace(train, cases=(replace(train[0], read_mask=None), *train.cases[1:]))
    (new,) = set(replace(done, cohort=done.cohort._replace(train=bare)).cautions) - {*done.cautions}
    assert "No mask was used" in new and "benign/0.png" in new


@pytest.mark.parametrize("labels", [["malignant"], ["benign", "malignant"]])
def test_colour_is_audited_and_named_when_it_goes_with_the_class(labels, scans):
    for path in (scans / label / f"{n}.png" for label in labels for n in range(8)):
        image = np.array(Image.open(path).convert("RGB"))
        image[26:38, 26:38] = 230, 30, 20
        Image.fromarray(image).save(path)
    done = bclab.study(scans, method="lcp", repeats=1)
    goes = len(labels) == 1
    assert (done.shortcuts.score("auc", "colour alone").value > 0.8) == goes
    assert ("Colour goes with the class: 80% of malignant" in " ".join(done.cautions)) == goes
    assert "colour" in " ".join(done.cohort.train.reading)


def test_a_set_that_guided_a_design_is_named_on_that_methods_rows(tmp_path, monkeypatch):
    get = methods.get
    monkeypatch.setattr(methods, "get", lambda name: replace(get(name), designed_on=("wdbc",)))
    note = "wdbc guided the design of infogain"
    assert note in " ".join(bclab.study("wdbc", tmp_path / "out", folds=2).cautions)
    for rows in pd.read_csv(tmp_path / "out/scores.csv"), bclab.evaluate("infogain", "wdbc").scores:
        noted = rows["note"].fillna("").str.contains(note)
        assert noted.equals(rows["classifier"] != "majority class")


@pytest.mark.parametrize(
    ("name", "guided"),
    [("breast-usg", 1), ("busi", 1), ("cbis-ddsm-800:train", 1), ("cbis-ddsm-800:test", 0)],
)
def test_fusion_knows_the_sets_that_guided_it(name, guided, real):
    real(name.partition(":")[0])
    for method in "fusion", "fusion-deep":
        assert bool(methods.get(method).caveat(bclab.load(name))) == guided


def test_a_lesion_under_one_bin_is_named_in_the_report(scans, tmp_path):
    image, mask = scan(300)
    Image.fromarray(np.where(mask, 52 + image % 2, image)).save(scans / "benign/0.png")
    with pytest.warns(UserWarning, match="benign/0.png"):
        bclab.study(scans, tmp_path / "out", method="radiomics", folds=2, repeats=1)
    page = BeautifulSoup((tmp_path / "out/report.html").read_text("utf-8"), "html.parser")
    assert "1 of 20 cases (benign/0.png)" in page.find(class_="warning").text


@pytest.mark.parametrize("name", ["busi", "breast-usg"])
def test_ones_own_copy_of_such_a_set_is_known_too(name, real, scans):
    real(name)
    copy = replace(bclab.load(name), name="my scans", credit="")
    assert methods.get("fusion").caveat(copy) == f"{name} guided the design of fusion"
    assert not methods.get("fusion").caveat(replace(bclab.load(scans), name=name))
