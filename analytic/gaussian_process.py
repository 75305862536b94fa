"""Gaussian process regression.

    f ~ GP(prior_mean, kernel)        y ~ N(f(X), noise_sd²)

`posterior` factors G = L Lᵀ once, and works with z = L⁻¹ (y − prior_mean) and V = L⁻¹ K(X, X_new).
For Matérn kernels of one column, a Kalman smoother gives the same law in linear time;
`numerics.matern` derives it, and `numerics.additive` extends it to sums and cycles.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np
from numpy.linalg import slogdet, solve
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from .distributions import Gaussian, Posterior, Prediction
from .distributions.gaussian import Deferred
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .inputs.noise import common_noise, with_noise
from .kernels import BLOCK, Kernel, require_kernel
from .numerics.additive import as_additive
from .numerics.gp_data import (
    ROUNDING,
    TOO_ROUGH,
    Readings,
    amplification,
    factor_readings,
    is_damped,
    merge_repeats,
)
from .numerics.linalg import LOG_2PI, blocks, row_norms, solve_lower
from .numerics.matern import Smoothed, as_markov


def formula(
    X: np.ndarray,
    y: np.ndarray,
    kernel: Callable,
    noise_sd: np.ndarray | float,
    prior_mean: float,
    X_new: np.ndarray,
) -> tuple:
    """The mean and covariance of f at X_new, and the log evidence."""
    G = kernel(X, X) + noise_sd**2 * np.eye(len(y))
    K_new, r = kernel(X, X_new), y - prior_mean
    m = prior_mean + K_new.T @ solve(G, r)
    S = kernel(X_new, X_new) - K_new.T @ solve(G, K_new)
    return m, S, -(r @ solve(G, r) + slogdet(2 * np.pi * G)[1]) / 2


type Mean = float | Callable[[Array], ArrayLike]


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    noise_sd: ArrayLike,
    prior_mean: Mean = 0.0,
    X_new: ArrayLike | None = None,
) -> ProcessPosterior:
    """The law of `f_new`, the function at X_new (by default, at X).

    `prior_mean` is a number, or a function from a (rows, columns) array to one value a row.
    """
    return ProcessPosterior(X, y, require_kernel(kernel), noise_sd, prior_mean, X_new)


class ProcessPosterior(Posterior):
    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        kernel: Kernel,
        noise_sd: ArrayLike,
        prior_mean: Mean,
        X_new: ArrayLike | None,
    ) -> None:
        inputs, targets = check.observations(X, y)
        data = merge_repeats(inputs, targets, check.row_noise(noise_sd, X, len(inputs)) ** 2)
        self._columns = check.column_labels(X)
        self._data, self._kernel, self._noise_sd = data, kernel, common_noise(noise_sd)
        self._fit: _Factored | Smoothed
        markov = as_markov(kernel, inputs.shape[1]) or as_additive(kernel, data.X, data.noise_var)
        if markov:
            self._fit = Smoothed(markov, data, partial(mean_at, prior_mean))
        else:
            self._fit = _Factored(kernel, data, prior_mean)
        if X_new is None:
            f_new = self._fit.latent(inputs, check.row_labels(X))
        else:
            f_new = self.predict(X_new).latent
        super().__init__({"f_new": f_new}, data.log_rest + self._fit.log_evidence)

    @property
    def evidence_rounding(self) -> float:
        """How far rounding in a dense K, such as the sampled twin's, can move the log evidence."""
        data, noisy = self._data, self._data.noise_var > 0
        ratios = self._kernel.diag(data.X[noisy]) / data.noise_var[noisy]
        if not noisy.all() and len(noisy) <= 5_000:
            # Without noise, what a reading adds is the variance that the others leave it.
            root = factor_readings(self._kernel, data)
            ratios = (root.scale[root.order[: root.rank]] / root.pivots) ** 2
        return ROUNDING * len(ratios) ** 0.5 * float(ratios.sum())

    def predict(self, X_new: ArrayLike, noise_sd: ArrayLike | None = None) -> Prediction[Gaussian]:
        """Means and sds take memory linear in X_new. Sds and covariances wait to be read."""
        new = check.matrix("X_new", X_new, self._data.X.shape[1], self._columns)
        return with_noise(self._fit.latent(new, check.row_labels(X_new)), noise_sd, self._noise_sd)


