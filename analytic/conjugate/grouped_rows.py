"""A regression whose coefficients vary by group, given its scales: all is then Gaussian.

Within group j, a rotation turns the rows of [Z X y] into q rows [Rⱼ Tⱼ], and rows that have no Z.
Those others are pooled into one triangle. So the data are read once, and each value of the scales
costs a few q × q steps for each group.

Scales come in rows: the noise sd, the q sds of the effects, and then the odds (1 + r) / (1 − r) of
each of their partial correlations r, if they are correlated.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs.arrays import Array
from ..numerics.linalg import LOG_2PI, blocks
from .normal import cholesky_of_rows, scatter_rows


def pairs(q: int) -> list[tuple[int, int]]:
    """The effects whose correlations follow the sds, in order."""
    return [(j, k) for k in range(q) for j in range(k)]


def effects_factor(scales: Array, q: int) -> Array:
    """L, the Cholesky factor of a group's effects, for each row of scales."""
    L, left = np.zeros((len(scales), q, q)), scales[:, 1 : q + 1].copy()
    for (j, k), odds in zip(pairs(q), scales[:, q + 1 :].T, strict=False):
        L[:, k, j] = left[:, k] * (odds - 1) / (odds + 1)
        left[:, k] *= 2 * np.sqrt(odds) / (odds + 1)
    L[:, range(q), range(q)] = left
    return L


class Weights(NamedTuple):
    """weights = mean + factor · z, for each row of scales."""

    mean: Array
    factor: Array


class Effects(NamedTuple):
    """Given the weights w, effects = gain · (−w, 1) + factor · z. Axes end in (scales, group)."""

    gain: Array
    factor: Array

    def mean(self, weights: Array) -> Array:
        return self.gain[:, -1] - np.einsum("acsj,sc->asj", self.gain[:, :-1], weights)


