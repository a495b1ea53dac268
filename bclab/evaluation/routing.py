"""Metadata routing: groups reach every inner split of an estimator, or it is refused."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from bclab._util.checks import walk_estimators
from bclab._util.errors import InputError
from bclab.evaluation.splits import Split, groups_per_class, inner_splits

_UNREACHED = (
    "{} makes an inner split that the patients' groups can't reach, so one patient could be on "
    "both sides of it. {}"
)
_SWITCHES = ("probability", "early_stopping", "n_iter_no_change")
_WRAPPED = "Take it out of the estimator around it, or use one that supports metadata routing."


def fit_grouped(model: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int) -> Any:
    """Fit a clone whose inner splits, at any depth, keep groups whole. Unset seeds get `seed`."""
    model = clone(model)
    groups = np.arange(len(y)) if groups is None else np.asarray(groups)
    repeated = len(set(groups.tolist())) < len(groups)  # otherwise no split can part a group
    wanted = False
    for part in walk_estimators(model):
        settings = part.get_params(deep=False)
        if settings.get("random_state", 0) is None:
            part.set_params(random_state=seed)
        if "cv" in settings and not isinstance(cv := settings["cv"], str):  # not "prefit"
            folds = cv if isinstance(cv, int) else max(2, getattr(cv, "n_splits", 5))
            part.set_params(cv=GroupedFolds(folds, seed, y, groups if repeated else None))
        wanted |= _splits(part)
        if repeated:
            _refuse_blind_splits(part, settings, len(y))
    if _takes_groups(model):
        return model.fit(X, y, groups=groups)
    if not (wanted and repeated):
        return model.fit(X, y)
    with config_context(enable_metadata_routing=True):
        for part in filter(_takes_groups, walk_estimators(model)):
            part.set_fit_request(groups=True)
        routed = (router := _router(model)) and router.consumes("fit", ["groups"])
        return model.fit(X, y, **{"groups": groups} if routed else {})


class GroupedFolds(StratifiedGroupKFold):
    """`inner_splits` as an estimator's `cv`. It never splits without the groups.

    They come by metadata routing. An estimator that routes nothing is still served while it
    splits the whole training set, whose `y` and `groups` are kept for that.
    """

    def __init__(self, n_splits: int, seed: int, y: np.ndarray, groups: np.ndarray | None) -> None:
        super().__init__(n_splits)
        self.seed, self.y, self.groups = seed, y, groups

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        return iter(inner_splits(np.asarray(y), self._groups(y, groups), self.n_splits, self.seed))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        counts = {} if y is None else groups_per_class(np.asarray(y), self._groups(y, groups))
        return min([self.n_splits, *counts.values()])

    def _groups(self, y: Any, routed: Any) -> np.ndarray:
        if routed is not None or self.groups is None:
            return np.arange(len(y)) if routed is None else np.asarray(routed)
        if not np.array_equal(y, self.y):
            raise InputError(_UNREACHED.format("An estimator with a cv", _WRAPPED))
        return self.groups


def _takes_groups(part: Any) -> bool:
    return hasattr(part, "fit") and has_fit_parameter(part, "groups")


def _router(part: Any) -> MetadataRouter | None:
    with suppress(NotImplementedError):  # as AdaBoost raises
        if isinstance(routing := get_routing_for_object(part), MetadataRouter):
            return routing
    return None


def _splits(part: Any) -> bool:
    return _takes_groups(part) or "cv" in part.get_params(deep=False)


def _refuse_random_holdout(name: str, settings: dict[str, Any], cases: int) -> None:
    if settings.get("probability") is True:
        advice = f"Drop probability=True, or use CalibratedClassifierCV({name}())."
        raise InputError(_UNREACHED.format(name, advice))
    switch = "early_stopping" if "early_stopping" in settings else "n_iter_no_change"
    stops = cases > 10_000 if settings.get(switch) == "auto" else settings.get(switch)
    if stops and settings.get("validation_fraction"):
        raise InputError(_UNREACHED.format(name, f"Turn {switch} off."))


def _refuse_blind_splits(part: Any, settings: dict[str, Any], cases: int) -> None:
    name = type(part).__name__
    _refuse_random_holdout(name, settings, cases)
    spaces = [settings.get(key) for key in ("param_grid", "param_distributions", "space")]
    for grid in (one for s in spaces if s for one in (s if isinstance(s, list) else [s])):
        for key, values in grid.items():  # a search may turn such a setting on
            path, _, setting = key.rpartition("__")
            if setting in _SWITCHES and isinstance(values, list | tuple):
                target = settings["estimator"].get_params().get(path, settings["estimator"])
                for value in values:
                    tried = target.get_params(deep=False) | {setting: value}
                    _refuse_random_holdout(type(target).__name__, tried, cases)
    if _takes_groups(part):
        return
    # A search routes to its own estimator and not to its grid's. A stack routes `groups` to its
    # final estimator too, which then fails.
    hidden = filter(_splits, walk_estimators([spaces, "final_estimator" in settings and settings]))
    unrouted = filter(_takes_groups, walk_estimators(settings))
    if inner := [*hidden, *(one for one in unrouted if not _router(part))]:
        raise InputError(_UNREACHED.format(f"{type(inner[0]).__name__}, inside {name},", _WRAPPED))
