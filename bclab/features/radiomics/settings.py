"""PyRadiomics' parameter dict: its defaults, the paper's values, and what we accept."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from bclab._util.checks import (
    BOOLEAN,
    NON_NEGATIVE,
    POSITIVE,
    Constraint,
    Interval,
    ListOf,
    check_parameter,
)
from bclab._util.errors import InputError
from bclab.features.radiomics import cooccurrence, first_order, shape, sizes, tones

Params = Mapping[str, Any] | str | PathLike[str] | None
Settings = dict[str, Any]

#: Section 4.2 of Michael et al. (2022), with the classes that give its 185 features.
#: Its ``label: 1`` is PyRadiomics' default, and is left out so that masks are checked.
PAPER: dict[str, Any] = {
    "setting": {
        "minimumROIDimensions": 2,
        "minimumROISize": None,
        "normalize": True,
        "normalizeScale": 256,
        "removeOutliers": 3,
        "resampledPixelSpacing": None,
        "interpolator": "sitkBSpline",
        "preCrop": False,
        "padDistance": 5,
        "distances": [1],
        "force2D": True,
        "force2Ddimension": 0,
        "resegmentRange": None,
        "additionalInfo": True,
        "binWidth": 25,
        "symmetricalGLCM": True,
        "weightingNorm": None,
    },
    "imageType": {"Wavelet": {}},
    "featureClass": {
        name: [] for name in ("shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm")
    },
}

# Each class's features, in the order in which we compute them.
CLASSES = {
    "firstorder": first_order.NAMES,
    "glcm": cooccurrence.NAMES,
    "gldm": sizes.DEPENDENCE_NAMES,
    "glrlm": sizes.RUN_NAMES,
    "glszm": sizes.ZONE_NAMES,
    "ngtdm": tones.NAMES,
    "shape2D": shape.NAMES,
}
# PyRadiomics lists features by the names of its methods, which all end alike.
_LISTED = {
    family: {name: names.index(name) for name in sorted(names, key="{}FeatureValue".format)}
    for family, names in CLASSES.items()
}
SPLINE_ORDERS = {"sitkNearestNeighbor": 0, "sitkLinear": 1, "sitkBSpline": 3}
MOST_BINS = 4096
_MOST = 2**31
# Name: PyRadiomics' default, and the constraint. An image type may have its own values of these.
_TEXTURE: dict[str, tuple[Any, Constraint]] = {
    "binWidth": (25, POSITIVE),
    "binCount": (None, range(1, MOST_BINS + 1)),
    "distances": ([1], ListOf(range(1, 65), 1, 16)),
    "force2D": (False, BOOLEAN),
    "force2Ddimension": (0, range(2)),
    "symmetricalGLCM": (True, BOOLEAN),
    "weightingNorm": (None, ("euclidean", "manhattan", "infinity", "no_weighting")),
}
_ALL: dict[str, tuple[Any, Constraint]] = _TEXTURE | {
    "minimumROIDimensions": (2, range(1, 3)),
    "minimumROISize": (None, range(1, _MOST)),
    "normalize": (False, BOOLEAN),
    "normalizeScale": (1, POSITIVE),
    "removeOutliers": (None, POSITIVE),
    "resampledPixelSpacing": (None, ListOf(NON_NEGATIVE, 2, 2)),
    "interpolator": ("sitkBSpline", tuple(SPLINE_ORDERS)),
    "preCrop": (False, BOOLEAN),
    "padDistance": (5, range(_MOST)),
    "resegmentRange": (None, ListOf(Interval(), 1, 2)),
    "label": (None, range(1, _MOST)),  # 1 in PyRadiomics; given, it vouches for the mask
    "additionalInfo": (True, BOOLEAN),
}
_DEFAULTS = {name: default for name, (default, _) in _ALL.items()}


class Plan(NamedTuple):
    """Checked parameters. `features` gives each wanted feature's place in its class."""

    settings: Settings
    image_types: dict[str, Settings]
    features: dict[str, dict[str, int]]


def read_params(path: str | PathLike[str]) -> dict[str, Any]:
    """Read and check a PyRadiomics parameter file, in YAML or JSON.

    Parameters
    ----------
    path : str or path
        The file, with any of the sections ``setting``, ``imageType`` and ``featureClass``.

    Returns
    -------
    dict
        Its contents, to change or to pass to `radiomics`.
    """
    try:
        params = yaml.safe_load(Path(path).read_bytes())
        _plan(params)
    except (OSError, yaml.YAMLError, InputError) as error:
        raise InputError(f"Cannot use {path} as radiomics parameters: {error}") from error
    return params


def make_plan(params: Params) -> Plan:
    if params is None:
        return _PAPER_PLAN
    return _plan(read_params(params) if isinstance(params, str | PathLike) else params)


def _plan(params: Any) -> Plan:
    if params is None:
        raise InputError("There are no parameters in it.")
    parts = _section("the parameters", params, dict.fromkeys(PAPER))
    settings = _DEFAULTS | _settings("setting", parts.get("setting"), _ALL)
    types = _section("imageType", parts.get("imageType"), {"Original": 0, "Wavelet": 0})
    classes = _section("featureClass", parts.get("featureClass"), CLASSES)
    return Plan(
        settings,
        {
            name: settings | _settings(f"imageType {name}", own, _TEXTURE)
            for name, own in (types or {"Original": None}).items()
        },
        {name: _chosen(name, names) for name, names in (classes or dict.fromkeys(CLASSES)).items()},
    )


def _section(where: str, given: Any, known: Mapping[str, Any]) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"Expected names from {', '.join(known)} in {where}, not {given!r:.60}.")
    for name in given:
        if name not in known:
            raise InputError(f"{name!r} is not supported in {where}. Use {', '.join(known)}.")
    return given


def _settings(where: str, given: Any, known: dict[str, tuple[Any, Constraint]]) -> Settings:
    settings = dict(_section(where, given, known))
    for name, value in settings.items():
        default, allowed = known[name]
        # The paper prints None, which YAML reads as text.
        if default is None and isinstance(value, str | None) and value in (None, "None"):
            settings[name] = None
        else:
            check_parameter(name, value, allowed)
    distances = settings.get("distances", ())
    if len(set(distances)) < len(distances):
        raise InputError(f"distances must all differ, not {distances!r}.")
    return settings


def _chosen(family: str, names: Any) -> dict[str, int]:
    listed = _LISTED[family]
    if not isinstance(names, list | tuple | None):
        raise InputError(f"featureClass {family} must be a list of features, not {names!r}.")
    for name in names or ():
        check_parameter(f"A feature of {family}", name, listed)
    return {name: listed[name] for name in names} if names else listed


_PAPER_PLAN = _plan(PAPER)
