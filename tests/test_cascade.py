import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from bclab._util.errors import InputError
from bclab.estimators.cascade import Cascade, TwoSteps, Vote
from bclab.estimators.neighbours import Neighbours
from bclab.evaluation.routing import fit_grouped


def always(label):
    return DummyClassifier(strategy="constant", constant=label)


def two_densities(clue):
    """`sign` means one class in fatty breasts and the other in dense ones."""
    random = np.random.default_rng(0)
    dense, y = np.arange(200) % 2, np.arange(200) // 2 % 2
    table = pd.DataFrame(
        {
            "clue": clue * dense + random.normal(size=200),
            "sign": 10 * (y ^ dense) + random.normal(size=200),
            "density": np.where(dense, "dense", "fatty"),
        }
    )
    return table, y


def test_neighbours_are_scikit_learns_until_the_cases_run_out():
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(20, 3)), np.arange(20) % 3, random.normal(size=(30, 3))
    for k in 1, 4, 17:
        ours, theirs = Neighbours(k).fit(X, y), KNeighborsClassifier(k).fit(X, y)
        assert np.array_equal(ours.predict(new), theirs.predict(new))
    assert np.allclose(Neighbours(31).fit(X, y).predict_proba(new), np.bincount(y) / 20)


def test_two_voters_outvote_the_best_and_a_tie_goes_to_the_best():
    X, y = np.zeros((24, 1)), np.repeat([0, 1, 2], [4, 12, 8])
    tied = Vote({"a": always(0), "b": always(1), "c": always(2)}).fit(X, y)
    assert tied.scores_ == {"a": 4 / 24, "b": 12 / 24, "c": 8 / 24}
    assert set(tied.predict(X)) == {1}
    outvoted = Vote({"a": always(0), "b": always(1), "c": always(2), "d": always(2)}).fit(X, y)
    assert list(outvoted.voters_) == ["b", "c", "d"]
    assert set(outvoted.predict(X)) == {2}
    assert np.allclose(outvoted.predict_proba(X), [0, 1 / 3, 2 / 3])


def test_voters_at_every_stage_are_chosen_with_groups_whole():
    random = np.random.default_rng(0)
    groups = np.arange(180).repeat(4)  # copies of noise
    table = pd.DataFrame(random.normal(size=(180, 4))[groups]).assign(density=groups % 2)
    vote = Vote({"memory": Neighbours(1)}, voters=1)
    cascade = Cascade(vote, TwoSteps(vote), "density")

    def scores(groups_given):
        model = fit_grouped(cascade, table, groups % 3, groups_given, seed=0)
        votes = [model.router_, *(v for s in model.specialists_ for v in (s.first_, s.second_))]
        return [v.scores_["memory"] for v in votes]

    assert max(scores(groups)) < 0.75
    assert min(scores(None)) > 0.9


def test_a_lesion_missed_by_the_first_step_stays_missed():
    # The rarer classes are easy to tell apart, but each hides among the first.
    X = np.array([0] * 10 + [1] * 10 + [0] * 4 + [1] * 4)[:, None]
    y = np.repeat([0, 1, 2], [20, 4, 4])
    model = TwoSteps(DecisionTreeClassifier()).fit(X, y)
    assert model.second_.score(X[20:], y[20:] - 1) == 1
    assert set(model.predict(X)) == {0}
    assert np.allclose(model.predict_proba([[0], [1]]) * 14, [[10, 4, 0], [10, 0, 4]])


def test_two_steps_with_two_classes_are_one():
    X, y = np.arange(8.0)[:, None], np.repeat(["benign", "malignant"], 4)
    assert np.array_equal(TwoSteps(GaussianNB()).fit(X, y).predict(X), y)


@pytest.mark.parametrize(("clue", "low", "high"), [(10, 0.99, 1), (0, 0.3, 0.7)])
def test_a_cascade_is_only_as_good_as_its_guess_at_density(clue, low, high):
    table, y = two_densities(clue)
    model = Cascade(GaussianNB(), GaussianNB(), "density").fit(table[:100], y[:100])
    assert low <= model.score(table[100:], y[100:]) <= high
    for blind in table.drop(columns="density"), table.assign(density="dense"):
        assert np.array_equal(model.predict_proba(blind), model.predict_proba(table))


def test_rare_and_missing_densities_still_get_answers():
    table, y = two_densities(10)
    table.loc[:1, "density"], table.loc[2:9, "density"] = "rare", None
    table.loc[table.index[y == 0][10:20], "density"] = "one class"
    vote = Vote({"Bayes": GaussianNB()}, voters=1)
    model = Cascade(vote, vote, "density").fit(table, y)
    assert model.kinds_ == ["dense", "fatty", "one class"]
    assert np.allclose(model.predict_proba(table).sum(axis=1), 1)


def test_a_cascade_names_the_column_that_it_lacks():
    table, y = two_densities(10)
    with pytest.raises(InputError, match="'tissue'"):
        Cascade(GaussianNB(), GaussianNB(), "tissue").fit(table, y)
