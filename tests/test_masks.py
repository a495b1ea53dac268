"""A mask is read as it was drawn, or refused, be it a file or an array."""

import pickle
import warnings

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from written import DEEP, DISC, GREY, dicom, disc, opened, save

from bclab._util.errors import InputError
from bclab.data.cases import Dataset
from bclab.data.digests import pixel_digest
from bclab.data.extraction import extract
from bclab.data.images import read_mask
from bclab.features.ensemble import EnsembleFeatures
from bclab.features.fusion import FusionFeatures
from bclab.features.glcm import ShearletFeatures
from bclab.features.radiomics import PAPER, RadiomicsFeatures, radiomics
from bclab.features.time_dependent import ContourletFeatures

SPOT = disc(5, 40, 55)
TWO = np.uint8(DISC + 2 * SPOT)
AREA = "original_shape2D_PixelSurface"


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
        paint(200, 40),
        paint(2, 1),
        paint(100, 255),
        np.uint8(DISC) + disc(13),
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


def test_several_colours_on_a_coloured_ground(tmp_path):
    colours = np.uint8([(68, 1, 84), (250, 50, 80), (50, 220, 255)])
    for mode in "RGB", "RGBA":
        assert (read_mask(save(tmp_path / "m.png", colours[TWO], mode)) == (TWO > 0)).all()
    with pytest.raises(InputError, match="not a mask"):  # dithered
        read_mask(save(tmp_path / "m.png", colours[TWO], "P"))
    with pytest.raises(InputError, match="empty or full"):
        read_mask(save(tmp_path / "m.png", colours[0 * TWO]))


def indexed(path, numbers, palette):
    picture = Image.frombytes("P", numbers.shape[::-1], numbers.tobytes())
    picture.putpalette(palette)
    picture.save(path)
    return path


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("palette", [[0] * 9, [0] * 768, [0, 0, 0, 128, 0, 0, 0, 128, 0]])
def test_a_palette_mask_has_its_indices_for_numbers(tmp_path, suffix, palette):
    mask = read_mask(indexed(tmp_path / f"m.{suffix}", TWO, palette))
    assert (mask == (TWO > 0)).all() and (mask.numbers == TWO).all()


@pytest.mark.parametrize("drawn", [DISC, disc(20, 0, 0), DISC & False])
def test_white_is_zero_is_read_either_way(tmp_path, drawn):
    for stored in drawn, ~drawn, np.uint8(drawn), np.uint8(~drawn) * 255:
        tifffile.imwrite(tmp_path / "m.tif", stored, photometric="miniswhite")
        copied = dicom(tmp_path / "m.dcm", np.uint8(stored), "MONOCHROME1")
        assert (read_mask(tmp_path / "m.tif") == drawn).all() and (read_mask(copied) == drawn).all()


def test_a_dicom_mask_is_not_windowed_by_its_images_header(tmp_path):
    tags = {"WindowCenter": 2000, "WindowWidth": 900, "RescaleSlope": 1, "RescaleIntercept": 5}
    assert (read_mask(dicom(tmp_path / "m.dcm", np.uint16(DISC), **tags)) == DISC).all()


def test_a_supersampled_edge_is_no_region(tmp_path):
    fine = disc(120, 150, 150, (300, 300))
    soft = np.uint8(255 * fine.reshape(150, 2, 150, 2).mean(axis=(1, 3)))
    assert (read_mask(save(tmp_path / "m.png", soft)) == (soft > 127)).all()


def pen(width, *arcs):
    picture = Image.new("1", (64, 48))
    for arc in arcs:
        ImageDraw.Draw(picture).arc((8, 4, 52, 42), *arc, 1, width)
    return np.array(picture.convert("L")) > 0


