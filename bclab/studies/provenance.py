"""Provenance: what a study was run on and with, for its record."""

import hashlib
import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bclab import __version__
from bclab._util.cache import versions
from bclab.data.cases import Dataset
from bclab.data.cohort import Cohort, curated


def file_hashes(paths: Iterable[Path]) -> dict[Path, str]:
    """The SHA-256 of each path that is a readable file. The others are named by a later check."""
    found = {}
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            found[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def check_unchanged(hashes: Mapping[Path, str]) -> None:
    """Stop a study whose record would not be of the files that it measured."""
    if changed := sorted(hashes.items() - file_hashes(hashes).items()):
        raise OSError(f"{changed[0][0]} changed during the study. Run it again.")


def provenance(
    cohort: Cohort, sources: Sequence[object], hashes: Mapping[Path, str]
) -> dict[str, Any]:
    """The time, the versions, and how each input was read. No path of the machine is kept."""
    ours = {"bclab": __version__, "python": platform.python_version(), "skops": version("skops")}
    roles = zip(("training", "test"), cohort.sets, sources, strict=False)
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": ours | versions(),
        "inputs": {role: _input(dataset, source, hashes) for role, dataset, source in roles},
    }


def _input(dataset: Dataset, source: object, hashes: Mapping[Path, str]) -> dict[str, Any]:
    found: dict[str, Any] = {"name": dataset.name, "cases": len(dataset)}
    found["reading"] = dataset.reading
    own = isinstance(source, str | Path) and not curated(dataset)
    if own and (path := Path(str(source)).expanduser()) in hashes:
        found["sha256"] = hashes[path]
    if dataset.table is None:
        found["files"] = {c.name: list(map(hashes.get, c.files)) for c in dataset if c.files}
    elif dataset[0].files:
        found["sha256"] = hashes.get(dataset[0].files[0])
    return found
