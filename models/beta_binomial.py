"""A probability, from successes in a fixed number of trials.

probability ~ Beta(prior_alpha, prior_beta)      one, or one for each group
successes   ~ Binomial(trials, probability)
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.keywords import Arguments, keywords_of


def model(
    successes: np.ndarray,
    trials: np.ndarray,
    prior_alpha: np.ndarray,
    prior_beta: np.ndarray,
    groups: np.ndarray | None = None,
    coords: dict | None = None,
) -> pm.Model:
    """With `groups`, which number each row's group from 0, each group has its own prior."""
    with pm.Model(coords=coords) as model:
        trials = pm.Data("trials", trials, dims="observation").astype(int)
        dims = None if groups is None else "group"
        probability = pm.Beta(
            "probability", prior_alpha, prior_beta, shape=np.shape(prior_alpha), dims=dims
        )
        if groups is not None:
            probability = probability[pm.Data("groups", groups, dims="observation")]
        pm.Binomial("successes", trials, probability, observed=successes, dims="observation")
    return model


def read_inputs(
    *,
    successes: ArrayLike,
    trials: ArrayLike = 1,
    prior_alpha: Any,
    prior_beta: Any,
    groups: ArrayLike | None = None,
) -> Arguments:
    won, tried = check.columns(groups, successes=successes, trials=trials)
    if (check.whole("successes", won) > check.whole("trials", tried)).any():
        raise ValueError("successes exceeds trials")
    prior = check.grouped(groups, len(won), prior_alpha=prior_alpha, prior_beta=prior_beta)
    return {"successes": won, "trials": tried, **prior}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