class _Factored:
    def __init__(self, kernel: Kernel, data: Readings, prior_mean: Mean) -> None:
        check.require_dense("X", len(data.X))
        self._data, self._kernel, self._prior_mean = data, kernel, prior_mean
        self._root = L = factor_readings(kernel, data)
        residual = (data.y - mean_at(prior_mean, data.X))[None]
        self._z = z = L.whiten(residual)[0]
        if L.rank < len(data.X) and not L.spans(residual, z[None], data.y)[0]:
            raise ValueError(TOO_ROUGH)
        self.log_evidence = -0.5 * float(z @ z + L.rank * LOG_2PI + L.log_det)

    def latent(self, X_new: Array, labels: Labels) -> Gaussian:
        new = X_new.copy()
        mean, prior_var, anchor = self._prior(new)
        mean += self._shifts(new, anchor)

        whitened = partial(self._whitened_cross, new, anchor)
        if one_block := len(new) * len(self._z) <= 2**22:  # small enough to keep for `cov`
            whitened = cache(whitened)  # type: ignore[assignment]

        @cache
        def spread() -> tuple[Array, Array]:
            var, rounding = prior_var.copy(), ROUNDING * self._kernel.diag(new)
            left = np.arange(len(new))
            if self._damped and 3 * len(at := np.flatnonzero(anchor >= 0)) > len(self._z):
                # V is then columns of L⁻¹, and inverting L costs a third of solving for them all.
                inverse = lapack.dtrtri(self._root.lower, lower=1)[0]
                norms = row_norms(inverse.T)[np.argsort(self._root.order)]
                var[at] -= (prior_var[at] * norms[anchor[at]]) ** 2
                left = np.flatnonzero(anchor < 0)
            for rows in (left[block] for block in blocks(len(left), len(self._z), values=2**22)):
                whole = one_block and len(rows) == len(new)
                Vt = whitened() if whole else self._whitened_cross(new[rows], anchor[rows])
                var[rows] -= row_norms(Vt) ** 2
                rounding[rows] *= amplification(self._root, Vt)
            return var.clip(0), rounding

        def cov() -> Array:
            Vt, K, at = whitened(), self._kernel(new), np.flatnonzero(anchor >= 0)
            K[at], K[:, at] = 0, 0
            K[np.ix_(at, at)] = (anchor[at] == anchor[at, None]) * prior_var[at]
            K -= Vt @ Vt.T
            return K

        return Deferred(
            mean, lambda: spread()[0], cov=cov, labels=labels, rounding=lambda: spread()[1]
        )

    @cached_property
    def _damped(self) -> bool:
        return self._root.rank == len(self._data.y) > 0 and is_damped(self._root)

    @cached_property
    def _weights(self) -> Array:
        """G⁻¹ (y − prior_mean)."""
        weights = np.empty(len(self._z))
        weights[self._root.order] = solve_lower(self._root.lower, self._z, transposed=True)
        return weights

    def _shifts(self, new: Array, anchor: np.ndarray) -> Array:
        """Vᵀ z. Where G is far from singular, that is K(new, X) times weights, with no solve."""
        found, data = np.empty(len(new)), self._data
        if not self._damped:
            for some in blocks(len(new), len(self._z), values=2**20):
                found[some] = self._whitened_cross(new[some], anchor[some]) @ self._z
            return found
        found[anchor >= 0] = -(data.noise_var * self._weights)[anchor[anchor >= 0]]
        free, columns = np.flatnonzero(anchor < 0), np.ascontiguousarray(data.X.T)[:, None]
        for rows in (free[block] for block in blocks(len(free), len(data.X), BLOCK)):
            found[rows] = self._kernel.between(new[rows].T[..., None], columns) @ self._weights
        return found

    def _prior(self, new: Array) -> tuple[Array, Array, np.ndarray]:
        """The mean and variance to condition, and the reading that each input is anchored to.

        At a precise reading, K − Vᵀ V would cancel. There f = y − noise, so the noise is
        conditioned in its place: it starts small, and no digits are lost.
        """
        mean, var = mean_at(self._prior_mean, new).copy(), self._kernel.diag(new)
        anchor = self._data.find(new)
        at = np.flatnonzero(anchor >= 0)
        anchor[at[self._data.noise_var[anchor[at]] >= var[at]]] = -1
        at = np.flatnonzero(anchor >= 0)
        mean[at], var[at] = self._data.y[anchor[at]], self._data.noise_var[anchor[at]]
        return mean, var, anchor

    def _whitened_cross(self, new: Array, anchor: np.ndarray) -> Array:
        """Vᵀ. An anchored input covaries only with its own reading, through the noise."""
        cross = self._kernel(new, self._data.X)
        at = np.flatnonzero(anchor >= 0)
        cross[at] = 0
        cross[at, anchor[at]] = -self._data.noise_var[anchor[at]]
        return self._root.whiten(cross)


def mean_at(prior_mean: Mean, X: Array) -> Array:
    value = prior_mean(X) if callable(prior_mean) else check.scalar("prior_mean", prior_mean)
    return check.vector("prior_mean", value, len(X))
