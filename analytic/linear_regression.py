"""Linear regression with known noise.

    weights ~ N(m₀, S₀)        y ~ N(X weights, Σ),  Σ = diag(noise_sd²)

Forming Xᵀ X, as `formula` does, loses half the digits. So `posterior` gets the mean, the covariance
and the evidence N(y; X m₀, X S₀ Xᵀ + Σ) from one QR factorisation.
"""

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike

from .conjugate import left_out
from .distributions import Gaussian, JointLaw, Normal, Posterior, Prediction
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.noise import common_noise, new_noise, with_noise
from .numerics.linalg import Root


def formula(
    X: np.ndarray,
    y: np.ndarray,
    noise_sd: np.ndarray | float,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
) -> tuple:
    """The mean and covariance of the weights."""
    S = inv(inv(prior_cov) + X.T / noise_sd**2 @ X)
    m = prior_mean + S @ X.T @ ((y - X @ prior_mean) / noise_sd**2)
    return m, S


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    noise_sd: ArrayLike,
    prior_sd: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
    prior_mean: ArrayLike = 0.0,
    X_new: ArrayLike | None = None,
) -> RegressionPosterior:
    """The law of `weights`, and of `f_new` = X_new · weights. No intercept is added to X."""
    columns = np.shape(X)[1] if np.ndim(X) == 2 else 1
    prior = weight_prior(columns, check.column_labels(X), prior_mean, prior_sd, prior_cov)
    return RegressionPosterior(prior, 0.0, None, None).update(
        X=X, y=y, noise_sd=noise_sd, X_new=X_new
    )


class RegressionPosterior(Posterior):
    def __init__(
        self,
        weights: Gaussian,
        log_evidence: float | None,
        noise_sd: float | None,
        X_new: ArrayLike | None,
    ) -> None:
        self._weights, self._evidence, self._noise_sd = weights, log_evidence, noise_sd
        self._X_new = X_new
        f_new = {} if X_new is None else {"f_new": self.predict(X_new).latent}
        super().__init__({"weights": weights} | f_new, log_evidence)

    @property
    def joint(self) -> JointLaw | None:
        if "f_new" not in self:
            return None
        return JointLaw(("weights", "f_new"), self._weights.joined(self["f_new"]))

    @observes("y")
    def update(
        self,
        *,
        X: ArrayLike,
        y: ArrayLike,
        noise_sd: ArrayLike | None = None,
        X_new: ArrayLike | None = None,
    ) -> RegressionPosterior:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        prior, noise_sd = self._weights, new_noise(noise_sd, self._noise_sd)
        rows, targets = check.observations(X, y, prior.size, prior.labels)
        weights, log_evidence = prior.observe(
            rows, targets, check.row_noise(noise_sd, X, len(rows))
        )
        return RegressionPosterior(
            weights,
            None if self._evidence is None else self._evidence + log_evidence,
            common_noise(noise_sd),
            self._X_new if X_new is None else X_new,
        )

    def predict(self, X_new: ArrayLike, noise_sd: ArrayLike | None = None) -> Prediction[Gaussian]:
        """Latent: N(X_new m, X_new S X_newᵀ). Noisy: the same, plus noise on the diagonal."""
        weights = self._weights
        latent = weights.affine(
            check.matrix("X_new", X_new, weights.size, weights.labels),
            labels=check.row_labels(X_new),
        )
        return with_noise(latent, noise_sd, self._noise_sd)

    def leverage(self, X: ArrayLike, noise_sd: ArrayLike | None = None) -> check.Array:
        """h = xᵀ S x / noise_sd²: the share of each fitted row's own reading in its fit."""
        rows = check.matrix("X", X, self._weights.size, self._weights.labels)
        sd = check.row_noise(new_noise(noise_sd, self._noise_sd), X, len(rows))
        return left_out.fitted_var(self._weights, rows) / check.positive("noise_sd", sd) ** 2

    def leave_one_out(
        self, *, X: ArrayLike, y: ArrayLike, noise_sd: ArrayLike | None = None
    ) -> Normal:
        """The law of each of these fitted readings, given all the others.

        With residual e and leverage h, it is N(y − e / (1 − h), noise_sd² / (1 − h)).
        """
        rows, targets = check.observations(X, y, self._weights.size, self._weights.labels)
        sd = check.row_noise(new_noise(noise_sd, self._noise_sd), X, len(rows))
        free = left_out.unexplained(self.leverage(rows, sd))
        return Normal(targets - (targets - rows @ self._weights.mean) / free, sd / np.sqrt(free))


def weight_prior(
    size: int,
    labels: check.Labels,
    prior_mean: ArrayLike,
    prior_sd: ArrayLike | None,
    prior_cov: ArrayLike | None,
) -> Gaussian:
    check.require_dense("X", size, copies=8)
    if size == 0:
        raise ValueError("X has no columns")
    if prior_sd is not None and prior_cov is None:
        root = Root.of_factor(np.diag(check.sds("prior_sd", prior_sd, size, labels)))
    elif prior_cov is not None and prior_sd is None:
        root = Root.of_cov(check.symmetric("prior_cov", prior_cov, size, labels), "prior_cov")
    else:
        raise ValueError("give exactly one of prior_sd and prior_cov")
    return Gaussian.of_root(check.vector("prior_mean", prior_mean, size, labels), root, labels)
