"""Paper 5: non-local means, local configuration patterns and 28 more features; and its sequel."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from bclab._util.checks import check_parameter
from bclab.estimators.cascade import Cascade, TwoSteps, Vote
from bclab.estimators.neighbours import Neighbours
from bclab.evaluation.result import COLUMNS
from bclab.evaluation.splits import shuffled_folds
from bclab.evaluation.tuning import Tuned
from bclab.features.ensemble import LCP_NAMES, EnsembleFeatures
from bclab.features.extractor import Sample
from bclab.methods import PATCH, Method, Paper

PAPER = Paper(
    citation="Işıklı Esener et al. 2015 (the best of four classifiers, not named)",
    data="IRMA patches",
    task="three-class",
    n=None,
    # LDA leads: the abstract lists it first, and it has no settings for us to guess.
    accuracies={"LDA": 0.9467},
    dataset="mias",
    stand_in=True,
    protocols={"10-fold": shuffled_folds},  # a guess: the abstract describes no split
)
LCP_ALONE = 0.906
SEQUEL = {"one stage": 0.8547, "two stages": 0.8879, "three stages": 0.9352}


def method(
    h: float = 10, search_size: int = 21, radius: float = 2, lcp_alone: bool = False
) -> Method:
    """`h` and `search_size` are those of non-local means, and `radius` is the patterns'.

    With `lcp_alone` the classifiers ignore the statistics and the Haar energies.
    """
    check_parameter("lcp_alone", lcp_alone, [True, False])
    extractor = EnsembleFeatures(h, search_size, radius)
    extractor.describe(Sample(np.zeros((1, 1))))  # refuses bad settings once, not once a case

    def scaled(classifier: BaseEstimator, **space: list[Any]) -> BaseEstimator:
        steps = [("scale", StandardScaler()), ("model", classifier)]
        if lcp_alone:
            steps[0] = ("scale", ColumnTransformer([("lcp", StandardScaler(), LCP_NAMES)]))
        grid = {f"model__{k}": v for k, v in space.items()}
        return Tuned(Pipeline(steps), grid) if grid else Pipeline(steps)

    return Method(
        "lcp",
        {
            # Many features are copies of others, so the covariance needs shrinking.
            "LDA": scaled(LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")),
            "SVM": scaled(SVC(), C=[0.1, 1, 10]),
            "decision tree": scaled(DecisionTreeClassifier(), min_samples_leaf=[1, 5, 20]),
            "k-NN": scaled(Neighbours(), n_neighbors=[1, 5, 15, 31]),
        },
        extractor,
        regions=PATCH,
        paper=PAPER,
    )


def cascades() -> dict[str, BaseEstimator]:
    """The sequel's stages, reconstructed. In each, the best three of the four classifiers vote.

    The last two train on the features and a `density` column, and predict from the features.
    """
    plain = {k: m.estimator if isinstance(m, Tuned) else m for k, m in method().classifiers.items()}
    vote = Vote(plain)
    features = ColumnTransformer([("density", "drop", ["density"])], remainder="passthrough")
    return {
        "one stage": Pipeline([("features", features), ("vote", vote)]),
        "two stages": Cascade(vote, vote, "density"),
        "three stages": Cascade(vote, TwoSteps(vote), "density"),
    }


def other_claims() -> pd.DataFrame:
    """The figure for LCP alone and the sequel's three, in the columns of `results.csv`."""
    claims = [("LDA", LCP_ALONE, f"LCP alone; {PAPER.citation}")]
    claims += [(name, value, "Işıklı Esener et al. 2017") for name, value in SEQUEL.items()]
    where = (PAPER.data, PAPER.task, "claimed", "accuracy")
    rows = [("lcp", name, *where, v, np.nan, np.nan, None, False, note) for name, v, note in claims]
    return pd.DataFrame(rows, columns=COLUMNS)
