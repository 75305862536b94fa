"""The mean and variance of normal data, or of the logs of log-normal data.

    variance ~ InverseGamma(a₀, b₀)      mu ~ N(m₀, variance / κ₀)      yᵢ ~ N(mu, variance)

The prior is worth κ₀ readings at m₀, and the posterior has the same form:

    κ = κ₀ + n        m = (κ₀ m₀ + n ȳ) / κ
    a = a₀ + n/2      b = b₀ + ½ Σ (yᵢ − ȳ)² + ½ (κ₀ n / κ) (ȳ − m₀)²

Averaged over the variance, mu is Student t with 2a degrees of freedom and scale √(b / (a κ)).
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
