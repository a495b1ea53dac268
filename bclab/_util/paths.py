"""Where data, caches and the book's sources live, and atomic writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = not (PACKAGE / "_book").is_dir()
BOOK = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "_book"


def cache_folder() -> Path:
    return Path(os.environ.get("BCLAB_CACHE") or user_cache_path("bclab")).absolute()


def data_folder() -> Path:
    default = BOOK / "data" if IN_CHECKOUT else cache_folder() / "data"
    return Path(os.environ.get("BCLAB_DATA") or default).expanduser().absolute()


def offline() -> bool:
    return os.environ.get("BCLAB_OFFLINE", "0") not in ("", "0")


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """Atomic write: yield a path for a file or folder, which replaces `target` only on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(Path(scratch, target.name + ".old"))
        draft.replace(target)
