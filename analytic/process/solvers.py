"""Three ways to work with B = K + σ² I, the covariance of the readings, for many columns W at once.

`gram(W)` gives Wᵀ B⁻¹ W and log |B|. `smooth(W, new)` gives the mean of the process at `new` as if
each column were the readings, and its variances there, or with `joint` its covariance.
"""

from typing import Protocol

import numpy as np
from scipy.linalg import cholesky, lapack

from ..inputs.arrays import Array
from ..kernels import Kernel
from ..numerics.gp_data import noisy_cholesky
from ..numerics.linalg import Root, blocks, row_norms, solve_lower
from ..numerics.matern import Markov, Series, grams, with_unread


class Solver(Protocol):
    def gram(self, W: Array) -> tuple[Array, float]: ...

    def smooth(self, W: Array, new: Array, joint: bool) -> tuple[Array, Array]: ...


class Dense:
    def __init__(self, kernel: Kernel, X: Array, noise_var: float) -> None:
        self.kernel, self.X, self.L = kernel, X, noisy_cholesky(kernel, X, noise_var)

    def gram(self, W: Array) -> tuple[Array, float]:
        white = lapack.dtrtrs(self.L, W, lower=1)[0]
        return white.T @ white, 2 * np.log(self.L.diagonal()).sum()

    def smooth(self, W: Array, new: Array, joint: bool) -> tuple[Array, Array]:
        V = solve_lower(self.L, self.kernel(new, self.X).T).T
        left = self.kernel(new) - V @ V.T if joint else self.kernel.diag(new) - row_norms(V) ** 2
        return V @ solve_lower(self.L, W), left


class Filtered:
    """For a Matérn kernel of one sorted column: exact, in linear time."""

    def __init__(self, family: type[Kernel], x: Array, *scales: float) -> None:
        """The scales are the length scale, the variance and the noise's variance."""
        self.family, self.x, self.scales = family, x, scales

    def gram(self, W: Array) -> tuple[Array, float]:
        gram, log_det = grams(self.family, self.x, W, *np.array(self.scales)[:, None])
        return gram[0], log_det[0]

    def smooth(self, W: Array, new: Array, joint: bool) -> tuple[Array, Array]:
        markov, noise = Markov.of(self.family, *self.scales[:2]), np.full(len(W), self.scales[2])
        series, steps = with_unread(Series(self.x, 0 * noise, noise), new[:, 0])
        columns = np.zeros((len(series.x), W.shape[1]))
        columns[np.isfinite(series.noise_var)] = W
        means = markov.column_means(series, columns)[:, steps].T
        return means, markov.cov(series, steps) if joint else markov.variances(series)[steps]


class Sparse:
    """Titsias's approximation, as in `sparse_gaussian_process`. log |B| includes his charge."""

    def __init__(self, kernel: Kernel, X: Array, noise_var: float, Z: Array) -> None:
        self.kernel, self.X, self.noise_var, self.Z = kernel, X, noise_var, Z
        self.root = Root.cholesky(kernel(Z), np.sqrt(kernel.diag(Z)))

    def _features(self, X: Array) -> Array:
        return self.root.whiten(self.kernel(X, self.Z))

    def _absorb(self, W: Array) -> tuple[Array, Array, float]:
        """The root R of the weights' precision, R⁻¹ Φᵀ W / σ², and the variance that Φ misses."""
        m = self.root.rank
        inner, cross = np.zeros((m, m)), np.zeros((m, W.shape[1]))
        for rows in blocks(len(W), m, values=2**20):
            phi = self._features(self.X[rows])
            inner += phi.T @ phi
            cross += phi.T @ W[rows]
        R = cholesky(np.eye(m) + inner / self.noise_var, lower=True, check_finite=False)
        missed = self.kernel.diag(self.X).sum() - np.trace(inner)
        return R, solve_lower(R, cross / self.noise_var), missed

    def gram(self, W: Array) -> tuple[Array, float]:
        R, told, missed = self._absorb(W)
        log_det = 2 * np.log(R.diagonal()).sum() + len(W) * np.log(self.noise_var)
        return W.T @ W / self.noise_var - told.T @ told, log_det + missed / self.noise_var

    def smooth(self, W: Array, new: Array, joint: bool) -> tuple[Array, Array]:
        (R, told, _), phi = self._absorb(W), self._features(new)
        V = solve_lower(R, phi.T).T
        if joint:
            return V @ told, self.kernel(new) - phi @ phi.T + V @ V.T
        return V @ told, self.kernel.diag(new) - row_norms(phi) ** 2 + row_norms(V) ** 2


def pivoted(kernel: Kernel, X: Array, most: int, enough: float) -> tuple[list[int], Array]:
    """Rows of X, each where those before it leave the most variance, and Φ with Φ Φᵀ ≈ K.

    It stops at `most` rows, or when no variance above `enough` is left.
    """
    left, taken, columns = kernel.diag(X), list[int](), np.ascontiguousarray(X.T)
    factor, enough = np.empty((most, len(X))), max(enough, 1e-12 * left.max())
    while (k := len(taken)) < most and (not k or left.max() > enough):
        taken.append(at := int(left.argmax()))
        row = kernel.between(columns[:, [at]], columns)
        factor[k] = (row - factor[:k, at] @ factor[:k]) / left[at] ** 0.5
        left = left - factor[k] ** 2
    return taken, factor[: len(taken)].T
