"""Predictive laws of counts, as SciPy distributions.

SciPy's own subtract log-gammas, and so lose a digit for each tenfold of data behind them. These
keep their digits; everything but the mass function is SciPy's where that is safe.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from ..inputs.arrays import Array
from ..numerics.special import log_dirichlet, log_gamma_mass, log_multinomial, log_poisson


def _log_urn(counts: Array, alpha: Array) -> Array:
    """The Dirichlet-multinomial's log mass: likelihood × prior / posterior, at the mean."""
    after = alpha + counts
    at = after / after.sum(axis=-1, keepdims=True)
    return log_multinomial(counts, at) + (log_dirichlet(alpha, at) - log_dirichlet(after, at))


def _pair(first: Array, second: Array) -> Array:
    return np.stack(np.broadcast_arrays(first, second), axis=-1).astype(float)


def _quantile(law: Any, q: Array, *shapes: Array) -> Array:
    """The least count whose cdf reaches q.

    SciPy's search starts at 100 q, which is not whole, so near there it fails or gives a fraction.
    """
    q, *each = np.broadcast_arrays(q, *shapes)
    low, high = np.full(q.shape, -1.0), np.zeros(q.shape)
    while (short := (law._cdf(high, *each) < q) & (high < 1e300)).any():
        low, high = np.where(short, high, low), np.where(short, 2 * high + 1, high)
    while (wide := (low < (middle := np.floor((low + high) / 2))) & (middle < high)).any():
        short = law._cdf(np.where(wide, middle, high), *each) < q
        low, high = np.where(wide & short, middle, low), np.where(wide & ~short, middle, high)
    return high


class _BetaBinomial(type(stats.betabinom)):  # type: ignore[misc]
    def _logpmf(self, x: Array, n: Array, a: Array, b: Array) -> Array:
        return _log_urn(_pair(x, n - x), _pair(a, b))

    def _ppf(self, q: Array, n: Array, a: Array, b: Array) -> Array:
        def one(q: float, n: Any, a: Any, b: Any) -> int:
            """SciPy would sum the masses again at each step of its search."""
            below, step = 0.0, 2**14
            for start in range(0, int(n), step):
                counts = np.arange(start, min(start + step, n))
                cdf = below + np.cumsum(np.exp(self._logpmf(counts, n, a, b)))
                if (below := cdf[-1]) >= q:
                    return start + int(np.searchsorted(cdf, q))
            return n

        return np.vectorize(one, [float])(q, n, a, b)


class _BetaNegativeBinomial(type(stats.betanbinom)):  # type: ignore[misc]
    _ppf = _quantile

    def _logpmf(self, x: Array, n: Array, a: Array, b: Array) -> Array:
        return _log_urn(_pair(n, x), _pair(a, b)) - np.log1p(x / n)


class _GammaPoisson(stats.rv_discrete):
    """The negative binomial, by its odds (1 − p) / p, since p itself may round to one."""

    _ppf = _quantile

    def _logpmf(self, x: Array, shape: Array, odds: Array) -> Array:
        at = (shape + x) / (1 + odds)
        ratio = log_gamma_mass(shape, 1.0, at) - log_gamma_mass(shape + x, 1 + odds, at)
        return log_poisson(x, odds, at) + ratio

    def _pmf(self, x: Array, shape: Array, odds: Array) -> Array:
        return np.exp(self._logpmf(x, shape, odds))

    def _cdf(self, x: Array, shape: Array, odds: Array) -> Array:
        k, p = np.floor(x) + 1, 1 / (1 + odds)
        return np.where(
            odds < 1, special.betaincc(k, shape, odds * p), special.betainc(shape, k, p)
        )

    def _sf(self, x: Array, shape: Array, odds: Array) -> Array:
        k, p = np.floor(x) + 1, 1 / (1 + odds)
        return np.where(
            odds < 1, special.betainc(k, shape, odds * p), special.betaincc(shape, k, p)
        )

    def _stats(self, shape: Array, odds: Array) -> tuple[Array, ...]:
        var = shape * odds * (1 + odds)
        return shape * odds, var, (1 + 2 * odds) / np.sqrt(var), 6 / shape + 1 / var

    def _rvs(self, shape: Array, odds: Array, size: Any = None, random_state: Any = None) -> Any:
        return random_state.poisson(random_state.gamma(shape, odds, size))


class DirichletMultinomial(type(stats.dirichlet_multinomial([1, 1], 1))):  # type: ignore[misc]
    """Counts that sum to `n`, with shares drawn from Dirichlet(alpha)."""

    def logpmf(self, x: ArrayLike) -> Array:
        possible = np.isfinite(super().logpmf(x))  # which also checks x
        return np.where(possible, _log_urn(np.asarray(x, float), self.alpha), -np.inf)[()]

    def pmf(self, x: ArrayLike) -> Array:
        return np.exp(self.logpmf(x))


beta_binomial = _BetaBinomial(name="betabinom")
beta_negative_binomial = _BetaNegativeBinomial(name="betanbinom")
gamma_poisson = _GammaPoisson(name="gamma_poisson")
