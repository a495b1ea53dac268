"""Parameter validation: one function, and the kinds of constraint that it takes."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from bclab._util.errors import InputError


@dataclass(frozen=True)
class Interval:
    """Finite real numbers from `low` to `high`. With `above`, `low` itself is left out."""

    low: float = -math.inf
    high: float = math.inf
    above: bool = False


@dataclass(frozen=True)
class ListOf:
    """A list, tuple or array whose items each meet a constraint."""

    item: "Constraint"
    shortest: int
    longest: int


@dataclass(frozen=True)
class OrNone:
    """A constraint that None also meets."""

    other: "Constraint"


# A range stands for whole numbers, and any other collection for its members.
Constraint = Interval | ListOf | OrNone | Collection[Any]
BOOLEAN = (True, False)
POSITIVE, NON_NEGATIVE = Interval(0, above=True), Interval(0)


def check_parameter(name: str, value: object, allowed: Constraint) -> None:
    """Validate a parameter. The error names it, the values allowed and the one given.

    >>> check_parameter("size", 4, range(1, 10, 2))
    Traceback (most recent call last):
    bclab.InputError: size must be a whole number from 1 to 9 in steps of 2, not 4.
    """
    if not _meets(value, allowed):
        raise InputError(f"{name} must be {_describe(allowed)}, not {value!r}.")


def check_parameters(estimator: object) -> None:
    """Validate an estimator, and all those inside it, by the `constraints` that each declares."""
    for part in walk_estimators(estimator):
        for name, allowed in getattr(type(part), "constraints", {}).items():
            check_parameter(name, getattr(part, name), allowed)


def walk_estimators(value: Any) -> Iterator[Any]:
    """Every estimator in a parameter, at any depth: in steps, dictionaries and grids too."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        frozen = type(value).__name__ == "FrozenEstimator"  # what it holds is never refitted
        value = None if frozen else value.get_params(deep=False)
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from walk_estimators(item)


def _meets(value: Any, allowed: Constraint) -> bool:
    number = isinstance(value, Real) and not isinstance(value, bool)
    match allowed:
        case Interval(low, high, above):
            finite = number and math.isfinite(value)
            return finite and low <= value <= high and not (above and value == low)
        case ListOf(item, shortest, longest):
            listed = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
            sized = listed and shortest <= len(value) <= longest
            return sized and all(_meets(one, item) for one in value)
        case OrNone(other):
            return value is None or _meets(value, other)
        case range():
            return number and isinstance(value, Integral) and int(value) in allowed
    return not getattr(value, "ndim", 0) and value in list(allowed)


def _describe(allowed: Constraint) -> str:
    match allowed:
        case Interval(low, high, above):
            lower = f" above {low:g}" if above else f" from {low:g}" * math.isfinite(low)
            return f"a number{lower}" + f" up to {high:g}" * math.isfinite(high)
        case ListOf(item, shortest, longest):
            length = shortest if shortest == longest else f"{shortest} to {longest}"
            return f"a list of {length} values, each {_describe(item)}"
        case OrNone(other):
            return f"{_describe(other)}, or None"
        case range():
            steps = f" in steps of {allowed.step}" * (allowed.step > 1)
            return f"a whole number from {allowed[0]} to {allowed[-1]}{steps}"
    return f"one of {', '.join(map(str, allowed))}"
