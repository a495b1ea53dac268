"""A kernel classifier over named families of features."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import inv
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bclab._util.errors import InputError
from bclab.evaluation.selection import InformationGain

MOST_CASES = 20_000  # the kernel matrix then takes 3.2 GB
GAMMA = 0.25  # two unrelated cases lie √2 apart, so the kernel is only gently curved
CLIP = 3  # standard deviations; another scanner's odd value must not decide a case


class FamilyKernel(ClassifierMixin, BaseEstimator):
    """Kernel ridge regression on the classes, where a family's say doesn't grow with its size.

    Fitting drops the features with the least information gain, standardises the rest, and
    calibrates on scores that each group gets when it is left out. Nothing is tuned.

    Parameters
    ----------
    weights : dict
        Each family's share of the distance between two cases. A column named `<family>_<name>`
        belongs to that family, and families not listed are ignored.
    keep : float
        The share of each family's features to keep.
    unselected : tuple of str
        Families to keep whole, such as an embedding, whose columns mean little one by one.
    ridge : float
        The penalty. Larger is smoother; 0.1 to 2 is sensible.

    Attributes
    ----------
    selected_ : array of str
        The names of the features kept.
    held_out_ : array
        Each training case's scores, a column a class, from a ridge fit without its group.

    Examples
    --------
    >>> X = pd.DataFrame({"shape_size": np.arange(20.0), "echo_level": np.arange(20) % 3})
    >>> model = FamilyKernel({"shape": 1}).fit(X, np.arange(20) >= 10)
    >>> model.selected_.tolist(), model.predict(X.iloc[[0, -1]]).tolist()
    (['shape_size'], [False, True])
    """

    def __init__(
        self,
        weights: Mapping[str, float],
        keep: float = 0.9,
        unselected: tuple[str, ...] = (),
        ridge: float = 0.5,
    ) -> None:
        self.weights = weights
        self.keep = keep
        self.unselected = unselected
        self.ridge = ridge

    def check(self) -> None:
        """Refuse bad settings. Fitting does so too, but only once the features are computed."""
        if not (isinstance(self.keep, Real) and 0 < float(self.keep) <= 1):
            raise InputError(f"keep must be a number above 0 and at most 1, not {self.keep!r}.")
        if not (isinstance(self.ridge, Real) and 1e-6 <= float(self.ridge) <= 1e6):
            raise InputError(f"ridge must be a number from 1e-6 to 1e6, not {self.ridge!r}.")

    def fit(self, X: pd.DataFrame, y: Any, groups: np.ndarray | None = None) -> Self:
        self.check()
        if len(X) > MOST_CASES:
            raise InputError(f"This classifier takes up to {MOST_CASES:,} cases, not {len(X):,}.")
        table, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        self._select(table, y)
        self.cases_ = self._place(table)
        truth = np.eye(len(self.classes_))[y]
        # The added 1 is an intercept, which is then left out with each group like all else.
        kernel = rbf_kernel(self.cases_, gamma=GAMMA) + 1
        inverse = inv(kernel + self.ridge * np.eye(len(y)), assume_a="pos")
        self.dual_ = inverse @ truth
        # Ridge regression gives its leave-a-group-out residuals exactly, with no refit.
        self.held_out_ = truth.copy()
        members = np.arange(len(y)) if groups is None else np.asarray(groups)
        for rows in pd.Series(members).groupby(members).indices.values():
            self.held_out_[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], self.dual_[rows])
        self.slope_, self.offsets_ = _calibration(self.held_out_, truth)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        cases = self._place(validate_data(self, X, dtype=np.float64, reset=False))
        scores = (rbf_kernel(cases, self.cases_, gamma=GAMMA) + 1) @ self.dual_
        return softmax(self.slope_ * scores + self.offsets_, axis=1)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _select(self, table: np.ndarray, y: np.ndarray) -> None:
        names = np.array(getattr(self, "feature_names_in_", ()), dtype=str)
        families = np.array([name.partition("_")[0] for name in names], dtype=str)
        shares = np.zeros(table.shape[1])
        for family, weight in self.weights.items():
            columns = np.flatnonzero(families == family)
            if not (len(columns) and weight > 0):
                raise InputError(
                    f"The family {family!r} needs a positive weight and a column named {family}_..."
                )
            if family not in self.unselected:
                best = InformationGain(int(np.ceil(self.keep * len(columns))))
                columns = columns[best.fit(table[:, columns], y).get_support()]
            shares[columns] = weight / len(columns)
        self.columns_ = np.flatnonzero(shares)
        self.selected_ = names[self.columns_]
        self.shares_ = shares[self.columns_] / shares.sum()
        kept = table[:, self.columns_]
        self.mean_, spread = kept.mean(axis=0), kept.std(axis=0)
        self.spread_ = np.where(spread > 1e-9 * abs(self.mean_), spread, np.inf)

    def _place(self, table: np.ndarray) -> np.ndarray:
        standard = (table[:, self.columns_] - self.mean_) / self.spread_
        return standard.clip(-CLIP, CLIP) * np.sqrt(self.shares_)


def _calibration(scores: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """Platt's scaling for any number of classes: one slope, and an offset a class."""
    # His softened targets keep the slope finite where the classes separate.
    soft = 1 / (truth @ truth.sum(axis=0) + truth.shape[1])[:, None]
    targets = truth * (1 - truth.shape[1] * soft) + soft

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(values[0] * scores + values[1:], axis=1)
        errors = np.exp(logs) - targets
        return -np.vdot(targets, logs), np.r_[np.vdot(errors, scores), errors.sum(axis=0)]

    # Left-out scores of noise run against the truth, and a negative slope would flip the ranking.
    bounds = [(0.1, None), *[(None, None)] * truth.shape[1]]
    best = minimize(loss, np.ones(len(bounds)), jac=True, bounds=bounds).x
    return float(best[0]), best[1:]
