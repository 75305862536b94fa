"""The upper end of a uniform law.

    upper ~ Pareto(a, m)        yᵢ ~ Uniform(0, upper)

With M = max(m, max y), the evidence is a mᵃ / ((a + n) Mᵃ⁺ⁿ).
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate
from .distributions.heavy_tails import Pareto, UniformPareto
from .distributions.observed import observes
from .inputs import arrays as check


def formula(y: np.ndarray, prior_shape: float, prior_minimum: float) -> tuple:
    """The shape and minimum of the upper end's Pareto law."""
    return prior_shape + len(y), np.max(y, initial=prior_minimum)


@observes("y")
def posterior(*, y: ArrayLike, prior_shape: float, prior_minimum: float) -> UpperEndPosterior:
    """The law of `upper`."""
    values = check.positive("y", check.vector("y", y), or_zero=True)
    a = check.positive_scalar("prior_shape", prior_shape)
    m = check.positive_scalar("prior_minimum", prior_minimum)

    n, (shape, M) = len(values), formula(values, a, m)
    log_evidence = -np.log1p(n / a) - a * np.log1p((M - m) / m) - n * np.log(M)
    as_prior = {"prior_shape": shape, "prior_minimum": M}
    return UpperEndPosterior(posterior, {"upper": Pareto(shape, minimum=M)}, log_evidence, as_prior)


class UpperEndPosterior(Conjugate):
    def predict(self) -> UniformPareto:
        """A new value: flat up to M, which it passes with probability 1 / (a + n + 1)."""
        return UniformPareto(self["upper"].shape, knee=self["upper"].minimum)
