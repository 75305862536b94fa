"""Several targets regressed on the same columns, with noise that is correlated between them.

    Sigma ~ InverseWishart(ν₀, Ψ₀)        weights ~ MatrixNormal(M₀, V₀, Sigma)
    each row of Y ~ N(its row of X · weights, Sigma)

Each column of weights is that target's own ridge regression. The reference prior
|Sigma|^(−(d + 1)/2) is the limit V₀⁻¹ = 0, Ψ₀ = 0, ν₀ = −p for p columns, which gives least
squares. With earlier rows of Y among the columns, this is a vector autoregression. `posterior` uses
QR, to keep the digits that Xᵀ X loses.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike

from .conjugate.normal import cholesky_of_rows, definite, scatter_rows
from .distributions import Gaussian, InverseWishart, Posterior, Prediction
from .distributions.base import Seed
from .distributions.matrix_student import MatrixStudent
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs import records
from .inputs.arrays import Array, Labels
from .numerics.linalg import EPS, Root, row_norms, solve_lower
from .numerics.special import log_rising


def formula(
    X: np.ndarray,
    Y: np.ndarray,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    prior_df: float,
    prior_scale: np.ndarray,
) -> tuple:
    """M, V, nu and Psi in weights ~ MatrixNormal(M, V, Sigma), Sigma ~ InverseWishart(nu, Psi)."""
    V = inv(inv(prior_cov) + X.T @ X)
    M = prior_mean + V @ X.T @ (Y - X @ prior_mean)
    Q1 = (Y - X @ M).T @ (Y - X @ M)
    Q0 = (M - prior_mean).T @ inv(prior_cov) @ (M - prior_mean)
    return M, V, prior_df + len(Y), prior_scale + Q1 + Q0


@observes(lambda Y, order=0: np.asarray(Y)[int(np.ravel(order)[0]) :])
def posterior(
    *,
    X: ArrayLike | None = None,
    Y: ArrayLike,
    order: int = 0,
    prior_cov: ArrayLike | None = None,
    prior_df: float | None = None,
    prior_scale: ArrayLike | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
) -> MultivariatePosterior:
    """The laws of `weights` (columns of X × columns of Y) and `Sigma`. X is by default all ones.

    `order` adds that many earlier rows of Y to X, and takes the first of them as given.
    """
    records.same_rows(X=X, Y=Y)
    targets, outputs = check.matrix("Y", Y), check.column_labels(Y)
    own = np.ones((len(targets), 1)) if X is None else check.matrix("X", X)
    lags, d = _count("order", order, 0), targets.shape[1]
    if len(own) != len(targets) or len(targets) < lags:
        raise ValueError(
            f"Y has {len(targets)} rows, but needs one for each of X's {len(own)}, and no fewer "
            f"than order = {lags}"
        )
    labels = ("intercept",) if X is None else check.column_labels(X)
    series = Series(targets[len(targets) - lags :].copy(), own.shape[1], labels, X is None)
    if lags:
        earlier = (f"{name} lag {k + 1}" for k in range(lags) for name in outputs or range(d))
        labels = (*(labels or map(str, range(own.shape[1]))), *earlier)
    check.require_dense("X", own.shape[1] + (lags + 1) * d, copies=8)
    lagged = (targets[lags - k - 1 : len(targets) - k - 1] for k in range(lags))
    rows = np.hstack([own[lags:], *lagged, targets[lags:]])

    prior = [prior_cov, prior_df, prior_scale]
    if not records.switch("reference_prior", reference_prior):
        if any(value is None for value in prior):
            raise ValueError("give prior_cov, prior_df and prior_scale, or reference_prior=True")
        return MultivariatePosterior(*_update(rows, d, labels, outputs, prior_mean, *prior), series)
    if any(value is not None for value in prior) or check.numbers("prior_mean", prior_mean).any():
        raise ValueError("reference_prior takes no prior_mean, prior_cov, prior_df or prior_scale")
    return MultivariatePosterior(_from_reference(rows, d, labels, outputs), None, series)


def _count(name: str, value: int, least: int) -> int:
    return int(check.scalar(name, records.counts(name, value, least)))


def _law(lower: Array, df: float, start: Array, labels: Labels, outputs: Labels) -> MatrixStudent:
    """`lower` is the Cholesky factor of the products of [X Y], the prior's rows included."""
    p = len(start)
    root = Root.of_precision_factor(lower[:p, :p].T, np.arange(p))
    return MatrixStudent(
        start + solve_lower(lower[:p, :p], lower[p:, :p].T, transposed=True),
        Gaussian.of_root(np.zeros(p), root, labels),
        InverseWishart.of_cholesky(df, lower[p:, p:], outputs),
    )


