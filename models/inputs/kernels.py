"""Evaluate a `pm.gp` prior at fixed inputs, without the rounding that PyMC builds in."""

import copy
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from . import arrays as check
from .arrays import Array

MAX_POINTS = 5_000


def prior_cov(kernel: Any, points: Array) -> Array:
    if not isinstance(kernel, pm.gp.cov.BaseCovariance):
        raise ValueError(
            f"kernel must be a pm.gp.cov object, but is a {type(kernel).__name__}. "
            "Each twin takes its own: twinbayes.analytic.kernels are for the closed form."
        )
    if getattr(kernel, "input_dim", points.shape[1]) != points.shape[1]:
        raise ValueError(
            f"kernel has input_dim {kernel.input_dim}, but X has {points.shape[1]} columns"
        )
    if len(points) > MAX_POINTS:
        raise ValueError(
            f"X and X_new are too large: they have {len(points):,} distinct rows, and time and "
            f"memory limit the sampled GP to {MAX_POINTS:,}"
        )
    cov = _evaluate("kernel", _exact_distances(kernel)(points))
    return check.covariance("kernel", cov, len(points))


def has_finite_rank(kernel: Any) -> bool:
    """Whether its matrices are singular in fact, and not just to rounding."""
    if isinstance(kernel, pm.gp.cov.Combination):
        return all(map(has_finite_rank, kernel._factor_list))
    finite = pm.gp.cov.Linear | pm.gp.cov.Constant | pm.gp.cov.Cosine
    return isinstance(kernel, finite) or not isinstance(kernel, pm.gp.cov.BaseCovariance)


def prior_means(prior_mean: Any, points: Array) -> Array:
    if not callable(prior_mean):
        return np.full(len(points), check.array("prior_mean", prior_mean, ()))
    return check.array("prior_mean", _evaluate("prior_mean", prior_mean(points)), (len(points),))


def _evaluate(name: str, value: Any) -> Array:
    if not isinstance(value, pt.TensorVariable):
        return value
    if any(v.owner and hasattr(v.owner.op, "ndim_supp") for v in ancestors([value])):
        raise ValueError(f"{name} depends on a random variable; its parameters must be numbers")
    return pytensor.function([], value, mode=pytensor.Mode("py", None))()


def _exact_distances(kernel: Any) -> Any:
    """A copy of the kernel that subtracts inputs before it squares them, and adds nothing.

    PyMC expands |a − b|², which cancels for inputs such as years. It also adds 1e-12 under the
    square root, which takes 1e-6 off the diagonal of a Matérn 1/2.
    """
    if isinstance(kernel, list):
        return [_exact_distances(part) for part in kernel]
    if not isinstance(kernel, pm.gp.cov.BaseCovariance):
        return kernel
    clone = copy.copy(kernel)
    vars(clone).update({key: _exact_distances(part) for key, part in vars(kernel).items()})
    if isinstance(clone, pm.gp.cov.Stationary):
        scales = _evaluate("kernel", clone.ls) * np.ones(clone.n_dims)
        if (scales <= 0).any():
            raise ValueError("kernel has a length scale that is not positive")

        def square_dist(a: Any, b: Any) -> Any:
            b = a if b is None else b
            return sum(((a[:, k, None] - b[:, k]) / s) ** 2 for k, s in enumerate(scales))

        clone.square_dist, clone._sqrt = square_dist, pt.sqrt
    return clone


def cross_cov(kernel: Any, points: Array, others: Array) -> tuple[Array, Array]:
    """The covariances of `points` with `others`, and their own variances, in linear memory."""
    exact = _exact_distances(kernel)
    return _evaluate("kernel", exact(points, others)), _evaluate("kernel", exact(points, diag=True))