class GroupedRows:
    def __init__(
        self,
        X: Array,
        y: Array,
        Z: Array,
        index: NDArray[np.intp],
        prior_mean: Array,
        prior_sd: Array,
    ) -> None:
        from ..numerics import group_passes

        (self.rows, self.p), self.q, self.groups = X.shape, Z.shape[1], int(index.max()) + 1
        q, columns = self.q, np.empty((self.q + self.p + 1, self.rows))
        columns[:q], columns[q:-1], columns[-1] = Z.T, X.T, y
        # One more group, without rows, stands for any that has not been seen.
        top = np.zeros((q, len(columns), self.groups + 1))
        for a in range(q):  # modified Gram-Schmidt, in all groups at once
            top[a, a] = np.sqrt(np.bincount(index, columns[a] ** 2, self.groups + 1))
            unit = columns[a] / np.where(top[a, a] > 0, top[a, a], 1)[index]
            for c in range(a + 1, len(columns)):
                top[a, c] = np.bincount(index, unit * columns[c], self.groups + 1)
                columns[c] -= unit * top[a, c, index]
        self._R, self._T, within = top[:, :q], top[:, q:], scatter_rows(columns[q:].T)
        prior = np.column_stack([np.eye(self.p), prior_mean]) / prior_sd[:, None]
        self.guess = self._rough_scales(within, prior)

        # Sums of squares are quick, but lose digits. They keep them in coordinates v in which the
        # weights, origin + basis · v, are near to standard normal.
        C = group_passes.grown(self._R * (self.guess[1:] / self.guess[0])[:, None])
        between = group_passes.solved(C, self._T).mT.reshape(-1, self.p + 1)
        data = np.vstack([within, scatter_rows(between)]) / self.guess[0]
        upper = cholesky_of_rows(np.vstack([data, prior])).T
        self._basis = np.linalg.inv(upper[:-1, :-1])
        self._origin = self._basis @ upper[:-1, -1]
        change = np.eye(self.p + 1)
        change[:-1] = np.column_stack([self._basis, -self._origin])
        self._summed = (
            group_passes.in_chunks(self._R),
            group_passes.in_chunks(change.T @ self._T),
            *((rows @ change).T @ (rows @ change) for rows in (within, prior)),
        )
        log_volume = -np.log(np.diag(upper)[:-1] * prior_sd).sum()
        self._constant = log_volume - self.rows * LOG_2PI / 2

    def _rough_scales(self, within: Array, prior: Array) -> Array:
        """The noise sd and the effects' sds, from what least squares leaves."""

        def residuals(rows: Array) -> Array:
            fitted = np.linalg.lstsq(rows[:, :-1] / unit, rows[:, -1], rcond=1e-12)[0]
            return np.append(-fitted / unit, 1)

        between = scatter_rows(self._T.mT.reshape(-1, self.p + 1))
        every = np.vstack([within, between])
        unit = np.linalg.norm(every[:, :-1], axis=0).clip(1e-300)
        total = np.linalg.norm(every @ residuals(every)) / np.sqrt(self.rows)
        spare = self.rows - self.groups * self.q
        noise = np.linalg.norm(within @ residuals(within)) / np.sqrt(max(spare, 1))
        #: Whether the columns and groups leave rows to spare, and yet no noise in them.
        self.is_exact = spare > self.p and noise <= 1e-14 * np.linalg.norm(every[:, -1])
        total = total or 1.0
        noise = max(noise, 1e-12 * total) if spare > self.p else total
        sizes = np.sqrt(np.sum(self._R**2, axis=(0, 2)) / self.rows)
        return np.r_[noise, total / np.where(sizes > 0, sizes, 1)]

    def _pooled(self, scales: Array) -> tuple[Array, Array]:
        from ..numerics.group_passes import pooled

        return pooled(*self._summed, effects_factor(scales, self.q), scales[:, 0].copy())

    def log_evidence(self, scales: Array) -> Array:
        found = self._constant - self.rows * np.log(scales[:, 0])
        for rows in blocks(len(scales), (self.p + 1) ** 2):
            factors, log_dets = self._pooled(scales[rows])
            pivots = np.linalg.diagonal(factors)
            found[rows] -= log_dets + np.log(pivots[:, :-1]).sum(axis=1) + pivots[:, -1] ** 2 / 2
        return found

    def weights(self, scales: Array) -> Weights:
        factors = self._pooled(scales)[0]
        factor = self._basis @ np.linalg.inv(factors[:, :-1, :-1]).mT
        return Weights(self._origin + np.matvec(factor, factors[:, -1, :-1]), factor)

    def effects(self, scales: Array, which: NDArray[np.intp] | slice) -> Effects:
        """With B = Rⱼ L / noise_sd, the precision of L⁻¹ effects is I + Bᵀ B."""
        from ..numerics.group_passes import grown, solved

        L, noise_sd = effects_factor(scales, self.q), scales[:, :1]
        Bt = np.einsum("akj,skb->basj", self._R[..., which], L) / noise_sd
        C = grown(Bt)
        factor = solved(C, L.T[..., None]).swapaxes(0, 1)
        pull = np.einsum("absj,bcsj->acsj", factor, solved(C, Bt)) / noise_sd
        return Effects(np.einsum("absj,bcj->acsj", pull, self._T[..., which]), factor)

    def fitted(
        self, scales: Array, X: Array, Z: Array, index: NDArray[np.intp]
    ) -> tuple[Array, Array]:
        """The mean and sd of x · weights + z · effects, as (scales, row)."""
        means, sds = np.empty((2, len(scales), len(X)))
        which, index = np.unique(index, return_inverse=True)
        for k, (mean, factor) in enumerate(zip(*self.weights(scales), strict=True)):
            gain, own = (part[:, :, 0] for part in self.effects(scales[k : k + 1], which))
            gain, own = (np.einsum("ia,aci->ic", Z, part[..., index]) for part in (gain, own))
            loadings = X - gain[:, :-1]
            means[k] = gain[:, -1] + loadings @ mean
            sds[k] = np.sqrt(np.sum((loadings @ factor) ** 2, axis=1) + np.sum(own**2, axis=1))
        return means, sds
