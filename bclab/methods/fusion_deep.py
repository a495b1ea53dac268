"""`fusion` with one more family: frozen DINOv2 embeddings. It needs the extra bclab[deep]."""

from bclab._util.errors import InputError
from bclab.data.cases import Region
from bclab.features.extractor import Extractor
from bclab.features.fusion import deep
from bclab.features.fusion.deep import DeepFusionFeatures
from bclab.methods import Method, fusion


class _DeepMethod(Method):
    def extractor_for(self, region: Region) -> Extractor:
        # Said once here, not once a case; and listing the methods needs no torch.
        if reason := deep.obstacle():
            raise InputError(reason)
        return super().extractor_for(region)


def available() -> bool:
    """Whether the extra is installed, and the model is cached or may be downloaded."""
    return deep.obstacle() is None


def method(keep: float = 0.9, ridge: float = 0.25) -> Method:
    """`fusion` with DINOv2 embeddings, which are kept whole and have two thirds of the weight.

    Parameters
    ----------
    keep : float
        The share of each other family that information gain keeps.
    ridge : float
        The kernel ridge penalty. A larger one is smoother.
    """
    final = fusion.method(keep, ridge).classifiers["final"]
    final.set_params(weights={**fusion.WEIGHTS, "deep": 12}, unselected=("deep",))
    return _DeepMethod(
        "fusion-deep",
        {"final": final},
        DeepFusionFeatures(),
        lesions_only=True,
        designed_on=fusion.GUIDES,
    )
