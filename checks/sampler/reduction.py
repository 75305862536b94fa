"""The same model with fewer rows, so that a gradient costs less. The claim plays no part.

`rows` reads each likelihood's graph and `summaries` shortens its data. What they give is held to
the original near the model's start, and again at the draws of every run.
"""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.model.transform.optimization import freeze_dims_and_data
from pytensor.compile import SharedVariable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.math import Sum
from pytensor.tensor.random.basic import NormalRV

from twinbayes.analytic.distributions import Array

from ..claims import Point
from ..density.joint import Joint
from ..interpreter import interpreted
from .guards import is_random
from .rows import Graph, NotByRow, Rowwise
from .summaries import summarised

#: Fewer rows cost less than the rest of a step does.
MIN_ROWS = 100
#: A term is replaced if that divides its rows by this or more.
MIN_GAIN = 3
#: About how far, in sds, the rounding of the new rows may move the posterior.
MAX_SHIFT = 1e-3


class Reduction:
    """`model` is the one to sample. `rows` has each replaced term's rows, before and after."""

    def __init__(self, model: pm.Model) -> None:
        self.model = self._original = original = _frozen(model)
        self.rows: dict[str, tuple[int, ...]] = {}
        self._sums: dict[str, Any] = {}
        likelihoods = [*original.observed_RVs, *original.potentials]
        data = [original.rvs_to_values[rv] for rv in original.observed_RVs]
        if not _is_long([*data, *original.potentials]):
            return
        # A user's graph may fail in any way. It is then sampled whole, or `Program` refuses it.
        with suppress(Exception), interpreted():
            self._joint = joint = Joint(original)
            self._graph = Graph(joint.symbols.values(), self._evaluate)
            for variable in likelihoods:
                self._reduce(variable)
            if self._sums and self._holds_at(self._near_start()):
                self.model = self._replaced(original)
        if self.model is original:
            self.undo()

    def undo(self) -> None:
        self.model, self.rows = self._original, {}

    def suits(self, trace: xr.DataTree) -> bool:
        """Far from the posterior, a density is too large for its rounding to show."""
        if not self.rows:
            return True
        posterior = trace["posterior"]
        draws = {name: posterior[name].to_numpy() for name in self._joint.symbols}
        shape = posterior.sizes["chain"], posterior.sizes["draw"]
        some = np.unravel_index(np.linspace(0, np.prod(shape) - 1, 8).astype(int), shape)
        return self._holds_at(
            {k: x[at] for k, x in draws.items()} for at in zip(*some, strict=True)
        )

    def _holds_at(self, points: Iterable[Point]) -> bool:
        """Whether the two densities differ by no more than rounding, from point to point.

        A posterior moved by ε sds changes the log density k sds out by ε k, where it is k²/2 down.
        """
        old, new = np.array([self._both(point) for point in points], float).T
        finite = np.isfinite(old)
        if finite.sum() < 2 or (finite != np.isfinite(new)).any():
            return False
        old, new = old[finite], new[finite]
        allowed = MAX_SHIFT * np.sqrt(1 + np.ptp(old)) + 1e-11 * np.abs(old).max()
        return bool(np.ptp(new - old) <= allowed)

    @cached_property
    def _both(self) -> Any:
        old = sum(self._joint.terms[name].sum() for name in self._sums)
        return self._joint.compile([old, sum(self._sums.values())])

    def _near_start(self) -> list[Point]:
        joint, rng = self._joint, np.random.default_rng(0)
        return [joint.jittered(joint.origin, joint.symbols, rng) for _ in range(4)]

    def _evaluate(self, values: list[Any]) -> list[Array]:
        self._joint.last_failure = None
        found = self._joint.compile(values)(self._joint.origin) if values else []
        if self._joint.last_failure:
            raise NotByRow
        return found

    def _reduce(self, variable: Any) -> None:
        """A potential may have sums over the rows anywhere inside it."""
        term = self._joint.terms[variable.name]
        if is_random([term]):
            return
        total, swaps, rows = term.sum(), {}, []
        for value in ancestors([total]):
            if total not in swaps and _is_total(value):
                with suppress(NotByRow):
                    summand = value.owner.inputs[0]
                    swaps[value], *counts = self._sum(summand, variable if value is total else None)
                    rows.append(counts)
        if swaps:
            self._sums[variable.name] = (
                swaps[total] if total in swaps else graph_replace(total, swaps, strict=False)
            )
            self.rows[variable.name] = tuple(max(rows))

    def _sum(self, term: Any, variable: Any) -> tuple[Any, int, int]:
        """The term's sum on fewer rows, and its rows before and after."""
        if not (term.ndim and self._graph.moves(term)):
            raise NotByRow
        (shape,) = self._evaluate([term.shape])
        count, axis = int(shape.max()), int(shape.argmax())
        if count < MIN_ROWS:
            raise NotByRow
        parts = self._weighted(variable, count) if term.ndim == 1 else None
        found = [self._weighted_sum(*part, axis) for part in parts or [(term, np.ones(count))]]
        return pt.add(*(each for each, _ in found)), count, max(rows for _, rows in found)

    def _weighted(self, variable: Any, count: int) -> list[tuple[Any, Array]] | None:
        """A normal whose sd has a known factor in each row: weighted squares, and the rest."""
        joint = self._joint
        if variable not in joint.model.observed_RVs or not isinstance(variable.owner.op, NormalRV):
            return None
        y, mean, sd = joint.in_symbols([variable, *variable.owner.op.dist_params(variable.owner)])
        unit, known = self._graph.factored(sd)
        if all(known.broadcastable):
            return None
        with np.errstate(all="ignore"):
            (sizes,) = self._evaluate([known])
            weights = sizes.astype(float) ** -2
        if sizes.shape != (count,) or not ((sizes > 0) & np.isfinite(weights)).all():
            return None
        rest = pm.logp(pm.Normal.dist(0, unit), np.float64(0)) - np.log(sizes, dtype=float)
        return [(-(((y - mean) / unit) ** 2) / 2, weights), (rest, np.ones(count))]

    def _weighted_sum(self, term: Any, weights: Array, axis: int) -> tuple[Any, int]:
        rowwise = Rowwise(self._graph, term, axis, len(weights))
        most = len(weights) // MIN_GAIN
        found = summarised(rowwise.columns, rowwise.keys, rowwise.degree, weights, most)
        if found is None or not rowwise.columns:
            raise NotByRow
        columns, weights = found
        short = rowwise.on(columns)
        return (short * weights.reshape(-1, *[1] * (short.ndim - 1))).sum(), len(weights)

    def _replaced(self, original: pm.Model) -> pm.Model:
        """The same variables. A potential stands in for the terms that were reduced."""
        variables = {self._joint.symbols[rv.name]: rv for rv in original.free_RVs}
        total = graph_replace(pt.as_tensor(sum(self._sums.values())), variables, strict=False)
        total.name = "reduced rows"
        observed, potentials = (
            [each for each in variables if each.name not in self._sums]
            for variables in (original.observed_RVs, original.potentials)
        )
        view = object.__new__(pm.Model)
        vars(view).update(vars(original), observed_RVs=observed, potentials=[*potentials, total])
        return view


def _frozen(model: pm.Model) -> pm.Model:
    """With data as constants, what depends on them alone is computed once, not at every step."""
    if model.parent or not model.data_vars:
        return model
    try:
        with interpreted(), warnings.catch_warnings(action="ignore"):
            frozen = freeze_dims_and_data(model)
            frozen.logp()
        return frozen
    except NotImplementedError, ValueError:  # a symbolic initval, or data of unfit shapes
        return model


def _is_total(value: Any) -> bool:
    return bool(value.owner) and isinstance(value.owner.op, Sum) and not value.ndim


def _is_long(graphs: list[Any]) -> bool:
    leaves = (
        leaf.get_value(borrow=True)
        if isinstance(leaf, SharedVariable)
        else getattr(leaf, "data", 0)
        for leaf in graph_inputs(graphs)
    )
    return any(max(getattr(leaf, "shape", ()), default=0) >= MIN_ROWS for leaf in leaves)
