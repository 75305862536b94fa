"""Integrate a few unknown positive scales out of a model whose evidence is known given them."""

from .integral import Scales, half_normal, integrate, log_normal
from .posterior import ScalesPosterior, prediction

__all__ = ["Scales", "ScalesPosterior", "half_normal", "integrate", "log_normal", "prediction"]
