"""Columns that would leak are set aside or stop the load, and real measurements are kept."""

import numpy as np
import pandas as pd
import pytest
from simulated import clean_table, noise_table

import bclab
from bclab.data.tables import write_table


@pytest.fixture
def load(tmp_path):
    def from_frame(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        return bclab.load(tmp_path / "t.csv", **options)

    return from_frame


def test_clean_tables_keep_every_feature(load):
    alarms = 0
    for table, features in map(clean_table, range(1000, 1040)):
        try:
            alarms += list(load(table).table) != features
        except bclab.InputError:
            alarms += 1
    assert alarms <= 1


def test_a_thousand_columns_of_counts_are_kept_and_briefly_told(load):
    random = np.random.default_rng(0)
    counts = random.integers(0, np.geomspace(2, 10**6, 1000), (60, 1000))
    data = load(pd.DataFrame(counts).add_prefix("count ").assign(label=["B", "M"] * 30))
    assert data.table.shape == (60, 1000) and len("".join(data.reading)) < 200


def test_ranks_are_features(load):
    table = noise_table(0, 100)[0]
    assert list(load(table.assign(**table[["a", "b", "c"]].rank())).table) == ["a", "b", "c"]


N = np.arange(100)
SERIALS = {
    "from anywhere": N + 4711,
    "backwards": -N,
    "in tens": N * 10,
    "with gaps": np.sort(np.random.default_rng(0).choice(170, 100, replace=False)),
    "anew in each class": np.where(N < 50, N, N - 30),
    "with a jump": N + 1000 * (N >= 50),
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("serial", SERIALS)
def test_a_row_number_is_no_feature(load, serial, shuffled):
    table = noise_table(0, 100)[0].assign(lfd=SERIALS[serial])
    data = load(table := table.sample(frac=1, random_state=0) if shuffled else table)
    assert list(data.table) == ["a", "b", "c"] and len(set(data.groups)) == 100
    assert "Not used, a row number or id: lfd" in data.reading
    assert "lfd" in load(table, features="LFD").table


@pytest.mark.parametrize("codes", [(0, 1), (4, 2), (-0.98, 1.02), ("no", "yes"), (False, True)])
def test_the_label_again_is_no_feature(load, codes):
    table = noise_table(0)[0]
    data = load(table.assign(y=np.repeat(codes, 20)))
    assert list(data.table) == ["a", "b", "c"] and data.reading[-1].endswith(": y")


M = np.arange(40)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("y", (M >= 19) * 1),  # the label, with one slip
        ("stage", np.where(M < 20, 0, M % 3 + 1)),
        ("subtype", M % 3 * 2 + (M >= 20)),
        ("grade", np.where(M < 20, np.nan, M % 3 + 1)),
        ("Akte", 10**6 + M**3),
        ("p_malignant", (M * 7 % 40) ** 2 / 1600),
    ],
)
def test_a_column_in_doubt_stops_until_it_is_named(load, name, values):
    table = noise_table(0)[0].assign(**{name: values})
    with pytest.raises(bclab.InputError, match=f"--ignore {name}, or --features {name}"):
        load(table)
    assert name in load(table, features=[name]).table
    assert name not in load(table, ignore=name).table
    assert name not in load(table, labelled=False).table


