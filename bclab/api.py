"""Score a method on a dataset: with nothing leaked, or the way its paper did."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline

from bclab import methods
from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab.data.cases import Dataset
from bclab.data.cohort import assemble
from bclab.data.extraction import extract, has_millimetres
from bclab.data.sources import load
from bclab.evaluation.result import Result
from bclab.evaluation.splits import Split, grouped_splits
from bclab.evaluation.tuning import Tuned
from bclab.evaluation.validation import nested_cross_validate
from bclab.features.extractor import Extractor
from bclab.methods import Method
from bclab.workers import workers

Source = str | Path | Dataset


def evaluate(
    method: str | Method | BaseEstimator,
    dataset: Source,
    *,
    task: str | None = None,
    test: Source | None = None,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Result:
    """Score a method with nothing leaked: nested, and with each group on one side only.

    Parameters
    ----------
    method : str, Method or scikit-learn classifier
        A classifier gets the table's features. For images, give a pipeline that starts with a
        bclab extractor, or one that takes a list of 2-D arrays. Classes arrive as 0, 1, ...
    dataset : str, path or Dataset
        Anything that `load` takes. Your own files are checked and searched for duplicates first.
    task : str, optional
        `benign-malignant`, `normal-malignant`, `three-class`, or classes with commas between.
    test : str, path or Dataset, optional
        Train on all of `dataset` and score this set instead of cross-validating. Cases that it
        shares with `dataset` (by patient id, pixels or a table's values, never by file name) are
        left out, and named in the result's `left_out`.
    folds, repeats : int
        Of the cross-validation. `repeats` defaults to the method's own: 3, or 1 if it is slow.
    seed : int
        Decides the folds and every fit. The number of workers never changes a result.
    jobs : int, optional
        Worker processes, -1 for all cores. By default `joblib.parallel_config` decides.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> evaluate(GaussianNB(), "wdbc").score("auc").value > 0.95
    True
    """
    chosen = _as_method(method, dataset := load(dataset))
    train, other = chosen.cases(dataset, task), None if test is None else load(test)
    repeats = chosen.repeats if repeats is None else repeats
    # Refuse what can't work before the search for duplicates.
    if other is None:
        grouped_splits(train.labels, train.groups, folds, repeats, seed)
    elif len(train.classes) < 2:
        raise InputError("All the cases have one class. A study needs at least two.")
    if chosen.name != "custom":
        chosen.check_suited(train)
    with workers(jobs):
        train, other, *_ = assemble(train, other)
    if other is None:
        splits = grouped_splits(train.labels, train.groups, folds, repeats, seed)
        return _run(chosen, [train], splits, "grouped", repeats, seed, jobs)
    split = np.arange(len(train)), len(train) + np.arange(len(other))
    return _run(chosen, [train, other], [split], "external", 1, seed, jobs)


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

    Groups are ignored, and cases that later curators objected to are kept. `dataset` defaults to
    the paper's data or its stand-in, and `protocol` to the first of `method.paper.protocols`.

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
    check_parameter("seed", seed, range(2**32))
    cases = chosen.cases(load(paper.dataset if dataset is None else dataset), task).uncurated()
    if not paper.tuned:
        plain = {
            k: m.estimator if isinstance(m, Tuned) else m for k, m in chosen.classifiers.items()
        }
        chosen = replace(chosen, classifiers=plain)
    splits = paper.protocols[protocol](cases.labels, seed)
    return replace(_run(chosen, [cases], splits, "paper", 1, seed, jobs), note=protocol)


def features(
    method: str | Method, dataset: Source, *others: Source, jobs: int | None = None
) -> pd.DataFrame:
    """A method's named features, a row a case. Further sets follow, measured in the same way.

    Examples
    --------
    >>> features("contourlet", "phantom-ultrasound").shape[1]
    63
    """
    chosen = methods.get(method) if isinstance(method, str) else method
    sets = [load(source) for source in (dataset, *others)]
    region, millimetres = chosen.region(*sets), has_millimetres(*sets)
    with workers(jobs):
        tables = [
            extract(chosen.extractor_for(region), s, region, millimetres)
            if s.table is None
            else s.table
            for s in sets
        ]
    columns = list(tables[0].columns)
    for table, source in zip(tables, sets, strict=True):
        if missing := [name for name in columns if name not in table]:
            raise InputError(f"{source.name} lacks the features {', '.join(missing)}.")
    # One block of floats, so that equal tables have equal cache keys.
    return pd.DataFrame(np.vstack([t[columns].to_numpy(float) for t in tables]), columns=columns)


def _as_method(method: str | Method | BaseEstimator, dataset: Dataset) -> Method:
    if isinstance(method, str | Method):
        return methods.get(method) if isinstance(method, str) else method
    if not (isinstance(method, BaseEstimator) and is_classifier(method)):
        raise InputError(f"method must be a classifier or one of {', '.join(methods.names())}.")
    name = type(method[-1] if isinstance(method, Pipeline) else method).__name__
    if isinstance(method, Pipeline) and isinstance(method[0], Extractor):
        # Extractors learn nothing, so they can run once, outside the folds.
        return Method("custom", {name: method[1:]}, method[0])
    return Method("custom", {name: method})


def _run(
    method: Method,
    sets: Sequence[Dataset],
    splits: Sequence[Split],
    protocol: str,
    repeats: int,
    seed: int,
    jobs: int | None,
) -> Result:
    cases = [case for dataset in sets for case in dataset]
    X: Any
    if method.name == "custom" and method.extractor is None and sets[0].table is None:
        X = [case.image for case in cases]
    else:
        X = features(method, *sets, jobs=jobs)
    labels, groups = np.hstack([s.labels for s in sets]), np.hstack([s.groups for s in sets])
    result = nested_cross_validate(
        method.classifiers,
        X,
        labels,
        groups,
        splits,
        classes=sets[0].classes,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
    )
    return described(result, method.name, sets, protocol)


def described(result: Result, method: str, sets: Sequence[Dataset], protocol: str) -> Result:
    """Tell a result what it is of: a training set, then any test set."""
    # Two parts of one set read `cbis-ddsm-800:train>test`.
    prefix = sets[0].name.partition(":")[0] + ":"
    return replace(
        result,
        names=tuple(case.name for dataset in sets for case in dataset),
        method=method,
        dataset=">".join([sets[0].name, *(s.name.removeprefix(prefix) for s in sets[1:])]),
        task=sets[0].task,
        protocol=protocol,
        phantom=any(s.phantom for s in sets),
        left_out=tuple((entry.name, entry.reason) for s in sets for entry in s.left_out),
    )
