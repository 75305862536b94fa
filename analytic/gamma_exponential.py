"""The rate of exponential waiting times, or of gamma ones with a known shape k.

    rate ~ Gamma(a, b)        yᵢ ~ Gamma(k, rate)

An exponential (k = 1) that outlasts yᵢ multiplies the density by exp(−rate · yᵢ): it adds time but
no event. For other k that factor is an incomplete gamma function, and the posterior leaves the
family.
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, gamma_keywords, gamma_prior, gamma_ratio
from .distributions import Elementwise, Gamma
from .distributions.observed import censored_readings, observes
from .inputs import arrays as check
from .inputs.records import lifetimes
from .numerics.special import log_gamma_mass


def formula(
    y: np.ndarray, censored: np.ndarray, prior_shape: float, prior_rate: float, shape: float = 1.0
) -> tuple:
    """The shape and rate of the rate's gamma law."""
    D, T = np.count_nonzero(~censored), np.sum(y)
    return prior_shape + shape * D, prior_rate + T


@observes(censored_readings)
def posterior(
    *,
    y: ArrayLike,
    prior_shape: float,
    prior_rate: float,
    shape: float = 1.0,
    censored: ArrayLike = False,
) -> WaitingTimePosterior:
    """The law of `rate`. `censored` marks the times that are only known to exceed y."""
    k = check.positive_scalar("shape", shape)
    times, ended = lifetimes(y, censored)
    check.positive("y", times, or_zero=k == 1)
    if k != 1 and not ended.all():
        raise ValueError("censored times have no conjugate prior unless shape is 1")

    prior = gamma_prior(prior_shape, prior_rate)
    a, b = formula(times, ~ended, *prior, k)
    law = Gamma(a, rate=b)
    at, log_ratio = gamma_ratio(prior, (a, b))
    if k == 1:
        log_likelihood = float(np.count_nonzero(ended) * np.log(at) - at * times.sum())
    else:
        log_likelihood = float(np.sum(log_gamma_mass(k, at, times) - np.log(times)))
    return WaitingTimePosterior(
        posterior, {"rate": law}, log_likelihood + log_ratio, gamma_keywords(law), {"shape": k}
    )


class WaitingTimePosterior(Conjugate):
    def predict(self) -> Elementwise:
        """A new time is a ratio of gammas: beta prime, which for k = 1 is Lomax."""
        law = self["rate"]
        return Elementwise("betaprime", a=self.known["shape"], b=law.shape, scale=law.rate)
