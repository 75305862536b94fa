"""Sample until the draws can decide: tune on pilots, size the run, confirm what it flags."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ..claims import Claim
from ..draws import traces
from ..draws.batches import Batches, Mixing
from ..draws.comparison import Comparison
from ..draws.verdict import MAX_DIVERGENCE_RATE, DrawsCheck, judge
from .nuts import Sampler, Settings

#: A false alarm needs a flag and then a confirmation on fresh chains, each this unlikely.
ALPHA = 1e-3
TARGET_ACCEPTS = (0.8, 0.95, 0.99)
#: Limits on one run. They count work, not seconds, so that a seed always gives the same result.
MAX_GRADIENTS = 1e8
MAX_STORED_VALUES = 3e8
MAX_RUNS = 10
#: Limits on a tree's depth: for a round posterior, for a first look, and for any posterior.
SHORT, SHALLOW, DEEP = 2, 7, Settings.max_depth


@dataclass(frozen=True)
class Run:
    settings: Settings
    trace: xr.DataTree
    check: DrawsCheck
    comparison: Comparison | None
    gradients: float

    @property
    def cost(self) -> float:
        """Gradients for each effective draw."""
        return self.gradients / self.check.ess if self.check.ess > 0 else np.inf


class Experiment:
    """`fixed` holds the settings that the user chose, which are never changed."""

    def __init__(
        self,
        sampler: Sampler,
        claim: Claim,
        tolerance: float,
        seed: int,
        fixed: dict[str, Any],
        progress: Callable[[str], None],
    ) -> None:
        self.sampler, self.claim, self.tolerance = sampler, claim, tolerance
        self.fixed, self.progress = fixed, progress
        self.seeds = np.random.default_rng(seed)
        self.last: Run | None = None
        self.history: list[Settings] = []

    def decide(self) -> tuple[Run, DrawsCheck]:
        run, retries, restarts, sized = self._pilot(), 0, 0, False
        while len(self.history) < MAX_RUNS:
            check, now = run.check, run.settings
            if check.verdict == "agree":
                return run, check
            if check.verdict == "disagree":
                flagged, run = run, self._run("confirming on fresh chains", max_depth=DEEP)
                if confirmed := _confirm(flagged, run):
                    return run, confirmed
                continue
            if not check.mixed and now.max_depth < DEEP:
                run = self._run("starting again with deeper trees", max_depth=DEEP)
                continue
            if not check.mixed and restarts < 2 and _has_frozen_chain(self._free(run.trace)):
                run, restarts = self._run("starting again, as a chain froze"), restarts + 1
                continue
            if check.diverged and self._higher(now):
                run = self._with_smaller_steps(now)
                continue
            if check.diverged or run.comparison is None or "draws" in self.fixed:
                break
            if check.mixed and check.resolution <= self.tolerance:
                break  # more draws would not help
            if check.mixed:
                # This run's estimate is noisy, and already high when it is the worst of many.
                margin = 1.4 if check.n_tests < 50 else 1.1
                changes = {"draws": int(margin * (check.draws_needed or 0) / now.chains) + 1}
            elif (retries := retries + 1) > (1 if check.r_hat > 1.1 else 2):
                break
            else:
                changes = {"draws": 4 * now.draws, "tune": 2 * now.tune}
            room = self._room(run)
            if changes["draws"] > 1.3 * room or room <= now.draws:
                limit = f"one run is limited to about {room * now.chains:,} draws of this model"
                return run, replace(check, problems=[*check.problems, limit])
            changes["draws"] = min(changes["draws"], room)
            # A sized run that fell a little short is added to. A pilot's draws are never kept.
            so_far = run.trace if sized and check.mixed else None
            run, sized = self._run("sampling", so_far, **changes), check.mixed
        if run.check.verdict == "disagree":
            unsure = ["discrepancies came and went from run to run"]
            return run, replace(run.check, verdict="inconclusive", problems=unsure)
        return run, run.check

    def _pilot(self) -> Run:
        """Shallow trees make a bad mass matrix fail cheaply. Low rank is not always better."""
        if "draws" in self.fixed and "adaptation" in self.fixed:
            return self._run("sampling")
        pilot = self._run("pilot run", max_depth=SHALLOW)
        size = self._free(pilot.trace).shape[-1]
        if size > 1 and "adaptation" not in self.fixed:
            # Low rank makes steps dearer at 100 dimensions, and takes minutes to learn at 600.
            if pilot.cost > 60 * (1 + (size / 100) ** 2):
                pilot = self._or_low_rank(pilot, "a low-rank mass matrix", SHALLOW)
            if size <= 60 and "draws" not in self.fixed and _may_gain_by_short_trees(pilot):
                pilot = self._or_low_rank(pilot, "short trees", SHORT)
        if pilot.check.mixed and pilot.settings.max_depth == SHALLOW:
            pilot = replace(pilot, settings=replace(pilot.settings, max_depth=DEEP))
        self.last = pilot
        return pilot

    def _or_low_rank(self, pilot: Run, means: str, depth: int) -> Run:
        other = self._run(f"pilot run with {means}", adaptation="low_rank", max_depth=depth)
        better = other.cost < pilot.cost / 1.5 or (other.check.mixed > pilot.check.mixed)
        return other if better else pilot

    def _run(self, purpose: str, so_far: xr.DataTree | None = None, **changes: Any) -> Run:
        settings = replace(self.last.settings if self.last else Settings(), **changes | self.fixed)
        kept = 0 if so_far is None else so_far["posterior"].sizes["draw"]
        new, seed = replace(settings, draws=settings.draws - kept), int(self.seeds.integers(2**31))
        self.progress(f"{purpose}: {new.chains} chains of {new.draws:,} draws")
        if settings.draws > Settings.draws and self._higher(settings):
            # A long run that will have to be repeated with smaller steps is not worth finishing.
            # A frozen chain leads there too, or the result would depend on which was seen first.
            most = MAX_DIVERGENCE_RATE * settings.chains * settings.draws
            trace = self.sampler.attempt(new, seed, most)
        else:
            trace = self.sampler.run(new, seed)
        self.history.append(new)
        if trace is None:
            return self._with_smaller_steps(settings)
        if so_far is not None:
            _prepend(so_far, trace)
        free = self._free(trace)
        moving = free.shape[-1] and settings.draws >= 8
        others = Batches(free).mixing() if moving else Mixing(np.nan, np.nan)
        check, comparison = judge(trace, self.claim, self.tolerance, ALPHA, others)
        gradients = float(trace["sample_stats"]["n_steps"].sum())
        self.last = Run(settings, trace, check, comparison, gradients)
        return self.last

    def _with_smaller_steps(self, now: Settings) -> Run:
        smaller = replace(now, target_accept=self._higher(now)[0], max_depth=DEEP)
        return self._run("taking smaller steps", **asdict(smaller))

    def _higher(self, settings: Settings) -> list[float]:
        """The target acceptances that are left to try."""
        free = "target_accept" not in self.fixed
        return [t for t in TARGET_ACCEPTS if free and t > settings.target_accept]

    def _free(self, trace: xr.DataTree) -> np.ndarray:
        """The sampled variables, claimed or not."""
        return traces.moving(trace, [rv.name for rv in self.sampler.model.free_RVs])

    def _room(self, run: Run) -> int:
        """The longest chains that the limits allow."""
        stored = run.trace["posterior"].dataset.nbytes / 8 + 20 * run.check.n_draws
        growth = min(MAX_GRADIENTS / run.gradients, MAX_STORED_VALUES / stored)
        return int(growth * run.settings.draws)


def _may_gain_by_short_trees(pilot: Run) -> bool:
    """A tree that turns round ends opposite its start, which tells little more about a spread.

    On a round posterior, one of half the length tells as much. Heavy tails need long ones.
    """
    check = pilot.check
    light = pilot.trace["sample_stats"]["n_steps"].max() < 2**5 and not check.divergences
    far = check.verdict == "inconclusive" and (check.draws_needed or 0) > 8 * check.n_draws
    return bool(light) and far and check.mixed and pilot.cost > 10


def _prepend(earlier: xr.DataTree, trace: xr.DataTree) -> None:
    """Both runs are tuned, so a join only makes two neighbouring draws independent."""
    for group in ("posterior", "sample_stats"):
        both = xr.concat([each[group].to_dataset() for each in (earlier, trace)], "draw")
        trace[group].dataset = both.assign_coords(draw=np.arange(both.sizes["draw"]))


def _has_frozen_chain(x: np.ndarray) -> bool:
    """Tuning from a very steep start now and then shrinks one chain's steps to nothing."""
    reach = np.ptp(x, axis=1)
    return bool(x.size and (reach < 1e-4 * np.median(reach, axis=0)).all(axis=1).any())


def _confirm(flagged: Run, fresh: Run) -> DrawsCheck | None:
    """The fresh run's check as a disagreement, if it repeats something that was flagged."""
    before, after = flagged.comparison, fresh.comparison
    if before is None or after is None or fresh.check.problems:
        return None
    if before.violations and after.violations:
        return fresh.check
    if before.layout != after.layout:
        return None
    t = before.unexcused(flagged.check.threshold)
    suspects = np.abs(t) > flagged.check.threshold
    threshold = after.threshold(2 * ALPHA, int(suspects.sum()))  # one-sided, as the sign is known
    again = np.where(suspects, np.sign(t) * after.unexcused(threshold), -np.inf)
    if not (again > threshold).any():
        return None
    worst = after.worst(again, threshold)[: np.count_nonzero(again > threshold)]
    return replace(fresh.check, verdict="disagree", discrepancies=worst, threshold=threshold)
