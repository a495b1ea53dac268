"""The features of the `fusion` method."""

from bclab.features.fusion.extract import FusionFeatures

__all__ = ["FusionFeatures"]
