"""The two Gaussian links in a multilevel posterior's chain, as `scales` takes its latents."""

import numpy as np

from ..distributions import Gaussian, NormalMixture
from ..inputs import arrays as check
from ..inputs.arrays import Array, Labels
from ..numerics.linalg import blocks
from ..scales import Scales
from .grouped_rows import GroupedRows


def components(scales: Scales) -> tuple[Array, Array]:
    """Nodes and weights for a mixture. Scales that are known to a tenth need few."""
    spread = np.sqrt(scales.weights @ (scales.logs - scales.weights @ scales.logs) ** 2)
    sds = [k for k, name in enumerate(scales.target.priors) if "_sd" in name]
    return scales.rule(36) if spread[sds].max() < 0.1 else scales.rule()


def _standardise(x: Array, mean: Array, factor: Array, inverse: bool) -> Array:
    if inverse:
        return mean + np.matvec(factor, x)
    return np.linalg.solve(factor, (x - mean)[..., None])[..., 0]


class WeightsGiven:
    """The weights given the scales, with the effects summed out."""

    def __init__(self, rows: GroupedRows, labels: Labels) -> None:
        self.rows, self.labels, self.shape = rows, labels, (rows.p,)

    def law(self, scales: Array) -> Gaussian:
        mean, factor = self.rows.weights(check.positive("scales", scales)[None])
        return Gaussian(mean[0], factor=factor[0], labels=self.labels)

    def standardise(self, x: Array, scales: Array, inverse: bool) -> Array:
        found = np.empty(x.shape)
        for some in blocks(len(x), self.rows.p**2):
            found[some] = _standardise(x[some], *self.rows.weights(scales[some]), inverse)
        return found

    def marginals(self, scales: Scales, B: Array, b: Array | float = 0.0) -> NormalMixture:
        """Of B · weights + b."""
        nodes, shares = components(scales)
        mean, factor = self.rows.weights(nodes)
        return NormalMixture(shares, mean @ B.T + b, np.linalg.norm(B @ factor, axis=-1))


class EffectsGiven:
    """The effects given the scales and the weights, which come in one row."""

    def __init__(self, rows: GroupedRows) -> None:
        self.rows, self.shape = rows, (rows.groups, rows.q)

    def _moments(self, given: Array) -> tuple[Array, Array]:
        scales, weights = np.split(given, [-self.rows.p], axis=1)
        effects = self.rows.effects(scales, slice(-1))
        return effects.mean(weights).transpose(1, 2, 0), effects.factor.transpose(2, 3, 0, 1)

    def law(self, given: Array) -> Gaussian:
        check.positive("scales", given[: -self.rows.p])
        check.require_dense("groups", self.rows.groups * self.rows.q)
        mean, factor = self._moments(given[None])
        diagonal = np.eye(self.rows.groups)[:, None, :, None] * factor[0, :, :, None]
        return Gaussian(mean.ravel(), factor=diagonal.reshape(mean.size, -1))

    def standardise(self, x: Array, given: Array, inverse: bool) -> Array:
        x = x.reshape(-1, *self.shape)
        found = np.empty(x.shape)
        for some in blocks(len(x), x[0].size * (self.rows.p + 1)):
            found[some] = _standardise(x[some], *self._moments(given[some]), inverse)
        return found

    def marginals(self, scales: Scales) -> NormalMixture:
        (J, q), (nodes, shares) = self.shape, components(scales)
        each = np.zeros((J * q, self.rows.p)), np.tile(np.eye(q), (J, 1)), np.arange(J).repeat(q)
        return NormalMixture(shares, *(a.reshape(-1, J, q) for a in self.rows.fitted(nodes, *each)))
