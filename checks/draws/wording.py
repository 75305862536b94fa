"""The draws check in words: first what it found, in the variables' own units, then its statistics.

The verdict is made on scores. These sentences go back to the draws themselves, and call a number
wrong only if it is beyond the verdict's own threshold.
"""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from twinbayes.analytic.distributions import Array, Distribution

from ..claims import Claim, listed
from . import traces
from .batches import Batches
from .verdict import DrawsCheck

#: Counting shares takes about this many values, from evenly spaced draws.
MOST_COUNTED = 2e6


def findings(check: DrawsCheck, trace: xr.DataTree | None, claim: Claim) -> Iterator[str]:
    if trace is not None and check.verdict == "agree":
        yield _match(trace, claim)
    if trace is not None and check.verdict == "disagree" and (found := _fault(check, trace, claim)):
        yield found
    for problem in check.problems:
        yield f"Draws: {problem}."
    for _, text in check.violations[:3]:
        yield f"Draws: {text}."
    if check.discrepancies and check.verdict != "disagree":
        if check.resolution < 10 and check.ess > 0:
            yield (
                f"Smallest visible error: a mean off by {check.resolution:.2g} sd, an sd off by "
                f"{100 * check.sd_resolution:.2g}% or a correlation off by "
                f"{min(check.resolution, 2):.2g}."
            )
        if check.verdict == "inconclusive" and (check.draws_needed or 0) > check.n_draws:
            yield f"Tolerance {check.tolerance:g} needs about {check.draws_needed:,} draws."


def statistics(check: DrawsCheck) -> Iterator[str]:
    if not check.discrepancies:
        return
    worst = check.discrepancies[0]
    chance = "within chance" if abs(worst.t) <= check.threshold else "beyond chance"
    yield (
        f"Worst of {check.n_tests:,} statistics: {worst}. "
        f"That is {chance} (threshold {check.threshold:.1f})."
    )
    yield (
        f"{check.n_draws:,} draws ({check.ess:,.0f} effective), R-hat {check.r_hat:.3f}, "
        f"{check.divergences:,} divergences."
    )


def _number(value: float, step: float) -> str:
    """With the digits to show a change of `step`."""
    if not (step > 1e-5 and abs(value) < 1e12):
        digits = np.log10(abs(value) / step) + 1 if value and step > 0 else 3
        return f"{value:.{int(np.clip(np.ceil(digits), 3, 15))}g}"
    decimals = max(-np.floor(np.log10(step)), 2 - np.floor(np.log10(max(abs(value), step))), 0)
    return f"{value:,.{int(decimals)}f}"


def _match(trace: xr.DataTree, claim: Claim) -> str:
    text = "Draws: they follow the claim, to within Monte Carlo error."
    for name, law in claim.marginals.items():
        sds = np.ravel(law.sd)
        for k in np.flatnonzero(np.isfinite(sds) & (sds > 0))[:1]:
            x = traces.values(trace, name)
            found = x.reshape(*x.shape[:2], -1)[..., k].mean(dtype=float)
            sampled, claimed = (_number(v, sds[k] / 30) for v in (found, np.ravel(law.mean)[k]))
            entry = traces.entry_names(trace, name)[k]
            return f"{text} Those of {entry} average {sampled}, and the claim's mean is {claimed}."
    return text


def _fault(check: DrawsCheck, trace: xr.DataTree, claim: Claim) -> str | None:
    if not check.discrepancies or abs((worst := check.discrepancies[0]).t) <= check.threshold:
        return None
    entry = claim.factors.get(worst.variable) or claim.stack
    assert entry
    members = entry.members or (entry.name,)
    for name in members:
        if name in claim.marginals:
            x = traces.values(trace, name)
            x, names = x.reshape(*x.shape[:2], -1), traces.entry_names(trace, name)
            for text in _plainest_first(x, names, claim.marginals[name], check):
                return f"Draws: {text}."
    if entry.parents:
        how = {
            "mean": "are too high" if worst.error > 0 else "are too low",
            "sd": "vary too much" if worst.error > 0 else "vary too little",
        }.get(worst.kind, "have the wrong shape")
        if len(traces.entry_names(trace, members[0])) > 1 or len(members) > 1:
            how = "depart from their law"  # the statistic may be of a mixture of entries
        return f"Draws: given {listed(entry.parents)}, those of {entry.name} {how} for the claim."
    return (
        f"Draws: those of {entry.name} have about the claimed means and sds, but not the claimed "
        "shape, or they do not vary together as claimed."
    )


def _plainest_first(
    x: Array, names: list[str], law: Distribution, check: DrawsCheck
) -> Iterator[str]:
    """Each way in which the (chain, draw, entry) draws are clearly unlike the law."""
    batches, mean, sd = Batches(x), np.ravel(law.mean), np.ravel(law.sd)
    usable = np.isfinite(sd) & (sd > 0)

    def clearest(gap: Array, error: Array, among: ArrayLike = True) -> int | None:
        with np.errstate(all="ignore"):
            t = np.nan_to_num(np.where(among, np.abs(gap) / error, 0))
        return int(t.argmax()) if t.max(initial=0) > check.threshold else None

    def both(found: float, claimed: float) -> tuple[str, str]:
        return _number(found, abs(found - claimed) / 3), _number(claimed, abs(found - claimed) / 3)

    if (k := clearest(batches.mean - mean, batches.mean_error, usable)) is not None:
        found, claimed = both(batches.mean[k], mean[k])
        yield f"those of {names[k]} average {found}, but the claim's mean is {claimed}"
    if (k := clearest(batches.sd - sd, batches.sd * batches.log_sd_error, usable)) is not None:
        found, claimed = both(batches.sd[k], sd[k])
        yield f"those of {names[k]} have an sd of {found}, but the claim's is {claimed}"
    if (each := law.marginals) is not None:
        some = x.reshape(-1, len(names))[:: max(int(x.size / MOST_COUNTED), 1)]
        levels = np.array([1e-3, 0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99, 0.999])
        cuts = each.quantile(levels.reshape(-1, *[1] * len(each.event_shape)))
        wanted, cuts = each.cdf(cuts).reshape(len(cuts), -1), cuts.reshape(len(cuts), -1)
        seen = np.array([(some <= cut).mean(axis=0) for cut in cuts])
        error = np.sqrt(wanted * (1 - wanted) / min(check.ess, len(some)))
        if (k := clearest((seen - wanted).ravel(), error.ravel(), error.ravel() > 0)) is not None:
            at = np.unravel_index(k, cuts.shape)
            found, claimed = both(100 * seen[at], 100 * wanted[at])
            cut = _number(cuts[at], np.ptp(cuts[3:-3, at[1]]) / 30)
            yield (
                f"{found}% of those of {names[at[1]]} are at most {cut}, but the claim puts "
                f"{claimed}% there"
            )
    try:
        cov = law.cov
    except NotImplementedError:
        return
    with np.errstate(all="ignore"):
        corr = np.nan_to_num(cov / np.outer(sd, sd))
    gap, error = batches.products(corr)
    pairs = np.triu(np.outer(usable, usable), 1)
    if (k := clearest(gap.ravel(), error.ravel(), pairs.ravel())) is not None:
        i, j = divmod(k, len(names))
        found, claimed = both(corr[i, j] + gap[i, j], corr[i, j])
        yield (
            f"those of {names[i]} and {names[j]} have a correlation of {found}, but the claim's "
            f"is {claimed}"
        )
