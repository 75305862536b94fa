from typing import Any

from ..pymc_model import claim_about
from ..result import Result


def check_density(model: Any, claim: Any, log_evidence: float | None = None) -> Result:
    return Result(claim_about(model, claim))
