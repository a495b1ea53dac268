"""`fusion` with one more family: frozen DINOv2 embeddings. It needs the extra bclab[deep]."""

import numpy as np

from bclab._util.errors import InputError
from bclab.data.cases import Region
from bclab.features.extractor import Extractor, Sample
from bclab.features.fusion import FusionFeatures, deep
from bclab.imaging.views import cut, stretch, surroundings
from bclab.methods import Method, fusion


class DeepFusionFeatures(FusionFeatures):
    """`FusionFeatures`, then 3,072 named `deep_<number>`, from two views of each case.

    The views are the lesion's box with half as much again around it, and its surroundings (with
    no region, the whole image).
    """

    def describe(self, sample: Sample) -> dict[str, float]:
        image, box, mask = self._locate(sample)
        around = (0, 0, *image.shape) if self.region == "none" else surroundings(box, image.shape)
        near, far = cut(image, box, 1.5, deep.SIDE), cut(image, around, 1, deep.SIDE)
        views = np.array([stretch(near), stretch(far)])
        values = deep.embed(views).ravel().tolist()
        return self._measure(image, box, mask) | {f"deep_{i}": x for i, x in enumerate(values)}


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
    """As `fusion.method`. The embedding is kept whole, and has about two thirds of the say."""
    final = fusion.method(keep, ridge).classifiers["final"]
    final.set_params(weights={**fusion.WEIGHTS, "deep": 12}, unselected=("deep",))
    return _DeepMethod("fusion-deep", {"final": final}, DeepFusionFeatures(), lesions_only=True)
