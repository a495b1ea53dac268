import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import bclab
from bclab.evaluation import intervals, metrics
from bclab.evaluation.fitting import fit
from bclab.evaluation.result import BASELINE, Fold, Result
from bclab.evaluation.selection import InformationGain
from bclab.evaluation.splits import copied_folds, grouped_splits, holdout
from bclab.evaluation.tuning import Tuned
from bclab.evaluation.validation import nested_cross_validate


def patients(seed, count=40, images=3):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), random.integers(1, images + 1, count))
    return groups % 2, groups


class Spy(ClassifierMixin, BaseEstimator):
    """Its one feature is the group. It notes how many test cases it knew from training."""

    known = []  # noqa: RUF012

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0]
        return self

    def predict(self, X):
        Spy.known.append(np.isin(X[:, 0], self.seen_).sum())
        return np.zeros(len(X), int)


SPY = Pipeline([("nothing", "passthrough"), ("spy", Spy())])


@pytest.mark.parametrize(
    "model",
    [
        Tuned(SPY[1:], {"spy__knob": [0, 1]}),
        Tuned(SPY[1:], {"spy__knob": (0, 9)}, "tpe", trials=3),
        GridSearchCV(SPY, {"spy__knob": [0, 1]}, cv=3),
        make_pipeline("passthrough", GridSearchCV(SPY, {"spy__knob": [0, 1]})),
    ],
)
def test_no_group_is_on_both_sides_of_either_loop(model):
    y, groups = patients(0)
    Spy.known.clear()
    nested_cross_validate({"spy": model}, groups[:, None], y, groups, grouped_splits(y, groups, 4))
    assert len(Spy.known) >= 4 * 2 * 3 and not any(Spy.known)


def test_the_spy_does_see_a_leak():
    y, groups = patients(0)
    Spy.known.clear()
    nested_cross_validate({"spy": SPY}, groups[:, None], y, groups, holdout(y))
    assert all(Spy.known)


@pytest.mark.parametrize("seed", range(5))
def test_each_repeat_tests_each_case_once(seed):
    y, groups = patients(seed)
    splits = grouped_splits(y, groups, 5, 2, seed)
    for repeat in splits[:5], splits[5:]:
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(len(y)))
        assert all(abs(y[test].mean() - y.mean()) < 0.15 for _, test in repeat)
    assert not np.array_equal(splits[0][1], splits[5][1])
    assert np.array_equal(splits[4][1], grouped_splits(y, groups, 5, 1, seed)[4][1])


def test_interval_covers_chance_on_noise_with_selection():
    model = make_pipeline(InformationGain(3), GaussianNB())
    covered = []
    for seed in range(200):
        random = np.random.default_rng(seed)
        X, y, groups = random.normal(size=(60, 12)), np.arange(60) % 2, np.arange(60)
        splits = grouped_splits(y, groups, 5, 1, seed)
        tables = [model.fit(X[a], y[a]).predict_proba(X[b]) for a, b in splits]
        folds = tuple(Fold(table, table.argmax(axis=1), {}) for table in tables)
        _, low, high = Result(("a", "b"), y, groups, splits, {"m": folds}).score("auc")
        covered.append(low <= 0.5 <= high)
    assert 0.88 <= np.mean(covered) < 1


def test_workers_do_not_change_the_numbers(tmp_path, monkeypatch):
    forest = Pipeline([("select", InformationGain()), ("model", RandomForestClassifier(5))])
    model = Tuned(forest, {"model__max_depth": (1, 9)}, "tpe", trials=3, folds=2)
    runs = []
    for jobs, seed in (1, 0), (2, 0), (1, 1):
        monkeypatch.setenv("BCLAB_CACHE", str(tmp_path / f"{jobs}{seed}"))
        result = bclab.evaluate(model, "wdbc", folds=2, repeats=1, seed=seed, jobs=jobs)
        runs.append(result.predictions())
    pd.testing.assert_frame_equal(runs[0], runs[1], check_exact=True)
    assert not runs[0].equals(runs[2])


@pytest.mark.parametrize("count", [2, 3])
def test_metrics_agree_with_scikit_learn(count):
    random = np.random.default_rng(count)
    y, table = random.integers(count, size=90), random.integers(1, 5, (90, count))
    table = table / table.sum(axis=1, keepdims=True)  # coarse, so that scores tie
    said, names = table.argmax(axis=1), list("abc"[:count])
    ours = metrics.measure(y, said, table, names)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(y, said, average=None)
    auc = reference.roc_auc_score(y, table if count > 2 else table[:, 1], multi_class="ovr")
    expected = {
        "accuracy": reference.accuracy_score(y, said),
        "balanced_accuracy": reference.balanced_accuracy_score(y, said),
        "auc": auc,
    }
    for k, name in enumerate(names):
        expected[f"sensitivity_{name}"], expected[f"f1_{name}"] = recall[k], f1[k]
        expected[f"precision_{name}"] = precision[k]
        expected[f"specificity_{name}"] = reference.recall_score(y != k, said != k)
    assert ours == pytest.approx(expected)