MISDRAWN = [
    *((pen(width, (0, 360)), "outline") for width in (1, 2, 4)),
    (pen(1, (0, 330)), "outline"),
    (pen(2, *((start, start + 18) for start in range(0, 360, 30))), "outline"),
    (pen(1, (0, 360)) | disc(3, 43, 59), "outline"),
    (disc(24, 0, 30) & ~disc(22, 0, 30), "outline"),
    (~DISC, "inverted"),
    (~disc(15, 5, 30), "inverted"),
    (~disc(15, 0, 0), "inverted"),
    (GREY * DISC, "cut-out"),
    (GREY // 32 * DISC, "cut-out"),
    (np.uint8(ndimage.gaussian_filter(255.0 * DISC + 90 * disc(6, 7, 56), 0.5).round()), "levels"),
]


@pytest.mark.parametrize(("mask", "cause"), MISDRAWN)
def test_arrays_are_refused_as_files_are(tmp_path, mask, cause):
    with pytest.raises(InputError, match=rf"m\.png: .*{cause}"):
        read_mask(save(tmp_path / "m.png", mask))
    for params in None, PAPER, {}:
        with pytest.raises(InputError, match=cause):
            radiomics(GREY, mask, params)
    for kind in ContourletFeatures, ShearletFeatures, EnsembleFeatures, FusionFeatures:
        with pytest.raises(InputError, match=cause):
            kind().transform([(GREY, mask)])


@pytest.mark.parametrize(
    "mask",
    [
        disc(22) & ~disc(16),  # the rim round a tumour
        DISC & ~disc(8),
        disc(4, 6, 6) | SPOT,
        ndimage.binary_dilation(np.random.RandomState(0).rand(48, 64) < 0.005),  # calcifications
        np.eye(48, 64, dtype=bool),
        disc(40, 24, 0),
        DISC | True,
    ],
)
def test_unusual_regions_are_read_as_drawn(tmp_path, mask):
    assert (read_mask(save(tmp_path / "m.png", mask)) == mask).all()


@pytest.mark.parametrize("seed", range(20))
def test_any_blob_is_read_and_its_edge_is_refused(tmp_path, seed):
    random = np.random.RandomState(seed)
    rows, columns = np.ogrid[-60:60, -70:70]
    lobes = np.sin(random.randint(2, 9) * np.arctan2(rows, columns))
    blob = np.hypot(rows, columns) < random.uniform(12, 40) * (1 + random.uniform(0, 0.4) * lobes)
    ground, ink = random.randint(1, 256, (2, 3)).astype(np.uint8)
    path = save(tmp_path / "m.png", np.where(blob[..., None], ink, ground))
    assert (read_mask(path) == blob).all()
    with pytest.raises(InputError, match="outline"):
        read_mask(save(path, blob & ~ndimage.binary_erosion(blob, iterations=1 + seed % 2)))


def area(mask, label=None):
    return radiomics(GREY, mask, {"setting": {"label": label}})[AREA]


def test_label_picks_a_region_of_a_file_or_an_array(tmp_path):
    mask = opened(save(tmp_path / "a.png", GREY), save(tmp_path / "m.png", TWO)).mask
    parts = read_mask(save(tmp_path / "1.png", DISC), save(tmp_path / "2.png", 2 * np.uint8(SPOT)))
    for form in TWO, TWO * 1.0, mask, parts, pickle.loads(pickle.dumps(mask)):
        assert (area(form, 1), area(form, 2)) == (DISC.sum(), SPOT.sum())
        with pytest.raises(InputError, match=r"label 3 is not in the mask.* 1, 2"):
            area(form, 3)
    assert (area(mask), area(TWO)) == ((TWO > 0).sum(), DISC.sum())
    assert type(mask.sum()) is type(DISC.sum()) and type(~mask) is np.ndarray


def test_label_1_suits_a_plain_mask_but_not_a_lone_region_2(tmp_path):
    for level in 1, 200, 255:
        mask = read_mask(save(tmp_path / "m.png", paint(level, 0)))
        assert area(mask, 1) == area(mask, level) == area(paint(level, 0), 1) == DISC.sum()
    with pytest.raises(InputError, match="label 1 is not"):
        area(read_mask(save(tmp_path / "m.png", paint(2, 0))), 1)


def test_a_label_vouches_for_an_array():
    assert area(GREY // 32 * DISC, 3) == np.sum(GREY // 32 * DISC == 3)
    assert area(np.uint8(DISC) + disc(14), 1) == np.sum(DISC & ~disc(14))
    assert area(~DISC, 1) == np.sum(~DISC)


def test_a_soft_array_is_cut_as_a_file_is():
    assert abs(area(ndimage.gaussian_filter(DISC * 1.0, 0.7)) - DISC.sum()) <= 8
    with pytest.raises(InputError, match="NaN"):
        area(np.where(DISC, 1, np.nan))


def test_label_reaches_a_datasets_features_and_their_cache(tmp_path):
    image, found, digests = save(tmp_path / "a.png", GREY), [], []
    for numbers in TWO, np.uint8(2 * DISC + SPOT):
        case = opened(image, save(tmp_path / "m.png", numbers))
        assert case.facts["notes"] == ("its mask's numbered regions are joined",)
        digests.append(pixel_digest(case))
        for label in 1, 2, None:
            extractor = RadiomicsFeatures({"setting": {"label": label}})
            found += list(extract(extractor, Dataset("", (case,)), "mask")[AREA])
    big, small = DISC.sum(), SPOT.sum()
    assert found == [big, small, big + small, small, big, big + small]
    assert digests[0] != digests[1] and digests[0][:48] == digests[1][:48]


@pytest.mark.parametrize(
    ("image", "setting"), [(GREY / 255.5, {}), (GREY, {"normalize": True}), (GREY // 16, {})]
)
def test_an_image_within_one_bin_is_refused(image, setting):
    with pytest.raises(InputError, match=r"binWidth 25 is wider.*binCount"):
        radiomics(image, DISC, {"setting": setting})
    with warnings.catch_warnings(action="error"):
        radiomics(image, DISC, {"setting": setting | {"binCount": 32}})
        radiomics(image, DISC, {"setting": setting, "featureClass": {"firstorder": ["Mean"]}})


def test_a_lesion_within_one_bin_is_named_even_from_the_cache(tmp_path):
    mask, cyst = save(tmp_path / "m.png", DISC), np.where(DISC, GREY // 16, GREY)
    with pytest.warns(UserWarning, match="under one bin of 25"):
        radiomics(cyst, DISC, {})
    paths = save(tmp_path / "cyst.png", cyst), save(tmp_path / "mass.png", GREY)
    cases = Dataset("", tuple(opened(path, mask) for path in paths))
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"1 of 2 cases \(cyst.png\): .*under one bin"):
            extract(RadiomicsFeatures({}), cases, "mask")
