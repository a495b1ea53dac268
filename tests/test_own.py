import pickle
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from bclab._util.errors import InputError
from bclab.data.check import check
from bclab.data.folders import list_folder
from bclab.data.images import read_mask
from bclab.data.own import load_path

GREY = np.random.default_rng(0).integers(1, 256, (20, 30), np.uint8)
SPOT = np.pad(np.ones((6, 6), bool), ((4, 10), (4, 20)))


@pytest.fixture
def put(tmp_path):
    def write(name, content=GREY):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content, "utf-8")
        else:
            Image.fromarray(content).save(path)
        return path

    return write


def test_every_file_of_a_folder_is_accounted_for(put, tmp_path):
    for name in "Benign/a.png", "Benign/a1.png", "M/breast_tumor_7.png", "M/x/é.BMP", "loose.png":
        put(name)
    for name in "Benign/a_mask.png", "M/breast_tumor_7_mask.png", "M/gone_mask.png":
        put(name, SPOT)
    put("Benign/A_Tumor2.tif", SPOT[::-1])
    put("Benign/a_other1.png", SPOT)
    put("Benign/a1_mask.png", SPOT & False)
    for name in "M/notes.txt", "M/.DS_Store", "M/._a.png", "__MACOSX/b.png", "M/Thumbs.db":
        put(name, "x")
    data = pickle.loads(pickle.dumps(load_path(tmp_path)))
    check(data)
    assert [(c.name, c.label, len(c.files)) for c in data] == [
        ("Benign/a.png", "benign", 3),
        ("Benign/a1.png", "benign", 2),
        ("M/breast_tumor_7.png", "malignant", 2),
        ("M/x/é.BMP", "malignant", 1),
    ]
    left = {"M/notes.txt", "M/gone_mask.png", "Benign/a_other1.png", "loose.png"}
    assert {entry.name for entry in data.left_out} == left
    assert (data[0].mask == SPOT | SPOT[::-1]).all() and (data[0].image == GREY).all()
    assert (data[1].mask, data[1].facts) == (None, {"empty_mask": "a1_mask.png"})
    assert (data[0].group, data[0].patient) == ("Benign/a.png", None)


def test_masks_in_a_folder_of_their_own(put, tmp_path):
    put("cyst/images/a.png")
    put("cyst/masks/a.png", SPOT)
    (case,) = load_path(tmp_path)
    assert case.label == "cyst" and (case.mask == SPOT).all()


def test_labels_are_optional_only_for_prediction(put, tmp_path):
    image = put("a.png")
    put("a_mask.png", SPOT)
    for source in tmp_path, image, put("list.csv", "image,mask\na.png,a_mask.png"):
        (case,) = load_path(source, labelled=False)
        assert (case.name, case.label, case.mask.sum()) == ("a.png", "", 36)
        with pytest.raises(InputError, match="label"):
            load_path(source)


def test_train_and_test_are_not_classes(put, tmp_path):
    put("train/benign/a.png")
    with pytest.raises(InputError, match="further down, as in train/benign"):
        load_path(tmp_path)


def test_hand_typed_manifest(put):
    for name in "Scans/é 1.png", "Scans/b.png", "Scans/c.png", "Scans/d.png":
        put(name)
    put("m1.png", SPOT)
    put("m2.png", SPOT[::-1])
    data = load_path(
        put(
            "list.csv",
            "My study\n\n Image ;LABEL;Mask;Patient ID;pixel_mm;age\n"
            "scans\\É 1.PNG; B ;m1.png & m2.png;P1;0,07;51\n"
            "C:\\Users\\x\\Scans\\b.png;Malignant;m1.png;p1 ;;60\n"
            "Scans/b.png;M;m2.png;P1\nScans/c.png;benign\nScans/d.png;;;P9\n",
        )
    )
    assert data.table is None
    assert [(c.name, c.label, c.group, c.patient, c.pixel_mm, len(c.files)) for c in data] == [
        ("scans/É 1.PNG", "benign", "P1", "P1", 0.07, 3),
        ("Scans/b.png", "malignant", "P1", "P1", None, 3),
        ("Scans/c.png", "benign", "Scans/c.png", None, None, 1),
    ]
    assert [entry[:2] for entry in data.left_out] == [("Scans/d.png", "no label")]


def test_repeated_ids_in_a_manifest_are_one_group(put):
    rows = "".join(f"{n},{put(f'{name}.png').name},B\n" for n, name in ("1a", "2b", "1c"))
    data = load_path(put("list.csv", "id,image,label\n" + rows))
    assert list(data.groups) == ["a.png", "b.png", "a.png"]


def test_features_or_manifest(put):
    put("a.png")
    features = load_path(put("f.csv", "image,label,group,a,b,c,d,glcm_Id\na.png,B,g,1,2,3,4,5"))
    assert (features.table.shape, features[0].group, features[0].name) == ((1, 5), "g", "a.png")
    assert load_path(put("m.csv", "image,label,patient,age\na.png,B,g,50")).table is None
    with pytest.raises(InputError, match="rename group to patient"):
        load_path(put("either.csv", "image,label,group,age\na.png,B,g,50"))


def test_one_list_holds_the_faults_of_loading_and_of_decoding(put):
    for name in "abcd":
        put(f"{name}.png")
    cut = put("cut.png")
    cut.write_bytes(cut.read_bytes()[:200])
    put("small.png", SPOT[:15])
    put("cutout.png", GREY * SPOT)
    rows = "a.png,B,small.png\ncut.png,M\nsmall.png,M\n"
    decoding = ["small.png: the mask is 30×15", "cut.png: cannot be read", "so a mask and not"]
    with pytest.raises(InputError, match="3 problems") as caught:
        check(load_path(put("list.csv", "image,label,mask\n" + rows)))
    assert all(cause in str(caught.value) for cause in decoding)

    rows += "b.png,B,cutout.png\ngone.png,B\nc.png,B,lost.png\nd.png,B,,-1\na.png,M\n,B\n"
    loading = ["cutout.png: not a mask", "gone.png: no such", "lost.png: no such"]
    loading += ["row 8: pixel_mm", "row 9: a.png is also", "row 10: no image"]
    with pytest.raises(InputError, match="9 problems") as caught:
        load_path(put("list.csv", "image,label,mask,pixel_mm\n" + rows))
    assert all(cause in str(caught.value) for cause in decoding + loading)


def test_busi_as_class_folders(real):
    entries, left_out = list_folder(real("busi") / "Dataset_BUSI_with_GT", labelled=True)
    assert Counter(e.label for e in entries) == {"benign": 437, "malignant": 210, "normal": 133}
    assert (sum(len(entry.masks) > 1 for entry in entries), left_out) == (17, [])
    assert all(read_mask(*e.masks).any() == (e.label != "normal") for e in entries[::40])
