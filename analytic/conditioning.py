"""Some entries of a Gaussian vector, given readings of the others.

    x ~ N(mean, cov)        reading ~ N(x_g, noise_sd²)

With h the hidden entries, g the given ones and G = cov_gg + diag(noise_sd²):

    hidden ~ N(mean_h + cov_hg G⁻¹ (reading − mean_g),  cov_hh − cov_hg G⁻¹ cov_gh)

The readings move the mean and leave the covariance alone. The evidence is N(reading; mean_g, G).
`Gaussian.observe` works on a factor of cov, so the subtraction never cancels.
"""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from .distributions import Gaussian, Posterior


def posterior(
    *,
    mean: ArrayLike,
    cov: ArrayLike,
    given: Mapping[Any, float],
    noise_sd: ArrayLike | Mapping[Any, float] = 0.0,
) -> Posterior:
    """`hidden` is the entries not in `given`; `measured` is those that were read with noise."""
    prior = Gaussian(mean, cov)
    readings = prior.readings(given, noise_sd)
    if not readings.noise_sd.any():
        if len(readings.y) == prior.size:
            raise ValueError("given fixes every entry, so nothing is left to infer")
        hidden, log_evidence = prior.hidden_given(readings)
        return Posterior({"hidden": hidden}, log_evidence)
    joint, log_evidence = prior.observe(*readings, "given")
    parts = {
        "hidden": ~readings.H.any(axis=0),
        "measured": readings.H[readings.noise_sd > 0].any(axis=0),
    }
    laws = {name: joint.entries(mask) for name, mask in parts.items() if mask.any()}
    return Posterior(laws, log_evidence)
