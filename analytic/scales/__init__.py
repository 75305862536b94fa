"""Integrate a few unknown positive scales out of a model whose evidence is known given them."""

from .integral import Scales, integrate
from .posterior import ScalesPosterior, prediction
from .priors import half_normal, log_normal

__all__ = ["Scales", "ScalesPosterior", "half_normal", "integrate", "log_normal", "prediction"]
