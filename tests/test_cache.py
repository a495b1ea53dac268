from dataclasses import replace

import numpy as np
import pytest

import bclab
from bclab._util import cache
from bclab.data.extraction import extract
from bclab.features.time_dependent import ContourletFeatures


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("BCLAB_CACHE", str(tmp_path))
    return lambda: len(list(tmp_path.glob("answers/*/*")))


def test_features_are_keyed_by_pixels_settings_and_code(entries, monkeypatch):
    scans = bclab.load("phantom-ultrasound")
    case, small = scans[0], ContourletFeatures(size=32)

    def measure(case, extractor=small):
        return extract(extractor, replace(scans, cases=(case,)), "none")

    first = measure(case)
    assert measure(replace(case, name="renamed")).equals(first) and entries() == 1
    darker = case.image // 2
    assert not measure(replace(case, read_image=lambda: darker)).equals(first) and entries() == 2
    assert not measure(case, ContourletFeatures(size=64)).equals(first) and entries() == 3

    parse = cache._parse
    edited = "bclab.imaging.bands"  # two imports away from the extractor
    monkeypatch.setattr(cache, "_parse", lambda m: ("new", []) if m == edited else parse(m))
    monkeypatch.setattr(cache, "code_digest", cache.code_digest.__wrapped__)
    measure(case)
    assert entries() == 4


def test_a_remembered_answer_is_not_computed_again(entries):
    assert cache.remember(np.empty, 3).shape == (3,)
    first = cache.remember(np.random.default_rng, None).random()
    assert cache.remember(np.random.default_rng, None).random() == first


def test_users_own_code_is_never_cached(entries):
    assert [cache.remember(lambda k=k: k) for k in range(2)] == [0, 1]
    assert entries() == 0
