import tracemalloc

import numpy as np
import pytest
import pywt
from skimage.data import camera
from skimage.metrics import peak_signal_noise_ratio

from bclab._util.errors import InputError
from bclab.imaging.denoise import _swt, denoise, enhance
from bclab.imaging.shearlet import shearlet

PSNR = {"wavelet": 27.1, "shearlet": 28.9, "undecimated": 29.2}


@pytest.mark.parametrize("transform", PSNR)
def test_denoising_reaches_the_expected_psnr(transform):
    clean = camera().astype(float)
    noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    psnr = peak_signal_noise_ratio(clean, denoise(noisy, 20, transform), data_range=255)
    assert psnr == pytest.approx(PSNR[transform], abs=0.2)


@pytest.mark.parametrize("transform", PSNR)
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (67, 45)])
def test_neutral_settings_change_nothing(transform, shape):
    image = np.random.default_rng(0).integers(0, 65536, shape, dtype=np.uint16)
    np.testing.assert_allclose(denoise(image, 0, transform), image, rtol=0, atol=1e-8)
    np.testing.assert_allclose(enhance(image, transform, gain=1), image, rtol=0, atol=1e-8)


def test_the_undecimated_transform_is_pywavelets_stationary_one():
    image = np.random.default_rng(0).normal(size=(64, 48))
    low, *levels = pywt.swt2(image, "db4", 3, trim_approx=True)
    wanted = pywt.iswt2([low, *(tuple(b * (abs(b) > 1) for b in level) for level in levels)], "db4")

    def rule(band, noise):
        band *= abs(band) > noise

    np.testing.assert_allclose(_swt(image, 2, rule), wanted, atol=1e-10)


@pytest.mark.parametrize("transform", PSNR)
def test_enhancement_lifts_a_ridge_and_not_the_noise_in_any_units(transform):
    image = np.random.default_rng(0).normal(0, 0.5, (96, 128))
    image[:, 30:33] += 100
    better = enhance(image, transform, threshold=3, scales=2)
    assert better[:, 31].mean() > 115
    assert better[:, 80:].std() < 0.55
    scaled = enhance(257 * image + 9, transform, threshold=3, scales=2)
    np.testing.assert_allclose(scaled, 257 * better + 9, atol=1e-6)


@pytest.mark.parametrize("transform", PSNR)
def test_opposite_borders_do_not_meet_as_an_edge(transform):
    ramp = np.add.outer(np.arange(96.0), np.arange(96.0))
    assert abs(enhance(ramp, transform, scales=1) - ramp).max() < 1


def test_bands_are_not_all_held():
    image = np.zeros((256, 256))
    tracemalloc.start()
    denoise(image, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(band.nbytes for band in shearlet(image)) / 3


@pytest.mark.parametrize(
    "setting", [{"sigma": -1}, {"sigma": np.nan}, {"threshold": "3"}, {"transform": "curvelet"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        denoise(np.ones((8, 8)), **{"sigma": 1} | setting)
