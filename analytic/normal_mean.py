"""The mean of normal readings with known noise.

    mu ~ N(m₀, s₀²)        yᵢ ~ N(mu, noise_sdᵢ²)

`posterior` works with ratios of sds and centred readings, so that any unit or offset is safe.
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate
from .distributions import Normal
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.noise import common_noise, new_noise
from .inputs.records import aligned
from .numerics.linalg import LOG_2PI, centred


def formula(
    y: np.ndarray, noise_sd: np.ndarray | float, prior_mean: float, prior_sd: float
) -> tuple:
    """The mean and sd of mu."""
    precisions = np.ones(len(y)) / noise_sd**2
    W, y_bar = precisions.sum(), np.average(y, weights=precisions)
    s = (1 / prior_sd**2 + W) ** -0.5
    return s**2 * (prior_mean / prior_sd**2 + W * y_bar), s


@observes("y")
def posterior(
    *, y: ArrayLike, noise_sd: ArrayLike, prior_mean: float, prior_sd: float
) -> MeanPosterior:
    """The law of `mu`. `noise_sd` is one number, or one for each reading."""
    values, noise = aligned(y=y, noise_sd=noise_sd)
    check.positive("noise_sd", noise_sd)
    m0, s0 = check.scalar("prior_mean", prior_mean), check.positive_scalar("prior_sd", prior_sd)

    n, common = len(values), common_noise(noise_sd)
    weights = (s0 / noise) ** 2 if common is None else None
    # The data's precision over the prior's.
    gain = n * np.square(s0 / noise[:1]).sum() if weights is None else weights.sum()
    mean, gap, deviations = centred(values, m0, weights)
    law = Normal(m0 / (1 + gain) + gain / (1 + gain) * mean, s0 / np.sqrt(1 + gain))
    z = np.divide(deviations, noise, out=deviations) if n else deviations
    misfit = z @ z + gain / (1 + gain) * (gap / s0) ** 2
    log_sds = np.log(noise).sum() if common is None else n * np.log(common)
    log_evidence = -0.5 * (misfit + np.log1p(gain) + n * LOG_2PI) - log_sds

    as_prior = {"prior_mean": float(law.mean), "prior_sd": float(law.sd)}
    known = {} if common is None else {"noise_sd": common}
    return MeanPosterior(posterior, {"mu": law}, log_evidence, as_prior, known)


class MeanPosterior(Conjugate):
    def predict(self, noise_sd: float | None = None) -> Normal:
        """A new reading: N(m, s² + noise_sd²)."""
        noise = check.positive("noise_sd", new_noise(noise_sd, self.known.get("noise_sd")))
        return Normal(self["mu"].mean, np.hypot(self["mu"].sd, noise))
