"""`evaluate` on users' own sources: copies are grouped, and shared cases leave the test."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drawn import class_folders, manifest, measurements
from PIL import Image
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import bclab
from bclab.data import cohort
from bclab.data.cohort import assemble
from bclab.data.duplicates import fingerprints
from bclab.data.sources import load_pair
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
        assemble(*load_pair(ours, theirs))


def test_a_label_may_hold_a_comma(tmp_path):
    labels = ("cyst", "ductal, invasive", "other")
    measurements(30, labels=labels).to_csv(path := tmp_path / "a.csv", index=False)
    measurements(9, 1, labels).to_csv(other := tmp_path / "b.csv", index=False)
    result = bclab.evaluate(GaussianNB(), path, test=other, task='cyst, "Ductal, invasive"')
    assert (result.classes, result.n) == (labels[:2], 6)
    assert np.array_equal(pd.unique(result.predictions()["label"]), labels[:2])


def test_loaded_groups_hold_the_copies_and_are_sought_once(tmp_path, monkeypatch):
    root = class_folders(tmp_path, each=4, labels=("normal", "benign", "malignant"))
    Image.open(root / "benign/0.png").resize((90, 90)).save(root / "benign/copy.jpg", quality=90)
    data, pair = bclab.load(root), ("benign/0.png", "benign/copy.jpg")
    for _, held in GroupKFold(12).split(data.labels, groups=data.groups):
        assert len({data[int(n)].name for n in held} & set(pair)) != 1
    lesions = pickle.loads(pickle.dumps(data.for_task("benign-malignant")))
    with monkeypatch.context() as patch:
        for name in "fingerprints", "join_duplicates":
            patch.setattr(cohort, name, None)
        found = cohort.assemble(lesions)
        assert cohort.assemble(data.for_task("normal-malignant")).duplicates == []
    assert found.duplicates == [pair] and np.array_equal(found.prints, fingerprints(lesions))
    # The search is made again once its groups or files have changed.
    apart = replace(data, cases=tuple(replace(case, group=case.name) for case in data))
    assert len(set(cohort.assemble(apart).train.groups)) == 12
    shutil.copy(root / "normal/1.png", root / "normal/2.png")
    assert len(cohort.assemble(data).duplicates) == 2


def two_tables(folder, ours, theirs, **options):
    """20 training and 20 test rows, with classes that alternate and these further columns."""
    for seed, columns in enumerate([ours, theirs]):
        measurements(20, seed).assign(**columns).to_csv(folder / f"{seed}.csv", index=False)
    return assemble(*load_pair(folder / "0.csv", folder / "1.csv", **options))


N = np.arange(20)


@pytest.mark.parametrize(
    ("ours", "theirs", "kind"),
    [
        ({"patient": [f"{n:05}" for n in N + 100]}, {"patient": N + 110.0}, "patient"),
        ({"patient": [f"P_{n:03}" for n in N]}, {"Subject": [f"p{n}" for n in N + 10]}, "patient"),
        ({"Case": N}, {"case_id": N + 10}, "case"),
        ({"id": N}, {"id": N + 10}, "id"),
        ({"patient": N + 50}, {"Case": N + 60}, "case"),
        ({"group": N // 2}, {"group": N // 2 + 5}, "group"),
        ({"Hospital No": N + 7000}, {"Hospital No": N + 7010}, "hospital"),
        ({"chart": [f"H{n}" for n in N]}, {"chart": [f"H{n}" for n in N + 10]}, "chart"),
    ],
)
def test_any_id_keeps_cases_out_of_the_test(tmp_path, ours, theirs, kind):
    found = two_tables(tmp_path, ours, theirs)
    assert (len(found.test), found.compared_by) == (10, (kind, "row"))
    assert found.test.table.equals(bclab.load(tmp_path / "1.csv").table[10:])


@pytest.mark.parametrize(
    ("ours", "theirs", "compared_by"),
    [
        ({}, {}, ()),
        ({"patient": N}, {}, ()),
        ({"id": N + 1}, {"id": N + 1}, ()),
        ({"S.No": N + 1}, {"S.No": N + 1}, ()),
        ({"Case": N + 1}, {"Case": N[::-1] + 1}, ()),  # their classes disagree
        ({"name": [f"{n}.png" for n in N + 5]}, {"name": [f"{n}.png" for n in N + 9]}, ()),
        ({"patient": N, "lesion": N + 3}, {"patient": N + 50, "lesion": N + 9}, ("patient",)),
    ],
)
def test_each_files_own_numbering_is_no_shared_id(tmp_path, ours, theirs, compared_by):
    found = two_tables(tmp_path, ours, theirs)
    assert (len(found.test), found.compared_by) == (20, (*compared_by, "row"))


def test_written_groups_are_shared_unless_named_after_files(tmp_path):
    files = [f"benign/{n}.png" for n in N]
    ours = {"image": files, "group": ["P1", "P2", *files[2:]], "v": N**0.5}
    theirs = {**ours, "group": ["P1", "P3", *files[2:]]}
    assert len(two_tables(tmp_path, ours, theirs).test) == 19


def test_an_option_may_fit_either_set(tmp_path):
    found = two_tables(tmp_path, {"who": N}, {"patient": N + 10}, patient="who", ignore="w")
    assert (len(found.test), list(found.test.table)) == (10, ["x", "y", "z"])
    with pytest.raises(bclab.InputError, match=r"Nothing fits --patient 'her'.*0\.csv.*1\.csv"):
        two_tables(tmp_path, {}, {}, patient="her")


def test_a_trained_feature_is_never_doubted_in_new_cases(tmp_path):
    assert "v" in two_tables(tmp_path, {"v": N**0.5}, {"v": N}).test.table
    new = bclab.load(tmp_path / "1.csv", labelled=False).keep(lambda case: case.label == "benign")
    assert "v" not in new.table and list(cohort.with_columns(new, ["v"]).table["v"]) == list(N[::2])


def test_patients_stored_by_format_1_still_match(tmp_path):
    measurements(4).assign(patient=["110", "P 7", "P_00016", "x"]).to_csv(tmp_path / "a.csv")
    data = bclab.load(tmp_path / "a.csv")
    stored = np.array(["00110", "p 7", "p_00016"])
    none = fingerprints(data)[:0]
    assert cohort.seen_groups(data, none, stored) == {"110", "P 7", "P_00016"}


def test_a_dicom_study_is_on_one_side_only(tmp_path):
    def studies(name, start, first):
        data = bclab.load(class_folders(tmp_path / name, 2, start))
        cases = (replace(c, facts={"study_uid": f"1.2.{first + n}"}) for n, c in enumerate(data))
        return replace(data, cases=tuple(cases))

    found = cohort.assemble(studies("a", 0, 0), studies("b", 100, 3))
    assert (len(found.test), found.compared_by) == (3, ("DICOM study", "image"))


def test_named_sets_say_what_they_were_compared_by():
    parts = load_pair("phantom-mammogram-b:train", "phantom-mammogram-b:test")
    assert cohort.assemble(*parts).compared_by == ("patient",)
    assert [{case.split for case in part} for part in parts] == [{"train"}, {"test"}]
    two = load_pair("phantom-ultrasound", "phantom-ultrasound-b")
    assert cohort.assemble(*two).compared_by == ()
