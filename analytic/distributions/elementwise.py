"""Scalar laws, and arrays of independent ones. SciPy does the special functions."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import (
    betainc,
    betainccinv,
    betaincinv,
    gammainccinv,
    gammaincinv,
    ndtr,
    ndtri,
    poch,
)

from ..inputs.arrays import Array, Labels, numbers, positive, probability
from ..numerics.linalg import LOG_2PI
from ._exceedance import beta_exceeds
from .base import Distribution, Seed


class Elementwise(Distribution):
    """Independent entries that follow a SciPy law: its name in `scipy.stats`, or the law itself."""

    def __init__(self, law: Any, *args: ArrayLike, **keywords: ArrayLike) -> None:
        self._law, self._args, self._keywords = law, args, keywords
        shapes = [np.shape(value) for value in (*args, *keywords.values())]
        try:
            self.event_shape = np.broadcast_shapes(*shapes)
        except ValueError:
            names = " and ".join(self.parameters)
            raise ValueError(f"{names} have mismatched shapes {shapes}") from None

    def _call(self, method: str, *x: ArrayLike) -> Any:
        from scipy import stats  # slow to import, and the Gaussian topics never need it

        law = getattr(stats, self._law) if isinstance(self._law, str) else self._law
        with np.errstate(all="ignore"):
            return getattr(law, method)(*x, *self._args, **self._keywords)

    @property
    def name(self) -> str:
        if type(self) is not Elementwise:
            return type(self).__name__
        return self._law if isinstance(self._law, str) else self._law.name

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._keywords)

    @cached_property
    def mean(self) -> Array:
        return self._call("mean")

    @cached_property
    def var(self) -> Array:
        return self._call("var")

    @property
    def cov(self) -> Array:
        return np.diag(np.ravel(self.var))

    @property
    def marginals(self) -> Elementwise:
        return self

    def _entry(self, index: tuple[Any, ...]) -> Elementwise:
        def own(values: Any) -> Any:
            return np.broadcast_to(values, self.event_shape)[index]

        if not index:
            return self
        if type(self).__init__ is not Elementwise.__init__:
            return type(self)(**{key: own(value) for key, value in self.parameters.items()})
        keywords = {key: own(value) for key, value in self._keywords.items()}
        return type(self)(self._law, *map(own, self._args), **keywords)

    @cached_property
    def support(self) -> tuple[Array, Array]:
        low, high = self._call("support")
        return np.broadcast_to(low, self.event_shape), np.broadcast_to(high, self.event_shape)

    def log_densities(self, x: ArrayLike) -> Array:
        """Entry by entry; `logpdf` is their sum."""
        return self._call("logpdf", x)

    def logpdf(self, x: ArrayLike) -> Array:
        return self.log_densities(self._events(x)).sum(axis=tuple(range(-len(self.event_shape), 0)))

    def cdf(self, x: ArrayLike) -> Array:
        return self._call("cdf", x)

    def sf(self, x: ArrayLike) -> Array:
        return self._call("sf", x)

    def quantile(self, prob: ArrayLike) -> Array:
        return self._call("ppf", prob)

    def interval(self, prob: float = 0.95) -> tuple[Array, Array]:
        tail = (1 - probability("prob", prob)) / 2
        return self.quantile(tail), self._call("isf", tail)

    def to_scores(self, x: Array) -> Array:
        low, high = self.support
        inside = np.clip(x, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
        below = self.cdf(inside)
        far = below > 0.999
        # SciPy skips values on the edge of a function's domain, and some upper tails are slow.
        above = np.where(far, self.sf(np.where(far, inside, high)), 1 - below)
        edge = (x == low) | (x == high)
        if edge.any():
            # A draw that rounded onto the edge stands for all the mass beyond the last float.
            share = np.where(edge, np.random.default_rng(0).random(edge.shape), 1)
            below = np.where(x == low, below * share, below)
            above = np.where(x == high, above * share, above)
        z = np.where(below < above, ndtri(below), -ndtri(above)).clip(-38, 38)
        return self._flat(np.where(x < low, -np.inf, np.where(x > high, np.inf, z)))

    def from_scores(self, z: Array) -> Array:
        z = z.reshape(z.shape[:-1] + self.event_shape)
        left, tail = z < 0, ndtr(-np.abs(z))
        return np.where(left, self.quantile(tail * left), self._call("isf", tail * ~left))

    def _flat(self, x: Array) -> Array:
        return x.reshape(*x.shape[: x.ndim - len(self.event_shape)], self.size)


class Normal(Elementwise):
    """Independent normals. `Gaussian` is the correlated one."""

    is_gaussian = True

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        self._mean, self._sd = numbers("mean", mean)[()], positive("sd", sd, or_zero=True)[()]
        super().__init__("norm", self._mean, self._sd)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self._mean, "sd": self._sd}

    @cached_property
    def mean(self) -> Array:
        return self._mean + np.zeros(self.event_shape)

    @cached_property
    def var(self) -> Array:
        return self._sd**2 + np.zeros(self.event_shape)

    def interval(self, prob: float = 0.95) -> tuple[Array, Array]:
        reach = -ndtri((1 - probability("prob", prob)) / 2) * self.sd
        return self.mean - reach, self.mean + reach

    @cached_property
    def support(self) -> tuple[Array, Array]:
        return np.full(self.event_shape, -np.inf), np.full(self.event_shape, np.inf)

    def log_densities(self, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return -0.5 * (((np.asarray(x) - self.mean) / self._sd) ** 2 + LOG_2PI) - np.log(
                self._sd
            )

    def to_scores(self, x: Array) -> Array:
        return self._flat((x - self._mean) / self._sd)

    def from_scores(self, z: Array) -> Array:
        return self._mean + self._sd * z.reshape(z.shape[:-1] + self.event_shape)


class StudentT(Elementwise):
    """loc + scale · t(df). The variance is scale² · df / (df − 2), not scale²."""

    def __init__(self, df: ArrayLike, *, loc: ArrayLike, scale: ArrayLike) -> None:
        self.df, self.loc = positive("df", df)[()], numbers("loc", loc)[()]
        self.scale = positive("scale", scale)[()]
        super().__init__("t", self.df, loc=self.loc, scale=self.scale)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"df": self.df, "loc": self.loc, "scale": self.scale}

    def log_densities(self, x: ArrayLike) -> Array:
        """SciPy's takes ten times as long, and a naive Bayes classifier is little else."""
        return self._log_peak - (self.df + 1) / 2 * self._log_drop(x)

    def logpdf(self, x: ArrayLike) -> Array:
        points = self._events(x)
        if points.ndim == 2:  # each entry's values side by side, which NumPy runs through faster
            points = np.asfortranarray(points)
        drops = np.broadcast_to(self._log_drop(points), points.shape)
        peaks, powers = (np.broadcast_to(a, self.event_shape) for a in (self._log_peak, self.df))
        return (peaks.sum() - np.tensordot(drops, (powers + 1) / 2, powers.ndim))[()]

    @cached_property
    def _log_peak(self) -> Array:
        return np.log(poch(self.df / 2, 0.5) / np.sqrt(np.pi * self.df)) - np.log(self.scale)

    def _log_drop(self, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return np.log1p((np.subtract(x, self.loc) * (self.df**-0.5 / self.scale)) ** 2)


class Gamma(Elementwise):
    """Density ∝ x^(shape − 1) exp(−rate · x)."""

    def __init__(self, shape: ArrayLike, *, rate: ArrayLike, labels: Labels = None) -> None:
        self.shape, self.rate = positive("shape", shape)[()], positive("rate", rate)[()]
        self.labels = labels
        super().__init__("gamma", self.shape, scale=1 / self.rate)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"shape": self.shape, "rate": self.rate}

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        """Directly, as inverting the CDF is far slower."""
        shape = (*np.atleast_1d(size).astype(int), *self.event_shape)
        return np.random.default_rng(seed).standard_gamma(self.shape, shape) / self.rate

    def from_scores(self, z: Array) -> Array:
        return _unit_gamma(self.shape, z.reshape(z.shape[:-1] + self.event_shape)) / self.rate

    def exceeds(self, other: Gamma) -> Array:
        """P(this > other), if they are independent. At unit rates, their shares are beta."""
        return betainc(other.shape, self.shape, other.rate / (self.rate + other.rate))


