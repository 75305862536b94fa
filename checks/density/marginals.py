"""A marginal law that stands beside its conditional one is a second claim."""

from dataclasses import replace
from typing import Any

from ..claims import Claim, listed
from ..draws.verdict import judge
from ..reading import read_claim
from ..threads import one_blas_thread
from .blocks import Block
from .findings import DensityCheck


def with_exact(check: DensityCheck, blocks: list[Block]) -> DensityCheck:
    """`blocks` hold the marginals against the model, with their parents summed out."""
    if wrong := [block for block in blocks if block.verdict == "disagree"]:
        subject = f"The marginal law of {wrong[0].entry.name}, given beside the conditional,"
        findings = [f"{subject} does not follow from it.", wrong[0].text]
        return replace(check, verdict="disagree", findings=findings, hints=findings[:1])
    right = [block.entry.name for block in blocks if block.verdict == "agree"]
    if not right:
        return check
    text = f"The marginal law of {listed(right)}, given beside the conditional, is exact too."
    return replace(check, findings=[*check.findings, text], proven=[*check.proven, *right])


def with_draws(check: DensityCheck, posterior: Any, claim: Claim) -> DensityCheck:
    """Exact draws test those whose parents could not be summed out."""
    laws = {name: claim.marginals[name] for name in claim.doubled if name not in check.proven}
    if check.verdict != "agree" or not laws:
        return check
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
