"""A DICOM image's geometry: its declared scan area, and the size and shape of its pixels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bclab._util.errors import InputError
from bclab.data.pictures import require_one_frame
from bclab.imaging.arrays import Box, resize
from bclab.imaging.masks import numbers_of, with_numbers

if TYPE_CHECKING:
    from pydicom import Dataset

Spacing = tuple[float, float]  # millimetres between rows, and between columns

# Ultrasound regions (PS3.3 C.8.5.5): spatial formats, data types, and the unit of length.
TWO_D, TRACES, BARS, CENTIMETRES = 1, (2, 3), (13, 14), 3
MOSTLY = 0.9  # of a mask must lie in the scan area, and in panes of one scale


class Pane(NamedTuple):
    """One 2-D picture in the frame: a whole radiograph, or a side of a dual ultrasound view."""

    box: Box
    spacing: Spacing | None

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.box[0], self.box[2]), slice(self.box[1], self.box[3])

    @property
    def area(self) -> int:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])


class Geometry(NamedTuple):
    """How a frame becomes the image that is measured.

    It follows from the header alone. Were the image cut to a lesion's pane, its size would tell
    a case with a mask from a normal one.
    """

    frame: tuple[int, int]
    panes: tuple[Pane, ...]  # largest first
    aspect: float = 1.0  # a pixel's height over its width
    notes: tuple[str, ...] = ()

    @property
    def scan_area(self) -> Pane:
        tops, lefts, bottoms, rights = zip(*(pane.box for pane in self.panes), strict=True)
        return Pane((min(tops), min(lefts), max(bottoms), max(rights)), None)

    @property
    def shape(self) -> tuple[int, int]:
        """The image's, once its pixels are square. The finer side is kept, so no detail is lost."""
        top, left, bottom, right = self.scan_area.box
        down, across = max(self.aspect, 1), max(1 / self.aspect, 1)
        return round((bottom - top) * down), round((right - left) * across)

    def pane_map(self) -> np.ndarray:
        """Each pixel's pane, from 1, within the scan area; 0 between panes. An inset is on top."""
        numbers = np.zeros(self.frame, np.min_scalar_type(len(self.panes)))
        for number, pane in enumerate(self.panes, 1):
            numbers[pane.window] = number
        return numbers[self.scan_area.window]

    def cut(self, pixels: np.ndarray) -> np.ndarray:
        """A frame's scan area, with zeros between its panes."""
        inside = self.pane_map() > 0
        return pixels[self.scan_area.window] * (inside if pixels.ndim == 2 else inside[..., None])

    def outside(self, mask: np.ndarray) -> float:
        """The share of a mask drawn on the whole frame that the cut loses."""
        return float(1 - self.cut(mask).sum() / mask.sum()) if mask.shape == self.frame else 0.0

    def squared(self, image: np.ndarray) -> np.ndarray:
        """Resample the scan area to square pixels."""
        if image.shape == self.shape:
            return image
        values = resize(image, self.shape)
        return values if image.dtype.kind == "f" else np.rint(values).astype(image.dtype)

    def fit(self, mask: np.ndarray) -> np.ndarray:
        """Bring a mask that was drawn on the whole frame to the image. Others are left alone."""
        if mask.shape != self.frame or (len(self.panes), self.shape) == (1, self.frame):
            return mask
        if (share := self.outside(mask)) > 1 - MOSTLY and not mask.all():
            raise InputError(
                f"{share:.0%} of the mask lies outside the scan area that its image declares. "
                "Check that it was drawn on this image."
            )
        numbers = numbers_of(mask)
        numbers = None if numbers is None else self._nearest(self.cut(numbers))
        return with_numbers(self._nearest(self.cut(mask)), numbers)

    def scales(self, mask: np.ndarray | None) -> list[float | None]:
        """The sides in millimetres of the squared pixels that a fitted mask covers, or of all."""
        sides = [self._side(pane.spacing) for pane in self.panes]
        sides = [side and next(s for s in sides if s and _alike(s, side)) for side in sides]
        if len(set(sides)) == 1 or mask is None or mask.shape != self.shape:
            return list(dict.fromkeys(sides))
        counts = np.bincount(self._nearest(self.pane_map())[mask], minlength=len(sides) + 1)[1:]
        covered = {side: counts[[s == side for s in sides]].sum() for side in sides}
        main = [side for side, count in covered.items() if count >= MOSTLY * counts.sum()]
        return main or [side for side, count in covered.items() if count]

    def _side(self, spacing: Spacing | None) -> float | None:
        if spacing is None or not _alike(spacing[0] / spacing[1], self.aspect):
            return None
        return spacing[0] / max(self.aspect, 1)

    def _nearest(self, values: np.ndarray) -> np.ndarray:
        sizes = zip(values.shape, self.shape, strict=True)
        return values[np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sizes))]


