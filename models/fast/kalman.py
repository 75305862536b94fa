"""A state-space model with every covariance factored beforehand, and its readings made scalar."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..evidence import normalised
from ..inputs.arrays import Array
from ..inputs.keywords import keywords_of
from ..kalman import has_density, read_inputs
from . import singular
from .state_space import each_step


def model(initial_mean: Array, coords: dict, **system: Array) -> pm.Model:
    A, covs, read = each_step(**system)
    whiten = np.linalg.inv(np.linalg.cholesky(covs))
    with pm.Model(coords=coords) as model:
        guess = np.tile(initial_mean, (len(covs), 1))
        states = normalised(pm.Flat("states", dims=("time", "state"), initval=guess))
        expected = pt.concatenate([initial_mean[None], (A * states[:-1, None, :]).sum(axis=-1)])
        shocks = (whiten * (states - expected)[:, None, :]).sum(axis=-1)
        log_jacobian = np.linalg.slogdet(whiten)[1].sum()
        normalised(pm.Potential("dynamics", pm.logp(pm.Normal.dist(), shocks).sum() + log_jacobian))
        if len(read.step):
            pm.Normal("y", (read.row * states[read.step]).sum(-1), read.sd, observed=read.value)
    return model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return (model if has_density(given) else singular.kalman)(**given)
