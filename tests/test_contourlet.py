import numpy as np
import pytest
from conftest import SHARED

from bclab._util.errors import InputError
from bclab.imaging.bands import cache_filters
from bclab.imaging.contourlet import contourlet


@pytest.mark.parametrize("levels", [(2, 2), (2, 2, 2)])
def test_bands_match_the_reference_toolbox(levels):
    path = SHARED / "reference/contourlet.npz"
    if not path.exists():
        pytest.skip("needs the reference toolbox's bands")
    with np.load(path) as reference:
        prefix = "levels_" + "".join(map(str, levels)) + "_"
        wanted = [reference[key] for key in sorted(reference) if key.startswith(prefix)]
        for band, truth in zip(contourlet(reference["image"], levels), wanted, strict=True):
            np.testing.assert_allclose(band, truth, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_any_size_and_levels_are_rebuilt(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 65536, rng.integers(1, 100 if seed > 5 else 4, 2), dtype=np.uint16)
    levels = rng.integers(0, 5, rng.integers(1, 5))
    bands = contourlet(image, levels)
    assert len(bands) == len(set(bands.names)) == 1 + (2**levels).sum()
    np.testing.assert_allclose(bands.inverse(), image, rtol=0, atol=1e-9)


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_a_grating_lands_in_the_band_of_its_direction(depth):
    rows, columns = np.ogrid[:128, :128]
    slopes = np.arange(1, 2**depth, 2) / 2 ** (depth - 1) - 1
    waves = [(48 * s, 48) for s in slopes] + [(48, 48 * s) for s in slopes[::-1]]
    for index, (down, across) in enumerate(waves):
        bands = contourlet(np.cos(2 * np.pi * (down * rows + across * columns) / 128), [depth])
        energy = np.array([np.sum(band**2) for band in bands])
        # The narrowest wedges are little wider than the 12-tap filter's transition band.
        assert energy[1 + index] > (0.9 if depth < 4 else 0.7) * energy.sum()
        assert sum(band.size for band in bands[1:]) == 128**2  # critically sampled


def test_changed_bands_leave_the_original_alone():
    image = np.random.default_rng(0).random((32, 48))
    kept = image.copy()
    bands = contourlet(image)
    np.testing.assert_allclose(bands.with_bands(2 * b for b in bands).inverse(), 2 * kept)
    np.testing.assert_allclose(bands.inverse(), kept)
    np.testing.assert_array_equal(image, kept)
    assert bands["L1D0"] is bands[1]
    with pytest.raises(InputError, match="9 arrays"):
        bands.with_bands(bands[1:])
    with pytest.raises(InputError, match="low must have shape"):
        bands.with_bands(band.T for band in bands)


@pytest.mark.parametrize("levels", [2, (), (5,), (-1, 2), (2.5,), "22", None, (2,) * 7])
def test_bad_levels_are_named(levels):
    with pytest.raises(InputError, match="levels"):
        contourlet(np.zeros((8, 8)), levels)


def test_filters_share_one_cache_that_is_bounded_in_bytes():
    # Broadcast, so that they count as large and take no memory.
    zeros, ones = (
        cache_filters(lambda mebibytes, x=x: np.broadcast_to(np.uint8(x), mebibytes * 2**20))
        for x in (0, 1)
    )
    first, second = zeros(100), ones(100)
    assert (first[0], second[0]) == (0, 1) and zeros(100) is first
    zeros(101)
    assert zeros(257) is not zeros(257)
    assert zeros(100) is first
    assert ones(100) is not second