def _update(
    rows: Array, d: int, labels: Labels, outputs: Labels, mean: Any, *prior: Any
) -> tuple[MatrixStudent, float]:
    """The prior is p + d more rows."""
    n, p, df = len(rows), rows.shape[1] - d, check.scalar("prior_df", prior[1])
    if df <= d - 1:
        raise ValueError(f"prior_df must exceed {d - 1} for {d} columns of Y, but is {df}")
    start = _prior_mean(mean, p, d, labels, outputs)
    rows[:, p:] -= rows[:, :p] @ start
    before = np.zeros((p + d, p + d))
    before[:p, :p] = solve_lower(definite("prior_cov", prior[0], p, labels), np.eye(p))
    before[p:, p:] = definite("prior_scale", prior[2], d, outputs).T
    lower = cholesky_of_rows(np.vstack([before, scatter_rows(rows)]))
    growth = np.log(np.diag(lower) / np.diag(before))
    log_evidence = (
        log_rising((df - np.arange(d)) / 2, n / 2).sum()
        - d * growth[:p].sum()
        - df * growth[p:].sum()
        - n * (np.log(np.diag(lower)[p:]).sum() + d / 2 * np.log(np.pi))
    )
    return _law(lower, df + n, start, labels, outputs), float(log_evidence)


def _prior_mean(mean: ArrayLike, p: int, d: int, labels: Labels, outputs: Labels) -> Array:
    if np.ndim(mean) == 0:
        return np.full((p, d), check.scalar("prior_mean", mean))
    if np.shape(mean) != (p, d):
        raise ValueError(f"prior_mean must have shape {(p, d)}, but has shape {np.shape(mean)}")
    table = check.matrix("prior_mean", mean, d, outputs)
    return table[check.label_order("prior_mean", check.row_labels(mean), labels)]


def _from_reference(rows: Array, d: int, labels: Labels, outputs: Labels) -> MatrixStudent:
    n, p = len(rows), rows.shape[1] - d
    if n < p + d:
        raise ValueError(f"reference_prior needs {p + d} rows for these columns, but has {n}")
    lower = cholesky_of_rows(scatter_rows(rows))
    unit = lower / row_norms(lower).clip(1e-300)[:, None]
    if np.linalg.svdvals(unit[:p, :p])[-1] < 1e-12:
        raise ValueError("the columns of X are collinear, so reference_prior gives no posterior")
    if np.linalg.svdvals(unit)[-1] < 16 * EPS:
        raise ValueError(
            "a combination of Y's columns is fitted exactly, so reference_prior gives no posterior"
        )
    return _law(lower, n - p, np.zeros((p, d)), labels, outputs)


@dataclass(frozen=True, eq=False)
class Series:
    """What a forecast starts from: the last `order` rows of Y, and the form of X."""

    recent: Array
    width: int
    labels: Labels
    only_ones: bool


class MultivariatePosterior(Posterior):
    def __init__(self, weights: MatrixStudent, log_evidence: float | None, series: Series) -> None:
        self._weights, self._series = weights, series
        laws = {"weights": weights, "Sigma": weights.Sigma}
        super().__init__(laws, log_evidence, {"weights": weights.given_sigma()})

    def predict(self, X_new: ArrayLike | None = None) -> Prediction[MatrixStudent]:
        """The joint law of new rows of Y. In an autoregression, that is of the one next row."""
        weights, recent = self._weights, self._series.recent
        X = self._own_columns(X_new, 1 if len(recent) or X_new is None else None)
        X = np.hstack([X, np.tile(recent[::-1].ravel(), (len(X), 1))])
        rows = weights.rows.affine(X, labels=check.row_labels(X_new))
        return Prediction(
            MatrixStudent(X @ weights.loc, rows, weights.Sigma),
            lambda: MatrixStudent(X @ weights.loc, rows.add_noise(1.0), weights.Sigma),
        )

    def forecast(
        self, steps: int, X_new: ArrayLike | None = None, size: int = 4_000, seed: Seed = None
    ) -> Array:
        """(size, steps, columns of Y) independent joint paths, each with its own parameters."""
        rng = np.random.default_rng(seed)
        draws = self.sample(_count("size", size, 1), rng)
        return self.simulate(draws["weights"], draws["Sigma"], steps, X_new, rng)

    def simulate(
        self,
        weights: Array,
        Sigma: Array,
        steps: int,
        X_new: ArrayLike | None = None,
        seed: Seed = None,
    ) -> Array:
        """Continue Y once for each draw of the parameters, such as those of NUTS."""
        X, recent = self._own_columns(X_new, _count("steps", steps, 1)), self._series.recent
        (order, d), width = recent.shape, self._series.width
        W, Sigma = check.numbers("weights", weights), check.numbers("Sigma", Sigma)
        if W.shape[1:] != self._weights.event_shape or Sigma.shape != (len(W), d, d):
            raise ValueError("weights and Sigma must each hold one matrix for each draw")
        noise = np.random.default_rng(seed).standard_normal((len(W), len(X), d))
        new = X @ W[:, :width] + noise @ np.linalg.cholesky(Sigma).mT
        paths = np.concatenate([np.tile(recent, (len(W), 1, 1)), new], axis=1)
        for t in range(len(X)):
            lags = paths[:, t : t + order][:, ::-1].reshape(len(W), order * d)
            paths[:, order + t] += np.vecmat(lags, W[:, width:])
        return paths[:, order:]

    def _own_columns(self, X_new: ArrayLike | None, rows: int | None) -> Array:
        if X_new is None and self._series.only_ones:
            return np.ones((rows or 1, 1))
        if X_new is None:
            raise ValueError("X was given, so X_new must be too")
        X = check.matrix("X_new", X_new, self._series.width, self._series.labels)
        if rows not in (None, len(X)):
            raise ValueError(
                f"X_new must have a row for each step, which is {rows}, but has {len(X)}. Only "
                "`forecast` looks more than one step ahead"
            )
        return X
