"""Where to look next for a function's maximum, by expected improvement.

    f ~ GP(prior_mean, kernel)        y ~ N(f(X), noise_sd²)        gain = f(X_new) − best

The expected improvement E[max(gain, 0)] is large where the mean is high, or where little is known.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.linalg import solve
from numpy.typing import ArrayLike
from scipy.special import erfcx, ndtr

from . import gaussian_process
from .distributions import Posterior
from .distributions.gaussian import Deferred
from .distributions.observed import observes
from .gaussian_process import Mean, ProcessPosterior
from .inputs import arrays as check
from .inputs.arrays import Array
from .kernels import Kernel
from .numerics.linalg import LOG_2PI


def formula(
    X: np.ndarray,
    y: np.ndarray,
    kernel: Callable,
    noise_sd: np.ndarray | float,
    prior_mean: float,
    X_new: np.ndarray,
    best: float,
) -> tuple:
    """The mean and covariance of the gain at X_new, and each row's expected improvement."""
    G = kernel(X, X) + noise_sd**2 * np.eye(len(y))
    K_new = kernel(X, X_new)
    d = prior_mean + K_new.T @ solve(G, y - prior_mean) - best
    S = kernel(X_new, X_new) - K_new.T @ solve(G, K_new)
    s = np.sqrt(np.diag(S))
    u = d / s
    return d, S, d * ndtr(u) + s * np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi)


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    noise_sd: ArrayLike,
    X_new: ArrayLike,
    prior_mean: Mean = 0.0,
    best: float | None = None,
) -> ImprovementPosterior:
    """The law of `gain` at the candidates X_new, over `best` (by default, the largest y)."""
    if X_new is None or not np.size(X_new):
        raise ValueError("X_new must hold at least one candidate")
    process = gaussian_process.posterior(
        X=X, y=y, kernel=kernel, noise_sd=noise_sd, prior_mean=prior_mean, X_new=X_new
    )
    if best is None and not np.size(y):
        raise ValueError("best is needed when y is empty")
    level = check.numbers("y", y).max() if best is None else best
    return ImprovementPosterior(process, check.scalar("best", level))


class ImprovementPosterior(Posterior):
    """`choice` is the row of X_new with the largest expected improvement."""

    def __init__(self, process: ProcessPosterior, best: float) -> None:
        f = process["f_new"]
        gain = Deferred(f.mean - best, f.var, cov=lambda: f.cov, labels=f.labels)
        gain.rounding = f.rounding
        self.best, self.predict = best, process.predict
        self.log_expected_improvement = log_expected_improvement(gain.mean, gain.sd)
        self.expected_improvement = np.exp(self.log_expected_improvement)
        self.choice = int(self.log_expected_improvement.argmax())
        self._process = process
        super().__init__({"gain": gain}, process.log_evidence)

    @property
    def evidence_rounding(self) -> float:
        return self._process.evidence_rounding


def log_expected_improvement(mean: Array, sd: Array) -> Array:
    """log E[max(N(mean, sd²), 0)]. The log still ranks candidates whose improvement underflows."""
    with np.errstate(all="ignore"):
        u = mean / sd
        log_phi = -0.5 * (u**2 + LOG_2PI)
        direct = np.log(mean * ndtr(u) + sd * np.exp(log_phi))
        # Below zero the two terms cancel, so φ is taken out; far below, a series takes over.
        rest = np.where(
            u > -200,
            1 + u * np.sqrt(np.pi / 2) * erfcx(-u / np.sqrt(2)),
            (1 - 3 / u**2 + 15 / u**4) / u**2,
        )
        spread = np.where(u > 0, direct, np.log(sd) + log_phi + np.log(rest))
        return np.where(sd > 0, spread, np.log(mean.clip(0)))


class Search(NamedTuple):
    """All readings, the starting ones first, and what each new one was expected to gain."""

    X: Array
    y: Array
    expected_improvement: Array


def maximise(
    function: Callable[[Array], float],
    *,
    X: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    noise_sd: float,
    X_new: ArrayLike,
    steps: int,
    prior_mean: Mean = 0.0,
) -> Search:
    """Up to `steps` times, call `function` on the most promising row of X_new.

    Without noise a second reading says nothing, so the search ends if no candidate can gain.
    """
    if not isinstance(steps, int | np.integer) or steps < 0:
        raise ValueError(f"steps must be a whole number from 0 up, but is {steps!r}")
    inputs, targets = check.observations(X, y)
    if not len(targets):
        raise ValueError("y must hold at least one reading to start from")
    candidates = check.matrix("X_new", X_new, inputs.shape[1], check.column_labels(X))
    noise_sd, hopes = check.scalar("noise_sd", noise_sd), []
    for _ in range(steps):
        now = posterior(
            X=inputs,
            y=targets,
            kernel=kernel,
            noise_sd=noise_sd,
            X_new=candidates,
            prior_mean=prior_mean,
        )
        if now.log_expected_improvement[now.choice] == -np.inf:
            break
        value = check.scalar("function's value", function(candidates[now.choice].copy()))
        inputs, targets = np.vstack([inputs, candidates[now.choice]]), np.append(targets, value)
        hopes.append(now.expected_improvement[now.choice])
    return Search(inputs, targets, np.array(hopes))
