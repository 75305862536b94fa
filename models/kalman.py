"""A linear state-space model.

    states[0]     ~ MvNormal(initial_mean, initial_cov)
    states[t + 1] ~ MvNormal(transition_matrix · states[t], process_cov)
    y[t]          ~ MvNormal(observation_matrix · states[t], noise_cov)

NUTS samples the whole path at once, with no filter and no loop over time. A singular covariance
leaves the path without a density, so the shocks that drive it are sampled instead.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .evidence import normalised
from .fast.gaussian import is_singular, non_centred
from .fast.state_space import (
    covariances,
    distinct,
    each_step,
    independent_readings,
    series,
    unrolled,
)
from .inputs import arrays as check


def build_model(
    *,
    y: ArrayLike,
    transition_matrix: ArrayLike,
    process_cov: ArrayLike,
    observation_matrix: ArrayLike,
    noise_cov: ArrayLike,
    initial_mean: ArrayLike,
    initial_cov: ArrayLike,
) -> pm.Model:
    values, measured = series(y), check.columns(y)
    sized = np.ndim(initial_mean) or np.ndim(transition_matrix) < 2
    state = check.rows(initial_mean) if sized else list(range(np.shape(transition_matrix)[-1]))
    n, k = len(values), len(state)
    start = check.array("initial_mean", initial_mean, (k,))
    A = each_step("transition_matrix", transition_matrix, n - 1, state, state)
    H = each_step("observation_matrix", observation_matrix, n, measured, state)
    first = check.covariance("initial_cov", initial_cov, k, state)
    covs = np.concatenate([first[None], covariances("process_cov", process_cov, n - 1, state)])
    read = independent_readings(values, H, covariances("noise_cov", noise_cov, n, measured))

    with pm.Model(coords={"time": check.rows(y), "state": state}) as model:
        if not read.sd.all() or any(is_singular(cov) for cov in distinct(covs)):
            mean, root = unrolled(start, A, covs)
            design = np.zeros((len(read.step), n, k))
            design[range(len(design)), read.step] = read.row
            prior = mean.ravel(), root.reshape(n * k, -1)
            path = non_centred(*prior, design.reshape(-1, n * k), read.value, read.sd, "y")
            pm.Deterministic("states", path.reshape((n, k)), dims=("time", "state"))
            return model

        guess = np.tile(start, (n, 1))
        states = normalised(pm.Flat("states", dims=("time", "state"), initval=guess))
        expected = pt.concatenate([start[None], (A * states[:-1, None, :]).sum(axis=-1)])
        whiten = np.linalg.inv(np.linalg.cholesky(covs))
        shocks = (whiten * (states - expected)[:, None, :]).sum(axis=-1)
        log_jacobian = np.linalg.slogdet(whiten)[1].sum()
        normalised(pm.Potential("dynamics", pm.logp(pm.Normal.dist(), shocks).sum() + log_jacobian))
        if len(read.step):
            pm.Normal("y", (read.row * states[read.step]).sum(-1), read.sd, observed=read.value)
    return model
