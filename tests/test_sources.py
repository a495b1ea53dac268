import pickle
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_breast_cancer

from bclab._util.errors import InputError
from bclab.data.cases import Dataset
from bclab.data.catalogue import PUBLIC
from bclab.data.sources import NAMES, load, load_or_phantom, present

FETCHED = [name for name in NAMES if name != "wdbc" and not name.startswith("phantom")]


def reasons(dataset):
    return sorted(Counter(entry.reason for entry in dataset.left_out).values())


def test_wdbc_labels_are_the_right_way_round():
    wdbc = load("wdbc")
    assert Counter(wdbc.labels) == {"benign": 357, "malignant": 212}
    assert list(wdbc.table) == list(load_breast_cancer().feature_names)
    # UCI's first row: id 842302, M, 17.99.
    assert (wdbc[0].label, wdbc.table.iloc[0, 0]) == ("malignant", 17.99)


def test_an_unknown_source_lists_the_names():
    for source in "bussi", "busi:train", "":
        with pytest.raises(InputError, match="wdbc, busi, breast-usg"):
            load(source)
    with pytest.raises(InputError, match="not int"):
        load(3)
    with pytest.raises(InputError, match="auto, real, phantom"):
        load_or_phantom("busi", "fake")


@pytest.mark.parametrize("name", FETCHED)
def test_a_missing_set_is_refused_or_replaced(name):
    assert not present(name)
    with pytest.raises(InputError, match=f"bclab fetch {name.partition(':')[0]}`"):
        load_or_phantom(name, "real")
    phantom = load_or_phantom(name)
    assert phantom.phantom and phantom.name.startswith("phantom-")
    assert [case.name for case in load(phantom.name)] == [case.name for case in phantom]


def test_stand_ins_differ():
    assert len({load_or_phantom(name).name for name in FETCHED}) == len(FETCHED)


@pytest.mark.parametrize("data", ["auto", "real", "phantom"])
def test_other_sources_are_always_themselves(data, tmp_path):
    own = Dataset("own", ())
    assert load_or_phantom(own, data) is own
    assert not load_or_phantom("wdbc", data).phantom
    assert load_or_phantom("phantom-mammogram", data).name == "phantom-mammogram"
    table = load("wdbc").table.assign(label=load("wdbc").labels)
    table.to_csv(tmp_path / "mine.csv", index=False)
    assert len(load_or_phantom(str(tmp_path / "mine.csv"), data)) == 569


def test_an_incomplete_or_damaged_set_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("BCLAB_DATA", str(tmp_path))
    (tmp_path / "mias").mkdir()
    (tmp_path / "mias/Info.txt").write_bytes(b"mdb001 G\n")
    for number in range(1, 322):
        (tmp_path / f"mias/mdb{number:03}.pgm").touch()
    assert not present("mias")
    with pytest.raises(InputError, match=r"incomplete.*1 of 322"):
        load("mias")
    (tmp_path / "mias/mdb322.pgm").touch()
    with pytest.raises(InputError, match="not as published"):
        load("mias")


@pytest.mark.parametrize("name", ["busi", "breast-usg", "mias", "cbis-ddsm-800"])
def test_real_sets_match_their_stand_ins_and_pickle(real, name):
    folder = real(name)
    for download in PUBLIC[name].downloads:
        assert {p: len(list(folder.glob(p))) for p in download.gives} == download.gives
    dataset, phantom = load_or_phantom(name), load_or_phantom(name, "phantom")
    assert (dataset.name, dataset.phantom, phantom.phantom) == (name, False, True)
    assert (dataset.classes, dataset.region) == (phantom.classes, phantom.region)
    assert dataset[0].facts.keys() == phantom[0].facts.keys()
    assert len({case.name for case in dataset}) == len(dataset)
    assert all(case.group.startswith(f"{name}/") for case in dataset)
    assert all(path.is_file() for case in dataset for path in case.files)
    assert np.array_equal(pickle.loads(pickle.dumps(dataset))[0].image, dataset[0].image)


