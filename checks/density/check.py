"""`check_density` and `check_conditionals`: verdicts without sampling."""

import time
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm

from ..claims import Claim, Entry, Point, read_claim, read_entries
from ..pymc_model import require_shapes, variable_names
from ..result import Conditionals, Result
from ..threads import one_blas_thread
from .blocks import Block, Checker
from .chain import Chain
from .findings import DensityCheck, worst
from .joint import Joint
from .rounding import cancellation
from .slices import DoesNotApply, Slice


def check_density(model: pm.Model, claim: Any, log_evidence: float | None = None) -> Result:
    """Whether `claim` is the posterior of `model`, to rounding, from their densities alone.

    `log_evidence` is checked too; one of our posteriors brings its own. Where the check does not
    apply, the verdict is "inconclusive" and says why.
    """
    start = time.perf_counter()
    if log_evidence is not None and not (
        isinstance(log_evidence, Real) and np.isfinite(log_evidence)
    ):
        raise ValueError(f"log_evidence must be a finite number, but is {log_evidence!r}")
    names, joint = variable_names(model), Joint(model)
    parsed = read_claim(claim, names, "the model", joint.example)
    require_shapes(model, parsed, {n: joint.value(n, joint.origin).shape for n in parsed.chain})
    with np.errstate(all="ignore"), one_blas_thread():
        chain = Chain(joint, parsed)
        blocks = chain.blocks()
    check = _gather(blocks, parsed, chain.log_evidence)
    # Potentials and flat priors need not be normalised, so there only an explicit claim counts.
    if log_evidence is None and not (model.potentials or any(map(_is_flat, model.free_RVs))):
        log_evidence = parsed.log_evidence
    if log_evidence is not None and check.verdict == "agree":
        slack = max(block.match.constant_slack for block in blocks.values())
        slack += getattr(claim, "evidence_rounding", 0.0)
        check = check.against_evidence(log_evidence, slack)
    return Result(parsed, density=check, seconds={"density": time.perf_counter() - start})


def _is_flat(rv: Any) -> bool:
    return getattr(rv.owner.op, "name", None) in ("flat", "half_flat")


def _gather(blocks: dict[str, Block], claim: Claim, log_evidence: float | None) -> DensityCheck:
    right = [name for name, block in blocks.items() if block.verdict == "agree"]
    findings = [block.text for block in blocks.values() if block.text]
    # A marginal that stands beside its conditional is a second claim, which only draws can test.
    doubled = [name for name in right if name in claim.marginals and claim.chain[name].parents]
    if findings and right:
        findings.append(f"Right to rounding: {', '.join(right)}.")
    return DensityCheck(
        worst(block.verdict for block in blocks.values()),
        findings,
        [name for name in right if name not in doubled],
        {name: block.repair for name, block in blocks.items() if block.repair is not None},
        max((blocks[name].match.resolution for name in right), default=np.nan),
        log_evidence,
    )


def check_conditionals(model: pm.Model, conditionals: Mapping[str, Any]) -> Conditionals:
    """Check a Gibbs sampler's full conditionals, each a function of the variables it depends on."""
    names, joint = variable_names(model), Joint(model)
    entries = read_entries(conditionals, names, "the model", joint.example, "conditionals")
    if derived := [name for name in entries if name not in joint.symbols]:
        raise ValueError(
            f"conditionals has {derived[0]!r}, which is a deterministic. A Gibbs block must be one "
            f"of the model's free variables: {', '.join(joint.symbols)}."
        )
    entries = {name: _given_all(entry, joint) for name, entry in entries.items()}
    checker, results = Checker(joint), {}
    with np.errstate(all="ignore"), one_blas_thread():
        points = _gibbs_points(checker, entries)
        allowance = sum(cancellation(checker.law(entry, points[0])) for entry in entries.values())
        for name, entry in entries.items():
            extra = 0.0 if checker.law(entry, points[0]).is_gaussian else allowance
            block = checker.by_ratio(entry, Slice(joint, name), joint.log_density, points, extra)
            claim = Claim({name: entry}, {}, None)
            results[name] = Result(claim, density=_gather({name: block}, claim, None))
    return Conditionals(results, [name for name in joint.symbols if name not in entries])


def _given_all(entry: Entry, joint: Joint) -> Entry:
    """The right conditional may need a variable that the claimed one ignores."""
    covered = joint.sources(entry.parents)
    ignored = tuple(name for name in joint.neighbours(entry.name) if name not in covered)

    def make(**values: Any) -> Any:
        return entry.make(**{name: values[name] for name in entry.parents})

    return Entry(entry.name, entry.parents + ignored, make)


def _gibbs_points(checker: Checker, entries: dict[str, Entry]) -> list[Point]:
    """Two states that the sampler itself reaches, and two that owe nothing to it."""
    joint, rng = checker.joint, np.random.default_rng(7)
    points = [joint.jiggled(joint.origin, joint.symbols, rng, size) for size in (0.5, 2)]
    points = [point for point in points if np.isfinite(joint.log_density(point))] or [joint.origin]
    point = points[0]
    for sweep in range(4):
        for name, entry in entries.items():
            law = checker.law(entry, point)
            with suppress(DoesNotApply):
                moved = Slice(joint, name).move(point, law, law.sample(seed=rng))[0]
                point = moved if np.isfinite(joint.log_density(moved)) else point
        points = [point] * (sweep >= 2) + points
    return points
