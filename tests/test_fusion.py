"""What fusion's features must ignore, what they must see, and the method as a whole."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from skimage.measure import find_contours

import bclab
from bclab._util.errors import InputError
from bclab.features.extractor import Sample
from bclab.features.fusion import FusionFeatures, outline, texture
from bclab.imaging import views
from bclab.imaging.arrays import bounding_box, resize
from bclab.methods import fusion

FAMILIES = tuple(fusion.WEIGHTS)
DOWN, ACROSS = np.indices((200, 240)) - np.array([90, 120])[:, None, None]
OVAL = np.hypot(DOWN / 25, ACROSS / 40) < 1
# Unrelated lesions lie 1.1 deviations apart. Local patterns are the least steady: on phantoms
# they hold little but speckle.
LITTLE = pd.Series(dict.fromkeys(FAMILIES, 0.3) | {"shape": 0.1, "margin": 0.15, "lcp": 0.7})


def describe(image, mask, region="mask"):
    return pd.Series(FusionFeatures(region).describe(Sample(image, mask)))


def scan(mask=OVAL):
    return np.where(mask, 30, 120) + np.random.default_rng(0).normal(0, 5, mask.shape)


@pytest.fixture(scope="module")
def lesions():
    return bclab.load("phantom-ultrasound-b").for_task("benign-malignant")


@pytest.fixture(scope="module")
def moved(lesions):
    """How far a change moves each family: its mean shift, in deviations between lesions."""
    pairs = [(case.image, case.mask) for case in lesions.cases[:12]]
    before = pd.DataFrame([describe(*pair) for pair in pairs])

    def measure(change):
        after = pd.DataFrame([describe(*change(*pair)) for pair in pairs[:3]])
        shift = ((after - before[:3]).abs() / before.std()).mean()
        return shift.groupby(lambda name: name.partition("_")[0]).mean()

    return measure


def calipers(image, mask):
    picture = Image.fromarray(image)
    pen, (top, left, bottom, right) = ImageDraw.Draw(picture), bounding_box(mask)
    y, x = (top + bottom) // 2, (left + right) // 2
    for row, column in (top, x), (bottom, x), (y, left), (y, right):
        pen.line([column - 5, row, column + 5, row], 255, 2)
        pen.line([column, row - 5, column, row + 5], 255, 2)
    pen.text((left, bottom + 6), "LT 10:00", 255)
    return np.asarray(picture), mask


def redrawn(mask, corners, shake):
    points = max(find_contours(mask, 0.5), key=len)
    points = points[np.linspace(0, len(points), corners, endpoint=False).astype(int)]
    points += (points - points.mean(axis=0)) * shake * (-1) ** np.arange(corners)[:, None]
    picture = Image.new("1", mask.shape[::-1])
    ImageDraw.Draw(picture).polygon([(x + 0.5, y + 0.5) for y, x in points], 1)
    return np.asarray(picture)


def test_gain_and_bit_depth_change_nothing(moved):
    assert moved(lambda image, mask: (0.37 * image + 20, mask)).max() < 0.005
    assert moved(lambda image, mask: (257 * image.astype(np.uint16), mask)).max() < 0.005


@pytest.mark.parametrize("factor", [0.8, 2, 6])
def test_image_size_changes_little(moved, factor):
    def resized(image, mask):
        shape = round(factor * image.shape[0]), round(factor * image.shape[1])
        picture = Image.fromarray(image).resize(shape[::-1], Image.Resampling.LANCZOS)
        return np.asarray(picture), resize(mask, shape) > 0.5

    shifts = moved(resized)
    assert (shifts < LITTLE[shifts.index]).all(), shifts


def test_marks_change_little_because_they_are_erased(moved, monkeypatch):
    erased = moved(calipers)
    monkeypatch.setattr(views, "inpaint_annotations", lambda image: image)
    kept = moved(calipers)
    assert erased.mean() < 0.2 and erased.mean() < kept.mean() / 3


def test_speckle_is_not_taken_for_marks():
    speckle = np.random.default_rng(0).rayleigh(40, (200, 200)).astype(np.float32)
    assert np.mean(views.inpaint_annotations(speckle) != speckle) < 0.02


@pytest.mark.parametrize(("corners", "shake"), [(20, 0), (60, 0.08)])
def test_outline_style_changes_little(moved, corners, shake):
    shifts = moved(lambda image, mask: (image, redrawn(mask, corners, shake)))
    assert (shifts < LITTLE[shifts.index]).all(), shifts


@pytest.mark.parametrize("region", ["mask", "box"])
def test_an_oval_has_its_own_proportions(region):
    found = describe(scan(), OVAL, region)
    assert np.exp(found["shape_depth_to_width"]) == pytest.approx(25 / 40, abs=0.01)
    assert np.exp(found["shape_traced_elongation"]) == pytest.approx(40 / 25, abs=0.05)
    assert found["margin_given_coarse_edge_square"] > 0.95


def test_lobes_are_read_from_the_pixels_and_not_from_the_mask():
    lobed = np.hypot(DOWN / 25, ACROSS / 40) < 1 + 0.25 * np.cos(
        5 * np.arctan2(DOWN / 25, ACROSS / 40)
    )
    name = "shape_traced_lobes_4_5"
    plain = describe(scan(), OVAL)[name]
    assert describe(scan(lobed), OVAL)[name] > plain + 2
    assert describe(scan(), lobed)[name] < plain + 0.5


def test_a_shadow_and_an_enhancement_have_opposite_signs():
    behind = (DOWN > 0) & (abs(ACROSS) < 35) & ~OVAL
    dark, bright = (
        describe(scan() + step * behind, OVAL)["echo_enhancement"] for step in (-50, 50)
    )
    assert dark < -0.2 and bright > 0.2


def test_shearlets_tell_rings_from_spokes():
    radius, angle = np.hypot(outline.Y, outline.X), np.arctan2(outline.Y, outline.X)
    zone = {"ring": abs(radius - 1) < 0.2}
    assert texture.shearlet_features(np.cos(48 * radius), zone)["S3_ring_concentric"] > 0.8
    assert texture.shearlet_features(np.cos(48 * angle), zone)["S3_ring_concentric"] < -0.8


def test_only_the_largest_lesion_counts():
    two = OVAL | (np.hypot(DOWN - 70, ACROSS - 90) < 8)
    assert np.allclose(describe(scan(), two), describe(scan(), OVAL), atol=1e-3)


def test_with_no_region_the_dark_spot_is_found_and_a_mask_is_not_seen():
    assert np.allclose(views.detect_dark_blob(scan()), bounding_box(OVAL), atol=12)
    assert describe(scan(), OVAL, "none").equals(describe(scan(), None, "none"))


@pytest.mark.parametrize("region", ["mask", "box", "none"])
@pytest.mark.filterwarnings("error")
def test_degenerate_input_gives_the_same_names_and_finite_values(region):
    names = FusionFeatures(region).get_feature_names_out().tolist()
    assert {name.partition("_")[0] for name in names} == set(FAMILIES)
    for mask in np.ones((1, 1)), np.eye(3, 200), np.eye(50), np.ones((2, 3000)):
        found = describe(np.full(mask.shape, 7), mask, region)
        assert found.index.tolist() == names and np.isfinite(found).all()


def test_bad_input_is_named():
    with pytest.raises(InputError, match="no mask"):
        describe(scan(), None)
    with pytest.raises(InputError, match="empty"):
        describe(scan(), OVAL & False)
    with pytest.raises(InputError, match="region must be"):
        describe(scan(), OVAL, "outline")
    with pytest.raises(InputError, match="keep must be"):
        fusion.method(keep=0)
    with pytest.raises(InputError, match="ridge must be"):
        fusion.method(ridge="high")


def test_a_study_of_forty_cases_learns_and_can_be_ablated(lesions):
    parts = fusion.ablation()
    assert len(parts.classifiers) == 1 + 2 * len(FAMILIES)
    assert list(parts.classifiers["only echo"].weights) == ["echo"]
    assert set(parts.classifiers["without echo"].weights) == set(FAMILIES) - {"echo"}
    few = replace(lesions, cases=lesions.cases[:40])
    result = bclab.evaluate(parts.only("final", "only echo"), few, repeats=1)
    assert result.score("auc").value > 0.7
