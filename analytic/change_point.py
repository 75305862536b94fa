"""A series whose rate or mean changes once, after an unknown number of rows.

    change ~ uniform on 1 to n − 1
    counts: each side has a rate ~ Gamma(a₀, b₀), and counts ~ Poisson(rate)
    y: variance ~ InverseGamma(a₀, b₀), each side has a mean ~ N(m₀, variance / κ₀), and
       y ~ N(mean, variance)

Given the change, each side is a conjugate update, whose evidence needs only running sums. So all
n − 1 positions are weighed in one pass. `posterior` keeps the digits that the sums would cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, logsumexp, softmax

from .conjugate.normal import variance_prior
from .conjugate.updates import gamma_prior
from .distributions import (
    Categorical,
    Conditional,
    Elementwise,
    Gamma,
    InverseGamma,
    Normal,
    Observed,
    Posterior,
    StudentT,
)
from .distributions.finite_mixture import Mixture
from .inputs import arrays as check
from .inputs import records
from .inputs.arrays import Array
from .numerics.linalg import LOG_2PI
from .numerics.special import log_gamma_mass, log_poisson, log_rising


def formula(
    prior_shape: float,
    counts: np.ndarray | None = None,
    prior_rate: float = np.nan,
    y: np.ndarray | None = None,
    prior_mean: float = np.nan,
    prior_count: float = np.nan,
    prior_scale: float = np.nan,
) -> tuple:
    """The probabilities of change = 1 to n − 1, and the mean of each side's rate or mean."""
    x = np.asarray(counts if y is None else y)
    k, before = np.arange(1, len(x)), np.cumsum(x)[:-1]
    rows, sums = np.array([k, len(x) - k]), np.array([before, x.sum() - before])
    if y is None:
        a, b = prior_shape + sums, prior_rate + rows
        m, log_evidence = a / b, np.sum(gammaln(a) - a * np.log(b), axis=0)
    else:
        kappa = prior_count + rows
        m = (prior_count * prior_mean + sums) / kappa
        Q = y @ y + np.sum(prior_count * prior_mean**2 - kappa * m**2, axis=0)
        a, b = prior_shape + len(y) / 2, prior_scale + Q / 2
        log_evidence = -a * np.log(b) - np.log(kappa).sum(axis=0) / 2
    p = softmax(log_evidence)
    return p, m @ p


def posterior(
    *,
    counts: ArrayLike | None = None,
    y: ArrayLike | None = None,
    prior_shape: float,
    prior_rate: float | None = None,
    prior_mean: float | None = None,
    prior_count: float | None = None,
    prior_scale: float | None = None,
) -> ChangePosterior:
    """The laws of `change`, the number of rows before it, and of the parameters on its two sides.

    `counts`, with prior_rate, give `rate_before` and `rate_after`. `y`, with prior_mean,
    prior_count and prior_scale, gives `mean_before`, `mean_after` and their common `variance`.
    """
    of_counts, of_y = [counts, prior_rate], [y, prior_mean, prior_count, prior_scale]
    wanted, unwanted = (of_counts, of_y) if y is None else (of_y, of_counts)
    if any(value is None for value in wanted) or any(value is not None for value in unwanted):
        raise ValueError(
            "give either counts and prior_rate, or y, prior_mean, prior_count and prior_scale"
        )
    name, (data, *prior) = "counts" if y is None else "y", list[Any](wanted)
    if len(values := check.vector(name, data)) < 2:
        raise ValueError(f"{name} needs two rows for a change between them, but has {len(values)}")
    found = (_of_counts if y is None else _of_readings)(values, prior_shape, *prior)
    found.observed = Observed.of(values, discrete=y is None)
    return found


def _sides(running: Callable[[Array], Array], values: Array) -> Array:
    """From a statistic of the first k values to that before and after each change, in two rows."""
    return np.array([running(values)[:-1], running(values[::-1])[-2::-1]])