IDS = {
    "in order": np.arange(40) + 7000,
    "from one": np.arange(40) + 1,
    "in no order": np.random.default_rng(1).permutation(40) + 31,
    "far apart": np.random.default_rng(1).choice(10**7, 40),
    "far apart, in order": np.sort(np.random.default_rng(1).choice(10**7, 40)),
    "codes": np.array([f"H-{n}" for n in range(40)]),
    "names": np.array([a + b for a in ("Ash", "Bro", "Cam", "Dal") for b in "abcdefghij"]),
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("each", [(3,), (1, 2, 3, 4)])
@pytest.mark.parametrize("ids", IDS)
def test_an_id_under_an_unknown_header_stops_until_it_is_named(load, ids, each, shuffled):
    table, who = noise_table(0, 40, each)
    table["Akte"] = IDS[ids][who]
    table = table.sample(frac=1, random_state=0) if shuffled else table
    with pytest.raises(bclab.InputError, match="--patient Akte"):
        load(table)
    data = load(table, patient="akte")
    assert (len(set(data.groups)), list(data.table)) == (40, ["a", "b", "c"])


def test_ids_that_come_round_again_are_no_row_count(load):
    views = [noise_table(seed)[0].assign(Akte=M + 1) for seed in (0, 1)]
    for labelled in True, False:  # `bclab features` would write the table with wrong groups
        with pytest.raises(bclab.InputError, match="--patient Akte"):
            load(pd.concat(views), labelled=labelled)
    assert len(load(pd.concat(views).drop(columns="label"), labelled=False)) == 80


def test_an_id_shows_by_its_rows_features_where_classes_are_mixed(load):
    random = np.random.default_rng(0)
    table, who = noise_table(0, 40, (2, 3, 4, 5))
    table[["a", "b", "c"]] = table[["a", "b", "c"]] / 10 + random.normal(size=(40, 3))[who]
    table = table.assign(Akte=who + 31, label=random.choice(["B", "M"], len(who)))
    with pytest.raises(bclab.InputError, match="--patient Akte"):
        load(table.sample(frac=1, random_state=0))


def test_a_measurement_that_separates_is_kept_with_a_caution(load):
    table = noise_table(0)[0]
    assert load(table).cautions == ()
    grades = np.where(M < 20, 2, 4) + np.random.default_rng(0).integers(0, 2, 40)
    data = load(table.assign(a=table["a"] + 9 * (M >= 20), birads=grades))
    (caution,) = data.cautions
    assert list(data.table) == ["a", "b", "c", "birads"] and ": a, birads." in caution
    assert (kept := data.for_task("benign")).cautions and kept.reading == data.reading


@pytest.mark.parametrize("dates", [45300 + M**2, 20240101 + M // 2, "15 Jan 2024"])
def test_a_date_is_no_feature(load, dates):
    assert list(load(noise_table(0)[0].assign(scan_date=dates)).table) == ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(15))
def test_every_column_is_accounted_for(load, seed):
    random = np.random.default_rng(seed)
    pool = {
        "Unnamed: 0": M, "S.No": M + 1, "patient": M // 2, "subject": M // 2, "exam": M, "uuid": M,
        "scanner_id": M % 2, "fold": M % 5, "subset": "train", "class": M >= 20, "note": "ok",
        "spare": np.nan, "mask": "m.png", "pixel_mm": 0.1, "diagnostics_x": 3, "row": M,
        "group": M // 2, "malignant": (M >= 20) * 1, "pathology": np.nan,
    }  # fmt: skip
    chosen = {name: pool[name] for name in random.choice(list(pool), 7, replace=False)}
    data = load(noise_table(seed)[0].assign(**chosen))
    told = [name for line in data.reading for name in line.split(": ", 1)[1].split(", ")]
    assert sorted(told) == sorted([*chosen, "a", "b", "c", "label"])
    assert list(data.table) == ["a", "b", "c"]


def test_birads_letters_keep_their_order(load):
    table = noise_table(0, 6)[0].assign(BIRADS=["5", "3", "4A", "4c", "2", "4b"])
    assert list(load(table).table["BIRADS"].rank()) == [6, 2, 3, 5, 1, 4]


def test_pyradiomics_output(load):
    table = noise_table(0)[0].assign(
        Image=[f"{n}.nrrd" for n in M],
        Mask=[f"{n}_mask.nrrd" for n in M],
        diagnostics_Configuration_Dimensionality="2D",
        original_glcm_MaximumProbability=M**0.5 % 1,
        **{"diagnostics_Mask-original_VoxelNum": 500 + M**2},
    )
    assert list(load(table).table) == ["a", "b", "c", "original_glcm_MaximumProbability"]


@pytest.mark.parametrize(
    ("columns", "groups"),
    [
        ({"patient_id": M // 4, "lesion_id": M % 4}, 10),
        ({"patient_id": M, "lesion_id": 1}, 40),
        ({"Case": M // 10, "sample": M % 10}, 4),
        ({"Case": M, "lesion": M % 3}, 40),
        ({"patient id": M, "patient name": M // 2}, 20),
        ({"study_id": M // 2}, 20),
        ({"scanner_id": M % 3}, 40),
        ({"patient": M, "group": M // 2}, 20),
        ({"group": np.repeat(["control", "study"], 20)}, 40),
        ({"patient": [f"{n // 2:0{n % 2 * 3}}" for n in M]}, 20),
        ({"patient": np.where(M % 4, M.astype(str), "unknown")}, 40),
    ],
)
def test_only_ids_that_tie_rows_make_groups(load, columns, groups):
    data = load(noise_table(0)[0].assign(**columns))
    assert (len(set(data.groups)), list(data.table)) == (groups, ["a", "b", "c"])
    assert all(name in " ".join(data.reading) for name in columns)


def test_two_labels_must_agree(load):
    table = noise_table(0)[0]
    same = table.assign(target=(M >= 20) * 1, pathology=[f"type {n // 10}" for n in M])
    assert "Not used, a second label: target, pathology" in load(same).reading
    backwards = table.assign(diagnosis=table["label"], label=(M < 20) * 1)
    for rivals in table.assign(diagnosis=["B", "M"] * 20), backwards:
        with pytest.raises(bclab.InputError, match="--label label or --label diagnosis"):
            load(rivals)
        data = load(rivals, label="Diagnosis")
        assert (data.classes, list(data.table)) == (("benign", "malignant"), ["a", "b", "c"])


@pytest.mark.parametrize(
    "columns", [{"usage": np.where(M % 2, "Testing", "train")}, {"is_test": M % 2}]
)
def test_a_split_column_is_kept_with_the_cases(load, columns):
    data = load(noise_table(0)[0].assign(**columns, kfold=M % 5))
    assert [case.split for case in data] == ["train", "test"] * 20
    assert list(data.table) == ["a", "b", "c"]


def test_options_forgive_spelling_but_not_unknown_names(load):
    table = noise_table(0)[0].rename(columns={"label": "Final Dx", "c": "c, mm"})
    with pytest.raises(bclab.InputError, match="--label 'Final Dx'"):
        load(table)
    assert list(load(table, label="final_dx", ignore='A, "c, mm"').table) == ["b"]
    with pytest.raises(bclab.InputError, match=r"'dx'.* are a, b, c, mm, Final Dx"):
        load(table, label="dx")
    with pytest.raises(bclab.InputError, match="--label and --ignore both"):
        load(table, label="Final Dx", ignore="final*")


def test_predictions_that_bclab_wrote_load(tmp_path):
    p = np.random.default_rng(0).random(80)
    rows = pd.concat([noise_table(0)[0][["label"]].assign(image=M, group=M, fold=M % 5)] * 2)
    rows = rows.assign(repeat=np.repeat([1, 2], 40), p_benign=1 - p, p_malignant=p)
    write_table(rows.assign(prediction="benign", method="fusion"), tmp_path / "p.csv")
    data = bclab.load(tmp_path / "p.csv")
    assert (len(data), len(set(data.groups))) == (80, 40) and "p_benign" in data.cautions[0]


def test_even_fractions_are_a_row_number_only_where_they_follow_the_classes(load):
    table = noise_table(0, 100)[0].assign(depth=N / 99)
    assert "depth" not in load(table.assign(label=np.where(N < 50, "a", "b"))).table
    assert "depth" in load(table.assign(label=np.where(N % 2, "a", "b"))).table
