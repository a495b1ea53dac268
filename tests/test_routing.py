"""Groups reach every inner split of an estimator, or it is refused."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

from bclab import InputError
from bclab.estimators.cascade import Vote
from bclab.estimators.choice import CalibratedChoiceCV
from bclab.evaluation.routing import fit_grouped
from bclab.evaluation.splits import grouped_splits, holdout
from bclab.evaluation.tuning import Tuned
from bclab.evaluation.validation import nested_cross_validate

GROUPS = np.random.default_rng(0).permutation(np.arange(120) % 40)
X, Y = np.c_[GROUPS, GROUPS].astype(float), GROUPS % 2


class Spy(ClassifierMixin, BaseEstimator):
    """Its feature is the group. It notes how many test cases it knew from training."""

    known = []  # noqa: RUF012

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0]
        return self

    def predict_proba(self, X):
        Spy.known.append(np.isin(X[:, 0], self.seen_).sum())
        return np.c_[X[:, 0], 40 - X[:, 0]] / 40

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


SPY = Pipeline([("nothing", "passthrough"), ("spy", Spy())])
SEARCH, TUNED = GridSearchCV(Spy(), {"knob": [0, 1]}), Tuned(SPY[1:], {"spy__knob": [0, 1]})
SPLITTING = {
    "grid": TUNED,
    "TPE": Tuned(SPY[1:], {"spy__knob": (0, 9)}, "tpe", trials=3),
    "a search with its own splitter": GridSearchCV(Spy(), {"knob": [0]}, cv=KFold(3)),
    "a search in a pipeline": make_pipeline("passthrough", SEARCH),
    "a search in a vote": VotingClassifier([("a", SEARCH), ("b", GaussianNB())], voting="soft"),
    "ours in a vote": VotingClassifier([("a", make_pipeline(TUNED))], voting="soft"),
    "a search in our vote": Vote({"a": SEARCH}, 1),
    "a search in a choice": CalibratedChoiceCV({"a": SEARCH}),
    "a search in a calibration": CalibratedClassifierCV(SEARCH, cv=2),
    "ours in a calibration": CalibratedClassifierCV(TUNED, cv=2),
    "a stack": StackingClassifier([("a", Spy())], LogisticRegression(), cv=2),
    "a search in a search": GridSearchCV(SEARCH, {"refit": [True]}, cv=2),
    "one against the rest": OneVsRestClassifier(SEARCH),
    "a threshold": TunedThresholdClassifierCV(Spy()),
    "a selection": make_pipeline(SequentialFeatureSelector(Spy(), n_features_to_select=1), Spy()),
}


@pytest.mark.parametrize("name", SPLITTING)
def test_no_group_is_on_both_sides_of_any_split(name):
    Spy.known.clear()
    nested_cross_validate({name: SPLITTING[name]}, X, Y, GROUPS, grouped_splits(Y, GROUPS, 2))
    assert len(Spy.known) >= 2 * 4 and not any(Spy.known)


def test_the_spy_does_see_a_leak():
    Spy.known.clear()
    nested_cross_validate({"spy": SPY}, X, Y, GROUPS, holdout(Y))
    SEARCH.fit(X, Y)
    assert all(Spy.known)


@pytest.mark.parametrize(
    "model",
    [
        SVC(probability=True),
        make_pipeline(MLPClassifier(early_stopping=True)),
        HistGradientBoostingClassifier(early_stopping=True),
        GradientBoostingClassifier(n_iter_no_change=2),
        GridSearchCV(SVC(), {"probability": [True]}),
        Tuned(make_pipeline(MLPClassifier()), {"mlpclassifier__early_stopping": [False, True]}),
        AdaBoostClassifier(TUNED),
        StackingClassifier([("a", SEARCH)]),
        GridSearchCV(SPY, [{"spy": [Spy(), SEARCH]}]),
        GridSearchCV(SPY, {"spy": [TUNED]}),
    ],
)
def test_a_split_that_groups_cannot_reach_is_refused(model):
    with pytest.raises(InputError, match="groups can't reach"):
        fit_grouped(model, X, Y, GROUPS, 0)


def test_a_search_on_resampled_rows_is_grouped_or_refused():
    Spy.known.clear()
    try:
        fit_grouped(BaggingClassifier(SEARCH, 2), X, Y, GROUPS, 0)
    except InputError as error:
        assert "groups can't reach" in str(error)
    assert not any(Spy.known)


def test_where_each_case_is_its_own_group_nothing_is_refused():
    model = GradientBoostingClassifier(n_iter_no_change=2)
    assert fit_grouped(model, X, Y, np.arange(len(Y)), 0).n_estimators_ > 0
