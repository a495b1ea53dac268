import doctest

import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from bclab._util.errors import InputError
from bclab.imaging import nlm as module
from bclab.imaging.nlm import nlm


def by_the_formula(image, h, patch_size=7, search_size=21):
    half, reach = patch_size // 2, search_size // 2
    padded = np.pad(image.astype(float), half + reach, mode="reflect")
    patches = sliding_window_view(padded, (patch_size, patch_size))
    y, x = np.mgrid[-half : half + 1, -half : half + 1]
    bell = np.exp(-(y**2 + x**2) / (2 * ((patch_size - 1) / 4) ** 2))
    result = np.empty(image.shape)
    for i, j in np.ndindex(image.shape):
        others = patches[i : i + search_size, j : j + search_size]
        distances = ((others - others[reach, reach]) ** 2 * bell).sum(axis=(2, 3)) / bell.sum()
        weights = np.exp(-distances / h**2)
        result[i, j] = np.average(others[..., half, half], weights=weights)
    return result


def scene(shape, seed=0):
    noise = np.random.default_rng(seed).normal(0, 15, shape)
    y, x = np.indices(shape)
    return np.clip(50 + 150 * (np.sin(y / 5 + x / 7) > 0) + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("h", [0.01, 8, 25, 150, 1e5])
def test_matches_the_formula(h):
    image = scene((37, 29))
    assert np.abs(nlm(image, h) - by_the_formula(image, h)).max() < 0.015


@pytest.mark.parametrize(
    ("shape", "patch_size", "search_size"),
    [
        ((1, 1), 7, 21),
        ((1, 40), 7, 21),
        ((40, 1), 7, 21),
        ((2, 3), 7, 101),
        ((120, 5), 7, 9),
        ((9, 9), 7, 1),
        ((20, 35), 3, 3),
        ((12, 22), 17, 35),
    ],
)
def test_any_shape_and_sizes(shape, patch_size, search_size):
    image = scene(shape)
    exact = by_the_formula(image, 40, patch_size, search_size)
    assert np.abs(nlm(image, 40, patch_size, search_size) - exact).max() < 0.015


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [
        ("u2", 257, 0),
        (">u2", 1, 60000),
        ("i2", 257, -32768),
        ("f2", 1, 0),
        ("f4", 1 / 255, 0),
        ("f8", 1, 1e9),
        ("f8", 1e-200, 0),
        ("f8", 1e290, 0),
    ],
)
def test_h_is_in_the_images_own_levels(dtype, gain, offset):
    image = scene((30, 30))
    other = np.asfortranarray((image * float(gain) + offset).astype(dtype))
    assert np.allclose((nlm(other, 20 * gain) - offset) / gain, nlm(image, 20), rtol=0, atol=1e-3)


def test_extreme_strengths_give_the_image_and_its_box_mean():
    image = scene((25, 25))
    assert np.allclose(nlm(image, 1e-300), image, rtol=0, atol=1e-6)
    assert nlm(image, 1e300)[12, 12] == pytest.approx(image[2:23, 2:23].mean(), abs=1e-3)


def test_flat_ground_stays_exactly_flat():
    image = np.full((60, 60), 0.3)
    assert np.array_equal(nlm(image, 1), image)
    image[0, 0] = 1
    assert np.array_equal(nlm(image, 1)[11:], image[11:])


def test_tiles_leave_no_seams_and_threads_change_nothing(monkeypatch):
    image = scene((130, 101))
    whole = nlm(image, 25)
    monkeypatch.setattr(module, "TILE", (50, 40))
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(nlm(image, 25))
    assert np.array_equal(*results)
    assert np.allclose(results[0], whole, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "setting",
    [{"h": h} for h in (0, -1, np.nan, np.inf, "10", None)]
    + [{"patch_size": size} for size in (1, 6, 19, 7.0)]
    + [{"search_size": size} for size in (0, 20, 103)],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must"):
        nlm(scene((8, 8)), **{"h": 10} | setting)


def test_examples():
    assert not doctest.testmod(module).failed
