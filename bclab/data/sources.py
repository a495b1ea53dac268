"""From a name or a path to a dataset."""

from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError
from bclab._util.paths import data_folder
from bclab.data import public
from bclab.data.cases import Dataset
from bclab.data.catalogue import PUBLIC
from bclab.data.own import load_path
from bclab.data.phantoms import PHANTOMS

SPLIT = ("cbis-ddsm-800", "phantom-mammogram-b")  # sets with a training and a test part
NAMES = (*PUBLIC, *PHANTOMS, *(f"{name}:{part}" for name in SPLIT for part in public.PARTS))


def load(source: str | Path | Dataset) -> Dataset:
    """Load a public set, a phantom or your own data. Nothing is downloaded.

    Parameters
    ----------
    source
        A name: ``wdbc``, ``busi``, ``breast-usg``, ``mias``, ``cbis-ddsm-800`` (add ``:train``
        or ``:test`` for its official parts), ``phantom-ultrasound`` or ``phantom-mammogram``.
        Or the path of a folder with a subfolder per class, a manifest or a table of features.
        A name wins over a folder of that name; write ``./busi`` for the folder.

    Examples
    --------
    >>> load("wdbc")
    wdbc: 569 cases in 569 groups
    357 benign, 212 malignant
    """
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, str | Path):
        raise InputError(f"A source is a name, a path or a dataset, not {type(source).__name__}.")
    if source in NAMES:
        return _named(str(source))
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise InputError(
            f"{str(source)!r} is not a file, a folder or a dataset's name. "
            f"The names are {', '.join(NAMES)}."
        )
    return load_path(path)


def present(name: str) -> bool:
    """Whether a named set can be loaded now: all its files are in the data folder."""
    check_parameter("dataset", name, NAMES)
    base = name.partition(":")[0]
    return base in PHANTOMS or not PUBLIC[base].lacks(data_folder() / base)


def load_or_phantom(name: str | Path | Dataset, data: str = "auto") -> Dataset:
    """Load a public set or the phantom that stands in for it. Any other source is itself.

    `data` is ``real``, ``phantom``, or ``auto`` for the real set where it is present.
    """
    check_parameter("data", data, ("auto", "real", "phantom"))
    if isinstance(name, str) and name in NAMES and data != "real":
        base = name.partition(":")[0]
        stand_in = PUBLIC[base].stand_in if base in PUBLIC else None
        if stand_in and (data == "phantom" or not present(name)):
            return load(name.replace(base, stand_in))
    return load(name)


def _named(name: str) -> Dataset:
    base, _, part = name.partition(":")
    if base in PHANTOMS:
        whole = replace(PHANTOMS[base](base), name=name)
        return whole.keep(lambda case: case.facts["part"] == part) if part else whole
    entry, folder = PUBLIC[base], data_folder() / base
    if gaps := entry.lacks(folder):
        state = f"is incomplete: {folder} lacks {'; '.join(gaps)}"
        raise InputError(
            f"{base} {state if folder.is_dir() else f'is not in {folder.parent}'}. "
            f"Run `bclab fetch {base}`, or set BCLAB_DATA to the folder that holds {base}/."
        )
    try:
        dataset = public.cbis_ddsm(folder, (part,)) if part else entry.read(folder)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, AttributeError, BadZipFile) as error:
        raise InputError(
            f"The files in {folder} are not as published ({error!r}). "
            f"Move the folder away and run `bclab fetch {base}`."
        ) from error
    return replace(dataset, name=name, credit=entry.credit)
