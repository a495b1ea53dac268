"""A lesion's margin and echo, after the BI-RADS lexicon.

Each takes a view that spans 0 to 1, and its pixels' distances from the outline in lesion radii.
"""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from bclab.features.fusion.outline import X, Y, gaussian_band

EPSILON = 1e-4  # keeps ratios finite on flat ground

_ANGLE = np.arctan2(Y, X)
_SECTOR = ((_ANGLE + np.pi) / (2 * np.pi) * 16).astype(int).ravel()  # from the left, over the top


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return np.vdot(values, weights) / weights.sum()


def _std(values: np.ndarray, weights: np.ndarray) -> float:
    return np.sqrt(_mean((values - _mean(values, weights)) ** 2, weights)) + EPSILON


def margin(view: np.ndarray, distance: np.ndarray) -> dict[str, float]:
    """BI-RADS margin: how sharp and complete the edge is, and which way tissue runs around it.

    A circumscribed mass has gradients that cross its outline squarely all the way round.
    Spicules and distortion have gradients that run along it.
    """
    normal = np.array(np.gradient(distance))
    normal /= np.hypot(*normal) + 1e-9
    bands = {
        "inner": gaussian_band(distance, -0.35, 0.15),
        "edge": gaussian_band(distance, 0, 0.12),
        "near": gaussian_band(distance, 0.3, 0.12),
        "far": gaussian_band(distance, 0.7, 0.2),
    }
    edge = bands["edge"].ravel()

    def by_sector(values: np.ndarray) -> np.ndarray:
        return np.bincount(_SECTOR, values.ravel() * edge) / np.bincount(_SECTOR, edge)

    features = {}
    for scale, sigma in (("fine", 0.8), ("coarse", 2.0)):
        dy, dx = np.gradient(ndimage.gaussian_filter(view, sigma))
        outward = dy * normal[0] + dx * normal[1]
        magnitude = np.hypot(dy, dx) + EPSILON
        mean_magnitude = magnitude.mean()
        for name, ring in bands.items():
            features[f"{scale}_{name}_strength"] = np.log(_mean(magnitude, ring) / mean_magnitude)
            features[f"{scale}_{name}_outward"] = _mean(outward, ring) / _mean(magnitude, ring)
            features[f"{scale}_{name}_square"] = _mean(outward**2, ring) / _mean(magnitude**2, ring)
        steps = by_sector(outward) / mean_magnitude
        square = by_sector(outward**2) / by_sector(magnitude**2)
        for name, values in (("step", steps), ("square", square)):
            ranked = np.sort(values)
            features |= {
                f"{scale}_{name}_top": values[2:6].mean(),
                f"{scale}_{name}_bottom": values[10:14].mean(),
                f"{scale}_{name}_sides": values[[0, 1, 6, 7, 8, 9, 14, 15]].mean(),
                f"{scale}_{name}_least": ranked[:4].mean(),
                f"{scale}_{name}_most": ranked[-4:].mean(),
            }
    for name in bands:
        fine, coarse = (features[f"{scale}_{name}_strength"] for scale in ("fine", "coarse"))
        features[f"{name}_sharpness"] = fine - coarse
    return features


def echo(view: np.ndarray, distance: np.ndarray) -> dict[str, float]:
    """BI-RADS echo pattern and posterior features: brightness in, around and behind the lesion.

    Behind a cyst the scan is brighter than beside it, and behind many cancers darker.
    """
    smooth = ndimage.gaussian_filter(view, 0.8)
    inside = expit((-0.15 - distance) / 0.05)
    outside = expit((distance - 0.15) / 0.05)
    column = np.exp(-((X / 0.6) ** 4))
    below, level = gaussian_band(Y, 1.45, 0.3), gaussian_band(Y, 0, 0.5)
    regions = {
        "behind": outside * below * column,
        "above": outside * below[::-1] * column,
        "beside": outside * level,
    }
    within, around = _mean(smooth, inside), _mean(smooth, outside)
    features = {"within": within, "contrast": (around - within) / _std(smooth, outside)}
    features |= {name: _mean(smooth, zone) - around for name, zone in regions.items()}
    behind = _mean(smooth, regions["behind"])
    flanks = [_mean(smooth, below * (1 - column) * (side * X > 0)) for side in (-1, 1)]
    features |= {
        "enhancement": behind - np.mean(flanks),
        "shadow": behind - min(flanks),
        "through": behind - within,
        "fading": _mean(smooth * Y, inside) - within * _mean(Y, inside),
        "skew": np.arcsinh(_mean((smooth - within) ** 3, inside) / _std(smooth, inside) ** 3),
    }
    for centre in (-0.6, -0.3, -0.1, 0.1, 0.3, 0.6):
        name = f"{'in' if centre < 0 else 'out'}{round(100 * abs(centre))}"
        ring = gaussian_band(distance, centre, 0.08)
        features[f"ring_{name}"] = _mean(smooth, ring) - around
        features[f"ring_{name}_spread"] = np.log(_std(smooth, ring) + 0.01)
    finer = smooth
    for scale, sigma in (("fine", 1.6), ("medium", 3.2), ("coarse", 6.4)):
        coarser = ndimage.gaussian_filter(view, sigma)
        detail, finer = finer - coarser, coarser
        inner, outer = _std(detail, inside), _std(detail, outside)
        features[f"{scale}_unevenness"] = np.log((inner + 0.002) / (outer + 0.002))
        features[f"{scale}_surroundings"] = np.log(outer + 0.002)
    dy, dx = np.gradient(smooth)
    for name, zone in {"within": inside, **regions}.items():
        layers = _mean(dy**2 - dx**2, zone) / (_mean(dy**2 + dx**2, zone) + EPSILON**2)
        features[f"{name}_layering"] = layers
    return features


def zones(distance: np.ndarray) -> dict[str, np.ndarray]:
    """Weights for the lesion, and for its edge and the tissue near it: above, below and beside."""
    top = np.clip(-np.sin(_ANGLE), 0, 1) ** 2
    directions = {"top": top, "bottom": top[::-1], "sides": np.cos(_ANGLE) ** 2}
    rings = {"edge": gaussian_band(distance, 0, 0.15), "near": gaussian_band(distance, 0.4, 0.2)}
    parts = {f"{r}_{d}": rings[r] * directions[d] for r in rings for d in directions}
    return {"within": expit((-0.2 - distance) / 0.05), **parts}
