"""Find the standard law that a section of the density follows, if it follows one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, Elementwise, TruncatedNormal

from ..claims import Point
from ..density import edges
from ..density.comparisons import comparison
from ..density.rounding import SLACK
from ..density.slices import DoesNotApply, Section
from ..density.terms import read
from ..density.vectorised import Points, count, crossed, each, only
from .designs import Slopes
from .families import MAX_ENTRIES, Basis, Family
from .standard import FAMILIES, GAUSSIAN, NORMAL, family_name
from .tables import table_basis

#: A fit that misses by this share of the readings' range is no member of the family.
ROUGH = 1e-3
#: A table of a discrete variable's values has at most this many cells.
MAX_CELLS = 50_000
#: A Gaussian of more entries than this is read from the gradient, and has no account.
MAX_DIFFERENCES = 24
_FAILURES = (ValueError, ArithmeticError, NotImplementedError, DoesNotApply)


@dataclass(frozen=True, eq=False)
class Probing:
    """One family's probes of one variable. They can be read at any values of the others."""

    basis: Basis
    moves: Points
    #: The change of variables' part of the log density, less the family's base.
    offsets: Array

    def readings(self, section: Section, points: Points) -> Array:
        if isinstance(self.basis.design, Slopes):
            evaluate = section.part.joint.chart(section.part.own).value_and_gradient
            xs = self.basis.design.xs.reshape(len(self.offsets), -1)
            slopes = [
                [np.broadcast_to(evaluate(p, x)[1], x.shape) for x in xs] for p in each(points)
            ]
            return np.pad(np.reshape(slopes, (count(points), -1)), [(0, 0), (1, 0)])
        found = read(section.target, crossed(points, self.moves))
        return found.reshape(count(points), -1) + self.offsets

    def coefficients(self, log_p: Array, tolerance: float = ROUGH) -> Array | None:
        if not (np.isfinite(log_p[0]) and (log_p < np.inf).all()):
            return None
        found, missed = self.basis.design.solve(log_p - log_p[0])
        finite = log_p[np.isfinite(log_p)]
        allowed = tolerance * np.ptp(finite) + 100 * SLACK * (1 + np.abs(finite).max())
        return found if np.abs(missed).max() <= allowed else None

    def law(self, log_p: Array, tolerance: float = ROUGH) -> Distribution | None:
        with suppress(*_FAILURES):
            if (found := self.coefficients(log_p, tolerance)) is not None:
                return self.basis.law(found)
        return None


@dataclass(frozen=True, eq=False)
class Fit:
    """The `law` that a section follows. A discrete variable has a table, and no `family`."""

    section: Section
    family: Family | None
    probing: Probing
    law: Distribution
    #: How far each probe's reading is from the anchor's.
    rises: Array

    @property
    def is_portable(self) -> bool:
        """Whether its probes serve at other points."""
        part = self.section.part
        alone = part.is_whole and part.joint.sources([part.name]) == set(part.own)
        return alone and self.family is not None and not self.family.follows_edges

    def at(self, point: Point) -> Fit | None:
        """The same family, with the other variables at this point."""
        section = replace(self.section, point=point)
        if self.family is None:
            return _tabulated(section)
        if self.family.follows_edges:
            assert isinstance(self.law, Elementwise)
            frame = _between_edges(section, self.law.support)
            return _settled(section, self.family, frame) if frame else None
        found = _read(section, self.family, self.probing) if self.is_portable else None
        if found and found.is_as_sharp_as(self):
            return found
        frames = chain([(found or self).law], self.family.frames(section.here))
        return next(filter(None, (_settled(section, self.family, each) for each in frames)), None)

    def is_as_sharp_as(self, other: Fit) -> bool:
        """A statistic loses digits where it barely moves the density, or where others swamp it."""
        ratios = (self.rises + 0.3) / (other.rises + 0.3)
        return bool(ratios.min() > 0.1 and ratios.max() < 300)

    def law_at(self, point: Point) -> Distribution | None:
        return found.law if (found := self.at(point)) else None


def _read(section: Section, family: Family | None, probing: Probing) -> Fit | None:
    (log_p,) = probing.readings(section, only(section.point))
    if (law := probing.law(log_p)) is None:
        return None
    return Fit(section, family, probing, law, np.abs(log_p - log_p[0]))