@pytest.mark.parametrize(
    ("name", "case", "mode"),
    [("busi", "benign (13)", "RGB"), ("breast-usg", "case001", "RGBA"), ("mias", "mdb001", "L")],
)
def test_published_forms_give_the_converted_pixels(real, name, case, mode):
    real(name)
    case = load(name).uncurated()[case]
    with Image.open(case.files[0]) as picture:
        if picture.mode != mode:
            pytest.skip("this copy is converted")
        assert np.array_equal(case.image, picture.convert("L"))


def test_busi(real):
    real("busi")
    busi = load("busi")
    everything = busi.uncurated()
    assert (len(busi), reasons(busi)) == (684, [7, 19, 70])
    assert Counter(everything.labels) == {"benign": 437, "malignant": 210, "normal": 133}
    assert (len(set(everything.groups)), len(set(busi.groups))) == (587, 587 - 58)
    assert all((case.read_mask is None) == (case.label == "normal") for case in everything)
    one, other = everything["benign (433)"], everything["malignant (145)"]
    assert one.group == other.group and one.group not in busi.groups
    several = [case for case in everything if len(case.files) > 2]
    assert len(several) == 17
    for case in several:
        parts = [np.array(Image.open(path).convert("L")) > 127 for path in case.files[1:]]
        assert np.array_equal(case.mask, np.any(parts, axis=0))


def test_breast_usg(real):
    real("breast-usg")
    breast = load("breast-usg")
    assert Counter(breast.labels) == {"benign": 154, "malignant": 98, "normal": 4}
    assert breast.for_task("benign-malignant").region == "mask"
    assert [path.name for path in breast["case140"].files] == ["case140.png", "case140_tumor.png"]
    assert {case.facts["birads"] for case in breast} == {"1", "2", "3", "4a", "4b", "4c", "5"}
    # A linear probe is about 40 mm wide.
    assert 30 < np.median([c.pixel_mm * c.image.shape[1] for c in breast.cases[:20]]) < 60


def test_mias(real):
    real("mias")
    mias = load("mias")
    assert Counter(mias.labels) == {"normal": 207, "benign": 68 - 2, "malignant": 51}
    assert {entry.name[3:] for entry in mias.left_out} == {"059", "212", "214", "216", "233", "245"}
    assert mias["mdb001"].patient == mias["mdb002"].patient != mias["mdb003"].patient
    assert (mias["mdb144-1"].label, mias["mdb144-2"].label) == ("benign", "malignant")
    assert mias["mdb028"].box == (709 - 56, 338 - 56, 709 + 57, 338 + 57)
    # That mass is bright, and the place that a top origin would give is not.
    film = mias["mdb028"].image
    assert film[699:719, 328:348].mean() > film[304:324, 328:348].mean() + 20


def test_cbis_ddsm(real):
    real("cbis-ddsm-800")
    both, train, test = (load(f"cbis-ddsm-800{part}") for part in ("", ":train", ":test"))
    assert Counter(both.labels) == {"benign": 904, "malignant": 774}
    assert (len(train), len(test), test.name) == (1304, 374, "cbis-ddsm-800:test")
    assert set(train.groups) ^ set(test.groups) == set(both.groups)
    assert len({entry.name.partition("-")[0] for entry in both.left_out}) == 8
    assert len(both) + len(both.left_out) == 1318 + 378
    assert all(0 <= c.box[0] < c.box[2] <= 800 and 0 <= c.box[1] < c.box[3] <= 800 for c in both)


@pytest.mark.parametrize("option", ["image", "mask", "label", "patient", "ignore", "features"])
def test_an_option_that_fits_nothing_is_an_error(option):
    for source in "wdbc", load("wdbc"):
        with pytest.raises(InputError, match=f"Nothing fits --{option} 'x'"):
            load(source, **{option: "x"})
    with pytest.raises(InputError, match=f"{option} must be"):
        load("wdbc", **{option: 3})
