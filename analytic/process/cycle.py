"""A drifting cycle and a slow wander on one long column, as features with standard normal weights.

The cycle's harmonics come from exp(c cos θ) = Σ Iⱼ(c) cos jθ. The size of each drifts as an RBF
process, which a few pivoted Cholesky columns follow, as they do the wander.
"""

from functools import cached_property

import numpy as np
from scipy.special import ive

from .. import kernels
from ..inputs.arrays import Array
from .solvers import pivoted

#: The wander's RBFs, as a length scale and a share of its sd. A smooth series strays in
#: proportion to the time that has passed. The first is a sixth of the range of even rows.
WANDER = ((0.6, 1.0), (0.15, 0.25))
#: The most harmonic terms of a cycle, and the most values in their table.
MAX_TERMS, MAX_VALUES = 800, 2e8


class TooManyTerms(ValueError):
    pass


def wander(sd: float) -> kernels.Kernel:
    return kernels.Sum(*(kernels.RBF(length, sd=share * sd) for length, share in WANDER))


class Cycle:
    """At the inputs x. It keeps the tables that no scale changes."""

    def __init__(self, x: Array, period: float) -> None:
        self._x, self._angles = x[:, None], kernels.phase(x, period)
        self._most = int(min(MAX_TERMS, MAX_VALUES / len(x)))
        self._waves = np.empty((0, len(x)))

    @cached_property
    def _wander(self) -> tuple[Array, Array]:
        """Its features at an sd of 1, and the most variance that those before each one leave."""
        features = pivoted(wander(1.0), self._x, self._most, 0)[1].T.copy()
        return features, np.abs(features).max(axis=1) ** 2

    def features(self, scales: Array, least: float) -> Array:
        """As (feature, x), without those whose variance is nowhere above `least`.

        The scales are the cycle's sd, decay and smoothness, and perhaps the wander's sd.
        """
        sd, decay, smoothness = scales[:3]
        drift = pivoted(kernels.RBF(decay, sd=sd), self._x, self._most, least)[1].T
        # Wave 0 is a constant, and waves 2j − 1 and 2j are the sine and the cosine of order j.
        shares = ive(np.arange(32 + int(min(8 / smoothness, self._most))), smoothness**-2)
        shares = np.r_[shares[0], 2 * shares[1:].repeat(2)]
        seen = np.outer((drift**2).max(axis=1), shares) > least
        counts = 1 + seen[:, 1:].sum(axis=1)
        if counts.sum() > self._most:
            raise TooManyTerms(
                "the cycle changes shape too fast, or is too sharp, to follow over this many "
                "rows. Check the period, use fewer rows, or fix the cycle's decay at a long one"
            )
        if counts.max() > len(self._waves):
            j = np.arange(counts.max())[:, None]
            self._waves = np.cos((j + 1) // 2 * self._angles - j % 2 * np.pi / 2)
        waves = self._waves[: counts.max()] * np.sqrt(shares[: counts.max(), None])
        parts = [waves[:count] * size for count, size in zip(counts, drift, strict=True)]
        for size in scales[3:]:
            features, left = self._wander
            parts.append(size * features[: np.sum(size**2 * left > least)])
        return np.vstack(parts)
