import doctest

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.feature import local_binary_pattern

from bclab._util.errors import InputError
from bclab.features import lcp as module
from bclab.features.lcp import lcp, lcp_codes


def by_the_formula(image, points=8, radius=2):
    image, border = image.astype(float), int(np.ceil(radius))
    y, x = np.indices(image.shape)[:, border:-border, border:-border].reshape(2, -1)
    angles = 2 * np.pi * np.arange(points) / points
    places = [y[:, None] - radius * np.sin(angles), x[:, None] + radius * np.cos(angles)]
    neighbours, centres = map_coordinates(image, places, order=1, mode="nearest"), image[y, x]
    bits = neighbours >= centres[:, None] - 1e-12 * np.abs(image).max()
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    values = []
    for code in range(points + 1):
        own = uniform & (bits.sum(axis=1) == code)
        weights = np.zeros(points)
        if own.sum() >= points:
            weights = np.linalg.lstsq(neighbours[own], centres[own], rcond=1e-9)[0]
        values += [*np.abs(np.fft.fft(weights)), own.sum()]
    return np.array(values)


def texture(shape=(70, 61), seed=0):
    return 128 + 150 * gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)


Y, X = np.indices((40, 45))
IMAGES = {
    "float": texture(),
    "8-bit": texture().astype(np.uint8),
    "16-bit": (texture() + 30000).astype(np.uint16),
    "signed": texture().astype(np.int16) - 128,
    "many ties": texture().astype(np.uint8) // 32,
    "binary": texture() > 128,
    "few pixels": texture((10, 11)),
    "one pixel": texture((5, 5)),
    "ramp": Y + X,
    "stripes": 10 + X % 5,
    "checks": (X // 4 + Y // 4) % 2 * 200,
    "black": 0 * X,
}


@pytest.mark.parametrize("name", IMAGES)
def test_matches_the_formula(name):
    assert np.allclose(lcp(IMAGES[name]), by_the_formula(IMAGES[name]), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("points", "radius"), [(4, 1), (8, 1), (5, 1.5), (16, 2), (32, 4.5)])
def test_other_circles(points, radius):
    image = texture()
    assert np.allclose(lcp(image, points, radius), by_the_formula(image, points, radius), atol=1e-4)


@pytest.mark.parametrize("name", IMAGES)
def test_quarter_turns_change_nothing(name):
    image = IMAGES[name]
    for turns in (1, 2, 3):
        turned = np.rot90(image, turns)
        assert np.array_equal(lcp_codes(turned), np.rot90(lcp_codes(image), turns))
        assert np.allclose(lcp(turned), lcp(image), rtol=0, atol=1e-4)


@pytest.mark.parametrize("level", [0.1, 1 / 3, 255, -7.7, 1e-200, 1e200])
def test_flat_ground_is_all_ones_and_the_mean_of_its_neighbours(level):
    expected = np.zeros((9, 9))
    expected[8, [0, 8]] = 1, 300 * 300
    assert np.allclose(lcp(np.full((304, 304), level)), expected.ravel(), rtol=0, atol=1e-9)


def test_codes_are_scikit_images_where_nothing_ties():
    image = np.random.default_rng(0).integers(0, 65536, (50, 60), dtype=np.uint16)
    theirs = local_binary_pattern(image, 8, 2, "uniform")[2:-2, 2:-2]
    assert np.array_equal(lcp_codes(image), theirs)


@pytest.mark.parametrize(
    "setting",
    [{"points": points} for points in (3, 33, 8.0)]
    + [{"radius": radius} for radius in (0, -1, np.nan, np.inf, "2", 31)],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} "):
        lcp(texture(), **setting)


def test_examples():
    assert not doctest.testmod(module).failed
