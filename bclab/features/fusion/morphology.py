"""A lesion's margin and echo, after the BI-RADS lexicon.

Each takes a view that spans 0 to 1, and its pixels' distances from the outline in lesion radii.
"""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from bclab.features.fusion.outline import ACROSS, DOWN, band

TINY = 1e-4  # keeps ratios finite on flat ground

_ANGLE = np.arctan2(DOWN, ACROSS)
_SECTOR = ((_ANGLE + np.pi) / (2 * np.pi) * 16).astype(int).ravel()  # from the left, over the top


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return np.vdot(values, weights) / weights.sum()


def _spread(values: np.ndarray, weights: np.ndarray) -> float:
    return np.sqrt(_mean((values - _mean(values, weights)) ** 2, weights)) + TINY


def margin(view: np.ndarray, distance: np.ndarray) -> dict[str, float]:
    """How sharp and how complete the edge is, and which way the tissue runs around it.

    A circumscribed mass has gradients that cross its outline squarely all the way round.
    Spicules and distortion have gradients that run along it.
    """
    normal = np.array(np.gradient(distance))
    normal /= np.hypot(*normal) + 1e-9
    bands = {
        "inner": band(distance, -0.35, 0.15),
        "edge": band(distance, 0, 0.12),
        "near": band(distance, 0.3, 0.12),
        "far": band(distance, 0.7, 0.2),
    }
    edge = bands["edge"].ravel()

    def by_sector(values: np.ndarray) -> np.ndarray:
        return np.bincount(_SECTOR, values.ravel() * edge) / np.bincount(_SECTOR, edge)

    features = {}
    for scale, sigma in (("fine", 0.8), ("coarse", 2.0)):
        down, across = np.gradient(ndimage.gaussian_filter(view, sigma))
        outward = down * normal[0] + across * normal[1]
        strength = np.hypot(down, across) + TINY
        usual = strength.mean()
        for name, ring in bands.items():
            features[f"{scale}_{name}_strength"] = np.log(_mean(strength, ring) / usual)
            features[f"{scale}_{name}_outward"] = _mean(outward, ring) / _mean(strength, ring)
            features[f"{scale}_{name}_square"] = _mean(outward**2, ring) / _mean(strength**2, ring)
        steps = by_sector(outward) / usual
        square = by_sector(outward**2) / by_sector(strength**2)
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
    """Brightness and evenness within the lesion, around it, and behind it.

    Behind a cyst the scan is brighter than beside it, and behind many cancers darker.
    """
    smooth = ndimage.gaussian_filter(view, 0.8)
    inside = expit((-0.15 - distance) / 0.05)
    outside = expit((distance - 0.15) / 0.05)
    column = np.exp(-((ACROSS / 0.6) ** 4))
    below, level = band(DOWN, 1.45, 0.3), band(DOWN, 0, 0.5)
    places = {
        "behind": outside * below * column,
        "above": outside * below[::-1] * column,
        "beside": outside * level,
    }
    within, around = _mean(smooth, inside), _mean(smooth, outside)
    features = {"within": within, "contrast": (around - within) / _spread(smooth, outside)}
    features |= {name: _mean(smooth, zone) - around for name, zone in places.items()}
    behind = _mean(smooth, places["behind"])
    flanks = [_mean(smooth, below * (1 - column) * (side * ACROSS > 0)) for side in (-1, 1)]
    features |= {
        "enhancement": behind - np.mean(flanks),
        "shadow": behind - min(flanks),
        "through": behind - within,
        "fading": _mean(smooth * DOWN, inside) - within * _mean(DOWN, inside),
        "skew": np.arcsinh(_mean((smooth - within) ** 3, inside) / _spread(smooth, inside) ** 3),
    }
    for centre in (-0.6, -0.3, -0.1, 0.1, 0.3, 0.6):
        name = f"{'in' if centre < 0 else 'out'}{round(100 * abs(centre))}"
        ring = band(distance, centre, 0.08)
        features[f"ring_{name}"] = _mean(smooth, ring) - around
        features[f"ring_{name}_spread"] = np.log(_spread(smooth, ring) + 0.01)
    finer = smooth
    for scale, sigma in (("fine", 1.6), ("medium", 3.2), ("coarse", 6.4)):
        coarser = ndimage.gaussian_filter(view, sigma)
        detail, finer = finer - coarser, coarser
        inner, outer = _spread(detail, inside), _spread(detail, outside)
        features[f"{scale}_unevenness"] = np.log((inner + 0.002) / (outer + 0.002))
        features[f"{scale}_surroundings"] = np.log(outer + 0.002)
    down, across = np.gradient(smooth)
    for name, zone in {"within": inside, **places}.items():
        layers = _mean(down**2 - across**2, zone) / (_mean(down**2 + across**2, zone) + TINY**2)
        features[f"{name}_layering"] = layers
    return features


def zones(distance: np.ndarray) -> dict[str, np.ndarray]:
    """Weights for the lesion, and for its edge and the tissue near it: above, below and beside."""
    top = np.clip(-np.sin(_ANGLE), 0, 1) ** 2
    ways = {"top": top, "bottom": top[::-1], "sides": np.cos(_ANGLE) ** 2}
    rings = {"edge": band(distance, 0, 0.15), "near": band(distance, 0.4, 0.2)}
    parts = {f"{r}_{w}": ring * way for r, ring in rings.items() for w, way in ways.items()}
    return {"within": expit((-0.2 - distance) / 0.05), **parts}
