"""Our own method: BI-RADS features and the papers' textures in one calibrated kernel classifier."""

from collections.abc import Mapping
from dataclasses import replace

from sklearn.base import clone

from bclab.estimators.kernel import FamilyKernel
from bclab.features.fusion import FusionFeatures
from bclab.methods import Method

WEIGHTS: Mapping[str, float] = {
    "shape": 1.5,
    "margin": 1,
    "echo": 1,
    "shearlet": 1.5,
    "contourlet": 0.25,
    "radiomics": 0.25,
    "lcp": 0.25,
}
GUIDES = ("breast-usg", "busi", "cbis-ddsm-800", "cbis-ddsm-800:train")  # see book/fusion.md


def method(keep: float = 0.9, ridge: float = 0.5) -> Method:
    """Information gain keeps the share `keep` of each family; a larger `ridge` is smoother."""
    final = FamilyKernel(dict(WEIGHTS), keep, ridge=ridge)
    return Method(
        "fusion", {"final": final}, FusionFeatures(), lesions_only=True, designed_on=GUIDES
    )


def ablation(whole: Method | None = None) -> Method:
    """Beside "final", the classifiers "only X" and "without X" for each family X.

    `whole` is `method()` by default, or `fusion_deep.method()`. All share its features, and every
    family is present under every region.

    Examples
    --------
    >>> list(ablation().classifiers)[:3]
    ['final', 'only shape', 'without shape']
    """
    whole = whole or method()
    final = whole.classifiers["final"]
    classifiers = {"final": final}
    for family, weight in final.weights.items():
        rest = {name: share for name, share in final.weights.items() if name != family}
        classifiers[f"only {family}"] = clone(final).set_params(weights={family: weight})
        classifiers[f"without {family}"] = clone(final).set_params(weights=rest)
    return replace(whole, classifiers=classifiers)
