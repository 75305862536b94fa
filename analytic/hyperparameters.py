"""Choose hyperparameters by maximising the evidence, log p(y).

Each function takes the keywords of its topic. Values given for the hyperparameters are the first
start; `restarts` more come from the scales of the data, so units do not matter. Names in `fixed`
keep their values, and so does any zero.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import gaussian_process as process
from . import kalman as state_space
from . import linear_regression as regression
from . import sparse_gaussian_process as sparse
from .inputs import arrays as check
from .inputs.arrays import Array
from .kernels import Kernel, require_kernel
from .numerics import state_space as _state_space
from .numerics.additive import as_additive
from .numerics.covariance_filter import regress
from .numerics.linalg import LOG_2PI, reduce_rows, row_norms
from .numerics.matern import Series, as_markov
from .tuning import gp_evidence as _gp_evidence
from .tuning import kernel_parameters as _kernel_tuning
from .tuning.search import Optimum, Parameter, maximise

#: A sum of Matérn kernels is tuned by its filter above the first number of rows. Up to the second,
#: a dense solve takes the trials that the filter cannot.
LINEAR_FROM, DENSE_UP_TO = 300, 5_000


@dataclass(frozen=True)
class Tuned:
    """`chosen` holds keywords for the topic, and `posterior` is its answer with them.

    `at_limit` names the parameters that ran to the edge of the search: the data want them at
    zero or infinity. If `converged` is False, the evidence was still rising where it stopped.
    """

    chosen: dict[str, Any]
    posterior: Any
    converged: bool
    at_limit: tuple[str, ...]

    @property
    def log_evidence(self) -> float:
        return self.posterior.log_evidence


def linear_regression(
    *,
    X: ArrayLike,
    y: ArrayLike,
    noise_sd: ArrayLike | None = None,
    prior_sd: ArrayLike | None = None,
    prior_mean: ArrayLike = 0.0,
    X_new: ArrayLike | None = None,
    fixed: Collection[str] = (),
    restarts: int = 4,
    seed: int = 0,
) -> Tuned:
    """Choose `noise_sd` and `prior_sd`. An array keeps its proportions, and is scaled as one."""
    rows, targets = check.observations(X, y)
    (n, width), labels = rows.shape, check.column_labels(X)
    residual = targets - rows @ check.vector("prior_mean", prior_mean, width, labels)
    size, noise, noise_parameter = _sizes(X, residual, noise_sd)
    prior = check.sds("prior_sd", 1 if prior_sd is None else prior_sd, width, labels)
    # The evidence needs the rows only through this triangle, so a trial's cost is free of n.
    reduced = reduce_rows(rows, residual, 1 / noise)
    reach = np.sqrt(np.mean(rows**2, axis=0)) * prior
    reach = size / reach[reach > 0] if reach.any() else np.ones(1)
    prior_parameter = Parameter(
        "prior_sd", None if prior_sd is None else 1, reach.min() / 10, reach.max()
    )

    def evidence(factors: Array) -> float:
        weights = regression.weight_prior(width, None, 0.0, factors[1] * prior, None)
        update = weights.observe(reduced[:, :-1], reduced[:, -1], np.full(len(reduced), factors[0]))
        return update.log_evidence - (n - len(reduced)) * (np.log(factors[0]) + LOG_2PI / 2)

    optimum = maximise(evidence, [noise_parameter, prior_parameter], fixed, restarts, seed)
    chosen = {
        "noise_sd": _scaled(noise_sd, noise, optimum.values[0]),
        "prior_sd": _scaled(prior_sd, prior, optimum.values[1]),
    }
    given = {"X": X, "y": y, "prior_mean": prior_mean, "X_new": X_new}
    return _tuned(regression.posterior, given, chosen, optimum)


def gaussian_process(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    noise_sd: ArrayLike | None = None,
    prior_mean: process.Mean = 0.0,
    X_new: ArrayLike | None = None,
    X_inducing: ArrayLike | None = None,
    fixed: Collection[str] = (),
    restarts: int = 4,
    seed: int = 0,
) -> Tuned:
    """Choose `kernel`'s parameters and `noise_sd`; with X_inducing, by the sparse GP's bound."""
    rows, targets = check.observations(X, y)
    residual = targets - process.mean_at(prior_mean, rows)
    size, noise, noise_parameter = _sizes(X, residual, noise_sd)
    require_kernel(kernel).diag(rows)  # refuses length scales that do not fit the columns
    given: dict[str, Any] = {"X": X, "y": y, "prior_mean": prior_mean}
    topic: Callable[..., Any] = process.posterior
    in_order = None
    if X_inducing is not None:
        topic, given["X_inducing"] = sparse.posterior, X_inducing
    elif as_markov(kernel, rows.shape[1]) or (
        len(rows) > LINEAR_FROM and as_additive(kernel, rows, np.full(1, np.inf))
    ):
        in_order = np.array([rows[:, 0], residual, noise**2]).take(np.argsort(rows[:, 0]), axis=1)
    else:
        check.require_dense("X", len(rows))

    def choice(values: Array) -> dict[str, Any]:
        tried = _kernel_tuning.rebuild(kernel, iter(values))
        return {"kernel": tried, "noise_sd": _scaled(noise_sd, noise, values[-1])}

    def evidence(values: Array) -> float | tuple[float, Array]:
        if X_inducing is not None:
            return topic(**given, **choice(values)).log_evidence
        tried = _kernel_tuning.rebuild(kernel, iter(values))
        if in_order is not None:
            series = Series(in_order[0], in_order[1], values[-1] ** 2 * in_order[2])
            if markov := as_markov(tried, 1) or as_additive(tried, rows, series.noise_var):
                return markov.log_evidence(series)
            if len(rows) > DENSE_UP_TO:
                raise ValueError("noise_sd is too small, or a cycle too sharp, for so many rows")
        return _gp_evidence.evidence(tried, rows, residual, (values[-1] * noise) ** 2)

    parameters = [*_kernel_tuning.parameters_of(kernel, rows, size), noise_parameter]
    optimum = maximise(evidence, parameters, fixed, restarts, seed)
    return _tuned(topic, given | {"X_new": X_new}, choice(optimum.values), optimum)


def kalman(
    *,
    y: ArrayLike,
    transition_matrix: ArrayLike,
    observation_matrix: ArrayLike,
    initial_mean: ArrayLike,
    initial_cov: ArrayLike,
    process_cov: ArrayLike | None = None,
    noise_cov: ArrayLike | None = None,
    fixed: Collection[str] = (),
    restarts: int = 4,
    seed: int = 0,
) -> Tuned:
    """Choose each variance in `process_cov` and `noise_cov`. Their correlations stay as given."""
    covs = {"process_cov": process_cov, "noise_cov": noise_cov}
    given: dict[str, Any] = {
        "y": y,
        "transition_matrix": transition_matrix,
        "observation_matrix": observation_matrix,
        "initial_mean": initial_mean,
        "initial_cov": initial_cov,
    }
    shapes = {name: 1.0 if cov is None else cov for name, cov in covs.items()}
    values, system = _state_space.read_system(**given, **shapes)
    parameters, k = [], len(system.initial_mean)
    for name, F, sizes in zip(covs, (system.G, system.E), system.step_sizes(values), strict=True):
        for i, sd in enumerate(row_norms(np.hstack(list(F))) / len(F) ** 0.5):
            start, unit = None if covs[name] is None else float(sd > 0), sizes[i] / (sd or 1)
            parameters.append(Parameter(f"{name}[{i}]", start, unit / 30, unit))

    def scaled(factors: Array) -> _state_space.System:
        return replace(system, G=system.G * factors[:k, None], E=system.E * factors[k:, None])

    def evidence(factors: Array) -> float:
        tried = scaled(factors)
        found = (regress(tried, values) or tried.filter(values)).log_evidence
        if found is None:
            raise ValueError("y has no density with this noise_cov, so it has no evidence")
        return found

    optimum = maximise(evidence, parameters, fixed, restarts, seed)
    best = scaled(optimum.values)
    chosen = {
        name: (F @ F.mT)[slice(None) if np.ndim(shapes[name]) == 3 else 0]
        for name, F in zip(covs, (best.G, best.E), strict=True)
    }
    return _tuned(state_space.posterior, given, chosen, optimum)


def _sizes(X: Any, residual: Array, noise_sd: ArrayLike | None) -> tuple[float, Array, Parameter]:
    """The size of what is to be explained, each row's noise, and a factor on that noise."""
    if not residual.any():
        raise ValueError("y is empty or equals its prior mean, so the evidence has no maximum")
    noise = check.row_noise(1 if noise_sd is None else noise_sd, X, len(residual))
    size = float(np.sqrt(np.mean(residual**2)))
    unit = (np.std(residual) or size) / check.positive("noise_sd", noise).mean()
    return size, noise, Parameter("noise_sd", None if noise_sd is None else 1, unit / 30, unit)


def _scaled(given: ArrayLike | None, values: Array, factor: float) -> Array | float:
    return factor * values if np.ndim(given) else float(factor * values[0])  # type: ignore[arg-type]


def _tuned(
    topic: Callable, given: dict[str, Any], chosen: dict[str, Any], optimum: Optimum
) -> Tuned:
    return Tuned(chosen, topic(**given, **chosen), optimum.converged, optimum.at_limit)
