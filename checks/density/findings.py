"""What the density check found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..draws import Verdict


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

    def explanation(self) -> list[str]:
        if self.verdict != "agree":
            return self.findings
        right = f"Density: the claim is exact to rounding ({self.resolution:.0e} posterior sd)."
        return [right, *self.findings]
