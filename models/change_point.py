"""A series whose rate or mean changes once, after an unknown number of rows.

    change ~ DiscreteUniform(1, n − 1)
    counts ~ Poisson(rate_before or rate_after)      each ~ Gamma(prior_shape, prior_rate)
    y      ~ Normal(mean_before or mean_after, √variance), under a normal-inverse-gamma prior

NUTS follows gradients, and a whole number has none. So the likelihood is summed over the positions,
which leaves a smooth density. Each draw then picks a position by its share of that sum, using u.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .inputs import records as check
from .inputs.keywords import Arguments, keywords_of


def model(
    prior_shape: float,
    counts: np.ndarray | None = None,
    prior_rate: float | None = None,
    y: np.ndarray | None = None,
    prior_mean: float | None = None,
    prior_count: float = np.nan,
    prior_scale: float | None = None,
) -> pm.Model:
    with pm.Model() as model:
        sides = "before", "after"
        if y is None:
            rates = [pm.Gamma(f"rate_{side}", prior_shape, prior_rate) for side in sides]
            before, after = (pm.logp(pm.Poisson.dist(rate), counts) for rate in rates)
        else:
            sd = pm.InverseGamma("variance", prior_shape, prior_scale) ** 0.5
            means = [pm.Normal(f"mean_{side}", prior_mean, sd / prior_count**0.5) for side in sides]
            before, after = (pm.logp(pm.Normal.dist(mean, sd), y) for mean in means)
        each = after.sum() + pt.cumsum(before - after)[:-1]  # for change = 1 to n − 1
        total = pt.logsumexp(each)
        pm.Potential("likelihood", total - pt.log(each.size)).tag.normalised = True
        cdf = pt.cumsum(pt.exp(each - total))
        pm.Deterministic("change", 1 + pt.searchsorted(cdf, pm.Uniform("u")))
    return model


def read_inputs(
    *,
    counts: ArrayLike | None = None,
    y: ArrayLike | None = None,
    prior_shape: float,
    prior_rate: float | None = None,
    prior_mean: float | None = None,
    prior_count: float | None = None,
    prior_scale: float | None = None,
) -> Arguments:
    given = [v is not None for v in (counts, prior_rate, y, prior_mean, prior_count, prior_scale)]
    if given != [y is None] * 2 + [y is not None] * 4:
        raise ValueError(
            "give either counts and prior_rate, or y, prior_mean, prior_count and prior_scale"
        )
    name = "counts" if y is None else "y"
    (values,) = check.columns(None, **{name: counts if y is None else y})
    if len(values) < 2:
        raise ValueError(f"{name} needs two rows for a change between them")
    if y is None:
        prior = check.parameters(prior_shape=prior_shape, prior_rate=prior_rate)
        return {"counts": check.whole("counts", values), **prior}
    prior = check.parameters(
        prior_shape=prior_shape, prior_count=prior_count, prior_scale=prior_scale
    )
    return {"y": values, "prior_mean": check.number("prior_mean", prior_mean), **prior}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
