import pickle
import re
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bclab._util.errors import InputError
from bclab.data import own
from bclab.data.cases import LeftOut
from bclab.data.check import check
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
    assert (data[1].mask, data[1].facts["empty_mask"]) == (None, "a1_mask.png")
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


@pytest.fixture
def tree(put, tmp_path):
    """Images, and masks, for 2 classes of 8 patients with 2 images each, placed by patterns."""

    def grow(image, mask=None, classes=("benign", "malignant")):
        for n in range(32):
            said = {"c": classes[n // 16], "p": n // 2, "n": n, "k": n % 2}
            said["s"] = ("train", "train", "val", "test")[n // 2 % 4]
            put(image.format(**said))
            if mask:
                put(mask.format(**said), SPOT)
        return tmp_path

    return grow


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{s}/{c}/{n}.png", "{s}/{c}/{n}_mask.png"),
        ("{c}/{s}/{n}.png", "{c}/{s}/masks/{n}.png"),
        ("images/{s}/{c}/{n}.png", "masks/{s}/{c}/{n}.png"),
        ("{s}_images/{c}/{n}.png", "{s}_masks/{c}/{n}.png"),
        ("{s}_{c}/{n}.png", "{s}_{c}/{n}_seg.png"),
        ("Breast cancer set/{s} set/{c}/{n}.png", "Breast cancer set/GT/{n}.png"),
    ],
)
def test_a_split_is_kept_and_is_no_class(tree, image, mask):
    data = load_path(tree(image, mask, ("healthy", "cancer")))
    assert (data.classes, data.region, data.left_out) == (("healthy", "cancer"), "mask", ())
    for case in data:
        n = int(case.files[0].stem)
        assert case.label == ("healthy", "cancer")[n // 16] and len(case.files) == 2
        assert case.split == ("train", "train", "validation", "test")[n // 2 % 4]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{c}/{p}_{k}.png", "masks/{c}/{p}_{k}.png"),
        ("Images/{c}/{n}.png", "Ground Truth/{c}/{n}_mask.png"),
        ("{c}/{n}.png", "{c}_masks/{n}.png"),
        ("{c}/{n}.png", "masks/{n}.png"),
        ("{c}/img/{n}.png", "{c}/labels/{n}.png"),
        ("{c}/{n}.png", "{c}/mask_{n}.png"),
        ("{c}/{c}/{n}_image.png", "{c}/{c}/{n}_mask.png"),
        ("{c}/{n}.png", "{c}/{n}-MASK.png"),
        ("{c}/{n}.png", "{c}/{n} segmentation.tif"),
        ("{c}/P{p}/{k}.png", "{c}/P{p}/{k}_roi.png"),
    ],
)
def test_an_image_finds_its_mask_in_a_folder_and_alone(tree, image, mask):
    data = load_path(tree(image, mask))
    assert (len(data), data.classes, data.region) == (32, ("benign", "malignant"), "mask")
    assert len({case.files[1] for case in data}) == 32
    for case in data.cases[::9]:
        assert load_path(case.files[0], labelled=False)[0].files == case.files


@pytest.mark.parametrize(
    ("image", "classes"),
    [
        ("{c}/P{p}/{k}.png", ("benign", "malignant")),
        ("patient {p}/{c}/{k}.png", ("benign", "malignant")),
        ("{s}/{c}/70{p}/CC/{k}.png", ("cyst", "solid")),
        ("{c}/SOB_14-2{p}AB/{k}00X/a.png", ("benign", "malignant")),
        ("102{p}/{c}/{k}.png", ("0", "1")),
    ],
)
def test_patient_folders_above_or_below_the_classes_are_groups(tree, image, classes):
    data = load_path(tree(image, classes=classes))
    assert data.classes == classes and set(Counter(data.groups).values()) == {2}


def settled(source, option, **options):
    """Load a source that stops, with the option that the message offers."""
    with pytest.raises(InputError) as caught:
        load_path(source, **options)
    offer = re.search(rf"--{option} ('[^']+'|\S+[^\s.,])", str(caught.value))
    return load_path(source, **options, **{option: shlex.split(offer[1])[0]})


@pytest.mark.parametrize("image", ["{c}/room {k}/{n}.png", "clinic {k}/{c}/{n}.png"])
def test_a_level_in_doubt_stops_until_it_is_named(tree, image):
    root = tree(image)
    assert len(set(settled(root, "ignore", labelled=False).groups)) == 32
    assert {case.patient[-1] for case in settled(root, "patient")} == {"0", "1"}


@pytest.mark.parametrize("image", ["{s}/{n}.png", "P{p}/{k}.png", "jpeg/1.3.6.{p}/{k}.jpg"])
def test_folders_that_are_no_classes_are_refused_unless_labels_are_optional(tree, image):
    with pytest.raises(InputError, match="no class folders"):
        load_path(root := tree(image))
    assert set(load_path(root, labelled=False).labels) == {""}


def test_class_folders_at_two_depths_are_the_same_classes(tree):
    tree("Original/{c}/{n}.png")
    data = settled(tree("Augmented/{c}/{n}.png"), "ignore")
    assert Counter(data.labels) == {"benign": 32, "malignant": 32}


def test_kaggles_copy_of_cbis_ddsm_is_named(tree, put):
    put("csv/dicom_info.csv", "file_path,image_path")
    with pytest.raises(InputError, match="Kaggle's copy of CBIS-DDSM"):
        load_path(tree("jpeg/1.3.6.{p}/1-{k}.jpg"))


@pytest.mark.parametrize(
    "name",
    ["benign/3_mask.nrrd", "benign/3.nii.gz", "benign/3.json", "Annotations/3.xml", "benign/3.txt",
     "_annotations.coco.json", "masks/3.npy", "benign/3_mask.gif"],
)  # fmt: skip
def test_outlines_that_would_not_be_used_stop_the_load(tree, put, name):
    root = tree("{c}/{n}.png")
    put("benign/4.txt", "Seen by Dr A.")
    put("dataset.json", "{}")
    assert len(load_path(root).left_out) == 2
    put(name, "0 0.51 0.42 0.1 0.2")
    data = settled(root, "ignore")
    assert len(data) == 32 and name in {entry.name for entry in data.left_out}


def test_a_misnamed_mask_stops_the_load(tree):
    root = tree("{c}/{n}.png", "{c}/{n}_mask.png")
    (root / "benign/3_mask.png").rename(root / "benign/03_mask.png")
    assert settled(root, "ignore").region == "none"


def test_options_name_folders_and_kinds_of_file(tree, put):
    root = tree("Bilder/{c}/{n}.png", "Umrisse/{c}/{n}.png")
    put("Old Scans/a.png")
    put("Bilder/benign/b.jpg")
    data = load_path(root, image="bilder", mask="umrisse", ignore="oldscans, JPG")
    assert (len(data), data.region) == (32, "mask")
    assert "Not used, as asked: .jpg (1), Old Scans (1)" in data.reading
    with pytest.raises(InputError, match=r"Nothing fits --ignore 'new'.*Bilder"):
        load_path(root, ignore="new")


def test_what_opening_finds_is_counted_and_grouped(tree, put, monkeypatch):
    def open_case(entry, real=own.open_case):
        n = int(entry.image.stem)
        facts = {"study_uid": f"1.2.{n // 4}", "notes": ("cut short",) * (n < 5)}
        case = replace(real(entry)[0], facts=facts)
        return LeftOut(entry.name, "a report") if n == 0 else case, []

    monkeypatch.setattr(own, "open_case", open_case)
    put("benign/dicomdir", "\0" * 128 + "DICM")
    data = load_path(tree("{c}/{n}.png"))
    assert (len(data), len(set(data.groups))) == (31, 8)
    assert [entry.name for entry in data.left_out] == ["benign/dicomdir", "benign/0.png"]
    assert "Noted of 4 images: cut short" in data.reading


@pytest.fixture
def listed(tree):
    """A manifest of `tree`, with more columns, each a function of the row."""
    root = tree("{n}.png", "m/{n}.png")

    def write(**columns):
        columns = {"image": "{}.png".format, "label": lambda n: "BM"[n // 16], **columns}
        rows = [list(columns), *([str(cell(n)) for cell in columns.values()] for n in range(32))]
        (root / "list.csv").write_text("\n".join(map(";".join, rows)), "utf-8")
        return root / "list.csv"

    return write


@pytest.mark.parametrize("header", ["segmentation", "Umriss"])
def test_masks_under_another_header_stop_until_named(listed, header):
    path = listed(**{header: "m/{}.png".format})
    assert settled(path, "mask").region == "mask" and settled(path, "ignore").region == "none"


@pytest.mark.parametrize(
    "columns",
    [
        {"roi": "{}.nrrd".format},
        dict.fromkeys(["xmin", "ymin", "xmax", "ymax"], lambda n: n * 7 % 5),
        dict.fromkeys(["center_x", "center_y", "radius"], lambda n: n * 7 % 5),
        {"where": "[{}, 3, 10, 12]".format},
        {"bbox": "{} 3 10 12".format},
        {"p_malignant": lambda n: n / 40},
        {"AI probability": "{}%".format},
        {"Hospital No": lambda n: 7000 + n // 2},
        {"who": lambda n: f"H{n // 2}"},
    ],
)
def test_what_a_manifest_would_not_use_stops_the_load(listed, columns):
    reading = settled(listed(**columns), "ignore").reading
    assert f"Not used, as asked: {', '.join(columns)}" in reading


def test_a_manifests_harmless_columns_are_named(listed):
    random = np.random.default_rng(0)
    columns = {
        **dict.fromkeys(["age", "width", "height"], lambda n: random.integers(30, 80)),
        "BI-RADS": lambda n: random.choice(["2", "4a"]),
        "annotation": lambda n: "calipers",
        "source_file": "IMG_{}.dcm".format,
    }
    written = dict.fromkeys(["lesion_score", "malignancy_score"], lambda n: n / 40)
    data = load_path(listed(**columns, **written, subset=lambda n: ("Train", "VAL")[n % 2]))
    assert data.reading[-2:] == (
        "Not used, written by bclab: lesion_score, malignancy_score",
        f"Not used: {', '.join(columns)}",
    )
    assert [case.split for case in data] == ["train", "validation"] * 16


def test_images_under_another_header_stop_until_named(listed):
    path = listed(age=lambda n: 40.5 + n % 7)
    path.write_text(path.read_text("utf-8").replace("image", "Bild"), "utf-8")
    assert settled(path, "image").table is None and list(settled(path, "ignore").table) == ["age"]


def test_lesions_numbered_in_each_patient_are_no_group(listed):
    path = listed(patient=lambda n: n // 2, lesion_id=lambda n: n % 2 + 1)
    assert len(set(load_path(path).groups)) == 16


def test_busi_as_class_folders(real):
    data = load_path(real("busi") / "Dataset_BUSI_with_GT")
    assert Counter(data.labels) == {"benign": 437, "malignant": 210, "normal": 133}
    assert (sum(len(case.files) > 2 for case in data), data.left_out) == (17, ())
    assert all((case.read_mask is None) == (case.label == "normal") for case in data)


def test_breasts_own_spreadsheet(real):
    data = settled(next(real("breast-usg").glob("*.xlsx")), "label")
    assert Counter(data.labels) == {"benign": 154, "malignant": 98, "normal": 4}
    assert data.for_task("benign-malignant").region == "mask"
