"""A Gaussian process with a trend, a cycle and a length scale for each column, all unknown."""

from .inducing import settled, with_points
from .model import Process
from .posterior import Averaged, Priors, affordable, average, costly, pilot

__all__ = [
    "Averaged",
    "Priors",
    "Process",
    "affordable",
    "average",
    "costly",
    "pilot",
    "settled",
    "with_points",
]
