"""CSV and xlsx files in, as cells of text; CSV files out."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd

from bclab._util.errors import InputError
from bclab._util.paths import atomic_write
from bclab.data.columns import NUMBER, identity, role, squeezed
from bclab.data.images import reading
from bclab.data.options import IGNORED, ROLES, Account, Options, flag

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


def read_table(
    path: str | Path, options: Options | None = None, account: Account | None = None
) -> Table:
    """Read a CSV or xlsx file from its header row down, skipping empty rows."""
    path, options, account = Path(path), options or Options(), account or Account()
    named = _named(options)
    with reading(path):
        workbook = path.suffix.lower() in WORKBOOKS
        _require_small(size := path.stat().st_size)
        rows = _filled(
            _sheet_rows(path, options, account) if workbook and size else _text_rows(path, named)
        )
        top = list(islice(rows, TITLE_ROWS))
        if not top:
            raise InputError("the file is empty.")
        at = max(range(len(top)), key=lambda n: _likeness(top[n][1], named))
        header = _header(top[at][1], named)
        account.add("Not used, above the header", *(f"row {number}" for number, _ in top[:at]))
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


def _named(options: Options) -> set[str]:
    return {squeezed(name) for option in ROLES for name in options.given[option]}


def _likeness(row: list[str], named: Collection[str]) -> tuple[int, int]:
    """How like a header a row is: the roles that it names, then its filled cells."""
    filled = [cell for cell in row if cell]
    given = sum(squeezed(cell) in named for cell in filled) if named else 0
    return len({role(cell) for cell in filled} - {None}) + 2 * given, len(filled)


def _top(rows: Iterable[Iterable[object]], named: Collection[str]) -> list[list[str]]:
    """The first rows, from the likeliest header down."""
    top = [row for _, row in _filled(islice(rows, TITLE_ROWS))] or [[]]
    return top[max(range(len(top)), key=lambda n: _likeness(top[n], named)) :]


def _header(row: list[str], named: Collection[str]) -> list[str]:
    names = [" ".join(cell.split()) for cell in row]
    while not names[-1]:
        names.pop()
    numbers = sum(bool(NUMBER.fullmatch(name)) for name in names)
    if not _likeness(row, named)[0] and numbers > len(names) / 2:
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


def _text_rows(path: Path, named: Collection[str]) -> Iterator[list[str]]:
    from bs4 import UnicodeDammit

    # The byte-order mark, then these in turn. Guessing by statistics misreads UTF-8 numbers.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("not plain text: it holds NUL bytes. Save it as CSV UTF-8.")

    def split(source: str, separator: str) -> Iterator[list[str]]:
        lines = io.StringIO(source, newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    headers = {mark: _top(split(text[:100_000], mark), named)[0] for mark in ",;\t|"}
    separator = max(headers, key=lambda mark: _likeness(headers[mark], named))
    # A quote that is never closed swallows the rows below it, and so the mark put at their end.
    for number, row in enumerate(split(text + "\n\0", separator), 1):
        if row == ["\0"]:
            return
        if row and row[-1].endswith("\0"):
            raise InputError(f"row {number} has a quotation mark that is not closed.")
        yield row


def _sheet_rows(path: Path, options: Options, account: Account) -> Iterator[list[object]]:
    from openpyxl import load_workbook

    content = io.BytesIO(path.read_bytes())
    _require_small(sum(part.file_size for part in ZipFile(content).infolist()))
    book, named = load_workbook(content, read_only=True, data_only=True), _named(options)
    ignored = options.pick("ignore", book.sheetnames)
    tops = {}
    for sheet in book.worksheets:
        if sheet.title in ignored:
            account.add(IGNORED, f"sheet {sheet.title}")
        elif sheet.sheet_state != "visible":
            account.add("Not used, hidden", f"sheet {sheet.title}")
        else:
            sheet.reset_dimensions()  # some programs record a wrong size
            tops[sheet.title] = _top(sheet.values, named)
    if not tops:
        raise InputError("every sheet is hidden or ignored.")
    labelled = {title: "label" in map(role, top[0]) for title, top in tops.items()}
    ranks = {title: (*_likeness(top[0], named), len(top)) for title, top in tops.items()}
    best = max(tops, key=lambda title: (labelled[title] and not named, ranks[title]))
    others = [title for title in tops if title != best and tops[title][0]]
    if rivals := [title for title in others if _holds_cases(tops[title], tops[best], named)]:
        raise InputError(
            f"the sheets {' and '.join([best, *rivals])} each hold cases. Put them all in one "
            f"sheet, or leave the others out, as in {flag('ignore', rivals[0])}."
        )
    account.add("Sheet", best)
    account.add("Not used, no cases", *(f"sheet {title}" for title in others))
    return _unmerged(book[best])


def _holds_cases(top: list[list[str]], main: list[list[str]], named: Collection[str]) -> bool:
    """Whether a second sheet has the first one's columns or classes, and is no mere summary."""
    classes = {
        identity(row[n])
        for n, name in enumerate(main[0])
        if role(name) == "label" or squeezed(name) in named
        for row in main[1:]
        if n < len(row)
    }
    classes = {name for name in classes if name and not NUMBER.fullmatch(name)}
    found = Counter(name for row in top for name in classes & set(map(identity, row)))
    if len(found) > 1 and max(found.values()) == 1 and len(top) < min(len(main), len(found) + 3):
        return False  # a row for each class
    shared = set(map(squeezed, filter(None, top[0]))) & set(map(squeezed, main[0]))
    alike = len(shared) > 1 or _likeness(top[0], named)[0] > 1
    return len(top) > 1 and (alike or found.total() > max(3, len(top) / 2))


def _unmerged(sheet: Any) -> Iterator[list[object]]:
    """The rows, with a merged cell's value in every row that it spans."""
    from openpyxl.utils import range_boundaries

    spans: dict[int, list[tuple[int, int]]] = {}
    # openpyxl lists merged cells only if it loads the whole sheet, at 400 bytes a cell.
    with sheet._get_source() as source:
        for area in re.findall(rb"mergeCell ref=.([A-Z]+\d+:[A-Z]+\d+)", source.read()):
            left, top, _, bottom = range_boundaries(area.decode())
            spans.setdefault(top, []).append((left - 1, bottom))
    held: dict[int, tuple[object, int]] = {}
    for number, values in enumerate(sheet.values, 1):
        row = list(values)
        held = {column: span for column, span in held.items() if span[1] >= number}
        if any(cell is not None for cell in row):  # a tall empty row is no further case
            row += [None] * (max(held, default=0) + 1 - len(row))
            for column, (value, _) in held.items():
                row[column] = value
        held |= {c: (row[c], bottom) for c, bottom in spans.get(number, ()) if c < len(row)}
        yield row
