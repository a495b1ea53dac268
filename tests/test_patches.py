import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bclab._util.errors import InputError
from bclab.data.patches import BACKGROUND, background, normal_boxes, survey
from bclab.data.sources import load
from bclab.imaging.arrays import window

TISSUE, MUSCLE, LABEL = 120, 200, 250


def drawn_film(wall_on_right):
    y, x = np.indices((1024, 1024))
    film = np.where(((y - 480) / 500) ** 2 + ((x - 100) / 600) ** 2 < 1, TISSUE, 5)
    film[y / 600 + (x - 100) / 300 < 1] = MUSCLE
    film[:, :100] = 0
    film[760:900, 680:860] = film[820:830, 500:700] = LABEL  # taped to the breast
    film[820:830, 500:560] = TISSUE
    return (film[:, ::-1] if wall_on_right else film).astype(np.uint8)


@pytest.mark.parametrize("wall_on_right", [False, True])
def test_boxes_hold_only_tissue_and_copy_the_lesions(wall_on_right):
    film = drawn_film(wall_on_right)
    lesions = [(side, share) for side in (71, 101, 131) for share in (0, 0.1)]
    surveys = [survey(film, wall_on_right)] * 60
    boxes = normal_boxes(surveys, lesions)
    assert boxes == normal_boxes(surveys, lesions) != normal_boxes(surveys, lesions, seed=1)
    assert sorted(box[2] - box[0] for box in boxes) == [71] * 20 + [101] * 20 + [131] * 20
    assert sum(background(film, box) > 0 for box in boxes) == 30
    for top, left, bottom, right in boxes:
        mask = np.zeros(film.shape, bool)
        mask[top:bottom, left:right] = True
        assert np.mean(film[mask] == TISSUE) > 0.9
        assert film[window(mask, 0.25)].max() == TISSUE


def test_a_box_too_large_for_every_film_shrinks():
    film = drawn_film(False)
    (box,) = normal_boxes([survey(film, False)], [(900, 0)])
    assert 100 < box[2] - box[0] < 400 and background(film, box) == 0


def test_a_blank_film_is_refused():
    with pytest.raises(InputError, match="no breast"):
        survey(np.zeros((256, 256), np.uint8), False)


def test_neither_size_nor_background_gives_mias_away(real):
    real("mias")
    mias = load("mias")
    sides, shares = [], []
    for case in mias:
        film = case.image
        sides.append(case.box[3] - case.box[1])
        shares.append(np.mean(film[window(case.marked("box", film.shape), 0.25)] < BACKGROUND))
    not_benign = mias.labels != "benign"
    for clue in np.array([sides, shares]):
        assert abs(roc_auc_score(mias.labels != "normal", clue) - 0.5) < 0.03
        assert roc_auc_score(mias.labels[not_benign] == "malignant", clue[not_benign]) < 0.6
