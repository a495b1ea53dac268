import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from bclab._util.errors import InputError
from bclab.estimators.kernel import GAMMA, FamilyKernel

WEIGHTS = {"a": 1, "b": 1}


def table(n, classes=2, gap=1.5, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(n) % classes
    X = pd.DataFrame(random.normal(size=(n, 6)), columns=[f"{f}_{i}" for f in "ab" for i in "012"])
    return X.assign(a_0=X["a_0"] + gap * y), y


def test_held_out_scores_equal_refits_without_each_group():
    (X, y), groups = table(45, 3), np.arange(45) % 7
    model = FamilyKernel(WEIGHTS).fit(X, y, groups)
    kernel = rbf_kernel(model.cases_, gamma=GAMMA) + 1
    for group in range(7):
        out = groups == group
        peer = KernelRidge(model.ridge, kernel="precomputed").fit(
            kernel[~out][:, ~out], np.eye(3)[y[~out]]
        )
        assert np.allclose(model.held_out_[out], peer.predict(kernel[out][:, ~out]))


def test_probabilities_approach_the_true_ones():
    unseen, _ = table(1000, seed=1)
    truth = 1 / (1 + np.exp(-1.5 * (unseen["a_0"] - 0.75)))
    found = FamilyKernel(WEIGHTS).fit(*table(600)).predict_proba(unseen)[:, 1]
    assert abs(found - truth).mean() < 0.07


def test_copies_make_it_confident_about_noise_only_without_groups():
    (X, y), rows = table(60, gap=0), np.repeat(range(60), 4)
    unseen, _ = table(200, gap=0, seed=1)
    grouped, naive = (
        abs(FamilyKernel(WEIGHTS).fit(X.iloc[rows], y[rows], g).predict_proba(unseen) - 0.5).mean()
        for g in (rows, None)
    )
    assert grouped < 0.1 and naive > 0.2


def test_selection_is_by_family_and_a_family_gains_nothing_by_its_size():
    X, y = table(80)
    kept = FamilyKernel(WEIGHTS, keep=0.3, unselected=("b",)).fit(X, y).selected_
    assert kept.tolist() == ["a_0", "b_0", "b_1", "b_2"]
    doubled = X.join(X.filter(like="b_").add_suffix("again")).assign(c_0=y)
    plain, padded = (FamilyKernel(WEIGHTS, keep=1).fit(t, y).predict_proba(t) for t in (X, doubled))
    assert np.allclose(plain, padded, atol=1e-5)


def test_a_constant_feature_is_ignored_when_it_later_varies():
    X, y = table(30)
    model = FamilyKernel(WEIGHTS, keep=1).fit(X.assign(b_0=0.1), y)
    assert np.array_equal(model.predict_proba(X), model.predict_proba(X.assign(b_0=0.1)))


def test_classes_may_be_names():
    X, y = table(30, 3)
    assert set(FamilyKernel(WEIGHTS).fit(X, np.array(["x", "y", "z"])[y]).predict(X)) == set("xyz")


def test_a_missing_family_and_too_many_cases_are_refused():
    with pytest.raises(InputError, match="family 'c'"):
        FamilyKernel({"c": 1}).fit(*table(10))
    with pytest.raises(InputError, match="up to 20,000"):
        FamilyKernel(WEIGHTS).fit(*table(20_001))
