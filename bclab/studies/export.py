"""Model export: from fitted estimators to steps of plain arrays.

scikit-learn's own form of a model changes from release to release, and names our modules.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bclab.estimators import kernel
from bclab.estimators.choice import CalibratedThresholdCV
from bclab.evaluation.folds import SOFTEN
from bclab.studies.steps import ESTIMATOR_KINDS, Step, apply_steps

SELECTORS = ("InformationGain", "SelectFromModel", "SelectKBest", "VarianceThreshold")
LINEAR = ("LinearDiscriminantAnalysis", "LogisticRegression")
FORESTS = ("DecisionTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier")


def export(model: CalibratedThresholdCV, X: pd.DataFrame) -> list[Step]:
    """Steps that give the model's probabilities. Its training rows `X` prove that they do."""
    slope, offsets = model.calibration_
    ending = [linear(slope * np.eye(len(offsets)), offsets), step("softmax")]
    steps = [*classifier_steps(model.estimator_, "scores"), *ending]
    if np.allclose(apply_steps(steps, X), model.predict_proba(X), rtol=0, atol=1e-7):
        return steps
    return [step("scores", estimator=_untuned(model.estimator_)), *ending]  # an unusual setting


def classifier_steps(model: Any, answer: str) -> list[Step]:
    """Steps that give what `folds.decision_scores` ("scores") or "probabilities" does."""
    parts = list(_flattened(model))
    steps = [_transformer(part) or [step("transform", estimator=part)] for part in parts[:-1]]
    if margins := _margins(parts[-1]):
        steps.append(margins if answer == "scores" else [*margins, step("softmax")])
    elif shares := _probabilities(parts[-1]):
        steps.append([*shares, step("log", soften=SOFTEN)] if answer == "scores" else shares)
    else:
        steps.append([step(answer, estimator=parts[-1])])
    flat = [one for some in steps for one in some]
    # Plain steps drop the columns' names, which an estimator after them may have been fitted with.
    named = any(hasattr(one.arguments.get("estimator"), "feature_names_in_") for one in flat[1:])
    if named and not all(one.kind in ESTIMATOR_KINDS for one in flat):
        return [step(answer, estimator=_untuned(model))]
    return flat


def step(kind: str, **arguments: Any) -> Step:
    return Step(kind, arguments)


def linear(weights: np.ndarray, offsets: Any) -> Step:
    return step("linear", weights=weights, offsets=offsets)


def trees(grown: list[tuple[Any, ...]]) -> Step:
    """One step of many trees, each given as the arrays named below. A leaf's children are -1."""
    names = "left", "right", "feature", "threshold", "missing_left", "value"
    arrays = dict(zip(names, map(np.concatenate, zip(*grown, strict=True)), strict=True))
    sizes = [len(tree[0]) for tree in grown]
    roots = np.cumsum([0, *sizes[:-1]])
    for side in names[:2]:
        arrays[side] = np.where(arrays[side] < 0, -1, arrays[side] + roots.repeat(sizes))
    return step("trees", roots=roots, **arrays)


def _untuned(model: Any) -> Any:
    return getattr(model, "best_estimator_", model)


def _flattened(model: Any) -> Iterator[Any]:
    if _kind(model := _untuned(model)) == "Pipeline":
        for _, part in model.steps:
            yield from _flattened(part)
    elif model not in (None, "passthrough"):
        yield model


def _kind(model: Any) -> str:
    # By name, which needs no import and leaves out subclasses: they may answer otherwise.
    return type(model).__name__


def _transformer(part: Any) -> list[Step]:
    if hasattr(part, "plain_steps"):
        return part.plain_steps()
    if _kind(part) == "SimpleImputer" and part.keep_empty_features and not part.add_indicator:
        return [step("impute", values=part.statistics_)]
    if _kind(part) == "StandardScaler" and part.with_mean and part.with_std:
        return [step("standardise", mean=part.mean_, scale=part.scale_)]
    if _kind(part) in ("PCA", "CheckedPCA") and not part.whiten:
        return [linear(part.components_.T, -part.components_ @ part.mean_)]
    return [step("select", columns=part.get_support(True))] if _kind(part) in SELECTORS else []


def _margins(model: Any) -> list[Step]:
    """For a classifier with a decision function: its scores, a column a class."""
    if _kind(model) in LINEAR:
        return [linear(_both_classes(model.coef_.T), _both_classes(model.intercept_))]
    if _kind(model) == "FamilyKernel":
        dual = model.dual_ if len(model.classes_) > 2 else _both_classes(np.diff(model.dual_))
        return [
            step("select", columns=model.columns_),
            step("standardise", mean=model.mean_, scale=model.spread_),
            step("clip", limit=kernel.CLIP),
            step("standardise", mean=0, scale=model.shares_**-0.5),
            step("rbf", cases=model.cases_, gamma=kernel.GAMMA),
            linear(dual, dual.sum(axis=0)),
        ]
    return _boosted(model) if hasattr(model, "decision_function") else []


def _probabilities(model: Any) -> list[Step]:
    if hasattr(model, "plain_steps"):
        return model.plain_steps()
    if _kind(model) in FORESTS:
        grown = [tree.tree_ for tree in getattr(model, "estimators_", [model])]
        arrays = [
            (
                *(t.children_left, t.children_right, t.feature, t.threshold),
                *(t.missing_go_to_left, t.value[:, 0] / len(grown)),
            )
            for t in grown
        ]
        return [step("float32"), trees(arrays)]  # scikit-learn's trees compare in float32
    if _kind(model) == "BackPropagation":
        first, second = model.weights_
        last = np.r_[-second, second] if len(second) == 1 else second
        return [
            *(linear(first[:, :-1].T, first[:, -1]), step("sigmoid")),
            *(linear(last[:, :-1].T, last[:, -1]), step("log_sigmoid"), step("softmax")),
        ]
    if _kind(model) == "Neighbours":
        votes = np.eye(len(model.classes_))[model.model_._y]
        k = model.model_.n_neighbors
        return [step("neighbours", cases=model.model_._fit_X, votes=votes, k=k)]
    return [*boosted, step("softmax")] if (boosted := _boosted(model)) else []


def _boosted(model: Any) -> list[Step]:
    """LightGBM's raw scores, a column a class."""
    if _kind(model) != "LGBMClassifier":
        return []
    dump, grown = model.booster_.dump_model(), []
    outputs = _both_classes(np.eye(dump["num_tree_per_iteration"]))
    for number, tree in enumerate(dump["tree_info"]):
        nodes, rows = [tree["tree_structure"]], []
        for node in nodes:  # which grows as it is read
            value = node.get("leaf_value", 0.0) * outputs[number % len(outputs)]
            if "leaf_value" in node:
                rows.append((-1, -1, 0, 0.0, False, value))
                continue
            if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
                return []
            cut = node["threshold"]  # where training had no gaps, a gap counts as 0
            gap_left = node["default_left"] if node["missing_type"] == "NaN" else cut >= 0
            rows.append((len(nodes), len(nodes) + 1, node["split_feature"], cut, gap_left, value))
            nodes += [node["left_child"], node["right_child"]]
        grown.append(tuple(map(np.array, zip(*rows, strict=True))))
    return [trees(grown)]


def _both_classes(margin: np.ndarray) -> np.ndarray:
    """One margin between two classes as a score for each, on the last axis."""
    return np.concatenate([-margin, margin], -1) / 2 if margin.shape[-1] == 1 else margin
