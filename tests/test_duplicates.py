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
from bclab.imaging.landmarks import landmarks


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
    affine = next(matching.align(landmarks(a), landmarks(b)))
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


def test_images_without_landmarks_match_only_their_equals_in_any_pose():
    ramp = np.arange(6).reshape(2, 3)
    images = [ramp, ramp**2, ramp, np.eye(2), np.rot90(ramp), ramp[::-1]]
    assert matches(stack(images)) == [(0, 2), (0, 4), (0, 5)]


def noise(rng, shape, grain):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), grain)
    return (128 + 40 * field / field.std()).clip(0, 255).astype(np.uint8)


def mammogram(rng):
    rows, columns = np.ogrid[-150:150, :200]
    thickness = np.sqrt(np.maximum(1 - (rows / 135) ** 2 - (columns / 170) ** 2, 0))
    return (thickness * (110 + 0.4 * noise(rng, thickness.shape, 2.5))).astype(np.uint8)


DRAWINGS = {
    "speckle": partial(noise, shape=(200, 260), grain=(1, 2)),
    "twice as wide": partial(noise, shape=(150, 300), grain=2),
    "white noise": partial(noise, shape=(128, 128), grain=0),
    "smooth patch": partial(noise, shape=(64, 64), grain=2.5),
    "mammogram": mammogram,
}
ROTATIONS = {
    "black corners": lambda x, angle: np.asarray(Image.fromarray(x).rotate(angle)),
    "nearest corners": partial(ndimage.rotate, reshape=False, order=1, mode="nearest"),
    "reflected corners": partial(ndimage.rotate, reshape=False, order=1, mode="reflect"),
    "expanded": ndimage.rotate,
}


def saved(image, rng):
    """In any of the eight poses, perhaps resized, and as JPEG."""
    picture = Image.fromarray(np.rot90(image[:: rng.choice([1, -1])], rng.integers(4)))
    file = BytesIO()
    (picture.resize((224, 224)) if rng.random() < 0.5 else picture).save(file, "JPEG")
    return np.asarray(Image.open(file))


def linked(count, pairs):
    groups = DisjointSet(range(count))
    for pair in pairs:
        groups.merge(*pair)
    return sorted(map(sorted, groups.subsets()))


@pytest.mark.parametrize("drawing", DRAWINGS)
def test_every_flip_and_quarter_turn_is_found(drawing):
    rng = np.random.default_rng(1)
    image, stranger = DRAWINGS[drawing](rng), DRAWINGS[drawing](rng)
    poses = [np.rot90(x, k) for x in (image, image.T) for k in range(4)]
    copies = stack(jpeg(x[1:]) for x in poses)
    assert matches(copies, stack([stranger, image])) == [(i, 1) for i in range(8)]


@pytest.mark.parametrize("rotation", ROTATIONS)
@pytest.mark.parametrize("drawing", DRAWINGS)
def test_rotated_copies_find_their_original_and_without_it_each_other(drawing, rotation):
    rng, rotate = np.random.default_rng(2), ROTATIONS[rotation]
    images = [DRAWINGS[drawing](rng) for _ in range(5)]
    angles = [(30, -30), (-30, 8), (30, -17), *rng.uniform(-30, 30, (2, 2))]
    copies = stack(
        saved(rotate(x, angle), rng) for x, two in zip(images, angles, strict=True) for angle in two
    )
    assert matches(copies, stack(images)) == [(i, i // 2) for i in range(10)]
    assert matches(copies) == [(i, i + 1) for i in range(0, 10, 2)]


def test_a_rotated_copy_may_be_shifted_and_zoomed_too():
    crops = [ndimage.rotate(scan(i), 40 - 25 * i, reshape=False)[35:, :-45] for i in range(4)]
    assert matches(stack(crops), stack(map(scan, range(12)))) == [(i, i) for i in range(4)]


@pytest.mark.parametrize("grain", [0, 1.5])
def test_one_outline_with_other_texture_is_no_copy_in_any_pose(grain):
    rng = np.random.default_rng(3)
    distance = np.hypot(*np.ogrid[-48:48, -48:48])
    shapes = [120.0 * (distance < 25), 150 * np.exp(-((distance / 25) ** 2))]
    images = [shape + 0.15 * noise(rng, shape.shape, grain) for shape in shapes * 5]
    breast = [mammogram(rng)[:, ::side] for side in (1, -1) * 3]
    assert matches(stack(images + breast)) == []


def test_clusters_of_copies_that_fill_their_shortlists_end_in_one_group():
    rng = np.random.default_rng(4)
    turned = [ndimage.rotate(scan(0), angle, reshape=False) for angle in (-25, 25)]
    images = [x + rng.normal(0, 1, x.shape) for x in turned for _ in range(20)]
    copies, strangers = stack(images), stack(map(scan, range(1, 21)))
    groups = linked(60, matches(np.concatenate([copies, strangers])))
    assert groups == [list(range(40)), *([i] for i in range(40, 60))]
    test = np.concatenate([copies[:20], strangers[:10]])
    train = np.concatenate([copies[20:], strangers[10:]])
    assert {i for i, _ in matches(test, train)} == set(range(20))


def test_order_changes_no_pair_even_at_the_threshold():
    rng = np.random.default_rng(5)
    blends = [
        w * scan(i) + (1 - w) * scan(50 + i) for i, w in enumerate(np.linspace(0.42, 0.54, 12))
    ]
    prints = stack([*map(scan, range(12)), *blends])
    pairs = matches(prints)
    assert 0 < len(pairs) < 12
    for order in (np.arange(24)[::-1], rng.permutation(24)):
        assert sorted(tuple(sorted(order[list(p)])) for p in matches(prints[order])) == pairs


def test_pairs_compared_grow_with_the_images_not_their_square(monkeypatch):
    compared = []
    monkeypatch.setattr(matching, "same_scene", lambda *pair: compared.append(pair))
    matches(stack(map(scan, range(60))))
    assert 60 <= len(compared) <= 60 * matching.PARTNERS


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
    pairs = matches(prints)
    assert len(linked(len(prints), pairs)) == 1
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
