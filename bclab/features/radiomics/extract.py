"""Measure a lesion: each image type, each of its bands, each class of features."""

import math
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bclab._util.checks import POSITIVE, OrNone, check_parameter
from bclab._util.errors import InputError
from bclab.features.extractor import Extractor, Sample
from bclab.features.radiomics import bands, sizes
from bclab.features.radiomics.cooccurrence import cooccurrence
from bclab.features.radiomics.first_order import first_order
from bclab.features.radiomics.lattice import Lattice
from bclab.features.radiomics.region import RegionOfInterest, grey_range, prepare, scaling_of
from bclab.features.radiomics.settings import (
    CLASSES,
    MOST_BINS,
    Params,
    Plan,
    Settings,
    make_plan,
    read_params,
)
from bclab.features.radiomics.shape import shape
from bclab.features.radiomics.tones import tones


def radiomics(
    image: ArrayLike, mask: ArrayLike, params: Params = None, *, pixel_mm: float | None = None
) -> dict[str, float]:
    """Measure a lesion's shape, grey levels and texture, as PyRadiomics 3.0.1 does in 2-D.

    Parameters
    ----------
    image : 2-D array
        Grey levels of any type. All arithmetic is in float64.
    mask : 2-D array
        The lesion, in the image's shape: boolean, one level on 0, or numbered regions. It is
        checked as a mask file is, so a cut-out, an outline and an inverted mask are refused. The
        setting ``label`` picks the pixels of one value instead, also in a mask read from a file.
        Without it, an array gives its region 1, as in PyRadiomics, and a file all its regions.
    params : dict or path, optional
        PyRadiomics' parameters, or their YAML file; what they leave out takes its default.
        With none, `PAPER`. Choose ``binWidth`` so that a lesion spans 30 to 130 bins; the limit
        is 4,096. A width greater than the whole image's range is refused, and one greater than the
        lesion's gives a warning. Anything unsupported is refused by name.
    pixel_mm : float, optional
        The side of a pixel in millimetres. Without it, lengths are in pixels.

    Returns
    -------
    dict
        PyRadiomics' names and values in its order, without its diagnostics. As there, a value
        is NaN if it has nothing to measure, as when no two pixels are neighbours.

    Notes
    -----
    With ``force2D``, which the paper sets, a 2-D image loses an axis: the wavelet and the
    textures look along rows only. Without it there are four bands and four directions.

    On flat ground a wavelet detail is rounding error about 0, which is a bin's edge. For whole
    grey levels we round as PyRadiomics does. For fractional ones, that band's textures can differ.

    References
    ----------
    van Griethuysen et al. (2017), doi:10.1158/0008-5472.CAN-17-0339. The definitions are those
    of the Image Biomarker Standardisation Initiative (IBSI), arXiv:1612.07003.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(0, 256, (64, 64))
    >>> mask = np.zeros((64, 64), bool)
    >>> mask[10:30, 20:50] = True
    >>> features = radiomics(image, mask, pixel_mm=0.5)
    >>> len(features), features["original_shape2D_PixelSurface"]
    (185, 150.0)
    """
    plan = make_plan(params)
    check_parameter("pixel_mm", pixel_mm, OrNone(POSITIVE))
    region, outlined = prepare(image, mask, float(pixel_mm or 1), plan.settings)
    _check_bins(np.asarray(image), region, plan)
    return _features(region, outlined, plan)


def measure(image: ArrayLike, mask: ArrayLike, params: Params) -> dict[str, float]:
    """`radiomics` for a method that sets its own bins, and to which a flat lesion is a finding."""
    plan = make_plan(params)
    return _features(*prepare(image, mask, 1.0, plan.settings), plan)


def _features(region: RegionOfInterest, outlined: np.ndarray, plan: Plan) -> dict[str, float]:
    wanted, features = dict(plan.features), {}
    if names := wanted.pop("shape2D", None):
        row = shape(outlined, region.spacing)
        features = {f"original_shape2D_{name}": row[place] for name, place in names.items()}
    for kind, settings in plan.image_types.items() if wanted else ():
        axes = (1 - settings["force2Ddimension"],) if settings["force2D"] else (1, 0)
        lattice = Lattice(region.mask, region.spacing, axes, tuple(settings["distances"]))
        images = bands.original(region) if kind == "Original" else bands.wavelet(region, axes)
        for band, pixels in images.items():
            rows = _measure(pixels[region.mask], lattice, settings, wanted)
            for family, names in wanted.items():
                prefix, values = f"{band}_{family}_", rows[family]
                features.update({prefix + name: values[place] for name, place in names.items()})
    return features


