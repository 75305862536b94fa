"""The variance of normal readings with a known mean.

variance ~ InverseGamma(a, b)        yᵢ ~ N(mean, variance)
"""

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.normal import variance_prior, variance_update
from .conjugate.updates import Conjugate
from .distributions import StudentT
from .distributions.observed import observes
from .inputs import arrays as check


def formula(y: np.ndarray, mean: float, prior_shape: float, prior_scale: float) -> tuple:
    """The shape and scale of the variance's inverse gamma law."""
    errors = y - mean
    return prior_shape + len(y) / 2, prior_scale + errors @ errors / 2


@observes("y")
def posterior(
    *, y: ArrayLike, mean: float, prior_shape: float, prior_scale: float
) -> VariancePosterior:
    """The law of `variance`."""
    centre = check.scalar("mean", mean)
    values, prior = check.vector("y", y), variance_prior(prior_shape, prior_scale)
    # The evidence needs the data's share alone, which a strong prior would round away.
    _, half_squares = formula(values, centre, 0, 0)
    law, log_evidence = variance_update(prior, len(values), 2 * half_squares)
    as_prior = {"prior_shape": law.shape, "prior_scale": law.scale}
    return VariancePosterior(posterior, {"variance": law}, log_evidence, as_prior, {"mean": centre})


class VariancePosterior(Conjugate):
    def predict(self) -> StudentT:
        """A new reading: Student t with 2a degrees of freedom and scale √(b / a)."""
        law = self["variance"]
        return StudentT(2 * law.shape, loc=self.known["mean"], scale=np.sqrt(law.scale / law.shape))
