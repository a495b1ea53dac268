"""What a reader should know before quoting a study's score."""

from bclab.data.cohort import Cohort, curated
from bclab.studies.outcome import Study


def cautions(study: Study) -> list[str]:
    """Each reason to doubt this study, as a sentence or two."""
    cohort, found = study.cohort, []
    train, cases = cohort.train, [case for dataset in cohort.sets for case in dataset]
    if any(dataset.phantom for dataset in cohort.sets):
        found.append("It rests on generated phantoms, not patients.")
    auc = study.result.score("auc")
    if auc.low == auc.high:
        found.append("Every fold gave the same AUC, so its interval is too narrow.")
    if not auc.low > 0.5:
        found.append("The AUC's interval reaches 0.5, so the model may be no better than guessing.")
    anonymous = sum(not case.patient for case in train)
    if anonymous and not curated(train):
        unit, where = ("images", "a manifest") if train.table is None else ("rows", "the table")
        found.append(
            f"{anonymous} of the {len(train)} {unit} have no patient id. Unless they are copies or "
            f"share another id, two {unit} of one patient may lie on both sides of a split, which "
            f"flatters the scores. A patient column in {where} cures that."
        )
    if pairs := conflicts(cohort):
        found.append(f"Pairs of duplicates that disagree about their label: {len(pairs)}.")
    bare = [c.name for c in cases if c.label != "normal" and not (c.read_mask or c.box)]
    if bare and any(case.read_mask for case in cases):
        found.append(
            "No mask was used, since having one could give a class away and some cases have none "
            f"({len(bare)}, such as {bare[0]})."
        )
    if audit := study.shortcuts:
        for name in audit.classifiers:
            score = audit.score("auc", name)
            rival = study.result.difference(audit, "auc", against=name).low <= 0
            if score.low > 0.5 and (rival or name == "image size"):
                verdict = "the model does not clearly beat it" if rival else "should be at chance"
                found.append(f"The shortcut {name!r} has an AUC of {score}, and {verdict}.")
    return found


def conflicts(cohort: Cohort) -> list[tuple[str, str]]:
    """The training set's duplicates that are filed under different classes."""
    label = {case.name: case.label for case in cohort.train}
    return [(a, b) for a, b in cohort.duplicates if label[a] != label[b]]
