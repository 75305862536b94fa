"""A Gaussian through a linear map, and the reparameterisation trick.

    z      ~ Normal(0, 1)
    x      = mean + L · z,  with L Lᵀ = cov
    mapped = B · x + b
    loss   = ½ |mapped|²

The law of z has no parameters, so PyTensor can differentiate each draw's loss with respect to
mean and L. Averaged over draws, those are the gradients of the expected loss.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .fast import singular
from .fast.gaussian import is_singular
from .inputs import arrays as check
from .inputs.keywords import Arguments, keywords_of


def model(
    mean: np.ndarray, cov: np.ndarray, B: np.ndarray, b: np.ndarray, coords: dict | None = None
) -> pm.Model:
    with pm.Model(coords=coords) as model:
        B = pm.Data("B", B, dims=("output", "entry"))
        mean, L = pm.Data("mean", mean, dims="entry"), pm.Data("L", np.linalg.cholesky(cov))
        z = pm.Normal("z", dims="entry")
        x = pm.Deterministic("x", mean + L @ z, dims="entry")
        mapped = pm.Deterministic("mapped", B @ x + b, dims="output")
        loss = pm.Deterministic("loss", (mapped**2).sum() / 2)
        pm.Deterministic("gradient", pt.grad(loss, mean), dims="entry")
        pm.Deterministic("factor_gradient", pt.tril(pt.grad(loss, L)))
    return model


def read_inputs(*, mean: ArrayLike, cov: ArrayLike, B: ArrayLike, b: ArrayLike = 0.0) -> Arguments:
    names, centre, spread = check.moments(mean, cov)
    if not spread.any():
        raise ValueError("cov is zero, so nothing is left to sample")
    outputs = check.rows(B) if np.ndim(B) == 2 else [0] if np.ndim(B) else list(range(len(names)))
    return {
        "mean": centre,
        "cov": spread,
        "B": check.linear_map("B", B, outputs, names),
        "b": check.array("b", b, (len(outputs),), outputs),
        "coords": {"entry": names, "output": outputs},
    }


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    given = read_inputs(**keywords)
    return (singular.linear_map if is_singular(given["cov"]) else model)(**given)
