import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile, ImageOps
from scipy.ndimage import gaussian_filter
from written import DEEP, DISC, GREY, WIDE, dicom, opened, same, save

from bclab._util.errors import InputError
from bclab.data import pictures
from bclab.data.images import read_image


def png(path, width, height, depth, colour, rows=b""):
    """Pillow writes neither 16-bit colour nor a header without its pixels."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    packed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))
    return path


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
    monkeypatch.delattr(tifffile.TiffPage, "asarray")
    for path, cause in causes.items():
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            read_image(path)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (DEEP.astype(np.float64), {}),
        (DEEP.astype(np.float32), {"compression": "zlib", "predictor": True}),
        (DEEP.astype(np.int16), {}),
        (DEEP.astype(np.uint32), {"bigtiff": True, "byteorder": ">"}),
        (DEEP, {"compression": "lzw", "tile": (16, 16)}),
        (DEEP, {"compression": "zstd"}),
        (DEEP, {"compression": "jpeg2000"}),
        (np.stack([DEEP] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.stack([DEEP] * 3, -1) * 1.0, {"photometric": "rgb"}),
        (np.stack([DEEP] * 3, -1), {"photometric": "minisblack", "planarconfig": "contig"}),
        (np.stack([DEEP, ~DEEP], -1), {"photometric": "minisblack", "extrasamples": [2]}),
        (np.stack([DEEP] * 3 + [~DEEP], -1), {"photometric": "rgb"}),
        (DEEP[None], {}),
    ],
)
def test_tiff_layouts(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    same(tmp_path / "a.tif", DEEP)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("flag", [0, 1])
def test_a_tiffs_thumbnail_is_not_a_frame(tmp_path, first, flag):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for pixels, kind in [(DEEP, 0), (GREY[::4, ::4], flag)][:: -1 if first else 1]:
            tiff.write(pixels, subfiletype=kind)
    same(tmp_path / "a.tif", DEEP)


@pytest.mark.parametrize("compression", ["raw", "packbits", "tiff_lzw", "jpeg", "group4"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr"])
def test_tiff_agrees_with_pillow_at_eight_bits(tmp_path, mode, compression):
    allowed = {"group4": ["1"], "jpeg": ["L", "RGB", "YCbCr"]}.get(compression, [mode])
    if mode not in allowed:
        return
    source = Image.fromarray(np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])).convert(mode)
    source.save(tmp_path / "a.tif", compression=compression)
    expected = Image.open(tmp_path / "a.tif") if compression == "jpeg" else source
    expected = np.asarray(expected.convert("RGB").convert("L"))
    np.testing.assert_allclose(read_image(tmp_path / "a.tif").astype(int), expected, atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_every_orientation_agrees_with_pillow(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    expected = ImageOps.exif_transpose(Image.open(save(tmp_path / "b.png", DEEP, exif=exif)))
    same(save(tmp_path / f"a.{suffix}", DEEP, exif=exif), np.asarray(expected))


def test_contents_count_and_not_the_suffix(tmp_path):
    same(save(tmp_path / "a.png", DEEP, format="TIFF"), DEEP)
    same(save(tmp_path / "a.tif", DEEP, format="PNG"), DEEP)


@pytest.mark.parametrize("pixels", [GREY, DEEP])
@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_truncated_files_are_refused(tmp_path, suffix, pixels):
    path = save(tmp_path / f"a.{suffix}", pixels)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


def test_channels_that_are_not_colours_are_refused(tmp_path):
    pixels = np.dstack([DEEP, DEEP[::-1], DEEP])
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="minisblack", planarconfig="contig")
    with pytest.raises(InputError, match="3 channels"):
        read_image(tmp_path / "a.tif")


TISSUE = np.clip(110 + 300 * gaussian_filter(np.random.RandomState(2).randn(48, 64), 1.5), 0, 255)
TINTS = {"grey": (1, 1, 1), "sepia": (1, 0.8, 0.55), "blue": (0.7, 0.85, 1)}


@pytest.mark.parametrize("tint", TINTS)
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg", "a.dcm"])
def test_colour_is_counted_but_a_tint_or_noise_is_not(tmp_path, name, tint):
    def case(pixels):
        pixels, path = np.clip(pixels, 0, 255).astype(np.uint8), tmp_path / name
        return opened(dicom(path, pixels, "RGB") if "dcm" in name else save(path, pixels))

    plain = TISSUE[..., None] * TINTS[tint] + np.random.RandomState(3).normal(0, 2, (48, 64, 3))
    assert case(plain).facts == {"colour": 0.0, "notes": ()}
    doppler = case(np.where(DISC[..., None], (220, 20, 20), plain)).facts
    assert doppler["colour"] == pytest.approx(DISC.mean(), rel=0.5 if "jpg" in name else 1e-9)
    assert doppler["notes"] == ("has colour, measured as grey",)


def test_opening_decodes_no_grey_file(tmp_path, monkeypatch):
    monkeypatch.delattr(pictures, "decode")
    for name in "a.png", "a.tif", "a.jpg":
        assert opened(save(tmp_path / name, GREY)).facts["colour"] == 0
