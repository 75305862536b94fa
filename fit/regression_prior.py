"""The prior of `fit regression`: flat in whatever the user leaves out, which is least squares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..analytic.conjugate import partly_flat
from ..analytic.numerics.linalg import reduce_rows, row_norms
from . import answer
from .caller import option
from .keywords import Options
from .table import listed, unused

#: With more coefficients than rows a flat prior has no posterior. Then this is a coefficient's
#: prior sd, in sds of the target for each sd of its column.
VAGUE = 100.0
#: Noise below this share of the target's sd is taken for none.
NO_NOISE = 1e-11
UNCOUPLED = "improper inverse gamma that leaves the noise to the residuals"


@dataclass(frozen=True)
class Problem:
    """Standardised data. A weight w stands for the coefficient start + size · w."""

    X: np.ndarray
    y: np.ndarray
    names: list[str]
    start: np.ndarray
    size: np.ndarray
    #: The target's sd.
    unit: float
    #: The rounding error in each column of X, and then in y.
    rounding: np.ndarray

    @cached_property
    def reduced(self) -> tuple[np.ndarray, np.ndarray]:
        """A few rows with the same sums of squares as X and y."""
        rows = reduce_rows(self.X, self.y, np.ones(len(self.y)))
        return rows[:, :-1], rows[:, -1]

    def least_squares(self) -> tuple[np.ndarray, float] | None:
        """The weights and the noise sd, which is NaN if no noise is left to measure."""
        n, p = self.X.shape
        if n < p:
            return None
        weights, _, squares = partly_flat.solve(*self.reduced, np.zeros(p), np.full(p, np.inf))
        noise = np.sqrt(squares / (n - p)) if n > p else 0.0
        floor = max(NO_NOISE, self.rounding @ np.abs(np.r_[weights, 1]))
        return weights, noise if noise > floor else np.nan


def choose(
    problem: Problem, noise: float, options: Options, notes: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords of the `partly_flat` twins, and the same priors in the data's units.

    `noise` is least squares' estimate of the standardised noise sd, or NaN.
    """
    (n, p), names, size = problem.X.shape, problem.names, problem.size
    given = [options.prior_mean, options.prior_sd, options.prior_shape, options.prior_scale]
    if options.reference_prior and (any(given) or options.noise_sd):
        raise ValueError(
            f"{option('reference_prior', True)} takes no other prior, and no {option('noise_sd')}"
        )
    keywords, of_noise, typical = _of_noise(problem, noise, options)
    reach = VAGUE * size * np.sqrt(np.mean(problem.y**2)) if n < p else np.inf
    mean, sd, priors = of_coefficients(problem, reach, "flat", options, notes)
    if options.reference_prior:
        priors = {"coefficients": answer.prior("flat", True)}
    if options.noise_sd is None and np.isfinite(sd).any():
        if not keywords:
            typical, shape, scale = _uncoupled(problem, mean, sd, noise)
            keywords = {"prior_shape": shape, "prior_scale": scale}
            law = answer.prior(UNCOUPLED, False, shape=shape, scale=scale * problem.unit**2)
            of_noise = dict.fromkeys(of_noise, law)
        at = answer.prior("fixed", False, "derived", value=typical * problem.unit)
        of_noise[unused("noise sd at which those sds hold", names)] = at
    return keywords | {"prior_mean": mean, "prior_sd": sd / typical}, priors | of_noise


def of_coefficients(
    problem: Problem, reach: Any, flat_law: str, options: Options, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """Standardised prior means and sds, and their description. `reach` is the default sd."""
    names, size = problem.names, problem.size
    means = answer.chosen(options.prior_mean, names, problem.start, "prior_mean")
    sds = answer.chosen(options.prior_sd, names, reach, "prior_sd")
    flat = np.isinf(sds[0])
    priors = answer.priors_by_name("normal", names, mean=means, sd=sds)
    priors |= {names[k]: answer.prior(flat_law, False) for k in np.flatnonzero(flat)}
    if idle := [names[k] for k in np.flatnonzero(flat & means[1])]:
        notes.append(
            f"{option('prior_mean')} has no effect on {listed(idle)} without {option('prior_sd')}."
        )
    return (means[0] - problem.start) / size, sds[0] / size, priors


def _uncoupled(
    problem: Problem, mean: np.ndarray, sd: np.ndarray, noise: float
) -> tuple[float, float, float]:
    """The noise sd, and the shape and scale of a prior that leaves it to the residuals alone.

    A conjugate prior measures the weights in noise sds, so it takes each weight's distance from its
    prior mean for one more residual. A wide prior would shrink the noise, and a misplaced one would
    inflate it. This shape takes back the degrees of freedom that the data spend on those weights,
    and this scale the squared distances.
    """
    (A, b), given = problem.reduced, np.isfinite(sd)
    for _ in range(100):
        weights, root = partly_flat.solve(A, b, mean, sd / noise)[:2]
        spent = np.sum(1 - (row_norms(root.factor) * noise / sd)[given] ** 2)
        spare = len(problem.y) - np.sum(~given) - spent
        at, noise = noise, float(np.linalg.norm(b - A @ weights) / np.sqrt(spare))
        if abs(noise / at - 1) < 1e-4:
            break
    return at, -max(spent, 0) / 2, -np.sum(((weights - mean) * at / sd) ** 2) / 2


def _of_noise(
    problem: Problem, noise: float, options: Options
) -> tuple[dict[str, Any], dict[str, Any], float]:
    """Its keywords, their description, and the noise sd at which the coefficients' sds hold."""
    (n, p), unit = problem.X.shape, problem.unit
    shape, scale = options.prior_shape, options.prior_scale
    if options.noise_sd is not None:
        if shape or scale:
            raise ValueError(
                f"{option('noise_sd')} fixes the noise, so it takes no {option('prior_shape')} or "
                f"{option('prior_scale')}"
            )
        known = {unused("noise", problem.names): answer.prior("known", True, sd=options.noise_sd)}
        return {"noise_sd": options.noise_sd / unit}, known, options.noise_sd / unit
    if not scale and n <= p:
        raise ValueError(
            f"{n} rows are too few to estimate {p} coefficients and the noise. Use fewer "
            f"{option('columns')}, or give {option('prior_sd')} with {option('noise_sd')} or "
            f"{option('prior_scale')}"
        )
    if not scale and np.isnan(noise):
        raise ValueError(
            "the columns give the target exactly, so there is no noise to estimate. If one of "
            f"them is derived from it, {option('ignore')} that one; or give {option('noise_sd')}"
        )
    name = unused("noise variance", problem.names)
    if not shape and not scale:
        return {}, {name: answer.prior("flat in its log", options.reference_prior)}, noise
    both, shape = shape and scale, shape or 1.0
    scale = scale / unit**2 if scale else shape * noise**2
    law = answer.prior("inverse gamma", both, "partly given", shape=shape, scale=scale * unit**2)
    return {"prior_shape": shape, "prior_scale": scale}, {name: law}, np.sqrt(scale / shape)


def twins(keywords: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The twins' name and keywords. A proper prior goes to the zoo's topic, which has evidence."""
    rest = dict(keywords)
    sd = rest.pop("prior_sd")
    if np.isfinite(sd).all() and "noise_sd" in rest:
        return "linear_regression", rest | {"prior_sd": sd * rest["noise_sd"]}
    if np.isfinite(sd).all() and rest.get("prior_shape", 0) > 0:
        return "regression_unknown_noise", rest | {"prior_cov": np.diag(sd**2)}
    return "partly_flat", keywords
