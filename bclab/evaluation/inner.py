"""The inner loop of nested cross-validation, which tuning, voting and calibration share."""

from functools import partial
from typing import Any

import numpy as np

from bclab._util.parallel import parallel_map
from bclab.evaluation.folds import decision_scores, probabilities, take
from bclab.evaluation.metrics import macro_auc, mean
from bclab.evaluation.routing import fit_grouped
from bclab.evaluation.splits import inner_splits

INNER_FOLDS = 3


class InnerCV:
    """Grouped folds of one training set, on which any number of models can be cross-validated.

    Classes are numbered from 0. A `preprocessing` transformer is fitted once for each fold, and
    not once for each model.
    """

    def __init__(
        self, X: Any, y: np.ndarray, groups: Any, folds: int, seed: int, preprocessing: Any = None
    ) -> None:
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        self.seed, self.count, self.whole = seed, y.max() + 1, (X, y, groups)
        self.training, self.held_out = [], []
        for train, test in inner_splits(y, groups, folds, seed):
            seen, unseen = take(X, train), take(X, test)
            if preprocessing is not None:
                fixed = fit_grouped(preprocessing, seen, y[train], groups[train], seed)
                seen, unseen = fixed.transform(seen), fixed.transform(unseen)
            self.training.append((seen, y[train], groups[train]))
            self.held_out.append((unseen, y[test]))

    def score(self, model: Any, scoring: str) -> float:
        """The mean "auc" or "accuracy" over the folds."""
        scores = []
        for part, (X, y) in zip(self.training, self.held_out, strict=True):
            fitted = _fit(model, self.seed, part)
            if scoring == "auc":
                scores.append(macro_auc(y, probabilities(fitted, X, self.count)))
            else:
                scores.append(np.mean(fitted.predict(X) == y))
        return mean(scores)

    def out_of_fold(self, model: Any) -> tuple[Any, list[tuple[np.ndarray, np.ndarray]]]:
        """The model refitted on the whole set, and each fold's classes and decision scores."""
        parts = [self.whole, *self.training]
        refitted, *models = parallel_map(partial(_fit, model, self.seed), parts)
        folds = []
        for fitted, (X, y) in zip(models, self.held_out, strict=True):
            known = decision_scores(fitted, X)
            scores = np.full((len(y), self.count), known.min())  # for a class that it never saw
            scores[:, fitted.classes_] = known
            folds.append((y, scores))
        return refitted, folds


def _fit(model: Any, seed: int, part: tuple[Any, np.ndarray, np.ndarray]) -> Any:
    return fit_grouped(model, *part, seed)
