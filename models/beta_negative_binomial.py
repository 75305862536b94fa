"""A probability, from the failures met before a fixed number of successes.

probability ~ Beta(prior_alpha, prior_beta)      one, or one for each group
failures    ~ NegativeBinomial(successes, probability)
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.keywords import Arguments, keywords_of


def model(
    failures: np.ndarray,
    successes: np.ndarray,
    prior_alpha: np.ndarray,
    prior_beta: np.ndarray,
    groups: np.ndarray | None = None,
    coords: dict | None = None,
) -> pm.Model:
    """With `groups`, which number each row's group from 0, each group has its own prior."""
    with pm.Model(coords=coords) as model:
        successes = pm.Data("successes", successes, dims="observation")
        dims = None if groups is None else "group"
        probability = pm.Beta(
            "probability", prior_alpha, prior_beta, shape=np.shape(prior_alpha), dims=dims
        )
        if groups is not None:
            probability = probability[pm.Data("groups", groups, dims="observation")]
        pm.NegativeBinomial(
            "failures", n=successes, p=probability, observed=failures, dims="observation"
        )
    return model


def read_inputs(
    *,
    failures: ArrayLike,
    successes: ArrayLike = 1,
    prior_alpha: Any,
    prior_beta: Any,
    groups: ArrayLike | None = None,
) -> Arguments:
    lost, won = check.columns(groups, failures=failures, successes=successes)
    return {
        "failures": check.whole("failures", lost),
        "successes": check.whole("successes", won, least=1),
        **check.grouped(groups, len(lost), prior_alpha=prior_alpha, prior_beta=prior_beta),
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
