"""A matrix that is normal given the inverse Wishart covariance of its columns."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs.arrays import Array, positions
from ..numerics.linalg import Root, row_norms
from .base import Distribution, Seed
from .elementwise import Elementwise, Normal, StudentT
from .gaussian import Gaussian
from .multivariate_t import MultivariateT
from .posterior import Conditional
from .stacked import MatrixT
from .wishart import InverseWishart


class MatrixStudent(Distribution):
    """loc + F E Lᵀ, where E is standard normal, F Fᵀ is `rows.cov` and L Lᵀ ~ `Sigma`.

    `rows` has mean zero. Each entry is Student t, with ν − d + 1 degrees of freedom.
    """

    def __init__(self, loc: Array, rows: Gaussian, Sigma: InverseWishart) -> None:
        self.loc, self.rows, self.Sigma = loc, rows, Sigma
        self.df = Sigma.df - Sigma.d + 1
        self.event_shape, self.labels_by_axis = loc.shape, (rows.labels, Sigma.labels)

    @property
    def name(self) -> str:
        return "MatrixT"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"df": self.df, "loc": self.loc, "scale": self._scale}

    @property
    def _scale(self) -> Array:
        return np.sqrt(np.outer(self.rows.var, np.diag(self.Sigma.scale)) / self.df)

    @property
    def mean(self) -> Array:
        return self.loc if self.df > 1 else np.full(self.event_shape, np.nan)

    @property
    def var(self) -> Array:
        if self.df > 2:
            return self._scale**2 * self.df / (self.df - 2)
        return np.where(self._scale == 0, 0.0, np.inf)

    @property
    def cov(self) -> Array:
        if self.df > 2:
            return np.kron(self.rows.cov, self.Sigma.mean).astype(float)
        return np.full((self.size, self.size), np.inf)

    @property
    def n_scores(self) -> int:
        return self.rows.rank * self.Sigma.d

    @property
    def marginals(self) -> Elementwise | None:
        return StudentT(self.df, loc=self.loc, scale=self._scale) if self._scale.all() else None

    def interval(self, prob: float = 0.95) -> tuple[Array, Array]:
        """Also where a row is fixed, and so has no marginal density."""
        reach = StudentT(self.df, loc=0, scale=1).interval(prob)[1] * self._scale
        return self.loc - reach, self.loc + reach

    def row(self, key: Any) -> MultivariateT:
        """The joint law of one row, chosen by label or position."""
        (k,) = positions("row", [key], self.rows.size, self.rows.labels)
        factor = self.Sigma.cholesky * self.rows.sd[k] / np.sqrt(self.df)
        core = Gaussian(self.loc[k], factor=factor, labels=self.Sigma.labels)
        return MultivariateT(self.df, core=core)

    def column(self, key: Any) -> MultivariateT:
        """The joint law of one column, which is that target's own regression."""
        (k,) = positions("column", [key], self.Sigma.d, self.Sigma.labels)
        factor = self.rows.factor * np.sqrt(self.Sigma.scale[k, k] / self.df)
        core = Gaussian(self.loc[:, k], factor=factor, labels=self.rows.labels)
        return MultivariateT(self.df, core=core)

    @cached_property
    def _uncorrelated(self) -> MatrixT:
        """The law of E Lᵀ."""
        lower = self.Sigma.cholesky / np.sqrt(self.df)
        root = Root(lower, np.arange(len(lower)), row_norms(lower))
        row = MultivariateT(self.df, core=Gaussian.of_root(np.zeros(len(lower)), root))
        return MatrixT([row] * self.rows.rank)

    def _whitened(self, x: Array) -> Array:
        return self.rows.to_scores((x - self.loc).mT).mT

    def logpdf(self, x: ArrayLike) -> Array:
        u = self._whitened(self._events(x))
        inside = np.isfinite(u).all(axis=(-2, -1))
        found = self._uncorrelated.logpdf(np.where(np.isfinite(u), u, 0))
        return np.where(inside, found - self.Sigma.d * self.rows.root.log_det / 2, -np.inf)[()]

    def to_scores(self, x: Array) -> Array:
        u = self._whitened(x)
        z = self._uncorrelated.to_scores(np.where(np.isfinite(u), u, 0))
        return np.where(np.isfinite(u).all(axis=(-2, -1))[..., None], z, np.inf)

    def from_scores(self, z: Array) -> Array:
        return self.loc + self.rows.factor @ self._uncorrelated.from_scores(z)

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        Sigma = self.Sigma.sample(size, rng)
        return _coloured(self, rng.standard_normal((*Sigma.shape[:-2], self.n_scores)), Sigma)

    def given_sigma(self) -> Conditional:
        """The matrix normal law, of the entries row by row."""
        standard = Normal(np.zeros(self.n_scores), 1)
        return Conditional(
            partial(_normal, self), partial(_white, self), standard, partial(_coloured, self)
        )


def _normal(law: MatrixStudent, Sigma: Array) -> Gaussian:
    return Gaussian(law.loc.ravel(), factor=np.kron(law.rows.factor, np.linalg.cholesky(Sigma)))


def _white(law: MatrixStudent, x: Array, Sigma: Array) -> Array:
    E = np.linalg.solve(np.linalg.cholesky(Sigma), law._whitened(x).mT).mT
    return E.reshape(*E.shape[:-2], -1)


def _coloured(law: MatrixStudent, u: Array, Sigma: Array) -> Array:
    E = u.reshape(*u.shape[:-1], -1, law.Sigma.d)
    return law.loc + law.rows.factor @ E @ np.linalg.cholesky(Sigma).mT
