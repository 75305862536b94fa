"""The mean and covariance of Gaussian vectors.

    Sigma ~ InverseWishart(ν₀, Ψ₀)        mu ~ N(m₀, Sigma / κ₀)        xᵢ ~ N(mu, Sigma)

Averaged over Sigma, mu is Student t. As κ₀ and Ψ₀ vanish, m and Ψ / n become the maximum-likelihood
estimates, which `Gaussian.fit` gives. `posterior` holds Ψ as a factor, to keep its digits.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .conjugate import left_out
from .conjugate.conditionals import given_sigma
from .conjugate.normal import NormalInverseWishart, cholesky_of_rows, scatter_rows
from .distributions import MultivariateT, Posterior
from .distributions.correlation import Correlation
from .distributions.observed import observes
from .inputs import arrays as check
from .numerics.linalg import centred, row_norms
from .numerics.special import log_rising


def formula(
    X: np.ndarray,
    prior_mean: np.ndarray,
    prior_count: float,
    prior_df: float,
    prior_scale: np.ndarray,
) -> tuple:
    """m, kappa, nu and Psi in mu ~ N(m, Sigma / kappa) and Sigma ~ InverseWishart(nu, Psi)."""
    n, x_bar = len(X), X.mean(axis=0)
    Q, delta = (X - x_bar).T @ (X - x_bar), x_bar - prior_mean
    kappa = prior_count + n
    m = (prior_count * prior_mean + n * x_bar) / kappa
    Psi = prior_scale + Q + prior_count * n / kappa * np.outer(delta, delta)
    return m, kappa, prior_df + n, Psi


@observes("X")
def posterior(
    *,
    X: ArrayLike,
    prior_mean: ArrayLike,
    prior_count: float,
    prior_df: float,
    prior_scale: ArrayLike,
) -> CovariancePosterior:
    """The laws of `mu` and `Sigma`, from one observation in each row of X."""
    check.matrix("X", X)
    prior = NormalInverseWishart.read(X, prior_mean, prior_count, prior_df, prior_scale)
    return CovariancePosterior(prior, 0.0).update(X=X)


class CovariancePosterior(Posterior):
    def __init__(self, joint: NormalInverseWishart, log_evidence: float) -> None:
        self._joint, self._evidence = joint, log_evidence
        super().__init__(
            {"mu": joint.student(), "Sigma": joint.covariance},
            log_evidence,
            {"mu": given_sigma(joint.locs, joint.counts, joint.labels)},
        )

    @observes("X")
    def update(self, *, X: ArrayLike) -> CovariancePosterior:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        rows = check.matrix("X", X, self["mu"].size, self._joint.labels)
        joint, log_evidence = self._joint.observe([rows])
        return CovariancePosterior(joint, self._evidence + log_evidence)

    def predict(self) -> MultivariateT:
        """A new row: Student t with scale Ψ (1 + 1/κ) / (ν − d + 1)."""
        return self._joint.student(noise=1)

    def correlation(self, first: Any, second: Any) -> Correlation:
        """The law of the correlation between two columns, chosen by position or label.

        Their block of Sigma is InverseWishart(ν − d + 2), whose correlation has the law of a
        sample correlation with that many degrees of freedom, round the correlation in Ψ.
        """
        joint, d = self._joint, self["mu"].size
        pair = check.positions("the pair of columns", [first, second], d, joint.labels)
        along, across = cholesky_of_rows(joint.lower[pair].T)[1]
        return Correlation(joint.df - d + 2, rho=along / np.hypot(along, across))

    def leave_one_out(self, *, X: ArrayLike) -> left_out.RowTests:
        """The `log_density` and `p_value` of each of these fitted rows, given all the others.

        Leaving x out takes κ / (κ − 1) · (x − m)(x − m)ᵀ from Ψ, and so a share u of |Ψ|.
        """
        joint, d = self._joint, self["mu"].size
        gaps, count = check.matrix("X", X, d, joint.labels) - joint.locs[0], joint.counts[0]
        if count <= 1 or joint.df <= d:
            raise ValueError("X must hold rows that were fitted, but there were none")
        share = left_out.squared_distances(joint.lower, gaps) * count / (count - 1)
        if (share >= 1).any():
            raise ValueError(f"row {share.argmax()} of X is not among the rows that were fitted")
        log_density = (
            log_rising((joint.df - d) / 2, d / 2)
            + d / 2 * np.log((count - 1) / count / np.pi)
            - np.log(np.diag(joint.lower)).sum()
            + (joint.df - 1) / 2 * np.log1p(-share)
        )
        return left_out.RowTests(log_density, left_out.share_tail(share, d, joint.df))


def anomaly_p_values(*, X: ArrayLike, X_new: ArrayLike | None = None) -> check.Array:
    """Wilks's test of each row of X against the others, or Hotelling's of each row of X_new.

    Neither uses a prior. For Gaussian rows, each p-value is uniform.
    """
    rows = check.matrix("X", X)
    n, d = rows.shape
    if n < d + 2:
        raise ValueError(f"X needs at least {d + 2} rows for its {d} columns, but has {n}")
    mean, _, deviations = centred(rows, 0.0)
    lower = cholesky_of_rows(scatter_rows(deviations))
    if not (np.diag(lower) > 1e-12 * row_norms(lower)).all():
        raise ValueError("X has no spread in some direction, so its rows cannot be tested")
    if X_new is None:
        share = left_out.squared_distances(lower, deviations) * n / (n - 1)
        return left_out.share_tail(share, d, n - 1)
    gaps = check.matrix("X_new", X_new, d, check.column_labels(X)) - mean
    growth = left_out.squared_distances(lower, gaps) * n / (n + 1)
    return special.betainc((n - d) / 2, d / 2, 1 / (1 + growth))
