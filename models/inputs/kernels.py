"""A checked `pm.gp` prior, without the rounding that PyMC builds in."""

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


def kernel(value: Any, columns: int) -> Any:
    if not isinstance(value, pm.gp.cov.BaseCovariance):
        raise ValueError(
            f"kernel must be a pm.gp.cov object, but is a {type(value).__name__}. "
            "Each twin takes its own: twinbayes.analytic.kernels are for the closed form."
        )
    if getattr(value, "input_dim", columns) != columns:
        raise ValueError(f"kernel has input_dim {value.input_dim}, but X has {columns} columns")
    return _exact_distances(value)


def mean(value: Any, points: Array) -> Any:
    """A number, or a function of PyTensor's rows. The user's own may take only NumPy's."""
    if not callable(value):
        return check.array("prior_mean", value, ())
    if isinstance(value, pm.gp.mean.Mean):
        return value

    def at(rows: Array) -> Array:
        return check.array("prior_mean", _evaluate("prior_mean", value(rows)), (len(rows),))

    at(points)
    return pytensor.wrap_py([pt.dmatrix], [pt.dvector], lambda *given: [given[-1][0][:1]])(at)


def is_random(kernel: Any) -> bool:
    return _is_random(kernel(np.zeros((1, getattr(kernel, "input_dim", 1)))))


def prior_cov(kernel: Any, points: Array) -> Array:
    if len(points) > MAX_POINTS:
        raise ValueError(
            f"X and X_new are too large: they have {len(points):,} distinct rows, and time and "
            f"memory limit the sampled GP to {MAX_POINTS:,}"
        )
    return check.covariance("kernel", _evaluate("kernel", kernel(points)), len(points))


def inducing_cov(kernel: Any, X_inducing: Array, X_new: Array | None) -> Array:
    """The prior covariance at the inducing inputs, followed by the new ones."""
    points = X_inducing if X_new is None else np.vstack([X_inducing, X_new])
    if not len(X_inducing) or not (cov := prior_cov(kernel, points))[: len(X_inducing)].any():
        raise ValueError("X_inducing needs a row at which the kernel has some variance")
    return cov


def has_finite_rank(kernel: Any) -> bool:
    """Whether its matrices are singular in fact, and not just to rounding."""
    if isinstance(kernel, pm.gp.cov.Combination):
        return all(map(has_finite_rank, kernel._factor_list))
    finite = pm.gp.cov.Linear | pm.gp.cov.Constant | pm.gp.cov.Cosine
    return isinstance(kernel, finite) or not isinstance(kernel, pm.gp.cov.BaseCovariance)


def prior_means(prior_mean: Any, points: Array) -> Array:
    values = prior_mean(pt.as_tensor(points)) if callable(prior_mean) else prior_mean
    return check.array("prior_mean", _evaluate("prior_mean", values), (len(points),))


def _is_random(value: Any) -> bool:
    return any(v.owner and hasattr(v.owner.op, "ndim_supp") for v in ancestors([value]))


def _evaluate(name: str, value: Any) -> Array:
    if not isinstance(value, pt.TensorVariable):
        return value
    if _is_random(value):
        raise ValueError(
            f"{name} depends on a random variable, which only the textbook model allows: it needs "
            f"noise_sd above 0, and at most {MAX_POINTS:,} rows"
        )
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
        scales = clone.ls * np.ones(clone.n_dims)
        if not _is_random(scales) and (_evaluate("kernel", scales) <= 0).any():
            raise ValueError("kernel has a length scale that is not positive")

        def square_dist(a: Any, b: Any) -> Any:
            b = a if b is None else b
            return sum(((a[:, k, None] - b[:, k]) / scales[k]) ** 2 for k in range(clone.n_dims))

        clone.square_dist, clone._sqrt = square_dist, pt.sqrt
    return clone


def cross_cov(kernel: Any, points: Array, others: Array) -> tuple[Array, Array]:
    """The covariances of `points` with `others`, and their own variances, in linear memory."""
    cross, own = kernel(points, others), kernel(points, diag=True)
    return _evaluate("kernel", cross), _evaluate("kernel", own)
