"""The upper end of a uniform law.

    upper ~ Pareto(prior_shape, prior_minimum)
    y     ~ Uniform(0, upper)

The density is zero below the largest y. NUTS diverges whenever it meets such a wall, so it moves
on the log of the distance from it.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.arrays import require_positive
from .inputs.keywords import Arguments, keywords_of


def model(y: np.ndarray, prior_shape: float, prior_minimum: float) -> pm.Model:
    wall = np.max(y, initial=prior_minimum)
    with pm.Model() as model:
        y = pm.Data("y_data", y, dims="observation")
        upper = pm.CustomDist(
            "upper",
            dist=lambda size: pm.Pareto.dist(prior_shape, prior_minimum, size=size),
            # Start above the wall. An initval would do, but rules out pointwise log likelihoods.
            support_point=lambda *_: pt.as_tensor(2 * wall, dtype="float64"),
            default_transform=pm.distributions.transforms.Interval(lower=wall),
        )
        pm.Uniform("y", 0, upper, observed=y, dims="observation")
    return model


def read_inputs(*, y: ArrayLike, prior_shape: float, prior_minimum: float) -> Arguments:
    prior = check.parameters(prior_shape=prior_shape, prior_minimum=prior_minimum)
    return {"y": require_positive("y", check.columns(y=y)[0], or_zero=True), **prior}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
