"""Feature selection by information gain."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bclab._util.checks import Constraint, check_parameters


def gain_curve(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every threshold between two values of a feature, and the bits that it tells about `y`."""
    order = np.argsort(values)
    values = values[order]
    counts = np.cumsum(y[order, None] == np.unique(y), axis=0)
    cuts = np.flatnonzero(values[:-1] < values[1:])
    left = _bits(counts[cuts]) + _bits(counts[-1] - counts[cuts])
    return (values[cuts] + values[cuts + 1]) / 2, (_bits(counts[-1]) - left) / len(y)


def _bits(counts: np.ndarray) -> np.ndarray:
    """Entropy times the number of cases."""
    return (entr(counts).sum(axis=-1) - entr(counts.sum(axis=-1))) / np.log(2)


class InformationGain(SelectorMixin, BaseEstimator):
    """Information gain selection: the `k` features whose best threshold tells most of the class.

    Parameters
    ----------
    k : int
        Features to keep; all of them if there are fewer.

    Attributes
    ----------
    scores_ : array
        Each feature's information gain in bits. Two equal classes hold one bit in all.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> InformationGain(k=2).fit(X, y).get_feature_names_out().tolist()
    ['worst radius', 'worst perimeter']
    """

    constraints: ClassVar[dict[str, Constraint]] = {"k": range(1, 1_000_001)}

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_parameters(self)
        table, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.scores_ = np.array([gain_curve(x, labels)[1].max(initial=0) for x in table.T])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.argsort(np.argsort(-self.scores_, kind="stable")) < self.k

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
