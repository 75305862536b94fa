"""A Gaussian process summarised by its values at a few inducing inputs.

    f_inducing ~ GP(prior_mean, kernel) at X_inducing
    y          : exp E[log Normal(y | f(X), noise_sd) | f_inducing]
    f_new      ~ the GP, given f_inducing

Averaging the log likelihood over the rest of the function gives the optimal variational law as
an ordinary posterior, whose evidence is the bound. NUTS moves in the prior's whitened basis.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from .evidence import normalised
from .fast.gaussian import EPS, observe_linear, square_root
from .inputs import arrays as check
from .inputs.kernels import cross_cov, prior_cov, prior_means


def build_model(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: pm.gp.cov.BaseCovariance,
    noise_sd: ArrayLike,
    X_inducing: ArrayLike,
    prior_mean: Any = 0.0,
    X_new: ArrayLike | None = None,
) -> pm.Model:
    inputs, targets, noise = check.data(X, y, noise_sd)
    if not noise.all():
        raise ValueError("noise_sd must be positive")
    Z = check.table("X_inducing", X_inducing, like=X)
    points = Z if X_new is None else np.vstack([Z, check.table("X_new", X_new, like=X)])
    if not len(Z) or not (cov := prior_cov(kernel, points))[: len(Z)].any():
        raise ValueError("X_inducing needs a row at which the kernel has some variance")

    # Turn the basis so that the inducing values depend on its first m functions alone.
    root = square_root(cov)
    shapes, sds, turn = np.linalg.svd(root[: len(Z)])
    m = int(np.sum(sds**2 > len(Z) * EPS * sds[0] ** 2))
    cross, prior_var = cross_cov(kernel, inputs, Z)
    design = cross @ shapes[:, :m] / sds[:m]
    unexplained = (prior_var - np.sum(design**2, axis=1)).clip(0)

    with pm.Model(coords={"inducing": check.rows(X_inducing)}) as model:
        z = pm.Normal("z", shape=root.shape[1])
        observe_linear("y", design, z[:m], targets - prior_means(prior_mean, inputs), noise)
        normalised(pm.Potential("unexplained", pt.as_tensor(-0.5 * np.sum(unexplained / noise**2))))
        f = prior_means(prior_mean, points) + pt.dot(root @ turn.T, z)
        pm.Deterministic("f_inducing", f[: len(Z)], dims="inducing")
        if X_new is not None:
            model.add_coord("new", check.rows(X_new))
            pm.Deterministic("f_new", f[len(Z) :], dims="new")
    return model
