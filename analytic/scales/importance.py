"""Adaptive importance sampling, for more scales or fewer evaluations than a lattice needs.

Quasi-random points come from a Student-t around each mode. After each round the Student-ts are
fitted to the weighted points so far. Every point is weighed against the mixture of all rounds
(Cornuet, Marin, Mira and Robert's adaptive multiple importance sampling), so none is wasted.
"""

from typing import Any

import numpy as np
from scipy.special import chdtri, logsumexp, ndtri, softmax

from ..inputs.arrays import Array
from .modes import Mode
from .target import Stretch, Target

DF = 6
#: Each round's share of the evaluations.
ROUNDS = (0.1, 0.15, 0.25, 0.5)
#: Each round's evaluations, as a share of the independent draws that are wanted.
OPEN_ROUNDS = (0.5,) * 6 + (1,) * 4 + (2,) * 4


def sample(
    target: Target,
    modes: list[Mode],
    stretch: Stretch,
    budget: int,
    rng: np.random.Generator,
    draws: int | None = None,
) -> tuple[Array, Array, Array]:
    """Points t, the log density there, and log masses that sum to the evidence.

    With `draws`, rounds go on until the points are worth that many, whatever the `budget`.
    """
    from scipy.stats import multivariate_t, qmc

    d = len(target.priors)
    centres = stretch.inverse(np.array([mode.place for mode in modes]))
    slopes = np.exp(stretch.log_slope(centres))
    shapes = np.linalg.inv([mode.precision for mode in modes]) / slopes[:, None] / slopes[..., None]
    shares = softmax([mode.log_mass for mode in modes])
    t, heights = np.empty((0, d)), np.empty(0)
    proposals: list[tuple[int, Any]] = []
    for size in np.multiply(OPEN_ROUNDS, draws) if draws else np.multiply(ROUNDS, budget):
        counts = (size * (0.8 * shares + 0.2 / len(modes))).astype(int)
        for count, centre, shape in zip(counts, centres, shapes, strict=True):
            unit = qmc.Sobol(d + 1, seed=rng).random_base2(int(count).bit_length())[:count] + 2**-32
            z = ndtri(unit[:, :d]) * np.sqrt(DF / chdtri(DF, unit[:, d:]))
            new = centre + z @ np.linalg.cholesky(shape).T
            t, heights = np.vstack([t, new]), np.append(heights, stretch.height(target, new))
            proposals.append((count, multivariate_t(centre, shape, df=DF)))
        with np.errstate(divide="ignore"):
            each = np.array([np.log(count) + law.logpdf(t) for count, law in proposals])
        log_masses = heights - logsumexp(each, axis=0)
        weights = softmax(log_masses)
        if draws and draws * (weights @ weights) <= 1:
            break
        owned = softmax(each[-len(modes) :], axis=0) * weights
        shares = owned.sum(axis=1)
        for k in np.flatnonzero(shares > 1e-12):
            centres[k], shapes[k] = _refit(t, owned[k] / shares[k], centres[k], shapes[k])
    return t, heights, log_masses


def _refit(t: Array, weights: Array, centre: Array, shape: Array) -> tuple[Array, Array]:
    """The weighted moments, held near the old ones while few points carry the weight."""
    trust = 1 / (1 + len(centre) * (weights @ weights))
    middle = centre + trust * (weights @ t - centre)
    return middle, trust * ((t - middle).T * weights) @ (t - middle) + (1 - trust) * shape


def marginal(u: Array, weights: Array) -> tuple[Array, Array]:
    """Weighted quantiles of one log scale, and their normal scores, as far as the points reach.

    The k-th of n draws has k / (n + 1) of the law below it on average. Any other count would make
    intervals too short.
    """
    order, one = np.argsort(u), weights @ weights
    reach = -ndtri(min(2 * one, 0.05))
    z = np.linspace(-reach, reach, 25)
    below = (np.cumsum(weights[order]) + (one - weights[order]) / 2) / (1 + one)
    return np.interp(z, ndtri(below), u[order]), z
