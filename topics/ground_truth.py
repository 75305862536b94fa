"""An example as a test for a sampler: a flat log density, the map back, and the exact answer."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.pytensorf import join_nonshared_inputs

from twinbayes.analytic import Posterior


class Target:
    """A model's density over `size` unconstrained numbers, with the transforms' Jacobians.

    Sample it any way you like, then call `tb.check_draws(target.constrain(draws), target.exact)`.
    """

    def __init__(self, model: pm.Model, exact: Posterior) -> None:
        self.model, self.exact = model, exact
        start = model.initial_point(random_seed=0)
        start = {value.name: start[value.name] for value in model.value_vars}
        #: PyMC's own start, which knows nothing of the exact answer.
        self.initial_point = np.concatenate([np.ravel(value) for value in start.values()])
        self.size = len(self.initial_point)
        graphs = [model.logp(), *model.replace_rvs_by_values([model[name] for name in exact])]
        (self._logp, *self._values), self._x = join_nonshared_inputs(
            start, graphs, model.value_vars
        )

    def _compile(self, outputs: Any) -> Any:
        return pm.compile([self._x], outputs, on_unused_input="ignore")

    @cached_property
    def _density(self) -> Any:
        return self._compile(self._logp)

    @cached_property
    def _both(self) -> Any:
        logp = pm.pytensorf.rewrite_pregrad(self._logp)
        return self._compile([logp, pt.grad(logp, self._x)])

    @cached_property
    def _back(self) -> Any:
        return self._compile(self._values)

    def _point(self, x: ArrayLike) -> np.ndarray:
        point = np.array(x, float)
        if point.shape != (self.size,):
            raise ValueError(f"x must have shape ({self.size},), but has shape {point.shape}")
        return point

    def log_density(self, x: ArrayLike) -> float:
        """−inf where it cannot be computed, so that a wild proposal is rejected."""
        found = float(self._density(self._point(x)))
        return found if found < np.inf else -np.inf

    def gradient(self, x: ArrayLike) -> np.ndarray:
        return self.value_and_gradient(x)[1]

    def value_and_gradient(self, x: ArrayLike) -> tuple[float, np.ndarray]:
        value, gradient = self._both(self._point(x))
        return float(value) if value < np.inf else -np.inf, gradient

    def jax_log_density(self) -> Callable[[Any], Any]:
        """The same function for NumPyro or BlackJAX to trace. It turns on JAX's 64 bits."""
        from pymc.sampling.jax import get_jaxified_graph

        function = get_jaxified_graph([self._x], [self._logp])
        return lambda x: function(x)[0]

    def constrain(self, draws: ArrayLike) -> dict[str, np.ndarray]:
        """From points along the last axis, as in (chain, draw, size), to `exact`'s variables."""
        points = np.array(draws, float)
        if points.shape[-1:] != (self.size,) or not points.size:
            raise ValueError(
                f"draws must end in an axis of {self.size} numbers, but has shape {points.shape}"
            )
        columns = zip(*map(self._back, points.reshape(-1, self.size)), strict=True)
        return {
            name: np.reshape(column, points.shape[:-1] + np.shape(column[0]))
            for name, column in zip(self.exact, columns, strict=True)
        }

    def __repr__(self) -> str:
        return f"Target({', '.join(self.exact)}; {self.size} unconstrained numbers)"
