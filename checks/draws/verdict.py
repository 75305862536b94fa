"""The verdict on one run of draws."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

import numpy as np
import xarray as xr

from ..claims import Claim
from . import traces
from .batches import Batches, Mixing
from .comparison import Comparison
from .statistics import SD_SHARE, Discrepancy

type Verdict = Literal["agree", "disagree", "inconclusive"]

MIN_ESS = 400
MAX_R_HAT = 1.01
MAX_DIVERGENCE_RATE = 1e-4
MOST_DOUBTS_SHOWN = 3


@dataclass(frozen=True)
class DrawsCheck:
    verdict: Verdict
    tolerance: float
    n_draws: int = 0
    #: Why the draws cannot be trusted or cannot decide, if they cannot.
    problems: list[str] = field(default_factory=list)
    #: What no right draws can show, such as a draw outside the support: (variable, text).
    violations: list[tuple[str, str]] = field(default_factory=list)
    #: The largest statistics, worst first.
    discrepancies: list[Discrepancy] = field(default_factory=list)
    n_tests: int = 0
    threshold: float = np.nan
    #: The smallest tolerance that these draws can support.
    resolution: float = np.inf
    ess: float = np.nan
    r_hat: float = np.nan
    divergences: int = 0
    #: The smallest relative error in an sd that would show, in the entries' own units.
    sd_resolution: float = np.inf

    @property
    def diverged(self) -> bool:
        return self.divergences > MAX_DIVERGENCE_RATE * self.n_draws

    @property
    def mixed(self) -> bool:
        return self.ess >= MIN_ESS and self.r_hat <= MAX_R_HAT

    @property
    def draws_needed(self) -> int | None:
        """For a verdict at this tolerance, if the chains go on mixing as they did."""
        if not (np.isfinite(self.resolution) and self.ess > 0):
            return None
        # Errors in an sd are relative, so they shrink as 1/√draws on a log scale.
        growth = (np.log1p(SD_SHARE * self.resolution) / np.log1p(SD_SHARE * self.tolerance)) ** 2
        growth = max(growth, min(self.resolution, 1.0) ** 2 / self.tolerance**2)
        return int(np.ceil(self.n_draws * max(growth, MIN_ESS / self.ess)))


def require_tolerance(tolerance: float) -> None:
    if not isinstance(tolerance, Real) or not 0 < tolerance <= 1:
        raise ValueError(f"tolerance must be above 0 and at most 1, but is {tolerance!r}")


def judge(
    trace: xr.DataTree, claim: Claim, tolerance: float, alpha: float, others: Mixing | None = None
) -> tuple[DrawsCheck, Comparison | None]:
    """`alpha` bounds the chance of "disagree" on right draws. `others` is the unclaimed mixing."""
    traces.require_match(trace := traces.completed(trace, claim), claim)
    chains, length = traces.values(trace, claim.variables[0]).shape[:2]
    n_draws, divergences = chains * length, traces.count_divergences(trace)
    unusable = [
        f"the draws of {name} have a NaN or infinite value"
        for name in claim.variables
        if not np.isfinite(traces.values(trace, name)).all()
    ]
    if length < 8 or chains == 0:
        unusable.append(f"chains of {length} draws are too short to judge")
    if unusable:
        return DrawsCheck("inconclusive", tolerance, n_draws, unusable), None

    try:
        comparison = Comparison(trace, claim)
    except ValueError:
        # A chain that has gone astray can hand a conditional law parents that it has to refuse.
        raw = Batches(traces.moving(trace, claim.variables)).mixing()
        if raw.r_hat <= 1.1:
            raise
        return _uncompared(trace, tolerance, raw, n_draws), None
    mixing = comparison.mixing & (others or Mixing())
    problems = _problems(mixing, divergences, n_draws)
    threshold, resolution = comparison.threshold(alpha), comparison.resolution(alpha)
    size, firm = np.abs(comparison.t), np.abs(comparison.unexcused(threshold))
    refuted = bool(comparison.violations) or (firm > threshold).any()
    worst = comparison.worst(firm if refuted else size, threshold)
    verdict: Verdict = "inconclusive"
    if refuted and not problems:
        verdict = "disagree"
    elif not refuted:
        problems += _doubts(comparison.doubts, [each for each in worst if abs(each.t) > threshold])
        if not problems and resolution <= tolerance and (size <= threshold).all():
            verdict = "agree"
    check = DrawsCheck(
        verdict,
        tolerance,
        n_draws,
        problems,
        list(dict.fromkeys(comparison.violations)),
        worst,
        len(size),
        threshold,
        resolution,
        float(mixing.ess),
        float(mixing.r_hat),
        divergences,
        SD_SHARE * comparison.resolution(alpha, in_scores=False),
    )
    return check, comparison


def _uncompared(trace: xr.DataTree, tolerance: float, mixing: Mixing, n_draws: int) -> DrawsCheck:
    """What can be said of the draws without the claim."""
    divergences = traces.count_divergences(trace)
    problems = _problems(mixing, divergences, n_draws)
    check = DrawsCheck("inconclusive", tolerance, n_draws, problems, divergences=divergences)
    return replace(check, ess=mixing.ess, r_hat=mixing.r_hat)


def _doubts(doubts: list[str], excused: list[Discrepancy]) -> list[str]:
    texts = list(dict.fromkeys(doubts))
    if (more := len(texts) - MOST_DOUBTS_SHOWN) > 0:
        texts[MOST_DOUBTS_SHOWN:] = [f"there are doubts of that kind in {more:,} more"]
    reason = "which the last digits of the draws or of the claim may explain"
    return texts + [f"{each}, {reason}" for each in excused[:1]]


def _problems(mixing: Mixing, divergences: int, n_draws: int) -> list[str]:
    problems = []
    if np.isnan(mixing.r_hat) or np.isnan(mixing.ess):
        problems.append("some draws never move")
    if mixing.r_hat > MAX_R_HAT:
        problems.append(f"R-hat is {mixing.r_hat:.3f}, above {MAX_R_HAT}: the chains differ")
    if mixing.ess < MIN_ESS:
        problems.append(f"there are {mixing.ess:.0f} effective draws, fewer than {MIN_ESS}")
    if divergences > MAX_DIVERGENCE_RATE * n_draws:
        problems.append(f"{divergences:,} of {n_draws:,} transitions diverged")
    return problems
