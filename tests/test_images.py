import struct
import zlib

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageFile, ImageFilter
from pydicom import uid
from pydicom.pixels import apply_windowing

from bclab._util.errors import InputError
from bclab.data.dicom import read_facts
from bclab.data.images import read_image, read_mask
from bclab.data.own import load_path
from bclab.imaging.arrays import grey_levels

GREY = np.random.default_rng(0).integers(3, 250, (48, 64), np.uint8)
WIDE = GREY.astype(np.uint16)
DEEP = np.random.default_rng(1).integers(0, 4096, (48, 64), np.uint16)
DISC = np.hypot(*np.mgrid[-24:24, -30:34]) < 15


def save(path, pixels, mode=None, **options):
    picture = Image.fromarray(pixels)
    (picture.convert(mode) if mode else picture).save(path, **options)
    return path


def dicom(path, pixels, kind="MONOCHROME2", bits=None, syntax=None, **tags):
    data = pydicom.Dataset()
    data.SOPClassUID = uid.SecondaryCaptureImageStorage
    data.set_pixel_data(pixels, kind, bits or 8 * pixels.itemsize)
    data.update(tags)
    if syntax:
        data.compress(syntax)
    data.save_as(path, enforce_file_format=True)
    return path


def png(path, width, height, depth, colour, rows=b""):
    """Pillow writes neither 16-bit colour nor a header without its pixels."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    packed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))
    return path


def same(path, expected):
    np.testing.assert_array_equal(read_image(path), expected, strict=True)


@pytest.mark.parametrize("suffix", ["png", "bmp", "TIF"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_eight_bit_forms(tmp_path, suffix, mode):
    same(save(tmp_path / f"a.{suffix}", GREY, mode), GREY)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_containers(tmp_path, suffix):
    for factor in (1, 256, 257):
        same(save(tmp_path / f"a.{suffix}", WIDE * factor), GREY)
    same(save(tmp_path / f"a.{suffix}", DEEP), DEEP)


def test_twelve_bit_pgm_and_floats(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 64 48 4095\n" + DEEP.astype(">u2").tobytes())
    same(tmp_path / "a.pgm", DEEP)
    same(save(tmp_path / "a.tif", np.float32(GREY / 255)), GREY)
    same(save(tmp_path / "a.tif", np.float32(GREY + 0.5)), GREY + 0.5)


@pytest.mark.parametrize(("colour", "channels"), [(2, 3), (4, 2), (6, 4)])
def test_sixteen_bit_colour_png(tmp_path, colour, channels):
    pixels = np.dstack([DEEP] * channels).astype(">u2")
    if channels != 3:
        pixels[..., -1] = 65535
    rows = b"".join(b"\0" + row.tobytes() for row in pixels)
    same(png(tmp_path / "a.png", 64, 48, 16, colour, rows), DEEP)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"byteorder": ">"}])
def test_sixteen_bit_colour_tiff(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([DEEP] * 3), photometric="rgb", **options)
    same(tmp_path / "a.tif", DEEP)


@pytest.mark.parametrize("pixels", [GREY, DEEP])
def test_white_is_zero_tiff(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", ~pixels, photometric="miniswhite")
    same(tmp_path / "a.tif", pixels)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_exif_orientation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100} if "j" in name else {}
    path = save(tmp_path / name, np.rot90(GREY), exif=exif, **options)
    np.testing.assert_allclose(read_image(path).astype(int), GREY, atol=2 * ("j" in name))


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
    ],
)
def test_dicom_forms(tmp_path, pixels, options, expected):
    same(dicom(tmp_path / "1.2.840.7", pixels, **options), expected)


def test_dicom_window_matches_pydicom(tmp_path):
    path = dicom(tmp_path / "a.dcm", DEEP, WindowCenter=2000, WindowWidth=1000)
    shown = apply_windowing(DEEP, pydicom.dcmread(path))
    np.testing.assert_allclose(grey_levels(read_image(path)), grey_levels(shown), atol=1e-9)


def test_dicom_patients_are_groups(tmp_path):
    ids = ["Mass-Test_P_00016_LEFT_CC_1", "Mass-Test_P_00016_LEFT_MLO_1", "Anonymous", "Anonymous"]
    for name, patient in zip("abcd", ids, strict=True):
        dicom(tmp_path / name, GREY, PatientID=patient, PixelSpacing=[0.07, 0.07])
    assert list(load_path(tmp_path, labelled=False).groups) == ["P_00016", "P_00016", "c", "d"]
    assert read_facts(tmp_path / "c") == (None, 0.07)


def test_refusals_come_before_decoding(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GREY] * 5))
    (tmp_path / "text.png").write_text("hello", "utf-8")
    (tmp_path / "text.dcm").write_text("hello", "utf-8")
    causes = {
        png(tmp_path / "big.png", 13000, 13000, 8, 0): "150 megapixels",
        png(tmp_path / "huge.png", 90000, 90000, 8, 0): "150 megapixels",
        dicom(tmp_path / "big.dcm", GREY, Rows=60000, Columns=60000): "150 megapixels",
        dicom(tmp_path / "cine.dcm", np.stack([GREY] * 2)): "cine loop or volume of 2 frames",
        tmp_path / "stack.tif": "volume of 5 frames",
        tmp_path / "text.png": "not a readable",
        tmp_path / "text.dcm": "not a DICOM",
        tmp_path / "gone.png": "no such file",
    }
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    for path, cause in causes.items():
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            read_image(path)


def paint(inside, outside):
    return np.where(DISC[..., None], inside, outside).astype(np.uint8).squeeze()


@pytest.mark.parametrize(
    "pixels",
    [
        DISC,
        paint(1, 0),
        paint(255, 0),
        DISC * np.uint16(65535),
        paint((0, 0, 1), 0),
        paint((255, 0, 0, 255), (0, 0, 0, 255)),
        paint((255, 0, 0, 128), (255, 255, 255, 0)),
        paint((0, 0, 0, 255), 0),
        paint((255, 255), (255, 0)),
        paint((255, 0, 0), (255, 255, 255)),
        paint((253, 231, 36, 255), (68, 1, 84, 255)),  # matplotlib's imsave
        paint((255, 255, 255, 0), (0, 0, 0, 0)),
        np.uint8(DISC * np.where(np.arange(64) < 30, 1, 2)),
        np.uint8(DISC * np.where(np.arange(64) < 30, 100, 255)),
    ],
)
def test_mask_forms(tmp_path, pixels):
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.png", pixels)), DISC, strict=True)


def test_soft_masks_are_cut_at_half_height(tmp_path):
    soft = np.asarray(Image.fromarray(paint(255, 0)).filter(ImageFilter.GaussianBlur(0.7)))
    for path in save(tmp_path / "m.png", soft), save(tmp_path / "m.jpg", paint(255, 0)):
        assert (read_mask(path) != DISC).sum() <= 8


def test_masks_join(tmp_path):
    paths = save(tmp_path / "a.png", DISC), dicom(tmp_path / "b.dcm", paint(1, 0)[:, ::-1].copy())
    assert (read_mask(*paths) == DISC | DISC[:, ::-1]).all()
    with pytest.raises(InputError, match=r"c\.png: the mask is 48×64 pixels, but a\.png is 64×48"):
        read_mask(paths[0], save(tmp_path / "c.png", DISC.T))


@pytest.mark.parametrize(
    "pixels",
    [GREY, GREY * DISC, DEEP * DISC, np.dstack([GREY, paint(255, 0)]), (GREY // 32 + 200) * DISC],
)
def test_cut_outs_are_refused(tmp_path, pixels):
    with pytest.raises(InputError, match="cut-out"):
        read_mask(save(tmp_path / "m.png", pixels))
