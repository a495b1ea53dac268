"""Run a study: from a source to scores, a final model and a folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bclab import api, methods
from bclab._util.errors import InputError
from bclab.api import Source
from bclab.data.cases import Dataset
from bclab.data.cohort import Cohort, assemble, patients
from bclab.data.duplicates import fingerprints
from bclab.data.extraction import has_millimetres
from bclab.data.sources import load
from bclab.evaluation.audit import shortcut_classifiers
from bclab.evaluation.result import BASELINE, Fold, Result
from bclab.evaluation.splits import Split, grouped_splits
from bclab.features.shortcuts import ShortcutFeatures
from bclab.methods import Method
from bclab.studies import nesting, outputs, store
from bclab.studies.decision import Decision
from bclab.studies.model import Model, Spread, measure_probe, probe
from bclab.studies.outcome import Study
from bclab.studies.provenance import provenance
from bclab.workers import workers

BY_NAME_ONLY = {"fusion-deep"}  # it needs an extra, and downloads a network

log = logging.getLogger("bclab")


def study(
    source: Source,
    output: str | Path | None = None,
    *,
    method: str | Sequence[str] | None = None,
    task: str | None = None,
    test: Source | None = None,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Check a source, group its duplicates, score it with nothing leaked and fit a final model.

    Parameters
    ----------
    source : str, path or Dataset
        Class folders, a manifest, a table of features or a set's name.
    output : path, optional
        The folder that gets `report.html`, the tables and the model.
    method : str or list of str, optional
        By default, every method that suits the data. Among several, each training set's inner
        folds choose, so the headline score counts the cost of choosing.
    task : str, optional
        `benign-malignant`, `normal-malignant`, `three-class`, or classes with commas between.
    test : str, path or Dataset, optional
        An external set for the final model. Cases that it shares with `source` are left out.
    folds, repeats, seed : int
        Of the outer cross-validation. Each fold costs four fits a method.
    overwrite : bool
        Replace a finished study in `output`. No other folder is ever replaced.
    jobs : int, optional
        Worker processes, -1 for all cores. By default `joblib.parallel_config` decides.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.

    Examples
    --------
    >>> study("wdbc", folds=2).result.score("auc").value > 0.95
    True
    """
    path = None if output is None else store.check_output_folder(output, overwrite)
    names = [method] if isinstance(method, str) else method
    every = [name for name in methods.names() if name not in BY_NAME_ONLY]
    candidates = [methods.get(name).only() for name in dict.fromkeys(names or every)]
    with workers(jobs, scheduler):
        whole, other = load(source), None if test is None else load(test)
        if path:
            read = outputs.inputs(source, whole)
            outputs.require_apart(path, read | outputs.inputs(test, other) if other else read)
        train = _cases(candidates, whole, task)
        # Refuse what can't work before the search for duplicates.
        grouped_splits(train.labels, train.groups, folds, repeats, seed)
        if names:
            for candidate in candidates:
                candidate.check_suited(train)
        else:
            candidates = [
                m for m in candidates if (m.extractor is None) == (whole.table is not None)
            ]
        cohort = assemble(train, other)
        settings = {"methods": names and list(names), "task": train.task}
        record = {
            "settings": settings
            | {"folds": int(folds), "repeats": int(repeats), "seed": int(seed)},
            **provenance(cohort, [source, test]),
        }
        done = _run(candidates, cohort, record, strict=bool(names))
        if path:
            from bclab.studies.report import render  # only a report needs matplotlib

            store.save(done, render(done), path, overwrite)
    return done


def _cases(candidates: Sequence[Method], dataset: Dataset, task: str | None) -> Dataset:
    """One task for all the methods. Where lesions are marked, it is one that can use the marks."""
    if len(candidates) == 1:
        return candidates[0].cases(dataset, task)
    marked = dataset.keep(lambda case: case.label != "normal").region != "none"
    lesions_only = marked and any(method.lesions_only for method in candidates)
    return Method("", {}, lesions_only=lesions_only).cases(dataset, task)


