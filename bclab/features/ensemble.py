"""Local configuration patterns, statistics and Haar energies of a denoised patch."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
import pywt

from bclab._util.checks import POSITIVE, Constraint, Interval, check_parameter, check_parameters
from bclab.features.extractor import Extractor, Sample
from bclab.features.lcp import lcp
from bclab.imaging.arrays import as_mask, grey_levels, resize, window
from bclab.imaging.nlm import ALLOWED_SEARCH_SIZES, nlm

POINTS = 8
LCP_NAMES = [
    f"lcp_{code}_{part}"
    for code in range(POINTS + 1)
    for part in (*(f"dft{k}" for k in range(POINTS)), "count")
]


class EnsembleSteps(NamedTuple):
    """A sample's pictures on the way to its features, all in grey levels from 0 to 255."""

    crop: np.ndarray
    resized: np.ndarray
    equalised: np.ndarray
    denoised: np.ndarray


class EnsembleFeatures(Extractor):
    """LCP feature ensemble of an equalised, denoised patch: 81 `lcp_`, 12 `stat_`, 16 `haar_`.

    The patch is the box around the mask, or with no mask the whole image. The statistics and
    the Haar bands are a reconstruction: the paper's abstract names only their kinds.

    Parameters
    ----------
    h : float
        Strength of non-local means, in grey levels of the equalised patch (0 to 255).
        10 takes the grain off a mammogram and keeps its strands; 30 wipes those too.
    search_size : int
        Side of the search window of non-local means in pixels: odd, from 1 to 101.
    radius : float
        Radius of the patterns' circle of 8 neighbours, in pixels, up to `size`/2 − 1.
    size : int
        Side of the resized patch in pixels: a multiple of 4, from 8 to 2048.

    References
    ----------
    Işıklı Esener, Ergin and Yüksel 2017, "A new feature ensemble with a multistage
    classification scheme for breast cancer diagnosis", doi:10.1155/2017/3895164.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(0, 256, (90, 70), dtype=np.uint8)
    >>> EnsembleFeatures().transform([image]).shape
    (1, 109)
    """

    name: ClassVar[str] = "lcp"
    version: ClassVar[int] = 1
    constraints: ClassVar[Mapping[str, Constraint]] = {
        "h": POSITIVE,
        "search_size": ALLOWED_SEARCH_SIZES,
        "radius": POSITIVE,
        "size": range(8, 2049, 4),  # two Haar levels halve it twice
    }

    def __init__(
        self, h: float = 10, search_size: int = 21, radius: float = 2, size: int = 128
    ) -> None:
        self.h = h
        self.search_size = search_size
        self.radius = radius
        self.size = size

    def steps(self, sample: Sample) -> EnsembleSteps:
        """Crop, resize, equalise and denoise, keeping each picture."""
        check_parameters(self)
        check_parameter("radius", self.radius, Interval(0, self.size // 2 - 1, above=True))
        crop = grey_levels(sample.image)
        if sample.mask is not None:
            crop = crop[window(as_mask(sample.mask, crop.shape))]
        resized = resize(crop, (self.size, self.size))
        equalised = equalise(resized)
        return EnsembleSteps(
            crop, resized, equalised, nlm(equalised, self.h, search_size=self.search_size)
        )

    def describe(self, sample: Sample) -> dict[str, float]:
        patch = self.steps(sample).denoised
        patterns = dict(zip(LCP_NAMES, lcp(patch, POINTS, self.radius).tolist(), strict=True))
        energies = {f"haar_{name}": float(np.sum(b * b)) for name, b in haar_bands(patch).items()}
        return patterns | statistics(patch) | energies


def equalise(image: np.ndarray) -> np.ndarray:
    """Histogram equalisation: a pixel becomes 255 times the share of pixels no brighter than it.

    Every distinct value is its own bin, so a dim 16-bit patch loses none of its levels.

    >>> equalise(np.array([[3, 3], [4, 90]])).tolist()
    [[127.5, 127.5], [191.25, 255.0]]
    """
    # scikit-image's `equalize_hist` bins floats, which moves pixels by 2.5 grey levels.
    _, inverse, counts = np.unique(image, return_inverse=True, return_counts=True)
    return (255 * np.cumsum(counts) / image.size)[inverse]


def statistics(patch: np.ndarray) -> dict[str, float]:
    """First-order statistics of a patch, twelve in all.

    Energy is Σx², and mean energy and energy variance are the mean and variance of x². Moments
    divide by the count of pixels, a normal distribution's kurtosis is 3, and entropy is in bits
    over whole grey levels. Ratios that a flat patch leaves undefined are 0.

    Parameters
    ----------
    patch : array
        Grey levels from 0 to 255.
    """
    # scipy.stats takes 4 times the CPU time, and its skewness of a flat patch is NaN.
    values = patch.ravel()
    squares, mean, deviation = values * values, values.mean(), values.std()
    z_scores = (values - mean) / deviation if np.ptp(values) else np.zeros(1)
    p = np.unique_counts(values.round()).counts / values.size
    measures = {
        "energy": squares.sum(),
        "mean": mean,
        "variance": deviation**2,
        "maximum": values.max(),
        "minimum": values.min(),
        "std": deviation,
        "skewness": np.mean(z_scores**2 * z_scores),
        "kurtosis": np.mean((z_scores**2) ** 2),
        "variation": deviation / mean if mean else 0,
        "mean_energy": squares.mean(),
        "energy_variance": squares.var(),
        "entropy": np.sum(p * np.log2(1 / p)),
    }
    return {f"stat_{name}": float(value) for name, value in measures.items()}


def haar_bands(patch: np.ndarray) -> dict[str, np.ndarray]:
    """Haar wavelet packet decomposition: the 16 bands of two full, orthonormal levels.

    A name has a letter for each level: a for the approximation, and
    h, v and d for horizontal, vertical and diagonal detail.

    Parameters
    ----------
    patch : 2-D array
        With sides that 4 divides.
    """
    packets = pywt.WaveletPacket2D(patch, "haar", maxlevel=2)
    return {node.path: node.data for node in packets.get_level(2)}
