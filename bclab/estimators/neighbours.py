"""A k-NN that can be tuned on folds of any size."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import check_is_fitted


class Neighbours(ClassifierMixin, BaseEstimator):
    """k nearest neighbours, or all the training cases where there are fewer than k.

    Examples
    --------
    >>> Neighbours(17).fit([[0], [1], [9]], ["a", "a", "b"]).predict([[8]]).tolist()
    ['a']
    """

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        k = min(self.n_neighbors, len(np.asarray(y)))
        # With no search tree, a saved model is plain arrays.
        self.model_ = KNeighborsClassifier(k, algorithm="brute").fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
