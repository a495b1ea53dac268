from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bclab.data.cases import Case, Dataset
from bclab.evaluation import audit
from bclab.evaluation.intervals import Score, gap
from bclab.evaluation.splits import grouped_splits
from bclab.features.extractor import Sample
from bclab.features.shortcuts import ShortcutFeatures

DISC = np.hypot(*np.ogrid[-24:24, -24:24]) < 8


def planted(shortcut):
    """Noise in which one cue, and nothing else, gives the label away."""
    cases = []
    for k in range(40):
        image, mask = np.random.default_rng(k).integers(0, 200, (48, 48), np.uint8), DISC.copy()
        if k % 2 and shortcut == "image size":
            image, mask = image[1:], mask[1:]
        if k % 2 and shortcut == "lesion hidden":
            image[2, 2:6] = 255
        if k % 2 and shortcut == "outline alone":
            mask[24, :24] = False
            mask[23, 17:24] = False
        read = [partial(np.copy, array) for array in (image, mask)]
        cases.append(Case(str(k), "ab"[k % 2], str(k), *read))
    return Dataset("planted", tuple(cases))


@pytest.mark.parametrize("shortcut", audit.SHORTCUTS["mask"])
def test_the_audit_finds_the_planted_shortcut_and_no_other(shortcut):
    cases = planted(shortcut)
    result = audit.shortcuts(cases, grouped_splits(cases.labels, cases.groups, 2))
    found = [name for name in result.classifiers if result.score("auc", name).value > 0.9]
    assert found == [shortcut]


def test_one_case_without_a_mask_hides_them_all():
    first, *rest = planted("outline alone")
    cases = Dataset("planted", (replace(first, read_mask=None), *rest))
    result = audit.shortcuts(cases, grouped_splits(cases.labels, cases.groups, 2))
    assert result.classifiers == ["image size", "image border alone", "majority class"]


def test_no_feature_sees_the_lesions_pixels():
    image = planted("")[0].image
    bright = np.where(DISC, np.uint8(255), image)
    features = ShortcutFeatures()
    assert features.describe(Sample(image, DISC)) == features.describe(Sample(bright, DISC))


def test_margins_of_a_gap_add_in_quadrature():
    assert gap(Score(0.8, 0.77, 0.83), Score(0.6, 0.56, 0.64)) == pytest.approx((0.2, 0.15, 0.25))
