"""Autoregression: a regression of a series on its own past, with unknown noise.

    yₜ ~ N(intercept + w₁ yₜ₋₁ + … + wₚ yₜ₋ₚ, noise_var)

Given the first p values, the likelihood is that of a regression on the lags, so
`regression_unknown_noise` gives the posterior, and a Student t for the next value. Later values
are polynomials in the weights and have no closed form, but can be drawn exactly.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.linalg import inv
from numpy.typing import ArrayLike

from .distributions import StudentT
from .distributions.base import Seed
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array
from .inputs.records import counts, switch
from .regression_unknown_noise import State, StudentRegression, begin, observe


def formula(
    y: np.ndarray,
    order: int,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    prior_shape: float,
    prior_scale: float,
    intercept: bool = True,
) -> tuple:
    """m, V, a and b in weights ~ N(m, noise_var · V) and noise_var ~ InverseGamma(a, b)."""
    X = np.column_stack([y[order - lag : -lag] for lag in range(1, order + 1)])
    y = y[order:]
    if intercept:
        X = np.column_stack([np.ones(len(y)), X])
    V = inv(inv(prior_cov) + X.T @ X)
    m = prior_mean + V @ X.T @ (y - X @ prior_mean)
    return m, V, prior_shape + len(y) / 2, prior_scale + (y - X @ prior_mean) @ (y - X @ m) / 2


@observes(lambda y, order: np.ravel(y)[int(np.ravel(order)[0]) :])
def posterior(
    *,
    y: ArrayLike,
    order: int,
    prior_cov: ArrayLike | None = None,
    prior_shape: float | None = None,
    prior_scale: float | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
    intercept: bool = True,
) -> SeriesPosterior:
    """The laws of `weights` (the intercept, then lags 1 to `order`) and `noise_var`."""
    series, p = check.vector("y", y), _count("order", order)
    if len(series) < p:
        raise ValueError(
            f"y needs at least order = {p} values to start from, but has {len(series)}"
        )
    labels = tuple(f"lag {k + 1}" for k in range(p))
    if switch("intercept", intercept):
        labels = ("intercept", *labels)
    prior = prior_mean, prior_cov, prior_shape, prior_scale, reference_prior
    state = begin(_lags(series, p, intercept)[:-1], series[p:], labels, *prior)
    return SeriesPosterior(state, series[-p:].copy(), intercept)


class SeriesPosterior(StudentRegression):
    def __init__(self, state: State, recent: Array, intercept: bool) -> None:
        super().__init__(state)
        self.recent, self._intercept = recent, intercept

    @observes("y")
    def update(self, *, y: ArrayLike) -> SeriesPosterior:
        """Take in the values that follow: the result is that of the whole series."""
        series, p = np.append(self.recent, check.vector("y", y)), len(self.recent)
        state = observe(self._state, _lags(series, p, self._intercept)[:-1], series[p:])
        return SeriesPosterior(state, series[-p:].copy(), self._intercept)

    def predict(self) -> StudentT:
        """The next value."""
        law = self._at(_lags(self.recent, len(self.recent), self._intercept)).noisy
        return StudentT(law.df, loc=law.loc[0], scale=law.core.sd[0])

    def forecast(self, steps: int, size: int = 4_000, seed: Seed = None) -> Array:
        """(size, steps) independent draws of the next values, each with its own parameters."""
        rng, size = np.random.default_rng(seed), _count("size", size)
        noise_var = self["noise_var"].sample(size, rng)
        spread = self.conditionals["weights"].pivot_law.sample(size, rng)  # type: ignore[union-attr]
        weights = self.unit.mean + np.sqrt(noise_var)[:, None] * spread
        return self.simulate(weights, noise_var, steps, rng)

    def simulate(self, weights: Array, noise_var: Array, steps: int, seed: Seed = None) -> Array:
        """Continue the series once for each draw of the parameters, such as those of NUTS."""
        w = check.matrix("weights", weights, self.unit.size)
        sd = np.sqrt(check.sds("noise_var", noise_var, len(w)))
        p, steps = len(self.recent), _count("steps", steps)
        paths = np.empty((len(w), p + steps))
        paths[:, :p] = self.recent
        paths[:, p:] = sd[:, None] * np.random.default_rng(seed).standard_normal((len(w), steps))
        for t in range(steps):
            paths[:, p + t] += np.sum(w * _lags(paths[:, t : t + p], p, self._intercept)[:, 0], 1)
        return paths[:, p:]


def _lags(series: Array, order: int, intercept: bool) -> Array:
    """A row for each value after the first `order`, and a last row for the value to come."""
    lags = sliding_window_view(series, order, axis=-1)[..., ::-1]
    return np.insert(lags, 0, 1.0, axis=-1) if intercept else lags


def _count(name: str, value: int) -> int:
    return int(check.scalar(name, counts(name, value, least=1)))
