"""The multivariate Student t: a Gaussian whose covariance has an unknown multiplier."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln

from ..inputs.arrays import Array, positive_scalar
from .base import Distribution
from .elementwise import Elementwise, StudentT
from .gaussian import Gaussian


class MultivariateT(Distribution):
    """loc + Gaussian(0, scale) / √(χ²(df) / df). The covariance is scale · df / (df − 2).

    `core` is Gaussian(loc, scale), which may be given instead of the two.
    """

    def __init__(
        self,
        df: float,
        *,
        loc: ArrayLike = 0.0,
        scale: ArrayLike | None = None,
        core: Gaussian | None = None,
    ) -> None:
        self.df = positive_scalar("df", df)
        self.core = Gaussian(loc, scale) if core is None else core
        self.event_shape, self.labels = self.core.event_shape, self.core.labels

    @property
    def parameters(self) -> dict[str, Any]:
        return {"df": self.df, "loc": self.loc, "scale": self.scale}

    @property
    def loc(self) -> Array:
        return self.core.mean

    @property
    def scale(self) -> Array:
        return self.core.cov

    @property
    def mean(self) -> Array:
        return self.loc if self.df > 1 else np.full(self.size, np.nan)

    @property
    def var(self) -> Array:
        return self._inflate(self.core.var)

    @property
    def cov(self) -> Array:
        return self._inflate(self.core.cov)

    def _inflate(self, moment: Array) -> Array:
        if self.df > 2:
            return moment * self.df / (self.df - 2)
        return np.where(moment == 0, 0.0, np.copysign(np.inf, moment))

    @property
    def n_scores(self) -> int:
        return self.core.rank

    @property
    def marginals(self) -> Elementwise | None:
        if (self.core.sd == 0).any():
            return None
        return StudentT(self.df, loc=self.loc, scale=self.core.sd)

    def interval(self, prob: float = 0.95) -> tuple[Array, Array]:
        """Also where an entry is fixed, and so has no marginal density."""
        reach = StudentT(self.df, loc=0, scale=1).interval(prob)[1] * self.core.sd
        return self.loc - reach, self.loc + reach

    def logpdf(self, x: ArrayLike) -> Array:
        return self.logpdf_at(self.core.squared_distance(x))

    def logpdf_at(self, squared_distance: Array) -> Array:
        k, df = self.core.rank, self.df
        # Γ((df + k)/2) / Γ(df/2), in a form that does not cancel for large df
        ratio = gammaln(k / 2) - betaln(df / 2, k / 2)
        constant = ratio - 0.5 * (k * np.log(df * np.pi) + self.core.root.log_det)
        return constant - (df + k) / 2 * np.log1p(squared_distance / df)

    def to_scores(self, x: Array) -> Array:
        """Given the first j whitened entries, the next is t(df + j) with a known scale."""
        u = self.core.to_scores(x)
        outside = ~np.isfinite(u)
        u = np.where(outside, 0.0, u)
        df = self.df + np.arange(self.n_scores)
        before = np.zeros_like(u)
        before[..., 1:] = np.cumsum(u[..., :-1] ** 2, axis=-1)
        z = StudentT(df, loc=0, scale=1).to_scores(u * np.sqrt(df / (self.df + before)))
        return np.where(outside, np.inf, z)

    def from_scores(self, z: Array) -> Array:
        df = self.df + np.arange(self.n_scores)
        t = StudentT(df, loc=0, scale=1).from_scores(z) / np.sqrt(df)
        growth = np.ones_like(t)
        growth[..., 1:] = np.cumprod(1 + t[..., :-1] ** 2, axis=-1)
        return self.core.from_scores(t * np.sqrt(self.df * growth))
