"""The images and masks that a manifest lists."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np

from bclab._util.errors import InputError
from bclab.data.columns import BLANK, as_numbers, identity, one_spelling
from bclab.data.folders import Entry, fold
from bclab.data.tables import Table


def list_manifest(table: Table, labels: list[str]) -> tuple[list[Entry], list[str]]:
    """An entry for each image, and the problems of the rows. Rows of one image are joined."""
    find = _finder(table.path.parent)
    sizes, problems = _pixel_sizes(table)
    patients = one_spelling(table.column("patient"))
    masks = table.cells[table.named("mask")].to_numpy()
    ids = table.cells[table.named("group") + table.named("id")].map(identity)
    entries: dict[Path, Entry] = {}
    for row, typed, label, cells, patient, size in zip(
        table.cells.index, table.column("image"), labels, masks, patients, sizes, strict=True
    ):
        if not typed:
            problems.append(f"row {row}: no image is named.")
            continue
        name, image = find(typed)
        paths = tuple(path for cell in cells for path in _masks(cell, find))
        entry = Entry(name, label, image, (), patient or None, size, tuple(ids.loc[row]))
        first = entries.setdefault(image, entry)
        if (first.label, first.patient or "") != (label, patient):
            problems.append(f"row {row}: {name} is also listed with another label or patient.")
        entries[image] = first._replace(masks=tuple(dict.fromkeys(first.masks + paths)))
    if len(entries) > 3 and not any(map(_exists, entries)):
        raise InputError(
            f"{table.path}: none of its {len(entries)} images exists, such as "
            f"{next(iter(entries))}. Paths start from the manifest's folder. "
            "If this is a table of features, rename its image column to id."
        )
    return list(entries.values()), problems


def _pixel_sizes(table: Table) -> tuple[list[float | None], list[str]]:
    typed = table.column("pixel_mm").str.replace(r"\s*mm$", "", regex=True)
    values, bad = (frame.iloc[:, 0] for frame in as_numbers(typed.to_frame()))
    problems = [
        f"row {row}: pixel_mm must be a number of millimetres above 0, such as 0.07, not {cell!r}."
        for row, cell in typed[bad | (values <= 0)].items()
    ]
    return [None if np.isnan(value) else value for value in values.tolist()], problems


def _masks(cell: str, find: Callable[[str], tuple[str, Path]]) -> list[Path]:
    if cell.casefold() in BLANK | {"none"}:
        return []
    names = [cell] if _exists(find(cell)[1]) else re.split(r"[;&|\n]|(?<=\.\w{3}),", cell)
    return [find(name.strip())[1] for name in names if name.strip()]


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a name too long for a file, or a closed folder
        return False


def _finder(folder: Path) -> Callable[[str], tuple[str, Path]]:
    """Find paths as the Windows or macOS that they were typed on would, on any system."""

    @cache
    def listing(parent: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in parent.glob("*") if _exists(parent) else ():
            found.setdefault(fold(path.name), []).append(path)
        return found

    def locate(name: str) -> Path:
        if _exists(folder / name):
            return folder / name
        path = folder
        for part in Path(name).parts:
            alike = listing(path).get(fold(part), [])
            path = alike[0] if len(alike) == 1 else path / part
        return path

    def find(typed: str) -> tuple[str, Path]:
        windows = PureWindowsPath(typed.strip('"'))  # "Copy as path" adds the quotes
        names = [windows.as_posix()]
        if windows.drive:  # from another machine: its longest ending that exists here
            names += ["/".join(windows.parts[n:]) for n in range(1, len(windows.parts))]
        name = next((name for name in names if _exists(locate(name))), names[0])
        return name, locate(name)

    return find
