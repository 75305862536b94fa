"""A probability, from the failures met before a fixed number of successes.

probability ~ Beta(prior_alpha, prior_beta)      one, or one for each group
failures    ~ NegativeBinomial(successes, probability)
"""

from typing import Any

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check


def build_model(
    *,
    failures: ArrayLike,
    successes: ArrayLike = 1,
    prior_alpha: Any,
    prior_beta: Any,
    groups: ArrayLike | None = None,
) -> pm.Model:
    lost, won = check.columns(groups, failures=failures, successes=successes)
    lost, won = check.whole("failures", lost), check.whole("successes", won, least=1)
    group = check.Groups(groups, len(lost), prior_alpha=prior_alpha, prior_beta=prior_beta)

    with pm.Model(coords=group.coords) as model:
        probability = pm.Beta("probability", *group.priors, dims=group.dims)
        pm.NegativeBinomial("failures", n=won, p=probability[group.of_row], observed=lost)
    return model
