"""DICOM files: which are single images, their patient, and their pixels as a viewer shows them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, pixel_array
from pydicom.uid import UID
from scipy.special import expit

from bclab._util.errors import InputError
from bclab.data import dicom_jpeg
from bclab.data.dicom_geometry import is_trace, lift_frame_macros, read_geometry
from bclab.data.pictures import Raster, require_one_frame
from bclab.imaging.levels import narrowest, nearly_whole, to_grey

# What de-identifying tools write for everyone. Taken as an id, it would make one patient of all.
NOBODY = {"", "anonymous", "anonymized", "anonymised", "anon", "unknown", "none"}
GREY = ("MONOCHROME1", "MONOCHROME2")
# Those that pydicom gives as RGB.
COLOUR = ("RGB", "PALETTE COLOR", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")


def read_header(path: Path) -> pydicom.Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def why_no_image(header: pydicom.Dataset) -> str | None:
    """What a DICOM object is, if it is not one 2-D image. Raises if it is damaged or too large."""
    kind = UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")
    known = bool(kind.keyword)
    if "SRStorage" in kind.keyword or header.get("Modality") in ("SR", "DOC"):
        return "a DICOM report"
    if known and "ImageStorage" not in kind.keyword:
        return f"a DICOM {kind.name.removesuffix(' Storage')} object, not an image"
    if header.preamble is not None and not known and "Rows" not in header:
        return "a DICOM object of an unknown kind, not an image"
    if _frames(header) > 1:
        return "a cine loop or volume"
    _require_image(header)
    return "an M-mode or spectral Doppler trace" if is_trace(header) else None


def patient_id(header: pydicom.Dataset) -> str | None:
    patient = str(header.get("PatientID") or "").strip()
    # CBIS-DDSM's ids name a view or a lesion: Mass-Training_P_00694_RIGHT_CC_1.
    patient = re.sub(r"^(?:Mass|Calc)-(?:Training|Test)_(P_\d+)_.*", r"\1", patient)
    return None if patient.casefold() in NOBODY else patient


def decode(path: Path) -> Raster:
    """The whole frame's samples with no window, as a mask needs them."""
    data, pixels = _read(path)
    if pixels.ndim == 3 or not _is_negative(data):
        return Raster(pixels)
    return Raster(pixels.max() - pixels, white_is_zero=True)


def read_pixels(path: Path, rules: int) -> np.ndarray:
    """The scan area's grey levels, in square pixels. What lies outside has no say in them."""
    data, pixels = _read(path)
    geometry = read_geometry(data, rules)
    if rules > 1:
        lift_frame_macros(data, "PixelValueTransformationSequence", "FrameVOILUTSequence")
    pixels, tissue = pixels[geometry.scan_area.window], geometry.pane_map() > 0
    if rules > 1 and pixels.ndim == 2:
        tissue &= ~_is_padding(pixels, data)
    if tissue.all():
        return geometry.squared(_shown(pixels, data, rules))
    if not tissue.any():
        raise InputError("every pixel is padding.")
    shown = _shown(pixels[tissue][None], data, rules)
    # Black is 0 in 8 bits. Deeper images are stretched over their range, which must not grow.
    image = np.full(tissue.shape, 0 if shown.dtype == np.uint8 else shown.min(), shown.dtype)
    image[tissue] = shown[0]
    return geometry.squared(image)


def _frames(header: pydicom.Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def _require_image(header: pydicom.Dataset) -> None:
    if not (header.get("Rows") and header.get("Columns")):
        raise InputError("not a DICOM image.")
    require_one_frame(header.Columns, header.Rows, _frames(header))
    if (kind := header.get("PhotometricInterpretation")) not in GREY + COLOUR:
        raise InputError(f"its colour space is {kind}. Export it as grey or RGB.")


def _read(path: Path) -> tuple[pydicom.Dataset, np.ndarray]:
    """The data set, and its stored values or RGB."""
    _require_image(read_header(path))
    data = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in data.file_meta:  # a bare data set has the default syntax
        data.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    # Named, so that the pixels don't depend on which other plug-ins are installed.
    ours = dicom_jpeg.is_available(data.file_meta.TransferSyntaxUID)
    pixels = pixel_array(data, decoding_plugin=dicom_jpeg.NAME if ours else "")
    if pixels.ndim > 2 + (data.SamplesPerPixel > 1):  # more frames than the header admits
        require_one_frame(data.Columns, data.Rows, len(pixels))
    if data.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, data)
    return data, pixels


