"""`check_density` and `check_conditionals`: verdicts without sampling."""

import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from ..claims import Claim, Entry, Scope, listed, read_claim, read_entries
from ..draws.traces import values
from ..draws.verdict import judge
from ..result import Conditionals, Result
from ..threads import one_blas_thread
from . import explaining, grounds
from .blocks import Block, Checker
from .elimination import Elimination
from .findings import DensityCheck, rounded_up, worst
from .joint import Joint
from .pymc_model import keeps_its_constants, require_shapes, variable_names
from .rounding import LOST, Match, cancellation
from .slices import Slice
from .states import States
from .walk import Proposal


def check_density(model: pm.Model, claim: Any, log_evidence: float | None = None) -> Result:
    """Whether `claim` is the posterior of `model`, to rounding, from their densities alone.

    `log_evidence` is checked too; one of our posteriors brings its own. Where the check does not
    apply, the verdict is "inconclusive" and says why.
    """
    start, judged = time.perf_counter(), DensityJudge(model)
    parsed = judged.read(claim)
    check = and_marginals(judged.claim(parsed, log_evidence), claim, parsed)
    return Result(parsed, density=check, seconds={"density": time.perf_counter() - start})


def check_conditionals(model: pm.Model, conditionals: Mapping[str, Any]) -> Conditionals:
    """Check a Gibbs sampler's full conditionals, each a function of the variables it depends on."""
    return DensityJudge(model).conditionals(conditionals)


