"""How often the 95% intervals hold the truth, by simulation.

    python benchmarks/intervals.py [DRAWS] [SEED] [linear | tree | study]

Each draw has its own separation of the classes, so coverage is averaged over true values. For one
test set, the truth is the fitted model's score on many new patients. For cross-validation it is the
procedure's: the mean of that over new training sets of a fold's size.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.tree import DecisionTreeClassifier

from bclab.estimators.choice import CalibratedChoiceCV
from bclab.evaluation.folds import Fold
from bclab.evaluation.metrics import OVERALL, PER_CLASS
from bclab.evaluation.result import Result
from bclab.evaluation.routing import fit_grouped

METRICS = [*OVERALL, *(f"{metric}_1" for metric in PER_CLASS)]
FEATURES, FOLDS = 6, 5


class Design(NamedTuple):
    negatives: int  # patients
    positives: int
    images: int = 1  # the most a patient has
    separation: float = 3.5  # the widest, in standard deviations: an AUC of 0.99


DESIGNS = {
    "few patients": Design(6, 6, 3),
    "many images a patient": Design(15, 15, 30),
    "five positives": Design(95, 5),
    "noise": Design(30, 30, 1, 0),
    "noise, many images": Design(15, 15, 20, 0),
    "ordinary": Design(120, 80),
    "ordinary, several images": Design(90, 60, 4),
}


class NearestMean(ClassifierMixin, BaseEstimator):
    """Diagonal LDA, with none of scikit-learn's checks: the simulation makes a million fits."""

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        self.means_ = np.array([X[y == k].mean(axis=0) for k in self.classes_])
        self.priors_ = np.log(np.bincount(y))
        return self

    def predict_proba(self, X):
        return softmax(X @ self.means_.T - (self.means_**2).sum(axis=1) / 2 + self.priors_, axis=1)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


CLASSIFIERS = {
    "linear": NearestMean(),
    "tree": DecisionTreeClassifier(random_state=0),
    "study": CalibratedChoiceCV({"linear": NearestMean()}),
}


def cohort(random, design, separation, scale=1.0):
    """Features, classes and patients. A patient's images share four fifths of the variance."""
    counts = np.round(scale * np.array(design[:2])).astype(int)
    if min(design[:2]) > 30:  # a cohort's mix of classes varies; a small set's is held fixed
        counts = random.multinomial(counts.sum(), counts / counts.sum())
    classes = np.repeat([0, 1], counts)
    groups = np.repeat(range(len(classes)), random.integers(1, design.images + 1, len(classes)))
    X = np.sqrt(0.8) * random.normal(size=(len(classes), FEATURES))[groups]
    X += np.sqrt(0.2) * random.normal(size=X.shape)
    X[:, 0] += separation * classes[groups]
    return X, classes[groups], groups


def scored(model, X, y, groups, splits, repeats=1):
    folds = []
    for train, test in splits:
        chooses = isinstance(model, CalibratedChoiceCV)
        part = X[train], y[train]
        fitted = fit_grouped(model, *part, groups[train], 0) if chooses else clone(model).fit(*part)
        thresholds = getattr(fitted, "thresholds_", None)
        folds.append(Fold(fitted.predict_proba(X[test]), fitted.predict(X[test]), {}, thresholds))
    return Result(("0", "1"), y, groups, tuple(splits), {"model": tuple(folds)}, repeats)


def external(model, train, test):
    X, y, groups = (np.concatenate(pair) for pair in zip(train, test, strict=True))
    return scored(model, X, y, groups, [np.split(np.arange(len(y)), [len(train[1])])])


def draw(design, model, seed, cross_validated, repeats=1):
    """One simulated study, and the true value of each metric."""
    random = np.random.default_rng(seed)
    separation = random.uniform(0, design.separation)
    images = sum(design[:2]) * (design.images + 1) / 2

    def new(scale=1.0):
        return cohort(random, design, separation, scale)

    X, y, groups = seen = new()
    if cross_validated:
        # The patients are sorted by class, so dealing them round stratifies the folds.
        sizes = [len(set(groups[y == k])) for k in range(2)]
        deals = [
            np.r_[random.permutation(sizes[0]), sizes[0] + random.permutation(sizes[1])] % FOLDS
            for _ in range(repeats)
        ]
        held = [deal[groups] == k for deal in deals for k in range(FOLDS)]
        splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in held]
        result = scored(model, X, y, groups, splits, repeats)
        trials = [
            external(model, new(1 - 1 / FOLDS), new(max(4, 1000 / images))) for _ in range(20)
        ]
    else:
        result = external(model, seen, new())
        trials = [external(model, seen, new(max(50, 20_000 / images)))]
    truth = pd.DataFrame([{m: trial.per_split(m)[0] for m in METRICS} for trial in trials]).mean()
    return result, truth


def covers(result, truth):
    """For each metric, 1 if the interval holds the truth, 0 if not, and NaN if it is undefined."""
    scores = {metric: result.score(metric) for metric in METRICS}
    return {
        m: np.nan if np.isnan(value + truth[m]) else float(low <= truth[m] <= high)
        for m, (value, low, high) in scores.items()
    }


def _one(*arguments):
    return covers(*draw(*arguments))


def main(draws=1000, seed=0, classifier="linear"):
    rows = {}
    # One test set judges one fitted model, whatever fitted it.
    protocols = {"one test set": False} if classifier == "linear" else {}
    for protocol, cross_validated in (protocols | {"5-fold": True}).items():
        for name, design in DESIGNS.items():
            model, seeds = CLASSIFIERS[classifier], ((int(seed), n) for n in range(int(draws)))
            hits = Parallel(-1)(delayed(_one)(design, model, one, cross_validated) for one in seeds)
            rows[protocol, name] = pd.DataFrame(hits).mean()
    print((100 * pd.DataFrame(rows).T).round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
