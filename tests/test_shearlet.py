import numpy as np
import pytest

from bclab._util.errors import InputError
from bclab.imaging.shearlet import map_bands, shearlet


def published_windows(shape, scales):
    """Häuser and Steidl's formulas, written out on the whole grid."""

    def v(t):
        t = np.clip(t, 0, 1)
        return 35 * t**4 - 84 * t**5 + 70 * t**6 - 20 * t**7

    def b(w):
        return np.where(w < 2, np.sin(np.pi * v(w - 1) / 2), np.cos(np.pi * v(w / 2 - 1) / 2))

    def cone(major, minor, j, k):
        w = abs(major) / 4**j
        slope = minor / np.where(major == 0, 1, major)
        return np.hypot(b(w), b(2 * w)) * np.sqrt(v(1 - abs(2**j * slope - k)))

    axes = (np.arange(-(n // 2), n // 2 + 1) / (n // 2) * 2 ** (2 * scales - 1) for n in shape)
    y, x = np.meshgrid(*axes, indexing="ij")
    wide = abs(x) >= abs(y)
    windows = [np.cos(np.pi * v(2 * np.maximum(abs(x), abs(y)) - 1) / 2)]
    for j in range(scales):
        n = 2**j
        ring = [wide * cone(x, y, j, k) for k in range(1 - n, n)]
        ring += [np.where(wide, cone(x, y, j, n), cone(y, x, j, n))]
        ring += [~wide * cone(y, x, j, k) for k in range(n - 1, -n, -1)]
        ring += [np.where(wide, cone(x, y, j, -n), cone(y, x, j, -n))]
        windows += ring[n - 1 :] + ring[: n - 1]
    for window in windows:
        window = np.fft.ifftshift(window[: shape[0], : shape[1]])
        yield np.sqrt((window**2 + np.roll(window[::-1, ::-1], 1, (0, 1)) ** 2) / 2)


@pytest.mark.parametrize("shape", [(64, 64), (65, 65), (47, 80), (70, 33)])
def test_bands_follow_the_published_formulas(shape):
    image = np.random.default_rng(0).random(shape)
    windows = list(published_windows(shape, 3))
    for band, window in zip(shearlet(image), windows, strict=True):
        np.testing.assert_allclose(band, np.fft.ifft2(np.fft.fft2(image) * window), atol=1e-12)
    noise = []
    map_bands(image, 3, lambda band, level: noise.append(level))
    wanted = [np.sqrt(np.mean(window**2)) for window in windows[1:]]
    np.testing.assert_allclose(sorted(noise), sorted(wanted), rtol=2e-3)


@pytest.mark.parametrize("seed", range(25))
def test_any_size_keeps_its_energy_and_is_rebuilt(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 65536, rng.integers(1, 90 if seed > 8 else 5, 2), dtype=np.uint16)
    bands = shearlet(image, [None, 1, 2, 4, 5][seed % 5])
    assert sum(np.sum(band**2) for band in bands) == pytest.approx(np.sum(image**2.0), rel=1e-12)
    np.testing.assert_allclose(bands.inverse(), image, rtol=0, atol=1e-10)


def test_the_inverse_is_the_adjoint():
    rng = np.random.default_rng(0)
    image = rng.normal(size=(40, 54))
    bands = shearlet(image)
    other = bands.with_bands(rng.normal(size=(len(bands), 40, 54)))
    assert np.vdot(other.inverse(), image) == pytest.approx(np.vdot(list(other), list(bands)))


@pytest.mark.parametrize("side", [256, 512, 1024])
def test_large_images_have_61_bands(side):
    bands = shearlet(np.ones((8, side)))
    assert len(bands) == len(set(bands.names)) == 61


@pytest.mark.parametrize("scales", [0, 6, 2.5, "3"])
def test_bad_scales_are_named(scales):
    with pytest.raises(InputError, match="scales must be a whole number from 1 to 5"):
        shearlet(np.ones((8, 8)), scales)
