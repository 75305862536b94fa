"""A Gaussian process with a trend, a cycle and a length scale for each column, all unknown."""

from .inducing import settled, with_points
from .model import Process
from .posterior import Averaged, Priors, affordable, average, costly, modes, pilot

__all__ = [
    "Averaged",
    "Priors",
    "Process",
    "affordable",
    "average",
    "costly",
    "modes",
    "pilot",
    "settled",
    "with_points",
]
