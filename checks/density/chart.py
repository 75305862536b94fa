"""Unconstrained coordinates for some of a model's variables."""

from collections.abc import Callable
from functools import cache, cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace, vectorize_graph

from twinbayes.analytic.distributions import Array

from ..claims import Point
from ..interpreter import interpreted

if TYPE_CHECKING:
    from .joint import Joint


class Chart:
    """Some free variables as one unconstrained vector u, with the others held at a point."""

    def __init__(self, joint: Joint, own: tuple[str, ...]) -> None:
        self.joint, self.own = joint, own
        self.start = np.concatenate([[], *(joint.start[name].ravel() for name in own)])
        self.size, self.u = len(self.start), pt.dvector("u")
        #: Where each variable lies in u.
        self.places: dict[str, range] = {}
        self._swaps: dict[Any, Any] = {}
        self._log_jacobian, at = pt.zeros((), "float64"), 0
        for name in own:
            rv, shape = joint.model[name], joint.start[name].shape
            self.places[name] = place = range(at, at := at + prod(shape))
            value = self.u[place.start : place.stop].reshape(shape).astype(rv.dtype)
            if dims := getattr(joint.model.rvs_to_values[rv], "dims", None):
                value = pytensor.xtensor.as_xtensor(value, dims)
            if (transform := joint.model.rvs_to_transforms[rv]) is not None:
                inputs = self._in_u(joint.in_symbols(rv.owner.inputs))
                self._log_jacobian += plain(transform.log_jac_det(value, *inputs)).sum()
                value = transform.backward(value, *inputs).astype(rv.dtype)
            self._swaps[joint.symbols[name]] = joint.symbols[name].type.filter_variable(value)
        self.output = cache(lambda name: self._compile(self._in_u([joint.graph(name)])))
        self.pullback = cache(self._pullback)

    def _in_u(self, graphs: list[Any]) -> list[Any]:
        return graph_replace(graphs, self._swaps, strict=False) if self._swaps else graphs

    def _compile(self, outputs: list[Any], *extra: Any) -> Callable[..., list[Array]]:
        return self.joint.compile(outputs, [self.u, *extra])

    @cached_property
    def _point(self) -> Callable[..., list[Array]]:
        return self._compile([*map(plain, self._swaps.values()), self._log_jacobian])

    def point(self, held: Point, u: Array) -> Point:
        return self.point_and_log_jacobian(held, u)[0]

    def point_and_log_jacobian(self, held: Point, u: Array) -> tuple[Point, float]:
        *values, log_jacobian = self._point(held, u)
        return held | dict(zip(self.own, values, strict=True)), float(log_jacobian)

    @cached_property
    def _coordinates(self) -> Callable[..., list[Array]]:
        joint, parts = self.joint, [pt.zeros(0)]
        for name in self.own:
            rv, x = joint.model[name], joint.symbols[name]
            if (transform := joint.model.rvs_to_transforms[rv]) is not None:
                x = transform.forward(x, *joint.in_symbols(rv.owner.inputs))
            parts.append(plain(x).ravel())
        return joint.compile([pt.concatenate(parts)])

    def coordinates(self, point: Point) -> Array:
        return np.broadcast_to(self._coordinates(point)[0], self.size).astype(float)

    @cached_property
    def value_and_gradient(self) -> Callable[..., list[Array]]:
        """Of the log density in u. Unless u is all there is, the terms without it are left out."""
        total = sum(term.sum() for term in self.joint.terms_of(set(self.own)))
        density = self._in_u([total])[0] + self._log_jacobian
        with interpreted():
            density = pytensor.graph.rewrite_graph(
                density, include=("canonicalize", "stabilize"), exclude=("constant_folding",)
            )
        return self._compile([density, pt.grad(density, self.u, disconnected_inputs="ignore")])

    def _pullback(self, name: str) -> Callable[..., list[Array]]:
        """(point, u, rows) → the gradient in u of row · variable, for each of the rows."""
        row, rows = pt.dvector("row"), pt.dmatrix("rows")
        total = self._in_u([self.joint.graph(name)])[0].ravel() @ row
        gradient = pt.grad(total, self.u, disconnected_inputs="ignore")
        return self._compile([vectorize_graph(gradient, {row: rows})], rows)


def plain(variable: Any) -> Any:
    return pt.as_tensor(variable, allow_xtensor_conversion=True)
