import errno
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bclab
from bclab._util import cache
from bclab.data.extraction import extract
from bclab.features.radiomics import RadiomicsFeatures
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

    monkeypatch.setattr(cache, "CODE", "another release")
    measure(case)
    assert entries() == 4


def test_the_key_holds_all_the_code_that_cached_work_can_import():
    imports = "from bclab import methods; [methods.get(name) for name in methods.names()]"
    code = f"{imports}; import sys, bclab.evaluation.experiment; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {m.split(".")[1] for m in modules if m.startswith("bclab.")} <= set(cache.LAYERS)


def drawn():
    return cache.cached_call(np.random.default_rng, None).random()


def test_a_kept_answer_is_not_computed_again(entries):
    assert drawn() == drawn()


def test_users_own_code_is_never_cached(entries):
    assert [cache.cached_call(lambda k=k: k) for k in range(2)] == [0, 1]
    assert entries() == 0


def test_an_edited_parameter_file_gives_new_features(entries, tmp_path):
    scans = bclab.load("phantom-ultrasound").for_task("benign-malignant")
    one, file = replace(scans, cases=scans.cases[:1]), tmp_path / "p.yaml"
    file.write_text("featureClass: {firstorder: [Mean]}", "utf-8")
    extractor = RadiomicsFeatures(file)
    assert list(extract(extractor, one, "mask")) == ["original_firstorder_Mean"]
    file.write_text("featureClass: {firstorder: [Range]}", "utf-8")
    assert list(extract(extractor, one, "mask")) == ["original_firstorder_Range"]
    assert list(extractor.get_feature_names_out()) == ["original_firstorder_Range"]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:40] + bytes([b[40] ^ 1]) + b[41:]]
)
def test_a_damaged_entry_is_computed_again_and_mended(entries, tmp_path, damage):
    first = drawn()
    (entry,) = tmp_path.glob("answers/*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert first != drawn() == drawn()


@pytest.mark.parametrize("number", [errno.EROFS, errno.ENOSPC, errno.EACCES])
def test_a_cache_that_cannot_be_written_stops_nothing(entries, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, "refused")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert drawn() != drawn() and entries() == 0


def test_a_file_in_the_caches_place_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setenv("BCLAB_CACHE", str(tmp_path / "cache"))
    assert drawn() != drawn()
