"""Check one variable's claimed law against the model, and explain it when it is wrong."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution, Gaussian, Normal

from ..claims import Entry, Point, require_fit
from ..draws import Verdict
from . import diagnosis, linear_gaussian, ratio, repair, slips
from .joint import Joint
from .linear_gaussian import NotLinearGaussian, Quadratic
from .rounding import HARMLESS, Match
from .slices import DoesNotApply, Slice, Target


@dataclass
class Block:
    """The finding on one variable."""

    match: Match
    text: str = ""
    #: The right law at a point, where the claim was wrong and that law was found.
    right: Callable[[Point], Distribution | None] | None = None
    #: That law as the user would claim it: a distribution, or a function of the parents.
    repair: Any = field(default=None, repr=False)

    @property
    def verdict(self) -> Verdict:
        return self.match.verdict


class Checker:
    def __init__(self, joint: Joint) -> None:
        self.joint = joint
        self._solved: dict[tuple[tuple[str, ...], bytes], Quadratic | NotLinearGaussian] = {}

    def law(self, entry: Entry, point: Point) -> Distribution:
        law = entry.law({name: self.joint.value(name, point)[()] for name in entry.parents})
        require_fit(entry.name, law, self.joint.value(entry.name, point).shape)
        return law

    def by_ratio(
        self, entry: Entry, part: Slice, target: Target, points: list[Point], allowance: float = 0.0
    ) -> Block:
        """Is the claim proportional to `target` as a function of its variable, at each point?"""
        matches = []
        for point in points:
            law = self.law(entry, point)
            if law.n_scores < self.joint.dimension(part.own):
                match = Match(False, np.inf, np.nan, remark="The claim is singular.")
            else:
                match = ratio.compare(partial(part.evaluate, target, point), law, allowance)
            if match.verdict == "disagree":
                return self._repair(entry, part, target, point, match)
            matches.append(match)
        return _summary(entry, matches)

    def _repair(
        self, entry: Entry, part: Slice, target: Target, point: Point, match: Match
    ) -> Block:
        claim, here = self.law(entry, point), self.joint.value(entry.name, self.joint.origin)
        near_start = Normal(here, 0.05 * np.abs(here) + 1e-3)
        starts: list[Distribution] = [near_start] if claim.n_scores == here.size else []

        def right(point: Point) -> Distribution | None:
            probe = partial(part.evaluate, target, point)
            return repair.repair(probe, self.law(entry, point), starts)

        truth = right(point)
        if truth is None:
            tried = repair.can_fit(repair.family_of(claim), claim)
            cause = f"; the posterior is not in the {claim.name} family" * tried
            text = f"you claim {claim.describe()}, which is wrong{cause}. {match.remark}"
            return Block(match, self._subject(entry, point) + text.strip())

        def refit(point: Point) -> Distribution | None:
            probe = partial(part.evaluate, target, point)
            first = repair.fit(probe, repair.family_of(truth), truth)
            return first and repair.fit(probe, repair.family_of(truth), first)

        notes = slips.named(claim, truth) + self._prior_slips(entry, part, target, point)
        if claim.is_gaussian and truth.is_gaussian:
            notes += self._gaussian_notes(entry, part.own, point, truth, named=bool(notes))
        elif type(claim) is type(truth):
            notes += slips.hidden_gaps(claim, truth)
        return self._explained(entry, point, match, truth, notes, refit)

    def _prior_slips(self, entry: Entry, part: Slice, target: Target, point: Point) -> list[str]:
        claim = self.law(entry, point)

        def passes(other: Target) -> bool:
            return ratio.compare(partial(part.evaluate, other, point), claim).verdict == "agree"

        return list(diagnosis.without_prior(self.joint, target, entry.name, claim, passes))

    def _gaussian_notes(
        self, entry: Entry, own: tuple[str, ...], point: Point, truth: Any, named: bool
    ) -> list[str]:
        claim = self.law(entry, point)
        flat = Gaussian(np.ravel(truth.mean), truth.cov) if isinstance(truth, Normal) else truth
        notes = (
            [] if named else list(diagnosis.jitter(self.joint, own, point, entry.name, claim, flat))
        )
        return notes + [slips.largest_gaps(claim, truth)] * (claim.size > 1 or not named)

    def by_gradient(self, entry: Entry, points: list[Point]) -> Block:
        """For a model that is linear-Gaussian once the entry's parents are fixed."""
        joint = self.joint
        own = joint.ordered(set(joint.symbols) - joint.sources(entry.parents))
        if not own:
            raise DoesNotApply(f"its parents fix {entry.name}")

        def right(point: Point) -> Gaussian:
            return self.solve(own, point).law(entry.name)

        matches = []
        for point in points:
            try:
                claim = self.law(entry, point)
                match, truth = self.solve(own, point).compare(claim, entry.name)
            except NotLinearGaussian as reason:
                raise DoesNotApply(str(reason)) from None
            matches.append(match)
            if match.verdict == "disagree":
                notes = slips.named(claim, truth)
                if own == (entry.name,) and claim.n_scores == joint.dimension(own):
                    with suppress(DoesNotApply):
                        part = Slice(joint, entry.name)
                        notes += self._prior_slips(entry, part, joint.log_density, point)
                notes += self._gaussian_notes(entry, own, point, truth, named=bool(notes))
                return self._explained(entry, point, match, truth, notes, right)
        return _summary(entry, matches)

    def solve(self, own: tuple[str, ...], point: Point) -> Quadratic:
        key = own, b"".join(point[name].tobytes() for name in point if name not in own)
        if key not in self._solved:
            try:
                self._solved[key] = linear_gaussian.solve(self.joint.chart(own), point)
            except NotLinearGaussian as reason:
                self._solved[key] = reason
        if isinstance(solution := self._solved[key], NotLinearGaussian):
            raise solution
        return solution

    def _explained(
        self,
        entry: Entry,
        point: Point,
        match: Match,
        truth: Distribution,
        notes: list[str],
        right: Callable[[Point], Distribution | None],
    ) -> Block:
        if match.within_rounding:
            notes.append("The problem is so ill-conditioned that rounding may be the cause.")
        elif match.error < 1e-4 and not any("jitter" in note for note in notes):
            notes.append("The gap is small: were the numbers rounded, or in single precision?")
        text = " ".join([slips.contrast(self.law(entry, point), truth), *notes])
        block = Block(match, self._subject(entry, point) + text.strip(), right)
        if not entry.parents:
            block.repair = truth
        elif set(entry.parents) <= set(point):
            block.repair = _function_of(entry.parents, point, right)
        return block

    def _subject(self, entry: Entry, point: Point) -> str:
        given = [
            f"{name} = {np.array2string(self.joint.value(name, point), precision=4, threshold=6)}"
            for name in entry.parents
        ]
        return " ".join(f"{entry.name}{', at ' * bool(given)}{' and '.join(given)}:".split()) + " "


def _summary(entry: Entry, matches: list[Match]) -> Block:
    """None is wrong. One sharp match is enough; others may sit where rounding is coarse."""
    if sharp := [match for match in matches if match.verdict == "agree"]:
        return Block(min(sharp, key=lambda match: match.resolution))
    match = matches[0]
    reason = match.remark or (
        f"the claim is off by more than {HARMLESS} sd, but the problem is so ill-conditioned "
        "that rounding could do that. Centre the data, or solve by QR and not by an inverse"
    )
    return Block(match, f"{entry.name}: {reason}.")


def _function_of(parents: tuple[str, ...], point: Point, right: Callable[[Point], Any]) -> Any:
    signature = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in parents]
    )

    def law(*args: Any, **keywords: Any) -> Distribution | None:
        values = signature.bind(*args, **keywords).arguments
        return right(point | {name: np.asarray(value, float) for name, value in values.items()})

    law.__signature__ = signature  # type: ignore[attr-defined]
    return law
