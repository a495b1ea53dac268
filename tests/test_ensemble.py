import doctest
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from skimage.exposure import equalize_hist
from skimage.measure import shannon_entropy

from bclab._util.errors import InputError
from bclab.features import ensemble
from bclab.features.ensemble import EnsembleFeatures, equalise, haar_bands, statistics
from bclab.features.extractor import Sample

IMAGE = np.random.default_rng(0).gamma(4, 15, (90, 110)).clip(0, 255).astype(np.uint8)


def test_names_come_in_three_families():
    names = EnsembleFeatures().get_feature_names_out()
    assert Counter(name.split("_")[0] for name in names) == {"lcp": 81, "stat": 12, "haar": 16}


@pytest.mark.parametrize(
    "image",
    [np.zeros((9, 9)), np.full((37, 200), 77, np.uint8), np.ones((1, 1)), np.eye(3), IMAGE > 60],
)
def test_awkward_images_give_finite_values(image):
    values = EnsembleFeatures().transform([image])
    assert values.shape == (1, 109)
    assert np.isfinite(values).all()


@pytest.mark.parametrize("shape", [(37, 200), (301, 55)])
def test_equalising_finds_no_texture_on_flat_ground(shape):
    steps = EnsembleFeatures().steps(Sample(np.full(shape, 77, np.uint8)))
    assert np.ptp(steps.denoised) == 0


def test_only_the_box_is_seen():
    mask = np.zeros(IMAGE.shape, bool)
    mask[10:50, 30:95] = True
    extractor = EnsembleFeatures()
    assert extractor.describe(Sample(IMAGE, mask)) == extractor.describe(
        Sample(IMAGE[10:50, 30:95])
    )


@pytest.mark.parametrize("setting", [{"h": 40}, {"search_size": 5}, {"radius": 3}, {"size": 64}])
def test_each_setting_takes_effect(setting):
    sample = Sample(IMAGE)
    assert EnsembleFeatures(**setting).describe(sample) != EnsembleFeatures().describe(sample)


def test_equalising_is_scikit_images():
    assert np.allclose(equalise(IMAGE), 255 * equalize_hist(IMAGE))


def test_statistics_are_scipys():
    x = IMAGE.astype(float).ravel()
    expected = [x @ x, np.mean(x), np.var(x), max(x), min(x), np.std(x), stats.skew(x)]
    expected += [stats.kurtosis(x, fisher=False), stats.variation(x), x @ x / len(x)]
    expected += [stats.moment(x**2, 2), shannon_entropy(IMAGE)]
    assert list(statistics(IMAGE.astype(float)).values()) == pytest.approx(expected)


def test_haar_bands_share_out_the_energy():
    values = EnsembleFeatures().describe(Sample(IMAGE))
    bands = [value for name, value in values.items() if name.startswith("haar_")]
    assert sum(bands) == pytest.approx(values["stat_energy"])
    stripes = np.tile([[1.0], [-1.0]], (4, 8))
    assert [name for name, band in haar_bands(stripes).items() if abs(band).max() > 1e-9] == ["ha"]


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"size must .* in steps of 4"):
        EnsembleFeatures(size=30).describe(Sample(IMAGE))
    with pytest.raises(InputError, match=r"mask .*shape"):
        EnsembleFeatures().describe(Sample(IMAGE, np.ones((5, 5), bool)))


def test_examples():
    assert not doctest.testmod(ensemble).failed
