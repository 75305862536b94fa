"""Compare log densities value by value, for laws that have no smooth scores to probe by."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from . import edges, rounding
from .mapped import MappedSlice
from .probes import STRATA, one_at_a_time, strata
from .ratio import MARGIN, MASS_MISSING, MASS_OUTSIDE, NOT_FINITE, NOT_SUMMED
from .rounding import FLOOR, HARMLESS, SLACK, LogRatio, Match
from .slices import DoesNotApply, Section
from .terms import NO_READING, read
from .vectorised import only

#: An error this small beside the largest mass is rounding, as in 1 − p for p near one.
DUST = 1e-14
#: Every value of every entry is tried, up to this many in all.
MAX_VALUES = 20_000


class _Pointwise(ABC):
    #: The model's rounding is measured at probes within this many nats of the anchor.
    likely = 20

    def __init__(self, section: Section, law: Distribution, extra: float = 0.0) -> None:
        self.section, self.law, self.allowance = section, law, FLOOR + extra
        self.allowance += SLACK * (law.eps / rounding.EPS - 1)
        self.rng = np.random.default_rng(3)

    @abstractmethod
    def _probes(self, closely: bool) -> Array:
        """The first is the anchor."""

    @abstractmethod
    def _read(self, probes: Array) -> tuple[Array, Array]:
        """log p and log q."""

    def _own_noise(self, probes: Array) -> float:
        return 0.0

    def looks_right(self, noise: float) -> bool:
        return self._judge(self._probes(closely=False), noise).verdict == "agree"

    def noise(self) -> float:
        return self._noise(self._probes(closely=False))

    def match(self) -> Match:
        probes = self._probes(closely=True)
        return self._judge(probes, self._noise(probes))

    def _noise(self, probes: Array) -> float:
        log_p, moves = self._read(probes[:40])[0], [0.0]
        likely = np.isfinite(log_p) & (log_p > log_p[0] - self.likely)
        for replica in (1, 2) if likely.any() else ():
            with self.section.shaken(replica):
                shift = self._read(probes[:40][likely])[0] - log_p[likely]
            moves.append(np.ptp(shift))
        return float(rounding.excused_by(np.max(moves), 1.0)) + self._own_noise(probes)

    def _judge(self, probes: Array, noise: float) -> Match:
        log_p, log_q = self._read(probes)
        if np.isneginf(log_p[0]) != np.isneginf(log_q[0]):
            return Match(
                "disagree", np.inf, remark=MASS_OUTSIDE if log_q[0] > log_p[0] else MASS_MISSING
            )
        if not np.isfinite(log_p[0]):
            return Match.undecided(
                NOT_SUMMED if log_p[0] == NO_READING else NOT_FINITE, np.isnan(log_p[0])
            )
        p, q, known = log_p - log_p[0], log_q - log_q[0], log_p < NO_READING
        size = np.nan_to_num(np.abs(log_p) + np.abs(log_q), posinf=0)
        drop = np.nan_to_num(np.abs(p), posinf=0)
        # Rounding grows with the distance from the anchor, as the terms do.
        allowed = (self.allowance + noise) * (1 + drop) + SLACK * (size + size[0])
        top, gap = np.fmax(p, q), np.where(p == q, 0, np.abs(p - q))
        error = np.exp(top - p[known].max()) * -np.expm1(-gap)
        wrong = known & (gap > allowed) & ~(error <= DUST)
        if wrong.any():
            k = np.flatnonzero(wrong)[np.argmax(error[wrong])]
            remark = "" if gap[k] < np.inf else MASS_OUTSIDE if q[k] > p[k] else MASS_MISSING
            return Match("disagree", float(error[k]), remark=remark)
        if (lost := log_p[~known & (q > -12)]).size:
            failed = bool(np.isnan(lost).any())
            return Match.undecided(NOT_FINITE if failed else NOT_SUMMED, groundless=failed)
        resolution = MARGIN * allowed[known & (drop < 3)].max()
        if not resolution <= HARMLESS:
            return Match.undecided(rounding.LOST, groundless=True)
        log_ratio = LogRatio(log_p[0] - log_q[0], noise + SLACK * size[0], resolution)
        return Match("agree", 0.0, resolution, log_ratio=log_ratio, noise=noise, in_sds=False)


class Masses(_Pointwise):
    """For whole numbers: each entry's values in turn, and then all the entries moved at once."""

    @cached_property
    def _range(self) -> tuple[float, float]:
        return edges.prior_range(self.section)

    def _probes(self, closely: bool) -> Array:
        law, section = self.law, self.section
        (low, high), count = self._range, STRATA if closely else 4
        if law.is_normalised:
            scores = np.outer(np.linspace(-7, 7, 29), np.ones(law.n_scores))
            draws = strata(2 * count, law.n_scores, self.rng) * np.tile([[1], [2]], (count, 1))
            spread, together = law.from_scores(scores), law.from_scores(draws)
            anchor = spread[len(spread) // 2]
            if isinstance(law, Elementwise):
                likeliest = law.log_densities(spread).argmax(axis=0)
                anchor = np.take_along_axis(spread, likeliest[None], axis=0)[0]
        else:
            anchor = section.here.reshape(law.event_shape)
            spread = np.add.outer(np.arange(-30, 31), anchor)
            together = (anchor + self.rng.integers(-1, 2, (2 * count, *anchor.shape))).clip(
                low, high
            )
        if (high - low + 3) * law.size <= (MAX_VALUES if closely else MAX_VALUES / 10):
            rows = np.multiply.outer(np.arange(low - 1, high + 2), np.ones(anchor.shape))
        else:
            steps = np.append(0, 4.0 ** np.arange(12 if closely else 1))
            beside = np.add.outer(np.append(steps, -steps), spread[[0, len(spread) // 2, -1]])
            rows = np.concatenate([spread, spread + 1, *beside]).clip(low - 1, high + 1)
        if anchor.ndim and not isinstance(law, Elementwise):  # entries may have a fixed sum
            added = one_at_a_time(anchor, anchor[None] + 1)
            largest = anchor.argmax(axis=-1, keepdims=True) == np.arange(anchor.shape[-1])
            moved = added - largest * (added > anchor).any(axis=-1, keepdims=True)
            together = np.concatenate([together, moved])
        others = np.concatenate([together, one_at_a_time(anchor, np.unique(rows, axis=0))])
        firsts = np.unique(others.reshape(len(others), -1), axis=0, return_index=True)[1]
        return np.concatenate([anchor[None], others[np.sort(firsts)]])

    def _read(self, probes: Array) -> tuple[Array, Array]:
        low, high = self._range
        # Out of its range, a label would index nothing.
        allowed = ((probes >= low) & (probes <= high)).reshape(len(probes), -1).all(axis=1)
        log_p, log_q = np.full((2, len(probes)), -np.inf)
        log_p[allowed] = self.section.at(probes[allowed])
        asked = allowed | getattr(self.law, "anywhere", True)
        log_q[asked] = np.fmax(self.law.logpdf(probes[asked]), -np.inf)
        return log_p, log_q


class Proportional(_Pointwise):
    """For a density with no normaliser. Probes are unconstrained, so they stay in the support."""

    likely = 5  # further out lie the edges, where x itself has few digits

    def __init__(self, section: Section, law: Distribution, extra: float = 0.0) -> None:
        super().__init__(section, law, extra)
        part = section.part
        self.chart = part.joint.chart(part.own)
        self.free = np.arange(self.chart.size)
        if not part.is_whole:
            if self.chart.size != section.point[part.own[0]].size:
                raise DoesNotApply("its entries cannot move one at a time")
            self.free = part.places[part.own[0]][1]

    def match(self) -> Match:
        found = super().match()
        if found.verdict == "agree" and getattr(self.law, "anywhere", False) and self._spills():
            return Match("disagree", np.inf, remark=MASS_OUTSIDE)
        return found

    def _spills(self) -> bool:
        """Whether the law has mass beyond the model's edges."""
        if not self.section.part.is_free:
            raise DoesNotApply("its range is not known, and the claim has one of its own")
        here, shares = self.section.here, 10.0 ** np.arange(-6, 1)
        for edge in edges.edges(self.section, here):
            rows = np.where(np.isfinite(edge), edge + np.multiply.outer(shares, edge - here), here)
            xs = one_at_a_time(here, rows)
            xs = xs[np.isneginf(self.section.at(xs))]
            if (self.law.logpdf(xs) - self.law.logpdf(here) > np.log(DUST)).any():
                return True
        return False

    def _probes(self, closely: bool) -> Array:
        u = self.chart.coordinates(self.section.point)
        moves = self.rng.normal(size=(3, len(self.free)))
        if closely or len(moves.T) == 1:
            moves = np.vstack([np.eye(len(self.free))[:12], moves[: 3 * (len(self.free) > 1)]])
        axes = np.zeros((len(moves), len(u)))
        axes[:, self.free] = moves * self._lengths(u)
        reaches = 2.0 ** (np.arange(-2, 7, 0.5) if closely else np.array([0, 2]))
        steps = np.multiply.outer(np.outer(reaches, [1, -1]).ravel(), axes).reshape(-1, len(u))
        return np.vstack([u, u + steps])

    def _lengths(self, u: Array) -> Array:
        """For each coordinate, a step that changes the model's log density by a nat or so."""
        lengths, axes = 0.1 * (np.abs(u[self.free]) + 1), np.eye(len(u))[self.free]
        for _ in range(12):
            steps = lengths[:, None] * axes
            log_p = self._moved(np.vstack([u, u + steps, u - steps]))[1]
            change = np.abs(log_p[1:] - log_p[0]).reshape(2, -1)
            change = np.nan_to_num(np.where(change < np.inf, change, change[::-1]), nan=np.inf).max(
                0
            )
            if ((change > 0.2) & (change < 5)).all():
                break
            lengths = lengths / np.sqrt(change.clip(1e-3, 1e4))
        return lengths

    def _moved(self, probes: Array) -> tuple[Array, Array]:
        """The variable's value at each probe, and the log density of that value."""
        part, point = self.section.part, self.section.point
        if isinstance(part, MappedSlice):
            found = [part.at(point, self.law, u)[:2] for u in probes]
        else:
            found = [(self.chart.point(point, u), 0.0) for u in probes]
        own = {name: np.array([moved[name] for moved, _ in found]) for name in part.own}
        xs = np.array([part.joint.value(part.name, moved) for moved, _ in found])
        return xs, read(self.section.target, only(point) | own) + [term for _, term in found]

    def _read(self, probes: Array) -> tuple[Array, Array]:
        xs, log_p = self._moved(probes)
        log_q = np.fmax(self.law.logpdf(np.nan_to_num(xs)), -np.inf)
        # Far out, x rounds onto the edge of its range, where a density may be anything.
        strayed = np.abs(probes - probes[0]).max(axis=1) > 0
        back = [self.chart.coordinates(self.chart.point(self.section.point, u)) for u in probes]
        strayed &= ~np.isclose(back, probes, rtol=1e-10, atol=1e-10).all(axis=1)
        return np.where(strayed, -np.inf, log_p), np.where(strayed, -np.inf, log_q)

    def _own_noise(self, probes: Array) -> float:
        """Along a short line, fourth differences are pure rounding."""
        line = probes[0] + 1e-3 * np.arange(1, 17)[:, None] * (probes[-1] - probes[0]) / 90
        rough = np.diff(self._read(line)[1], 4)
        # The median passes over a kink.
        return 6 * float(np.median([0.0, *np.abs(rough[np.isfinite(rough)])]))
