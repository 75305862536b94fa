"""What the density check found."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..draws import Verdict


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=["agree", "inconclusive", "disagree"].index)


@dataclass(frozen=True)
class DensityCheck:
    verdict: Verdict
    #: What is wrong, or why the check does not apply, in sentences.
    findings: list[str] = field(default_factory=list)
    #: The variables whose whole claim was shown to be right.
    proven: list[str] = field(default_factory=list)
    repair: dict[str, Any] = field(default_factory=dict)
    #: The smallest error, in posterior sds, that rounding would not have hidden.
    resolution: float = np.nan
    #: The model's own log evidence, where the check could measure it.
    log_evidence: float | None = None
    wrong_evidence: bool = False

    def against_evidence(self, claimed: float, slack: float) -> Self:
        if self.log_evidence is None:
            unchecked = "The log evidence was not checked: the claim leaves some variables out."
            return replace(self, verdict="inconclusive", findings=[*self.findings, unchecked])
        gap = claimed - self.log_evidence
        if abs(gap) <= 5e-7 + 1e-11 * abs(claimed) + 10 * self.resolution + slack:
            return replace(
                self, findings=[*self.findings, f"The log evidence, {claimed:.6f}, is right too."]
            )
        text = (
            f"The posterior is right, but not the log evidence: you claim {claimed:.10g}, and the "
            f"model's is {self.log_evidence:.10g}, a difference of {gap:.6g}."
        )
        return replace(self, verdict="disagree", findings=[text], wrong_evidence=True)

    def explanation(self) -> list[str]:
        if self.verdict != "agree":
            return self.findings
        right = f"Density: exact to rounding. An error of {self.resolution:.0e} sd would show."
        return [right, *self.findings]
