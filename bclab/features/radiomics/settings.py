"""PyRadiomics' parameter dict: its defaults, the paper's values, and what we accept."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab.features.radiomics import cooccurrence, first_order, shape, sizes, tones

Params = Mapping[str, Any] | str | PathLike[str] | None
Settings = dict[str, Any]
Rule = tuple[Callable[[Any], bool], str]

#: Section 4.2 of Michael et al. (2022), with the classes that give its 185 features.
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
        "label": 1,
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


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _whole(low: int, high: float = math.inf) -> Rule:
    return (
        lambda value: (
            _is_number(value) and isinstance(value, Integral) and low <= int(value) <= high
        ),
        f"a whole number from {low} " + ("up" if high == math.inf else f"to {high}"),
    )


def _one_of(*names: str) -> Rule:
    return lambda value: isinstance(value, str) and value in names, f"one of {', '.join(names)}"


def _list(rule: Rule, shortest: int, longest: int) -> Rule:
    length = shortest if shortest == longest else f"{shortest} to {longest}"
    return (
        lambda value: (
            isinstance(value, list | tuple)
            and shortest <= len(value) <= longest
            and all(map(rule[0], value))
        ),
        f"a list of {length} values, each {rule[1]}",
    )


_FLAG: Rule = (lambda value: isinstance(value, bool), "true or false")
POSITIVE: Rule = (lambda value: _is_number(value) and value > 0, "a number above 0")
_SPACING: Rule = (lambda value: _is_number(value) and value >= 0, "a number from 0 up")

# Name: PyRadiomics' default, and the rule. An image type may have its own values of these.
_TEXTURE: dict[str, tuple[Any, Rule]] = {
    "binWidth": (25, POSITIVE),
    "binCount": (None, _whole(1, MOST_BINS)),
    "distances": ([1], _list(_whole(1, 64), 1, 16)),
    "force2D": (False, _FLAG),
    "force2Ddimension": (0, _whole(0, 1)),
    "symmetricalGLCM": (True, _FLAG),
    "weightingNorm": (None, _one_of("euclidean", "manhattan", "infinity", "no_weighting")),
}
_ALL: dict[str, tuple[Any, Rule]] = _TEXTURE | {
    "minimumROIDimensions": (2, _whole(1, 2)),
    "minimumROISize": (None, _whole(1)),
    "normalize": (False, _FLAG),
    "normalizeScale": (1, POSITIVE),
    "removeOutliers": (None, POSITIVE),
    "resampledPixelSpacing": (None, _list(_SPACING, 2, 2)),
    "interpolator": ("sitkBSpline", _one_of(*SPLINE_ORDERS)),
    "preCrop": (False, _FLAG),
    "padDistance": (5, _whole(0)),
    "resegmentRange": (None, _list((_is_number, "a number"), 1, 2)),
    "label": (1, _whole(1)),
    "additionalInfo": (True, _FLAG),
}
_DEFAULTS = {name: default for name, (default, _) in _ALL.items()}


class Plan(NamedTuple):
    """Checked parameters. `features` gives each wanted feature's place in its class."""

    settings: Settings
    image_types: dict[str, Settings]
    features: dict[str, dict[str, int]]


def read_params(path: str | PathLike[str]) -> dict[str, Any]:
    """Read and check a PyRadiomics parameter file, in YAML or JSON."""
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


def check(name: str, value: Any, rule: Rule) -> None:
    if not rule[0](value):
        raise InputError(f"{name} must be {rule[1]}, not {value!r}.")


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


def _settings(where: str, given: Any, known: dict[str, tuple[Any, Rule]]) -> Settings:
    settings = dict(_section(where, given, known))
    for name, value in settings.items():
        default, rule = known[name]
        # The paper prints None, which YAML reads as text.
        if default is None and isinstance(value, str | None) and value in (None, "None"):
            settings[name] = None
        else:
            check(name, value, rule)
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
