"""The rate of events, from counts over known exposures.

rate   ~ Gamma(prior_shape, prior_rate)      one, or one for each group
counts ~ Poisson(rate · exposure)
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive
from .inputs.keywords import Arguments, keywords_of


def model(
    counts: np.ndarray,
    exposure: np.ndarray,
    prior_shape: np.ndarray,
    prior_rate: np.ndarray,
    groups: np.ndarray | None = None,
    coords: dict | None = None,
) -> pm.Model:
    """With `groups`, which number each row's group from 0, each group has its own prior."""
    with pm.Model(coords=coords) as model:
        exposure = pm.Data("exposure", exposure, dims="observation")
        dims = None if groups is None else "group"
        rate = pm.Gamma("rate", prior_shape, prior_rate, shape=np.shape(prior_shape), dims=dims)
        if groups is not None:
            rate = rate[pm.Data("groups", groups, dims="observation")]
        pm.Poisson("counts", rate * exposure, observed=counts, dims="observation")
    return model


def read_inputs(
    *,
    counts: ArrayLike,
    exposure: ArrayLike = 1.0,
    prior_shape: Any,
    prior_rate: Any,
    groups: ArrayLike | None = None,
) -> Arguments:
    events, time = check.columns(groups, counts=counts, exposure=exposure)
    exposed = require_positive("exposure", time, or_zero=True) > 0
    if check.whole("counts", events)[~exposed].any():
        raise ValueError("counts has events where exposure is zero")
    prior = check.grouped(groups, len(events), prior_shape=prior_shape, prior_rate=prior_rate)
    # A row without exposure says nothing, and its gradient would be 0 / 0.
    if groups is not None:
        prior["groups"] = prior["groups"][exposed]
    return {"counts": events[exposed], "exposure": time[exposed], **prior}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
