"""Say what is wrong with a claimed law, and find the right one."""

import inspect
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution, Gaussian, Normal

from ..claims import Point
from . import diagnosis, gaussian_match, grounds, repair, slips
from .blocks import Block, Checker
from .findings import Laws
from .linear_gaussian import NotLinearGaussian
from .ratio import Ratio
from .rounding import Match
from .slices import DoesNotApply, Section, Slice


def explained(checker: Checker, block: Block) -> Block:
    """The block with its text, and with the right law if the claim is wrong and that is found."""
    name, remark = block.entry.name, block.match.remark
    if block.point is not None and block.against is not None:
        claim = checker.law(block.entry, block.point)
        given = {p: checker.joint.value(p, block.point) for p in block.entry.parents}
        block = replace(block, laws=Laws(claim, claim if block.verdict == "agree" else None, given))
    if block.verdict == "agree":
        return replace(block, text=remark)
    if block.verdict == "inconclusive":
        return replace(block, text=block.text or f"{name}: {remark}.")
    assert block.point is not None
    return _Mistake(checker, block, block.point).explained()


def with_grounds(checker: Checker, block: Block) -> Block:
    """A claim is not blamed for data that the model failed to take in."""
    if block.verdict != "disagree" or block.against is None or block.point is None:
        return block
    point, name = block.point, block.entry.name
    if name in point:
        law = checker.law(block.entry, point)
        point = point | {name: law.from_scores(np.zeros(law.n_scores)).reshape(point[name].shape)}
    reason = grounds.wrapped_counts(checker.joint, point)
    return replace(block, match=Match.undecided(reason, groundless=True)) if reason else block


class _Mistake:
    def __init__(self, checker: Checker, block: Block, point: Point) -> None:
        self.checker, self.joint, self.block = checker, checker.joint, block
        self.entry, self.point = block.entry, point

    def explained(self) -> Block:
        block, against = self.block, self.block.against
        if against is None:
            return replace(block, text=f"{self._subject()} {block.match.remark}.")
        claim, found = self.checker.law(self.entry, self.point), None
        if isinstance(against, Section):
            found = self._by_regression(against, claim)
        if found is None and claim.is_gaussian:
            with suppress(DoesNotApply, NotLinearGaussian):
                found = self._by_gradient(claim)
        if found is not None:
            return found
        tried = repair.can_fit(repair.family_of(claim), claim)
        cause = f"; the posterior is not in the {claim.name} family" if tried else ""
        text = f"you claim {claim.describe()}, which is wrong{cause}. {block.match.remark}"
        return replace(block, text=f"{self._subject()} {text.strip()}")

    def _by_regression(self, section: Section, claim: Distribution) -> Block | None:
        here = self.joint.value(self.entry.name, self.joint.origin)
        near_start = Normal(here, 0.05 * np.abs(here) + 1e-3)
        truth = repair.repair(section, claim, [near_start] if claim.n_scores == here.size else [])
        if truth is None:
            return None

        def right(point: Point) -> Distribution | None:
            return repair.refined(replace(section, point=point), repair.family_of(truth), truth, 2)

        noise = Ratio(section, truth).noise()

        def passes(law: Distribution) -> bool:
            with suppress(DoesNotApply):
                return Ratio(section, law).looks_right(noise)
            return False

        notes = self._notes(claim, truth, passes, diagnosis.without_prior(section, claim, noise))
        return self._told(claim, truth, notes, right)

    def _by_gradient(self, claim: Distribution) -> Block | None:
        name, solution = self.entry.name, self.checker.solve(self.entry, self.point)
        if gaussian_match.compare(solution, claim, name).verdict != "disagree":
            return None

        def right(point: Point) -> Gaussian:
            return self.checker.solve(self.entry, point).affine(name).law

        def passes(law: Distribution) -> bool:
            return gaussian_match.compare(solution, law, name).verdict == "agree"

        truth, about_prior = right(self.point), list[str]()
        if solution.chart.own == (name,) and claim.n_scores == truth.n_scores == truth.size:
            section = Section(Slice(self.joint, name), self.joint.log_density, self.point)
            about_prior += diagnosis.without_prior(section, claim, Ratio(section, truth).noise())
        return self._told(claim, truth, self._notes(claim, truth, passes, about_prior), right)

    def _notes(
        self, claim: Distribution, truth: Distribution, passes: slips.Passes, found: Iterable[str]
    ) -> list[str]:
        """Slips whose undoing gives the right law, with those `found`; or else what is wrong."""
        wrong = slips.wrong_parameters(claim, truth, passes)
        named = [*slips.named(claim, truth, wrong, passes), *found]
        if not named and claim.is_gaussian and truth.is_gaussian:
            own = self.joint.ordered(self.checker.component(self.entry))
            named += diagnosis.jitter(self.joint, own, self.point, self.entry.name, claim, truth)
        if named:
            return named
        small = ["The gap is small: were the numbers rounded, or in single precision?"]
        return slips.listing(claim, truth, wrong) + (small if self.block.match.error < 1e-4 else [])

    def _told(
        self,
        claim: Distribution,
        truth: Distribution,
        notes: list[str],
        right: Callable[[Point], Distribution | None],
    ) -> Block:
        text, parents = " ".join([slips.contrast(claim, truth), *notes]), self.entry.parents
        mended = _function_of(parents, self.point, right) if parents else truth
        if self.entry.members or not set(parents) <= set(self.point):
            mended = None
        hint = " ".join(note for note in notes if not re.search(r"\d", note))
        return replace(
            self.block,
            text=f"{self._subject()} {text}",
            hint=f"{self._subject()} you claim {claim.describe()}, which is wrong. {hint}".strip(),
            laws=self.block.laws and replace(self.block.laws, right=truth),
            right=right,
            repair=mended,
        )

    def _subject(self) -> str:
        shown = partial(np.array2string, precision=4, threshold=6)
        given = [f"{p} = {shown(self.joint.value(p, self.point))}" for p in self.entry.parents]
        where = f", at {' and '.join(given)}" if given else ""
        return " ".join(f"{self.entry.name}{where}:".split())


def _function_of(parents: tuple[str, ...], point: Point, right: Callable[[Point], Any]) -> Any:
    def law(*args: Any, **keywords: Any) -> Distribution | None:
        values = dict(zip(parents, args, strict=False)) | keywords
        return right(point | {name: np.asarray(values[name], float) for name in parents})

    with suppress(ValueError):  # a name such as "lambda" can only come through **keywords
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature([inspect.Parameter(name, kind) for name in parents])
        law.__signature__ = signature  # type: ignore[attr-defined]
    return law
