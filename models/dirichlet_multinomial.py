"""The shares of several categories, from counts.

shares ~ Dirichlet(prior_alpha)
counts ~ Multinomial(row total, shares)      for each row
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.records import by_label, whole


def build_model(*, counts: ArrayLike, prior_alpha: Any) -> pm.Model:
    table = np.atleast_2d(whole("counts", check.array("counts", counts)))
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(f"counts needs two or more categories, but has shape {np.shape(counts)}")
    names = check.columns(counts) if np.ndim(counts) == 2 else check.rows(counts)
    if hasattr(prior_alpha, "keys"):  # its labels name the categories, and set their order
        keys = list(prior_alpha.keys())
        if set(keys) == set(names):
            table = table[:, [names.index(key) for key in keys]]
        elif names != list(range(len(keys))):
            raise ValueError(f"counts has the categories {names}, but prior_alpha has {keys}")
        names = keys

    with pm.Model(coords={"category": names}) as model:
        alpha = by_label("prior_alpha", prior_alpha, names)
        shares = pm.Dirichlet("shares", alpha, dims="category")
        pm.Multinomial("counts", n=table.sum(axis=1), p=shares, observed=table)
    return model
