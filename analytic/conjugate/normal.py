"""The steps that Gaussian data with an unknown mean, variance or covariance have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import Gaussian, InverseGamma, InverseWishart, MultivariateT, StudentT
from ..inputs import arrays as check
from ..inputs.arrays import Array, Labels
from ..numerics.linalg import (
    LOG_2PI,
    Root,
    centred,
    column_sums,
    reduce_rows,
    row_norms,
    solve_lower,
)
from ..numerics.special import log_rising
from .updates import gamma_update


def scatter_rows(deviations: Array) -> Array:
    """A short T with Tᵀ T = Σ deviation deviationᵀ."""
    return reduce_rows(deviations[:, :-1], deviations[:, -1], np.ones(len(deviations)))


def cholesky_of_rows(rows: Array) -> Array:
    """The Cholesky factor of rowsᵀ rows, by QR with the heavy rows first."""
    upper = np.linalg.qr(rows[np.argsort(-np.abs(rows).max(axis=1))], mode="r")
    return upper.T * np.sign(np.diag(upper))


def definite(name: str, value: ArrayLike, size: int, labels: Labels) -> Array:
    """The Cholesky factor of an argument that must be positive definite."""
    cov = check.symmetric(name, value, size, labels)
    if Root.of_cov(cov, name).rank < size:
        raise ValueError(f"{name} is singular; it must be positive definite")
    return np.linalg.cholesky(cov)


def triangular_root(lower: Array) -> Root:
    return Root(lower, np.arange(len(lower)), row_norms(lower))


def variance_prior(prior_shape: Any, prior_scale: Any) -> InverseGamma:
    shape = check.positive_scalar("prior_shape", prior_shape)
    return InverseGamma(shape, scale=check.positive_scalar("prior_scale", prior_scale))


def variance_update(prior: InverseGamma, n: Any, squares: Any) -> tuple[InverseGamma, float]:
    """The posterior and log evidence for n draws of N(0, variance) with this sum of squares."""
    if not np.isfinite(squares).all():
        raise ValueError("the squares of the data (y or X) overflow; measure them in a larger unit")
    precision, at, log_ratio = gamma_update((prior.shape, prior.scale), n / 2, squares / 2)
    log_likelihood = np.sum(n * (np.log(at) - LOG_2PI) - at * squares) / 2
    return InverseGamma(precision.shape, scale=precision.rate), float(log_likelihood + log_ratio)


@dataclass(frozen=True, eq=False)
class NormalInverseGamma:
    """mean | variance ~ N(loc, variance / count). Entries of arrays are independent."""

    loc: Any
    count: Any
    variance: InverseGamma

    def observe(self, rows: Array, groups: Any = None) -> tuple[Self, float]:
        """A row has a value for each entry; or, with `groups`, for the one entry that it names."""
        n: Any = len(rows)
        if groups is None:
            mean, gap, deviations = centred(rows, self.loc)
            scatter = column_sums(deviations**2)
        else:
            n, origin = np.bincount(groups, minlength=len(self.loc)), np.array(self.loc)
            origin[groups] = rows  # any one of a group's own rows, as in `centred`
            deviations = rows - origin[groups]
            centre = np.bincount(groups, deviations, len(n)) / np.maximum(n, 1)
            mean, gap = origin + centre, (origin - self.loc) + centre
            scatter = np.bincount(groups, (deviations - centre[groups]) ** 2, len(n))
        count = self.count + n
        squares = scatter + self.count * n / count * gap**2
        variance, log_evidence = variance_update(self.variance, n, squares)
        log_evidence -= np.broadcast_to(np.log1p(n / self.count), np.shape(squares)).sum() / 2
        loc = self.count / count * self.loc + n / count * mean
        return type(self)(loc, count, variance), log_evidence

    def student(self, noise: float = 0.0) -> StudentT:
        """The law of the mean; with `noise` 1, of a new observation."""
        shape, scale = self.variance.shape, self.variance.scale
        spread = np.sqrt(scale / shape * (noise + 1 / self.count))
        return StudentT(2 * shape, loc=self.loc, scale=spread)


@dataclass(frozen=True, eq=False)
class NormalInverseWishart:
    """Σ ~ InverseWishart(df, lower lowerᵀ), and meanₖ | Σ ~ N(locs[k], Σ / counts[k])."""

    locs: Array
    counts: Array
    df: float
    lower: Array
    labels: Labels

    @classmethod
    def read(cls, X: Any, mean: ArrayLike, count: float, df: float, scale: ArrayLike) -> Self:
        """The prior on one mean, for the columns of X."""
        d, labels = np.shape(X)[1] if np.ndim(X) == 2 else 1, check.column_labels(X)
        check.require_dense("X", d, copies=8)
        if check.scalar("prior_df", df) <= d - 1:
            raise ValueError(f"prior_df must exceed {d - 1} for {d} columns, but is {df}")
        return cls(
            check.vector("prior_mean", mean, d, labels)[None],
            np.array([check.positive_scalar("prior_count", count)]),
            check.scalar("prior_df", df),
            definite("prior_scale", scale, d, labels),
            labels,
        )

    def observe(self, groups: Sequence[Array]) -> tuple[Self, float]:
        """`groups[k]` are rows drawn from N(meanₖ, Σ)."""
        sizes, d = np.array([len(rows) for rows in groups]), len(self.lower)
        n, counts = sizes.sum(), self.counts + sizes
        kept, gained = (self.counts / counts)[:, None], (sizes / counts)[:, None]
        means, gaps, deviations = zip(*map(centred, groups, self.locs, strict=True), strict=True)
        added = np.vstack([*map(scatter_rows, deviations), np.sqrt(kept * sizes[:, None]) * gaps])
        lower = cholesky_of_rows(np.vstack([self.lower.T, added])) if n else self.lower
        if (np.diag(lower) < 1e-12 * row_norms(lower)).any():
            raise ValueError(
                "prior_scale is lost in rounding beside X, which has no spread in some direction; "
                "give prior_scale in the units of X squared"
            )

        log_pivots = np.log(np.diag(lower))
        growth = np.sum(log_pivots - np.log(np.diag(self.lower)))
        if growth < 0.1:  # a strong prior: the difference of logs has lost its digits
            growth = np.log1p(np.linalg.svdvals(solve_lower(self.lower, added.T)) ** 2).sum() / 2
        log_evidence = (
            log_rising((self.df - np.arange(d)) / 2, n / 2).sum()
            - self.df * growth
            - n * (log_pivots.sum() + d / 2 * np.log(np.pi))
            - d / 2 * np.log1p(sizes / self.counts).sum()
        )
        locs = kept * self.locs + gained * means
        return type(self)(locs, counts, self.df + n, lower, self.labels), float(log_evidence)

    @property
    def covariance(self) -> InverseWishart:
        return InverseWishart.of_cholesky(self.df, self.lower, self.labels)

    def student(self, k: int = 0, noise: float = 0.0) -> MultivariateT:
        """The law of meanₖ; with `noise` 1, of a new row of its group."""
        df = self.df - len(self.lower) + 1
        root = triangular_root(self.lower * np.sqrt((noise + 1 / self.counts[k]) / df))
        return MultivariateT(df, core=Gaussian.of_root(self.locs[k], root, self.labels))
