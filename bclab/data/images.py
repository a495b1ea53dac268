"""Image and mask files as arrays."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from bclab._util.errors import InputError

MAX_PIXELS = 150_000_000
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pbm")
DICOMS = (".dcm", ".dicom")
FORMS = "PNG, JPEG, BMP, TIFF, PGM or DICOM"


def read_image(path: str | Path) -> np.ndarray:
    """Read a PNG, JPEG, BMP, TIFF, PGM or DICOM file as upright grey levels.

    Colour becomes luma (ITU-R 601) and alpha is ignored. The type follows the pixels, not
    the file: ``uint8`` where 8 bits hold them, else ``uint16``, else ``float64``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     Image.new("I;16", (2, 1), 200).save(f"{folder}/scan.png")
    ...     read_image(f"{folder}/scan.png")
    array([[200, 200]], dtype=uint8)
    """
    path = Path(path)
    with reading(path):
        picture = _decode(path)
        if isinstance(picture, np.ndarray):
            return picture
        picture.info.pop("transparency", None)
        return np.array(picture if picture.mode == "L" else picture.convert("L"))


def read_mask(*paths: str | Path) -> np.ndarray:
    """Read mask files as one boolean image, true where any of them marks a lesion.

    A mask is 0/1, 0/255, 1-bit, or one colour on black or on a transparent ground. Soft edges
    are cut at half height. A picture with many grey levels, such as a cut-out, is refused.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     Image.fromarray(np.uint8([[0, 1, 1]])).save(f"{folder}/scan_mask.png")
    ...     read_mask(f"{folder}/scan_mask.png")
    array([[False,  True,  True]])
    """
    union = _one_mask(Path(paths[0]))
    for path in paths[1:]:
        mask = _one_mask(Path(path))
        require_same_size(path, mask.shape, paths[0], union.shape)
        union |= mask
    return union


def require_same_size(
    mask: str | Path, shape: tuple[int, ...], other: str | Path, other_shape: tuple[int, ...]
) -> None:
    if shape != other_shape:
        raise InputError(
            f"{mask}: the mask is {shape[1]}×{shape[0]} pixels, but {Path(other).name} is "
            f"{other_shape[1]}×{other_shape[0]}. Save masks at their image's size."
        )


def is_dicom(path: Path) -> bool:
    """Scanners often write DICOM with no extension, or with a UID for a name."""
    if path.suffix.lower() in PICTURES + DICOMS:
        return path.suffix.lower() in DICOMS
    from pydicom.misc import is_dicom as has_preamble

    return has_preamble(path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a message that starts with the file's name."""
    try:
        with warnings.catch_warnings():
            # MAX_PIXELS is the limit here, and flaws in metadata don't touch the pixels.
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            warnings.simplefilter("ignore", UserWarning)
            yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: not a readable {FORMS} image.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels.") from None
    except MemoryError:
        raise
    except Exception as error:  # decoders raise many types for a damaged file
        raise InputError(f"{path}: cannot be read ({' '.join(str(error).split())}).") from error


