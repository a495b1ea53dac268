"""CSV and xlsx files in, as cells of text; CSV files out."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from bclab._util.errors import InputError
from bclab._util.paths import atomic_write
from bclab.data.columns import NUMBER, role, words
from bclab.data.images import reading

MAX_BYTES = 250_000_000
MAX_CELLS = 12_000_000
TITLE_ROWS = 50
TEXTS = (".csv", ".tsv", ".tab", ".txt", ".data")
WORKBOOKS = (".xlsx", ".xlsm")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_RISKY = re.compile(
    r"[\t\r\n].*|\s*['=+\-@#＝＋－＠].*|true|false"  # formulas, error codes and truth values
    rf"|(?=.*\d)([\d\s.,:/()%$€£+-]|{_MONTH}|(?<=\d)e(?=[\d+-])|[ap]m)+",  # numbers and dates
    re.IGNORECASE | re.DOTALL,
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell inside ours.
_INNER_FORMULA = r"(?<=[;\t\r\n]){}(?='*[ \"]*[=+@-])"
_UNCHANGED = re.compile(r"0|[1-9]\d{0,10}")  # a spreadsheet shows these as they are


@dataclass(frozen=True)
class Table:
    """A file's cells as stripped text, indexed by the row number that a spreadsheet shows."""

    path: Path
    cells: pd.DataFrame
    short: frozenset[int]  # rows of a CSV file that stop before its last column

    def named(self, wanted: str) -> list[str]:
        """The columns that have a role, such as "label"."""
        return [name for name in self.cells if role(name) == wanted]

    def column(self, wanted: str) -> pd.Series:
        """The one column that has a role; empty cells if there is none."""
        names = self.named(wanted)
        names = [name for name in names if words(name) == words(wanted)] or names
        if len(names) > 1:
            raise InputError(
                f"{self.path}: {' and '.join(names)} could each be the {wanted} column. "
                f"Name the right one, and no other, {wanted}."
            )
        return self.cells[names[0]] if names else pd.Series("", self.cells.index, object)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV file, whole or not at all, in which text stays text in a spreadsheet.

    Text that would be run or converted (``=1+1``, ``007``, ``1-2``) gets an apostrophe in
    front, which `read_table` takes off. Floats keep every digit. The index is not written.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_table(pd.DataFrame({"id": ["007", "a"], "x": [-1.5, 0.1]}), f"{folder}/t.csv")
    ...     Path(folder, "t.csv").read_text("utf-8").split()
    ['id,x', "'007,-1.5", 'a,0.1']
    """
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for n, kind in enumerate(frame.dtypes):
        if kind == "float32":
            safe[n] = safe[n].astype(float)
        elif not pd.api.types.is_numeric_dtype(kind):
            safe[n] = safe[n].astype(object).map(_as_text)
    header = [_as_text(name) for name in frame.columns]
    # With CRLF between rows, a cell holding either character is quoted.
    text = safe.to_csv(header=header, index=False, lineterminator="\r\n")
    with atomic_write(Path(path)) as draft:  # Excel shows accents only after a byte-order mark
        draft.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


def read_table(path: str | Path) -> Table:
    """Read a CSV or xlsx file from its header row down, skipping empty rows."""
    path = Path(path)
    with reading(path):
        workbook = path.suffix.lower() in WORKBOOKS
        _require_small(size := path.stat().st_size)
        rows = _filled(_sheet_rows(path) if workbook and size else _text_rows(path))
        top = list(islice(rows, TITLE_ROWS))
        if not top:
            raise InputError("the file is empty.")
        at = max(range(len(top)), key=lambda n: _likeness(top[n][1]))
        header = _header(top[at][1])
        body, short = {}, set()
        for part in (top[at + 1 :], rows):
            for number, row in part:
                if any(row[len(header) :]):
                    raise InputError(
                        f"row {number} has more cells than the header. "
                        "Name every column, and put quotes around cells that hold the separator."
                    )
                if len(row) < len(header) and not workbook:
                    short.add(number)
                if row != top[at][1]:  # files joined end to end repeat their header
                    body[number] = (row + [""] * len(header))[: len(header)]
                if len(body) * len(header) > MAX_CELLS:
                    raise InputError(f"over the limit of {MAX_CELLS:,} cells.")
        if not body:
            raise InputError("there is a header, but no rows under it.")
        cells = pd.DataFrame(list(body.values()), list(body), header, dtype=object)
        return Table(path, cells, frozenset(short))


def _as_text(cell: object) -> object:
    if not isinstance(cell, str) or _UNCHANGED.fullmatch(cell):
        return cell
    return "'" * bool(_RISKY.fullmatch(cell)) + re.sub(_INNER_FORMULA.format(""), "'", cell)


def _clean(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    if "'" in text:
        text = re.sub(_INNER_FORMULA.format("'"), "", text)
        text = text[1:] if text[0] == "'" and _RISKY.fullmatch(text[1:]) else text
    return unicodedata.normalize("NFC", text)


def _filled(rows: Iterable[Iterable[object]]) -> Iterator[tuple[int, list[str]]]:
    for number, raw in enumerate(rows, 1):
        row = [_clean(cell) for cell in raw]
        if any(cell.strip("-=_") for cell in row):  # neither empty nor a ruled line
            yield number, row


def _likeness(row: list[str]) -> tuple[int, int]:
    """How like a header a row is: the roles that it names, then its filled cells."""
    filled = [cell for cell in row if cell]
    return len({role(cell) for cell in filled} - {None}), len(filled)


def _best_row(rows: Iterable[Iterable[object]]) -> tuple[int, int]:
    top = _filled(islice(rows, TITLE_ROWS))
    return max((_likeness(row) for _, row in top), default=(0, 0))


def _header(row: list[str]) -> list[str]:
    names = [" ".join(cell.split()) for cell in row]
    while not names[-1]:
        names.pop()
    if not _likeness(row)[0] and sum(bool(NUMBER.fullmatch(n)) for n in names) > len(names) / 2:
        raise InputError(
            f"the header row is missing: the table starts with {', '.join(names[:4])}. Add a first "
            "row that names each column, with id over any ids and label over the classes."
        )
    names = [name or f"Unnamed: {n}" for n, name in enumerate(names)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns are named {twice[0]!r}. Rename or delete one.")
    return names


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"over the limit of {MAX_BYTES // 10**6} MB for a table.")


def _text_rows(path: Path) -> Iterator[list[str]]:
    from bs4 import UnicodeDammit

    # The byte-order mark, then these in turn. Guessing by statistics misreads UTF-8 numbers.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("not plain text: it holds NUL bytes. Save it as CSV UTF-8.")

    def split(source: str, separator: str) -> Iterator[list[str]]:
        lines = io.StringIO(source, newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    separator = max(",;\t|", key=lambda mark: _best_row(split(text[:100_000], mark)))
    # A quote that is never closed swallows the rows below it, and so the mark put at their end.
    for number, row in enumerate(split(text + "\n\0", separator), 1):
        if row == ["\0"]:
            return
        if row and row[-1].endswith("\0"):
            raise InputError(f"row {number} has a quotation mark that is not closed.")
        yield row


def _sheet_rows(path: Path) -> Iterator[tuple[object, ...]]:
    from openpyxl import load_workbook

    content = io.BytesIO(path.read_bytes())
    _require_small(sum(part.file_size for part in ZipFile(content).infolist()))
    book = load_workbook(content, read_only=True, data_only=True)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs record a wrong size
    scores = [_best_row(sheet.values) for sheet in sheets]
    best = max(scores)
    alike = [s.title for s, score in zip(sheets, scores, strict=True) if score[0] == best[0] > 1]
    if len(alike) > 1:
        raise InputError(f"the sheets {' and '.join(alike)} each hold cases. Keep one in a file.")
    return sheets[scores.index(best)].values
