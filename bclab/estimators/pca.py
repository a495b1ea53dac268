"""A PCA that tells too few cases from a bug."""

from typing import Any, Self

import numpy as np
from sklearn.decomposition import PCA

from bclab._util.errors import InputError


class CheckedPCA(PCA):
    """Principal component analysis that raises `InputError` for fewer cases than components."""

    def fit(self, X: Any, y: Any = None) -> Self:
        return super().fit(self._enough(X))

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return super().fit_transform(self._enough(X))

    def _enough(self, X: Any) -> Any:
        if len(X) < self.n_components:
            raise InputError(
                f"A training set of {len(X)} cases is too few for {self.n_components} components."
            )
        return X
