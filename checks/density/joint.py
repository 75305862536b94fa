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
from pymc.logprob.utils import CheckParameterValue, replace_rvs_by_values
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.traversal import ancestors

from twinbayes.analytic.distributions import Array

from ..claims import Point
from ..interpreter import Interpreter, interpreted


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
        #: Each variable's and each potential's share of the log density, entry by entry.
        self.terms = {
            variable.name: plain(term)
            for variable, term in zip(model.basic_RVs + model.potentials, terms, strict=True)
        }
        self.start = {rv.name: start[model.rvs_to_values[rv].name] for rv in model.free_RVs}
        self.graph = cache(self._graph)
        self.chart = cache(lambda own: Chart(self, own))
        self._output = cache(lambda name: self.compile([self.graph(name)]))
        self._stacks: dict[str, Sequence[str]] = {}
        self._replica = 0
        self.last_failure: Exception | None = None

    def in_symbols(self, variables: Sequence[Any]) -> list[Any]:
        return replace_rvs_by_values(variables, rvs_to_values=self._values) if variables else []

    def define_stack(self, name: str, members: Sequence[str]) -> None:
        """Make `name` a variable: the entries of `members`, end to end."""
        self._stacks[name] = members

    def _graph(self, name: str) -> Any:
        if name in self.symbols:
            return plain(self.symbols[name])
        if name in self._stacks:
            return pt.concatenate([self.graph(member).ravel() for member in self._stacks[name]])
        return plain(self.in_symbols([self.model[name]])[0])

    def compile(self, outputs: list[Any], extra: Sequence[Any] = ()) -> Callable[..., list[Array]]:
        """A function of a point, and then of the `extra` inputs. It gives NaN where it fails."""
        interpreter = Interpreter([*self.symbols.values(), *extra], outputs)
        types = [(name, symbol.dtype) for name, symbol in self.symbols.items()]

        def call(point: Point, *more: Array) -> list[Array]:
            with np.errstate(all="ignore"):
                values = [np.asarray(point[name], dtype) for name, dtype in types]
                try:
                    return interpreter([*values, *more], self._replica)
                except (ArithmeticError, AssertionError, IndexError, ValueError) as error:
                    self.last_failure = error
                    return [np.array(np.nan)] * len(outputs)

        return call

    @contextmanager
    def shaken(self, replica: int) -> Iterator[None]:
        """Within this, every function of the model rounds in another way (1 to 7)."""
        self._replica = replica
        try:
            yield
        finally:
            self._replica = 0

    @cached_property
    def _terms_at(self) -> Callable[..., list[Array]]:
        # A transform can narrow the support, as an ordering does, without the density knowing.
        terms = dict(self.terms)
        for rv in self.model.free_RVs:
            if (transform := self.model.rvs_to_transforms[rv]) is not None:
                x, inputs = self.symbols[rv.name], self.in_symbols(rv.owner.inputs)
                # The round trip rounds at the size of the bounds, which shows where u = 0 lands.
                u = transform.forward(x, *inputs)
                back, home = (plain(transform.backward(v, *inputs)) for v in (u, 0 * u))
                size = pt.abs(plain(x)).max() + pt.abs(home)
                kept = pt.abs(back - plain(x)) <= 1e-5 * size
                if terms[rv.name].ndim != kept.ndim:
                    kept = kept.all()
                terms[rv.name] = pt.where(kept, terms[rv.name], -np.inf)
        return self.compile(list(terms.values()))

    def pointwise(self, point: Point) -> dict[str, Array]:
        return dict(zip(self.terms, self._terms_at(point), strict=True))

    def log_density(self, point: Point) -> float:
        """NaN only where no term rules the point out."""
        sums = [float(np.add.reduce(term, None, float)) for term in self._terms_at(point)]
        return -np.inf if -np.inf in sums else sum(sums)

    def log_prior(self, name: str, point: Point) -> float:
        return float(self.pointwise(point)[name].sum())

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
        return self._used_by([self.graph(name) for name in names])

    def _used_by(self, graphs: list[Any]) -> set[str]:
        used = set(ancestors(graphs))
        return {name for name, symbol in self.symbols.items() if symbol in used}

    @cached_property
    def _scopes(self) -> list[set[str]]:
        return [self._used_by([term]) for term in self.terms.values()]

    def terms_of(self, names: set[str]) -> list[Any]:
        """The terms that these variables appear in. For all of them, the constant terms too."""
        scoped, whole = zip(self.terms.values(), self._scopes, strict=True), len(self.symbols)
        return [term for term, scope in scoped if scope & names or len(names) == whole]

    def is_constrained(self, names: Iterable[str]) -> bool:
        """Whether a potential compares these variables with something, outside PyMC's own laws."""
        graphs = [self.terms[potential.name] for potential in self.model.potentials]
        laws = [
            v for v in ancestors(graphs) if v.owner and isinstance(v.owner.op, CheckParameterValue)
        ]
        tests = [v for v in ancestors(graphs, laws) if getattr(v.type, "dtype", "") == "bool"]
        return not self._used_by(tests).isdisjoint(names)

    def neighbours(self, names: set[str]) -> set[str]:
        """The other free variables that share a term of the density with one of these."""
        return set().union(*(scope for scope in self._scopes if scope & names)) - names

    def tied_to(self, names: set[str], held: set[str]) -> set[str]:
        """The other free variables that a path of terms joins to these, without crossing `held`."""
        reached = set(names)
        while more := self.neighbours(reached) - held:
            reached |= more
        return reached - names

    def ordered(self, names: Iterable[str]) -> tuple[str, ...]:
        chosen = set(names)
        return tuple(name for name in self.symbols if name in chosen)

    def dimension(self, names: Iterable[str]) -> int:
        """Degrees of freedom: a simplex has one fewer than its entries."""
        return sum(self.start[name].size for name in names)

    @property
    def whole(self) -> "Chart":
        return self.chart(tuple(self.symbols))

    @cached_property
    def origin(self) -> Point:
        """PyMC's starting point."""
        blank = {name: np.zeros([n or 1 for n in s.type.shape]) for name, s in self.symbols.items()}
        return self.whole.point(blank, self.whole.start)

    def jittered(self, point: Point, names: Iterable[str], rng: Any, size: float = 1.0) -> Point:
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
        joint, parts = self.joint, []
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
