"""How much a run of a sampler is worth."""

import arviz as az
import numpy as np


def effective_draws(draws: np.ndarray) -> float:
    """The ESS of a mean, for the worst entry of (chain, draw, ...) draws."""
    return float(np.min(az.ess(draws, method="mean")))
