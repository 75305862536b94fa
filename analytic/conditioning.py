"""Some entries of a Gaussian vector, given readings of the others.

    x ~ N(mean, cov)        reading ~ N(x_g, noise_sd²)

With h the hidden entries, g the given ones and G = cov_gg + diag(noise_sd²):

    hidden ~ N(mean_h + cov_hg G⁻¹ (reading − mean_g),  cov_hh − cov_hg G⁻¹ cov_gh)

The readings move the mean and leave the covariance alone. The evidence is N(reading; mean_g, G).
`Gaussian.observe` works on a factor of cov, so the subtraction never cancels.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .distributions import Gaussian, JointLaw, Posterior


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
    positions = {name: np.flatnonzero(mask) for name, mask in parts.items() if mask.any()}
    return PartsPosterior(joint, positions, log_evidence)


class PartsPosterior(Posterior):
    """Variables that are parts of one Gaussian vector."""

    def __init__(
        self, whole: Gaussian, positions: dict[str, NDArray[np.intp]], log_evidence: float
    ) -> None:
        self._whole, self._order = whole, np.concatenate(list(positions.values()))
        super().__init__({name: whole.entries(at) for name, at in positions.items()}, log_evidence)

    @property
    def joint(self) -> JointLaw | None:
        return JointLaw(tuple(self), self._whole.entries(self._order)) if len(self) > 1 else None
