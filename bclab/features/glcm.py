"""Five grey-level co-occurrence features of an enhanced and segmented lesion."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from skimage.feature import graycomatrix

from bclab._util.checks import NON_NEGATIVE, Constraint, check_parameters
from bclab._util.errors import InputError
from bclab.features.extractor import Extractor, Sample
from bclab.imaging.arrays import as_image, as_mask, bounding_box, grey_levels, resize
from bclab.imaging.denoise import enhance
from bclab.imaging.edges import ALLOWED_SIGMA, segment
from bclab.imaging.shearlet import ALLOWED_SCALES

LEVELS = 8
ENHANCEMENTS = ("shearlet", "wavelet", "undecimated", "none")
SCALES = 3  # the same for every box, so that a scale is the same number of pixels in each
MARGIN = 0.15  # of the box's side, so that an outline that touches the box can be seen to close
CONTEXT = 32  # pixels of film enhanced with the crop, on each side
MAX_SIDE = 512  # the longer side to which an image without a mask is reduced


def glcm_features(image: ArrayLike, mask: ArrayLike | None = None) -> dict[str, float]:
    """Grey-level co-occurrence matrix (GLCM) features, as MATLAB computes them.

    The matrix is that of `graycomatrix` at its defaults: 8 levels, each pixel with its right-hand
    neighbour, not symmetric. See `matrix_features` for the five values.

    Parameters
    ----------
    image : 2-D array
        The levels divide 0 to 255 for an 8-bit image, and the image's own range for any other.
    mask : 2-D array, optional
        A pair counts only if both of its pixels are inside.

    Examples
    --------
    >>> stripes = np.tile(np.array([0, 255], np.uint8), (4, 4))
    >>> round(glcm_features(stripes)["contrast"], 6)
    49.0
    """
    levels = np.minimum(grey_levels(image) * LEVELS / 255, LEVELS - 1).astype(np.intp)
    if mask is not None:
        levels[~as_mask(mask, levels.shape)] = LEVELS  # a spare level, whose counts are dropped
    counts = graycomatrix(levels, [1], [0], LEVELS + 1)[:LEVELS, :LEVELS, 0, 0]
    # A region one pixel wide has no pairs, and is taken to be flat.
    return matrix_features(counts if counts.any() else [[1]])


def matrix_features(counts: ArrayLike) -> dict[str, float]:
    """Haralick features: the four values of MATLAB's `graycoprops`, and the entropy in bits.

    Energy is Σp² and homogeneity Σp/(1 + |i − j|); scikit-image defines both otherwise. Where a
    level does not vary, correlation is 1, as in scikit-image; MATLAB gives NaN.

    Parameters
    ----------
    counts : 2-D array
        A co-occurrence matrix, normalised or not.

    Examples
    --------
    >>> matrix_features([[1, 0], [0, 1]])
    {'contrast': 0.0, 'correlation': 1.0, 'energy': 0.5, 'homogeneity': 1.0, 'entropy': 1.0}
    """
    matrix = as_image(counts)
    if matrix.min() < 0 or not matrix.any():
        raise InputError("A co-occurrence matrix must hold counts: none negative, not all zero.")
    i, j = np.nonzero(matrix)
    p = matrix[i, j] / matrix.sum(dtype=np.float64)
    di, dj = i - p @ i, j - p @ j
    varies = np.ptp(i) and np.ptp(j)
    return {
        "contrast": float(p @ (i - j) ** 2),
        "correlation": float(p @ (di * dj) / np.sqrt((p @ di**2) * (p @ dj**2))) if varies else 1.0,
        "energy": float(p @ p),
        "homogeneity": float(p @ (1 / (1 + abs(i - j)))),
        "entropy": float(p @ np.log2(1 / p)),
    }


class ShearletSteps(NamedTuple):
    """Pictures of one crop: two 8-bit, then two boolean. Unless `closed`, `region` is the box."""

    roi: np.ndarray
    enhanced: np.ndarray
    edges: np.ndarray
    region: np.ndarray
    closed: bool


class ShearletFeatures(Extractor):
    """GLCM features, five in all, of a lesion enhanced by shearlets and segmented by Canny.

    The crop is the mask's box and 15% more on each side. The paper enhances the whole film first;
    here only the crop and 32 pixels around it are, so thresholds follow the tissue nearby. Without
    a mask, the crop is the whole image, reduced to at most 512 pixels a side.

    Parameters
    ----------
    enhancement : {"shearlet", "wavelet", "undecimated", "none"}
        The transform whose large coefficients are amplified. Both wavelets are db4.
    scales : int, optional
        From 1 to 5. The default is 3 for every box, which reaches periods of about 100 pixels
        and suits films of about 1,000 pixels a side.
    threshold : float
        Where amplification starts, in root mean squares of each band. At 1, a third of Gaussian
        coefficients are amplified.
    gain : float
        The factor on the part of a coefficient above the threshold. 1 changes nothing, and above
        about 4 edges grow halos.
    sigma : float
        The width of Canny's Gaussian, in pixels, up to 50. Make it about that of the margin.

    References
    ----------
    Shenbagavalli and Thangarajan 2018, doi:10.22034/APJCP.2018.19.9.2665. The rule of enhancement
    and all that follows Canny are reconstructions.

    Examples
    --------
    >>> ShearletFeatures().get_feature_names_out().tolist()
    ['contrast', 'correlation', 'energy', 'homogeneity', 'entropy']
    """

    name: ClassVar[str] = "shearlet"
    version: ClassVar[int] = 1
    constraints: ClassVar[Mapping[str, Constraint]] = {
        "enhancement": ENHANCEMENTS,
        "scales": ALLOWED_SCALES,
        "threshold": NON_NEGATIVE,
        "gain": NON_NEGATIVE,
        "sigma": ALLOWED_SIGMA,
    }

    def __init__(
        self,
        enhancement: str = "shearlet",
        scales: int | None = None,
        threshold: float = 1.0,
        gain: float = 2.0,
        sigma: float = 2.0,
    ) -> None:
        self.enhancement = enhancement
        self.scales = scales
        self.threshold = threshold
        self.gain = gain
        self.sigma = sigma

    def describe(self, sample: Sample) -> dict[str, float]:
        steps = self.steps(sample)
        return glcm_features(steps.enhanced, steps.region)

    def steps(self, sample: Sample) -> ShearletSteps:
        """The pictures that lead to one sample's features."""
        check_parameters(self)
        context, crop, box = _neighbourhood(sample)
        result = context
        if self.enhancement != "none":
            scales = SCALES if self.scales is None else self.scales
            result = enhance(context, self.enhancement, self.gain, self.threshold, scales)
        roi, enhanced = (
            np.clip(x[crop], 0, 255).round().astype(np.uint8) for x in (context, result)
        )
        edges, region, closed = segment(enhanced, self.sigma)
        return ShearletSteps(roi, enhanced, edges, region if closed else box, closed)


