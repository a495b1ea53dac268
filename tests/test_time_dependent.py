from math import log, sqrt

import numpy as np
import pytest

from bclab._util.errors import InputError
from bclab.features.extractor import Sample
from bclab.features.time_dependent import ContourletFeatures, time_dependent


def test_a_band_worked_out_on_paper():
    # By columns x = 1, 4, 2, 9; Δx = 3, -2, 7; Δ²x = -5, 9.
    m0, m2, m4 = (10 * squares**0.05 for squares in (102, 62, 106))
    wanted = [
        *(log(m0), log(m0 - m2), log(m4 - m0), log(m0 / sqrt((m0 - m2) * (m4 - m0)))),
        *(m2 / sqrt(m0 * m4), log(sqrt(38 / 4) / 4), log(abs(16 - 2 + 4 - 36))),
    ]
    assert list(time_dependent([[1, 2], [4, 9]]).values()) == pytest.approx(wanted)


def test_rounding_noise_decides_no_feature():
    rng = np.random.default_rng(0)
    centred = rng.normal(size=(64, 64))
    for band in (centred - centred.mean(), np.zeros((64, 64))):
        noisy = band + 1e-13 * rng.normal(size=band.shape)
        assert time_dependent(noisy) == pytest.approx(time_dependent(band))


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_image_gives_63_finite_values(level):
    row = ContourletFeatures().transform([np.full((37, 91), level, np.uint8)])
    assert row.shape == (1, 63)
    assert np.isfinite(row).all()


def test_a_mask_selects_its_box():
    image = np.random.default_rng(0).integers(0, 256, (80, 90), dtype=np.uint8)
    mask = np.zeros(image.shape, bool)
    mask[10, 20] = mask[49, 69] = True
    features = ContourletFeatures(size=64)
    assert features.describe(Sample(image, mask)) == features.describe(Sample(image[10:50, 20:70]))
    with pytest.raises(InputError, match="mask has shape"):
        features.describe(Sample(image, mask.T))
    with pytest.raises(InputError, match="size"):
        ContourletFeatures(size=0).describe(Sample(image))
