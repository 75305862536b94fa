"""A Matérn process of one input is a state-space model, so a Kalman smoother solves it exactly.

Matérn k − ½ is white noise passed k times through the filter 1 / (d/dτ + 1), where
τ = √(2k − 1) · distance / length_scale. The state x is the k outputs, last first, so x₀ = f. With
a = k − 1 − i and b = k − 1 − j, and P the regularised incomplete gamma function, a gap τ gives

    x′ = A x + w,  w ~ N(0, Q)    Aᵢⱼ = exp(−τ) τ^(j − i) / (j − i)!    Qᵢⱼ = Sᵢⱼ P(a + b + 1, 2τ)

where Sᵢⱼ ∝ (a + b)! / (a! b! 2^(a + b)) is the stationary covariance. Given the readings so far,
write x = m + L z, with L unit lower triangular and independent zᵢ ~ N(0, Dᵢ). Gram-Schmidt on

    x′ − A m  =  | A L  I |  z      gives      x′ − A m = L′ z′
    z            | I    0 |  w                 z = J z′ + v,  v ~ N(0, N)

A reading of f concerns z′₀ alone, so it shifts m and shrinks D′₀. The second line is the smoother.
No covariance is subtracted, so close inputs and readings without noise keep their digits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import comb, isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..distributions.gaussian import Deferred, Gaussian
from ..inputs.arrays import Array, Labels, require_dense
from ..kernels import Constant, Kernel, Matern12, Matern32, Matern52, Product
from .gp_data import ROUNDING, TOO_ROUGH, Readings, by_weights, increasing
from .linalg import LOG_2PI, Root

STATES: dict[type[Kernel], tuple[int, ...]] = {
    Matern12: (0,),
    Matern32: (0, 1),
    Matern52: (0, 1, 2),
}


_NO_COLUMNS = np.empty((0, 0)), np.empty((0, 0, 0))


class Series(NamedTuple):
    """Readings at increasing x. An infinite noise_var stands for no reading."""

    x: Array
    y: Array
    noise_var: Array


@dataclass(frozen=True)
class Markov:
    states: tuple[int, ...]
    rate: float
    variance: float

    @classmethod
    def of(cls, family: type[Kernel], length_scale: float, variance: float) -> Markov:
        states = STATES[family]
        return cls(states, (2 * len(states) - 1) ** 0.5 / length_scale, variance)

    def log_evidence(self, series: Series) -> float:
        return self._filter(series, 0, 0)[0]

    def column_means(self, series: Series, columns: Array) -> Array:
        """The mean of f as (column, x), if each column in turn were y."""
        from .matern_passes import smooth_means

        filtered = np.empty((2, *columns.shape))
        Js = self._filter(series, len(series.x), 0, columns, filtered)[3]
        shifts, means = np.ascontiguousarray(filtered.mT)
        for shift, mean in zip(shifts, means, strict=True):
            smooth_means(self.states, shift, Js, mean)
        return means

    def means(self, series: Series) -> tuple[float, Array]:
        """The log evidence, and the mean of f at each x."""
        from .matern_passes import smooth_means

        log_evidence, means, shifts, Js, _ = self._filter(series, len(series.x), 0)
        smooth_means(self.states, shifts, Js, means)
        return log_evidence, means

    def variances(self, series: Series) -> Array:
        return self._spreads(series)[1][:, 0, 0].clip(0)

    def cov(self, series: Series, steps: NDArray[np.intp]) -> Array:
        from .matern_passes import covariances

        distinct, which = np.unique(steps, return_inverse=True)
        cov = covariances(self.states, *self._spreads(series), distinct)
        return cov if np.array_equal(distinct, steps) else cov[np.ix_(which, which)]

    def rounding(self, series: Series) -> Array:
        """What a dense K could not resolve. The sampled twin has one, so checks allow for it."""
        x, noise_var = series.x, series.noise_var
        lost, least = np.full(len(x), ROUNDING * self.variance), noise_var.min(initial=np.inf)
        if least > 1e-6 * self.variance:
            return lost
        # The mean square of what random signs predict is the sum of the squared weights.
        rng, readings = np.random.default_rng(0), int(np.isfinite(noise_var).sum())
        squares = np.zeros(len(x))
        for _ in range(8):
            signs = rng.choice([-1.0, 1.0], len(x)) * self.variance**0.5
            squares += self.means(Series(x, signs, noise_var))[1] ** 2 / (8 * self.variance)
        return lost * by_weights(squares, readings, least < readings * lost[0])

    def _spreads(self, series: Series) -> tuple[Array, Array]:
        from .matern_passes import smooth_spreads

        *_, Js, Ns = self._filter(series, len(series.x), len(series.x) + 1)
        smooth_spreads(self.states, Js, Ns)
        return Js, Ns[1:]

    def _filter(self, series: Series, links: int, spreads: int, *columns: Array) -> Any:
        from .matern_passes import forward

        k = len(self.states)
        out = np.empty(links), np.empty(links), np.empty((links, k, k)), np.empty((spreads, k, k))
        S = self.variance * stationary(k)
        log_evidence = forward(self.states, *series, self.rate, S, *out, *(columns or _NO_COLUMNS))
        if not isfinite(log_evidence):
            raise ValueError(TOO_ROUGH)
        return log_evidence, *out


def grams(
    family: type[Kernel], x: Array, W: Array, lengths: Array, variances: Array, noise_vars: Array
) -> tuple[Array, Array]:
    """For each set of scales, Wᵀ G⁻¹ W and log |G|, with G the covariance of readings at x."""
    from .matern_passes import forward

    states, k = STATES[family], len(STATES[family])
    found, at_zero = np.empty((len(lengths), W.shape[1], W.shape[1])), np.empty(len(lengths))
    zeros, noise, white = np.zeros(len(x)), np.empty(len(x)), np.empty((1, *W.shape))
    skipped = np.empty(0), np.empty(0), np.empty((0, k, k)), np.empty((0, k, k))
    rates, S = (2 * k - 1) ** 0.5 / lengths, variances[:, None, None] * stationary(k)
    for j, noise_var in enumerate(noise_vars):
        noise.fill(noise_var)
        at_zero[j] = forward(states, x, zeros, noise, rates[j], S[j], *skipped, W, white)
        np.dot(white[0].T, white[0], out=found[j])
    return found, -2 * at_zero - len(x) * LOG_2PI


@cache
def stationary(k: int) -> Array:
    powers = range(k - 1, -1, -1)
    S = np.array([[comb(a + b, a) / 2 ** (a + b) for b in powers] for a in powers])
    return S / S[0, 0]


def as_markov(kernel: Kernel, columns: int, factor: float = 1.0) -> Markov | None:
    """None unless this is a Matérn kernel of one column, or a multiple of one."""
    each: Any = kernel
    if type(kernel) is Product:
        for one, other in [(each.left, each.right), (each.right, each.left)]:
            if type(one) is Constant:
                return as_markov(other, columns, factor * one.sd**2)
    if columns > 1 or type(kernel) not in STATES or not factor * each.sd:
        return None
    scales = np.ravel(each.length_scale)
    return (
        Markov.of(type(each), float(scales[0]), factor * each.sd**2) if len(scales) == 1 else None
    )


class Smoothed:
    """The process, given its readings. Each `latent` finds the log evidence on its way.

    `markov` is a `Markov`, or a sum of them from `additive`.
    """

    log_evidence: float

    def __init__(self, markov: Any, data: Readings, mean_at: Callable[[Array], Array]) -> None:
        self._markov, self._X, self._mean_at = markov, data.X, mean_at
        self._prior_mean = mean_at(data.X)
        self._readings = Series(data.X[:, 0], data.y - self._prior_mean, data.noise_var)
        self._steps: Any = slice(None)
        if not increasing(data.X[:, 0]):
            order, self._steps = np.argsort(data.X[:, 0]), np.empty(len(data.X), np.intp)
            self._steps[order] = np.arange(len(order))
            self._readings = Series(*(column[order] for column in self._readings))

    def latent(self, new: Array, labels: Labels) -> Gaussian:
        markov, readings, steps, prior = self._markov, self._readings, self._steps, self._prior_mean
        if not np.array_equal(new, self._X):
            (readings, steps), prior = with_unread(readings, new[:, 0]), self._mean_at(new)
        self.log_evidence, means = markov.means(readings)

        def cov() -> Array:
            require_dense("the covariance", len(new))
            return markov.cov(readings, np.arange(len(readings.x))[steps])

        return Deferred(
            prior + means[steps],
            lambda: markov.variances(readings)[steps],
            cov=cov,
            root=lambda: Root.of_cov(cov()),
            labels=labels,
            rounding=lambda: markov.rounding(readings)[steps],
        )


def with_unread(series: Series, new: Array) -> tuple[Series, NDArray[np.intp]]:
    """The readings, with a step for each new input that has none; and each new input's step."""
    x, y, noise_var = series
    distinct, which = np.unique(new, return_inverse=True)
    at = np.searchsorted(x, distinct)
    unread = np.searchsorted(x, distinct, side="right") == at
    steps, gaps = at + np.cumsum(unread) - unread, at[unread]
    x, y = np.insert(x, gaps, distinct[unread]), np.insert(y, gaps, 0)
    return Series(x, y, np.insert(noise_var, gaps, np.inf)), steps[which]
