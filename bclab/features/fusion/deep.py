"""Frozen DINOv2 embeddings. Nothing here imports torch until an embedding is asked for."""

from functools import cache
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from bclab._util.errors import InputError
from bclab._util.paths import offline
from bclab.features.extractor import Sample
from bclab.features.fusion.extract import FusionFeatures
from bclab.imaging.views import context_box, crop_and_resize, stretch_contrast

MODEL, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
LIBRARIES = ("torch", "transformers")
SIDE = 224  # pixels: 16×16 patches
LAYERS = (6, 9)  # of 12. The last ones describe everyday objects more than textures.

_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_RADIUS = np.hypot(*(np.indices((16, 16)) - 7.5)).ravel()
_ZONES = (_RADIUS < 4, (_RADIUS >= 4) & (_RADIUS < 6.5))  # a lesion's core, and its margin


class DeepFusionFeatures(FusionFeatures):
    """DINOv2 embeddings: `FusionFeatures`, then 3,072 named `deep_<number>`, from two views.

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
        context = (0, 0, *image.shape) if self.region == "none" else context_box(box, image.shape)
        near, far = crop_and_resize(image, box, 1.5, SIDE), crop_and_resize(image, context, 1, SIDE)
        values = embed(np.array([stretch_contrast(near), stretch_contrast(far)])).ravel().tolist()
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
    """DINOv2 embedding: mean patch tokens by view, layer, zone (centre, then ring) and channel.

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

    pixels = torch.tensor((views[:, None] - _MEAN) / _STD, dtype=torch.float32)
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
