"""Image and mask files as arrays."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from bclab._util.errors import InputError
from bclab.data import pictures
from bclab.data.pictures import MAX_PIXELS
from bclab.imaging.arrays import bounding_box
from bclab.imaging.levels import to_grey
from bclab.imaging.masks import binarise, border, check_drawing, numbers_of, with_numbers

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pbm")
DICOMS = (".dcm", ".dicom")
FORMS = "PNG, JPEG, BMP, TIFF, PGM or DICOM"
#: The version of the rules of cropping, windowing and scale. A stored study keeps its own.
READING_RULES = 2


def read_image(path: str | Path, rules: int = READING_RULES) -> np.ndarray:
    """Read a PNG, JPEG, BMP, TIFF, PGM or DICOM file as upright grey levels.

    Colour becomes luma (ITU-R 601) and alpha is ignored. The type follows the pixels, not
    the file: ``uint8`` where 8 bits hold them, else ``uint16``, else ``float64``. A DICOM
    image is cut to its declared scan area, and its pixels are made square, unless `rules` is 1.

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
        if is_dicom(path):
            from bclab.data import dicom

            return dicom.read_pixels(path, rules)
        return to_grey(pictures.decode(path).pixels)


def read_mask(*paths: str | Path) -> np.ndarray:
    """Read mask files as one boolean image, true where any of them marks a lesion.

    A mask is 0/1, 0/255, 1-bit, or colours on a black, plain or transparent ground. Soft edges
    are cut at half height. A cut-out of the image, an outline and an inverted mask are refused.
    Numbered regions are joined, and keep their numbers for the ``label`` of `bclab.radiomics`.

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
        numbers = None
        if numbers_of(union) is not None or numbers_of(mask) is not None:
            numbers = np.where(mask, _label_map(mask), _label_map(union))
        union = with_numbers(union | mask, numbers)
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


def _one_mask(path: Path) -> np.ndarray:
    with reading(path):
        if is_dicom(path):
            from bclab.data import dicom

            pixels, indices, white_is_zero = dicom.decode(path)
        else:
            pixels, indices, white_is_zero = pictures.decode(path)
        if white_is_zero and pixels.ndim == 2 and np.median(border(pixels)) == pixels.max():
            # Programs set this polarity unasked, or copy it from the image, so it says nothing.
            pixels = pixels != pixels.max() if pixels.dtype == bool else pixels.max() - pixels
        marked = binarise(pixels, indices)
        if marked.any():
            top, left, bottom, right = bounding_box(marked)
            check_drawing(marked, marked[top:bottom, left:right])
        return marked


def _label_map(mask: np.ndarray) -> np.ndarray:
    return mask if (numbers := numbers_of(mask)) is None else numbers