class DensityJudge:
    """Judges claims about one model. Without `explain`, it stops at the first verdict against."""

    def __init__(self, model: pm.Model, explain: bool = True) -> None:
        self.model, self.names, self.explain = model, variable_names(model), explain
        self.joint = Joint(model)
        self.checker = Checker(self.joint)

    def read(self, claim: Any) -> Claim:
        joint = self.joint
        parsed = read_claim(claim, self.names, "the model", joint.example)
        require_shapes(self.model, parsed, {n: joint.example(n).shape for n in parsed.factors})
        if parsed.stack:
            joint.define_stack(parsed.stack.name, parsed.stack.members)
        return parsed

    def claim(self, claim: Claim, log_evidence: float | None = None) -> DensityCheck:
        if log_evidence is not None and not (
            isinstance(log_evidence, Real) and np.isfinite(log_evidence)
        ):
            raise ValueError(f"log_evidence must be a finite number, but is {log_evidence!r}")
        if reason := grounds.why_no_density(self.joint, [*claim.variables, *self.joint.symbols]):
            return _without_density(claim.scope, reason)
        with _probing():
            elimination = Elimination(self.checker, claim, self._finish)
            blocks = {block.entry.name: block for block in self._as_needed(elimination.blocks())}
        in_order = [blocks.pop(name) for name in claim.factors if name in blocks]
        check = _gather([*in_order, *blocks.values()], claim, elimination.scope)
        if elimination.found_no_density:
            return replace(check, no_density=True)
        measured = elimination.log_ratio
        check = replace(check, log_evidence=float(measured.value) if measured else None)
        if log_evidence is not None:
            return check.and_evidence(log_evidence, measured, normalised=True)
        if claim.log_evidence is None:
            return check
        measured = measured and replace(measured, slack=measured.slack + claim.evidence_rounding)
        return check.and_evidence(claim.log_evidence, measured, keeps_its_constants(self.model))

    def in_view_of(self, check: DensityCheck, trace: xr.DataTree) -> DensityCheck:
        """The check, and whether the density that gave these draws is lost to rounding."""
        draws = {name: values(trace, name)[0] for name in self.joint.symbols}
        length = trace["posterior"].sizes["draw"]
        points = [{name: x[k * length // 8] for name, x in draws.items()} for k in range(8)]
        if check.groundless or not grounds.lost_to_rounding(self.joint, points):
            return check
        return replace(check, findings=[*check.findings, _sentence(LOST)], groundless=True)

    def conditionals(self, conditionals: Mapping[str, Any]) -> Conditionals:
        joint = self.joint
        entries = read_entries(conditionals, self.names, "the model", joint.example, "conditionals")
        if derived := [name for name in entries if name not in joint.symbols]:
            raise ValueError(
                f"conditionals has {derived[0]!r}, which is a deterministic. A Gibbs block must be "
                f"one of the model's free variables: {', '.join(joint.symbols)}."
            )
        entries = {name: _given_all(entry, joint) for name, entry in entries.items()}
        proposals = [
            Proposal(partial(self.checker.law, e), Slice(joint, n)) for n, e in entries.items()
        ]
        wanted = joint.sources(parent for entry in entries.values() for parent in entry.parents)
        states = States(joint, proposals, wanted, ancestral=False)
        with _probing():
            found = (self._full_conditional(e, states) for e in entries.values())
            blocks = list(self._as_needed(map(self._finish, found)))
        claims = {block: Claim({block.entry.name: block.entry}, {}, None) for block in blocks}
        results = {
            block.entry.name: Result(claim, density=_gather([block], claim, claim.scope))
            for block, claim in claims.items()
        }
        return Conditionals(results, [name for name in joint.symbols if name not in entries])

    def _as_needed(self, blocks: Iterator[Block]) -> Iterator[Block]:
        for block in blocks:
            yield block
            if block.verdict == "disagree" and not self.explain:
                return

    def _full_conditional(self, entry: Entry, states: States) -> Block:
        reason = grounds.why_no_density(self.joint, [entry.name])
        if reason or states.start is None:
            return Block(entry, Match.undecided(reason or grounds.nowhere_finite(self.joint), True))
        proposal = next(
            proposal for proposal in states.proposals if proposal.part.name == entry.name
        )
        point, extra = next(iter(states)).point, 0.0
        if not proposal.law(point).is_gaussian:
            laws = (each.law_if_any(point) for each in states.proposals)
            extra = sum(cancellation(law) for law in laws if law)
        return self.checker.by_ratio(entry, proposal.part, self.joint.log_density, states, extra)

    def _finish(self, block: Block) -> Block:
        block = explaining.with_grounds(self.checker, block)
        return explaining.explained(self.checker, block) if self.explain else block


@contextmanager
def _probing() -> Iterator[None]:
    """Probes go where NumPy overflows and SciPy's quantiles give up, and expect as much."""
    quiet = warnings.catch_warnings(action="ignore", category=RuntimeWarning)
    with np.errstate(all="ignore"), quiet, one_blas_thread():
        yield


def _without_density(scope: Scope, reason: str) -> DensityCheck:
    return DensityCheck(
        "inconclusive", scope, [_sentence(reason)], groundless=True, no_density=True
    )


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _gather(blocks: list[Block], claim: Claim, scope: Scope) -> DensityCheck:
    right = {block.entry.name: block for block in blocks if block.verdict == "agree"}
    findings = [block.text for block in blocks if block.text]
    if right and len(right) < len(blocks):
        findings.append(f"Right to rounding: {', '.join(right)}.")
    else:
        findings += [
            f"The law of {name} was tested at {block.states} values of "
            f"{listed(block.entry.parents)}, from the posterior's bulk and tails."
            for name, block in right.items()
            if block.entry.parents
        ]
    # A law is tested where its parents' claimed law goes, so it is proven only with that one.
    proven: list[str] = []
    for name, block in right.items():
        if all(parent in proven or parent not in claim.factors for parent in block.entry.parents):
            proven.append(name)
    resolutions = [block.match.resolution for block in right.values()]
    return DensityCheck(
        worst(block.verdict for block in blocks),
        scope,
        findings,
        [name for name in proven if name not in claim.doubled],
        {block.entry.name: block.repair for block in blocks if block.repair is not None},
        rounded_up(max(resolutions)) if right else np.nan,
        groundless=any(block.match.groundless for block in blocks),
        laws={block.entry.name: block.laws for block in blocks if block.laws},
        hints=[block.hint or block.text for block in blocks if block.verdict != "agree"],
    )


def and_marginals(check: DensityCheck, posterior: Any, claim: Claim) -> DensityCheck:
    """A marginal that stands beside its conditional is a second claim. Exact draws can test it."""
    if check.verdict != "agree" or not claim.doubled:
        return check
    laws = {name: claim.marginals[name] for name in claim.doubled}
    count = 5_000 if sum(law.size for law in laws.values()) <= 50 else 1_000
    marginals = read_claim(laws, laws, "the claim", example=lambda name: laws[name].mean)
    with one_blas_thread():
        draws, _ = judge(posterior.to_datatree(count, seed=0), marginals, 0.25, 1e-6)
    subject = f"The marginal law of {listed(laws)}, given beside the conditional,"
    if draws.verdict == "agree":
        text = (
            f"{subject} fits exact draws, which would show an error of {draws.resolution:.2g} sd."
        )
        return replace(check, findings=[*check.findings, text])
    causes = [*draws.problems, *(text for _, text in draws.violations), *draws.discrepancies]
    outcome = "does not follow from it" if draws.verdict == "disagree" else "could not be tested"
    findings, hints = [f"{subject} {outcome}: {causes[0]}."], [f"{subject} {outcome}."]
    return replace(check, verdict=draws.verdict, findings=findings, hints=hints)


def _given_all(entry: Entry, joint: Joint) -> Entry:
    """The right conditional may need a variable that the claimed one ignores."""
    ignored = joint.ordered(joint.neighbours({entry.name}) - joint.sources(entry.parents))

    def make(**values: Any) -> Any:
        return entry.make(**{name: values[name] for name in entry.parents})

    return Entry(entry.name, entry.parents + ignored, make)
