"""A probability, from successes in a fixed number of trials.

probability ~ Beta(prior_alpha, prior_beta)      one, or one for each group
successes   ~ Binomial(trials, probability)
"""

from typing import Any

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check


def build_model(
    *,
    successes: ArrayLike,
    trials: ArrayLike = 1,
    prior_alpha: Any,
    prior_beta: Any,
    groups: ArrayLike | None = None,
) -> pm.Model:
    won, tried = check.columns(groups, successes=successes, trials=trials)
    won, tried = check.whole("successes", won), check.whole("trials", tried)
    if (won > tried).any():
        raise ValueError("successes exceeds trials")
    group = check.Groups(groups, len(won), prior_alpha=prior_alpha, prior_beta=prior_beta)

    with pm.Model(coords=group.coords) as model:
        probability = pm.Beta("probability", *group.priors, dims=group.dims)
        pm.Binomial("successes", n=tried, p=probability[group.of_row], observed=won)
    return model
