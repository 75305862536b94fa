"""A linear state-space model.

    states[0]     ~ MvNormal(initial_mean, initial_cov)
    states[t + 1] ~ MvNormal(transition_matrix · states[t], process_cov)
    y[t]          ~ MvNormal(observation_matrix · states[t], noise_cov)

NUTS samples the whole path at once, with no filter. `pm.AR` has no vector form, so the path is a
custom distribution: a loop draws it, and a sum over its steps is its log density.
"""

import warnings
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of
from .inputs.state_space import covariances, distinct, matrices, read_series


def model(
    y: np.ndarray,
    transition_matrix: np.ndarray,
    process_cov: np.ndarray,
    observation_matrix: np.ndarray,
    noise_cov: np.ndarray,
    initial_mean: np.ndarray,
    initial_cov: np.ndarray,
    coords: dict | None = None,
) -> pm.Model:
    """`y` has a row for each time. A row of NaN is a gap, or a time to forecast."""

    def draw(start: Any, P: Any, A: Any, Q: Any, size: Any) -> Any:
        first = pm.MvNormal.dist(start, P)
        shocks = pm.MvNormal.dist(0 * start, Q, size=len(y) - 1)
        moves = [pt.broadcast_to(A, (len(y) - 1, *P.shape)), shocks]
        later = pytensor.scan(lambda A, shock, x: A @ x + shock, moves, first, return_updates=False)
        return pt.vertical_stack(first[None], later)

    def logp(x: Any, start: Any, P: Any, A: Any, Q: Any) -> Any:
        first = pm.logp(pm.MvNormal.dist(start, P), x[0])
        return first + pm.logp(pm.MvNormal.dist(pt.matvec(A, x[:-1]), Q), x[1:]).sum()

    seen = np.flatnonzero(~np.isnan(y).all(axis=1))
    with pm.Model(coords=coords) as model:
        times = pm.Data("times", seen, dims="observation")
        path = initial_mean, initial_cov, transition_matrix, process_cov
        axes = {"shape": (len(y), len(initial_mean)), "dims": ("time", "state")}
        states = pm.CustomDist("states", *path, dist=draw, logp=logp, ndim_supp=2, **axes)
        level = pt.matvec(observation_matrix, states)[times]
        noise = pt.take(noise_cov, times, axis=0) if noise_cov.ndim == 3 else noise_cov
        axes = {"shape": level.shape, "dims": ("observation", "series")}
        pm.MvNormal("y", level, noise, observed=y[seen], **axes)
    return model


def read_inputs(
    *,
    y: ArrayLike,
    transition_matrix: ArrayLike,
    process_cov: ArrayLike,
    observation_matrix: ArrayLike,
    noise_cov: ArrayLike,
    initial_mean: ArrayLike,
    initial_cov: ArrayLike,
) -> Arguments:
    values, series = read_series(y), check.columns(y)
    sized = np.ndim(initial_mean) or np.ndim(transition_matrix) < 2
    state = check.rows(initial_mean) if sized else list(range(np.shape(transition_matrix)[-1]))
    n, k = len(values), len(state)
    shocks = covariances("process_cov", process_cov, n - 1, state)
    return {
        "y": values,
        "transition_matrix": matrices("transition_matrix", transition_matrix, n - 1, state, state),
        "process_cov": shocks if n > 1 else np.eye(k),  # unused, so it must not count as singular
        "observation_matrix": matrices("observation_matrix", observation_matrix, n, series, state),
        "noise_cov": covariances("noise_cov", noise_cov, n, series),
        "initial_mean": check.array("initial_mean", initial_mean, (k,)),
        "initial_cov": check.covariance("initial_cov", initial_cov, k, state),
        "coords": {"time": check.rows(y), "state": state, "series": series},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    with warnings.catch_warnings(action="ignore", category=pm.exceptions.ImputationWarning):
        return (model if has_density(given) else singular.kalman)(**given)


def has_density(given: Arguments) -> bool:
    covs = (given[name] for name in ("initial_cov", "process_cov", "noise_cov"))
    return not any(is_singular(cov) for each in covs for cov in distinct(each))
