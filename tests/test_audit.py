from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bclab.data.cases import Case, Dataset
from bclab.evaluation import audit
from bclab.evaluation.experiment import Experiment
from bclab.features.extractor import Sample
from bclab.features.shortcuts import ShortcutFeatures
from bclab.studies.run import audit_shortcuts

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


def audited(cases):
    return audit_shortcuts(Experiment([cases], seed=0), folds=2, repeats=1)


@pytest.mark.parametrize("shortcut", audit.SHORTCUTS["mask"])
def test_the_audit_finds_the_planted_shortcut_and_no_other(shortcut):
    result = audited(planted(shortcut))
    found = [name for name in result.classifiers if result.score("auc", name).value > 0.9]
    assert found == [shortcut]


def test_one_case_without_a_mask_hides_them_all():
    first, *rest = planted("outline alone")
    cases = Dataset("planted", (replace(first, read_mask=None), *rest))
    result = audited(cases)
    assert result.classifiers == ["image size", "image border alone", "majority class"]


def test_no_feature_sees_the_lesions_pixels():
    image = planted("")[0].image
    bright = np.where(DISC, np.uint8(255), image)
    features = ShortcutFeatures()
    assert features.describe(Sample(image, DISC)) == features.describe(Sample(bright, DISC))
