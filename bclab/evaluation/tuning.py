"""Choose a classifier's settings on grouped folds of its training set."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bclab._util.checks import Constraint, check_parameters
from bclab.evaluation.folds import probabilities
from bclab.evaluation.inner import INNER_FOLDS, InnerCV
from bclab.evaluation.routing import fit_grouped

Trial = tuple[dict[str, Any], float]


# scikit-learn's searches have no TPE, and refit the whole pipeline for each trial. With
# radiomics' selector in front of an SVM, 30 trials then take nine times as long.
class Tuned(ClassifierMixin, BaseEstimator):
    """Hyperparameter search within `fit`, which makes any cross-validation of it nested.

    Parameters
    ----------
    estimator : Pipeline
        Steps before the first tuned one are fitted once for each inner fold, not once a trial.
    space : dict
        `step__setting` to a list of values. For TPE and random search, also `(low, high)` or
        `(low, high, "log")`, with whole numbers for a whole-number setting.
    search : {"grid", "tpe", "random"}
        TPE draws a third of its trials at random, at most ten.
    trials : int
        The budget of TPE or random search.
    folds : int
        Inner folds. They keep the `groups` given to `fit` whole.
    scoring : {"auc", "accuracy"}
        What the search maximises, as the mean over the inner folds.
    random_state : int, optional
        Decides the inner folds, the trials and every unseeded step.

    Attributes
    ----------
    trials_ : list of tuple
        The settings and their inner score, in the order tried.
    best_params_ : dict
        The settings that scored best.
    best_score_ : float
        The maximum of noisy scores, so never an estimate of performance.
    best_estimator_ : Pipeline
        Refitted with those settings on the whole training set.
    """

    constraints: ClassVar[dict[str, Constraint]] = {
        "search": ("grid", "tpe", "random"),
        "trials": range(1, 10_001),
        "folds": range(2, 101),
        "scoring": ("auc", "accuracy"),
    }

    def __init__(
        self,
        estimator: Pipeline,
        space: Mapping[str, Any],
        search: str = "grid",
        trials: int = 30,
        folds: int = INNER_FOLDS,
        scoring: str = "auc",
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.search = search
        self.trials = trials
        self.folds = folds
        self.scoring = scoring
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        check_parameters(self)
        seed = self.random_state or 0
        self.classes_, y = np.unique(y, return_inverse=True)
        score = self._objective(X, y, groups, seed)
        if self.search == "grid":
            self.trials_ = [(tried, score(tried)) for tried in self._grid(X)]
        else:
            self.trials_ = self._sample(score, seed)
        self.best_params_, self.best_score_ = max(self.trials_, key=lambda trial: trial[1])
        best = clone(self.estimator).set_params(**self.best_params_)
        self.best_estimator_ = fit_grouped(best, X, y, groups, seed)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return probabilities(self.best_estimator_, X, len(self.classes_))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self.best_estimator_.predict(X)]

    def _grid(self, X: Any) -> list[dict[str, Any]]:
        return list(ParameterGrid(dict(self.space)))

    def _objective(
        self, X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int
    ) -> Callable[[dict[str, Any]], float]:
        tuned = {name.partition("__")[0] for name in self.space}
        first = min(i for i, (name, _) in enumerate(self.estimator.steps) if name in tuned)
        inner = InnerCV(X, y, groups, self.folds, seed, self.estimator[:first] if first else None)
        rest = self.estimator[first:]
        return lambda settings: inner.score(clone(rest).set_params(**settings), self.scoring)

    def _sample(self, score: Callable[[dict[str, Any]], float], seed: int) -> list[Trial]:
        import optuna  # slow to import, and grids don't need it

        def draw(trial: optuna.Trial, name: str, values: Any) -> Any:
            if isinstance(values, list):
                return trial.suggest_categorical(name, values)
            suggest: Any = trial.suggest_int if isinstance(values[0], int) else trial.suggest_float
            return suggest(name, values[0], values[1], log="log" in values)

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        random = self.trials if self.search == "random" else min(10, self.trials // 3)
        sampler = optuna.samplers.TPESampler(n_startup_trials=random, seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(
            lambda trial: score({k: draw(trial, k, v) for k, v in self.space.items()}), self.trials
        )
        return [(trial.params, trial.value) for trial in study.trials if trial.value is not None]
