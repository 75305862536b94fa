"""`check_density` and `check_conditionals`: verdicts without sampling."""

import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from ..claims import Claim, Point, Scope, listed
from ..draws.traces import values
from ..reading import Reader, Step, read_claim
from ..result import Conditionals, Result
from ..subjects import joined
from ..threads import one_blas_thread
from . import explaining, grounds, marginals
from .blocks import POSTERIOR, Block, Checker
from .digits import as_rounded, require_digits
from .elimination import Elimination
from .findings import DensityCheck, rounded_up, worst
from .gibbs import Checked, Gibbs, valid_order
from .inverse_cdf import with_picks_as_variables
from .joint import Joint
from .pymc_model import keeps_its_constants, require_shapes, variable_names
from .rounding import LOST


def check_density(
    model: pm.Model, claim: Any, log_evidence: float | None = None, *, digits: int | None = None
) -> Result:
    """Whether `claim` is the posterior of `model`, to rounding, from their densities alone.

    `log_evidence` is checked too; one of our posteriors brings its own. With `digits`, numbers
    may be rounded to so many significant digits. Where the check does not apply, the verdict is
    "inconclusive" and says why.
    """
    return DensityJudge(model, digits=digits).result(claim, log_evidence)


def check_conditionals(
    model: pm.Model, conditionals: Mapping[Any, Any], *, digits: int | None = None
) -> Conditionals:
    """Check a Gibbs sampler's steps, each a function of the variables that it depends on.

    A key is a variable, a tuple of them, its entries one at a time ("z[i]"), or a function of it
    ("sigma**2"). A step that leaves a neighbour out may be a collapsed one.
    """
    return DensityJudge(model, digits=digits).conditionals(conditionals)


