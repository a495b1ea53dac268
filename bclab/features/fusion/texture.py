"""The papers' four texture families, cut down to what is steady on a small, stretched view."""

import numpy as np

from bclab.features.lcp import lcp
from bclab.features.radiomics.extract import measure
from bclab.features.time_dependent import time_dependent
from bclab.imaging.contourlet import contourlet
from bclab.imaging.shearlet import shearlet

FLOOR = 1e-3  # a quarter of a grey level, in a view that spans 0 to 1
RADIOMICS = {
    "setting": {"binWidth": 16},
    "featureClass": {
        "firstorder": ["10Percentile", "Median", "90Percentile", "Entropy"],
        "glcm": ["Contrast", "Correlation", "Idm", "Imc1", "Imc2", "JointEntropy"],
        "glrlm": ["RunEntropy", "RunPercentage"],
        "glszm": ["ZoneEntropy", "ZonePercentage"],
    },
}


def contourlet_features(view: np.ndarray) -> dict[str, float]:
    """Paper 1: each directional band's power and irregularity."""
    bands = contourlet(255 * view, (2, 2, 2))
    features: dict[str, float] = {}
    for name, band in zip(bands.names[1:], bands[1:], strict=True):
        descriptors = time_dependent(band)
        features |= {f"{name}_{kind}": descriptors[kind] for kind in ("m0", "irregularity")}
    return features


def radiomic_features(view: np.ndarray, zone: np.ndarray) -> dict[str, float]:
    """Paper 3: grey levels and their matrices within a zone. These include paper 4's GLCM."""
    features = measure(255 * view, zone, RADIOMICS)
    return {name.removeprefix("original_"): value for name, value in features.items()}


def shearlet_features(view: np.ndarray, zones: dict[str, np.ndarray]) -> dict[str, float]:
    """Paper 4: by scale and weighted zone, how strong, how sparse and how directed edges are.

    `upright` runs from −1 for level layers to 1 for upright ones, and `concentric` from −1 for
    spokes about the view's centre to 1 for rings.
    """
    bands = shearlet(view, 3)
    double_angle = 2 * np.arctan2(*(np.indices(view.shape) - (len(view) - 1) / 2)).ravel()
    features: dict[str, float] = {}
    for scale, subbands in ((2, bands[5:13]), (3, bands[13:])):
        power = np.square(subbands).reshape(len(subbands), -1)
        total = power.sum(axis=0) + FLOOR**2
        orientation = 2 * np.pi * np.arange(len(subbands)) / len(subbands)
        upright, oblique = np.cos(orientation) @ power / total, np.sin(orientation) @ power / total
        maps = {
            "power": np.log(total),
            "directed": np.hypot(upright, oblique),
            "upright": upright,
            "concentric": upright * np.cos(double_angle) + oblique * np.sin(double_angle),
        }
        for zone, weights in zones.items():
            share = weights.ravel() / weights.sum()
            features |= {f"S{scale}_{zone}_{name}": share @ m for name, m in maps.items()}
            features[f"S{scale}_{zone}_sparse"] = np.log(share @ total) - share @ maps["power"]
    return features


def lcp_features(view: np.ndarray) -> dict[str, float]:
    """Paper 5: how common each local pattern is, and how the commoner ones are configured."""
    features: dict[str, float] = {}
    for radius in (1, 3):
        table = lcp(view, 8, radius).reshape(9, 9)
        shares = np.sqrt(table[:, 8] / (len(view) - 2 * radius) ** 2)
        features |= {f"R{radius}_code{code}_share": share for code, share in enumerate(shares)}
        features |= {f"R{radius}_code{c}_wave{k}": table[c, k] for c in (3, 4, 5) for k in (2, 4)}
    return features
