"""Download the public sets, or unpack archives that were got by hand."""

import shutil
import tarfile
import textwrap
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pooch

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab._util.paths import atomic_write, data_folder, offline
from bclab.data.catalogue import PUBLIC, Download

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_BYTES = 4 * 2**30  # bytes that one archive may unpack to


def fetch(names: Sequence[str] = ()) -> None:
    """Download public datasets into the data folder, and show their terms.

    Only what is missing is downloaded. An archive already in a set's folder is unpacked
    instead, even offline. A set that fails does not stop the others, and the error at the end
    says what to get by hand.

    Parameters
    ----------
    names : sequence of str
        The sets, such as "busi". By default, all of them.

    Examples
    --------
    >>> fetch(["wdbc"])  # doctest: +ELLIPSIS
    wdbc: Wisconsin Diagnostic Breast Cancer (licence: CC BY 4.0)
    ...
    """
    wanted = [name.partition(":")[0] for name in ([names] if isinstance(names, str) else names)]
    for name in wanted:
        check_parameter("dataset", name, PUBLIC)
    failures = []
    for name in dict.fromkeys(wanted or PUBLIC):
        entry, folder = PUBLIC[name], data_folder() / name
        print(f"{name}: {entry.title} (licence: {entry.licence})")
        print(textwrap.indent(textwrap.fill(entry.terms, 78), "  "), flush=True)
        try:
            for download in entry.downloads:
                _install(download, folder)
        except InputError as error:
            failures.append(f"{name}: {error}{_manual_instructions(name, folder)}")
        except OSError as error:
            failures.append(
                f"{name}: cannot write to {folder.parent} ({error.strerror or error}). "
                "Set BCLAB_DATA to a folder that you can write to and that has room."
            )
        else:
            print(f"  Ready in {folder}" if entry.downloads else "  Nothing to download.")
    if failures:
        raise InputError("\n\n".join(failures))


def _manual_instructions(name: str, folder: Path) -> str:
    urls = "".join(f"  {d.url}\n" for d in PUBLIC[name].downloads if d.lacks(folder))
    advice = f"\nTo do it by hand, get\n{urls}and put each in {folder}"
    return f"{advice}\nThen run `bclab fetch {name}` again." if urls else ""


def _install(download: Download, folder: Path) -> None:
    if not download.lacks(folder):
        if not download.landmark:
            _verify_checksum(
                folder / download.file, download, "Remove it to get the published file."
            )
        return
    archives = (path for path in sorted(folder.glob("[!.]*")) if path.name.endswith(ARCHIVES))
    given = next(archives, None) if download.landmark else None
    if given:
        _verify_checksum(given, download, "Remove it, or unpack it there yourself if you trust it.")
    elif offline():
        raise InputError("BCLAB_OFFLINE is set, which forbids downloads.")
    # The work is done on a copy, so a failure at any point leaves the folder as it was.
    with atomic_write(folder.resolve()) as draft:
        file = given or _download(download, draft.with_name(download.file))
        if folder.is_dir():
            shutil.copytree(folder, draft, symlinks=True)
        draft.mkdir(exist_ok=True)
        shown = str(given or download.url)
        if download.landmark:
            _unpack(file, download.landmark, draft, shown)
        else:
            file.replace(draft / download.file)
        if gaps := download.lacks(draft):
            raise InputError(f"{shown} lacks {'; '.join(gaps)}.")


def _download(download: Download, file: Path) -> Path:
    print(f"  Downloading {download.url}", flush=True)
    try:
        pooch.HTTPDownloader(progressbar=True, timeout=60)(download.url, str(file), None)
    except OSError as error:
        raise InputError(f"the download failed ({error}).") from error
    _verify_checksum(
        file, download, "The download was damaged, or the publisher has changed the file."
    )
    return file


def _verify_checksum(file: Path, download: Download, advice: str) -> None:
    if download.sha256 and (found := pooch.file_hash(str(file))) != download.sha256:
        raise InputError(f"{file.name} has SHA-256 {found}, not {download.sha256}. {advice}")


class _Member(NamedTuple):
    path: PurePosixPath
    size: int
    open: Callable[[], Any]


@contextmanager
def _members(archive: Path) -> Iterator[list[_Member]]:
    """An archive's regular files. Links and devices are never unpacked."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield [
                _Member(PurePosixPath(m.filename), m.file_size, partial(zipped.open, m))
                for m in zipped.infolist()
                if not m.is_dir()
            ]
    else:
        with tarfile.open(archive) as tar:
            yield [
                _Member(PurePosixPath(m.name), m.size, partial(tar.extractfile, m))
                for m in tar
                if m.isfile()
            ]


def _unpack(archive: Path, landmark: str, target: Path, shown: str) -> None:
    """Unpack into `target` the archive's folder that holds the landmark's last part."""
    # Not pooch's unpackers: on Python 3.11 its Untar writes a member named ../x outside the
    # target, and neither it nor Unzip limits the size.
    try:
        with _members(archive) as members:
            members = [m for m in members if "__MACOSX" not in m.path.parts]
            places = (place for m in members for place in (m.path, *m.path.parents))
            root = next((place.parent for place in places if place.match(landmark)), None)
            if root is None:
                raise InputError(f"{shown} does not hold {landmark}.")
            members = [m for m in members if m.path.is_relative_to(root)]
            if sum(m.size for m in members) > MAX_BYTES:
                raise InputError(f"{shown} would unpack to more than {MAX_BYTES >> 30} GiB.")
            for member in members:
                path = (target / member.path.relative_to(root)).resolve()
                if not path.is_relative_to(target):
                    raise InputError(f"{shown} holds a path that leaves its folder: {member.path}.")
                path.parent.mkdir(parents=True, exist_ok=True)
                with member.open() as source, path.open("wb") as destination:
                    shutil.copyfileobj(source, destination)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{shown} is cut short, damaged, or not a zip or tar archive.") from error