class DensityJudge:
    """Judges claims about one model. Without `explain`, it stops at the first verdict against."""

    def __init__(self, model: pm.Model, explain: bool = True, digits: int | None = None) -> None:
        require_digits(digits)
        self.names, self.explain = variable_names(model), explain
        self._given, self.model = model, with_picks_as_variables(model)
        self.joint, self.digits = Joint(self.model), digits
        self.checker = Checker(self.joint)

    def result(self, claim: Any, log_evidence: float | None = None) -> Result:
        start, parsed = time.perf_counter(), self.read(claim)
        check = marginals.with_draws(self.claim(parsed, log_evidence), claim, parsed)
        return Result(parsed, density=check, seconds={"density": time.perf_counter() - start})

    def read(self, claim: Any) -> Claim:
        joint = self.joint
        parsed = read_claim(claim, self.names, "the model", joint.example)
        joint.define(entry.subject for entry in parsed.factors.values())
        require_shapes(self.model, parsed, {n: joint.example(n).shape for n in parsed.factors})
        if parsed.stack:
            joint.define([joined(parsed.stack.members, parsed.stack.name)])
        return parsed

    def claim(self, claim: Claim, log_evidence: float | None = None) -> DensityCheck:
        if log_evidence is not None and not (
            isinstance(log_evidence, Real) and np.isfinite(log_evidence)
        ):
            raise ValueError(f"log_evidence must be a finite number, but is {log_evidence!r}")
        if reason := grounds.why_no_density(self.joint, [*claim.variables, *self.joint.symbols]):
            return _without_density(claim.scope, reason)
        with probing():
            elimination = Elimination(self.checker, claim, self.finish)
            blocks = {block.entry.name: block for block in self._as_needed(elimination.blocks())}
        in_order = [blocks.pop(name) for name in claim.factors if name in blocks]
        check = _gather([*in_order, *blocks.values()], claim, elimination.scope)
        if elimination.found_no_density:
            return replace(check, no_density=True)
        # A nested sum over a picked position takes minutes, and draws test those marginals too.
        if check.verdict == "agree" and claim.doubled and self.model is self._given:
            with probing():
                check = marginals.with_exact(check, list(elimination.doubled()))
        measured = elimination.log_ratio
        check = replace(check, log_evidence=float(measured.value) if measured else None)
        if log_evidence is not None:
            return check.and_evidence(log_evidence, measured, True, self.digits)
        if claim.log_evidence is None:
            return check
        measured = measured and replace(measured, slack=measured.slack + claim.evidence_rounding)
        return check.and_evidence(claim.log_evidence, measured, keeps_its_constants(self.model))

    def why_not_sample(self, claim: Claim) -> str | None:
        if discrete := [value.name for value in self._given.discrete_value_vars]:
            return (
                f"Nothing was sampled, as NUTS cannot move a discrete variable: {listed(discrete)}."
            )
        with probing():
            for entry in claim.factors.values():
                with suppress(ValueError):
                    if not self.checker.law(entry, self.joint.origin).is_normalised:
                        return "Nothing was sampled, as draws cannot test a law with no normaliser."
        return None

    def in_view_of(self, check: DensityCheck, trace: xr.DataTree) -> DensityCheck:
        """The check, and whether the density that gave these draws is lost to rounding."""
        draws = {name: values(trace, name)[0] for name in self.joint.symbols}
        length = trace["posterior"].sizes["draw"]
        points = [{name: x[k * length // 8] for name, x in draws.items()} for k in range(8)]
        if check.groundless or not grounds.lost_to_rounding(self.joint, points):
            return check
        return replace(check, findings=[*check.findings, _sentence(LOST)], groundless=True)

    def conditionals(self, conditionals: Mapping[Any, Any]) -> Conditionals:
        joint, found = self.joint, list[Checked]()
        steps = self._steps(conditionals)
        with probing():
            gibbs = Gibbs(self.checker, steps, self.finish)
            for step in steps:
                found.append(checked := gibbs.check(step))
                if not self.explain and any(b.verdict == "disagree" for b in checked.blocks):
                    break
        entries = [entry for step in steps for entry in step.entries]
        summed = {name for checked in found for name in checked.collapsed}
        return Conditionals(
            {checked.step.name: _of_step(checked, joint) for checked in found},
            [name for name in gibbs.never_updated(entries) if name not in summed],
            {c.step.name: list(joint.ordered(c.collapsed)) for c in found if c.collapsed},
            valid_order(found) if summed else [],
        )

    def proven_steps(self, conditionals: Mapping[str, Any]) -> Iterator[Point | None]:
        """For each full conditional, a typical state if it is right."""
        if conditionals:
            gibbs = Gibbs(self.checker, self._steps(conditionals), self.finish)
            for step in gibbs.steps:
                try:
                    right = all(block.verdict == "agree" for block in gibbs.check(step).blocks)
                except ValueError:  # it has no law at the first state
                    right = False
                yield gibbs.first if right else None

    def _steps(self, conditionals: Mapping[Any, Any]) -> list[Step]:
        return Reader(self.names, "the model", self.joint.example, "conditionals").steps(
            conditionals
        )

    def _as_needed(self, blocks: Iterator[Block]) -> Iterator[Block]:
        for block in blocks:
            yield block
            if block.verdict == "disagree" and not self.explain:
                return

    def finish(self, block: Block) -> Block:
        block = explaining.with_grounds(self.checker, block)
        block = explaining.explained(self.checker, block) if self.explain else block
        return as_rounded(self.checker, block, self.digits) if self.digits else block


@contextmanager
def probing() -> Iterator[None]:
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
            if block.entry.parents and not block.rounded
        ]
    # A law is tested where its parents' claimed law goes, so it is proven only with that one.
    proven: list[str] = []
    for name, block in right.items():
        if all(parent in proven or parent not in claim.factors for parent in block.entry.parents):
            proven.append(name)
    resolutions = [block.match.resolution for block in right.values()]
    rounded = any(block.rounded for block in blocks)
    return DensityCheck(
        worst(block.verdict for block in blocks),
        scope,
        findings,
        [name for name in proven if name not in claim.doubled],
        {block.entry.name: block.repair for block in blocks if block.repair is not None},
        rounded_up(max(resolutions)) if right and not rounded else np.nan,
        in_sds=any(block.match.in_sds for block in right.values()),
        rounded=rounded,
        goal=next((block.goal for block in blocks if block.goal != POSTERIOR), ""),
        groundless=any(block.match.groundless for block in blocks),
        laws={block.entry.name: block.laws for block in blocks if block.laws},
        hints=[block.hint or block.text for block in blocks if block.verdict != "agree"],
    )


def of_blocks(blocks: list[Block]) -> Result:
    claim = Claim({block.entry.name: block.entry for block in blocks}, {}, None)
    return Result(claim, density=_gather(blocks, claim, claim.scope))


def _of_step(checked: Checked, joint: Joint) -> Result:
    step, blocks = checked.step, checked.blocks
    if step.sites:
        blocks = [max(blocks, key=lambda b: (b.verdict != "agree", b.match.resolution))]
    result = of_blocks(blocks)
    check = result.density
    assert check is not None
    findings = check.findings
    if check.verdict == "agree" and step.sites and len(step.entries) > 1:
        fewest = min(block.states for block in checked.blocks)
        findings = [f"Each of its {len(step.entries)} sites was tested at {fewest} states or more."]
    if check.verdict == "agree" and checked.collapsed:
        summed = listed(joint.ordered(checked.collapsed))
        findings = [f"It is a collapsed step, with {summed} summed out.", *findings]
    repair = check.repair if checked.repair is None else {step.key: checked.repair}
    return replace(result, density=replace(check, findings=findings, repair=repair))