class InverseGamma(Elementwise):
    """Density ∝ x^(−shape − 1) exp(−scale / x)."""

    def __init__(self, shape: ArrayLike, *, scale: ArrayLike) -> None:
        self.shape, self.scale = positive("shape", shape)[()], positive("scale", scale)[()]
        super().__init__("invgamma", self.shape, scale=self.scale)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"shape": self.shape, "scale": self.scale}

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / Gamma(self.shape, rate=self.scale).sample(size, seed)

    def from_scores(self, z: Array) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            return self.scale / _unit_gamma(self.shape, -z.reshape(z.shape[:-1] + self.event_shape))


def _unit_gamma(shape: Array, z: Array) -> Array:
    """The quantiles at normal scores z. For a few values, `scipy.stats` is far slower."""
    left, tail = z < 0, ndtr(-np.abs(z))
    return np.where(left, gammaincinv(shape, tail * left), gammainccinv(shape, tail * ~left))


class Beta(Elementwise):
    """Density ∝ x^(alpha − 1) (1 − x)^(beta − 1)."""

    def __init__(self, alpha: ArrayLike, beta: ArrayLike, *, labels: Labels = None) -> None:
        self.alpha, self.beta = positive("alpha", alpha)[()], positive("beta", beta)[()]
        self.labels = labels
        super().__init__("beta", self.alpha, self.beta)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"alpha": self.alpha, "beta": self.beta}

    def from_scores(self, z: Array) -> Array:
        z = z.reshape(z.shape[:-1] + self.event_shape)
        left, tail, a, b = z < 0, ndtr(-np.abs(z)), self.alpha, self.beta
        return np.where(left, betaincinv(a, b, tail * left), betainccinv(a, b, tail * ~left))

    def exceeds(self, other: Beta) -> Array:
        """P(this > other), if they are independent; by quadrature."""
        each = np.vectorize(beta_exceeds, otypes=[float])
        return each(self.alpha, self.beta, other.alpha, other.beta)[()]
