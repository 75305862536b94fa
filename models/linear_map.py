"""A Gaussian through a linear map, and the reparameterisation trick.

    z      ~ Normal(0, 1)
    x      = mean + L · z,  with L Lᵀ = cov
    mapped = B · x + b
    loss   = ½ |mapped|²

The law of z has no parameters, so PyTensor can differentiate each draw's loss with respect to
mean and L. Averaged over draws, those are the gradients of the expected loss.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .fast.gaussian import is_singular, square_root
from .inputs import arrays as check


def build_model(*, mean: ArrayLike, cov: ArrayLike, B: ArrayLike, b: ArrayLike = 0.0) -> pm.Model:
    names, centre, spread = check.moments(mean, cov)
    if not spread.any():
        raise ValueError("cov is zero, so nothing is left to sample")
    outputs = check.rows(B) if np.ndim(B) == 2 else [0] if np.ndim(B) else list(range(len(names)))
    matrix, singular = check.linear_map("B", B, outputs, names), is_singular(spread)
    root = square_root(spread) if singular else np.linalg.cholesky(spread)

    with pm.Model(coords={"entry": names, "output": outputs}) as model:
        location, L = pm.Data("mean", centre, dims="entry"), pm.Data("L", root)
        z = pm.Normal("z", shape=root.shape[1])
        x = pm.Deterministic("x", location + L @ z, dims="entry")
        shift = check.array("b", b, (len(outputs),), outputs)
        mapped = pm.Deterministic("mapped", pt.dot(matrix, x) + shift, dims="output")
        loss = pm.Deterministic("loss", 0.5 * (mapped**2).sum())
        pm.Deterministic("gradient", pt.grad(loss, location), dims="entry")
        if not singular:
            pm.Deterministic("factor_gradient", pt.tril(pt.grad(loss, L)))
    return model
