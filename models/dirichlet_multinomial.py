"""The shares of several categories, from counts.

shares ~ Dirichlet(prior_alpha)
counts ~ Multinomial(row total, shares)      for each row
"""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.records import by_label, whole


def model(counts: np.ndarray, prior_alpha: np.ndarray, coords: dict | None = None) -> pm.Model:
    with pm.Model(coords=coords) as model:
        totals = pm.Data("totals", counts.sum(axis=1), dims="observation")
        shares = pm.Dirichlet("shares", prior_alpha, shape=len(prior_alpha), dims="category")
        pm.Multinomial("counts", totals, shares, observed=counts, dims=("observation", "category"))
    return model


def read_inputs(*, counts: ArrayLike, prior_alpha: Any) -> Arguments:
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
    alpha = by_label("prior_alpha", prior_alpha, names)
    return {"counts": table, "prior_alpha": alpha, "coords": {"category": names}}


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**read_inputs(**keywords))
