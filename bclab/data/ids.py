"""Groups from ids: which columns tie cases together, in one source and between two."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bclab.data.cases import Case, Dataset
from bclab.data.columns import as_numbers, header_words, id_key, identity, linked, role
from bclab.data.images import DICOMS, PICTURES
from bclab.data.options import flag
from bclab.data.roles import Columns
from bclab.data.screening import determines, hinted, is_id, is_serial, measured

STUDY = "DICOM study"
_ID_WORDS = {"id", "uid", "uuid", "no", "nr", "num", "number", "code", "identifier", "ref", "key"}
_CODE = re.compile(r"[^\W\d_]{0,8}[ _-]?\d[\w/-]*")  # P012, 7001, H-20/7
_DATE = re.compile(
    r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}([ T].*)?|[^\W\d]{3,9}\.? \d\d?, \d{4}"
    r"|(19|20)\d\d(0\d|1[012])[0-3]\d"
)


def kind_of(header: str) -> str:
    """What an id is of: "case" for both Case and case_id."""
    return " ".join(word for word in header_words(header) if word not in _ID_WORDS) or "id"


def is_date(cells: Collection[str]) -> bool:
    return any(cells) and all(_DATE.fullmatch(cell) for cell in cells if identity(cell))


def id_columns(columns: Columns, patients: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The columns whose headers and values both say that they tie rows together.

    Lesions numbered 1, 2, 3 in each patient are no such ids, and nor are a few scanners.
    """
    cells, labelled, n = columns.table.cells, has_classes(labels), len(labels)
    classes = np.unique(labels, return_inverse=True)[1]
    names = columns.named("patient")[1:] + columns.named("group", "id", "other id")
    for name in columns.named("patient")[:1] + names:
        if rounded := [c for c in cells[name] if re.fullmatch(r"\d[.,]\d{1,5}E\+\d\d", c, re.I)]:
            raise columns.error(
                f"{name} holds {rounded[0]}: a spreadsheet has rounded its ids. "
                f"Export them as text, or give {flag('ignore', name)}."
            )
    keys = {name: [id_key(cell) for cell in cells[name]] for name in names}
    used, known = [[id_key(patient) for patient in patients]], any(patients)
    chosen, before = [], linked(used)

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        """Of two ids that cross, the first is kept: the one that is likelier a patient's."""
        mixed = not determines(np.array(keys[name]), classes)
        inner = kind_of(name) in ("lesion", "sample", "image", "slice", "roi", "view")
        return columns.roles[name] not in ("patient", "group"), mixed, inner, -len(set(keys[name]))

    for name in sorted(names, key=rank):
        kind, values = columns.roles[name], np.array(keys[name], object)
        after, present = linked([*used, keys[name]]), values != ""
        count, repeats = len(set(values[present])), len(set(after)) < len(set(before))
        merges = n >= 6 and len(set(after)) < len(set(before)) / 2
        pure = determines(values[present], classes[present])
        few = merges and count < 5 and present.sum() >= 3 * count
        swallows = merges and np.bincount(after).max() > n / 2
        if kind == "group" and columns.named("image"):
            pass  # as bclab writes it
        elif few and pure and determines(classes[present], values[present]) and count > 1:
            columns.unused("the label again", name)
        elif kind in ("group", "patient"):
            if labelled and (few or swallows) and not pure:
                raise columns.error(
                    f"{name} would put the cases in only {len(set(after))} groups. "
                    f"Give {flag('ignore', name)} if it is no patient's id."
                )
        elif merges and (known or (len(set(before)) < n and (swallows or few))):
            columns.unused("shared by many patients", name)
        elif (few or swallows) and not (pure and count > 1 and kind == "id"):
            columns.unused("too few values for an id", name)
        elif kind == "other id" and repeats and not (pure and count >= 5 and classes.any()):
            if labelled and not known and (count >= 8 and count >= n / 10):
                raise columns.error(ask_if_patient(name))
            columns.unused("an id that many cases share", name)
        if name in columns.roles:
            chosen.append(name)
            used.append(keys[name])
            before = after
    return [name for name in names if name in chosen]


def has_classes(labels: Collection[str]) -> bool:
    """Whether a patient's id must be settled. Even features that are only written keep groups."""
    return len(set(labels) - {""}) > 1


def ask_if_patient(name: str, measured: bool = False) -> str:
    return (
        f"{name} repeats as a patient's id does. If it is one, give {flag('patient', name)}. "
        f"If not, give {flag('ignore', name)}"
        + f", or {flag('features', name)} for a measurement" * measured
        + "."
    )


