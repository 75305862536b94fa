"""What the density check found."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from twinbayes.analytic.distributions import Distribution

from ..claims import Point, Scope
from ..draws.verdict import Verdict
from .rounding import HARMLESS, LogRatio


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=["agree", "inconclusive", "disagree"].index)


def rounded_up(value: float) -> float:
    """To one digit, so that a printed bound is still a bound."""
    unit = 10.0 ** np.floor(np.log10(value))
    return float(f"{np.ceil(value / unit - 1e-9) * unit:.0e}")


@dataclass(frozen=True, eq=False)
class Laws:
    """One variable's claimed law beside the right one, at the same values of its parents."""

    claimed: Distribution
    #: The claimed law itself if that was proved, and None if the right one was not found.
    right: Distribution | None
    given: Point


@dataclass(frozen=True)
class DensityCheck:
    verdict: Verdict
    scope: Scope
    #: What is wrong, or why the check does not apply, in sentences.
    findings: list[str] = field(default_factory=list)
    #: The variables whose whole claim was shown to be right.
    proven: list[str] = field(default_factory=list)
    repair: dict[str, Any] = field(default_factory=dict)
    #: An error of this many posterior sds, in any one entry, would have shown.
    resolution: float = np.nan
    #: The model's own log evidence, where the check could measure it.
    log_evidence: float | None = None
    #: The verdict on the claimed log evidence, and the error in it that would have shown.
    evidence_verdict: Verdict | None = None
    evidence_resolution: float = np.nan
    #: Whether the model's own density is at fault, so that not even draws can blame the claim.
    groundless: bool = False
    #: Whether the model has no density that NUTS could follow either.
    no_density: bool = False
    #: If not, `resolution` is an error in the log density, as for a discrete law.
    in_sds: bool = True
    #: Whether some numbers were right only to the digits that they were said to have.
    rounded: bool = False
    #: What the claim was to be, if not the posterior.
    goal: str = ""
    laws: dict[str, Laws] = field(default_factory=dict)
    #: The findings against the claim, told without the right answer.
    hints: list[str] = field(default_factory=list)

    def hinted(self) -> Self:
        if self.verdict != "disagree":
            return replace(self, log_evidence=None)
        laws = {
            name: each if each.right is each.claimed else replace(each, right=None)
            for name, each in self.laws.items()
        }
        return replace(self, findings=self.hints, repair={}, laws=laws, log_evidence=None)

    def and_evidence(
        self, claimed: float, measured: LogRatio | None, normalised: bool, digits: int | None = None
    ) -> Self:
        """`normalised` is whether the model's density can be taken to keep all its constants."""
        if self.verdict == "disagree":
            return self
        if measured is None:
            cause = "the claim leaves some variables out"
            cause = "a law has no normaliser" if self.scope.whole and not self.in_sds else cause
            return self._unchecked(cause if self.verdict == "agree" else "it needs a proven law")
        gap = claimed - measured.value
        # Six decimals are taken as written in full.
        allowed = 5e-7 + 1e-11 * abs(claimed) + measured.slack + measured.noise
        if abs(gap) <= (sharp := min(allowed, HARMLESS / 2.5)) and measured.noise <= HARMLESS:
            resolution = rounded_up(2.5 * sharp)
            text = f"The log evidence, {claimed:.6f}, is right to within {resolution:g}."
            found = replace(self, findings=[*self.findings, text], evidence_resolution=resolution)
            return replace(found, evidence_verdict="agree")
        if digits and abs(gap) < 10.0 ** (np.floor(np.log10(abs(measured.value))) + 1 - digits):
            text = f"The log evidence, {claimed:g}, is right to {digits} significant digits."
            found = replace(self, findings=[*self.findings, text], rounded=True)
            return replace(found, evidence_verdict="agree")
        both = f"you claim {claimed:.10g}, and the model's is {measured.value:.10g}"
        if not abs(gap) > allowed:
            return self._unchecked(f"{both}, but rounding could move it by {allowed:.1g}")
        if not normalised:
            return self._unchecked(
                f"{both}, but the model has a potential or a flat prior, which may leave out a "
                "constant. Claim dict(posterior) to go without the evidence"
            )
        text = f"The log evidence is wrong: {both}, a difference of {gap:.6g}."
        hint = f"The law is right, but the log evidence is too {'high' if gap > 0 else 'low'}."
        return replace(
            self, verdict="disagree", findings=[text], hints=[hint], evidence_verdict="disagree"
        )

    def _unchecked(self, cause: str) -> Self:
        findings = [*self.findings, f"The log evidence could not be checked: {cause}."]
        return replace(
            self, verdict="inconclusive", findings=findings, evidence_verdict="inconclusive"
        )

    def explanation(self) -> list[str]:
        if self.verdict != "agree" or np.isnan(self.resolution):
            return self.findings
        unit = "sd" if self.in_sds else "in the log density"
        right = f"Density: exact to rounding. An error of {self.resolution:g} {unit} would show."
        return [right, *self.findings]
