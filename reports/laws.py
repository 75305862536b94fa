"""The density of one entry of a law, drawn over the draws or beside another law's."""

from functools import lru_cache
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution, Gaussian, MultivariateT

type Span = tuple[float, float]

#: Two densities share a panel while each gets this much of its width.
LEAST_SHARE = 1 / 8


def span(law: Distribution, index: int, prob: float = 0.996) -> Span:
    if (each := law.marginals) is None:
        low, high = np.quantile(_draws(law)[:, index], [(1 - prob) / 2, (1 + prob) / 2])
    else:
        low, high = (np.ravel(bound)[index] for bound in each.interval(prob))
    pad = 0.5 if law.is_discrete else 0
    return float(low - pad), float(high + pad)


def bulk(law: Distribution, index: int) -> Span:
    """The span, cut short where a heavy tail would squeeze the quartiles into a corner."""
    (low, high), (lower, upper) = span(law, index), span(law, index, 0.5)
    reach = np.inf if law.is_discrete else 8 * (upper - lower) or np.inf
    return max(low, lower - reach), min(high, upper + reach)


def union(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def fits(main: Span, other: Span) -> bool:
    """Whether `main` can still be seen in a panel that takes in `other`."""
    low, high = union(main, other)
    return main[1] - main[0] >= LEAST_SHARE * (high - low)


def curve(law: Distribution, index: int, within: Span) -> tuple[np.ndarray, np.ndarray]:
    """Densities, or for a discrete law the probabilities of whole numbers."""
    each: Any = law.marginals
    low, high = np.clip(span(law, index), *within)
    if each is None:  # no formula for one entry alone, so the law's own draws stand in
        draws = _draws(law)[:, index]
        counts, edges = np.histogram(draws, np.linspace(*within, 41))
        return (edges[1:] + edges[:-1]) / 2, counts / len(draws) / np.diff(edges)
    x = np.union1d(np.linspace(low, high, 120), np.linspace(*within, 120))
    if law.is_discrete:
        x = np.unique(np.round(x).clip(np.ceil(within[0]), np.floor(within[1])))
    densities = each.log_densities(x.reshape(-1, *[1] * len(each.event_shape)))
    return x, np.exp(densities.reshape(len(x), -1)[:, index])


def is_elliptical(law: Any) -> bool:
    return law is not None and (law.is_gaussian or isinstance(law, MultivariateT))


def ellipses(law: Any, pair: list[int]) -> list[np.ndarray]:
    """Those that hold 50% and 95% of two entries, if the law has them."""
    if not is_elliptical(law):
        return []
    if isinstance(law, MultivariateT):
        # In two dimensions, P(distance² > r²) = (1 + r²/df)^(−df/2).
        core = law.core.entries(pair)
        radii = np.sqrt(law.df * (np.array([0.5, 0.05]) ** (-2 / law.df) - 1))
        unit = (core.ellipse(0.5) - core.mean) / core.alarm_threshold(0.5)
        return [core.mean + radius * unit for radius in radii]
    both = Gaussian(np.ravel(law.mean)[pair], law.cov[np.ix_(pair, pair)])
    return [both.ellipse(0.5), both.ellipse(0.95)]


@lru_cache(maxsize=2)
def _draws(law: Distribution) -> np.ndarray:
    return law.sample(20_000, seed=0).reshape(20_000, -1)