class RadiomicsFeatures(Extractor):
    """`radiomics` as a scikit-learn transformer of (image, mask) pairs.

    Parameters
    ----------
    params : dict or path, optional
        PyRadiomics' parameters, or their YAML file. By default, those of paper 3.

    Examples
    --------
    >>> RadiomicsFeatures({"featureClass": {"glcm": ["Imc2"]}}).get_feature_names_out()
    array(['original_glcm_Imc2'], dtype=object)
    """

    name: ClassVar[str] = "radiomics"
    version: ClassVar[int] = 1

    def __init__(self, params: Params = None) -> None:
        self.params = params

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the file's contents, so the cache sees an edit and a worker needs no file.
        state = dict(super().__getstate__())
        if isinstance(self.params, str | PathLike):
            state["params"] = read_params(self.params)
        return state

    def describe(self, sample: Sample) -> dict[str, float]:
        if sample.mask is None:
            raise InputError("Radiomics needs a mask of the lesion, and there is none.")
        return radiomics(sample.image, sample.mask, self.params, pixel_mm=sample.pixel_mm)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        # No one lesion passes every label, size and range, so leave those settings out.
        plan = make_plan(self.params)
        kept = ("force2D", "force2Ddimension")
        params = {
            "imageType": {
                kind: {name: own[name] for name in kept} for kind, own in plan.image_types.items()
            },
            "featureClass": {family: list(names) for family, names in plan.features.items()},
        }
        return np.array(list(measure(np.eye(4), np.ones((4, 4)), params)), dtype=object)


def _check_bins(image: np.ndarray, region: RegionOfInterest, plan: Plan) -> None:
    """Bins wider than the lesion's range make every texture feature a constant."""
    widths = [own["binWidth"] for own in plan.image_types.values() if not own["binCount"]]
    if not widths or not any(
        family not in ("shape2D", "firstorder") or {"Entropy", "Uniformity"} & set(names)
        for family, names in plan.features.items()
    ):
        return

    width, lesion = max(widths), region.image[region.window][region.mask]
    if grey_range(lesion, region.scaling) >= width:
        return
    advice = "Narrow binWidth, or set binCount, or normalize with a normalizeScale such as 100."
    # One flat lesion, such as a cyst, must not stop a study. A flat image has the wrong units.
    if 0 < (whole := grey_range(image, scaling_of(image, plan.settings))) < width:
        raise InputError(
            f"binWidth {width:g} is wider than the image's whole grey range of {whole:.3g}, "
            f"so every texture feature would be a constant. {advice}"
        )
    message = f"The lesion's grey range is under one bin of {width:g}, so it shows no texture."
    warnings.warn(f"{message} {advice}", stacklevel=3)


def _measure(
    values: np.ndarray, lattice: Lattice, settings: Settings, wanted: Mapping[str, Mapping]
) -> dict[str, Sequence[float]]:
    """Bin one band once, and give each wanted class's values."""
    ordered, norm = np.sort(values), settings["weightingNorm"]
    levels = lattice.levels(values, _edges(float(ordered[0]), float(ordered[-1]), settings))
    tables = sizes.run_tables(levels, lattice) if "glrlm" in wanted else []
    rows: dict[str, Sequence[float]] = {}
    if "firstorder" in wanted:
        rows["firstorder"] = first_order(ordered, levels.counts, math.prod(lattice.spacing))
    if "glcm" in wanted:
        symmetric, with_mcc = settings["symmetricalGLCM"], "MCC" in wanted["glcm"]
        rows["glcm"] = _mean("glcm", cooccurrence(levels, lattice, symmetric, norm, with_mcc))
    if "glrlm" in wanted:
        rows["glrlm"] = _mean("glrlm", sizes.runs(tables, lattice, norm))
    if "glszm" in wanted:
        rows["glszm"] = sizes.zones(levels, lattice, tables)
    if "gldm" in wanted:
        rows["gldm"] = sizes.dependence(levels, lattice)
    if "ngtdm" in wanted:
        rows["ngtdm"] = tones(levels, lattice)
    return rows


def _edges(low: float, high: float, settings: Settings) -> np.ndarray:
    """Bins of one width have an edge at 0; a count of bins spans the values."""
    if count := settings["binCount"]:
        margin = 0.5 if low == high else 0
        return np.linspace(low - margin, high + margin, count + 1)
    width = float(settings["binWidth"])
    if not (high - low) / width < MOST_BINS or low + width == low:
        raise InputError(
            f"binWidth {width:g} is too narrow for grey levels from {low:g} to {high:g}: the limit "
            f"is {MOST_BINS:,} bins. Widen it, or set binCount or normalize."
        )
    return np.arange(low - low % width, high + 2 * width, width)


def _mean(family: str, rows: list[tuple[float, ...]]) -> Sequence[float]:
    """Average over directions."""
    if len(rows) == 1:
        return rows[0]
    if not rows:
        return [math.nan] * len(CLASSES[family])
    return [sum(column) / len(rows) for column in zip(*rows, strict=True)]
