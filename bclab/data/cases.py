"""The one kind of dataset that every source gives."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab.data.classes import MALIGNANT, gravity, harmless
from bclab.data.columns import class_name
from bclab.imaging.arrays import Box, bounding_box

Region = Literal["mask", "box", "none"]
TASKS = {
    "benign-malignant": ("benign", "malignant"),
    "normal-malignant": ("normal", "malignant"),
    "three-class": ("normal", "benign", "malignant"),
}


@dataclass(frozen=True)
class Case:
    """One image, one lesion of an image, or one row of a table. Pixels are read when asked for.

    Cases that share a `group` (a patient, or duplicates) are never split. `read_mask` is set
    only where the mask marks something. `facts` are shown to people and never to a model.
    `split` is "train", "validation" or "test", where the source says so. `ids` holds the keys
    other than `patient` that made the group, each under its kind, such as "case".
    """

    name: str
    label: str
    group: str
    read_image: Callable[[], np.ndarray] | None = None
    read_mask: Callable[[], np.ndarray] | None = None
    box: Box | None = None
    pixel_mm: float | None = None
    patient: str | None = None
    files: tuple[Path, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    split: str | None = None
    ids: Mapping[str, str] = field(default_factory=dict)

    @property
    def image(self) -> np.ndarray:
        if self.read_image is None:
            raise InputError(f"{self.name} is a row of a table and has no image.")
        return self.read_image()

    @property
    def mask(self) -> np.ndarray | None:
        return self.read_mask() if self.read_mask else None

    def marked(self, region: Region, shape: tuple[int, ...]) -> np.ndarray | None:
        """The lesion as a boolean image: its mask, its filled box, or nothing."""
        if region == "none":
            return None
        mask = self.mask
        if mask is not None and region == "mask":
            return mask
        box = self.box if mask is None else bounding_box(mask)
        if box is None or region == "mask":
            raise InputError(f"{self.name} has no mask, and this method needs one.")
        filled = np.zeros(shape, bool)
        filled[box[0] : box[2], box[1] : box[3]] = True
        return filled


class LeftOut(NamedTuple):
    """A case that is not scored, and why. `case` is kept where a paper would have used it."""

    name: str
    reason: str
    case: Case | None = None


class Search(NamedTuple):
    """A finished search for duplicates. It holds for any cases whose `stamps` are unchanged."""

    stamps: Mapping[str, object]
    prints: np.ndarray  # in the stamps' order
    pairs: list[tuple[str, str]]


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Cases, those left out, and for a table of features its rows, in the cases' order."""

    name: str
    cases: tuple[Case, ...]
    left_out: tuple[LeftOut, ...] = ()
    table: pd.DataFrame | None = None
    phantom: bool = False
    credit: str = ""  # printed under every picture of its images
    positive: str | None = None  # the gravest class, where the user has named it
    reading: tuple[str, ...] = ()  # what each column, sheet, folder and kind of file was used as
    cautions: tuple[str, ...] = ()  # what reading found that may make a score mislead
    spare: pd.DataFrame | None = None  # a table's other numbers, by case name, for a stored model
    counters: Mapping[str, int] = field(default_factory=dict)  # ids that count rows, and from what
    search: Search | None = None

    def __len__(self) -> int:
        return len(self.cases)

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __getitem__(self, key: int | str) -> Case:
        return {case.name: case for case in self}[key] if isinstance(key, str) else self.cases[key]

    @property
    def labels(self) -> np.ndarray:
        return np.array([case.label for case in self])

    @property
    def groups(self) -> np.ndarray:
        return np.array([case.group for case in self])

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels present, from mildest to gravest; by alphabet where names can't tell."""
        return tuple(sorted({case.label for case in self}, key=lambda c: (self.gravity(c), c)))

    def gravity(self, label: str) -> int:
        return MALIGNANT + 1 if label == self.positive else gravity(label)

    def with_positive(self, positive: str | None) -> Self:
        """Name the gravest class: the one that is sought, and that a patient with two takes."""
        if positive is None:
            return self
        check_parameter("positive", label := class_name(str(positive)), self.classes)
        if harmless(label) and gravity(label) < max(map(gravity, self.classes)):
            raise InputError(f"positive names the graver class, and {label} is never that.")
        return replace(self, positive=label)

    @property
    def task(self) -> str:
        named = (name for name, classes in TASKS.items() if classes == self.classes)
        return next(named, ",".join(self.classes))

    @property
    def region(self) -> Region:
        """The most that *every* case has, so that having a mask can never give a class away."""
        if all(case.read_mask for case in self):
            return "mask"
        return "box" if all(case.read_mask or case.box for case in self) else "none"

    def keep(self, wanted: Callable[[Case], bool], reason: str | None = None) -> Self:
        """Keep some cases. With a reason, the others are counted as left out."""
        kept = np.array([wanted(case) for case in self], bool)
        gone = (
            LeftOut(c.name, reason) for c, k in zip(self, kept, strict=True) if reason and not k
        )
        return replace(
            self,
            cases=tuple(case for case, k in zip(self, kept, strict=True) if k),
            left_out=(*self.left_out, *gone),
            table=None if self.table is None else self.table[kept],
        )

    def for_task(self, task: str) -> Self:
        """Keep the classes of a named task, or those listed with commas between them.

        A class whose name holds a comma is written in double quotes.
        """
        listed = csv.reader([task], skipinitialspace=True)
        wanted = TASKS.get(task) or list(map(class_name, *listed))
        if not set(wanted) <= set(self.classes):
            tasks = [name for name, classes in TASKS.items() if set(classes) <= set(self.classes)]
            raise InputError(
                f"task {task!r} does not fit {self.name}, whose classes are "
                f"{', '.join(self.classes)}. Give {''.join(f'{name}, ' for name in tasks)}"
                f"{'or ' if tasks else ''}classes with commas between them."
            )
        return self.keep(lambda case: case.label in wanted, f"class not in the task {task}")

    def uncurated(self) -> Self:
        """Bring back the cases that curators object to, as a paper's replay needs."""
        classes = self.classes
        back = {c.name: c for _, _, c in self.left_out if c and c.label in classes}
        rest = tuple(entry for entry in self.left_out if entry.name not in back)
        return replace(self, cases=(*self.cases, *back.values()), left_out=rest)

    def __repr__(self) -> str:
        counts = Counter(self.labels)
        lines = [
            f"{self.name}{' (generated)' if self.phantom else ''}: "
            f"{len(self)} cases in {len(set(self.groups))} groups",
            ", ".join(f"{counts[label]} {label or 'unlabelled'}" for label in self.classes),
        ]
        reasons = Counter(entry.reason for entry in self.left_out)
        return "\n".join([*lines, *(f"left out, {reason}: {n}" for reason, n in reasons.items())])
