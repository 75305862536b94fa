"""The topics' models where the textbook's has no density: a singular covariance, or no noise.

Each takes the arguments of its topic's `model`. It samples standard normals z, one for each
direction in which the prior has any spread, and still observes the user's rows one by one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..evidence import normalised
from ..inputs.arrays import Array
from ..inputs.kernels import prior_means
from .basis import process_basis, sparse_basis
from .gaussian import (
    non_centred,
    row_by_row,
    square_root,
    standard_normal_where,
)
from .state_space import each_step, unrolled


def multivariate_gaussian(mean: Array, cov: Array, coords: dict) -> pm.Model:
    with pm.Model(coords=coords) as model:
        pm.Deterministic("x", _gaussian(mean, cov), dims="entry")
        pm.Deterministic("squared_distance", (model["z"] ** 2).sum())
    return model


def linear_map(mean: Array, cov: Array, B: Array, b: Array, coords: dict) -> pm.Model:
    with pm.Model(coords=coords) as model:
        mean = pm.Data("mean", mean, dims="entry")
        x = pm.Deterministic("x", _gaussian(mean, cov), dims="entry")
        mapped = pm.Deterministic("mapped", pt.dot(B, x) + b, dims="output")
        loss = pm.Deterministic("loss", (mapped**2).sum() / 2)
        pm.Deterministic("gradient", pt.grad(loss, mean), dims="entry")
    return model


def conditioning(mean: Array, cov: Array, given: dict, noise_sd: Array, coords: dict) -> pm.Model:
    seen, values = np.array(list(given), int), np.array(list(given.values()))
    noise = np.broadcast_to(noise_sd, len(seen))
    parts = {"hidden": np.setdiff1d(range(len(mean)), seen), "measured": np.sort(seen[noise > 0])}
    with pm.Model(coords=coords) as model:
        x = non_centred(mean, square_root(cov), np.eye(len(mean))[seen], values, noise, "given")
        for name, at in parts.items():
            if len(at):
                pm.Deterministic(name, x[at], dims=f"{name}_entry")
    return model


def multivariate_mean(
    X: Array, noise_cov: Array, prior_mean: Array, prior_cov: Array, coords: dict
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        mu = pm.Deterministic("mu", _gaussian(prior_mean, prior_cov), dims="feature")
        pm.MvNormal("X", mu, noise_cov, observed=X)
    return model


def linear_regression(
    X: Array, y: Array, noise_sd: Array, prior_mean: Array, prior_cov: Array, coords: dict
) -> pm.Model:
    noise = np.broadcast_to(noise_sd, len(y))
    with pm.Model(coords=coords) as model:
        weights = non_centred(prior_mean, square_root(prior_cov), X, y, noise, "y")
        pm.Deterministic("weights", weights, dims="feature")
    return model


def regression_unknown_noise(
    X: Array,
    y: Array,
    prior_mean: Array,
    prior_cov: Array,
    prior_shape: float,
    prior_scale: float,
    coords: dict,
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        sd = pt.sqrt(pm.InverseGamma("noise_var", prior_shape, prior_scale))
        weights = pm.Deterministic("weights", _gaussian(prior_mean, prior_cov, sd), dims="feature")
        row_by_row("y", X, weights, y, sd)
    return model


def gaussian_process(observe: Callable[..., None] = row_by_row, **given: Any) -> pm.Model:
    """`observe` is given the rows that have noise."""
    y, noise = given["y"], np.broadcast_to(given["noise_sd"], len(given["y"]))
    (mean, basis), (new_mean, new_basis) = process_basis(
        given["kernel"], given["prior_mean"], given["X"], given["X_new"], noise
    )
    exact = noise == 0
    with pm.Model(coords={"new": range(len(new_mean))} | given["coords"]) as model:
        z = standard_normal_where(basis[exact], (y - mean)[exact], abs(y[exact]), "y")
        observe("y", basis[~exact], z, y[~exact], noise[~exact], mean[~exact])
        pm.Deterministic("f_new", new_mean + pt.dot(new_basis, z), dims="new")
    return model


def bayesian_optimisation(best: float, **given: Any) -> pm.Model:
    with gaussian_process(**given) as model:
        gain = pm.Deterministic("gain", model["f_new"] - best, dims="new")
        pm.Deterministic("improvement", pt.maximum(gain, 0), dims="new")
    return model


def sparse_gaussian_process(observe: Callable[..., None] = row_by_row, **given: Any) -> pm.Model:
    X, Z, X_new, noise = (given[name] for name in ("X", "X_inducing", "X_new", "noise_sd"))
    basis, design, unexplained = sparse_basis(given["kernel"], X, Z, X_new)
    points = Z if X_new is None else np.vstack([Z, X_new])
    with pm.Model(coords={"new": range(len(points) - len(Z))} | given["coords"]) as model:
        z = pm.Normal("z", shape=basis.shape[1])
        observe(
            "y",
            design,
            z[: design.shape[1]],
            given["y"],
            noise,
            prior_means(given["prior_mean"], X),
        )
        normalised(pm.Potential("unexplained", pt.as_tensor(-np.sum(unexplained / noise**2) / 2)))
        f = prior_means(given["prior_mean"], points) + pt.dot(basis, z)
        pm.Deterministic("f_inducing", f[: len(Z)], dims="inducing")
        if X_new is not None:
            pm.Deterministic("f_new", f[len(Z) :], dims="new")
    return model


def kalman(initial_mean: Array, coords: dict, **system: Array) -> pm.Model:
    A, covs, read = each_step(**system)
    n, k = len(covs), len(initial_mean)
    mean, root = unrolled(initial_mean, A, covs)
    design = np.zeros((len(read.step), n, k))
    design[range(len(design)), read.step] = read.row
    prior = mean.ravel(), root.reshape(n * k, -1)
    with pm.Model(coords=coords) as model:
        path = non_centred(*prior, design.reshape(-1, n * k), read.value, read.sd, "y")
        pm.Deterministic("states", path.reshape((n, k)), dims=("time", "state"))
    return model


def _gaussian(mean: Array, cov: Array, unit: Any = 1.0) -> Any:
    root = square_root(cov)
    return mean + pt.dot(root, pm.Normal("z", 0, unit, shape=root.shape[1]))
