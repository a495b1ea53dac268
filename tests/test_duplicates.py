from collections import Counter
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

import bclab
from bclab._util.errors import InputError
from bclab.data.cases import Case, Dataset
from bclab.data.duplicates import (
    find_duplicates,
    fingerprint,
    fingerprints,
    join_duplicates,
    matches,
)
from bclab.imaging import matching


def scan(seed):
    noise = np.random.default_rng(seed).standard_normal((200, 240))
    return (128 + 250 * ndimage.gaussian_filter(noise, (1.5, 2))).clip(0, 255).astype(np.uint8)


def stack(images):
    return np.array([fingerprint(image) for image in images])


def case(name, group, image, **more):
    return Case(name, "benign", group, partial(np.asarray, image), **more)


def jpeg(image):
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=25)
    return np.asarray(Image.open(file))


def lettered(image, text="RT UOQ\n1.24 cm", at=(70, 80)):
    picture = Image.fromarray(image)
    ImageDraw.Draw(picture).text(at, text, 255, font_size=18)
    return np.asarray(picture)


COPIES = {
    "same": lambda x: x,
    "halved": lambda x: Image.fromarray(x).reduce(2),
    "squashed": lambda x: Image.fromarray(x).resize((150, 300)),
    "cropped": lambda x: x[40:, 15:-45],
    "padded": lambda x: np.pad(x, 30),
    "recompressed": jpeg,
    "annotated": lettered,
    "gamma": lambda x: (x / 255) ** 0.5,
    "sixteen bits": lambda x: x.astype(np.uint16) * 16 + 1000,
    "mirrored": np.fliplr,
    "next frame": lambda x: 0.7 * np.roll(x, 4, axis=1) + 0.3 * scan(99),
    "several": lambda x: jpeg(lettered(x)[10:-20, :30:-1] // 2),
}


@pytest.mark.parametrize("change", COPIES)
def test_a_copy_is_found_among_strangers(change):
    images = [scan(0), scan(1), scan(2), COPIES[change](scan(1))]
    assert find_duplicates([case(str(i), "", x) for i, x in enumerate(images)]) == [(1, 3)]


@pytest.mark.parametrize("mirrored", [False, True])
def test_alignment_recovers_a_known_crop(mirrored):
    crop = scan(0)[40:, :180]
    a, b = stack([scan(0), np.fliplr(crop) if mirrored else crop])
    affine = matching.align(matching.landmarks(a), matching.landmarks(b))
    for row, column in [(60, 20), (190, 170), (100, 90)]:
        there = (row - 40) / 160, 1 - column / 180 if mirrored else column / 180
        here = [128 * row / 200 - 0.5, 128 * column / 240 - 0.5, 1]
        assert affine @ here == pytest.approx(128 * np.array(there) - 0.5, abs=0.7)


def framed(seed):
    screen = np.pad(scan(seed), ((50, 50), (80, 80)))
    for left in (2, 322):
        screen = lettered(screen, "FR 32 Hz\nGn 54 dB\nDR 69 C2\n" * 5, (left, 0))
    return screen


def silhouette(seed):
    rows, columns = np.ogrid[-100:100, :240]
    thickness = np.sqrt(np.maximum(1 - (rows / 90) ** 2 - (columns / 150) ** 2, 0))
    return thickness * (900.0 + scan(seed))


def layered(seed):
    return scan(seed) + 3.0 * scan(99)[:, :1]


@pytest.mark.parametrize("draw", [framed, silhouette, layered])
def test_what_all_images_share_joins_none_and_hides_no_copy(draw):
    images = [*map(draw, range(10)), draw(4)[6:, :-8]]
    assert matches(stack(images)) == [(4, 10)]


def test_flat_images_match_nothing():
    sizes = [(1, 1), (50, 70), (333, 517)]
    prints = stack(np.full(size, level) for size in sizes for level in (0, 0.1, 77, 77, 65535))
    assert matches(prints) == matches(prints, prints) == []


def test_images_without_landmarks_match_only_their_equals():
    ramp = np.arange(6).reshape(2, 3)
    assert matches(stack([ramp, ramp.T, ramp, np.eye(2)])) == [(0, 2)]


def test_stored_fingerprints_flag_every_shared_case(tmp_path):
    np.save(tmp_path / "train.npy", stack([scan(0), scan(1), jpeg(scan(1)), scan(2), scan(2)]))
    train = np.load(tmp_path / "train.npy")
    new = stack([scan(7), scan(2), scan(1)[20:], jpeg(scan(7))])
    assert matches(new, train) == [(1, 3), (1, 4), (2, 1), (2, 2)]
    assert matches(train, new) == [(1, 2), (2, 2), (3, 1), (4, 1)]
    assert matches(new[:0], train) == matches(train, new[:0]) == matches(new[:0]) == []


def test_many_copies_end_in_one_group_for_bounded_work():
    crops = [scan(0)[i % 8 * 3 :, i // 8 * 3 :] for i in range(48)]
    prints = np.concatenate([stack(crops), np.repeat(stack([scan(0)]), 500, axis=0)])
    pairs, groups = matches(prints), DisjointSet(range(len(prints)))
    for pair in pairs:
        groups.merge(*pair)
    assert groups.n_subsets == 1
    assert len(pairs) <= 48 * matching.PARTNERS + 500


def test_groups_merge_through_patients_whatever_the_order():
    cases = (
        case("a", "p3", scan(0)),
        case("b", "p2", jpeg(scan(0))),
        case("c", "p2", scan(1)),
        case("d", "p1", scan(1)),
        case("e", "p0", scan(2)),
    )
    joined, pairs = join_duplicates(Dataset("own", cases))
    assert list(joined.groups) == ["p1", "p1", "p1", "p1", "p0"]
    assert pairs == [("a", "b"), ("c", "d")]
    assert list(join_duplicates(Dataset("own", cases[::-1]))[0].groups) == list(joined.groups[::-1])


def test_lesions_of_one_image_are_joined_but_not_listed(tmp_path):
    cases = tuple(
        case(name, name, scan(0), files=(tmp_path / "film.png",), box=(top, 0, top + 9, 9))
        for name, top in [("a", 0), ("b", 50)]
    )
    joined, pairs = join_duplicates(Dataset("own", cases))
    assert (list(joined.groups), pairs) == (["a", "a"], [])


def test_identical_rows_of_a_table_are_duplicates():
    table = pd.DataFrame({"x": [0.0, 1, -0.0, 1, 1 + 1e-12], "y": [2, np.nan, 2, -np.nan, np.nan]})
    cases = tuple(Case(name, "benign", name) for name in "abcde")
    dataset = Dataset("rows", cases, table=table)
    joined, pairs = join_duplicates(dataset)
    assert (list(joined.groups), pairs) == (list("ababe"), [("a", "c"), ("b", "d")])
    reordered = Dataset("new", cases[4:], table=table.loc[4:, ["y", "x"]])
    assert matches(fingerprints(reordered), fingerprints(dataset)) == [(0, 4)]
    with pytest.raises(InputError, match="rows of a table"):
        matches(stack([scan(0)]), fingerprints(dataset))
    with pytest.raises(InputError, match="5 cases but 1 fingerprints"):
        join_duplicates(dataset, fingerprints(reordered))


@pytest.mark.parametrize("prints", [np.zeros((128, 128), np.uint8), np.zeros((2, 128, 128))])
def test_what_is_no_stack_of_fingerprints_is_refused(prints):
    with pytest.raises(InputError, match="stack of uint8"):
        matches(prints)


def test_published_duplicates_of_busi_are_found(real):
    real("busi")
    cases = [c for c in bclab.load("busi").uncurated() if c.label == "normal"]
    sizes, groups = Counter(c.group for c in cases), DisjointSet(range(len(cases)))
    for i, j in find_duplicates(cases):
        assert cases[i].group == cases[j].group
        groups.merge(i, j)
    assert groups.n_subsets == len(sizes) < len(cases)
