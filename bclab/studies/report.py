"""A study as one self-contained page."""

import warnings
from collections import Counter
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bclab.data.cases import Dataset
from bclab.data.cohort import SHARED, curated
from bclab.display.output import figure_html
from bclab.display.style import STYLE
from bclab.evaluation.inner import INNER_FOLDS
from bclab.evaluation.result import BASELINE, Result
from bclab.studies import charts
from bclab.studies.cautions import conflicts, external_fall
from bclab.studies.outcome import Study, at_threshold
from bclab.studies.outputs import by_reason

SHORTCUTS = {
    "image size": "sees only the image's height and width. If it beats chance, the classes "
    "were scanned, cropped or saved differently.",
    "lesion hidden": "sees the image with the lesion blanked out. A shadow below a lesion is a "
    "real sign, but calipers, text and a machine's settings are not.",
    "outline alone": "sees the mask and no pixel of the image. Shape is a real sign, but an "
    "outline also carries the habits of whoever drew it, who may have known the diagnosis.",
    "box alone": "sees the size and place of the lesion's box, and no pixel of the image.",
    "image border alone": "sees only the image's rim, where text and a machine's frame lie.",
    "colour alone": "sees only how much of the image is in colour. Doppler and annotations are "
    "often switched on because a lesion looks suspect.",
}
SEEN = {
    "mask": "each image with its lesion's mask",
    "box": "the box around each lesion",
    "none": "the whole image and no mask",
}


def render(study: Study) -> str:
    """The report's HTML. It has no scripts and fetches nothing."""
    pages = Environment(
        loader=PackageLoader("bclab.studies", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["table"] = _table
    pages.filters["f"] = format
    cohort, result = study.cohort, study.result
    train, errors = cohort.train, charts.worst_errors(result)
    with plt.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables have the full labels
        figures = {
            "curves": _curves(result, "on held-out folds"),
            "external": study.external and _curves(study.external, "on the external test"),
            "errors": train.table is None
            and len(errors)
            and _figure(
                charts.error_gallery(errors, train),
                "The worst errors, each under its true class. Any mask or box is drawn in.",
                train,
            ),
        }
    return pages.get_template("report.html").render(
        study=study,
        result=result,
        model=study.model,
        train=train,
        test=cohort.test,
        settings=study.record["settings"],
        unit="image" if train.table is None else "row",
        named=curated(train),
        identified=sum(bool(case.patient) for case in train),
        unidentified=sum(not case.patient for dataset in cohort.sets for case in dataset),
        groups=len(set(train.groups)),
        mixed=int((pd.Series(train.labels).groupby(train.groups).nunique() > 1).sum()),
        counts=_counts(cohort.sets),
        left_out=[(dataset.name, by_reason(dataset)) for dataset in cohort.sets],
        shared=sum(e.reason == SHARED for e in (cohort.test.left_out if cohort.test else ())),
        conflicts=conflicts(cohort),
        compared=list(study.record["choice"]["inner_auc"]),
        choices=Counter(study.choices).most_common(),
        baseline=BASELINE,
        fall=external_fall(study),
        at_threshold=at_threshold,
        explained=SHORTCUTS,
        seen=SEEN[study.model.region],
        inner_folds=INNER_FOLDS,
        errors=_errors(errors, train.table is None),
        figures=figures,
    )


def _table(frame: pd.DataFrame) -> Markup:
    with pd.option_context("display.max_colwidth", None):
        return Markup(f'<div class="wide">{frame.to_html(border=0, escape=True)}</div>')


def _figure(*parts: Any) -> Markup:
    return Markup(figure_html(*parts))


def _curves(result: Result, where: str) -> Markup:
    return _figure(
        charts.curves(result),
        f"ROC, calibration and decision curves and the confusion matrix, {where}. "
        "(a) The dot marks the threshold used, and the diagonal is chance. (b) Points on the "
        "diagonal mean that the probabilities can be taken at their word; bars are 95% intervals. "
        "(c) To act is, say, to take a biopsy. The model helps where its solid line is above both "
        "acting on every case (dashed) and on none (dotted). (d) Each case is counted once.",
    )


def _counts(sets: list[Dataset]) -> pd.DataFrame:
    rows = {}
    for role, dataset in zip(("training", "external test"), sets, strict=False):
        labels = Counter(dataset.labels)
        rows[role] = [
            len(dataset),
            *(labels[name] for name in sets[0].classes),
            len({case.patient for case in dataset if case.patient}) or "unknown",
            len(np.unique(dataset.groups)),
            len(dataset.left_out),
        ]
    columns = ["Cases", *sets[0].classes, "Patients", "Groups", "Left out"]
    return pd.DataFrame(list(rows.values()), list(rows), columns)


def _errors(errors: pd.DataFrame, lettered: bool) -> pd.DataFrame:
    shown = errors[["image", "label", "prediction"]].assign(p=errors["given"].map("{:.3f}".format))
    shown.columns = ["Case", "True class", "Predicted", "Probability of the true class"]
    shown.index = [f"({chr(97 + k)})" if lettered else k + 1 for k in range(len(shown))]
    return shown