def _run(candidates: Sequence[Method], cohort: Cohort, record: dict, strict: bool) -> Study:
    train, n = cohort.train, len(cohort.train)
    folds, repeats, seed = (record["settings"][key] for key in ("folds", "repeats", "seed"))
    outer = grouped_splits(train.labels, train.groups, folds, repeats, seed)
    nested = nesting.nest(train, outer, seed)
    tables, trials, skipped = {}, {}, {}
    for method in candidates:
        try:
            method.region(*cohort.sets)
            log.info("Trying %s", method.name)
            tables[method.name] = api.features(method, *cohort.sets)
            trials[method.name] = _try(method, tables[method.name][:n], train, outer, nested, seed)
        except InputError as error:
            if strict or len(candidates) == 1:
                raise
            skipped[method.name] = _short(error)
            log.warning("Not comparing %s: %s", method.name, skipped[method.name])
    if not trials:
        reasons = (f"{name}: {reason}" for name, reason in skipped.items())
        raise InputError("\n  ".join([f"No method suits {train.name}:", *reasons]))

    *choices, best = nesting.choose(trials)
    method, X = next(m for m in candidates if m.name == best), tables[best]
    ((classifier_name, classifier),) = method.classifiers.items()
    fitted, tuned = nesting.final_fit(classifier, X[:n], train, seed)
    model = Model(
        best,
        train.classes,
        list(X.columns),
        method.region(*cohort.sets),
        _uses_millimetres(method, cohort),
        fitted,
        trials[best].lessons[-1].decision,
        Spread.fit(X[:n]),
        fingerprints(train) if cohort.prints is None else cohort.prints,
        patients(train),
    )
    record["choice"] = {
        "inner_auc": {name: trial.lessons[-1].auc for name, trial in trials.items()},
        "by_fold": choices,
        "skipped": skipped,
        "classifier": classifier_name,
        "tuned": tuned,
    }
    title = "comparison" if len(trials) > 1 else best
    result = api.described(
        nesting.compare(trials, train, outer, repeats), title, [train], "grouped"
    )
    decisions = [trials[name].lessons[k].decision for k, name in enumerate(choices)]
    external = None if cohort.test is None else _external(model, X[n:], train, cohort.test)
    shortcuts = None
    if train.table is None:
        log.info("Trying the shortcuts")
        audit = Method("audit", shortcut_classifiers(train.region), ShortcutFeatures())
        shortcuts = api._run(audit, [train], outer, "grouped", repeats, seed, None)
    return Study(
        result,
        _per_patient(result, decisions),
        external,
        external and _per_patient(external, [model.decision]),
        shortcuts,
        cohort,
        X[:n],
        choices,
        skipped,
        model,
        record,
    )


def _try(
    method: Method,
    X: pd.DataFrame,
    cases: Dataset,
    outer: list[Split],
    nested: list[list[Split]],
    seed: int,
) -> nesting.Trial:
    (classifier,) = method.classifiers.values()
    try:
        return nesting.try_out(classifier, X, cases, outer, nested, seed)
    except ValueError as error:  # such as more components than cases
        least = min(len(train) for inner in nested for train, _ in inner)
        raise InputError(
            f"{method.name} could not be fitted. Its smallest training set has {least} cases, "
            f"which may be too few: {error}"
        ) from error


def _short(error: InputError) -> str:
    head, *cases = (line.strip() for line in str(error).splitlines())
    return f"{head} {'; '.join(cases[:3])}{'; ...' * (len(cases) > 3)}".strip()


def _uses_millimetres(method: Method, cohort: Cohort) -> bool:
    """New cases must bring a pixel size only if the features depend on it."""
    if method.extractor is None or not has_millimetres(*cohort.sets):
        return False
    region = method.region(*cohort.sets)
    with_size, without = (measure_probe(method, region, mm, *probe()) for mm in (True, False))
    return not with_size.equals(without)


def _external(model: Model, X: pd.DataFrame, train: Dataset, test: Dataset) -> Result:
    known, probability = nesting.numbered(train), model.probabilities(X)
    folds = {
        model.method: (Fold(probability, model.decision.classes(probability), {}),),
        BASELINE: (nesting.majority(known, *probability.shape),),
    }
    y = np.hstack([known, nesting.numbered(test, train.classes)])
    # A group's name means nothing outside its own source.
    groups = np.hstack(
        [np.char.add("training: ", train.groups), np.char.add("test: ", test.groups)]
    )
    split = np.arange(len(train)), np.arange(len(train), len(y))
    result = Result(train.classes, y, groups, (split,), folds)
    return api.described(result, model.method, [train, test], "external")


def _per_patient(result: Result, decisions: Sequence[Decision]) -> Result:
    return replace(
        nesting.per_patient(result, decisions),
        method=result.method,
        dataset=result.dataset,
        task=result.task,
        protocol=result.protocol,
        phantom=result.phantom,
        note="per patient",
    )
