"""A graph's values without machine code, to hold the machine code to."""

from collections.abc import Sequence

import numpy as np
from pytensor import config
from pytensor.graph.fg import FunctionGraph
from pytensor.link.basic import PerformLinker

from twinbayes.analytic.distributions import Array


class Interpreter:
    """Gives the graph's outputs at a position, joined into one vector."""

    def __init__(self, graph: FunctionGraph, data: list[np.ndarray]) -> None:
        self.graph, self.data = graph, data

    def __call__(self, position: Array) -> Array:
        return self._evaluate([position, *self.data])

    def confirms(self, position: Array, found: Array, expected: Array) -> bool:
        """Whether `found` is `expected`, the value at `position`, but for rounding.

        A compiler reorders sums, which moves a result about as much as a nudge to the last digits
        of the inputs does. So the allowance follows each entry's own cancellation.
        """
        steps = (value for node in self.graph.apply_nodes for value in node.outputs)
        single = any(getattr(value, "dtype", None) == "float32" for value in steps)
        allowed = np.zeros(len(expected))
        rng = np.random.default_rng(0)
        for _ in range(4):
            if np.isclose(found, expected, 1e-4 if single else 1e-9, allowed, True).all():
                return True
            try:
                nudged = self._evaluate([_nudge(x, rng) for x in [position, *self.data]])
            except Exception:  # a nudged covariance, say, may have no factor
                continue
            with np.errstate(invalid="ignore"):
                moved = np.nan_to_num(np.abs(nudged - expected), posinf=0)
            allowed = np.maximum(allowed, 100 * moved)
        return False

    def _evaluate(self, values: Sequence[np.ndarray]) -> Array:
        # Operations with a graph inside them compile it in the default mode.
        with config.change_flags(cxx="", mode="FAST_COMPILE"), np.errstate(all="ignore"):
            run, inputs, outputs = PerformLinker().accept(self.graph).make_thunk()
            for slot, value in zip(inputs, values, strict=True):
                slot.storage[0] = value
            run()
        return np.concatenate([np.ravel(slot.storage[0]) for slot in outputs], dtype=float)


def _nudge(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if x.dtype.kind != "f":
        return x
    return np.asarray(x * (1 + 4 * np.finfo(x.dtype).eps * rng.normal(size=x.shape)), x.dtype)
