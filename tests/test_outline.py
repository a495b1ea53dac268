import numpy as np
import pytest

import bclab
from bclab._util.errors import InputError
from bclab.imaging.outline import draw_outline, outline_steps, outline_to_mask

IMAGE = np.random.default_rng(0).integers(0, 220, (160, 200), dtype=np.uint8)
STYLES = ["solid", "dashed"]


def lobed(row=80, column=100, radius=42):
    y, x = np.indices(IMAGE.shape)
    wave = 1 + 0.15 * np.sin(5 * np.arctan2(y - row, x - column))
    return np.hypot(y - row, x - column) < radius * wave


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("centre", [(80, 100), (5, 5), (150, 195), *((80, c) for c in range(12))])
def test_recovers_the_mask_anywhere(style, centre):
    mask = lobed(*centre)
    assert dice(outline_to_mask(draw_outline(IMAGE, mask, style)), mask) > 0.97


def test_only_the_rim_is_drawn_and_dashes_are_two_thirds_of_it():
    solid, dashed = (draw_outline(IMAGE, lobed(), style) != IMAGE for style in STYLES)
    assert not (solid & ~lobed()).any() and not (dashed & ~solid).any()
    assert dashed.sum() / solid.sum() == pytest.approx(2 / 3, abs=0.04)


def test_calipers_text_and_bright_tissue_are_not_lesions():
    image = IMAGE.copy()
    image[80, 40:160:3] = image[5:15, 5:15] = image[110:, 160:] = 255
    image[7:13, 7:13] = 0
    assert dice(outline_to_mask(draw_outline(image, lobed(), "dashed")), lobed()) > 0.97


def test_two_lesions_in_colour():
    mask, ink = lobed(50, 50, 30) | lobed(110, 145, 30), (255, 255, 0)
    steps = outline_steps(draw_outline(IMAGE, mask, ink=ink), ink=ink)
    assert dice(steps.mask, mask) > 0.97
    assert steps.flooded[0, 0] and not steps.flooded[mask].any()


def test_an_outline_that_does_not_close_is_an_error():
    broken = draw_outline(IMAGE, lobed())
    broken[65:95, 100:] = IMAGE[65:95, 100:]
    for picture in (broken, IMAGE, np.full_like(IMAGE, 255)):
        with pytest.raises(InputError, match="No outline"):
            outline_to_mask(picture)


@pytest.mark.parametrize("source", ["busi", "breast-usg"])
def test_real_masks(real, source):
    real(source)
    cases = [case for case in bclab.load(source) if case.read_mask][::90]
    scores = [dice(outline_to_mask(draw_outline(c.image, c.mask, "dashed")), c.mask) for c in cases]
    assert np.median(scores) > 0.97


def test_a_line_along_the_edge_encloses_nothing():
    picture = IMAGE.copy()
    picture[8:10, 40:120] = picture[:10, 40:42] = picture[:10, 118:120] = 255
    with pytest.raises(InputError, match="No outline"):
        outline_to_mask(picture)
