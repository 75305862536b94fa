"""A correlation r is integrated out as one more positive scale: its odds, (1 + r) / (1 − r)."""

import inspect
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from ..distributions import Conditional, Elementwise
from ..inputs.arrays import Array
from .laws import Scale


def to_odds(r: ArrayLike) -> Array:
    inside = np.clip(r, -1.0, 1.0)
    with np.errstate(divide="ignore"):
        return (1 + inside) / (1 - inside)


def from_odds(odds: ArrayLike) -> Array:
    with np.errstate(divide="ignore"):
        return np.tanh(np.log(odds) / 2)


class OddsPrior(Elementwise):
    """The odds of a correlation whose density is proportional to (1 − r²)^(a − 1)."""

    def __init__(self, a: float) -> None:
        self.a = a
        super().__init__("betaprime", a, a)

    def log_densities(self, x: ArrayLike) -> Array:
        """SciPy's is slow for the few points that a search asks for."""
        return (self.a - 1) * np.log(x) - 2 * self.a * np.log1p(x) - betaln(self.a, self.a)


class FromOdds(Elementwise):
    """The law of a correlation, from that of its odds."""

    def __init__(self, odds: Scale) -> None:
        self.odds, self.event_shape = odds, ()

    @property
    def name(self) -> str:
        return self.odds.name

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    @cached_property
    def mean(self) -> Array:
        weights, odds = self.odds.even
        return weights @ from_odds(odds)

    @cached_property
    def var(self) -> Array:
        weights, odds = self.odds.even
        return weights @ (from_odds(odds) - self.mean) ** 2

    def to_scores(self, x: Array) -> Array:
        return self.odds.to_scores(to_odds(x))

    def from_scores(self, z: Array) -> Array:
        return from_odds(self.odds.from_scores(z))

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method == "support":
            return -1.0, 1.0
        if method in ("ppf", "isf"):
            return from_odds(self.odds._call(method, *x))
        odds = to_odds(x[0])
        found = self.odds._call(method, odds)
        if method != "logpdf":
            return found
        return found + 2 * np.log1p(np.where(np.isfinite(odds), odds, 0)) - np.log(2)


def in_correlations(conditional: Conditional, name: str, odds: Collection[str]) -> Conditional:
    """The law of `name`, with a correlation wherever it had one of the variables in `odds`."""
    own, unpivot = name in odds, conditional.unpivot
    assert unpivot
    return Conditional(
        _Law(conditional.law, own, odds),
        partial(_pivot, conditional.pivot, own, odds),
        conditional.pivot_law,
        partial(_unpivot, unpivot, own, odds),
    )


def _converted(values: dict[str, Any], odds: Collection[str]) -> dict[str, Any]:
    return {name: to_odds(value) if name in odds else value for name, value in values.items()}


def _pivot(pivot: Any, own: bool, odds: Collection[str], x: Array, /, **values: Array) -> Array:
    return pivot(to_odds(x) if own else x, **_converted(values, odds))


def _unpivot(unpivot: Any, own: bool, odds: Collection[str], u: Array, /, **values: Array) -> Array:
    x = unpivot(u, **_converted(values, odds))
    return from_odds(x) if own else x


class _Law:
    def __init__(self, law: Callable[..., Any], own: bool, odds: Collection[str]) -> None:
        self._law, self._own, self._odds = law, own, odds
        self.__signature__ = inspect.signature(law)

    def __call__(self, *values: Any, **named: Any) -> Any:
        given = self.__signature__.bind(*values, **named).arguments
        law = self._law(**_converted(given, self._odds))
        return FromOdds(law) if self._own else law
