"""Some entries of a Gaussian vector, given readings of the others.

    x ~ N(mean, cov)        reading ~ N(x_g, noise_sd²)

The subtraction in `formula` can cancel, so `posterior` works on a factor of cov instead. The
evidence is N(reading; mean_g, G).
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.linalg import solve
from numpy.typing import ArrayLike, NDArray

from .distributions import Gaussian, JointLaw, Posterior
from .distributions.gaussian_update import Readings
from .distributions.observed import observes


def formula(mean: np.ndarray, cov: np.ndarray, given: dict, noise_sd: np.ndarray | float) -> tuple:
    """The mean and covariance of the hidden entries."""
    g, r = list(given), np.array(list(given.values()))
    h = [i for i in range(len(mean)) if i not in given]
    G = cov[np.ix_(g, g)] + noise_sd**2 * np.eye(len(g))
    cov_hg = cov[np.ix_(h, g)]
    m = mean[h] + cov_hg @ solve(G, r - mean[g])
    S = cov[np.ix_(h, h)] - cov_hg @ solve(G, cov_hg.T)
    return m, S


@observes(lambda given: [value for _, value in given.items()])
def posterior(
    *,
    mean: ArrayLike,
    cov: ArrayLike,
    given: Mapping[Any, float],
    noise_sd: ArrayLike | Mapping[Any, float] = 0.0,
) -> Posterior:
    """`hidden` is the entries not in `given`; `measured` is those that were read with noise."""
    prior = Gaussian(mean, cov)
    readings = Readings.of(given, noise_sd, prior.size, prior.labels)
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
