"""The beta step, which fixed trials and a fixed number of successes have in common."""

from typing import Any

import numpy as np

from ..distributions import Beta
from ..inputs.arrays import Array
from ..inputs.records import PerGroup, grouped
from .updates import dirichlet_update


def beta_update(
    successes: Array, failures: Array, prior_alpha: PerGroup, prior_beta: PerGroup, groups: Any
) -> tuple[Beta, float, dict[str, Any]]:
    """The posterior, the log evidence of binomial counts, and the posterior as keywords."""
    by, prior = grouped(groups, len(successes), prior_alpha=prior_alpha, prior_beta=prior_beta)
    after, log_evidence = dirichlet_update(
        np.column_stack(prior), np.column_stack([successes, failures]), by.index
    )
    alpha, beta = after.T
    law = Beta(by.shaped(alpha), by.shaped(beta))
    law.labels = by.labels
    return law, log_evidence, by.keywords(prior_alpha=alpha, prior_beta=beta)
