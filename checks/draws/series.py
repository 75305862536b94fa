"""What the draws of a law are turned into: series to test, violations and doubts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from twinbayes.analytic.distributions import Array

from .precision import LARGEST_SCORE, SOME, Derived, Grain, Rows, tamed

#: A standard normal passes this once in 1e15 draws.
OUTLIER = 8.0
#: The number of draws beyond that, furthest first, for which an excuse is sought.
MOST_STRAYS = 32


@dataclass(frozen=True)
class Leeway:
    """How far rounding may move the statistics of each score. It excuses, and never confirms."""

    #: From the arithmetic behind the claim.
    blur: Array
    grain: Grain

    def __call__(self) -> Array:
        return self.blur + self.grain.size


@dataclass(frozen=True)
class Series:
    """(chain, draw, k) draws, claimed to be standard normal with correlations `corr`."""

    z: Array
    names: list[str]
    corr: Array | None  # None where the claim does not give them
    leeway: Leeway
    independent: bool = False
    #: How much of a relative error in an entry's sd reaches its score. Heavy tails damp it.
    gain: Array | float = 1.0
    #: Stands in for `z` when judging convergence, where a wrong claim has flattened it.
    ranks: Array | None = None


@dataclass(frozen=True)
class Violation:
    """Something that no run of right draws can show."""

    text: str


@dataclass(frozen=True)
class Doubt:
    """Something that rounding may explain, or that leaves an entry untested."""

    text: str


type Finding = Series | Violation | Doubt


def of_scores(
    scores: Derived,
    names: list[str],
    corr: Array | None,
    *,
    entrywise: bool,
    blur: Array | float = 0.0,
    gain: Array | float = 1.0,
    raw: Array | None = None,
) -> Iterator[Finding]:
    """`entrywise` scores each come from one entry. `raw` are the draws that went through a CDF."""
    z, blur = scores.values, np.broadcast_to(blur, len(names))
    if not names:
        return
    reach = np.maximum(z.max(axis=-1), -z.min(axis=-1)).ravel()
    reach[np.isnan(reach)] = np.inf
    extreme = np.argpartition(-reach, min(SOME, len(reach) - 1))[:SOME]
    limit, ranks = OUTLIER if entrywise else np.inf, None
    if reach.max() >= limit:
        yield _strays(scores, names, extreme[reach[extreme] >= limit], limit, blur)
    if raw is not None and reach.max() >= OUTLIER:
        z, ranks = tamed(z).clip(-LARGEST_SCORE, LARGEST_SCORE), rank_scores(raw)
    leeway = Leeway(blur, Grain(scores.recipe, extreme))
    independent = corr is not None and np.count_nonzero(corr) == len(corr)
    yield Series(z, names, corr, leeway, independent, gain, ranks)


def rank_scores(x: Array) -> Array:
    """Normal scores that need no claim."""
    from scipy.stats import rankdata  # slow to import, and most claims never come this far

    flat = x.reshape(x.shape[0] * x.shape[1], -1)
    return ndtri(rankdata(flat, axis=0) / (len(flat) + 1)).reshape(*x.shape[:2], -1)


def _strays(scores: Derived, names: list[str], rows: Rows, limit: float, blur: Array) -> Finding:
    """Draws that the claim rules out. They are excused if a nudge brings each of them back."""
    z = scores.values.reshape(-1, len(names))
    rows = rows[np.argsort(-np.abs(z[rows]).max(axis=1))[:MOST_STRAYS]]

    def beyond(values: Array, far: Array | float) -> NDArray[np.bool_]:
        return ~(np.abs(values) < far)

    firm = beyond(z[rows], limit * (1 + blur))
    for moved in scores.recipe.nudged(rows, pairs=12):
        firm &= beyond(moved, limit * (1 + blur))
    stray = firm if firm.any() else beyond(z[rows], limit)
    k = int(stray.sum(axis=0).argmax())
    if count := np.count_nonzero(~np.isfinite(z[:, k])):
        where = "outside the claim's support"
    else:
        count = np.count_nonzero(beyond(z[:, k], limit))
        where = f"further out than the claim allows (as far as {limit:g} sd in a normal)"
    text = f"{count:,} of the draws of {names[k]} {'lies' if count == 1 else 'lie'} {where}"
    return Violation(text) if firm.any() else Doubt(f"{text}, which rounding may explain")
