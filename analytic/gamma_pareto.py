"""The tail index of a Pareto law with a known minimum m.

    tail_index ~ Gamma(a, b)        P(value > y) = (m / y)^tail_index

log(y / m) is exponential; `posterior` takes it by log1p, for values close to m. Each uncensored
value brings the Jacobian 1 / y to the evidence.
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, gamma_keywords, gamma_prior, gamma_update
from .distributions import Elementwise
from .distributions.heavy_tails import Exponentiated
from .distributions.observed import censored_readings, observes
from .inputs import arrays as check
from .inputs.records import lifetimes
from .numerics.linalg import blocks


def formula(
    y: np.ndarray, censored: np.ndarray, minimum: float, prior_shape: float, prior_rate: float
) -> tuple:
    """The shape and rate of the tail index's gamma law."""
    D, u = np.sum(~censored), np.log(y / minimum)
    return prior_shape + D, prior_rate + np.sum(u)


@observes(censored_readings)
def posterior(
    *,
    y: ArrayLike,
    minimum: float,
    prior_shape: float,
    prior_rate: float,
    censored: ArrayLike = False,
) -> TailPosterior:
    """The law of `tail_index`. `censored` marks the values that are only known to exceed y."""
    m = check.positive_scalar("minimum", minimum)
    values, seen = lifetimes(y, censored)
    if (values < m).any():
        raise ValueError(f"y has {values.min():g}, which is below minimum ({m:g})")

    excess = sum(np.log1p((values[rows] - m) / m).sum() for rows in blocks(len(values), 4))
    count = np.count_nonzero(seen)
    law, at, log_ratio = gamma_update(gamma_prior(prior_shape, prior_rate), count, excess)
    logs = excess + len(values) * np.log(m) if seen.all() else np.log(values[seen]).sum()
    log_evidence = count * np.log(at) - logs - at * excess + log_ratio
    return TailPosterior(
        posterior, {"tail_index": law}, log_evidence, gamma_keywords(law), {"minimum": m}
    )


class TailPosterior(Conjugate):
    def predict(self) -> Exponentiated:
        """A new value's log(y / m) is Lomax. Its mean is infinite, as the index may be below 1."""
        law = self["tail_index"]
        lomax = Elementwise("lomax", c=law.shape, scale=law.rate)
        return Exponentiated(lomax, self.known["minimum"])
