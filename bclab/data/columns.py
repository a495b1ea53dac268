"""What people's headers, labels, ids and numbers mean."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

_ID = r" ?(id|no|nr|num|number|code|code number|name|identifier|ref|key)"
_FILE = r"( ?(file ?name|file ?path|file|path|name))?"
_ROLES = {
    "diagnostics": r"(diagnostics|general info) .*",  # PyRadiomics' record of its own run
    "image": rf"(images?|img){_FILE}|file ?name|file ?path|file|path",
    "mask": rf"masks?( (tumou?r|other))? ?\d*{_FILE}",
    "label": r"labels?|class|classification|diagnosis|pathology|target|outcome",
    "patient": rf"(patients?|subject|participant)({_ID})?|(pat|pt){_ID}|id patient|pid|mrn",
    "group": r"group",
    "pixel_mm": r"pixel ?(size |spacing )?mm",
    "id": rf"id({_ID})?|uu?id|name|(case|sample|lesion|record|accession|exam)({_ID})?|image{_ID}",
    # PyRadiomics' glcm_Id is the inverse difference, a feature.
    "other id": r"(?!.*glcm).* u?id|id .*|no|nr|number|code",
    "index": r"index|idx|row|unnamed \d+( \d+)?",
    "fold": r"((k|cv) ?)?fold|split",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _ROLES.items()}
_SPELLINGS = {
    "b": "benign",
    "benign without callback": "benign",
    "m": "malignant",
    "malign": "malignant",
    "n": "normal",
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_NOBODY = {"unknown", "anonymous", "anonymized", "anonymised", "none", "missing", "not available"}
BLANK = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null"}
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NO_NUMBER = BLANK | {"none", ".", "missing", "unknown", "not available"}
_WITH_POINT = re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?")
_WITH_COMMA = re.compile(r"[+-]?(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?([eE][+-]?\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def words(text: str) -> str:
    """Lower-case words with single spaces, whatever stood between them."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def header_words(header: str) -> list[str]:
    """The words of a name, with camelCase taken apart."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)).split()


def squeezed(name: str) -> str:
    """A name without its letter case, spacing and punctuation, unless that is all of it."""
    return words(name).replace(" ", "") or name


@lru_cache(maxsize=2**15)
def role(header: str) -> str | None:
    """What a header says that its column is for, or None for a feature or a note."""
    spellings = words(header), " ".join(header_words(header))
    return next((r for r, p in _PATTERNS.items() if any(map(p.fullmatch, spellings))), None)


def split_of(name: str) -> str | None:
    """The split that a cell or a folder's name stands for.

    >>> split_of("Training set"), split_of("val"), split_of("test tube")
    ('train', 'validation', None)
    """
    return _SPLITS.get(re.sub(r"(data)?(set)?$", "", squeezed(name)))


def identity(cell: str) -> str:
    """An id or label without its letter case and spacing; "" if missing."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return "" if text in BLANK else re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def id_key(cell: str) -> str:
    """An id as it compares equal however it was typed, padded or converted; "" if missing.

    >>> id_key("00110"), id_key("110.0"), id_key("P_007"), id_key("p7"), id_key("Unknown")
    ('110', '110', 'p 7', 'p 7', '')
    """
    text = "" if (text := identity(cell)) in _NOBODY else text
    runs = re.findall(r"\d+|[^\d\s_.,:/#'’–-]+", text)
    return " ".join(run.lstrip("0") or "0" for run in runs)


def one_spelling(cells: Iterable[str], key: Callable[[str], str] = id_key) -> list[str]:
    """Spell each id as it was first spelt."""
    first = {"": ""}
    return [first.setdefault(key(c), re.sub(r"^(\d+)[.,]0+$", r"\1", c)) for c in cells]


def class_name(cell: str) -> str:
    """A label's `identity`, but that a dash, which elsewhere is a blank, is a minus sign."""
    return "-" if cell.strip() in ("-", "−", "–") else identity(cell)


def linked(columns: list[list[str]]) -> np.ndarray:
    """For each row, the first row that a chain of shared keys links it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = []
    for keys in columns:
        first: dict[str, int] = {}
        links += [(row, first.setdefault(key, row)) for row, key in enumerate(keys) if key]
    size = len(columns[0])
    if not links:
        return np.arange(size)
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (size, size))
    component = connected_components(graph, directed=False)[1]
    return np.unique(component, return_index=True)[1][component]


def as_labels(cells: Iterable[str]) -> list[str]:
    """Fold labels' case, and spell out B, M and N where no other class makes them doubtful.

    >>> as_labels([" B", "m", "Benign"]), as_labels(["A", "B"])
    (['benign', 'malignant', 'benign'], ['a', 'b'])
    >>> as_labels(["+", "-"]), as_labels(["B", "-"])
    (['+', '-'], ['benign', ''])
    """
    labels = [class_name(cell).rstrip(".") for cell in cells]
    if not any(label.startswith("+") for label in labels):
        labels = ["" if label == "-" else label for label in labels]
    full = {
        label: label if label[-1] in "+-" else _SPELLINGS.get(words(label), label)
        for label in set(labels) - {""}
    }
    known = set(full.values()) <= set(_SPELLINGS.values())
    if not known or ("n" in full and len(set(full.values())) < 3):  # N may be "negative"
        full = {label: meaning for label, meaning in full.items() if len(label) > 1}
    return [full.get(label, label) for label in labels]


def as_numbers(cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cells as floats, NaN where missing, and a frame that is true where a cell is neither.

    The table as a whole decides between a decimal point and a decimal comma. If nothing in it
    does, 1,234 is no number.
    """
    values = np.full(cells.shape, np.nan)
    bad = np.zeros(cells.shape, bool)
    mark = _decimal_mark(cells.to_numpy().ravel())
    for n, column in enumerate(cells.to_numpy().T):
        for row, cell in enumerate(column):
            value = _number(cell, mark)
            if value is None or abs(value) == np.inf:
                bad[row, n] = True
            else:
                values[row, n] = value
    axes = cells.index, cells.columns
    return pd.DataFrame(values, *axes), pd.DataFrame(bad, *axes)


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """A point if any cell can only be read so, else a comma if any can only be read so."""
    mark = None
    for cell in map(_plain, cells):
        if not _EITHER.fullmatch(cell):
            if "." in cell and (NUMBER.fullmatch(cell) or _WITH_POINT.fullmatch(cell)):
                return "."
            if "," in cell and _WITH_COMMA.fullmatch(cell):
                mark = ","
    return mark


def _number(cell: str, mark: str | None) -> float | None:
    cell = _plain(cell)
    if mark == "," and _WITH_COMMA.fullmatch(cell):
        cell = re.sub(r"[. '’]", "", cell).replace(",", ".")
    if NUMBER.fullmatch(cell):
        return float(cell)
    if _WITH_POINT.fullmatch(cell) and (mark or not _EITHER.fullmatch(cell)):
        return float(re.sub(r"[, '’]", "", cell))
    return np.nan if cell.casefold() in _NO_NUMBER else None