def _neighbourhood(sample: Sample) -> tuple[np.ndarray, tuple[slice, ...], np.ndarray]:
    """The part of the film to enhance, the crop's place in it, and the box within the crop."""
    image = as_image(sample.image)
    if image.dtype != np.uint8:  # 8-bit films are grey levels already, and need no copy
        image = grey_levels(image)
    if sample.mask is None:
        if (ratio := MAX_SIDE / max(image.shape)) < 1:
            rows, columns = (max(round(ratio * side), 1) for side in image.shape)
            image = resize(image, (rows, columns))
        return image, (slice(None), slice(None)), np.ones(image.shape, bool)
    top, left, bottom, right = bounding_box(as_mask(sample.mask, image.shape))
    context, crop, box = zip(_slices(top, bottom), _slices(left, right), strict=True)
    filled = np.zeros(image[context][crop].shape, bool)
    filled[box] = True
    return image[context], crop, filled


def _slices(start: int, stop: int) -> tuple[slice, slice, slice]:
    """Along one axis: the neighbourhood in the film, the crop in that, and the box in the crop."""
    margin = round(MARGIN * (stop - start))
    crop = max(start - margin, 0)
    context = max(crop - CONTEXT, 0)
    return (
        slice(context, stop + margin + CONTEXT),
        slice(crop - context, stop + margin - context),
        slice(start - crop, stop - crop),
    )
