"""A DataFrame in, an answer out: `tb.fit.regression(data, target="y")`, and six more kinds.

docs/own-data.md is the manual. Each kind loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base import Fit as Fit
    from .kinds.classifier import classifier as classifier
    from .kinds.gaussian import gaussian as gaussian
    from .kinds.gp import gp as gp
    from .kinds.kalman import kalman as kalman
    from .kinds.proportion import proportion as proportion
    from .kinds.rate import rate as rate
    from .kinds.regression import regression as regression

_HOMES = {
    "Fit": "base",
    "classifier": "kinds.classifier",
    "gaussian": "kinds.gaussian",
    "gp": "kinds.gp",
    "kalman": "kinds.kalman",
    "proportion": "kinds.proportion",
    "rate": "kinds.rate",
    "regression": "kinds.regression",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
