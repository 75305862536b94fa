"""Mixtures of Gaussians: what quadrature over a hyperparameter leaves for the other variables."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, ndtr, ndtri

from ..inputs.arrays import Array, Labels, probability
from ..numerics.linalg import LOG_2PI, blocks
from .base import Distribution, Seed
from .elementwise import Elementwise

KNOTS = np.linspace(-4.5, 4.5, 4001)


class GaussianMixture(Distribution):
    """With probability weights[k], x = means[k] + loads[k] ξ + sds[k] ε.

    ξ is one standard normal that all entries share, and each entry has its own ε. So within a
    component, conditioning on entries one by one only updates the law of ξ.
    """

    def __init__(
        self, weights: Array, means: Array, loads: Array, sds: Array, labels: Labels = None
    ) -> None:
        self.weights, self.means, self.loads, self.sds = weights, means, loads, sds
        self.event_shape, self.labels = means.shape[1:], labels

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    @property
    def mean(self) -> Array:
        return self.marginals.mean

    @property
    def var(self) -> Array:
        return self.marginals.var

    @cached_property
    def cov(self) -> Array:
        spread = np.vstack([self.means - self.mean, self.loads])
        cov = (spread.T * np.tile(self.weights, 2)) @ spread
        return cov + np.diag(self.weights @ self.sds**2)

    @cached_property
    def marginals(self) -> NormalMixture:
        return NormalMixture(self.weights, self.means, np.hypot(self.loads, self.sds))

    @cached_property
    def _steps(self) -> tuple[Array, ...]:
        """By (entry, component): mean, load, how far a score moves ξ, and the conditional sd."""
        told = np.cumsum((self.loads / self.sds) ** 2, axis=1)
        shared_var = 1 / (1 + np.pad(told, [(0, 0), (1, 0)])[:, :-1])
        sd = np.sqrt(self.sds**2 + self.loads**2 * shared_var)
        tables = self.means, self.loads, shared_var * self.loads / sd, sd
        return tuple(np.array(table.T, order="C") for table in tables)

    def logpdf(self, x: ArrayLike) -> Array:
        points = self._events(x)
        rows = points.reshape(-1, self.size)
        total = np.empty(len(rows))
        for block in blocks(len(rows), len(self.weights)):
            log_w, shared = np.log(self.weights), 0.0
            for values, mean, load, gain, sd in zip(rows[block].T, *self._steps, strict=True):
                u = (values[:, None] - mean - load * shared) / sd
                log_w, shared = log_w - 0.5 * (u**2 + LOG_2PI) - np.log(sd), shared + gain * u
            total[block] = logsumexp(log_w, axis=1)
        return total.reshape(points.shape[:-1])[()]

    def to_scores(self, x: Array) -> Array:
        return self._transform(x, inverse=False)

    def from_scores(self, z: Array) -> Array:
        return self._transform(z, inverse=True)

    def _transform(self, given: Array, inverse: bool) -> Array:
        from ._mixture_scores import transform

        rows = np.array(given, float, order="C").reshape(-1, self.size)
        return transform(rows, inverse, np.log(self.weights), *self._steps).reshape(given.shape)

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        k = rng.choice(len(self.weights), size, p=self.weights)
        shared, own = (rng.standard_normal((*np.shape(k), n)) for n in (1, self.size))
        return self.means[k] + self.loads[k] * shared + self.sds[k] * own


class NormalMixture(Elementwise):
    """Independent entries, each N(means[k], sds[k]²) with probability weights[k]."""

    def __init__(self, weights: Array, means: Array, sds: Array) -> None:
        self.weights, self.means, self.sds = weights, means, sds
        self.mean = np.tensordot(weights, means, 1)[()]
        self.var = np.tensordot(weights, sds**2 + (means - self.mean) ** 2, 1)[()]
        self.event_shape = means.shape[1:]
        self._splines: dict[tuple[int, bool], Any] = {}

    def _call(self, method: str, *x: ArrayLike) -> Any:
        if method == "support":
            return -np.inf, np.inf
        if method == "logpdf":
            return self._logpdf(*x)
        sign = 1 if method in ("cdf", "ppf") else -1
        if method in ("cdf", "sf"):
            return ndtr(sign * self._each(x[0], inverse=False))
        return self._each(sign * ndtri(x[0]), inverse=True)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "sd": self.sd}

    def _entry(self, index: tuple[Any, ...]) -> NormalMixture:
        means, sds = np.broadcast_arrays(self.means, self.sds)
        return NormalMixture(self.weights, means[:, *index], sds[:, *index])

    def interval(self, prob: float = 0.95) -> tuple[Array, Array]:
        """In one compiled pass, since a path can have a million entries."""
        from ._mixture_tails import lower_quantiles

        tail = (1 - probability("prob", prob)) / 2
        weights = np.array(self.weights, float)
        means, sds = (
            np.array(a, float, order="C").reshape(len(weights), -1)
            for a in np.broadcast_arrays(self.means, self.sds)
        )
        low, high = (
            sign * lower_quantiles(weights, sign * means, sds, tail, ndtri(tail))
            for sign in (1, -1)
        )
        return low.reshape(self.event_shape)[()], high.reshape(self.event_shape)[()]

    def to_scores(self, x: Array) -> Array:
        return self._flat(self._each(x, inverse=False))

    def from_scores(self, z: Array) -> Array:
        return self._each(z.reshape(z.shape[:-1] + self.event_shape), inverse=True)

    @cached_property
    def _entries(self) -> list[GaussianMixture]:
        means, sds = (a.reshape(len(a), -1).T[..., None] for a in (self.means, self.sds))
        return [_lumped(self.weights, mean, sd) for mean, sd in zip(means, sds, strict=True)]

    def _columns(self, x: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        full = np.asarray(x, float) + np.zeros(self.event_shape)
        return full.reshape(-1, self.size).T[..., None], full.shape

    def _logpdf(self, x: ArrayLike) -> Array:
        columns, shape = self._columns(x)
        parts = [law.logpdf(column) for law, column in zip(self._entries, columns, strict=True)]
        return np.transpose(parts).reshape(shape)[()]

    def _each(self, given: ArrayLike, inverse: bool) -> Array:
        columns, shape = self._columns(given)
        for k, (law, column) in enumerate(zip(self._entries, columns, strict=True)):
            pending = np.isfinite(column[:, 0])
            if len(column) > 2 * len(KNOTS) and (k, inverse) not in self._splines:
                self._splines[k, inverse] = _spline(law, inverse)
            if len(column) > 2 * len(KNOTS) and (curve := self._splines[k, inverse]):
                quick = curve(column[:, 0])
                column[~np.isnan(quick), 0] = quick[~np.isnan(quick)]
                pending &= np.isnan(quick)
            column[pending] = law._transform(column[pending], inverse)
        return columns[..., 0].T.reshape(shape)[()]


class Entrywise(Distribution):
    """Entries that depend on each other, of which only each one's own law is held.

    So it has no scores. The joint law is a posterior's conditional, and its `sample` draws from
    that. The entries' laws wait until they are read, since each component costs a solve.
    """

    n_scores = 0

    def __init__(
        self, marginals: Callable[[], NormalMixture], shape: tuple[int, ...], labels: Labels = None
    ) -> None:
        self._marginals, self.event_shape, self.labels = marginals, shape, labels

    @property
    def name(self) -> str:
        return "NormalMixture"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.marginals.parameters

    @cached_property
    def marginals(self) -> NormalMixture:
        return self._marginals()

    @property
    def mean(self) -> Array:
        return self.marginals.mean

    @property
    def var(self) -> Array:
        return self.marginals.var

    def logpdf(self, x: ArrayLike) -> Array:
        raise NotImplementedError("only each entry's own density is known: see `marginals`")

    def to_scores(self, x: Array) -> Array:
        return np.empty((*x.shape[: x.ndim - len(self.event_shape)], 0))

    def from_scores(self, z: Array) -> Array:
        raise NotImplementedError(
            "these entries depend on each other: use the posterior's `sample`"
        )


def _spline(law: GaussianMixture, inverse: bool) -> Any:
    """A faster way between one entry's values and scores. It is NaN where it is off by 1e-10 sd."""
    from scipy.interpolate import CubicSpline, PchipInterpolator

    # A quantile costs several scores, and the knots need only be near their quantiles.
    some = KNOTS[::40]
    x = PchipInterpolator(some, law.from_scores(some[:, None])[:, 0])(KNOTS)
    z = law.to_scores(x[:, None])[:, 0]
    if not ((np.diff(x) > 0) & (np.diff(z) > 0)).all():
        return None
    given, wanted, unit = (z, x, np.gradient(x, z)) if inverse else (x, z, 1.0)
    curve = CubicSpline(given[::2], wanted[::2], extrapolate=False)
    missed = ~(np.abs(curve(given) - wanted) < 1e-10 * unit)[1::2]
    curve.c[:, np.convolve(missed, np.ones(5), "same") > 0] = np.nan
    return curve


def _lumped(weights: Array, mean: Array, sd: Array) -> GaussianMixture:
    """One entry's law, with the leading components merged while they are all but equal.

    Merging at their average errs by the square of their differences.
    """
    apart = (np.abs(mean - mean[0]) + np.abs(sd - sd[0]))[:, 0] > 1e-7 * sd[0]
    n = int(apart.argmax()) if apart.any() else len(apart)
    share = weights[:n] / weights[:n].sum()
    mean, sd = (np.vstack([a[0] + share @ (a[:n] - a[0]), a[n:]]) for a in (mean, sd))
    return GaussianMixture(np.append(weights[:n].sum(), weights[n:]), mean, 0 * mean, sd)
