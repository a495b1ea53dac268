"""A user's folder, manifest or table of features as a dataset."""

from dataclasses import replace
from pathlib import Path

from bclab._util.errors import InputError
from bclab._util.parallel import parallel_map
from bclab.data.cases import Dataset, LeftOut
from bclab.data.check import faults, refuse
from bclab.data.columns import as_labels, identity, linked, role
from bclab.data.feature_tables import load_features
from bclab.data.folders import Entry, list_folder
from bclab.data.images import FORMS, PICTURES, is_dicom, reading
from bclab.data.manifests import list_manifest
from bclab.data.opening import open_case
from bclab.data.tables import TEXTS, WORKBOOKS, Table, read_table

FEW_FEATURES = 5  # fewer than any method writes


def load_path(path: str | Path, labelled: bool = True) -> Dataset:
    """Load a folder with a subfolder per class, a manifest, or a table of features.

    Images are decoded only when asked for. If loading meets a fault, they are all checked at
    once, so that the error lists every bad file.

    Parameters
    ----------
    path
        A folder, or a CSV or xlsx file.
    labelled
        If false, labels are optional, and a flat folder or a single image will do.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cells.csv").write_text("ID;Class;Area\\n7;B;1,5\\n7;M;2,5", "utf-8")
    ...     load_path(f"{folder}/cells.csv")
    cells.csv: 2 cases in 1 groups
    1 benign, 1 malignant
    """
    path = Path(path).expanduser().absolute()
    if path.is_dir():
        entries, left_out = list_folder(path, labelled)
        if not entries:
            raise InputError(f"{path} holds no {FORMS} images.")
        return replace(_images(path, entries, []), left_out=tuple(left_out))
    if path.suffix.lower() in TEXTS + WORKBOOKS:
        return _table(read_table(path), labelled)
    with reading(path):
        path.stat()
        if not (path.suffix.lower() in PICTURES or is_dicom(path)):
            raise InputError(f"not a folder, a CSV or xlsx table, or a {FORMS} image.")
        if labelled:
            raise InputError("one image has no label. Give class folders or a manifest.")
    beside = sorted(
        other
        for other in path.parent.iterdir()
        if other.name.lower().startswith(
            tuple(f"{path.stem.lower()}_{w}" for w in ("mask", "tumor"))
        )
    )
    return _images(path, [Entry(path.name, "", path, tuple(beside))], [])


def _table(table: Table, labelled: bool) -> Dataset:
    if labelled and not table.named("label"):
        raise InputError(
            f"{table.path} has no column named label (or class, or diagnosis). "
            f"Its columns are {', '.join(table.cells.columns[:20])}."
        )
    # Notes, units and totals stand in rows of their own, and are told by having no label.
    reasons = {}
    for row, label, first in zip(
        table.cells.index, table.column("label"), table.cells.iloc[:, 0], strict=True
    ):
        word = identity(first).rstrip(":")
        if word == "total" or (word in ("sum", "mean", "average") and not label):
            reasons[row] = "a row of totals"
        elif labelled and not identity(label):
            reasons[row] = "no label"
    images = table.column("image")
    left_out = tuple(LeftOut(images[row] or f"row {row}", why) for row, why in reasons.items())
    table = replace(table, cells=table.cells.drop(list(reasons)))
    if table.cells.empty:
        raise InputError(f"{table.path} has no row with a label.")
    labels = as_labels(table.column("label"))
    if _is_manifest(table):
        return replace(_images(table.path, *list_manifest(table, labels)), left_out=left_out)
    return replace(load_features(table, labels), left_out=left_out)


def _is_manifest(table: Table) -> bool:
    """An image column makes a manifest, unless a group column and features come with it."""
    others = [name for name in table.cells if role(name) is None]
    if not table.named("image"):
        return False
    if table.named("mask") or table.named("pixel_mm") or not (table.named("group") and others):
        return True
    first = table.path.parent / table.column("image").iloc[0].replace("\\", "/")
    if len(others) < FEW_FEATURES and first.is_file():
        raise InputError(
            f"{table.path} could be a manifest or a table of the features {', '.join(others)}. "
            "For a manifest, rename group to patient. For features, rename image to id."
        )
    return False


def _images(source: Path, entries: list[Entry], problems: list[str]) -> Dataset:
    opened = parallel_map(open_case, entries, "Reading masks and headers")
    cases = tuple(case for case, _ in opened)
    problems = problems + [problem for _, some in opened for problem in some]
    if problems:
        refuse(str(source), problems + faults(cases))
    keys = [case.group for case in cases]
    groups = linked([keys, *map(list, zip(*(entry.ids for entry in entries), strict=True))])
    cases = tuple(replace(case, group=keys[n]) for case, n in zip(cases, groups, strict=True))
    return Dataset(source.resolve().name, cases)
