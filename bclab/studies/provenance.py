"""What a study was run on and with, for its record."""

import hashlib
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bclab import __version__
from bclab._util.cache import versions
from bclab.data.cases import Dataset
from bclab.data.cohort import Cohort, curated


def provenance(cohort: Cohort, sources: Sequence[object]) -> dict[str, Any]:
    """The time, the versions, and the SHA-256 of each input. No path of the machine is kept."""
    ours = {"bclab": __version__, "python": platform.python_version(), "skops": version("skops")}
    roles = zip(("training", "test"), cohort.sets, sources, strict=False)
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": ours | versions(),
        "inputs": {role: _hashes(dataset, source) for role, dataset, source in roles},
    }


def _hashes(dataset: Dataset, source: object) -> dict[str, Any]:
    @cache
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    found: dict[str, Any] = {"name": dataset.name, "cases": len(dataset)}
    own = isinstance(source, str | Path) and not curated(dataset)
    if own and (path := Path(str(source)).expanduser()).is_file():
        found["sha256"] = digest(path)
    if dataset.table is None:
        found["files"] = {
            case.name: list(map(digest, case.files)) for case in dataset if case.files
        }
    elif dataset[0].files:
        found["sha256"] = digest(dataset[0].files[0])
    return found
