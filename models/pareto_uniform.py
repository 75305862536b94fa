"""The upper end of a uniform law.

    upper ~ Pareto(prior_shape, prior_minimum)
    y     ~ Uniform(0, upper)

The density is zero below the largest y. NUTS diverges whenever it meets such a wall, so it moves
on the log of the distance from it.
"""

import pymc as pm
from numpy.typing import ArrayLike
from pymc.distributions.transforms import Interval

from .inputs import records as check
from .inputs.arrays import require_positive


def build_model(*, y: ArrayLike, prior_shape: float, prior_minimum: float) -> pm.Model:
    a, m = check.parameters(prior_shape=prior_shape, prior_minimum=prior_minimum)
    values = require_positive("y", check.columns(y=y)[0], or_zero=True)
    wall = values.max(initial=float(m))

    with pm.Model() as model:
        upper = pm.Pareto(
            "upper", alpha=a, m=m, default_transform=Interval(lower=wall), initval=2 * wall
        )
        pm.Uniform("y", lower=0, upper=upper, observed=values)
    return model
