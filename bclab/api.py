"""Score a method on a dataset: with nothing leaked, or the way its paper did."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline

from bclab import methods
from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab.data.cohort import assemble
from bclab.data.extraction import extract, has_millimetres
from bclab.data.sources import Source, load, load_pair
from bclab.evaluation.experiment import Experiment
from bclab.evaluation.result import BASELINE, Result
from bclab.evaluation.splits import SEEDS, check_classes, check_splittable, default_repeats
from bclab.evaluation.tuning import Tuned
from bclab.features.extractor import Extractor
from bclab.methods import Method
from bclab.workers import workers


class LoadOptions(TypedDict, total=False):
    """The options of `load` that say what a source's columns are."""

    image: str | None
    mask: str | None
    label: str | None
    patient: str | None
    ignore: str | Sequence[str]
    features: str | Sequence[str]


def evaluate(
    method: str | Method | BaseEstimator,
    dataset: Source,
    *,
    task: str | None = None,
    positive: str | None = None,
    test: Source | None = None,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **columns: Unpack[LoadOptions],
) -> Result:
    """Nested, grouped cross-validation, or an external test: a score with nothing leaked.

    Parameters
    ----------
    method : str, Method or scikit-learn classifier
        A classifier gets the table's features. For images, give a pipeline that starts with a
        bclab extractor, or one that takes a list of 2-D arrays. Classes arrive as 0, 1, ...
        Its own inner splits keep groups whole too; if the groups can't reach one, it is refused.
    dataset : str, path or Dataset
        Anything that `load` takes. Your own files are checked and searched for duplicates first.
    task : str, optional
        `benign-malignant`, `normal-malignant`, `three-class`, or classes with commas between.
    positive : str, optional
        The class that is sought, where the classes' names don't tell.
    test : str, path or Dataset, optional
        Train on all of `dataset` and score this set instead of cross-validating. Cases that it
        shares with `dataset` (by patient id, pixels or a table's values, never by file name) are
        left out, and named in the result's `left_out`.
    folds : int
        Parts that the groups are dealt into.
    repeats : int, optional
        Passes with new folds. The default is the method's own (3, or 1 if it is slow), or up to
        10 where the rarest class has few patients.
    seed : int
        Decides the folds and every fit. The number of workers never changes a result.
    jobs : int, optional
        Worker processes, -1 for all cores. By default `joblib.parallel_config` decides.
    **columns
        `image`, `mask`, `label`, `patient`, `ignore` and `features`, as for `load`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> evaluate(GaussianNB(), "wdbc").score("auc").value > 0.95
    True
    """
    with workers(jobs):
        whole, other = load_pair(dataset, test, **columns)
        chosen = _as_method(method)
        train = chosen.cases(whole, task).with_positive(positive)
        # Refuse what can't work before the search for duplicates.
        check_parameter("seed", seed, SEEDS)
        check_classes(train.labels)
        if other is None:
            check_splittable(train.labels, train.groups, folds, 1 if repeats is None else repeats)
        if chosen.name != "custom":
            chosen.check_suited(train)
        sets = assemble(train, other).sets
        experiment = Experiment(sets, seed)
        scored = chosen.name, chosen.classifiers, _inputs(chosen, experiment)
        if other is not None:
            result = experiment.external_test(*scored)
        else:
            if repeats is None:
                repeats = max(chosen.repeats, default_repeats(train.labels, sets[0].groups))
            result = experiment.cross_validate(*scored, folds, repeats)
    flattered = result.classifiers if (caveat := chosen.caveat(sets[-1])) else []
    return replace(result, caveats={name: caveat for name in flattered if name != BASELINE})


def replay(
    method: str | Method,
    dataset: Source | None = None,
    *,
    protocol: str | None = None,
    task: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Result:
    """Score a method by its paper's protocol, leaks included. Never quote this as performance.

    Groups are ignored, and cases that later curators objected to are kept.

    Parameters
    ----------
    method : str or Method
        One that comes from a paper.
    dataset : str, path or Dataset, optional
        By default, the paper's data or its stand-in.
    protocol : str, optional
        One of `method.paper.protocols`; by default the first.
    task : str, optional
        The classes to tell apart, as for `evaluate`.
    seed : int
        Decides the paper's split and every fit.
    jobs : int, optional
        Worker processes, -1 for all cores.

    Examples
    --------
    >>> from bclab.methods import infogain
    >>> replay(infogain.method().only("decision tree"), protocol="70/30 split").n
    171
    """
    chosen = methods.get(method) if isinstance(method, str) else method
    if not (paper := chosen.paper):
        raise InputError(f"{chosen.name} comes from no paper, so it has no protocol to replay.")
    protocol = protocol or next(iter(paper.protocols))
    check_parameter("protocol", protocol, paper.protocols)
    check_parameter("seed", seed, SEEDS)
    cases = chosen.cases(load(paper.dataset if dataset is None else dataset), task).uncurated()
    if not paper.tuned:
        plain = {
            k: m.estimator if isinstance(m, Tuned) else m for k, m in chosen.classifiers.items()
        }
        chosen = replace(chosen, classifiers=plain)
    with workers(jobs):
        experiment = Experiment([cases], seed)
        X = _inputs(chosen, experiment)
        result = experiment.replay(chosen.name, chosen.classifiers, X, paper.protocols[protocol])
    return replace(result, note=protocol)


def features(
    method: str | Method, dataset: Source, *others: Source, digests: Sequence[Any] = ()
) -> pd.DataFrame:
    """A method's named features, a row a case. Further sets follow, measured in the same way.

    `digests` are each set's `content_digests`, if they are at hand.

    Examples
    --------
    >>> features("contourlet", "phantom-ultrasound").shape[1]
    63
    """
    chosen = methods.get(method) if isinstance(method, str) else method
    sets = [load(source) for source in (dataset, *others)]
    region, millimetres = chosen.region(*sets), has_millimetres(*sets)
    tables = [
        extract(chosen.extractor_for(region), s, region, millimetres, known)
        if s.table is None
        else s.table
        for s, known in zip(sets, digests or [None] * len(sets), strict=True)
    ]
    columns = list(tables[0].columns)
    for table, source in zip(tables, sets, strict=True):
        if missing := [name for name in columns if name not in table]:
            raise InputError(f"{source.name} lacks the features {', '.join(missing)}.")
    # One block of floats, so that equal tables have equal cache keys.
    joined = pd.DataFrame(np.vstack([t[columns].to_numpy(float) for t in tables]), columns=columns)
    joined.attrs["warnings"] = [line for t in tables for line in t.attrs.get("warnings", ())]
    return joined


def _as_method(method: str | Method | BaseEstimator) -> Method:
    if isinstance(method, str | Method):
        return methods.get(method) if isinstance(method, str) else method
    if not (isinstance(method, BaseEstimator) and is_classifier(method)):
        raise InputError(f"method must be a classifier or one of {', '.join(methods.names())}.")
    name = type(method[-1] if isinstance(method, Pipeline) else method).__name__
    if isinstance(method, Pipeline) and isinstance(method[0], Extractor):
        # Extractors learn nothing, so they can run once, outside the folds.
        return Method("custom", {name: method[1:]}, method[0])
    return Method("custom", {name: method})


def _inputs(method: Method, experiment: Experiment) -> Any:
    """The method's features or, for a user's classifier that has no extractor, the images."""
    if method.name == "custom" and method.extractor is None and experiment.train.table is None:
        return [case.image for dataset in experiment.sets for case in dataset]
    return features(method, *experiment.sets, digests=experiment.digests)
