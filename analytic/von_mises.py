"""A mean direction, from angles with a known concentration κ.

    direction ~ VonMises(μ₀, κ₀)        anglesᵢ ~ VonMises(direction, κ)

With R the posterior's concentration, the evidence is I₀(R) / (I₀(κ₀) (2π I₀(κ))ⁿ).
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import i0e

from .conjugate.updates import Conjugate
from .distributions.observed import observes
from .distributions.von_mises import VonMises
from .inputs import arrays as check
from .inputs.arrays import Array
from .numerics.linalg import LOG_2PI


def formula(
    angles: np.ndarray, concentration: float, prior_direction: float, prior_concentration: float
) -> tuple:
    """The direction mu and concentration R of the direction's von Mises law."""
    total = prior_concentration * np.exp(1j * prior_direction)
    total += concentration * np.sum(np.exp(1j * angles))
    return np.angle(total), np.abs(total)


@observes("angles")
def posterior(
    *, angles: ArrayLike, concentration: float, prior_direction: float, prior_concentration: float
) -> DirectionPosterior:
    """The law of `direction`, in radians. A prior concentration of zero is uniform."""
    seen = _radians("angles", check.vector("angles", angles))
    start = check.scalar("prior_direction", _radians("prior_direction", prior_direction))
    k = check.positive_scalar("concentration", concentration)
    k0 = check.positive_scalar("prior_concentration", prior_concentration, or_zero=True)

    mu, R = formula(seen, k, start, k0)
    law = VonMises(mu, concentration=R)
    # I₀(x) = eˣ i0e(x). Where the exponents R − κ₀ − nκ would cancel, they are summed another way.
    if (misfit := len(seen) * k + k0 - R) < 0.01 * R:
        halves = np.sin((np.append(seen, start) - law.direction) / 2) ** 2
        misfit = 2 * (k * halves[:-1].sum() + k0 * halves[-1])
    scaled = np.log(i0e(law.concentration) / i0e(k0)) - len(seen) * (np.log(i0e(k)) + LOG_2PI)
    as_prior = {"prior_direction": law.direction, "prior_concentration": law.concentration}
    return DirectionPosterior(
        posterior, {"direction": law}, scaled - misfit, as_prior, {"concentration": k}
    )


class DirectionPosterior(Conjugate):
    def log_predictive(self, angles: ArrayLike) -> Array:
        """The log density of one new angle, at each of `angles`. That law has no usual name."""
        law, k = self["direction"], self.known["concentration"]
        half = (_radians("angles", angles) - law.direction) / 2
        R, bend = law.concentration, 4 * k * law.concentration * np.sin(half) ** 2
        length = np.sqrt((R - k) ** 2 + 4 * k * R * np.cos(half) ** 2)
        return np.log(i0e(length) / i0e(R) / i0e(k)) - LOG_2PI - bend / (length + R + k)


def _radians(name: str, value: ArrayLike) -> Array:
    array = check.numbers(name, value)
    if (np.abs(array) > 2 * np.pi).any():
        raise ValueError(f"{name} must be in radians, from −2π to 2π; np.radians converts degrees")
    return array
