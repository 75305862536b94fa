"""The rate of events, from counts over known exposures.

rate   ~ Gamma(prior_shape, prior_rate)      one, or one for each group
counts ~ Poisson(rate · exposure)
"""

from typing import Any

import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive


def build_model(
    *,
    counts: ArrayLike,
    exposure: ArrayLike = 1.0,
    prior_shape: Any,
    prior_rate: Any,
    groups: ArrayLike | None = None,
) -> pm.Model:
    events, time = check.columns(groups, counts=counts, exposure=exposure)
    events, time = check.whole("counts", events), require_positive("exposure", time, or_zero=True)
    if ((events > 0) & (time == 0)).any():
        raise ValueError("counts has events where exposure is zero")
    group = check.Groups(groups, len(events), prior_shape=prior_shape, prior_rate=prior_rate)

    with pm.Model(coords=group.coords) as model:
        rate = pm.Gamma("rate", *group.priors, dims=group.dims)
        expected = rate[group.of_row] * time
        # A row without exposure says nothing, and its gradient would be 0 / 0.
        pm.Poisson("counts", expected[time > 0], observed=events[time > 0])
    return model
