"""Name the slip in a wrong claim. Each sentence is given only when the numbers bear it out."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from twinbayes.analytic.distributions import (
    Array,
    Beta,
    Dirichlet,
    Distribution,
    Gamma,
    Gaussian,
    InverseGamma,
    InverseWishart,
    Normal,
    Wishart,
)

COUNTS = {"shape", "alpha", "beta", "df"}
STEPS = {1.0: "one", 0.5: "a half"}


def _same(a: ArrayLike, b: ArrayLike) -> bool:
    a, b = np.broadcast_arrays(np.asarray(a, float), np.asarray(b, float))
    if a.ndim == 2 and a.shape[0] == a.shape[1] and np.allclose(b, b.T):
        size = np.sqrt(np.abs(np.outer(b.diagonal(), b.diagonal())))
        return bool((np.abs(a - b) <= 1e-7 * np.maximum(size, np.abs(b))).all())
    return bool(np.allclose(a, b, rtol=1e-7, atol=0))


def named(claim: Distribution, truth: Distribution) -> list[str]:
    if claim.is_gaussian and truth.is_gaussian:
        return list(_gaussian(claim, truth))
    if type(claim) is not type(truth):
        return [f"The family is {truth.name}, not {claim.name}."]
    return list(_parameters(claim, truth))


def _parameters(claim: Distribution, truth: Distribution) -> Iterator[str]:
    given, right = claim.parameters, truth.parameters
    wrong = [key for key in right if not _same(given[key], right[key])]
    if len(wrong) == 2 and isinstance(truth, Gamma | InverseGamma | Beta):
        first, second = wrong
        if _same(given[first], right[second]) and _same(given[second], right[first]):
            yield f"The {first} and the {second} are swapped."
            return
    for key in wrong:
        mine, true = given[key], right[key]
        if key in COUNTS:
            for step, words in STEPS.items():
                for sign, side in [(1, "large"), (-1, "small")]:
                    gaps = np.abs(mine - true)
                    off = gaps > 1e-7 * true
                    if np.all(np.abs(mine - true - sign * step * off) < 1e-5):
                        yield f"A count is off by {words}: the {key} is too {side}."
        elif isinstance(truth, Wishart | InverseWishart):
            if _same(mine, Gaussian(0.0, precision=true).cov):
                yield "The scale matrix is inverted: precision and covariance are swapped."
        elif _same(mine, 1 / true):
            yield "Rate and scale are swapped."
        if key not in COUNTS and not isinstance(truth, Dirichlet):
            for factor, words in [(2, "twice"), (0.5, "half")]:
                if _same(mine, factor * true):
                    yield f"The {key} is exactly {words} the right one."


def _gaussian(claim: Distribution, truth: Distribution) -> Iterator[str]:
    mine, true = claim.cov, truth.cov
    var, true_var = mine.diagonal(), true.diagonal()
    if _same(mine, true):
        return
    diagonal = _same(mine, np.diag(var))
    precision = _inverse(true)
    if precision is not None and _same(mine, precision):
        yield f"The precision is given as the {'variance' if truth.size == 1 else 'covariance'}."
    elif _same(np.sqrt(var), true_var):
        yield "The variance is given as the sd."
    elif _same(var, np.sqrt(true_var)):
        yield "The sd is given as the variance."
    elif precision is not None and _same(np.sqrt(var), precision.diagonal()):
        yield "The precision is given as the sd."
    elif diagonal and _same(var, true_var):
        yield "Each sd is right, but the correlations are left out."
    elif diagonal and precision is not None and _same(var, 1 / precision.diagonal()):
        yield "The correlations are left out: the variances invert the precision's diagonal alone."


def _inverse(cov: Array) -> Array | None:
    try:
        return Gaussian(0.0, precision=cov).cov
    except ValueError:
        return None


def contrast(claim: Distribution, truth: Distribution) -> str:
    """Both laws, with as many digits as it takes to tell them apart."""
    if claim.is_gaussian and truth.is_gaussian:
        claim, truth = _alike(claim), _alike(truth)
    digits = next((n for n in range(4, 13) if claim.describe(n) != truth.describe(n)), 4)
    return f"you claim {claim.describe(digits)}; the posterior is {truth.describe(digits)}."


def _alike(law: Distribution) -> Distribution:
    if law.size == 1 or _same(law.cov, np.diag(law.cov.diagonal())):
        return Normal(np.squeeze(law.mean), np.squeeze(law.sd))
    return law


def largest_gaps(claim: Distribution, truth: Distribution) -> str:
    """For Gaussians, whose printed parameters may be too many to compare by eye."""
    sd, true_sd = np.ravel(claim.sd), np.ravel(truth.sd)
    varies = true_sd > 1e-7 * true_sd.max()
    if not varies.any():
        return ""
    gap = np.abs(np.ravel(claim.mean) - np.ravel(truth.mean))[varies] / true_sd[varies]
    ratio = np.abs(sd[varies] / true_sd[varies] - 1)
    return f"Means are off by up to {gap.max():.2g} sd, and sds by up to {100 * ratio.max():.2g}%."


def hidden_gaps(claim: Distribution, truth: Distribution) -> Iterator[str]:
    """The worst entry of each parameter that is too long to print whole."""
    for key, value in truth.parameters.items():
        mine, true = np.broadcast_arrays(claim.parameters[key], value)
        if true.size > 36 and not _same(mine, true):
            at = np.unravel_index(np.argmax(np.abs(mine - true)), true.shape)
            yield f"{key}{list(map(int, at))} is {mine[at]:.9g}, and should be {true[at]:.9g}."
