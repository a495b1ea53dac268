"""Each version of each named extractor gives the values that it gave when it was released."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import golden
import numpy as np
import pytest
from sklearn.base import clone

import bclab
from bclab import InputError, methods
from bclab.features.extractor import EXTRACTORS, Extractor, Sample, find_extractor
from bclab.features.fusion import deep
from bclab.features.time_dependent import ContourletFeatures

GOLDEN = Path(__file__).parent / "golden"
INPUTS = golden.inputs()


def subclasses(parent):
    for child in parent.__subclasses__():
        yield child
        yield from subclasses(child)


@pytest.mark.parametrize("key", INPUTS)
@pytest.mark.parametrize(("name", "version"), EXTRACTORS)
def test_golden_values(name, version, key):
    if name == "fusion-deep" and (reason := deep.obstacle()):
        pytest.skip(reason)
    image, mask, region = INPUTS[key]
    extractor, sample = find_extractor(name, version)(), Sample(image, mask, 0.1)
    if hasattr(extractor, "region"):
        extractor.set_params(region=region)
    with np.load(GOLDEN / f"{name}-{version}.npz") as stored:
        if key not in stored:
            with pytest.raises(InputError, match="needs a mask"):
                extractor.describe(sample)
            return
        names, values = stored[f"{key} names"], stored[key]
    features = extractor.describe(sample)
    assert list(features) == names.item().decode().split("\n")
    # Non-local means and the network sum in float32, which another processor rounds otherwise.
    slack = {"lcp": 1e-3, "fusion-deep": 1e-3}.get(name, 1e-5)
    np.testing.assert_allclose(list(features.values()), values, rtol=slack, atol=slack / 10)


def test_named_classes_the_register_and_the_golden_files_agree():
    for module in walk_packages(bclab.__path__, "bclab."):
        import_module(module.name)
    ours = {kind for kind in subclasses(Extractor) if kind.__module__.startswith("bclab.")}
    assert {kind for kind in ours if kind.name} == {find_extractor(*key) for key in EXTRACTORS}
    for key in EXTRACTORS:
        assert (find_extractor(*key).name, find_extractor(*key).version) == key
    assert {path.stem for path in GOLDEN.glob("*.npz")} == {f"{n}-{v}" for n, v in EXTRACTORS}


@pytest.mark.parametrize("name", sorted({name for name, _ in EXTRACTORS} - {"fusion-deep"}))
def test_a_method_measures_what_its_extractor_does_by_default(name):
    extractor, sample = methods.get(name).extractor, Sample(*INPUTS["mask"][:2])
    assert extractor.describe(sample) == find_extractor(name, extractor.version)().describe(sample)


@pytest.mark.parametrize(("name", "version"), [("curvelet", 1), ("lcp", 99), ("os:system", 1)])
def test_an_unknown_extractor_says_to_upgrade(name, version):
    with pytest.raises(InputError, match=f"version {version} of .*{name}.*Upgrade bclab"):
        find_extractor(name, version)


class Second(ContourletFeatures):
    name, version = "contourlet", 2


def test_a_second_version_leaves_the_first_reachable(monkeypatch):
    monkeypatch.setitem(EXTRACTORS, ("contourlet", 2), f"{__name__}:Second")
    assert [find_extractor("contourlet", n) for n in (1, 2)] == [ContourletFeatures, Second]


@pytest.mark.parametrize("parent", [Extractor, ContourletFeatures, Second])
def test_a_subclass_inherits_no_identity(parent):
    class Mine(parent):
        pass

    assert (Mine.name, Mine.version) == (clone(Mine()).name, Mine().version) == (None, 1)


def test_only_the_extractor_asked_for_is_imported():
    code = (
        "import sys; from bclab.features.extractor import find_extractor as find; "
        "assert 'numba' not in sys.modules; find('lcp', 1); "
        "assert 'bclab.features.fusion' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
