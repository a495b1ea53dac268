import numpy as np
import pytest

import bclab
from bclab._util.errors import InputError
from bclab.features.extractor import Sample
from bclab.features.fusion import FusionFeatures, deep
from bclab.methods import fusion, fusion_deep


def test_without_the_extra_one_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(deep, "LIBRARIES", ("a_library_that_is_not_installed",))
    assert not fusion_deep.available()
    with pytest.raises(InputError, match=r"^fusion-deep needs the extra bclab\[deep\]"):
        bclab.evaluate("fusion-deep", "phantom-ultrasound")


def test_offline_the_model_must_be_cached(monkeypatch):
    monkeypatch.setattr(deep, "LIBRARIES", ())
    monkeypatch.setattr(deep, "_downloaded", lambda: False)
    with pytest.raises(InputError, match="BCLAB_OFFLINE forbids"):
        fusion_deep.method().extractor_for("mask")
    monkeypatch.setenv("BCLAB_OFFLINE", "0")
    assert fusion_deep.available()


def test_the_embedding_can_be_ablated():
    parts = fusion.ablation(fusion_deep.method())
    assert parts.classifiers["without deep"].weights == fusion.WEIGHTS


def test_embeddings_join_the_plain_features_and_ignore_gain():
    if not fusion_deep.available():
        pytest.skip("needs bclab[deep] and its cached model")
    one, other = bclab.load("phantom-ultrasound-b").for_task("benign-malignant").cases[:2]
    extractor, sample = deep.DeepFusionFeatures(), Sample(one.image, one.mask)
    assert FusionFeatures().describe(sample).items() <= extractor.describe(sample).items()
    pairs = [(one.image, one.mask), (0.4 * one.image + 9, one.mask), (other.image, other.mask)]
    first, dimmed, second = extractor.transform(pairs)[:, -3072:]
    assert np.linalg.norm(first - dimmed) < 0.01 * np.linalg.norm(first - second)
