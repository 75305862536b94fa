"""Gaussian process regression.

    f ~ GP(prior_mean, kernel)        y ~ N(f(X), noise_sd²)

`posterior` factors G = L Lᵀ once, and works with z = L⁻¹ (y − prior_mean) and V = L⁻¹ K(X, X_new).
For a Matérn kernel of one column, a Kalman smoother gives the same law in linear time;
`numerics.matern` derives it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.linalg import slogdet, solve
from numpy.typing import ArrayLike

from .distributions import Gaussian, Posterior, Prediction
from .distributions.gaussian import Deferred
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .inputs.noise import common_noise, with_noise
from .kernels import Kernel, require_kernel
from .numerics.gp_data import (
    ROUNDING,
    TOO_ROUGH,
    Readings,
    amplification,
    factor_readings,
    merge_repeats,
)
from .numerics.linalg import LOG_2PI, blocks, row_norms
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
) -> "ProcessPosterior":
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
        if markov := as_markov(kernel, inputs.shape[1]):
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
        """Means and sds take memory linear in X_new; the covariance waits until it is read."""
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
        var, rounding = prior_var.copy(), ROUNDING * self._kernel.diag(new)
        for rows in blocks(len(new), len(self._z), values=2**20):
            Vt = self._whitened_cross(new[rows], anchor[rows])
            mean[rows] += np.einsum("ij,j", Vt, self._z)
            var[rows] -= row_norms(Vt) ** 2
            rounding[rows] *= amplification(self._root, Vt)

        def cov() -> Array:
            Vt, free = self._whitened_cross(new, anchor), anchor < 0
            same_noise = (anchor == anchor[:, None]) & ~free
            return self._kernel(new) * np.outer(free, free) + same_noise * prior_var - Vt @ Vt.T

        return Deferred(mean, var.clip(0), cov=cov, labels=labels, rounding=rounding)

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
