"""Standard laws that are cut to an interval, or that hold for a variable's square."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs.arrays import numbers, positive
from .elementwise import Elementwise, Gamma, InverseGamma


class TruncatedNormal(Elementwise):
    """A normal with this `loc` and `scale`, kept between two bounds in the variable's own units."""

    def __init__(
        self,
        loc: ArrayLike,
        scale: ArrayLike,
        *,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
    ) -> None:
        self.loc, self.scale = numbers("loc", loc)[()], positive("scale", scale)[()]
        self.lower, self.upper = np.asarray(lower, float)[()], np.asarray(upper, float)[()]
        if not np.all(self.lower < self.upper):
            raise ValueError("lower must be below upper")
        a, b = ((edge - self.loc) / self.scale for edge in (self.lower, self.upper))
        super().__init__("truncnorm", a, b, loc=self.loc, scale=self.scale)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"loc": self.loc, "scale": self.scale, "lower": self.lower, "upper": self.upper}

    def _call(self, method: str, *x: ArrayLike) -> Any:
        return (self.lower, self.upper) if method == "support" else super()._call(method, *x)


class SquareRoot(Elementwise):
    """The law of an sd whose `square`, the variance, is gamma or inverse gamma."""

    def __init__(self, square: Gamma | InverseGamma) -> None:
        self.square = square
        power, unit = (2, 1 / square.rate) if isinstance(square, Gamma) else (-2, square.scale)
        super().__init__("gengamma", square.shape, power, scale=np.sqrt(unit))

    @property
    def name(self) -> str:
        return f"√{self.square.name}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.square.parameters
