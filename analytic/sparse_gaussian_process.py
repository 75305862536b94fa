"""A Gaussian process summarised by its values at m inducing inputs Z (Titsias's bound).

With L Lᵀ = K(Z, Z), write f(Z) = prior_mean + L w, w ~ N(0, I). Then f(x) given w has mean
prior_mean + φ(x) · w, for features φ(x) = L⁻¹ K(Z, x), and variance r(x) = k(x, x) − |φ(x)|².

Among all laws that keep that conditional, the closest to the true posterior in KL divergence
is the linear regression of y on φ(X). Its evidence, less a charge for what φ leaves out, is at most
log p(y), with equality when Z is X. `posterior` absorbs rows in blocks: O(n m²) time, and O(m²)
working memory.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from numpy.linalg import cholesky, inv, slogdet, solve
from numpy.typing import ArrayLike

from .distributions import Gaussian, JointLaw, Posterior, Prediction
from .distributions.gaussian import Deferred, rounding_of_all
from .distributions.observed import observes
from .gaussian_process import Mean, mean_at
from .inputs import arrays as check
from .inputs.arrays import Array
from .inputs.noise import common_noise, with_noise
from .kernels import Kernel, require_kernel
from .numerics.linalg import (
    LOG_2PI,
    Root,
    blocks,
    least_squares,
    reduce_rows,
    row_norms,
    solve_lower,
)


def formula(
    X: np.ndarray,
    y: np.ndarray,
    kernel: Callable,
    noise_sd: np.ndarray | float,
    prior_mean: float,
    X_new: np.ndarray,
    X_inducing: np.ndarray,
) -> tuple:
    """The mean and covariance of f at X_new, and the lower bound on the log evidence."""
    L = cholesky(kernel(X_inducing, X_inducing))
    Phi, Phi_new = solve(L, kernel(X_inducing, X)).T, solve(L, kernel(X_inducing, X_new)).T
    S = inv(np.eye(len(L)) + Phi.T / noise_sd**2 @ Phi)
    m = S @ Phi.T @ ((y - prior_mean) / noise_sd**2)
    cov = kernel(X_new, X_new) - Phi_new @ Phi_new.T + Phi_new @ S @ Phi_new.T

    G = Phi @ Phi.T + noise_sd**2 * np.eye(len(y))
    log_E = -((y - prior_mean) @ solve(G, y - prior_mean) + slogdet(2 * np.pi * G)[1]) / 2
    r = np.diag(kernel(X, X) - Phi @ Phi.T)
    return prior_mean + Phi_new @ m, cov, log_E - np.sum(r / noise_sd**2) / 2


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    noise_sd: ArrayLike,
    X_inducing: ArrayLike,
    prior_mean: Mean = 0.0,
    X_new: ArrayLike | None = None,
) -> SparsePosterior:
    """The laws of `f_inducing` and, with X_new, of `f_new`. `log_evidence` is the lower bound."""
    return SparsePosterior(X, y, require_kernel(kernel), noise_sd, X_inducing, prior_mean, X_new)


class SparsePosterior(Posterior):
    evidence_is_bound = True

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        kernel: Kernel,
        noise_sd: ArrayLike,
        X_inducing: ArrayLike,
        prior_mean: Mean,
        X_new: ArrayLike | None,
    ) -> None:
        inputs, targets = check.observations(X, y)
        noise = check.positive("noise_sd", check.row_noise(noise_sd, X, len(inputs)))
        self._kernel, self._prior_mean = kernel, prior_mean
        self._columns, self._noise_sd = check.column_labels(X), common_noise(noise_sd)
        self._Z = Z = check.matrix("X_inducing", X_inducing, inputs.shape[1], self._columns).copy()
        check.require_dense("X_inducing", len(Z), copies=8)
        if not kernel.diag(Z).any():
            raise ValueError("X_inducing needs a row at which the kernel has some variance")
        self._root = Root.cholesky(kernel(Z), np.sqrt(kernel.diag(Z)))

        m, residual = self._root.rank, targets - mean_at(prior_mean, inputs)
        stack, charge, self._reach = np.eye(m, m + 1), 0.0, 0.0
        for rows in blocks(len(inputs), len(Z), values=2**20):
            phi, prior_var = self._features(inputs[rows]), kernel.diag(inputs[rows])
            leverage = self._leverage(phi)
            self._reach = max(self._reach, leverage.max())
            self._rounding(leverage, prior_var, "X")
            charge += 0.5 * np.sum((prior_var - row_norms(phi) ** 2).clip(0) / noise[rows] ** 2)
            stack = np.linalg.qr(stack, mode="r") if len(stack) > m else stack
            stack = np.vstack([reduce_rows(phi, residual[rows], 1 / noise[rows]), stack])
        self._w, after, misfit = least_squares(stack[:, :-1], stack[:, -1])
        self._spread = after.factor
        fit = -0.5 * (misfit - after.log_det + len(inputs) * LOG_2PI) - np.log(noise).sum()

        u = Gaussian.of_root(self._w, after).affine(
            self._root.factor, mean_at(prior_mean, Z), labels=check.row_labels(X_inducing)
        )
        u.rounding = self._rounding(self._root.scale, kernel.diag(Z), "X")
        laws = {"f_inducing": u}
        if X_new is not None:
            self._new = check.matrix("X_new", X_new, Z.shape[1], self._columns).copy()
            laws["f_new"] = self.predict(X_new).latent
        super().__init__(laws, float(fit - charge))

    @property
    def joint(self) -> JointLaw | None:
        """f_inducing = prior_mean + L w, so its covariance with f_new is L S Φᵀ."""
        if "f_new" not in self:
            return None
        u, f = laws = self["f_inducing"], self["f_new"]

        def cov() -> Array:
            cross = self._root.factor @ self._spread @ (self._features(self._new) @ self._spread).T
            return np.block([[u.cov, cross], [cross.T, f.cov]])

        mean, var = np.concatenate([u.mean, f.mean]), np.concatenate([u.var, f.var])
        return JointLaw(tuple(self), Deferred(mean, var, cov=cov, rounding=rounding_of_all(laws)))

    def predict(self, X_new: ArrayLike, noise_sd: ArrayLike | None = None) -> Prediction[Gaussian]:
        """For w ~ N(w̄, S): N(prior_mean + Φ w̄,  K − Φ Φᵀ + Φ S Φᵀ)."""
        new = check.matrix("X_new", X_new, self._Z.shape[1], self._columns).copy()
        mean, var = mean_at(self._prior_mean, new).copy(), self._kernel.diag(new)

        @cache
        def passed() -> tuple[Array, Array, Array]:
            shift, left, rounding = np.empty((3, len(new)))
            for rows in blocks(len(new), len(self._Z), values=2**18):
                phi = self._features(new[rows])
                rounding[rows] = self._rounding(self._leverage(phi), var[rows], "X_new")
                shift[rows] = phi @ self._w
                left[rows] = var[rows] + row_norms(phi @ self._spread) ** 2 - row_norms(phi) ** 2
            return shift, left.clip(0), rounding

        # No row's leverage is above this. Where it is modest, none is refused, and the mean is
        # a product with weights on the inducing points.
        most = np.linalg.norm(self._to_weights) * var.max(initial=0) ** 0.5
        if most > 1e4 * self._root.scale.max():
            mean += passed()[0]
        else:
            order = self._root.order[: self._root.rank]
            weights = self._w @ self._to_weights / self._root.scale[order]
            for rows in blocks(len(new), len(order)):
                mean[rows] += self._kernel(new[rows], self._Z[order]) @ weights

        def cov() -> Array:
            phi = self._features(new)
            left = phi @ self._spread
            return self._kernel(new) - phi @ phi.T + left @ left.T

        labels = check.row_labels(X_new)
        latent = Deferred(
            mean, lambda: passed()[1], cov=cov, labels=labels, rounding=lambda: passed()[2]
        )
        return with_noise(latent, noise_sd, self._noise_sd)

    def _features(self, X: Array) -> Array:
        return self._root.whiten(self._kernel(X, self._Z))

    def _leverage(self, phi: Array) -> Array:
        """The length of K(Z, Z)⁻¹ K(Z, x), in prior sds: huge beyond a tight cluster of Z."""
        return row_norms(phi @ self._to_weights)

    @cached_property
    def _to_weights(self) -> Array:
        L = self._root
        return solve_lower(L.lower[: L.rank], np.diag(L.scale[L.order[: L.rank]]))

    def _rounding(self, leverage: Array, prior_var: Array, name: str) -> Array:
        """How far the kernel's own rounding, so amplified, may move a variance. A loose bound."""
        rounding = 1e-13 * (prior_var + 4 * self._reach * (leverage + self._reach / 30))
        if (rounding > 1e-4 * np.maximum(prior_var, self._root.scale.max() ** 2)).any():
            raise ValueError(
                "X_inducing is so tightly packed, for this kernel, that rounding would decide the "
                f"fit at rows of {name} beyond it; spread it over X and X_new, or use fewer rows"
            )
        return rounding
