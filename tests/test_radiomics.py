import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from bclab._util.errors import InputError
from bclab.features.radiomics import PAPER, RadiomicsFeatures, radiomics, read_params

oracle = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parent / "oracle/radiomics_oracle.py"))
)
CASES, RECORDED = oracle.generated(), oracle.recorded()
IMAGE, MASK, _ = CASES["ellipse"]


def true_instead(case, key, theirs):
    """The true value, where PyRadiomics reports its own rounding error or an empty sum."""
    feature = key.rsplit("_", 1)[1]
    if case == "diagonal" and feature in ("Elongation", "MinorAxisLength") and theirs[key] < 1e-6:
        return 0.0
    if feature in ("Skewness", "Kurtosis") and theirs[key.replace(feature, "Range")] == 0:
        return 0.0
    if feature in ("RunEntropy", "RunVariance"):
        no_runs = math.isnan(theirs[key.replace(feature, "RunPercentage")])
        return math.nan if no_runs else theirs[key]
    return theirs[key]


@pytest.mark.filterwarnings("ignore:The lesion's grey range")
@pytest.mark.parametrize(("case", "setting"), RECORDED)
def test_gives_pyradiomics_names_and_values(case, setting):
    image, mask, pixel_mm = CASES[case]
    params, theirs = oracle.SETTINGS[setting], RECORDED[case, setting]
    if theirs is None:
        with pytest.raises(InputError, match="too small"):
            radiomics(image, mask, params, pixel_mm=pixel_mm)
        return
    ours = radiomics(image, mask, params, pixel_mm=pixel_mm)
    assert list(ours) == list(theirs) == list(RadiomicsFeatures(params).get_feature_names_out())
    assert [k for k in ours if not oracle.agree(ours[k], true_instead(case, k, theirs))] == []


def test_masks_and_parameters_in_every_form(tmp_path):
    expected = radiomics(IMAGE, MASK)
    assert len(expected) == 185
    for mask in (MASK.astype(int), MASK * np.uint8(255), MASK * 1.0, np.asfortranarray(MASK)):
        assert radiomics(IMAGE, mask) == expected
    path = tmp_path / "params.yaml"
    text = yaml.safe_dump(PAPER, sort_keys=False).replace("null", "None")
    path.write_text(text, "utf-8-sig")
    assert radiomics(IMAGE, MASK, path) == radiomics(IMAGE, MASK, read_params(path)) == expected
    labelled = PAPER | {"setting": PAPER["setting"] | {"label": 2}}
    assert radiomics(IMAGE, MASK + 1, labelled) == expected


def test_chosen_features_keep_their_values_and_order():
    chosen = radiomics(IMAGE, MASK, {"featureClass": {"glszm": ["ZoneEntropy"], "glcm": ["Id"]}})
    every = radiomics(IMAGE, MASK, {})
    keys = ["original_glszm_ZoneEntropy", "original_glcm_Id"]
    assert list(chosen.items()) == [(key, every[key]) for key in keys]


@pytest.mark.parametrize("seed", range(5))
def test_four_directions_do_not_notice_a_quarter_turn(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(4, 30, 2)
    image, mask = rng.integers(0, 256, shape), rng.random(shape) < 0.7
    params = {"setting": {"distances": [1, 2, 40]}}
    turned = radiomics(np.rot90(image), np.rot90(mask), params)
    assert turned == pytest.approx(radiomics(image, mask, params), rel=1e-6)


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({"imageType": {"LoG": {}}}, "LoG"),
        ({"imageType": {"Wavelet": {"level": 2}}}, "level"),
        ({"featureClass": {"shape": None}}, "'shape'.*shape2D"),
        ({"featureClass": {"glcm": ["Imc3"]}}, "Imc3"),
        ({"binWidth": 5}, "binWidth"),
        ({"setting": {"binWidth": 0}}, "binWidth"),
        ({"setting": {"binWidth": 1e-9}}, "binWidth"),
        ({"setting": {"distances": [1, 1]}}, "distances"),
        ({"setting": {"label": 3}}, "label 3"),
        ({"setting": {"minimumROISize": 10_000}}, "minimumROISize"),
        ({"setting": {"resegmentRange": [900]}}, "resegmentRange"),
        ({"setting": {"resampledPixelSpacing": [1e-5, 1e-5]}}, "resampledPixelSpacing"),
        ("missing.yaml", "missing.yaml"),
    ],
)
def test_bad_parameters_are_refused_by_name(params, named):
    with pytest.raises(InputError, match=named):
        radiomics(IMAGE, MASK, params)


@pytest.mark.parametrize(
    ("image", "mask", "cause"),
    [
        (IMAGE, MASK & False, "empty"),
        (IMAGE, MASK[1:], "shape"),
        (IMAGE, np.arange(IMAGE.size).reshape(IMAGE.shape) == 9, "too small"),
        (IMAGE, IMAGE * MASK, "cut-out.*set label"),
        (np.full(IMAGE.shape, 0.1), MASK, "flat"),
    ],
)
def test_bad_arrays_are_refused(image, mask, cause):
    with pytest.raises(InputError, match=cause):
        radiomics(image, mask)


def test_the_transformer_passes_the_pixel_size_and_needs_a_mask():
    rows = RadiomicsFeatures().fit_transform([(IMAGE, MASK, 0.5)])
    assert rows.tolist() == [list(radiomics(IMAGE, MASK, pixel_mm=0.5).values())]
    with pytest.raises(InputError, match="needs a mask"):
        RadiomicsFeatures().transform([IMAGE])
