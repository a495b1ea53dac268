"""Frozen DINOv2 embeddings. Nothing here imports torch until an embedding is asked for."""

from functools import cache
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from bclab._util.errors import InputError
from bclab._util.paths import offline
from bclab.features.extractor import Sample
from bclab.features.fusion.extract import FusionFeatures
from bclab.imaging.views import cut, stretch, surroundings

MODEL, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
LIBRARIES = ("torch", "transformers")
SIDE = 224  # pixels: 16×16 patches
LAYERS = (6, 9)  # of 12. The last ones describe everyday objects more than textures.

_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_REACH = np.hypot(*(np.indices((16, 16)) - 7.5)).ravel()
_ZONES = (_REACH < 4, (_REACH >= 4) & (_REACH < 6.5))  # a lesion's core, and its margin


class DeepFusionFeatures(FusionFeatures):
    """`FusionFeatures`, then 3,072 named `deep_<number>`, from two views of each case.

    The views are the lesion's box with half as much again around it, and its surroundings (with
    no region, the whole image).

    Parameters
    ----------
    region : {"mask", "box", "none"}
        What is known of each lesion, as for `FusionFeatures`.
    """

    name: ClassVar[str] = "fusion-deep"
    version: ClassVar[int] = 1

    def describe(self, sample: Sample) -> dict[str, float]:
        image, box, mask = self._locate(sample)
        around = (0, 0, *image.shape) if self.region == "none" else surroundings(box, image.shape)
        near, far = cut(image, box, 1.5, SIDE), cut(image, around, 1, SIDE)
        values = embed(np.array([stretch(near), stretch(far)])).ravel().tolist()
        return self._measure(image, box, mask) | {f"deep_{i}": x for i, x in enumerate(values)}


def obstacle() -> str | None:
    """Why embeddings can't be computed here, if they can't. This touches no network."""
    if not all(map(find_spec, LIBRARIES)):
        return (
            "fusion-deep needs the extra bclab[deep], which is not installed. In the checkout, "
            'run `pip install ".[deep]"`, or add `--extra deep` to `uv run`.'
        )
    if offline() and not _downloaded():
        return (
            f"fusion-deep needs the model {MODEL}, which is not in the Hugging Face cache, and "
            "BCLAB_OFFLINE forbids downloading it (88 MB). Run once without BCLAB_OFFLINE."
        )
    return None


def embed(views: np.ndarray) -> np.ndarray:
    """Mean patch tokens, by view, layer, zone (the centre, then a ring) and channel.

    Parameters
    ----------
    views : array of shape (n, 224, 224)
        Grey levels from 0 to 1. Each costs one forward pass.

    References
    ----------
    Oquab et al. 2023, "DINOv2: learning robust visual features without supervision".
    """
    model = _model()
    import torch

    pixels = torch.tensor((views[:, None] - _MEAN) / _SPREAD, dtype=torch.float32)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # threaded sums round differently
    try:
        with torch.inference_mode():
            states = model(pixels, output_hidden_states=True).hidden_states
            tokens = np.stack([model.layernorm(states[i])[:, 1:].numpy() for i in LAYERS], axis=1)
    finally:
        torch.set_num_threads(threads)
    return np.stack([tokens[:, :, zone].mean(axis=2) for zone in _ZONES], axis=2)


def _downloaded() -> bool:
    from huggingface_hub import try_to_load_from_cache

    files = ("config.json", "model.safetensors")
    return all(isinstance(try_to_load_from_cache(MODEL, f, revision=REVISION), str) for f in files)


@cache
def _model() -> Any:
    if reason := obstacle():
        raise InputError(reason)
    from transformers import AutoModel

    try:
        model = AutoModel.from_pretrained(
            MODEL, revision=REVISION, use_safetensors=True, local_files_only=_downloaded()
        )
    except OSError as error:
        raise InputError(f"The model {MODEL} could not be loaded: {error}") from error
    # One spare layer stays, since the last hidden state may come back already normalised.
    model.encoder.layer = model.encoder.layer[: max(LAYERS) + 1]
    return model.eval()
