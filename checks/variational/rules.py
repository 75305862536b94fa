"""Weighted points that stand in for a factor of q when a term is averaged over it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtri

from twinbayes.analytic.distributions import Array, Discrete, Distribution, Elementwise

from ..conjugacy.standard import FAMILIES, family_name
from ..density.probes import one_at_a_time

#: A rule for several factors at once has at most this many points.
MAX_POINTS = 4_096


@dataclass(frozen=True)
class Rule:
    xs: Array
    weights: Array


def _hermite(order: int) -> tuple[Array, Array]:
    nodes, weights = hermegauss(order)
    return nodes, weights / weights.sum()


def mean_of(law: Distribution, function: Callable[[Array], Array]) -> Array:
    """Of a function that is a sum over the law's scores, as a sufficient statistic's mean is."""
    if isinstance(law, Discrete):
        rule = _by_values(law, law.from_scores(np.zeros(law.size)))
    else:
        (nodes, weights), size = _hermite(96), law.n_scores
        near = np.abs(nodes) < 12
        scores = one_at_a_time(np.zeros(size), np.outer(nodes[near], np.ones(size)))
        xs = law.from_scores(np.vstack([np.zeros(size), scores]))
        rule = _with_anchor(xs, weights[near].repeat(size))
    values = function(rule.xs)
    # A node that rounded onto the edge of the support has next to no weight.
    return (
        np.tensordot(rule.weights, np.where(np.isfinite(values), values - values[0], 0), 1)
        + values[0]
    )


def _with_anchor(xs: Array, weights: Array) -> Rule:
    return Rule(xs, np.append(1 - weights.sum(), weights))


def _by_values(law: Discrete, anchor: Array) -> Rule:
    low, high = law.from_scores(np.outer([-8.0, 8.0], np.ones(law.size)))
    rows = np.multiply.outer(np.arange(low.min(), high.max() + 1), np.ones(law.event_shape))
    weights = (law.pmf(rows) * (rows != anchor)).ravel()
    xs = one_at_a_time(anchor, rows)[weights > 0]
    return _with_anchor(np.concatenate([anchor[None], xs]), weights[weights > 0])


def matched(law: Distribution, version: int) -> Rule | None:
    """Exact for a term that is linear in the law's sufficient statistics, as a conjugate one is.

    Two versions give different answers for any other term.
    """
    rng, size = np.random.default_rng(version), law.n_scores
    if law.is_gaussian:
        axes, radius = np.linalg.qr(rng.normal(size=(size, size)))[0], np.sqrt(size + version)
        xs = law.from_scores(radius * np.vstack([0 * axes[:1], axes, -axes]))
        return _with_anchor(xs, np.full(2 * size, 0.5 / radius**2))
    if isinstance(law, Discrete):
        anchor = law.from_scores(3 * rng.normal(size=size))
        return _by_values(law, anchor)
    family = next((each for each in FAMILIES if each.name == family_name(law)), None)
    if family is None:
        return None
    if isinstance(law, Elementwise):
        count = len(family.statistics(law.from_scores(np.zeros((1, size))))) + 1
        rows = law.from_scores(np.outer(np.linspace(-1.5, 1.7, count) + version / 4, np.ones(size)))
        xs = np.concatenate([rows[:1], one_at_a_time(rows[0], rows[1:])])
    else:
        xs = law.from_scores(1.3 * rng.normal(size=(law.size + 3, size)))

    def statistics(x: Array) -> Array:
        return np.concatenate([each.reshape(len(x), -1) for each in family.statistics(x)], axis=1)

    table = statistics(xs)
    wanted, table = mean_of(law, statistics) - table[0], table[1:] - table[0]
    unit = np.abs(table).max(axis=0)
    return _with_anchor(xs, np.linalg.lstsq((table / unit).T, wanted / unit)[0])


def together(laws: list[Distribution], version: int) -> tuple[list[Array], Array]:
    """For any term: Gauss–Hermite's rule in a few dimensions, and Sobol's points in more."""
    from scipy.stats import qmc

    size = sum(law.n_scores for law in laws)
    if all(isinstance(law, Discrete) for law in laws) and (found := _enumerated(laws)):
        return found
    if size <= 3 and not any(law.is_discrete for law in laws):
        nodes, weights = _hermite(min(round(MAX_POINTS ** (1 / size)), 80) - 3 * version)
        scores = np.array(list(product(nodes, repeat=size)))
        weights = np.prod(list(product(weights, repeat=size)), axis=1)
        scores, weights = scores[weights > 1e-18], weights[weights > 1e-18]
    else:
        half = ndtri(qmc.Sobol(size, rng=version).random(MAX_POINTS // 2).clip(1e-12, 1 - 1e-12))
        scores, weights = np.vstack([half, -half]), np.full(MAX_POINTS, 1 / MAX_POINTS)
    parts = np.split(scores, np.cumsum([law.n_scores for law in laws])[:-1], axis=1)
    return [law.from_scores(part) for law, part in zip(laws, parts, strict=True)], weights


def _enumerated(laws: list[Distribution]) -> tuple[list[Array], Array] | None:
    ends = np.hstack(
        [law.from_scores(np.outer([-8.0, 8.0], np.ones(law.size))).reshape(2, -1) for law in laws]
    )
    if np.log(ends[1] - ends[0] + 1).sum() > np.log(MAX_POINTS) + 1e-9:
        return None
    grid = np.array(list(product(*(np.arange(low, high + 1) for low, high in ends.T))))
    parts = np.split(grid, np.cumsum([law.size for law in laws])[:-1], axis=1)
    xs = [part.reshape(-1, *law.event_shape) for law, part in zip(laws, parts, strict=True)]
    return xs, np.exp(sum(law.logpdf(x) for law, x in zip(laws, xs, strict=True)))
