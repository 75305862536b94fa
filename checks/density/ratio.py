"""Whether log p − log q is constant along one section of the model's density."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution

from . import rounding
from .probes import ProbeDesign, Probes, on_edge
from .rounding import FLOOR, HARMLESS, SLACK, WRONG, LogRatio, Match
from .slices import Section
from .terms import NO_READING

#: Beyond this many nats below its peak, the claim has no mass that a missing tail could remove.
NEGLIGIBLE = 30.0
#: An error of one sd moves a central probe by a nat or so. A right claim may be at one end of what
#: is allowed, so what is sure to show is this many times as large.
MARGIN = 4

MASS_OUTSIDE = "The claim gives weight to values that the model rules out."
MASS_MISSING = "The model allows values outside the claim's support."
_TAILS = "It is right near its own peak, but the model has more mass far away: a tail or a mode."
NOT_FINITE = "the model's own density is not a number at values that the claim finds likely"
NOT_SUMMED = "the other variables could not be summed out at values that the claim finds likely"
_TOO_COARSE = "the claim is too narrow for floating-point numbers to tell its values apart"


@dataclass(frozen=True)
class _Reading:
    """The densities at some probes."""

    x: Array
    log_p: Array
    log_q: Array
    #: log p − log q, or NaN where that means nothing.
    residual: Array

    @property
    def size(self) -> Array:
        return np.nan_to_num(np.abs(self.log_p) + np.abs(self.log_q), posinf=0)


@dataclass(frozen=True)
class _Gaps:
    """How far each probe's residual is from the base's."""

    probes: Probes
    reading: _Reading
    excess: Array
    #: What an error of one sd in a parameter could do there.
    weight: Array
    #: What rounding in the claim's formula explains.
    allowed: Array
    suspect: np.ndarray

    @property
    def harmless(self) -> Array:
        return HARMLESS / MARGIN * np.maximum(self.probes.reach / 2, 1) ** 2


class Ratio:
    """`extra` is an allowance in sds, for rounding in the laws that this one leans on."""

    def __init__(self, section: Section, law: Distribution, extra: float = 0.0) -> None:
        self.section, self.law = section, law
        allowances = (FLOOR + extra + 2 * rounding.allowances(law)).clip(max=WRONG)
        self.design = ProbeDesign(law, allowances, float(np.finfo(section.part.dtype).eps))
        self.base = self._read(self.design.base[None])

    def looks_right(self, noise: float) -> bool:
        """A few probes, which may pass on the `noise` that was measured at other states."""
        central = self._gaps(self.design.central(pairs=3))
        limit = np.minimum(central.allowed + noise, central.harmless)
        if not (np.abs(central.excess) <= limit).all():
            return False
        return not any(self._gaps(probes).suspect.any() for probes in self._beyond_edges())

    def noise(self) -> float:
        return self._noise(self._gaps(self.design.central(pairs=2)))

    def match(self) -> Match:
        central = self._gaps(self.design.central(pairs=7))
        if np.isneginf(self.base.residual[0]):
            return Match("disagree", np.inf, remark=MASS_OUTSIDE)
        if np.isnan(self.base.log_p[0]):
            return Match.undecided(NOT_FINITE, groundless=True)
        summed = bool(getattr(self.section.target, "sums", ()))
        if summed and NO_READING in (*self.base.log_p, *central.reading.log_p):
            return Match.undecided(NOT_SUMMED)
        if np.count_nonzero(usable := ~np.isnan(central.excess)) < 6:
            failed = bool(np.isnan(central.reading.log_p).any())
            return Match.undecided(NOT_FINITE if failed else _TOO_COARSE, groundless=True)

        error, noise = np.nanmax(np.abs(central.excess) / central.weight), self._noise(central)
        doubt = None
        for gaps in self._stages(central):
            if (k := self._mistake(gaps, noise)) is not None:
                return Match("disagree", float(error), remark=_remark(gaps, k))
            likely = gaps.probes.reach <= 4
            if np.isnan(gaps.reading.log_p[likely]).any():
                doubt = doubt or Match.undecided(NOT_FINITE, groundless=True)
            if summed and NO_READING in gaps.reading.log_p[likely]:
                doubt = doubt or Match.undecided(NOT_SUMMED)
            limit = np.minimum(gaps.allowed + noise if gaps is central else np.inf, gaps.harmless)
            if (over := likely & (np.abs(gaps.excess) > limit)).any():
                lost = bool(noise > HARMLESS / MARGIN or gaps.suspect[over].any())
                doubt = doubt or Match.undecided(
                    rounding.LOST if lost else rounding.ILL_CONDITIONED, lost
                )
        if not self._resolves(central.reading.x[usable]):
            return Match.undecided(_TOO_COARSE, groundless=True)
        if doubt:
            return doubt
        resolution = min(MARGIN * (central.allowed[usable].max() + noise), HARMLESS)
        # The claim's normaliser is off by about as much as its density is.
        seen = MARGIN * np.abs(central.excess[usable]).max()
        drift = np.max([abs(each.residual[0] - self.base.residual[0]) for each in self._bases])
        log_ratio = LogRatio(self.base.residual[0], 4 * drift + SLACK * self.base.size[0], seen)
        return Match("agree", float(error), float(resolution), log_ratio=log_ratio, noise=noise)

    def _stages(self, central: _Gaps) -> Iterator[_Gaps]:
        yield central
        yield from map(self._gaps, self._beyond_edges())
        yield self._gaps(self.design.outer())
        yield from map(self._gaps, self.design.towards_walls(self._ruled_out))
        if self.section.part.joint.is_constrained(self.section.part.own):
            yield from map(self._gaps, self.design.towards_pockets(self._ruled_out))

    def _ruled_out(self, x: Array) -> np.ndarray:
        return np.isneginf(self._read(x).residual)

    def _beyond_edges(self) -> Iterator[Probes]:
        return self.design.beyond_edges(self.section.rules_out)

    def _read(self, asked: Array) -> _Reading:
        law, (x, log_p) = self.law, self.section(self.law, asked)
        log_q = law.logpdf(x)
        usable = (log_p < np.inf) & (log_q < np.inf)
        if (empty := np.isneginf(log_q)).any():  # it may have underflowed inside the support
            usable[empty] &= ~np.isfinite(law.to_scores(x[empty])).all(axis=-1)
        if (each := law.marginals) is not None:
            usable &= ~on_edge(each, x).reshape(len(x), -1).any(axis=1)
        return _Reading(x, log_p, log_q, np.where(usable, log_p - log_q, np.nan))

    def _gaps(self, probes: Probes) -> _Gaps:
        reading, squares = self._read(probes.x), np.nan_to_num(probes.squares)
        excess = reading.residual - self.base.residual
        drop = np.nan_to_num(np.abs(reading.log_q - self.base.log_q), posinf=0)
        weight = 1 + drop + squares / 2
        allowed = probes.allowance * weight + SLACK * (reading.size + self.base.size)
        # Mass that the claim lacks always matters. Mass that the model lacks may be negligible.
        matters = (drop < NEGLIGIBLE + squares) & ((squares > 0) | (excess > -np.inf))
        suspect = (excess > allowed) | ((excess < -allowed) & matters)
        return _Gaps(probes, reading, excess, weight, allowed, suspect)

    @cached_property
    def _bases(self) -> list[_Reading]:
        return [self._shaken(self.design.base[None], replica) for replica in (1, 2, 3)]

    def _shaken(self, x: Array, replica: int) -> _Reading:
        with self.section.shaken(replica):
            return self._read(x)

    def _rounding(self, gaps: _Gaps, which: np.ndarray) -> Array:
        """How far the model's own rounding moves these probes against the base."""
        moves = [
            self._shaken(gaps.probes.x[which], k + 1).residual - base.residual - gaps.excess[which]
            for k, base in enumerate(self._bases)
        ]
        return rounding.excused_by(np.abs(moves).max(axis=0), gaps.weight[which])

    def _noise(self, central: _Gaps) -> float:
        """The rounding in a central probe, in nats. The line sees that of the claim's density."""
        line = np.diff(self._read(self.design.line().x).residual, 4)
        line = line[np.isfinite(line)]
        shaken = self._rounding(central, np.flatnonzero(np.isfinite(central.excess))[:3])
        # One probe may lie beside an edge, and say nothing of the others.
        return 2 * np.sqrt(line @ line / max(len(line), 1)) + 2 * np.median([0.0, *shaken])

    def _mistake(self, gaps: _Gaps, noise: float) -> int | None:
        """A probe whose gap is no rounding."""
        size = np.where(gaps.suspect, np.abs(gaps.excess), 0)
        for k in _largest(np.isinf(size) / gaps.weight):
            if np.isinf(gaps.probes.reach[k]) or self._persists(gaps, k):
                return k
        # Entries that stay put round alike in a probe and in the base, and so excuse nothing.
        whole = gaps.probes.allowance > self.design.allowances.max() / 10
        allowed = gaps.allowed + np.where(whole, noise, 0)
        size = np.where(np.isfinite(size) & (size > allowed), size / allowed, 0)
        likely = gaps.probes.reach <= 4
        for k in [*_largest(size * likely), *_largest(size * ~likely)]:
            beyond = abs(gaps.excess[k]) > allowed[k] + self._rounding(gaps, np.array([k]))[0]
            if beyond and self._persists(gaps, k):
                return k
        return None

    def _persists(self, gaps: _Gaps, k: int) -> bool:
        """Rounding changes from a probe to its neighbours, and a mistake does not."""
        x, excess = gaps.probes.x[k], gaps.excess[k]
        # An edge is only known to within the allowance, so the neighbours lie further across it.
        step = -np.sign(excess) * min(gaps.probes.allowance[k], 1e-3) if np.isinf(excess) else 1e-7
        nearby = x + np.multiply.outer(step * np.linspace(0.2, 1, 5), self.design.base - x)
        again = self._read(nearby).residual - self.base.residual
        if np.isinf(excess):
            return bool((again == excess).all())
        least = np.abs(again).min()
        return bool(np.ptp(again) < least / 4 and least > gaps.allowed[k])

    def _resolves(self, x: Array) -> bool:
        """Whether each score took several values, and did not round to a few."""
        scores = np.sort(self.law.to_scores(x), axis=0)
        return bool((np.count_nonzero(np.diff(scores, axis=0) > 1e-3, axis=0) >= 3).all())


def _largest(size: Array) -> np.ndarray:
    return np.argsort(-size, kind="stable")[: min(np.count_nonzero(size), 5)]


def _remark(gaps: _Gaps, k: int) -> str:
    if np.isinf(gaps.excess[k]):
        return MASS_MISSING if gaps.excess[k] > 0 else MASS_OUTSIDE
    return _TAILS if np.isnan(gaps.probes.reach[k]) and gaps.excess[k] > 0 else ""