def hidden_ids(
    columns: Columns, names: Sequence[str], cases: Sequence[Case], others: np.ndarray
) -> tuple[list[str], list[str]]:
    """Of columns that are no features: the unique ids, and those that repeat as patients do."""
    unique, repeating = [], []
    if all(case.patient for case in cases):
        return [], []
    classes = np.unique([case.label for case in cases], return_inverse=True)[1]
    groups = np.unique([case.group for case in cases], return_inverse=True)[1]
    for name in names:
        cells = columns.table.cells[name]
        numbers, bad = (frame.to_numpy()[:, 0] for frame in as_numbers(cells.to_frame()))
        values = np.array([id_key(cell) for cell in cells], object) if bad.any() else numbers
        rows = one_per_group(values, groups)
        if not len(rows) or measured(name) or (is_date(cells.unique()) and not hinted(name)):
            continue
        if is_id(values[rows], classes[rows], hinted(name), others[rows]):
            repeating.append(name)
        elif role(name) == "index":
            continue
        elif not bad.any():
            unique += [name] * is_serial(values[rows], classes[rows], hinted(name))
        elif len(set(values[rows])) == len(rows) > 5 and all(
            map(_CODE.fullmatch, cells.iloc[rows])
        ):
            unique.append(name)
    return unique, repeating


def one_per_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The first row with each value in each group, so that a patient's age counts once."""
    rows = np.flatnonzero(values != "" if values.dtype == object else ~np.isnan(values))
    codes = np.unique(values[rows], return_inverse=True)[1]
    return rows[np.sort(np.unique(codes * len(groups) + groups[rows], return_index=True)[1])]


def with_ids(dataset: Dataset, ids: dict[str, Sequence[str]]) -> Dataset:
    """Give each case its ids, by column, and merge the groups that share any key."""
    cases, counters = list(dataset.cases), dict(dataset.counters)
    links = [[case.group for case in cases], [id_key(case.patient or "") for case in cases]]
    links.append([case.facts.get("study_uid") or "" for case in cases])
    for name, cells in ids.items():
        kind, keys = kind_of(name), [id_key(cell) for cell in cells]
        if kind == "patient" or any(kind in case.ids for case in cases):
            kind = name.casefold() if name.casefold() != kind else f"second {kind}"
        # Two sources may well name their files alike.
        own = [_is_file_name(cell) for cell in cells]
        links.append([identity(c) if o else k for c, o, k in zip(cells, own, keys, strict=True)])
        cases = [
            replace(case, ids={**case.ids, kind: key}) if key and not file else case
            for case, key, file in zip(cases, keys, own, strict=True)
        ]
        ends = [re.fullmatch(r"(?:\D+ )?(\d{1,15})", key) for key in keys]
        numbers = [int(end[1]) for end in ends if end]
        if len(set(numbers)) == len(keys) and np.ptp(numbers) < 1.25 * len(keys):
            counters[kind] = min(numbers)
    firsts = linked(links)
    cases = [replace(case, group=links[0][n]) for case, n in zip(cases, firsts, strict=True)]
    return replace(dataset, cases=tuple(cases), counters=counters)


def _is_file_name(cell: str) -> bool:
    return cell.lower().endswith(PICTURES + DICOMS) or bool(re.search(r" #\d+$", cell))


def keys_of(case: Case) -> dict[str, str]:
    """All that ties a case to others, by kind."""
    keys = {"patient": id_key(case.patient or ""), STUDY: case.facts.get("study_uid"), **case.ids}
    return {kind: key for kind, key in keys.items() if key}


def shared_ids(train: Dataset, test: Dataset) -> dict[str, set[str]]:
    """For each kind of id that can be compared, the test's groups that have one from training."""
    ours, theirs = _by_kind(train), _by_kind(test)
    kinds = [(kind, kind) for kind in theirs if kind in ours]
    named = [[kind for kind in found if kind != STUDY] for found in (ours, theirs)]
    if all(named) and not set(named[0]) & set(named[1]):  # Case in one, and patient in the other
        kinds.append((named[0][0], named[1][0]))
    known = all(case.patient for dataset in (train, test) for case in dataset)
    shared = {}
    for mine, its in kinds:
        both = ours[mine].keys() & theirs[its].keys()
        if known and its not in ("patient", "group", STUDY):
            both = {key for key in both if sum(map(str.isdigit, key)) >= 5}  # as accessions have
            if not both:
                continue
        starts = train.counters.get(mine), test.counters.get(its)
        if both and "patient" in (mine, its) and mine != its:
            # Beside patients' ids, a plain count of the rows says nothing.
            plain = [kind for kind in (mine, its) if kind != "patient" and not _specific(kind)]
            if plain and any(start is not None and start <= 1 for start in starts):
                continue
        if None not in starts and (len(set(starts)) == 1 or set(starts) <= {0, 1}):
            agree = all(_labels(ours[mine][key]) & _labels(theirs[its][key]) for key in both)
            if both and (not agree or (set(starts) <= {0, 1} and not _specific(its))):
                continue  # each file numbers its own rows
        shared[its if its == mine or its != "patient" else mine] = {
            case.group for key in both for case in theirs[its][key]
        }
    return shared


def _specific(kind: str) -> bool:
    return kind != "id" and role(kind) in ("id", "patient", "group")


def _labels(cases: Sequence[Case]) -> Counter[str]:
    return Counter(case.label for case in cases)


def _by_kind(dataset: Dataset) -> dict[str, dict[str, list[Case]]]:
    found: dict[str, dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in dataset:
        for kind, key in keys_of(case).items():
            found[kind][key].append(case)
    return dict(sorted(found.items(), key=lambda item: item[0] != "patient"))
