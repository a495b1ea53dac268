"""What a reader should know before quoting a study's score."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bclab.data.cases import Dataset
from bclab.data.cohort import Cohort, curated
from bclab.evaluation.intervals import Score

if TYPE_CHECKING:
    from bclab.studies.outcome import Study

# A fall this large on the external test is named, if its interval leaves out the internal score.
# One of twice the size is named anyway.
AUC_FALL, SENSITIVITY_FALL = 0.1, 0.2
NEAR, USEFUL_AUC = 2 / 3, 0.65  # a shortcut with this share of the model's lead, and this AUC
COLOUR_GAP = 0.1  # between the classes' shares of images with colour


def cautions(study: "Study") -> list[str]:
    """Each reason to doubt this study, as a sentence or two, the gravest first."""
    found = [*external_fall(study), *_scores(study), *_shortcuts(study), *_cases(study.cohort)]
    return found + study.record["choice"]["warnings"]


def external_fall(study: "Study") -> list[str]:
    """One caution if the external test is well below cross-validation, or else none."""
    if not (external := study.external):
        return []
    watched = [("auc", "the AUC", ".2f", AUC_FALL)] + [
        (f"sensitivity_{label}", f"the share of {label} cases found", ".0%", SENSITIVITY_FALL)
        for label in reversed(external.classes)
    ]
    falls = [
        f"{name} falls from {inside:{spec}} to {outside:{spec}}"
        for metric, name, spec, margin in watched
        if _fell(
            inside := study.result.score(metric).value, outside := external.score(metric), margin
        )
    ]
    opening = "The external test falls well below the internal one"
    return [f"{opening}: {'; '.join(falls)}. Quote the external figures."] if falls else []


def conflicts(cohort: Cohort) -> list[tuple[str, str]]:
    """The training set's duplicates that are filed under different classes."""
    label = {case.name: case.label for case in cohort.train}
    return [(a, b) for a, b in cohort.duplicates if label[a] != label[b]]


def colour_shares(dataset: Dataset) -> np.ndarray:
    """The share of each image's pixels that have colour, such as Doppler's."""
    return np.array([case.facts.get("colour", 0.0) for case in dataset])


def _fell(inside: float, outside: Score, margin: float) -> bool:
    return inside - outside.value >= (margin if outside.high < inside else 2 * margin)


def _scores(study: "Study") -> Iterator[str]:
    if any(dataset.phantom for dataset in study.cohort.sets):
        yield "It rests on generated phantoms, not patients."
    for result, where in (study.result, "The"), (study.external, "On the external test, the"):
        if result and not result.score("auc").low > 0.5:
            yield f"{where} AUC's interval reaches 0.5: the model may be no better than guessing."
        if result and (caveat := result.caveats.get(result.classifiers[0])):
            yield f"{where} score is somewhat optimistic: {caveat}."
    if len(study.per_patient.y) > len(set(study.result.groups)):
        yield (
            "Some patients have cases of two classes whose names don't tell which is graver, so "
            "they count once for each. Name the graver class with --positive."
        )


def _shortcuts(study: "Study") -> Iterator[str]:
    train, auc = study.cohort.train, study.result.score("auc").value
    if audit := study.shortcuts:
        for name in audit.classifiers:
            score = audit.score("auc", name)
            near = score.value >= max(USEFUL_AUC, 0.5 + NEAR * (auc - 0.5))
            unbeaten = study.result.difference(audit, "auc", against=name).low <= 0
            opening = f"The shortcut {name!r} has an AUC of {score}"
            if near or (score.low > 0.5 and unbeaten):
                yield f"{opening}, beside the model's {auc:.3f}. Both may rest on one clue."
            elif score.low > 0.5 and name == "image size":
                yield f"{opening}, and should be at chance."
    shares = pd.Series(colour_shares(train) > 0).groupby(train.labels).mean()
    if np.ptp(shares) >= COLOUR_GAP:
        listed = ", ".join(f"{shares[label]:.0%} of {label}" for label in reversed(train.classes))
        yield (
            f"Colour goes with the class: {listed} images have it. It is measured as grey, so the "
            "model may be reading Doppler or annotations instead of tissue."
        )


def _cases(cohort: Cohort) -> Iterator[str]:
    train, cases = cohort.train, [case for dataset in cohort.sets for case in dataset]
    yield from dict.fromkeys(line for dataset in cohort.sets for line in dataset.cautions)
    anonymous = sum(not case.patient for case in train)
    if anonymous and not curated(train):
        unit, where = ("images", "a manifest") if train.table is None else ("rows", "the table")
        yield (
            f"{anonymous} of the {len(train)} {unit} have no patient id. Unless they are copies or "
            f"share another id, two {unit} of one patient may lie on both sides of a split, which "
            f"flatters the scores. A patient column in {where} cures that."
        )
    if pairs := conflicts(cohort):
        yield f"Pairs of duplicates that disagree about their label: {len(pairs)}."
    bare = [c.name for c in cases if c.label != "normal" and not (c.read_mask or c.box)]
    if bare and any(case.read_mask for case in cases):
        yield (
            "No mask was used, since having one could give a class away and some cases have none "
            f"({len(bare)}, such as {bare[0]})."
        )
