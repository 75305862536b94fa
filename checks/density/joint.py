"""A PyMC model's log density, as plain functions of its variables in their own units."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

from twinbayes.analytic.distributions import Array

from ..claims import Point

# A few hundred evaluations never repay a compiler's seconds.
_MODE = pytensor.Mode("py", "fast_compile").including("stabilize")


@contextmanager
def interpreted() -> Iterator[None]:
    """Keep PyTensor from calling a C compiler, which it otherwise does to fold constants."""
    with pytensor.config.change_flags(cxx=""):
        yield


class Joint:
    """log p(θ, y), without the Jacobians of PyMC's transforms. A `Point` holds every free θ."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.symbols = {rv.name: rv.type(name=rv.name) for rv in model.free_RVs}
        self._values = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self._values |= {rv: self.symbols[rv.name] for rv in model.free_RVs}
        with interpreted():
            start = model.initial_point(random_seed=0)
            terms = transformed_conditional_logp(
                model.basic_RVs, rvs_to_values=self._values, rvs_to_transforms={}, jacobian=False
            )
        terms += self.in_symbols(model.potentials)
        self._terms = {
            variable.name: _plain(term).sum()
            for variable, term in zip(model.basic_RVs + model.potentials, terms, strict=True)
        }
        self.log_density_graph = sum(self._terms.values())
        self.start = {rv.name: start[model.rvs_to_values[rv].name] for rv in model.free_RVs}
        self.graph = cache(self._graph)
        self.chart = cache(self._chart)
        self._output = cache(lambda name: self.compile([self.graph(name)]))
        self._prior = cache(lambda name: self.compile([self._terms[name]]))

    def in_symbols(self, variables: Sequence[Any]) -> list[Any]:
        return replace_rvs_by_values(variables, rvs_to_values=self._values) if variables else []

    def _graph(self, name: str) -> Any:
        if name in self.symbols:
            return _plain(self.symbols[name])
        return _plain(self.in_symbols([self.model[name]])[0])

    def _chart(self, own: tuple[str, ...]) -> "Chart":
        return Chart(self, own)

    def compile(self, outputs: list[Any], extra: Sequence[Any] = ()) -> Callable[..., list[Array]]:
        """A function of a point, and then of the `extra` inputs. It gives NaN where it fails."""
        with interpreted():
            function = pm.compile(
                [*self.symbols.values(), *extra], outputs, mode=_MODE, on_unused_input="ignore"
            )
        types = [(name, symbol.dtype) for name, symbol in self.symbols.items()]
        function.trust_input = True

        def call(point: Point, *more: Array) -> list[Array]:
            with np.errstate(all="ignore"):
                try:
                    return function(*(np.asarray(point[n], dtype) for n, dtype in types), *more)
                except (np.linalg.LinAlgError, FloatingPointError, OverflowError):
                    return [np.array(np.nan)] * len(outputs)

        return call

    @cached_property
    def _log_density(self) -> Callable[..., list[Array]]:
        # A transform can narrow the support, as an ordering does, without the density knowing.
        allowed = []
        for rv in self.model.free_RVs:
            if (transform := self.model.rvs_to_transforms[rv]) is not None:
                x, inputs = self.symbols[rv.name], self.in_symbols(rv.owner.inputs)
                back = _plain(transform.backward(transform.forward(x, *inputs), *inputs))
                allowed.append((pt.abs(back - _plain(x)) <= 1e-6 * (1 + pt.abs(back).max())).all())
        return self.compile([self.log_density_graph, *allowed])

    def log_density(self, point: Point) -> float:
        value, *allowed = self._log_density(point)
        return float(value) if all(allowed) else -np.inf

    def log_prior(self, name: str, point: Point) -> float:
        return float(self._prior(name)(point)[0])

    def prior_cov(self, name: str, point: Point) -> Array | None:
        """Of a `pm.MvNormal` variable."""
        node = self.model[name].owner
        if not isinstance(node.op, pt.random.basic.MvNormalRV):
            return None
        return self.compile(self.in_symbols(node.op.dist_params(node)[-1:]))(point)[0]

    def value(self, name: str, point: Point) -> Array:
        return point[name] if name in self.symbols else self._output(name)(point)[0]

    def example(self, name: str) -> Array:
        return self.value(name, self.origin)[()]

    def sources(self, names: Iterable[str]) -> set[str]:
        """The free variables that these variables are computed from."""
        used = set(ancestors([self.graph(name) for name in names]))
        return {name for name, symbol in self.symbols.items() if symbol in used}

    def neighbours(self, name: str) -> tuple[str, ...]:
        """The other free variables that share a term of the density with this one."""
        terms = (set(ancestors([term])) for term in self._terms.values())
        shared = set().union(*(used for used in terms if self.symbols[name] in used))
        return tuple(n for n, symbol in self.symbols.items() if symbol in shared and n != name)

    def ordered(self, names: Iterable[str]) -> tuple[str, ...]:
        chosen = set(names)
        return tuple(name for name in self.symbols if name in chosen)

    def dimension(self, names: Iterable[str]) -> int:
        """Degrees of freedom: a simplex has one fewer than its entries."""
        return sum(self.start[name].size for name in names)

    @cached_property
    def origin(self) -> Point:
        """PyMC's starting point."""
        chart = self.chart(self.ordered(self.symbols))
        blank = {name: np.zeros([n or 1 for n in s.type.shape]) for name, s in self.symbols.items()}
        return chart.point(blank, chart.start)

    def jiggled(self, point: Point, names: Iterable[str], rng: Any, size: float = 1.0) -> Point:
        """`point` with these variables at random valid values near PyMC's start."""
        if not (own := self.ordered(names)):
            return point
        chart = self.chart(own)
        reach = size * np.maximum(1, 0.1 * np.abs(chart.start))
        return chart.point(point, chart.start + reach * rng.uniform(-1, 1, chart.size))


