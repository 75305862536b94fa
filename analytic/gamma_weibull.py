"""The rate of Weibull lifetimes with a known shape k.

    rate ~ Gamma(a, b)        P(lifetime > y) = exp(−rate · yᵏ)

yᵏ is exponential. Each event brings the Jacobian k yᵏ⁻¹ to the evidence.
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, gamma_keywords, gamma_prior, gamma_update
from .distributions import Elementwise
from .distributions.observed import censored_readings, observes
from .inputs import arrays as check
from .inputs.records import lifetimes


def formula(
    y: np.ndarray, censored: np.ndarray, shape: float, prior_shape: float, prior_rate: float
) -> tuple:
    """The shape and rate of the rate's gamma law."""
    D = np.count_nonzero(~censored)
    return prior_shape + D, prior_rate + np.sum(y**shape)


@observes(censored_readings)
def posterior(
    *,
    y: ArrayLike,
    shape: float,
    prior_shape: float,
    prior_rate: float,
    censored: ArrayLike = False,
) -> WeibullPosterior:
    """The law of `rate`, which is the usual Weibull scale to the power −shape."""
    k = check.positive_scalar("shape", shape)
    times, ended = lifetimes(y, censored)
    with np.errstate(over="ignore"):
        # The evidence needs the data's share alone, which a strong prior would round away.
        events, wear = formula(check.positive("y", times), ~ended, k, 0, 0)
    if np.isinf(wear):
        raise ValueError("y to the power shape overflows; measure y in a larger unit")

    law, at, log_ratio = gamma_update(gamma_prior(prior_shape, prior_rate), events, wear)
    logs = np.log(times if ended.all() else times[ended]).sum()
    log_likelihood = events * np.log(at * k) + (k - 1) * logs - at * wear
    return WeibullPosterior(
        posterior, {"rate": law}, log_likelihood + log_ratio, gamma_keywords(law), {"shape": k}
    )


class WeibullPosterior(Conjugate):
    def predict(self) -> Elementwise:
        """A new lifetime exceeds y with probability (1 + yᵏ / b)⁻ᵃ: Burr's law XII."""
        law, k = self["rate"], self.known["shape"]
        return Elementwise("burr12", c=k, d=law.shape, scale=law.rate ** (1 / k))
