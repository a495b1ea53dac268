"""The features of the `fusion` method."""

from bclab.features.fusion.extract import FAMILIES, FusionFeatures

__all__ = ["FAMILIES", "FusionFeatures"]
