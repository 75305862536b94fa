"""What the draws of a law are turned into: series to test, violations and doubts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from twinbayes.analytic.distributions import Array

from .precision import LARGEST_SCORE, SOME, Derived, DrawRounding, Rows, finite_scores

#: A standard normal passes this once in 1e15 draws.
OUTLIER = 8.0
#: The number of draws beyond that, furthest first, for which an excuse is sought.
MOST_OUTLIERS = 32
#: Ends the name of an entry's series, where that went through the claim's CDF.
AS_SCORE = " (as a normal score)"


@dataclass(frozen=True)
class Allowance:
    """How far rounding may move the statistics of each score. It excuses, and never confirms."""

    #: From the arithmetic behind the claim.
    claim_rounding: Array
    draw_rounding: DrawRounding

    def __call__(self) -> Array:
        return self.claim_rounding + self.draw_rounding.size


@dataclass(frozen=True)
class Series:
    """(chain, draw, k) draws, claimed to be standard normal with correlations `corr`."""

    z: Array
    names: list[str]
    corr: Array | None  # None where the claim does not give them
    allowance: Allowance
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
    claim_rounding: Array | float = 0.0,
    gain: Array | float = 1.0,
    raw: Array | None = None,
) -> Iterator[Finding]:
    """`entrywise` scores each come from one entry. `raw` are the draws that went through a CDF."""
    z, claim_rounding = scores.values, np.broadcast_to(claim_rounding, len(names))
    if not names:
        return
    reach = np.maximum(z.max(axis=-1), -z.min(axis=-1)).ravel()
    reach[np.isnan(reach)] = np.inf
    extreme = np.argpartition(-reach, min(SOME, len(reach) - 1))[:SOME]
    limit, ranks = OUTLIER if entrywise else np.inf, None
    if reach.max() >= limit:
        yield _outliers(scores, names, extreme[reach[extreme] >= limit], limit, claim_rounding)
    if raw is not None and reach.max() >= OUTLIER:
        z, ranks = finite_scores(z).clip(-LARGEST_SCORE, LARGEST_SCORE), rank_scores(raw)
    allowance = Allowance(claim_rounding, DrawRounding(scores.computation, extreme))
    independent = corr is not None and np.count_nonzero(corr) == len(corr)
    yield Series(z, names, corr, allowance, independent, gain, ranks)


def rank_scores(x: Array) -> Array:
    """Normal scores that need no claim."""
    from scipy.stats import rankdata  # slow to import, and most claims never come this far

    flat = x.reshape(x.shape[0] * x.shape[1], -1)
    return ndtri(rankdata(flat, axis=0) / (len(flat) + 1)).reshape(*x.shape[:2], -1)


def _outliers(
    scores: Derived, names: list[str], rows: Rows, limit: float, claim_rounding: Array
) -> Finding:
    """Draws that the claim rules out. They are excused if a nudge brings each of them back."""
    z = scores.values.reshape(-1, len(names))
    rows = rows[np.argsort(-np.abs(z[rows]).max(axis=1))[:MOST_OUTLIERS]]

    def beyond(values: Array, far: Array | float) -> NDArray[np.bool_]:
        return ~(np.abs(values) < far)

    firm = beyond(z[rows], limit * (1 + claim_rounding))
    for moved in scores.computation.nudged(rows, pairs=12):
        firm &= beyond(moved, limit * (1 + claim_rounding))
    stray = firm if firm.any() else beyond(z[rows], limit)
    k = int(stray.sum(axis=0).argmax())
    if count := np.count_nonzero(~np.isfinite(z[:, k])):
        where = "outside the claim's support"
    else:
        count = np.count_nonzero(beyond(z[:, k], limit))
        where = f"further out than the claim allows (as far as {limit:g} sd in a normal)"
    name = names[k].removesuffix(AS_SCORE)
    text = f"{count:,} of the draws of {name} {'lies' if count == 1 else 'lie'} {where}"
    return Violation(text) if firm.any() else Doubt(f"{text}, which rounding may explain")
