"""Discrete laws, which are read as a table of weights."""

from functools import partial

import numpy as np
from scipy.special import softmax

from twinbayes.analytic import distributions as laws
from twinbayes.analytic.distributions import Array, Distribution

from .designs import Table
from .families import Basis


def table_basis(anchor: Array, values: Array) -> Basis:
    return Basis(Table(anchor, values), partial(_counts, values), lambda c: {"log odds": c}, {})


def _counts(values: Array, log_weights: Array) -> Distribution:
    """A table of weights, as a Poisson or a binomial law if it is one."""
    table, possible = laws.Categorical(softmax(log_weights, axis=-1), values), log_weights > -np.inf
    if list(values) == [0, 1] and np.all(table.probs > 1e-6):
        return laws.Discrete("bernoulli", p=table.probs[..., 1])
    if len(values) < 4:
        return table
    low = np.where(possible, values, np.inf).min(axis=-1)
    n = np.where(possible, values, -np.inf).max(axis=-1) - low
    mean, shift = table.mean - low, {"loc": low} if low.any() else {}
    for law in (
        laws.Discrete("binom", n=n, p=mean / n.clip(1), **shift),
        laws.Discrete("poisson", mu=mean, **shift),
    ):
        masses = np.moveaxis(law.pmf(np.multiply.outer(values, np.ones(low.shape))), 0, -1)
        if np.allclose(masses, table.probs, rtol=1e-9, atol=1e-17):
            return law
    return table
