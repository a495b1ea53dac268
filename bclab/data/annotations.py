"""Columns that hold what bclab can't take from a table: boxes, outlines and a model's answers."""

import re
from collections.abc import Collection

from bclab.data.columns import as_numbers, header_words, identity
from bclab.data.roles import Columns

OUTLINE_WORDS = {
    *(
        "mask",
        "masks",
        "seg",
        "segs",
        "segmentation",
        "segmentations",
        "gt",
        "groundtruth",
        "truth",
    ),
    *("roi", "rois", "contour", "contours", "outline", "outlines", "annotation", "annotations"),
}
_SHAPE_WORDS = OUTLINE_WORDS | {"polygon", "points", "rle", "pixels", "coords", "coordinates"}
_BOX_WORDS = {"box", "boxes", "bbox", "bboxes"}
_CORNER = re.compile(r"(min|max|c|cent(er|re))?(?P<axis>[xy])(min|max|[012]|c|cent(er|re))?")
_ANSWER_WORDS = {"prob", "proba", "probability", "pred", "predicted", "prediction", "confidence"}
_ANSWER_OF = {"malignant", "malignancy", "benign", "cancer", "model", "ai", "cnn", "cad"}
_BESIDE_ANSWERS = {"repeat", "prediction", "method", "in_training", "far_from_training", "distance"}


def written_answers(columns: Columns) -> tuple[list[str], list[str]]:
    """The probabilities that bclab wrote, and the other columns that it writes beside them."""
    names = columns.named(None)
    scores = [name for name in names if name in ("lesion_score", "malignancy_score")]
    answers = [name for name in names if name.startswith("p_")]
    if "prediction" not in names or len(answers) < 2:
        return scores, []
    return scores + answers, [name for name in names if name in _BESIDE_ANSWERS]


def probabilities(columns: Columns, classes: Collection[str]) -> list[str]:
    """The columns that hold some other model's answers."""
    found = []
    for name in columns.named(None):
        said = set(header_words(name))
        # Texture features have a "maximum probability" of their own.
        answer = said & _ANSWER_WORDS and not said & {"max", "maximum", "glcm", "joint"}
        if answer or (said & {"p", "score"} and said & (_ANSWER_OF | set(classes) - {"0", "1"})):
            values, bad = as_numbers(columns.table.cells[[name]].map(lambda c: c.rstrip("% ")))
            low, high = values[name].min(), values[name].max()
            found += [name] * bool(not bad[name].any() and 0 <= low < high <= 100)
    return found


def shapes(columns: Columns) -> list[str]:
    """The columns that place a lesion by coordinates."""
    found, axes, sides = [], {}, []
    for name in columns.named(None):
        said = header_words(name)
        cells = [cell for cell in columns.table.cells[name][:200] if identity(cell)]
        numbers = max((len(re.findall(r"\d+(?:\.\d+)?", cell)) for cell in cells), default=0)
        bracketed = any(cell[0] in "[({" for cell in cells)
        if not numbers or set(said) & {"has", "spacing", "size", "resolution", "mm"}:
            continue
        if set(said) & _BOX_WORDS or (numbers >= 4 and (bracketed or set(said) & _SHAPE_WORDS)):
            found.append(name)
        elif corner := next(filter(None, map(_CORNER.fullmatch, said)), None):
            axes[name] = corner["axis"]
        elif said[-1:] in (["left"], ["top"], ["right"], ["bottom"]):
            axes[name] = "x" if said[-1] in ("left", "right") else "y"
        elif said[-1:] in (["w"], ["h"], ["width"], ["height"], ["radius"]):
            sides.append(name)
    return found + [*axes, *sides] * (len(set(axes.values())) == 2)