class Chart:
    """Some free variables as one unconstrained vector u, with the others held at a point."""

    def __init__(self, joint: Joint, own: tuple[str, ...]) -> None:
        self.joint, self.own = joint, own
        self.start = np.concatenate([joint.start[name].ravel() for name in own]).astype(float)
        self.size, self.u = len(self.start), pt.dvector("u")
        self._swaps: dict[Any, Any] = {}
        self._log_jacobian, at = pt.zeros((), "float64"), 0
        for name in own:
            rv, shape = joint.model[name], joint.start[name].shape
            value = self.u[at : (at := at + prod(shape))].reshape(shape).astype(rv.dtype)
            if dims := getattr(joint.model.rvs_to_values[rv], "dims", None):
                value = pytensor.xtensor.as_xtensor(value, dims)
            if (transform := joint.model.rvs_to_transforms[rv]) is not None:
                inputs = self._in_u(joint.in_symbols(rv.owner.inputs))
                self._log_jacobian += _plain(transform.log_jac_det(value, *inputs)).sum()
                value = transform.backward(value, *inputs)
            self._swaps[joint.symbols[name]] = joint.symbols[name].type.filter_variable(value)
        self.output = cache(lambda name: self._compile(self._in_u([joint.graph(name)])))
        self.pullback = cache(self._pullback)

    def _in_u(self, graphs: list[Any]) -> list[Any]:
        return graph_replace(graphs, self._swaps, strict=False) if self._swaps else graphs

    def _compile(self, outputs: list[Any], *extra: Any) -> Callable[..., list[Array]]:
        return self.joint.compile(outputs, [self.u, *extra])

    @cached_property
    def _point(self) -> Callable[..., list[Array]]:
        return self._compile([*map(_plain, self._swaps.values()), self._log_jacobian])

    def point(self, held: Point, u: Array) -> Point:
        return held | dict(zip(self.own, self._point(held, u)[:-1], strict=True))

    def log_jacobian(self, held: Point, u: Array) -> float:
        return float(self._point(held, u)[-1])

    @cached_property
    def value_and_gradient(self) -> Callable[..., list[Array]]:
        """Of the log density in u."""
        density = self._in_u([self.joint.log_density_graph])[0] + self._log_jacobian
        with interpreted():
            density = pytensor.graph.rewrite_graph(density, include=("canonicalize", "stabilize"))
        return self._compile([density, pt.grad(density, self.u, disconnected_inputs="ignore")])

    def _pullback(self, name: str) -> Callable[..., list[Array]]:
        """(point, u, weights) → the gradient in u of weights · variable."""
        weights = pt.dvector("weights")
        total = self._in_u([self.joint.graph(name)])[0].ravel() @ weights
        return self._compile([pt.grad(total, self.u, disconnected_inputs="ignore")], weights)


def _plain(variable: Any) -> Any:
    return pt.as_tensor(variable, allow_xtensor_conversion=True)
