"""DICOM files: their pixels as a viewer shows them, their patient and their pixel size."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

from bclab._util.errors import InputError
from bclab.data.images import luma, narrowest, nearly_whole, require_one_frame

# What de-identifying tools write for everyone. Taken as an id, it would make one patient of all.
NOBODY = {"", "anonymous", "anonymized", "anonymised", "anon", "unknown", "none"}


def read_facts(path: Path) -> tuple[str | None, float | None]:
    """The patient's id and the side of a square pixel in millimetres, where the header has them."""
    header = _header(path)
    patient = str(header.get("PatientID") or "").strip()
    # CBIS-DDSM's ids name a view or a lesion: Mass-Training_P_00694_RIGHT_CC_1.
    patient = re.sub(r"^(?:Mass|Calc)-(?:Training|Test)_(P_\d+)_.*", r"\1", patient)
    spacing = header.get("PixelSpacing") or header.get("ImagerPixelSpacing")
    for region in header.get("SequenceOfUltrasoundRegions") or ():
        in_cm = region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == 3
        if in_cm and not spacing:
            spacing = [10 * (region.get(f"PhysicalDelta{axis}") or 0) for axis in "XY"]
    sides = np.array(spacing or 0, float).ravel()
    square = sides[0] > 0 and np.allclose(sides, sides[0], rtol=0.01)
    return None if patient.casefold() in NOBODY else patient, float(sides[0]) if square else None


def read_pixels(path: Path) -> np.ndarray:
    """Apply the rescale, the window and the polarity, in the standard's order (PS3.3 C.11)."""
    _header(path)
    data = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in data.file_meta:  # a bare data set has the default syntax
        data.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    pixels = data.pixel_array
    if data.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, data)
    if pixels.ndim == 3:
        return narrowest(luma(pixels))
    pixels, top = _windowed(apply_modality_lut(pixels, data), data)
    if data.PhotometricInterpretation != "MONOCHROME1":
        return narrowest(pixels)
    narrow = narrowest(pixels)
    return 255 - narrow if narrow.dtype == np.uint8 else narrowest(top - pixels.astype(float))


def _header(path: Path) -> pydicom.Dataset:
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if "Rows" not in header:
        raise InputError("not a DICOM image.")
    require_one_frame(header.Columns, header.Rows, int(header.get("NumberOfFrames") or 1))
    return header


def _windowed(pixels: np.ndarray, data: pydicom.Dataset) -> tuple[np.ndarray, float]:
    """The values that the first window lets through, and the highest that it allows."""
    width = _first(data.get("WindowWidth"))
    if data.get("VOILUTSequence") or (width and data.get("VOILUTFunction") == "SIGMOID"):
        pixels = apply_voi_lut(pixels, data)
    elif width > 1:
        # A linear window only clips: methods stretch what is left, so no depth is rounded away.
        low = _first(data.get("WindowCenter")) - width / 2
        high = low + width - (data.get("VOILUTFunction") != "LINEAR_EXACT")
        pixels = np.clip(pixels.astype(float), np.floor(low), np.ceil(high))
        if width >= 256 and (pixels.min() < 0 or pixels.max() > 255):
            shown = np.clip((pixels - low) * (255 / (high - low)), 0, 255)
            if (eight_bit := nearly_whole(shown, 0.1)) is not None:
                return eight_bit, 255
        return pixels, np.ceil(high)
    return pixels, max(2 ** data.get("BitsStored", 0) - 1, float(pixels.max()))


def _first(value: Any) -> float:
    return float((value[0] if isinstance(value, MultiValue) else value) or 0)