def fit(section: Section, family: Family, frame: Distribution) -> Fit | None:
    """The member of `family` that matches the density where `frame` has its mass."""
    with suppress(*_FAILURES), np.errstate(all="ignore"):
        ask = Slopes.ask if family is GAUSSIAN and _needs_gradient(section) else family.ask
        xs, moves, corrections = section.part.probes(section.point, frame, ask(frame))
        basis = family.basis(xs, frame)
        return _read(section, family, Probing(basis, moves, corrections - basis.base))
    return None


def _needs_gradient(section: Section) -> bool:
    part, joint = section.part, section.part.joint
    if section.here.size <= MAX_DIFFERENCES:
        return False
    plain = not any(joint.model.rvs_to_transforms[joint.model[name]] for name in part.own)
    if not (plain and part.is_free and part.is_whole) or getattr(section.target, "sums", True):
        if section.here.size > 2 * MAX_DIFFERENCES:
            raise DoesNotApply("it has too many entries")
        return False
    return True


def _settled(section: Section, family: Family, frame: Distribution) -> Fit | None:
    """A fit far from the law's own mass has few digits, so it is made again from there."""
    found = fit(section, family, frame)
    for _ in range(4):
        before, found = found, found and fit(section, family, found.law)
        if before is None or found is None or before.is_as_sharp_as(found):
            break
    return found


def _between_edges(section: Section, guesses: Sequence[Array] = ()) -> Distribution | None:
    dear = any(one.cost > 50 for one in getattr(section.target, "sums", ()))
    if not section.part.is_free or section.here.size > MAX_ENTRIES or dear:
        return None
    if (here := edges.inside(section)) is None:
        return None
    low, high = edges.edges(section, here, guesses)
    if not (low < high).all() or not np.isfinite([low, high]).any():
        return None
    return TruncatedNormal(here, np.minimum(np.abs(here) + 1, high - low), lower=low, upper=high)


def _tabulated(section: Section) -> Fit | None:
    """Over the prior's range, or as far as there is any mass."""
    if (here := edges.inside(section)) is None:
        return None
    (least, most), reach = edges.prior_range(section), 16
    while True:
        low, high = max(least, here.min() - reach), min(most, here.max() + reach)
        if (most - least) * here.size < MAX_CELLS / 5:
            low, high = least, most
        if (high - low) * here.size > MAX_CELLS or here.size > MAX_ENTRIES:
            return None
        basis = table_basis(here, np.arange(low, high + 1))
        xs = basis.design.xs
        probing = Probing(basis, section.part.placed(section.point, xs), np.zeros(len(xs)))
        (log_p,) = probing.readings(section, only(section.point))
        if (weights := probing.coefficients(log_p)) is None:
            return None
        ends = weights[..., [0, -1]][..., [low > least, high < most]]
        if (ends < weights.max(axis=-1, keepdims=True) - 45).all():
            law = probing.law(log_p)
            return Fit(section, None, probing, law, weights) if law else None
        reach *= 4


def candidates(
    section: Section, near: Distribution | None = None, families: Sequence[Family] = FAMILIES
) -> Iterator[Fit]:
    """Fits that look right at a few probes. They start from `near`, whose family comes first."""
    if section.part.is_discrete:
        yield from filter(None, [_tabulated(section)])
        return
    own = near and family_name(near)
    between = cache(lambda: _between_edges(section))
    for family in sorted(families, key=lambda family: family.name != own):
        frames: list[Distribution | None] = []
        with suppress(*_FAILURES), np.errstate(all="ignore"):
            frames = [between()] if family.follows_edges else list(family.frames(section.here))
            if near and family.name == own and frames and not family.follows_edges:
                frames.insert(0, near.marginals or near if family is NORMAL else near)
        for frame in filter(None, frames):
            if found := _settled(section, family, frame):
                yield found
                # Where the model's own rounding is large, wide probes keep more digits.
                yield from filter(None, [fit(section, family, frame)])
                break


def is_right(section: Section, law: Distribution, extra: float = 0.0) -> bool:
    with suppress(DoesNotApply):
        return bool(law.n_scores) and comparison(section, law, extra).match().verdict == "agree"
    return False
