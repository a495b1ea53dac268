"""Khushaba's time-domain descriptors, taken of each contourlet band read as a signal."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bclab._util.checks import Constraint, check_parameters
from bclab.features.extractor import Extractor, Sample
from bclab.imaging.arrays import as_image, as_mask, grey_levels, resize, window
from bclab.imaging.contourlet import ALLOWED_LEVELS, contourlet

POWER = 0.1  # λ. The paper prints 0, which divides by zero; its source uses 0.1.
# Far above the transform's rounding error, and far below the effect of one grey level.
FLOOR = 1e-6


def time_dependent(band: ArrayLike) -> dict[str, float]:
    """Time-dependent power spectrum descriptors (TD-PSD) of a band, read column by column.

    With r₀, r₂ and r₄ the root sums of squares of x, Δx and Δ²x, and mᵢ = rᵢ^λ/λ for λ = 0.1:

    ============  ================================
    m0            log m₀
    m2            log|m₀ − m₂|
    m4            log|m₀ − m₄|
    sparseness    log(m₀/√|(m₀ − m₂)(m₀ − m₄)|)
    irregularity  m₂/√(m₀m₄)
    variation     log|std/mean|
    teager        log|Σ(xⱼ² − xⱼ₋₁xⱼ₊₁)|
    ============  ================================

    Each magnitude under a logarithm, a root or a fraction bar counts as at least 10⁻⁶. So all
    seven are finite, and rounding decides none of them. Most band-pass means are zero but for
    rounding, and `variation` is then log(std) plus a constant.

    Parameters
    ----------
    band : 1-D or 2-D array
        In grey levels, on a scale such as 0 to 255, beside which 10⁻⁶ is nothing.

    References
    ----------
    Hajipour Khire Masjidi et al. 2022, doi:10.1155/2022/1493847.

    Examples
    --------
    >>> round(time_dependent([3, 0, 4])["m0"], 4)  # log(5**0.1 / 0.1)
    2.4635
    """
    x = as_image(np.atleast_2d(band)).astype(np.float64, copy=False).ravel(order="F")
    dx = np.diff(x)
    m0, m2, m4 = (_magnitude(np.linalg.norm(d)) ** POWER / POWER for d in (x, dx, np.diff(dx)))
    features = {
        "m0": np.log(m0),
        "m2": np.log(_magnitude(m0 - m2)),
        "m4": np.log(_magnitude(m0 - m4)),
        "sparseness": np.log(m0 / np.sqrt(_magnitude(m0 - m2) * _magnitude(m0 - m4))),
        "irregularity": m2 / np.sqrt(m0 * m4),
        "variation": np.log(_magnitude(x.std()) / _magnitude(x.mean())),
        # The same sum in differences, which do not cancel on a bright, flat band.
        "teager": np.log(_magnitude(dx[:-1] @ dx[1:] - x[1:-1] @ np.diff(dx))),
    }
    return {name: float(value) for name, value in features.items()}


def _magnitude(value: float | np.floating | np.ndarray) -> float:
    return max(abs(float(value)), FLOOR)


class ContourletFeatures(Extractor):
    """Contourlet features: seven time-dependent descriptors of each band, 63 by default.

    Parameters
    ----------
    levels : sequence of int
        For each of 1 to 6 pyramid levels, coarse to fine, log₂ of its directions, from 0 to 4.
    size : int
        The side in pixels, 16 to 2048, to which the image is resized, or the mask's box if
        there is a mask.

    Examples
    --------
    >>> ContourletFeatures().get_feature_names_out()[[0, -1]].tolist()
    ['low_m0', 'L2D3_teager']
    """

    name: ClassVar[str] = "contourlet"
    version: ClassVar[int] = 1
    constraints: ClassVar[Mapping[str, Constraint]] = {
        "levels": ALLOWED_LEVELS,
        "size": range(16, 2049),
    }

    def __init__(self, levels: Sequence[int] = (2, 2), size: int = 256) -> None:
        self.levels = levels
        self.size = size

    def describe(self, sample: Sample) -> dict[str, float]:
        check_parameters(self)
        image = grey_levels(sample.image)
        if sample.mask is not None:
            image = image[window(as_mask(sample.mask, image.shape))]
        bands = contourlet(resize(image, (self.size, self.size)), self.levels)
        return {
            f"{name}_{feature}": value
            for name, band in zip(bands.names, bands, strict=True)
            for feature, value in time_dependent(band).items()
        }
