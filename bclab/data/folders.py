"""The images and masks in a folder with a subfolder per class."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bclab._util.errors import InputError
from bclab.data.cases import TASKS, LeftOut
from bclab.data.columns import as_labels
from bclab.data.images import DICOMS, FORMS, PICTURES, is_dicom, read_mask

_LITTER = re.compile(r"\.ds_store|\._.*|thumbs\.db|desktop\.ini|\.gitkeep|\.directory")
_LITTER_FOLDERS = {"__MACOSX", "@eaDir", ".git", ".ipynb_checkpoints", ".AppleDouble"}
_MASK = re.compile(r"[_ -](mask|tumou?r)")
_MAYBE_MASK = re.compile(r"(^|[_ -])(mask|tumou?r|other|seg|roi|gt)")
_MASK_FOLDERS, _IMAGE_FOLDERS = {"mask", "masks"}, {"image", "images"}


class Entry(NamedTuple):
    """An image as a folder or a manifest lists it, before any file is opened."""

    name: str
    label: str
    image: Path
    masks: tuple[Path, ...] = ()
    patient: str | None = None
    pixel_mm: float | None = None
    ids: tuple[str, ...] = ()  # a manifest's other keys: images that share one are a group


def list_folder(root: Path, labelled: bool) -> tuple[list[Entry], list[LeftOut]]:
    """Every file becomes an image, a mask of one, or an entry among those left out."""
    pictures, left_out = [], []
    for path in _walk(root):
        if _is_image(path):
            pictures.append(path.relative_to(root))
        else:
            left_out.append(LeftOut(path.relative_to(root).as_posix(), f"not {FORMS}"))
    masks, strays = _pair(root, pictures)
    left_out += [LeftOut(path.as_posix(), "a mask that is no image's") for path in strays]
    if labelled:
        _require_class_folders(root, list(masks))
        loose = [path for path in masks if len(path.parts) == 1]
        left_out += [LeftOut(path.name, "not in a class folder") for path in loose]
    images = sorted((p for p in masks if len(p.parts) > labelled), key=Path.as_posix)
    tops = [path.parts[0] if len(path.parts) > 1 else "" for path in images]
    labels = [label or fold(top) for label, top in zip(as_labels(tops), tops, strict=True)]
    return [
        Entry(path.as_posix(), label, root / path, tuple(root / mask for mask in masks[path]))
        for path, label in zip(images, labels, strict=True)
    ], left_out


def fold(name: str) -> str:
    """A file's name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _walk(root: Path) -> Iterator[Path]:
    def stop(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be listed ({error.strerror}).")

    for folder, inner, names in os.walk(root, onerror=stop, followlinks=True):
        here = Path(folder)
        above = {path.resolve() for path in (here, *here.parents)}  # a link up would never end
        inner[:] = sorted(
            n for n in inner if n not in _LITTER_FOLDERS and (here / n).resolve() not in above
        )
        yield from (here / n for n in sorted(names) if not _LITTER.fullmatch(n.lower()))


def _is_image(path: Path) -> bool:
    if path.suffix.lower() in PICTURES + DICOMS:
        return True
    return (
        path.name != "DICOMDIR" and path.is_file() and os.access(path, os.R_OK) and is_dicom(path)
    )


def _pair(root: Path, files: list[Path]) -> tuple[dict[Path, list[Path]], list[Path]]:
    """Each image's masks, and the masks that have no image."""
    owners: dict[tuple[tuple[str, ...], str], list[Path]] = {}
    masks, strays = {}, []

    def kept_apart(path: Path) -> bool:
        return any(part.lower() in _MASK_FOLDERS for part in path.parent.parts)

    # An image's name is shorter than its masks', so it is known by the time they come.
    for path in sorted(files, key=lambda path: (kept_apart(path), len(path.stem))):
        place = tuple(
            p for p in path.parent.parts if p.lower() not in _MASK_FOLDERS | _IMAGE_FOLDERS
        )
        stem = fold(path.stem if path.suffix.lower() in PICTURES + DICOMS else path.name)
        names = [stem] * kept_apart(path) + [stem[: m.start()] for m in _MASK.finditer(stem)][::-1]
        if owner := next((name for name in names if (place, name) in owners), None):
            owners[place, owner].append(path)
        elif kept_apart(path) or "_mask" in stem or _stray_mask(root / path, stem):
            strays.append(path)
        else:
            masks[path] = owners.setdefault((place, stem), [])
    return masks, strays


def _stray_mask(path: Path, stem: str) -> bool:
    """Only the pixels tell case7_other1.png, a mask, from breast_tumor_7.png, an image."""
    try:
        return bool(_MAYBE_MASK.search(stem)) and read_mask(path) is not None
    except InputError:
        return False


def _require_class_folders(root: Path, images: list[Path]) -> None:
    tops = {path.parts[0].lower() for path in images if len(path.parts) > 1}
    if images and tops <= _IMAGE_FOLDERS:
        raise InputError(
            f"{root} has no class folders. Put the images in a subfolder per class, such as "
            "benign and malignant, or give a manifest that lists them with their labels."
        )
    for path in images:
        top, *below = [part.lower() for part in path.parent.parts] or [""]
        if top not in TASKS["three-class"] and set(below) & set(TASKS["three-class"]):
            raise InputError(
                f"{root} has its class folders further down, as in {path.parent.as_posix()}. "
                "Give the folder that holds them."
            )
