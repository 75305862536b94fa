"""`check_sampler`: start a step at exact posterior draws, and see that their law stays put."""

import secrets
from dataclasses import dataclass, field

import numpy as np
import pymc as pm
from scipy.special import ndtri

from twinbayes.analytic.distributions import Array

from ..claims import listed
from ..density.pymc_model import variable_names
from ..density.vectorised import Points
from ..draws.verdict import Verdict
from ..result import Finding
from ..threads import one_blas_thread
from . import statistics
from .simulation import TIGHTER, CannotSimulate, Simulation, Step

#: Steps from each start. More let a small bias build up, and fewer leave time for more starts.
STEPS = 5
#: A statistic beyond this many standard errors in the first round is tested on fresh starts.
SUSPECT = 2.8
#: The chance that the fresh starts confirm any suspect of a right step.
ALPHA = 2e-5


@dataclass(frozen=True, repr=False, eq=False)
class Invariance(Finding):
    verdict: Verdict
    headline: str
    findings: list[str]
    seed: int
    #: The last round's exact posterior draws, with their data, and where the steps took them.
    before: Points = field(default_factory=dict)
    after: Points = field(default_factory=dict)
    #: A drift of this many posterior sds over the steps would have shown 99 times in 100.
    resolution: float = np.nan

    @property
    def blame(self) -> str | None:
        return "sampler" if self.verdict == "disagree" else None

    def explanation(self) -> list[str]:
        return self.findings


def check_sampler(
    model: pm.Model, step: Step, seed: int | None = None, *, replicates: int = 2_000
) -> Invariance:
    """Whether `step(state, data, rng)`, which returns the next state, keeps the posterior.

    `state` and `data` map the free and the observed variables' names to arrays. The data are
    simulated, so `step` must read them from `data`. Mixing is not tested.
    """
    variable_names(model)
    if not callable(step):
        raise ValueError(f"step must be a function of (state, data, rng), but is {step!r:.80}")
    if not (isinstance(replicates, int | np.integer) and 500 <= replicates <= 1_000_000):
        raise ValueError(f"replicates must be from 500 to 1,000,000, but is {replicates!r}")
    seed = secrets.randbits(32) if seed is None else seed
    try:
        with one_blas_thread():
            return _judged(Simulation(model, step, np.random.default_rng(seed)), replicates, seed)
    except CannotSimulate as reason:
        text = f"{str(reason)[0].upper()}{str(reason)[1:]}."
        return Invariance("inconclusive", "the model cannot be simulated", [text], seed)


@dataclass(frozen=True)
class _Round:
    before: Points
    after: Points
    names: list[statistics.Statistic]
    #: For each start and each statistic, its value after the steps less that before.
    changes: Array

    @property
    def t(self) -> Array:
        """Scaled by the changes' own size, which no skew in them can shrink."""
        return self.changes.sum(axis=0) / self.scale

    @property
    def ignores_data(self) -> bool:
        """Whether a likelihood falls from nearly every start."""
        observed = [k for k, name in enumerate(self.names) if "the likelihood" in name.up]
        return bool((np.mean(self.changes[:, observed] < 0, axis=0) > 0.7).any())

    @property
    def scale(self) -> Array:
        return np.sqrt(np.sum(self.changes**2, axis=0)).clip(1e-9)