def require_one_frame(width: int, height: int, frames: int) -> None:
    """Refuse from the header alone what is too large, or is not one 2-D image."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels.")
    if frames > 1:
        raise InputError(f"a cine loop or volume of {frames} frames. Export the one to be scored.")


def narrowest(pixels: np.ndarray) -> np.ndarray:
    """Choose the type by the values, so that the container leaves no trace."""
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(high - low):
        raise InputError("the image holds NaN or infinite values.")
    if low < 0 or high > 65535:
        return pixels.astype(np.float64, copy=False)
    if pixels.dtype.kind == "f":
        whole = nearly_whole(pixels * 255 if high <= 1 else pixels, 1e-4)
        return pixels.astype(np.float64, copy=False) if whole is None else narrowest(whole)
    if high <= 255:
        return pixels.astype(np.uint8)
    pixels = pixels.astype(np.uint16)
    for factor in (257, 256):  # the two ways in which programs widen 8 bits to 16
        if high % factor == 0 and not (pixels % factor).any():
            return (pixels // factor).astype(np.uint8)
    return pixels


def nearly_whole(values: np.ndarray, tolerance: float) -> np.ndarray | None:
    """Values from 0 to 65535 as integers, or None if rounding would lose something."""
    whole = np.rint(values).astype(np.uint16)
    exact = all(np.abs(a - b).max() <= tolerance for a, b in zip(values, whole, strict=True))
    return whole if exact else None


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    # Given a name, Pillow maps a raw TIFF into memory, which scrambles one that must be turned.
    with path.open("rb") as file:
        yield Image.open(file, formats=("PNG", "JPEG", "BMP", "TIFF", "PPM"))


def _upright(picture: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _decode(path: Path) -> Image.Image | np.ndarray:
    """An 8-bit picture in its own mode, or an array of deeper grey levels."""
    if is_dicom(path):
        from bclab.data import dicom

        return dicom.read_pixels(path)
    with _open(path) as picture:
        # A camera's JPEG (MPO) carries its preview as a second frame.
        frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        require_one_frame(picture.width, picture.height, frames)
        tile = picture.tile[0]
        layout = tile.args if isinstance(tile.args, str) else tile.args[0]
        picture = _upright(picture)
        if picture.mode in ("RGB", "RGBA") and layout[-4:-1] == ";16":
            return narrowest(_deep_colour(path, picture, layout))
        if picture.mode[0] not in "IF":
            return picture
        if tile.codec_name.startswith("ppm"):  # Pillow stretches a 12-bit PGM to 16 bits
            return narrowest(np.rint(np.asarray(picture) * (tile.args[-1] / 65535)))
        if picture.mode.startswith("I;16") and getattr(picture, "tag_v2", {}).get(262) == 0:
            return narrowest(~np.asarray(picture))  # Pillow turns white-is-zero TIFF at 8 bits only
        return narrowest(np.asarray(picture))


def _deep_colour(path: Path, high: Image.Image, layout: str) -> np.ndarray:
    """Pillow keeps each 16-bit channel's high byte; the other byte order gives the low one."""
    grey = layout.startswith("LA")
    swapped = "RGBA" if grey else layout[:-1] + ("L" if layout.endswith("B") else "B")
    with _open(path) as picture:
        picture.tile = [
            tile._replace(args=swapped if isinstance(tile.args, str) else (swapped, *tile.args[1:]))
            for tile in picture.tile
        ]
        low = np.asarray(_upright(picture))[..., [1, 1, 1] if grey else [0, 1, 2]]
    return luma(np.asarray(high)[..., :3].astype(np.uint16) << 8 | low)


def luma(colour: np.ndarray) -> np.ndarray:
    """Pillow's ``convert("L")``, for channels of up to 16 bits."""
    colour = narrowest(colour)
    red, green, blue = (colour[..., n].astype(np.uint32) for n in range(3))
    return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16


def _one_mask(path: Path) -> np.ndarray:
    with reading(path):
        picture = _decode(path)
        return _marked(picture if isinstance(picture, np.ndarray) else _ink(picture))


def _ink(picture: Image.Image) -> np.ndarray:
    """How strongly each pixel is painted, whatever the colour."""
    if picture.mode in ("1", "L") and not picture.has_transparency_data:
        return np.array(picture)
    red, green, blue, alpha = (np.asarray(band) for band in picture.convert("RGBA").split())
    ink = np.maximum(np.maximum(red, green), blue)
    if alpha.min() < alpha.max():
        shown = (ink.astype(np.uint16) * alpha + 254) // 255
        return shown if shown.any() else alpha  # black paint on a transparent ground
    if ink.min() and len(picture.getcolors(2) or ()) == 2:
        # With no black, the ground is the colour that fills most of the border.
        packed = red.astype(np.uint32) << 16 | green.astype(np.uint32) << 8 | blue
        return packed != np.sort(_border(packed))[sum(packed.shape)]
    return ink


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _marked(ink: np.ndarray) -> np.ndarray:
    marked = _painted(ink)
    if _border(marked).all() and not marked.all():
        raise InputError(
            "the mask marks the whole border of the image, so it looks inverted. "
            "Paint the lesion in one colour on black."
        )
    return marked


def _painted(ink: np.ndarray) -> np.ndarray:
    if ink.dtype == bool:
        return ink.view(np.uint8) != 0  # Pillow stores true as 255
    marked, top = ink > 0, ink.max()
    painted = ink[marked]
    if (painted == top).all():
        return marked
    from scipy.ndimage import binary_erosion

    # Several lesions may each have a level. Those are flat, where a cut-out changes all the time.
    levels, counts = np.unique(painted, return_counts=True)
    steps = np.count_nonzero((ink[:, 1:] != ink[:, :-1]) & marked[:, 1:] & marked[:, :-1])
    if len(levels) <= 8 and steps < painted.size / 10 and counts.min() > 8:
        return marked
    # Antialiasing and JPEG leave a thin, uneven rim around a flat inside.
    marked = ink > top / 2
    inside = ink[binary_erosion(marked, iterations=2)]
    flat = inside.size and np.mean(inside >= top * (0.94 if top == 255 else 0.99)) >= 0.9
    if not flat or (ink[~marked] > top / 8).sum() > marked.sum() / 2:
        raise InputError(
            f"not a mask: it has {len(levels) + 1} grey levels, like a cut-out of the image. "
            "Paint the lesion in one colour on black."
        )
    return marked