def _is_padding(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    """Padding is a stored value, or a range of them (PS3.3 C.7.5.1.1.2)."""
    prefix = {"f4": "Float", "f8": "DoubleFloat"}.get(stored.dtype.str[1:], "")
    value, limit = (data.get(f"{prefix}PixelPadding{end}") for end in ("Value", "RangeLimit"))
    if value is None:
        return np.zeros(stored.shape, bool)
    ends = np.array([value, value if limit is None else limit])
    if not prefix:  # writers mix up US and SS here
        ends = ends.astype(np.int16 if stored.dtype.kind == "i" else np.uint16)
    return (stored >= ends.min()) & (stored <= ends.max())


def _is_negative(data: pydicom.Dataset) -> bool:
    """INVERSE beside MONOCHROME1 says the same thing twice (PS3.3 C.7.6.1), so it counts once."""
    shape = data.get("PresentationLUTShape")
    return data.PhotometricInterpretation == "MONOCHROME1" or shape == "INVERSE"


def _shown(pixels: np.ndarray, data: pydicom.Dataset, rules: int) -> np.ndarray:
    """Apply the modality, VOI and presentation transforms, in the standard's order (PS3.3 C.11)."""
    if pixels.ndim == 3:
        return to_grey(pixels)
    pixels, low, high = _rescaled(pixels, data)
    centre, width = _first(data, "WindowCenter"), _first(data, "WindowWidth") or 0
    function, white = data.get("VOILUTFunction"), None
    if table := _table(data, "VOI"):
        pixels, low, high = _look_up(pixels, *table[:2]), 0, table[2]
    elif centre is not None and width > 0 and function == "SIGMOID":
        pixels = low + (high - low) * expit(4 * (pixels - centre) / width)
    elif centre is not None and width > (function != "LINEAR_EXACT" or rules == 1):
        low = centre - width / 2
        high = low + width - (function != "LINEAR_EXACT")
        pixels, low, high = _clipped(pixels, low, high, width, rules)
        white = high
    negative = _is_negative(data)
    if table := _table(data, "Presentation"):
        entries, _, white = table  # they span all that the window can give
        pixels = _look_up((pixels - float(low)) * ((len(entries) - 1) / (high - low)), entries, 0)
        negative &= bool(entries[0] < entries[-1])
    narrow = narrowest(pixels)
    if not negative:
        return narrow
    if white is None:
        white = max(2 ** data.get("BitsStored", 0) - 1, float(pixels.max()))
    return 255 - narrow if narrow.dtype == np.uint8 else narrowest(white - pixels.astype(float))


def _rescaled(pixels: np.ndarray, data: pydicom.Dataset) -> tuple[np.ndarray, float, float]:
    """The modality's values, and the lowest and highest that there could be."""
    if table := _table(data, "Modality"):
        return _look_up(pixels, *table[:2]), 0, table[2]
    count = 2 ** (data.get("BitsStored") or 0)
    ends = np.array([0, count - 1]) - count // 2 * (pixels.dtype.kind == "i")
    slope, intercept = _first(data, "RescaleSlope") or 1.0, _first(data, "RescaleIntercept") or 0.0
    if (slope, intercept) != (1, 0):
        pixels, ends = pixels * np.float64(slope) + intercept, ends * slope + intercept
    return pixels, ends.min(), ends.max()


def _clipped(
    pixels: np.ndarray, low: float, high: float, width: float, rules: int
) -> tuple[np.ndarray, float, float]:
    """A linear window only clips: methods stretch what is left, so no depth is rounded away."""
    whole = rules == 1 or pixels.dtype.kind != "f" or not (pixels % 1).any()
    first, last = (np.floor(low), np.ceil(high)) if whole else (low, high)
    pixels = np.clip(pixels.astype(float), first, last)
    if width >= 256 and (pixels.min() < 0 or pixels.max() > 255):
        shown = np.clip((pixels - low) * (255 / (high - low)), 0, 255)
        if (eight_bit := nearly_whole(shown, 0.1)) is not None:
            return eight_bit, 0, 255
    return pixels, first, last


def _table(data: pydicom.Dataset, stage: str) -> tuple[np.ndarray, int, int] | None:
    """A stage's first lookup table: its entries, the value of the first, and its white.

    pydicom 3.0 wraps round in an 8-bit VOI table of over 256 entries, fails on a 12-bit modality
    table, and fits a presentation table to each image's own range.
    """
    item = (data.get(f"{stage}LUTSequence") or [{}])[0]
    descriptor, entries = item.get("LUTDescriptor"), item.get("LUTData")
    if not descriptor or entries is None:
        return None
    count, first, bits = descriptor
    count = count % 65536 or 65536
    if isinstance(entries, bytes):
        order = "<" if data.file_meta.TransferSyntaxUID.is_little_endian else ">"
        entries = np.frombuffer(entries, "u1" if len(entries) < 2 * count else f"{order}u2")
    return np.array(entries, np.uint16, ndmin=1)[:count], first, 2**bits - 1


def _look_up(values: np.ndarray, entries: np.ndarray, first: int) -> np.ndarray:
    whole = np.rint(values) if values.dtype.kind == "f" else values
    return entries.take(whole.astype(np.intp) - first, mode="clip")


def _first(data: pydicom.Dataset, keyword: str) -> float | None:
    """A tag's first value. An empty tag counts as absent."""
    value: Any = data.get(keyword)
    value = value[0] if isinstance(value, MultiValue) and value else value
    return None if value is None or value == "" else float(value)
