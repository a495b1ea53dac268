"""Decoding of PNG, JPEG, BMP, PGM and TIFF files into upright samples."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from bclab._util.errors import InputError

MAX_PIXELS = 150_000_000
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION = 274  # the tag, in EXIF and TIFF alike
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6  # TIFF's colours


class Raster(NamedTuple):
    """A file's samples: rows × columns, and for colour or alpha × channels."""

    pixels: np.ndarray
    indices: np.ndarray | None = None  # into the palette that gave the pixels
    white_is_zero: bool = False  # the pixels are as shown, which is the negative of those stored


def decode(path: Path) -> Raster:
    with _opened(path) as picture:
        if isinstance(picture, Image.Image):
            raster, orientation = _from_pillow(picture, path), picture.getexif().get(_ORIENTATION)
        else:
            raster, orientation = _from_tiff(picture), picture.tags.valueof(_ORIENTATION)
    indices = None if raster.indices is None else _upright(raster.indices, orientation)
    return raster._replace(pixels=_upright(raster.pixels, orientation), indices=indices)


def may_have_colour(path: Path) -> bool:
    """Tell from the header alone whether the file is of a kind that can hold colour."""
    with _opened(path) as picture:
        if isinstance(picture, Image.Image):
            return picture.mode == "P" or len(picture.getbands()) > 2
        return picture.photometric not in (_BLACK_IS_ZERO, _WHITE_IS_ZERO)


def require_one_frame(width: int, height: int, frames: int = 1) -> None:
    """Refuse from the header alone what is too large, or is not one 2-D image."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels.")
    if frames > 1:
        raise InputError(f"a cine loop or volume of {frames} frames. Export the one to be scored.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A Pillow image or a TIFF page, by what the file holds and not by its name."""
    with path.open("rb") as file:
        if file.peek(4)[:4] not in _TIFF:
            picture = Image.open(file, formats=("PNG", "JPEG", "BMP", "PPM"))
            # A camera's JPEG (MPO) carries its preview as a second frame.
            frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
            require_one_frame(picture.width, picture.height, frames)
            yield picture
            return
        from tifffile import TiffFile

        with TiffFile(file) as tiff:
            pages = [page.aspage() for page in tiff.pages]
            if not pages:
                raise InputError("a TIFF file with no image in it.")
            page = max(pages, key=lambda page: page.imagewidth)
            # Not every program flags its thumbnail as one.
            others = [p for p in pages if p is not page and 2 * p.imagewidth > page.imagewidth]
            frames = page.imagedepth + sum(not (p.is_reduced or p.is_mask) for p in others)
            require_one_frame(page.imagewidth, page.imagelength, frames)
            if page.samplesperpixel > 4:
                raise InputError(f"{page.samplesperpixel} channels. Export the one to be scored.")
            yield page


def _from_pillow(picture: Image.Image, path: Path) -> Raster:
    with path.open("rb") as file:
        start = file.read(4096)
    if picture.format == "PNG" and start[24] == 16:  # Pillow cuts 16-bit colour to 8 bits
        from imagecodecs import png_decode

        return Raster(png_decode(path.read_bytes()))
    if picture.format == "PPM" and picture.mode == "I":  # and stretches a 12-bit PGM to 16
        top = int(re.sub(rb"#.*", b"", start).split()[3])
        return Raster(np.rint(np.asarray(picture) * (top / 65535)).astype(np.uint16))
    if picture.mode == "1":
        return Raster(np.asarray(picture).view(np.uint8) != 0)  # Pillow stores true as 255
    if picture.mode == "P":
        return _from_palette(np.asarray(picture), np.asarray(picture.convert("RGBA")))
    if picture.mode == "CMYK" or "transparency" in picture.info:
        picture = picture.convert("RGBA")
    return Raster(np.asarray(picture))


def _from_palette(indices: np.ndarray, colours: np.ndarray) -> Raster:
    # A label map is often saved with no palette, so that every index shows as black.
    blank = (colours == colours[0, 0]).all() and indices.min() < indices.max()
    return Raster(indices) if blank else Raster(colours, indices)


def _from_tiff(page: Any) -> Raster:
    pixels = page.asarray(squeeze=False)[:, 0]  # planes, rows, columns, samples
    pixels = np.moveaxis(pixels, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    kind, top = page.photometric, 2 ** int(np.max(page.bitspersample)) - 1
    if kind == _PALETTE:
        indices = pixels[..., 0].astype(np.uint16)
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return _from_palette(indices, colours.astype(np.uint8)[indices])
    if kind == _RGB or (kind == _YCBCR and page.compression in (6, 7)):
        return Raster(pixels)  # JPEG's decoder gives RGB
    mode = {(_CMYK, 4): "CMYK", (_YCBCR, 3): "YCbCr"}.get((kind, pixels.shape[2]))
    if mode and pixels.dtype == np.uint8:
        picture = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
        return Raster(np.asarray(picture.convert("RGB")))
    if kind not in (_BLACK_IS_ZERO, _WHITE_IS_ZERO):
        raise InputError(f"a TIFF in {getattr(kind, 'name', kind)} colour. Save it as grey or RGB.")
    if pixels.shape[2] != 2 or not any(page.extrasamples):  # anything but grey with alpha
        if pixels.shape[2] > 1 and (pixels != pixels[..., :1]).any():
            raise InputError(f"{pixels.shape[2]} channels. Export the one to be scored.")
        pixels = pixels[..., 0]
    if kind == _WHITE_IS_ZERO:
        pixels = pixels.copy()
        grey = np.atleast_3d(pixels)[..., 0]
        if pixels.dtype.kind == "f":
            grey[:] = grey.max() - grey
        else:
            grey[:] = top - grey if pixels.dtype.kind == "u" else ~grey
    if top in (3, 15):
        pixels = pixels * np.uint8(255 // top)
    return Raster(pixels, white_is_zero=kind == _WHITE_IS_ZERO)


def _upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return pixels[:: -1 if down else 1, :: -1 if across else 1]
