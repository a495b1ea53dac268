import numpy as np
import pytest
from conftest import SHARED

from bclab._util.errors import InputError
from bclab.imaging.bands import cache_filters
from bclab.imaging.contourlet import contourlet

# The transform is linear, and moving the image by 4 pixels only moves the bands. So the part of
# an image at every 16th frequency of 64 gives exactly the same part of each band. These are that
# part of the reference image's DFT, and pixel (1, 2) of that part of each of the bands that
# Lu and Do's toolbox made of it.
PART = np.s_[4::16, 13::16]
SPECTRUM = [
    [-180.264461-3384.252825j, -534.324766-503.968090j,
     544.961955+737.065450j, -1498.557513+275.672234j],
    [-442.728126+404.866595j, -152.998390+94.136037j,
     -447.805086-340.999089j, 318.704013-26.813668j],
    [-510.264518+87.879118j, -684.876047+700.818664j,
     808.456662-678.344561j, -600.573493-10.481515j],
    [-331.174727+1075.986256j, -1085.417426-220.110074j,
     -139.130573-569.468457j, -1172.440217+1309.381190j],
]  # fmt: skip
PIXELS = {
    (2, 2): [
        -0.6245075285, -0.0659209388, -0.6122210878, -0.0759132208, 0.3436138118, -0.2432263522,
        -0.4020828470, 0.4508591465, 0.0173358774,
    ],
    (2, 2, 2): [
        -0.5516595121, 0.2174249349, 0.0000179125, -0.0000019021, -0.2649630513, -0.0659209388,
        -0.6122210878, -0.0759132208, 0.3436138118, -0.2432263522, -0.4020828470, 0.4508591465,
        0.0173358774,
    ],
}  # fmt: skip


def from_part(values, shape):
    spectrum = np.zeros(shape, complex)
    spectrum[PART] = values
    return np.fft.ifft2(spectrum).real


@pytest.mark.parametrize("levels", PIXELS)
def test_sixteen_waves_give_the_reference_toolboxs_values(levels):
    bands = contourlet(from_part(SPECTRUM, (64, 64)), levels)
    np.testing.assert_allclose([band[1, 2] for band in bands], PIXELS[levels], rtol=0, atol=1e-9)


@pytest.mark.parametrize("levels", PIXELS)
def test_whole_bands_and_the_values_above_match_the_toolboxs_file(levels):
    path = SHARED / "reference/contourlet.npz"
    if not path.exists():
        pytest.skip("needs the reference toolbox's bands")
    with np.load(path) as reference:
        prefix, image = "levels_" + "".join(map(str, levels)) + "_", reference["image"]
        wanted = [reference[key] for key in sorted(reference) if key.startswith(prefix)]
    np.testing.assert_allclose(np.fft.fft2(image)[PART], SPECTRUM, rtol=0, atol=1e-6)
    for band, truth, pixel in zip(contourlet(image, levels), wanted, PIXELS[levels], strict=True):
        np.testing.assert_allclose(band, truth, rtol=0, atol=1e-9)
        part = from_part(np.fft.fft2(truth)[PART], truth.shape)
        assert part[1, 2] == pytest.approx(pixel, rel=0, abs=1e-10)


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
