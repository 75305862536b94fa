"""Say what is wrong with a claimed law, and find the right one."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Categorical, Discrete, Distribution, Gaussian

from ..claims import FunctionOf, Point
from ..conjugacy import repair
from ..conjugacy.fitting import Fit, candidates
from ..conjugacy.miscounts import miscounts
from ..conjugacy.summing import summed_out
from . import diagnosis, gaussian_match, grounds, slips
from .blocks import POSTERIOR, Block, Checker
from .comparisons import comparison
from .findings import Laws
from .linear_gaussian import NotLinearGaussian
from .mapped import slice_for
from .ratio import Ratio
from .rounding import Match
from .slices import DoesNotApply, Section, Slice
from .terms import Terms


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
    if name in point and (law := checker.law(block.entry, point)).is_normalised:
        point = point | {name: law.from_scores(np.zeros(law.n_scores)).reshape(point[name].shape)}
    reason = grounds.wrapped_counts(checker.joint, point)
    return replace(block, match=Match.undecided(reason, groundless=True)) if reason else block


def _in_form_of(claim: Distribution, truth: Distribution) -> Distribution:
    """A table is answered with a table."""
    if isinstance(claim, Categorical) and isinstance(truth, Discrete) and truth.name == "bernoulli":
        return Categorical(np.stack([truth.pmf(0), truth.pmf(1)], axis=-1))
    return truth


class _Mistake:
    def __init__(self, checker: Checker, block: Block, point: Point) -> None:
        self.checker, self.joint, self.block = checker, checker.joint, block
        self.entry, self.point = block.entry, point

    def explained(self) -> Block:
        block, against = self.block, self.block.against
        if against is None:
            return replace(block, text=f"{self._subject()} {block.match.remark}.")
        claim, found = self.checker.law(self.entry, self.point), None
        if isinstance(against, Section) and claim.is_discrete != against.part.is_discrete:
            return replace(block, text=f"{self._subject()} you claim {claim}. {block.match.remark}")
        if isinstance(against, Section):
            found = self._by_regression(against, claim)
        if found is None and claim.is_gaussian and block.goal == POSTERIOR:
            with suppress(DoesNotApply, NotLinearGaussian):
                found = self._by_gradient(claim)
        if found is not None:
            return found
        tried = isinstance(against, Section) and repair.can_fit(claim)
        cause = f"; {block.goal} is not in the {claim.name} family" if tried else ""
        text = f"you claim {claim.describe()}, which is wrong{cause}. {block.match.remark}"
        if isinstance(against, Section) and not claim.is_normalised:
            text = " ".join([text.strip(), *diagnosis.of_terms(against, claim)])
        return replace(block, text=f"{self._subject()} {text.strip()}")

    def _by_regression(self, section: Section, claim: Distribution) -> Block | None:
        if (mended := repair.repair(section, claim)) is None:
            return None
        truth = _in_form_of(claim, mended.law)
        noise = comparison(section, truth).noise()

        def passes(law: Distribution) -> bool:
            with suppress(DoesNotApply):
                return comparison(section, law).looks_right(noise)
            return False

        found = [*diagnosis.without_prior(section, claim, noise)] or self._miscounts(mended.fit)
        if not found and not claim.is_normalised:
            found += diagnosis.of_terms(section, claim)
        return self._told(claim, truth, self._notes(claim, truth, passes, found), mended.at)

    def _miscounts(self, first: Fit | None) -> list[str]:
        """By the account. It takes the model's own terms, which a claim's division has merged."""
        with suppress(DoesNotApply, ValueError):
            if not (first and isinstance(first.section.target, Terms)):
                first = self._from_the_model() if self.block.goal == POSTERIOR else None
            if first is None:
                return []
            points = [state.point for state in islice(self.block.others, 2)]
            fits = [first, *filter(None, map(first.at, points))]
            return miscounts(fits, [self.checker.law(self.entry, f.section.point) for f in fits])
        return []

    def _from_the_model(self) -> Fit | None:
        joint, entry = self.joint, self.entry
        claim, held = self.checker.law(entry, self.point), joint.sources(entry.parents)
        own = joint.ordered(joint.sources([entry.name]) - held)
        terms, _ = summed_out(joint, joint.tied_to(set(own), held), [self.point], proven=False)
        section = Section(
            slice_for(joint, entry.name, own, lambda: claim), terms.touching(own), self.point
        )
        return next(candidates(section, claim), None)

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
        about_prior = about_prior or self._miscounts(None)
        return self._told(claim, truth, self._notes(claim, truth, passes, about_prior), right)

    def _notes(
        self, claim: Distribution, truth: Distribution, passes: slips.Passes, found: Iterable[str]
    ) -> tuple[list[str], bool]:
        """Slips whose undoing gives the right law, and True; or else what is wrong."""
        wrong = slips.wrong_parameters(claim, truth, passes)
        plain = slips.named(claim, truth, wrong, passes)
        # An exact slip of the whole law is the better story, but a count may be off for a reason.
        exact = plain and not plain[0].startswith(("A count", "The shape is", "The df is"))
        found = [] if exact else list(found)
        named = [*found, *["Or, what gives the same law:"] * bool(found and plain), *plain]
        if not named and claim.is_gaussian and truth.is_gaussian:
            own = self.joint.ordered(self.checker.component(self.entry))
            named += diagnosis.jitter(self.joint, own, self.point, self.entry.name, claim, truth)
        if named:
            return named, True
        small = ["The gap is small: were the numbers rounded, or in single precision?"]
        if self.block.goal != POSTERIOR:
            small = ["The gap is small: have the updates converged?"]
        listing, match = slips.listing(claim, truth, wrong), self.block.match
        return listing + (small if wrong and match.error < 1e-4 and not match.remark else []), False

    def _told(
        self,
        claim: Distribution,
        truth: Distribution,
        told: tuple[list[str], bool],
        right: Callable[[Point], Distribution | None],
    ) -> Block:
        notes, named = told
        text, parents = (
            " ".join([slips.contrast(claim, truth, self.block.goal), *notes]),
            self.entry.parents,
        )

        def at(values: Point) -> Distribution | None:
            return right(self.point | self.joint.as_values(values))

        mended: Any = FunctionOf(parents, at) if parents else truth
        if self.entry.members or not set(parents) <= set(self.point):
            mended = None
        hint = " ".join(
            note for note in notes if not re.search(r"should be|off by (up to )?\d", note)
        )
        return replace(
            self.block,
            text=f"{self._subject()} {text}",
            hint=f"{self._subject()} you claim {claim.describe()}, which is wrong. {hint}".strip(),
            laws=self.block.laws and replace(self.block.laws, right=truth),
            named=named,
            right=right,
            repair=mended,
        )

    def _subject(self) -> str:
        shown = partial(np.array2string, precision=4, threshold=6)
        given = [f"{p} = {shown(self.joint.value(p, self.point))}" for p in self.entry.parents]
        where = f", at {' and '.join(given)}" if given else ""
        return " ".join(f"{self.entry.name}{where}:".split())
