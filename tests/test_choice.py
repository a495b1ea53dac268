import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from bclab.estimators.calibration import platt_scaling, youden_thresholds
from bclab.estimators.choice import CalibratedChoiceCV, CalibratedThresholdCV
from bclab.evaluation.folds import apply_thresholds
from bclab.evaluation.splits import grouped_splits, inner_splits
from bclab.evaluation.validation import nested_cross_validate


def drawn(count=300, seed=0):
    random = np.random.default_rng(seed)
    y = 1 * (random.random(count) < 0.3)
    return random.normal(y[:, None], size=(count, 2)), y


@pytest.mark.parametrize("model", [SVC(), LogisticRegression()])
def test_calibration_is_scikit_learns_platt_scaling(model):
    X, y = drawn()
    peer = CalibratedClassifierCV(model, cv=inner_splits(y, None, 3, 0), ensemble=False).fit(X, y)
    ours = CalibratedThresholdCV(model).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)


def test_three_classes_get_back_the_probabilities_that_drew_them():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 3))
    y = np.argmax(2 * scores + [0, 1, -1] + random.gumbel(size=scores.shape), axis=1)
    slope, offsets = platt_scaling(scores, y)
    assert [slope, *offsets - offsets[0]] == pytest.approx([2, 0, 1, -1], abs=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_no_cut_has_a_better_youdens_index(seed):
    X, y = drawn(60, seed)
    p = 1 / (1 + np.exp(-X[:, 0].round(1)))
    table = np.c_[1 - p, p]

    def youden(called):
        return called[y == 1].mean() - called[y == 0].mean()

    ours = apply_thresholds(table, youden_thresholds(table, y))
    assert youden(ours) == pytest.approx(max(youden(p >= cut) for cut in p))


def test_calibration_keeps_the_ranking_and_survives_constant_scores():
    p, y = np.linspace(0, 1, 20), 1 * (np.arange(20) < 5)
    backwards, flat = np.c_[1 - p, p], np.full((20, 2), 0.5)
    assert np.all(np.diff(platt_scaling(backwards, y).probabilities(backwards)[:, 1]) > 0)
    assert platt_scaling(flat, y).probabilities(flat)[:, 1] == pytest.approx(0.25, abs=0.03)


def test_the_choice_never_sees_the_held_out_fold():
    random, y, groups = np.random.default_rng(0), np.arange(40) % 2, np.arange(40)
    outer, tables = grouped_splits(y, groups, 2), {}
    # Each feature is perfect in one fold's training cases, and so is chosen there and fails.
    for name, (train, _) in zip(("first", "second"), outer, strict=True):
        tables[name] = pd.DataFrame({"x": random.normal(size=40) + 20 * y * np.isin(groups, train)})
    model = CalibratedChoiceCV(dict.fromkeys(tables, GaussianNB()))
    result = nested_cross_validate({"best": model}, pd.concat(tables, axis=1), y, groups, outer)
    assert [fold.chosen["candidate"] for fold in result.folds["best"]] == list(tables)
    own = [result.per_split("auc", name)[k] for k, name in enumerate(tables)]
    assert result.per_split("auc").tolist() == own
    assert result.score("auc").value < min(result.score("auc", name).value for name in tables)


def test_it_needs_a_fraction_of_the_fits_of_scikit_learns_three_classes(monkeypatch):
    """The reason, stated in choice.py, for not composing those."""
    fits, fit = [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda *given, **k: fits.append(1) or fit(*given, **k))
    search = GridSearchCV(GaussianNB(), {"priors": [None]}, cv=3)
    peer = TunedThresholdClassifierCV(CalibratedClassifierCV(search, cv=3, ensemble=False), cv=3)
    counts = []
    for model in CalibratedChoiceCV({"Bayes": GaussianNB()}), peer:
        clone(model).fit(*drawn())
        counts.append(len(fits))
        fits.clear()
    assert counts == [4, 64]
