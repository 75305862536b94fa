"""The mean of Gaussian vectors with a known covariance Σ.

    mu ~ N(m₀, S₀)        xᵢ ~ N(mu, Σ)

Whitened by Σ, x̄ ~ N(mu, Σ / n) is a regression with one row for each dimension. `posterior` solves
that, and so inverts neither covariance.
"""

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike

from .conjugate.normal import cholesky_of_rows, definite, scatter_rows, triangular_root
from .distributions import Gaussian, Posterior
from .distributions.gaussian_update import fit
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array
from .linear_regression import weight_prior
from .numerics.linalg import LOG_2PI, centred, solve_lower


def formula(
    X: np.ndarray, noise_cov: np.ndarray, prior_mean: np.ndarray, prior_cov: np.ndarray
) -> tuple:
    """The mean and covariance of mu."""
    n, x_bar = len(X), X.mean(axis=0)
    S = inv(inv(prior_cov) + n * inv(noise_cov))
    m = prior_mean + n * S @ inv(noise_cov) @ (x_bar - prior_mean)
    return m, S


@observes("X")
def posterior(
    *, X: ArrayLike, noise_cov: ArrayLike, prior_mean: ArrayLike, prior_cov: ArrayLike
) -> VectorMeanPosterior:
    """The law of `mu`, from one observation in each row of X. `prior_cov` may be singular."""
    d, labels = check.matrix("X", X).shape[1], check.column_labels(X)
    prior = weight_prior(d, labels, prior_mean, None, prior_cov)
    return VectorMeanPosterior(prior, 0.0, definite("noise_cov", noise_cov, d, labels)).update(X=X)


class VectorMeanPosterior(Posterior):
    def __init__(self, mu: Gaussian, log_evidence: float, noise_lower: Array) -> None:
        super().__init__({"mu": mu}, log_evidence)
        self._evidence, self._noise_lower = log_evidence, noise_lower

    @observes("X")
    def update(self, *, X: ArrayLike) -> VectorMeanPosterior:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        prior, L = self["mu"], self._noise_lower
        rows = check.matrix("X", X, prior.size, prior.labels)
        n, d = rows.shape
        if n == 0:
            return self
        _, gap, deviations = centred(rows, prior.mean)
        whitened = np.sqrt(n) * solve_lower(L, np.column_stack([np.eye(d), gap]))
        shift, root, misfit, shrinkage = fit(prior.root, whitened)
        misfit += np.sum(solve_lower(L, scatter_rows(deviations).T) ** 2)
        log_evidence = -0.5 * (misfit + shrinkage + n * d * LOG_2PI) - n * np.log(np.diag(L)).sum()
        mu = Gaussian.of_root(prior.mean + shift, root, prior.labels)
        return VectorMeanPosterior(mu, self._evidence + float(log_evidence), L)

    def predict(self) -> Gaussian:
        """A new row: N(m, S + Σ)."""
        mu = self["mu"]
        lower = cholesky_of_rows(np.vstack([mu.factor.T, self._noise_lower.T]))
        return Gaussian.of_root(mu.mean, triangular_root(lower), mu.labels)