def _of_counts(counts: Array, prior_shape: float, prior_rate: float) -> ChangePosterior:
    """Bayes' rule gives each side's evidence at any rate, so one rate serves all the changes."""
    counts, (a0, b0) = records.counts("counts", counts), gamma_prior(prior_shape, prior_rate)
    a, b = a0 + _sides(np.cumsum, counts), b0 + _sides(np.cumsum, np.ones(len(counts)))
    at = (a0 + counts.sum()) / (b0 + len(counts))
    common = log_poisson(counts, np.ones(()), at).sum() + 2 * log_gamma_mass(a0, b0, at)
    rates = {"rate_before": Gamma(a[0], rate=b[0]), "rate_after": Gamma(a[1], rate=b[1])}
    given = {name: _Given(law).at_change for name, law in rates.items()}
    return ChangePosterior(common, -log_gamma_mass(a, b, at).sum(axis=0), rates, given)


def _of_readings(
    y: Array, prior_shape: float, prior_mean: float, prior_count: float, prior_scale: float
) -> ChangePosterior:
    prior, n = variance_prior(prior_shape, prior_scale), len(y)
    m0, k0 = (
        check.scalar("prior_mean", prior_mean),
        check.positive_scalar("prior_count", prior_count),
    )

    def gaps(values: Array) -> Array:
        """Each running mean, less the first value."""
        return np.cumsum(values - values[0]) / np.arange(1, n + 1)

    def scatter(values: Array) -> Array:
        """Welford's: each value adds its squared distance from the mean of those before it."""
        surprise, before = values[1:] - values[0] - gaps(values)[:-1], np.arange(1, n)
        return np.cumsum(np.r_[0, surprise**2 * before / (before + 1)])

    rows, first = _sides(np.cumsum, np.ones(n)), y[[0, -1], None]
    kappa, clash = k0 + rows, (first - m0) + _sides(gaps, y)
    with np.errstate(over="ignore", invalid="ignore"):
        half = np.sum(_sides(scatter, y) + k0 * rows / kappa * clash**2, axis=0) / 2
    if not np.isfinite(half).all():
        raise ValueError("the squares of y overflow; measure it in a larger unit")
    m = k0 / kappa * m0 + rows / kappa * (first + _sides(gaps, y))
    a, b = prior.shape + n / 2, prior.scale + half
    common = log_rising(prior.shape, n / 2) - n / 2 * (LOG_2PI + np.log(prior.scale))
    each = -a * np.log1p(half / prior.scale) - np.log1p(rows / k0).sum(axis=0) / 2

    laws: dict[str, Elementwise] = {"variance": InverseGamma(a, scale=b)}
    given: dict[str, Any] = {"variance": _Given(laws["variance"]).at_change}
    for name, loc, count in zip(("mean_before", "mean_after"), m, kappa, strict=True):
        laws[name] = StudentT(2 * a, loc=loc, scale=np.sqrt(b / a / count))
        given[name] = _Given(Normal(loc, count**-0.5)).at_change_and_variance
    return ChangePosterior(common, each, laws, given)


@dataclass(frozen=True, eq=False)
class _Given:
    """`each` has an entry for each position of the change."""

    each: Elementwise

    def at_change(self, change: ArrayLike) -> Elementwise:
        k = np.rint(change).astype(int)
        if np.any((k < 1) | (k > self.each.size)):
            raise ValueError(f"change must be from 1 to {self.each.size}")
        return self.each._entry((k - 1,))

    def at_change_and_variance(self, change: ArrayLike, variance: ArrayLike) -> Normal:
        unit = self.at_change(change)
        return Normal(unit.mean, unit.sd * np.sqrt(variance))


def _to_scores(law: Callable[..., Elementwise], x: Array, /, **parents: Array) -> Array:
    return law(**parents).to_scores(x).reshape(x.shape)


def _from_scores(law: Callable[..., Elementwise], z: Array, /, **parents: Array) -> Array:
    return law(**parents).from_scores(z.ravel())


class ChangePosterior(Posterior):
    def __init__(
        self, common: Any, each: Array, laws: dict[str, Any], given: dict[str, Any]
    ) -> None:
        """The log evidence of each change is common + each. `laws` hold each one's marginals."""
        p = softmax(each)
        marginals = {name: Mixture(p, law) for name, law in laws.items()}
        conditionals = {
            name: Conditional(
                law, partial(_to_scores, law), Normal(0, 1), partial(_from_scores, law)
            )
            for name, law in given.items()
        }
        super().__init__(
            {"change": Categorical(p, np.arange(1, len(p) + 1))} | marginals,
            float(common + logsumexp(each) - np.log(len(p))),
            conditionals,
        )
