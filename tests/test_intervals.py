import runpy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy import stats

from bclab.evaluation import intervals, metrics
from bclab.evaluation.folds import Fold
from bclab.evaluation.result import Result
from bclab.evaluation.splits import grouped_splits

simulation = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/intervals.py")))
DRAWS = 200


def answered(y, p, groups=None, folds=1, repeats=1):
    """The result of a model that gives the probabilities `p`."""
    y, rows = np.asarray(y), np.arange(len(y))
    groups, table = rows if groups is None else groups, np.c_[1 - np.asarray(p), p]
    splits = [(rows, rows)] if folds == 1 else grouped_splits(y, groups, folds, repeats)
    answers = tuple(Fold(table[test], table[test].argmax(axis=1)) for _, test in splits)
    return Result(("0", "1"), y, groups, tuple(splits), {"model": answers}, repeats)


def wilson(right, count):
    return pytest.approx(
        (right / count, *stats.binomtest(right, count).proportion_ci(0.95, "wilson"))
    )


@pytest.mark.parametrize("copies", [1, 20])
def test_shares_on_one_test_set_have_scipys_wilson_interval_of_the_patients(copies):
    y, p = np.repeat([1, 1, 0, 0], [17, 3, 5, 21]), np.repeat([1, 0, 1, 0], [17, 3, 5, 21])
    result = answered(y.repeat(copies), p.repeat(copies), np.arange(46).repeat(copies))
    counts = {"accuracy": (38, 46), "sensitivity_1": (17, 20), "precision_1": (17, 22)}
    for metric, (right, count) in (counts | {"specificity_1": (21, 26)}).items():
        assert result.score(metric) == wilson(right, count)


@pytest.mark.parametrize("folds", [1, 5])
def test_a_perfect_score_is_as_wide_as_its_patients_make_it(folds):
    groups = np.arange(10).repeat(20)
    assert answered(groups % 2, groups % 2, groups, folds).score("accuracy") == wilson(10, 10)
    y = 1 * (np.arange(200) < 5)
    for metric in "auc", "sensitivity_1", "precision_1":
        assert answered(y, y, folds=folds).score(metric) == wilson(5, 5)


def test_a_precision_counts_the_calls_made():
    y = np.arange(200) % 2
    assert answered(y, y * (np.arange(200) < 10)).score("precision_1") == wilson(5, 5)


def test_an_aucs_variance_is_delongs():
    random = np.random.default_rng(0)
    y = 1 * (np.arange(500) < 150)
    p = stats.norm.cdf(random.normal(y).round(1))
    wins = (np.sign(p[y == 1][:, None] - p[y == 0]) + 1) / 2
    delong = wins.mean(axis=1).var() / 150 + wins.mean(axis=0).var() / 350
    terms = metrics.terms("auc", y, y, np.c_[1 - p, p], "01")
    found = intervals.estimate([terms], [np.arange(500)], 1)
    assert (found.value, (found.influence**2).sum()) == pytest.approx((wins.mean(), delong))
    _, low, high = answered(y, p).score("auc")
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(delong), rel=0.03)


def test_repeats_do_not_narrow_an_interval():
    y = np.arange(60) % 2
    p = stats.norm.cdf(np.random.default_rng(0).normal(y - 0.5))
    once, often = (answered(y, p, folds=5, repeats=n).score("accuracy") for n in (1, 20))
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.05)


def test_a_paired_difference_is_near_the_paired_t_interval_and_never_of_no_width():
    y, (a, b) = np.arange(400) % 2, np.random.default_rng(0).random((2, 400)) < [[0.8], [0.7]]
    difference = answered(y, 1 * (y == a)).difference(answered(y, 1 * (y == b)), "accuracy")
    expected = stats.ttest_rel(1.0 * a, 1.0 * b).confidence_interval()
    assert difference[1:] == pytest.approx(expected, abs=1e-3)
    value, low, high = answered(y[:8], y[:8]).difference(answered(y[:8], 0.9 * y[:8]), "accuracy")
    assert low < -0.2 and value == 0 and high > 0.2


@pytest.mark.parametrize("cross_validated", [False, True])
@pytest.mark.parametrize("name", sorted(set(simulation.DESIGNS) - {"ordinary, several images"}))
def test_intervals_cover_the_truth_and_would_not_without_their_corrections(
    name, cross_validated, monkeypatch
):
    design, model = simulation.DESIGNS[name], simulation.CLASSIFIERS["linear"]
    draws = [simulation.draw(design, model, (1, n), cross_validated) for n in range(DRAWS)]

    def coverage(change=lambda result: result):
        return pd.DataFrame([simulation.covers(change(r), truth) for r, truth in draws])

    covered = coverage()
    # Each metric within 2.5 standard errors of 93%, and their mean with no allowance.
    assert (covered.mean() >= 0.93 - 2.5 * np.sqrt(0.93 * 0.07 / covered.count())).all()
    assert 0.93 <= covered.mean().mean() <= (0.99 if name == "ordinary" else 1)
    if design.images > 10:
        ungrouped = coverage(lambda result: replace(result, groups=np.arange(len(result.y))))
        assert ungrouped.mean().max() < 0.8
    if cross_validated and name.startswith("noise"):
        monkeypatch.setattr(intervals, "overlap", lambda *_: intervals.Overlap())
        assert coverage()[list(metrics.OVERALL)].mean().max() < 0.93


def test_intervals_allow_for_the_error_of_youdens_threshold(monkeypatch):
    design, model = simulation.DESIGNS["five positives"], simulation.CLASSIFIERS["study"]
    draws = [simulation.draw(design, model, (1, n), True) for n in range(40)]

    def coverage():
        return np.mean([simulation.covers(*one)["specificity_1"] for one in draws])

    assert coverage() >= 0.85
    monkeypatch.setattr(intervals, "overlap", lambda *_: intervals.Overlap(inflation=2))
    assert coverage() < 0.8