def _judged(simulation: Simulation, replicates: int, seed: int) -> Invariance:
    before, free, joint = simulation.draws(replicates), simulation.free, simulation.joint
    positive = {name for name in free if (before[name] > 0).all()}

    def wrong(findings: list[str], before: Points, after: Points) -> Invariance:
        headline = "the step does not leave the posterior invariant"
        return Invariance("disagree", headline, findings, seed, before, after)

    def measured(before: Points, after: Points) -> _Round:
        both = {name: np.concatenate([x, after[name]]) for name, x in before.items()}
        with np.errstate(all="ignore"):
            names, values = statistics.table(joint, free, both, positive)
        return _Round(before, after, names, np.subtract(*np.split(values, 2)[::-1]))

    after = simulation.moved(before, STEPS)
    if strays := _strays(simulation, before, after):
        return wrong([strays], before, after)
    still = [name for name in free if np.array_equal(before[name], after[name])]
    if still and simulation.ignored:
        raise ValueError(
            f"step returned {listed(sorted(map(repr, simulation.ignored)))}, which is not among "
            f"the free variables, and never changed {listed(still)}"
        )
    if still == free:
        return Invariance("inconclusive", "the step never moves", [_NO_MIXING], seed, before, after)
    first = last = measured(before, after)
    suspects = np.flatnonzero(np.abs(first.t) > SUSPECT)
    threshold = -ndtri(ALPHA / 2 / max(len(suspects), 1))
    if len(suspects):
        # Enough fresh starts to confirm the largest, even if chance gave it 2.5 of its size.
        share = np.clip(((threshold + 3) / (np.abs(first.t).max() - 2.5)) ** 2, 0.25, 4)
        before = simulation.draws(int(share * replicates))
        if strays := _strays(simulation, before, after := simulation.moved(before, STEPS)):
            return wrong([strays], before, after)
        last = measured(before, after)
        confirmed = suspects[(np.sign(first.t) * last.t)[suspects] > threshold]
        if len(confirmed):
            return wrong(_drifts(last, confirmed), before, after)
    offsets = [k for k, name in enumerate(first.names) if name.is_offset]
    resolution = float((SUSPECT + 2.6) * first.scale[offsets].max() / replicates)
    findings = [
        f"From {replicates:,} exact posterior draws, each with its own simulated data, {STEPS} "
        f"steps moved none of {len(first.names):,} statistics beyond chance.",
        f"A drift of about {resolution:.1g} posterior sd over those steps would show.",
        *([f"It never changed {listed(still)}."] if still else []),
        _NO_MIXING,
    ]
    headline = "the step leaves the posterior invariant"
    return Invariance("agree", headline, findings, seed, last.before, last.after, resolution)


def _strays(simulation: Simulation, before: Points, after: Points) -> str | None:
    """A draw that underflows or overflows from an extreme start is no fault of the step's."""
    if (text := _outside(simulation, after)) is None:
        return None
    faulty = ~np.isfinite(simulation.joint.term_sums(after)).all(axis=1)
    extreme = np.zeros(len(faulty), bool)
    for name in set(simulation.free) - simulation.joint.discrete:
        for x in (points[name].reshape(len(faulty), -1) for points in (before, after)):
            extreme |= ((np.abs(x) < 1e-100) | (np.abs(x) > 1e100) | (x == 1)).any(axis=1)
    if faulty.any() and faulty.mean() < 0.2 and extreme[faulty].all():
        raise CannotSimulate(f"some of the step's draws underflow or overflow. {TIGHTER}")
    return text


def _outside(simulation: Simulation, after: Points) -> str | None:
    joint = simulation.joint
    for name in simulation.free:
        x = after[name].reshape(len(after[name]), -1)
        whole = name not in joint.discrete or (x == np.rint(x)).all()
        if not (np.isfinite(x).all() and whole):
            kind = "a whole number" if np.isfinite(x).all() else "a finite number"
            return f"The step returned a value of {name} that is not {kind}."
    faulty = ~np.isfinite(joint.term_sums(after))
    if not faulty.any():
        return None
    names = simulation.terms_in(faulty)
    return f"From {faulty.any(axis=1).sum():,} starts, the step went where {names} has no density."


def _drifts(found: _Round, confirmed: np.ndarray) -> list[str]:
    lines: dict[str, str] = {}
    for k in confirmed[np.argsort(-np.abs(found.t[confirmed]))]:
        name, t = found.names[k], found.t[k]
        words = name.up if t > 0 else name.down
        lines.setdefault(words, f"After {STEPS} steps, {words} ({abs(t):.0f} standard errors).")
    advice = "The data were simulated, so the step must read them from its second argument."
    return [*list(lines.values())[:3], *([advice] if found.ignores_data else [])]


_NO_MIXING = "Mixing is not tested: a step that barely moves is invariant too."
