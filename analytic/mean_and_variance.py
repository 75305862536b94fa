"""The mean and variance of normal data, or of the logs of log-normal data.

    variance ~ InverseGamma(a₀, b₀)      mu ~ N(m₀, variance / κ₀)      yᵢ ~ N(mu, variance)

The prior is worth κ₀ readings at m₀. Averaged over the variance, mu is Student t. `posterior`
measures from the first reading, which keeps the digits of ȳ − m₀ under a large offset.
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.conditionals import given_variance
from .conjugate.normal import NormalInverseGamma, variance_prior
from .conjugate.updates import Conjugate
from .distributions import Elementwise
from .distributions.heavy_tails import Exponentiated
from .inputs import arrays as check
from .inputs.records import switch


def formula(
    y: np.ndarray,
    prior_mean: float,
    prior_count: float,
    prior_shape: float,
    prior_scale: float,
    log_normal: bool = False,
) -> tuple:
    """m, kappa, a and b in mu ~ N(m, variance / kappa) and variance ~ InverseGamma(a, b)."""
    if log_normal:
        y = np.log(y)
    n, y_bar = len(y), y.mean()
    Q = np.sum((y - y_bar) ** 2)
    kappa = prior_count + n
    m = (prior_count * prior_mean + n * y_bar) / kappa
    b = prior_scale + Q / 2 + prior_count * n / (2 * kappa) * (y_bar - prior_mean) ** 2
    return m, kappa, prior_shape + n / 2, b


def posterior(
    *,
    y: ArrayLike,
    prior_mean: float,
    prior_count: float,
    prior_shape: float,
    prior_scale: float,
    log_normal: bool = False,
) -> "NormalPosterior":
    """The laws of `mu` and `variance`. With `log_normal`, they and the prior describe log y."""
    values, log_jacobian = check.vector("y", y), 0.0
    if switch("log_normal", log_normal):
        values = np.log(check.positive("y", values))
        log_jacobian = -values.sum()
    prior = NormalInverseGamma(
        check.scalar("prior_mean", prior_mean),
        check.positive_scalar("prior_count", prior_count),
        variance_prior(prior_shape, prior_scale),
    )
    after, log_evidence = prior.observe(values)
    return NormalPosterior(after, log_evidence + log_jacobian, log_normal)


class NormalPosterior(Conjugate):
    def __init__(self, joint: NormalInverseGamma, log_evidence: float, log_normal: bool) -> None:
        self._joint, variance = joint, joint.variance
        super().__init__(
            posterior,
            {"mu": joint.student(), "variance": variance},
            log_evidence,
            {
                "prior_mean": joint.loc,
                "prior_count": joint.count,
                "prior_shape": variance.shape,
                "prior_scale": variance.scale,
            },
            {"log_normal": log_normal},
            {"mu": given_variance(joint.loc, joint.count)},
        )

    def predict(self) -> Elementwise:
        """A new y: Student t with scale √(b (1 + 1/κ) / a), or the exponential of that."""
        law = self._joint.student(noise=1)
        return Exponentiated(law) if self.known["log_normal"] else law
