"""Which level of a tree of folders names the classes, and which the patients."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bclab._util.errors import InputError
from bclab.data.classes import UNKNOWN, gravity
from bclab.data.columns import as_labels, words
from bclab.data.folders import Listing, fold
from bclab.data.options import IGNORED, flag, listed

_PATIENT = re.compile(r"(p|pt|pat|patient|sub|subj|subject|case) ?(id ?)?\d.*")
_VIEW = re.compile(r"([lr] ?)?(cc|mlo)|left|right|[lr]|\d+ ?x")  # one patient is in each of them
_SERIES = re.compile(r"(batch|fold|part|site|hospital|cent(er|re)|scanner|bi ?rads|grade) ?\d\w*")


class Levels(NamedTuple):
    """For each image, the name of its folder at each level, or "" if it lies higher up."""

    names: list[list[str]]
    label: int | None
    patient: int | None
    others: list[int]

    def title(self, level: int) -> str:
        return f"level{level + 1} ({listed(sorted(set(self.names[level]) - {''}), 3)})"


def offer_levels(listing: Listing) -> dict[str, list[int]]:
    """The levels that each option names."""
    depth = max((len(place.levels) for place in listing.places.values()), default=0)
    names = [f"level{n + 1}" for n in range(depth)]
    listing.options.offers += [f"Its folder levels are {listed(names)}."] * bool(names)
    options = "label", "patient", "ignore"
    return {o: [names.index(n) for n in listing.options.pick(o, names)] for o in options}


def find_levels(listing: Listing, images: Sequence[Path], given: dict[str, list[int]]) -> Levels:
    """The class level is the one that is named, or else has names like benign, or else the top."""
    paths = _aligned([listing.places[path].levels for path in images])
    depth = max([*map(len, paths), *(n + 1 for levels in given.values() for n in levels)])
    names = [[path[n] if n < len(path) else "" for path in paths] for n in range(depth)]
    taken = [n for levels in given.values() for n in levels]
    if len(set(taken)) < len(taken):
        raise InputError("Two options name the same folder level.")
    free = [n for n in range(depth) if n not in taken and any(names[n])]
    label = next(iter(given["label"]), None)
    if label is None:
        label = next((n for n in free if _names_classes(names[n])), None)
    if label is None and free:
        numbered = (n for n in free[1:] if set(names[n]) - {""} == {"0", "1"})
        label = next(numbered, None) if like_ids(names[free[0]]) else free[0]
    patient = next(iter(given["patient"]), None)
    levels = Levels(names, label, patient, [n for n in free if n != label])
    listing.account.add(IGNORED, *(f"folder {levels.title(n)}" for n in given["ignore"]))
    if listing.options.labelled and not given["label"]:
        _require_classes(listing, levels, free)
    return levels


def _aligned(paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Bring benign and more/benign to one depth, so that `more` is not taken for a class."""
    tops = {words(path[0]) for path in paths if path}
    known = {name for name in tops if gravity(name) != UNKNOWN}
    depths = {
        p: next((n for n, name in enumerate(p) if words(name) in known), 0) for p in set(paths)
    }
    deepest = max(depths.values())
    return [("",) * (deepest - depths[path]) + path for path in paths]


def labels_of(levels: Levels, count: int) -> list[str]:
    names = [""] * count if levels.label is None else levels.names[levels.label]
    return [label or fold(name) for label, name in zip(as_labels(names), names, strict=True)]


def _names_classes(names: list[str]) -> bool:
    labels = set(as_labels(set(names))) - {""}
    known = {label for label in labels if gravity(label) != UNKNOWN}
    # Control 1 and control 2 are patients, and "breast cancer data" holds the classes.
    wraps = len(labels) == 1 and len(words(min(labels)).split()) > 1
    return 0 < len(labels) <= 3 * len(known) and not (wraps or like_ids(names))


def like_ids(names: Sequence[str]) -> bool:
    """Whether folders are numbered as patients are, and as grades and batches are not."""
    said = {words(name) for name in names} - {""}
    numbered = len(said) > 7 and all(re.search(r"\d", name) for name in said)
    return (numbered and not all(map(_SERIES.fullmatch, said))) or like_patients(names)


def like_patients(names: Sequence[str]) -> bool:
    said = {words(name) for name in names} - {""}
    return len(said) > 1 and all(map(_PATIENT.fullmatch, said))


def _require_classes(listing: Listing, levels: Levels, free: list[int]) -> None:
    root = listing.root
    if levels.label is None:
        level = "".join(
            f" If {levels.title(n)} names the classes, give --label level{n + 1}." for n in free[:1]
        )
        raise InputError(
            f"{root} has no class folders. Put the images in a subfolder per class, such as "
            f"benign and malignant, or give a manifest that lists them with their labels.{level}"
        )
    names = levels.names[levels.label]
    count = len(set(names) - {""})
    below = [n for n in levels.others if n > levels.label and len(set(levels.names[n])) > 1]
    if not _names_classes(names) and (count > 12 or (count == 1 and below)):
        options = [flag("label", f"level{n + 1}") for n in [levels.label, *below[:1]]]
        raise InputError(
            f"{root}: can't tell which folders name the classes, of "
            f"{' and '.join(map(levels.title, [levels.label, *below[:1]]))}. "
            f"Give {' or '.join(options)}, or a manifest."
        )


def patient_level(listing: Listing, levels: Levels, known: bool) -> int | None:
    """The level that keeps images together, if any. `known`: every image has a DICOM patient."""
    found, labelled = levels.patient, listing.options.labelled
    if levels.label is not None:  # features that are only written keep their groups too
        labelled |= _names_classes(levels.names[levels.label])
    for n in levels.others:
        names = levels.names[n]
        sizes = Counter(name for name in names if name)
        if not sizes:
            continue
        if found is None and not known and like_ids(names):
            found = n
            continue
        plain = len(sizes) < 2 and all(names)
        plain |= max(sizes.values()) == 1 and (levels.label is None or n > levels.label)
        plain |= levels.label is not None and names == levels.names[levels.label]  # as unzipped
        plain |= all(_VIEW.fullmatch(words(name)) for name in sizes)
        if labelled and found is None and not (known or plain):
            name = f"level{n + 1}"
            raise InputError(
                f"{listing.root}: the folders of {levels.title(n)} could be patients or classes. "
                f"Give {flag('patient', name)}, {flag('label', name)}, or {flag('ignore', name)} "
                "if they are neither."
            )
        listing.account.add("Not used, neither classes nor patients", f"folder {levels.title(n)}")
    return found
