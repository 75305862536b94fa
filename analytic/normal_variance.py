"""The variance of normal readings with a known mean.

    variance ~ InverseGamma(a, b)        yᵢ ~ N(mean, variance)

The likelihood is ∝ variance^(−n/2) exp(−Σ (yᵢ − mean)² / (2 variance)), so the posterior is
InverseGamma(a + n/2, b + ½ Σ (yᵢ − mean)²).
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.normal import variance_prior, variance_update
from .conjugate.updates import Conjugate
from .distributions import StudentT
from .inputs import arrays as check


def posterior(
    *, y: ArrayLike, mean: float, prior_shape: float, prior_scale: float
) -> "VariancePosterior":
    """The law of `variance`."""
    centre = check.scalar("mean", mean)
    errors = check.vector("y", y) - centre
    prior = variance_prior(prior_shape, prior_scale)
    law, log_evidence = variance_update(prior, len(errors), errors @ errors)
    as_prior = {"prior_shape": law.shape, "prior_scale": law.scale}
    return VariancePosterior(posterior, {"variance": law}, log_evidence, as_prior, {"mean": centre})


class VariancePosterior(Conjugate):
    def predict(self) -> StudentT:
        """A new reading: Student t with 2a degrees of freedom and scale √(b / a)."""
        law = self["variance"]
        return StudentT(2 * law.shape, loc=self.known["mean"], scale=np.sqrt(law.scale / law.shape))
