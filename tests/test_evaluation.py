import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import bclab
from bclab.data.cases import Case, Dataset
from bclab.evaluation import metrics
from bclab.evaluation.folds import Fold
from bclab.evaluation.result import BASELINE, Result
from bclab.evaluation.routing import fit_grouped
from bclab.evaluation.selection import InformationGain
from bclab.evaluation.splits import copied_folds, default_repeats, grouped_splits
from bclab.evaluation.tuning import Tuned


def patients(seed, count=40, images=3):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), random.integers(1, images + 1, count))
    return groups % 2, groups


@pytest.mark.parametrize("seed", range(5))
def test_each_repeat_tests_each_case_once(seed):
    y, groups = patients(seed)
    splits = grouped_splits(y, groups, 5, 2, seed)
    for repeat in splits[:5], splits[5:]:
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(len(y)))
        assert all(abs(y[test].mean() - y.mean()) < 0.15 for _, test in repeat)
    assert not np.array_equal(splits[0][1], splits[5][1])
    assert np.array_equal(splits[4][1], grouped_splits(y, groups, 5, 1, seed)[4][1])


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
    rows = np.arange(90)
    result = Result(tuple(names), y, rows, ((rows, rows),), {"m": (Fold(table, said),)})
    ours = result.scores.set_index("metric")["value"].to_dict()
    assert metrics.macro_auc(y, table) == pytest.approx(ours["auc"])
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
    ours = fit_grouped(Tuned(model, space), X, y, groups, 0)
    theirs = fit_grouped(GridSearchCV(model, space, scoring="roc_auc", cv=3), X, y, groups, 0)
    assert [s for _, s in ours.trials_] == pytest.approx(theirs.cv_results_["mean_test_score"])
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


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


def test_a_difference_needs_the_same_cases_but_not_the_same_folds():
    one, other = (bclab.evaluate(GaussianNB(), "wdbc", repeats=1, seed=seed) for seed in (0, 1))
    assert one.difference(one) == (0, 0, 0)
    _, low, high = one.difference(other, "accuracy")
    assert -0.02 < low < 0 < high < 0.02
    fewer = bclab.load("wdbc").keep(lambda case: not case.name.endswith("7"))
    with pytest.raises(bclab.InputError, match="same test cases"):
        one.difference(bclab.evaluate(GaussianNB(), fewer, repeats=1))


def listed(values, labels, groups, names):
    cases = tuple(map(Case, map(str, names), labels, map(str, groups)))
    return Dataset("rows", cases, table=pd.DataFrame(values, columns=list("xyz")))


@pytest.mark.parametrize("seed", range(3))
def test_names_and_order_do_not_change_a_score(seed):
    random = np.random.default_rng(seed)
    y, groups = patients(seed, 24)
    values, labels = random.normal(y[:, None] / 2, size=(len(y), 3)), np.array(["a", "b"])[y]
    order, renamed = random.permutation(len(y)), random.permutation(24)[groups]
    sets = (
        listed(values, labels, groups, range(len(y))),
        listed(values[order], labels[order], renamed[order], random.permutation(len(y))),
    )
    first, second = (bclab.evaluate(RandomForestClassifier(3), one, repeats=2) for one in sets)
    pd.testing.assert_frame_equal(first.scores, second.scores, rtol=1e-12)


def test_small_studies_repeat_more():
    assert default_repeats(np.arange(36) % 2, np.arange(36)) >= 5
    assert default_repeats(np.arange(600) % 2, np.arange(600)) == 1
    assert default_repeats(np.arange(600) % 2, np.arange(600) % 20) >= 5
    few = bclab.load("wdbc").keep(lambda case: case.name.endswith("7"))
    assert bclab.evaluate(GaussianNB(), few).repeats >= 5


def patient_classes(labels, groups, positive=None):
    """The class that each patient takes."""
    cases = listed(np.zeros((len(labels), 3)), labels, groups, range(len(labels)))
    cases, rows = cases.with_positive(positive), np.arange(len(labels))
    y = np.array([cases.classes.index(label) for label in labels])
    folds = {"model": (Fold(np.eye(len(cases.classes))[y], y),)}
    result = Result(cases.classes, y, cases.groups, ((rows, rows),), folds)
    return list(result.per_patient(list(map(cases.gravity, cases.classes))).predictions()["label"])


@pytest.mark.parametrize("mild", ["normal", "benign", "healthy"])
@pytest.mark.parametrize("grave", ["cancer", "malignant", "dcis", "zoster"])
def test_a_patient_takes_her_graver_class(mild, grave):
    assert patient_classes([mild, grave, mild, mild], "ppqq") == [grave, mild]


def test_positive_settles_what_names_cannot():
    assert patient_classes(list("abbb"), "ppqq") == ["a", "b", "b"]
    assert patient_classes(list("abbb"), "ppqq", "a") == ["a", "b"]
    assert patient_classes(list("abbb"), "ppqq", "b") == ["b", "b"]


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