def test_scores_agree_with_cross_val_score():
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), SVC())
    result = bclab.evaluate(model, "wdbc", repeats=1)
    for ours, theirs in ("accuracy", "accuracy"), ("auc", "roc_auc"):
        expected = cross_val_score(model, X, y, cv=result.splits, scoring=theirs)
        assert result.per_split(ours) == pytest.approx(expected)
    assert result.score("accuracy", BASELINE).value == pytest.approx(357 / 569, abs=1e-3)
    assert result.confusion().sum(axis=1).tolist() == [357, 212]


def test_tuning_agrees_with_grid_search():
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), GaussianNB())
    space, groups = {"gaussiannb__var_smoothing": [1e-4, 0.5, 30]}, np.arange(len(y)) // 2
    ours = fit(Tuned(model, space), X, y, groups, 0)
    theirs = fit(GridSearchCV(model, space, scoring="roc_auc", cv=3), X, y, groups, 0)
    assert [s for _, s in ours.trials_] == pytest.approx(theirs.cv_results_["mean_test_score"])
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


def test_wilson_agrees_with_scipy():
    expected = stats.binomtest(43, 46).proportion_ci(method="wilson")
    assert intervals.wilson(43 / 46, 46)[1:] == pytest.approx(expected)


def test_repeats_do_not_narrow_the_interval():
    scores = np.array([0.6, 0.7, 0.8, 0.7, 0.7])
    once = intervals.corrected_t(scores, 5, 0.25)
    assert once.high - once.value == pytest.approx(2.776 * np.sqrt(0.45 * 0.005), rel=1e-3)
    often = intervals.corrected_t(np.tile(scores, 50), 5, 0.25)
    assert often.high - often.value > 0.89 * (once.high - once.value)


def test_a_perfect_score_keeps_an_interval():
    y = np.arange(40) % 2
    splits, X = grouped_splits(y, np.arange(40)), 9.0 * y[:, None]
    result = nested_cross_validate(
        {"m": LogisticRegression()}, X, y.astype(str), np.arange(40), splits
    )
    for metric, n in {"accuracy": 40, "auc": 40, "f1_1": 20, "specificity_0": 20}.items():
        assert result.score(metric) == pytest.approx((1, n / (n + 1.96**2), 1), abs=1e-4)


def test_copies_do_not_narrow_a_bootstrap():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    X, widths = random.normal(y)[:, None], []
    for copies in 1, 8:
        split = np.arange(100), np.arange(100, 200).repeat(copies)
        result = nested_cross_validate(
            {"m": LinearDiscriminantAnalysis()}, X, y, np.arange(200), [split]
        )
        _, low, high = result.score("auc")
        widths.append(high - low)
    assert widths[0] == pytest.approx(widths[1]) and 0.12 < widths[0] < 0.25


def test_copied_folds_hold_400_of_each_class():
    y = np.repeat([0, 1, 2], [133, 437, 210])
    tested = np.concatenate([test for _, test in copied_folds(y)])
    assert np.bincount(y[tested]).tolist() == [400] * 3
    assert len(set(tested)) == 133 + 400 + 210


def test_an_external_test_leaves_out_shared_groups():
    everyone = bclab.load("wdbc")
    rank = {case.name: k for k, case in enumerate(everyone)}
    train = everyone.keep(lambda case: rank[case.name] < 300)
    test = everyone.keep(lambda case: rank[case.name] >= 290)
    result = bclab.evaluate(GaussianNB(), train, test=test)
    assert (result.protocol, result.n) == ("external", 269)
    assert [name for name, _ in result.left_out] == [case.name for case in test][:10]


def test_too_few_patients_or_classes_are_named():
    with pytest.raises(bclab.InputError, match="'rare' has 2"):
        grouped_splits(np.array(["usual"] * 9 + ["rare"] * 6), np.r_[:9, 9, 9, 9, 10, 10, 10])
    with pytest.raises(bclab.InputError, match="one class"):
        grouped_splits(np.zeros(9), np.arange(9))


def test_a_difference_needs_the_same_folds():
    one, other = (bclab.evaluate(GaussianNB(), "wdbc", repeats=1, seed=seed) for seed in (0, 1))
    assert one.difference(one) == (0, 0, 0)
    with pytest.raises(bclab.InputError, match="same splits"):
        one.difference(other)


def test_information_gain_has_the_published_values():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    best = pd.Series(InformationGain().fit(X, y).scores_, X.columns).nlargest(5)
    assert best.round(4).to_dict() == {
        "worst perimeter": 0.5620,
        "worst radius": 0.5619,
        "worst area": 0.5602,
        "worst concave points": 0.5491,
        "mean concave points": 0.5458,
    }


def test_information_gain_passes_the_estimator_checks():
    outcomes = check_estimator(InformationGain(2), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 30