def read_geometry(header: Dataset, rules: int) -> Geometry:
    """The geometry under a version of the reading rules."""
    frame = (header.Rows, header.Columns)
    whole = (0, 0, *frame)
    if rules == 1:
        spacing = _spacing(header.get("PixelSpacing") or header.get("ImagerPixelSpacing"))
        first = next(filter(None, map(_region_spacing, _regions(header))), None)
        # Rules 1 took a region's side from its columns.
        return Geometry(frame, (Pane(whole, spacing or (first and first[::-1])),))
    lift_frame_macros(header, "PixelMeasuresSequence")
    spacing, notes = _patient_spacing(header)
    panes = []
    for region in filter(_is_pane, _regions(header)):
        top, left = (region.get(f"RegionLocationMin{edge}") or 0 for edge in ("Y0", "X0"))
        bottom = (region.get("RegionLocationMaxY1") or frame[0]) + 1
        right = (region.get("RegionLocationMaxX1") or frame[1]) + 1
        own = _region_spacing(region)
        if bottom > 1.05 * frame[0] and right > 1.05 * frame[1]:
            own = None
            notes.append("smaller than its declared scan area, whose scale is not used")
        box = (top, left, min(bottom, frame[0]), min(right, frame[1]))
        if box[0] < box[2] and box[1] < box[3]:
            panes.append(Pane(box, own or spacing))
    if not panes and (header.get("Modality") == "US" or header.get("BurnedInAnnotation") == "YES"):
        notes.append("declares no scan area, so any banner stays in")
    panes = sorted(panes or [Pane(whole, spacing)], key=lambda pane: -pane.area)
    # A box of colour flow lies in the tissue's pane, and needn't repeat its scale.
    panes = [p for p in panes if p.spacing or not any(_holds(q, p) for q in panes if q.spacing)]
    tall, wide = panes[0].spacing or _spacing(header.get("PixelAspectRatio")) or (1, 1)
    aspect = 1 if _alike(tall, wide) else tall / wide
    geometry = Geometry(frame, tuple(panes), aspect)
    require_one_frame(*geometry.shape[::-1])
    notes += ["cut to the declared scan area"] * (geometry.scan_area.box != whole)
    notes += ["resampled to square pixels"] * (aspect != 1)
    return geometry._replace(notes=tuple(dict.fromkeys(notes)))


def lift_frame_macros(data: Dataset, *macros: str) -> None:
    """Copy tags of an enhanced image's one frame to where other images keep them."""
    for groups in "Shared", "PerFrame":
        for group in data.get(f"{groups}FunctionalGroupsSequence") or ():
            for macro in macros:
                data.update(next(iter(group.get(macro) or ()), {}))


def is_trace(header: Dataset) -> bool:
    """Whether the frame holds an M-mode or spectral Doppler trace, and no 2-D picture."""
    formats = {region.get("RegionSpatialFormat") for region in _regions(header)}
    return not formats.isdisjoint(TRACES) and not any(map(_is_pane, _regions(header)))


def _regions(header: Dataset) -> list[Dataset]:
    return list(header.get("SequenceOfUltrasoundRegions") or ())


def _is_pane(region: Dataset) -> bool:
    kind = region.get("RegionSpatialFormat")
    two_d = kind == TWO_D if kind else _region_spacing(region) is not None
    return two_d and region.get("RegionDataType") not in BARS


def _alike(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=0.01)


def _holds(outer: Pane, inner: Pane) -> bool:
    return bool((np.subtract(inner.box, outer.box) * (1, 1, -1, -1) >= 0).all())


def _region_spacing(region: Dataset) -> Spacing | None:
    if any(region.get(f"PhysicalUnits{axis}Direction") != CENTIMETRES for axis in "YX"):
        return None
    return _spacing([10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "YX"])


def _patient_spacing(header: Dataset) -> tuple[Spacing | None, list[str]]:
    """The spacing in the patient, not at the detector (PS3.3 10.7.1.1)."""
    given, imager = (_spacing(header.get(tag)) for tag in ("PixelSpacing", "ImagerPixelSpacing"))
    if not imager:
        return given or _spacing(header.get("NominalScannedPixelSpacing")), []
    if given and (header.get("PixelSpacingCalibrationType") or not np.allclose(given, imager)):
        return given, []
    distances = _spacing([header.get(f"DistanceSourceTo{to}") for to in ("Detector", "Patient")])
    factor = header.get("EstimatedRadiographicMagnificationFactor")
    factor = float(factor or (distances[0] / distances[1] if distances else 1))
    if not factor > 1:
        return imager, []
    return (imager[0] / factor, imager[1] / factor), ["pixel size corrected for magnification"]


def _spacing(value: Any) -> Spacing | None:
    """Two lengths above 0, or None. One length stands for both."""
    try:
        down, across = np.broadcast_to(np.array(value, float), 2).tolist()
    except ValueError:
        return None
    return (down, across) if 0 < down < math.inf and 0 < across < math.inf else None
