"""DICOM against the standard's formulas and the samples that come with pydicom."""

import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_voi, apply_windowing, convert_color_space
from written import DEEP, DISC, GREY, WIDE, dicom, disc, item, opened, same, save

from bclab._util.errors import InputError
from bclab.data.cases import Dataset, LeftOut
from bclab.data.check import faults
from bclab.data.folders import Entry
from bclab.data.images import read_image
from bclab.data.opening import READING_RULES, open_case, with_reading_rules
from bclab.features.radiomics import radiomics
from bclab.imaging.arrays import grey_levels

# By path, as pydicom's own accessor downloads what it lacks.
SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


def table(entries, first=0, bits=16, packed=None):
    data = pydicom.Dataset()
    data.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    values = np.asarray(entries, packed).tobytes() if packed else list(map(int, entries))
    data.add_new("LUTData", "OW" if packed else "US", values)
    return [data]


RAMP = np.arange(4096)


@pytest.mark.parametrize(
    ("pixels", "options", "expected"),
    [
        (GREY, {}, GREY),
        (WIDE, {"WindowCenter": 127, "WindowWidth": 255}, GREY),
        (DEEP, {"syntax": uid.RLELossless}, DEEP),
        (DEEP, {"syntax": uid.JPEG2000Lossless}, DEEP),
        (255 - GREY, {"kind": "MONOCHROME1"}, GREY),
        (255 - WIDE, {"kind": "MONOCHROME1"}, GREY),
        (4095 - WIDE, {"kind": "MONOCHROME1", "bits": 12}, GREY),
        (4095 - DEEP, {"kind": "MONOCHROME1", "bits": 12}, DEEP),
        (WIDE * 2 + 200, {"RescaleSlope": 0.5, "RescaleIntercept": -100}, GREY),
        (WIDE * 16, {"WindowCenter": [2040, 9], "WindowWidth": [4080, 9]}, GREY),
        (np.dstack([GREY] * 3), {"kind": "RGB"}, GREY),
        (convert_color_space(np.dstack([GREY] * 3), "RGB", "YBR_FULL"), {"kind": "YBR_FULL"}, GREY),
        (4095 - DEEP, {"bits": 12, "PresentationLUTShape": "INVERSE"}, DEEP),
        (4095 - DEEP, {"kind": "MONOCHROME1", "bits": 12, "PresentationLUTShape": "INVERSE"}, DEEP),
        (DEEP, {"PresentationLUTShape": "IDENTITY"}, DEEP),
        (DEEP, {"WindowWidth": 1000}, DEEP),
        (DEEP, {"WindowCenter": 1000}, DEEP),
        (DEEP, {"WindowCenter": None, "WindowWidth": 1000, "VOILUTFunction": "SIGMOID"}, DEEP),
        (DEEP, {"WindowCenter": 0, "WindowWidth": 0}, DEEP),
        (DEEP, {"RescaleSlope": None, "RescaleIntercept": None, "PixelPaddingValue": None}, DEEP),
        (DEEP + 7, {"RescaleSlope": "", "RescaleIntercept": -7}, DEEP),
        (DEEP, {"VOILUTSequence": [], "ModalityLUTSequence": [], "PresentationLUTShape": ""}, DEEP),
        (WIDE * 16, {"VOILUTSequence": table(RAMP // 16, bits=8)}, GREY),
        (WIDE * 16, {"VOILUTSequence": table(RAMP // 16, bits=8, packed="u1")}, GREY),
        (WIDE * 16, {"VOILUTSequence": table(RAMP // 16, bits=8, packed="<u2")}, GREY),
        (DEEP.astype(np.int16) - 900, {"VOILUTSequence": table(RAMP, -900)}, DEEP),
        (4095 - DEEP, {"ModalityLUTSequence": table(RAMP[::-1], bits=12)}, DEEP),
        (4095 - WIDE, {"bits": 12, "PresentationLUTSequence": table(RAMP[::-1], bits=12)}, GREY),
    ],
)
def test_dicom_forms(tmp_path, pixels, options, expected):
    same(dicom(tmp_path / "1.2.840.7", pixels, **options), expected)


def test_dicom_window_matches_pydicom(tmp_path):
    path = dicom(tmp_path / "a.dcm", DEEP, WindowCenter=2000, WindowWidth=1000)
    shown = apply_windowing(DEEP, pydicom.dcmread(path))
    np.testing.assert_allclose(grey_levels(read_image(path)), grey_levels(shown), atol=1e-9)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
@pytest.mark.parametrize("slope", [1, 0.002])
def test_window_functions_match_pydicom(tmp_path, function, slope):
    tags = {"WindowCenter": 2000 * slope, "WindowWidth": 1200 * slope, "VOILUTFunction": function}
    path = dicom(tmp_path / "a.dcm", DEEP, RescaleSlope=slope, RescaleIntercept=0, **tags)
    shown = apply_windowing(DEEP * slope, pydicom.dcmread(path))
    np.testing.assert_allclose(grey_levels(read_image(path)), grey_levels(shown), atol=1e-6)


def test_a_voi_table_matches_pydicom_and_goes_before_a_window(tmp_path):
    curve = table(np.sqrt(RAMP[:3000]) * 1000, 500)
    path = dicom(tmp_path / "a.dcm", DEEP, VOILUTSequence=curve, WindowCenter=9, WindowWidth=9)
    same(path, apply_voi(DEEP, pydicom.dcmread(path)))


@pytest.mark.parametrize(
    ("kind", "fill", "tags"),
    [
        ("MONOCHROME2", 60000, {"PixelPaddingValue": 60000}),
        ("MONOCHROME2", 0, {"PixelPaddingValue": 0, "RescaleSlope": 2, "RescaleIntercept": -9}),
        ("MONOCHROME2", np.arange(8), {"PixelPaddingValue": 0, "PixelPaddingRangeLimit": 7}),
        (
            "MONOCHROME1",
            9000 + np.arange(8),
            {"PixelPaddingValue": 9007, "PixelPaddingRangeLimit": 9000},
        ),
    ],
)
def test_padding_is_black_and_sets_no_range(tmp_path, kind, fill, tags):
    padded = np.hstack([np.broadcast_to(fill, (48, 8)), DEEP + 500]).astype(np.uint16)
    levels = grey_levels(read_image(dicom(tmp_path / "a.dcm", padded, kind, **tags)))
    bare = grey_levels(read_image(dicom(tmp_path / "b.dcm", DEEP + 500, kind)))
    np.testing.assert_allclose(levels, np.pad(bare, ((0, 0), (8, 0))), atol=1e-9)


def test_signed_padding(tmp_path):
    padded = np.where(DISC, DEEP.astype(np.int16) - 1000, -2000).astype(np.int16)
    image = read_image(dicom(tmp_path / "a.dcm", padded, PixelPaddingValue=-2000))
    assert (image[DISC] == padded[DISC]).all() and image.min() == padded[DISC].min()


def compressed(path, pixels, syntax, stream, kind="MONOCHROME2", bits=None):
    data = pydicom.dcmread(dicom(path, pixels, kind, bits))
    data.file_meta.TransferSyntaxUID, data.PixelData = syntax, encapsulate([bytes(stream)])
    data["PixelData"].VR = "OB"
    data.save_as(path)
    return path


@pytest.mark.parametrize(("pixels", "bits"), [(GREY, 8), (DEEP, 12), (DEEP * 13, 16)])
def test_lossless_jpeg_of_every_kind(tmp_path, pixels, bits):
    streams = {
        uid.JPEGLosslessSV1: imagecodecs.ljpeg_encode(pixels, bitspersample=bits),
        uid.JPEGLossless: imagecodecs.jpeg8_encode(
            pixels, lossless=True, predictor=5, bitspersample=bits
        ),
        uid.JPEGLSLossless: imagecodecs.jpegls_encode(pixels),
        uid.JPEG2000Lossless: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k"),
    }
    for syntax, stream in streams.items():
        same(compressed(tmp_path / "a.dcm", pixels, syntax, stream, bits=bits), pixels)


def test_signed_and_narrow_jpeg(tmp_path):
    signed = DEEP.astype(np.int16) - 2048
    stream = imagecodecs.jpeg8_encode(signed.view("u2") & 4095, lossless=True, bitspersample=12)
    same(compressed(tmp_path / "a.dcm", signed, uid.JPEGLosslessSV1, stream, bits=12), signed * 1.0)
    stream = imagecodecs.jpegls_encode(GREY)
    same(compressed(tmp_path / "a.dcm", WIDE, uid.JPEGLSLossless, stream, bits=8), GREY)


def test_baseline_jpeg_agrees_with_pillow_and_must_be_whole(tmp_path):
    picture = save(tmp_path / "a.jpg", GREY)
    stream = picture.read_bytes()
    same(compressed(tmp_path / "a.dcm", GREY, uid.JPEGBaseline8Bit, stream), read_image(picture))
    with pytest.raises(InputError, match="cannot be read"):
        read_image(compressed(tmp_path / "a.dcm", GREY, uid.JPEGBaseline8Bit, stream[:-600]))


@pytest.mark.parametrize(
    ("name", "original", "error"),
    [
        ("MR_small_jpeg_ls_lossless", "MR_small", 0),
        ("MR_small_jp2klossless", "MR_small", 0),
        ("MR_small_RLE", "MR_small", 0),
        ("MR_small_bigendian", "MR_small", 0),
        ("MR_small_implicit", "MR_small", 0),
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle", 0),
        ("SC_rgb_jls_lossy_line", "SC_rgb_rle", 2),
        ("SC_rgb_jls_lossy_sample", "SC_rgb_rle", 2),
        ("SC_rgb_jpeg_dcmtk", "SC_rgb_rle", 2),
        ("SC_rgb_dcmtk_+eb+cr", "SC_rgb_rle", 2),
        ("SC_rgb_dcmtk_+eb+cy+s2", "SC_rgb_rle", 2),
        ("SC_ybr_full_422_uncompressed", "SC_rgb_rle", 2),
        ("SC_rgb_gdcm_KY", "SC_rgb_rle", 2),
        ("JPGExtended", "JPEG2000", 8),  # 12 bits; both are lossy
    ],
)
def test_pydicoms_samples_agree_across_syntaxes(name, original, error):
    one, other = (read_image(SAMPLES / f"{n}.dcm").astype(float) for n in (name, original))
    assert np.abs(one - other).mean() <= error


def test_a_real_scanners_banner_is_cut_off():
    case = opened(SAMPLES / "examples_palette.dcm")
    whole = read_image(SAMPLES / "examples_palette.dcm", rules=1)
    assert (case.image == whole[60:, 120:]).all() and case.pixel_mm == pytest.approx(0.2623, 1e-3)
    assert case.facts["colour"] < 0.01  # the banner is blue, and a sixth of the frame


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("test-SR.dcm", "report"),
        ("reportsi_with_empty_number_tags.dcm", "report"),
        ("examples_ybr_color.dcm", "cine loop"),
        ("waveform_ecg.dcm", "Waveform"),
        ("rtdose_1frame.dcm", "RT Dose"),
        ("liver_1frame.dcm", "Segmentation"),
        ("dicomdirtests/DICOMDIR", "Directory"),
    ],
)
def test_what_is_no_single_image_is_left_out(name, reason):
    found, problems = open_case(Entry(name, "benign", SAMPLES / name))
    assert isinstance(found, LeftOut) and reason in found.reason and not problems


def test_a_damaged_image_is_a_problem_and_not_left_out(tmp_path):
    whole = dicom(tmp_path / "a.dcm", GREY).read_bytes()
    (tmp_path / "a.dcm").write_bytes(whole[: whole.index(b"MONOCHROME2") - 30])
    odd = dicom(tmp_path / "b.dcm", np.dstack([GREY] * 3), "RGB", PhotometricInterpretation="HSV")
    for path, cause in (tmp_path / "a.dcm", "a.dcm: not a DICOM image"), (odd, "space is HSV"):
        assert cause in open_case(Entry("a", "", path))[1][0]


def test_patient_and_study(tmp_path):
    ids = {"Mass-Test_P_00016_LEFT_CC_1": "P_00016", "Anonymous": None, "": None, "A7": "A7"}
    for given, patient in ids.items():
        case = opened(dicom(tmp_path / "a", GREY, PatientID=given, StudyInstanceUID="2.25.1"))
        assert (case.patient, case.facts["study_uid"]) == (patient, "2.25.1")
    assert "study_uid" not in opened(dicom(tmp_path / "a", GREY, StudyInstanceUID="")).facts


def region(top, left, bottom, right, cm=0.01, form=1, kind=1, tall=None):
    return item(
        RegionSpatialFormat=form,
        RegionDataType=kind,
        RegionLocationMinY0=top,
        RegionLocationMinX0=left,
        RegionLocationMaxY1=bottom - 1,
        RegionLocationMaxX1=right - 1,
        PhysicalUnitsXDirection=(3 if form == 1 else 4) if cm else 0,
        PhysicalUnitsYDirection=3 if cm else 0,
        PhysicalDeltaX=cm,
        PhysicalDeltaY=tall or cm,
    )


def ultrasound(path, pixels, *regions, **tags):
    return dicom(path, pixels, Modality="US", SequenceOfUltrasoundRegions=list(regions), **tags)


IMAGER = {"ImagerPixelSpacing": [0.07, 0.07]}
MAGNIFIED = IMAGER | {"EstimatedRadiographicMagnificationFactor": 1.75}
DISTANCES = {"DistanceSourceToDetector": 700, "DistanceSourceToPatient": 500}


@pytest.mark.parametrize(
    ("tags", "pixel_mm"),
    [
        ({}, None),
        ({"PixelSpacing": [0, 0]}, None),
        (IMAGER | {"PixelSpacing": None, "EstimatedRadiographicMagnificationFactor": None}, 0.07),
        (MAGNIFIED, 0.04),
        (MAGNIFIED | {"PixelSpacing": [0.07, 0.07]}, 0.04),
        (MAGNIFIED | {"PixelSpacing": [0.045, 0.045]}, 0.045),
        (IMAGER | DISTANCES, 0.05),
        (DISTANCES | {"PixelSpacing": [0.5, 0.5]}, 0.5),  # as in CT
        ({"NominalScannedPixelSpacing": [0.05, 0.05]}, 0.05),
        (
            {
                "SharedFunctionalGroupsSequence": [
                    item(PixelMeasuresSequence=[item(PixelSpacing=[2, 2])])
                ]
            },
            2,
        ),
    ],
)
def test_the_pixel_size_is_the_patients(tmp_path, tags, pixel_mm):
    path = dicom(tmp_path / "a.dcm", GREY, **tags)
    assert opened(path).pixel_mm == pytest.approx(pixel_mm)
    assert opened(path, pixel_mm=0.3).pixel_mm == 0.3


@pytest.mark.parametrize(("tall", "wide"), [(0.1, 0.05), (0.06, 0.1), (0.1, 0.13)])
@pytest.mark.parametrize("source", ["spacing", "region", "ratio"])
def test_a_round_lesion_in_oblong_pixels_is_round(tmp_path, tall, wide, source):
    rows, columns = np.ogrid[-60:60, -70:70]
    drawn = np.hypot(rows * tall, columns * wide) < 3
    tags = {
        "spacing": {"PixelSpacing": [tall, wide]},
        "region": {
            "SequenceOfUltrasoundRegions": [region(9, 0, 120, 140, wide / 10, tall=tall / 10)]
        },
        "ratio": {"PixelAspectRatio": [round(100 * tall), round(100 * wide)]},
    }[source]
    image = dicom(tmp_path / "a.dcm", np.uint8(200 - 150 * drawn), **tags)
    case = opened(image, save(tmp_path / "m.png", drawn))
    assert (case.pixel_mm is None) == (source == "ratio")
    params, side = {"featureClass": {"shape2D": []}}, case.pixel_mm or min(tall, wide)
    shape = radiomics(case.image, case.mask, params, pixel_mm=side)
    assert shape["original_shape2D_PixelSurface"] == pytest.approx(9 * np.pi, rel=0.02)
    assert shape["original_shape2D_Elongation"] > 0.98
    assert np.mean((case.image < 125) != case.mask) < 0.005


@pytest.mark.parametrize("scan", [GREY, WIDE, DEEP, np.dstack([GREY] * 3)])
def test_the_banner_leaves_no_trace(tmp_path, scan):
    margins = ((20, 30), (5, 9), (0, 0))[: scan.ndim]
    frame = np.pad(scan, margins, constant_values=np.iinfo(scan.dtype).max)
    frame[:20, :, ...][..., 0] = 0  # which is a colour, in RGB
    flow, bar = region(30, 20, 50, 40, 0.0100001, kind=2), region(0, 70, 60, 78, 0, kind=13)
    regions = region(70, 0, 98, 78, form=3, kind=3), flow, bar, region(20, 5, 68, 69)
    path = ultrasound(
        tmp_path / "a.dcm", frame, *regions, kind="RGB" if scan.ndim == 3 else "MONOCHROME2"
    )
    same(path, DEEP if scan is DEEP else GREY)
    for drawn in np.pad(DISC, margins[:2]), DISC:
        case = opened(path, save(tmp_path / "m.png", drawn))
        assert (case.mask == DISC).all() and case.pixel_mm == 0.1 and faults([case]) == []
        assert case.facts == {"colour": 0, "notes": ("cut to the declared scan area",)}


def test_masks_that_leave_the_scan_area(tmp_path):
    def case(top, mask=DISC):
        path = ultrasound(tmp_path / "a.dcm", GREY, region(top, 0, 48, 64))
        return opened(path, save(tmp_path / "m.png", mask))

    assert (case(12).mask == DISC[12:]).all()
    assert "its mask is cut to the scan area" in case(12).facts["notes"]
    assert "m.png: 48% of the mask lies outside" in faults([case(24)])[0]
    assert "the mask is 64×40 pixels, but a.dcm is 64×48" in faults([case(12, DISC[:40])])[0]
    assert (case(5, np.uint8(DISC) + disc(9)).mask.numbers == (np.uint8(DISC) + disc(9))[5:]).all()


PANES = region(4, 0, 48, 30, 0.02), region(8, 32, 48, 64, 0.008)


def test_the_scale_is_that_of_the_lesions_pane(tmp_path):
    path, mask = ultrasound(tmp_path / "a.dcm", GREY, *PANES), tmp_path / "m.png"
    bare = opened(path)
    assert bare.pixel_mm is None and not bare.image[:4, 30:].any()
    for column, pixel_mm in (15, 0.2), (48, 0.08):
        case = opened(path, save(mask, disc(10, 28, column)))
        assert case.pixel_mm == pixel_mm
        assert (case.image == bare.image).all()  # or its size would tell that it has a mask
    assert "differ in scale" in faults([opened(path, save(mask, DISC))])[0]
    assert faults([opened(path, mask, pixel_mm=0.1)]) == []


def test_frames_with_no_usable_scan_area(tmp_path):
    path = tmp_path / "a.dcm"
    assert "banner stays" in opened(ultrasound(path, GREY)).facts["notes"][0]
    assert "trace" in opened(ultrasound(path, GREY, region(0, 0, 48, 64, form=2))).reason
    shrunk = opened(ultrasound(path, GREY, region(6, 0, 96, 128)))
    assert shrunk.pixel_mm is None and (shrunk.image == GREY[6:]).all()


# Tags, and what commit 685767b gave: the pixels' type and CRC-32, and the pixel size.
RELEASED = {
    "panes": ({"SequenceOfUltrasoundRegions": list(PANES)}, ("uint16", 3231128270, 0.2)),
    "magnified": (MAGNIFIED, ("uint16", 3231128270, 0.07)),
    "oblong": ({"PixelSpacing": [0.1, 0.05]}, ("uint16", 3231128270, None)),
    "padded": (
        {"PixelPaddingValue": 4095, "PixelPaddingRangeLimit": 3000},
        ("uint16", 3231128270, None),
    ),
    "negative": (
        {"kind": "MONOCHROME1", "WindowCenter": 2000, "WindowWidth": 1000},
        ("uint16", 3725171576, None),
    ),
    "fractions": (
        {"RescaleSlope": 0.25, "RescaleIntercept": 0, "WindowCenter": 500.3, "WindowWidth": 90},
        ("float64", 2439856227, None),
    ),
}


@pytest.mark.parametrize("name", RELEASED)
def test_rules_1_read_as_the_first_release_did(tmp_path, name):
    tags, expected = RELEASED[name]
    drawn = disc(10, 28, 48)
    case = opened(dicom(tmp_path / "a.dcm", DEEP, **tags), save(tmp_path / "m.png", drawn))
    first = with_reading_rules(Dataset("", (case,)), 1)
    (old,) = first
    assert (old.image.dtype.name, zlib.crc32(old.image.tobytes()), old.pixel_mm) == expected
    assert (old.mask == drawn).all() and old.facts["notes"] == ()
    (again,) = with_reading_rules(first, READING_RULES)
    assert np.array_equal(again.image, case.image) and np.array_equal(again.mask, case.mask)
    assert (again.pixel_mm, again.facts) == (case.pixel_mm, case.facts)


def test_rules_1_keep_decoder_fixes_and_a_manifests_size(tmp_path):
    tags = {"PresentationLUTShape": "INVERSE", "WindowWidth": 9, "RescaleSlope": None}
    path = ultrasound(tmp_path / "a.dcm", 4095 - DEEP, region(30, 0, 48, 64), bits=12, **tags)
    cases = Dataset("", (opened(path, save(tmp_path / "m.png", DISC), pixel_mm=0.3),))
    (old,) = with_reading_rules(cases, 1)
    assert (old.image == DEEP).all() and old.pixel_mm == 0.3 and faults([old]) == []
    for version in 0, 3, "1", None, True:
        with pytest.raises(InputError, match="Reading rules"):
            with_reading_rules(cases, version)
