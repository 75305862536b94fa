"""A PyMC model's log density, as plain functions of its variables in their own units."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import CheckParameterValue, replace_rvs_by_values
from pytensor.graph.traversal import ancestors

from twinbayes.analytic.distributions import Array

from ..claims import Point
from ..interpreter import Interpreter, interpreted
from ..subjects import Subject
from .chart import Chart, plain
from .vectorised import Points, Vectorised


class Joint:
    """log p(θ, y), without the Jacobians of PyMC's transforms. A `Point` holds every free θ.

    With `any_data`, it holds y as well.
    """

    def __init__(self, model: pm.Model, any_data: bool = False) -> None:
        self.model, free = model, model.basic_RVs if any_data else model.free_RVs
        self.symbols = {rv.name: rv.type(name=rv.name) for rv in free}
        self.discrete = {name for name, x in self.symbols.items() if not x.dtype.startswith("f")}
        self._values = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self._values |= {rv: self.symbols[rv.name] for rv in free}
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
        self.prior = cache(lambda name: self.compile([self.terms[name]]))
        self.subjects: dict[str, Subject] = {}
        #: The ends that were last found for discrete variables, which are the first to try.
        self.ranges: dict[tuple[tuple[str, ...], float], float] = {}
        self._replica = 0
        self.last_failure: Exception | None = None

    def in_symbols(self, variables: Sequence[Any]) -> list[Any]:
        return replace_rvs_by_values(variables, rvs_to_values=self._values) if variables else []

    def define(self, subjects: Iterable[Subject | None]) -> None:
        """Make these into variables, like the model's own deterministics."""
        self.subjects |= {each.name: each for each in subjects if each}

    def _graph(self, name: str) -> Any:
        if name in self.symbols:
            return plain(self.symbols[name])
        if subject := self.subjects.get(name):
            return subject.of({each: self.graph(each) for each in subject.variables}, pt, 0)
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
    def _narrowed(self) -> list[Any]:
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
        return list(terms.values())

    @cached_property
    def _terms_at(self) -> Callable[..., list[Array]]:
        return self.compile(self._narrowed)

    @cached_property
    def _vectorised(self) -> Vectorised:
        return Vectorised(self.symbols, self._narrowed, self._terms_at)

    def term_sums(self, points: Points) -> Array:
        """A row for each point, and a column for each term."""
        return self._vectorised(points, self._replica)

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

    def normal_sd(self, name: str, point: Point) -> float | None:
        """Of a `pm.Normal` variable whose entries share one."""
        node = self.model[name].owner
        if not isinstance(node.op, pt.random.basic.NormalRV):
            return None
        (sd,) = self.compile(self.in_symbols(node.op.dist_params(node)[-1:]))(point)
        return float(sd.flat[0]) if np.ptp(sd) == 0 else None

    def value(self, name: str, point: Point) -> Array:
        if subject := self.subjects.get(name):
            values = {each: self.value(each, point) for each in subject.variables}
            return np.asarray(subject.of(values, np, 0))
        return point[name] if name in self.symbols else self._output(name)(point)[0]

    @cached_property
    def data(self) -> Point:
        """The observed values, and those of each `pm.Data`."""
        observed = {rv.name: plain(self.model.rvs_to_values[rv]) for rv in self.model.observed_RVs}
        graphs = observed | {each.name: plain(each) for each in self.model.data_vars}
        return dict(zip(graphs, Interpreter([], list(graphs.values()), False)([]), strict=True))

    def as_values(self, given: Mapping[str, Any]) -> Point:
        """Free variables' values as a user gave them."""
        kinds = {name: int if name in self.discrete else float for name in given}
        return {n: np.asarray(x, kinds[n]).reshape(self.origin[n].shape) for n, x in given.items()}

    def example(self, name: str) -> Array:
        return self.value(name, self.origin)[()]

    def sources(self, names: Iterable[str]) -> set[str]:
        """The free variables that these variables are computed from."""
        return self._used_by([self.graph(name) for name in names])

    def _used_by(self, graphs: list[Any]) -> set[str]:
        used = set(ancestors(graphs))
        return {name for name, symbol in self.symbols.items() if symbol in used}

    @cached_property
    def scopes(self) -> dict[str, set[str]]:
        """The free variables in each term."""
        return {name: self._used_by([term]) for name, term in self.terms.items()}

    def terms_of(self, names: set[str]) -> list[Any]:
        """The terms that these variables appear in. For all of them, the constant terms too."""
        scoped, whole = (
            zip(self.terms.values(), self.scopes.values(), strict=True),
            len(self.symbols),
        )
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
        return set().union(*(scope for scope in self.scopes.values() if scope & names)) - names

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
    def whole(self) -> Chart:
        """Of the continuous variables."""
        return self.chart(self.ordered(set(self.symbols) - self.discrete))

    @cached_property
    def origin(self) -> Point:
        """PyMC's starting point."""
        blank = {name: np.zeros([n or 1 for n in s.type.shape]) for name, s in self.symbols.items()}
        blank |= {name: self.start[name] for name in self.discrete}
        return self.whole.point(blank, self.whole.start)

    def jittered(self, point: Point, names: Iterable[str], rng: Any, size: float = 1.0) -> Point:
        """`point` with these variables at random valid values near PyMC's start, if continuous."""
        if not (own := self.ordered(set(names) - self.discrete)):
            return point
        chart = self.chart(own)
        reach = size * np.maximum(1, 0.1 * np.abs(chart.start))
        return chart.point(point, chart.start + reach * rng.uniform(-1, 1, chart.size))
