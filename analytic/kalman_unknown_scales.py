"""A level that wanders, with an optional slope and season, and shocks of unknown sizes.

    level′ = level + slope + shock        slope′ = slope + shock
    any `period` seasons in a row sum to a shock        y = level + season + noise

Given the sds s of the shocks and the noise, this is the model of `kalman`. Its filter predicts
each reading as N(H m, S), and the product of those densities is p(y | s). Quadrature over s gives

    p(y) = ∫ p(y | s) p(s) ds        p(states | y) = ∫ p(states | s, y) p(s | y) ds
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .distributions import Entrywise, NormalMixture, Prediction
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array
from .numerics.state_space import read_series
from .numerics.structural import Structure
from .scales import Scales, ScalesPosterior, half_normal, integrate, prediction
from .scales.integral import COMPONENTS


def formula(
    y: np.ndarray,
    level_scale: float,
    noise_scale: float,
    initial_mean: float,
    initial_sd: float,
    slope_scale: float | None = None,
    season_scale: float | None = None,
    period: int | None = None,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The means of the variances and of the last state, and the log evidence, on a plain grid."""
    priors = [s for s in (level_scale, slope_scale, season_scale, noise_scale) if s]
    count = int(200_000 ** (1 / len(priors)))
    z = np.stack(np.meshgrid(*[(np.arange(count) + 0.5) * 5 / count] * len(priors)), axis=-1)
    z = z.reshape(-1, len(priors))
    sds, log_joint = z * priors, np.sum(np.log(10 / count / np.sqrt(2 * np.pi)) - z**2 / 2, axis=1)

    # The state is the level, the slope, and the season now and at the next period − 2 steps.
    trend = 2 if slope_scale else 1
    k = trend + (period or 1) - 1
    A, H, shocked = np.eye(k), np.eye(k)[0], [*range(trend), k - 1][: len(priors) - 1]
    A[0, :trend] = 1
    if period:
        A[trend:, trend:] = np.eye(period - 1, k=1)
        A[-1, trend:], H[trend] = -1, 1

    # One Kalman filter for each point of the grid.
    m = np.tile(initial_mean * np.eye(k)[0], (len(sds), 1))
    P = np.tile(initial_sd**2 * np.eye(k), (len(sds), 1, 1))
    for t, reading in enumerate(y):
        if t:
            m, P = m @ A.T, A @ P @ A.T
            P[:, shocked, shocked] += sds[:, :-1] ** 2
        if not np.isnan(reading):
            surprise, S = reading - m @ H, P @ H @ H + sds[:, -1] ** 2
            K = P @ H / S[:, None]
            m, P = m + K * surprise[:, None], P - K[:, :, None] * (P @ H)[:, None]
            log_joint -= (surprise**2 / S + np.log(2 * np.pi * S)) / 2
    log_evidence = np.logaddexp.reduce(log_joint)
    weights = np.exp(log_joint - log_evidence)
    return weights @ sds**2, weights @ m[:, : len(priors) - 1], log_evidence


#: Evaluations of the evidence are limited to about this many of the filter's multiplications.
WORK = 4e9
#: The smoother holds steps × states² numbers.
MAX_VALUES = 2e7


@observes("y")
def posterior(
    *,
    y: ArrayLike,
    level_scale: float,
    noise_scale: float,
    initial_mean: float,
    initial_sd: float,
    slope_scale: float | None = None,
    season_scale: float | None = None,
    period: int | None = None,
) -> SeriesScalesPosterior:
    """The laws of `level_sd`, `slope_sd`, `season_sd`, `noise_sd`, and of `states` as (time, part).

    Each sd has a half-normal prior of the given scale; a part without one is left out. The first
    level has the prior N(initial_mean, initial_sd²), and the first slope and seasons have
    N(0, initial_sd²). NaN marks a missing reading.
    """
    values = read_series(y)
    if values.shape[1] != 1:
        raise ValueError(f"y must be one series, but has shape {values.shape}")
    if (period is None) != (season_scale is None):
        raise ValueError("give both period and season_scale, or neither")
    if period is not None and not (isinstance(period, int | np.integer) and period >= 2):
        raise ValueError(f"period must be a whole number from 2 up, but is {period!r}")
    size = len(values) * ((slope_scale is not None) + int(period or 1)) ** 2
    if size > MAX_VALUES:
        raise ValueError(
            f"y is too long for this period: steps × states² is over {MAX_VALUES:,.0f}"
        )
    given = {"level": level_scale, "slope": slope_scale, "season": season_scale}
    parts = {part: s for part, s in given.items() if s is not None or part == "level"}
    every: dict = parts | {"noise": noise_scale}
    priors = {f"{part}_sd": half_normal(f"{part}_scale", s) for part, s in every.items()}
    structure = Structure(
        values[:, 0],
        slope_scale is not None,
        int(period or 1),
        check.scalar("initial_mean", initial_mean) * np.eye(len(parts))[0],
        np.full(len(parts), check.positive_scalar("initial_sd", initial_sd)),
    )
    scales = integrate(
        structure.log_evidence,
        priors,
        vectorised=True,
        max_evaluations=int(np.clip(WORK / (size + 20 * len(values)), 2_000, 1_000_000)),
    )
    return SeriesScalesPosterior(structure, scales)


@dataclass(frozen=True, eq=False)
class Averaged:
    """The laws that are Gaussian given the sds, mixed over a few `nodes`: a row of sds each."""

    structure: Structure
    nodes: Array
    weights: Array

    def states(self) -> NormalMixture:
        means, sds = np.empty((2, len(self.nodes), *self.structure.shape))
        for j, node in enumerate(self.nodes):
            means[j], sds[j] = self.structure.smoothed(node)
        return NormalMixture(self.weights, means, sds)

    def one_step_ahead(self) -> Prediction[Entrywise]:
        """Each reading, given the earlier ones. The weights are those of the whole series."""
        return self._predicted(0, len(self.structure.y))

    def forecast(self, steps: int) -> Prediction[Entrywise]:
        if not isinstance(steps, int | np.integer) or steps < 1:
            raise ValueError(f"steps must be a whole number from 1 up, but is {steps!r}")
        return self._predicted(len(self.structure.y), steps)

    def _predicted(self, first: int, count: int) -> Prediction[Entrywise]:
        means, sds = np.empty((2, len(self.nodes), count))
        for j, node in enumerate(self.nodes):
            means[j], sds[j] = self.structure.predicted(node, first, count)
        return prediction(self.weights, means, sds, self.nodes[:, -1])


class SeriesScalesPosterior(ScalesPosterior):
    """`parts` names the columns of `states`. Each of the `components` costs one smoother's run."""

    def __init__(self, structure: Structure, scales: Scales, components: int = COMPONENTS) -> None:
        self.parts, self._averaged = structure.parts, Averaged(structure, *scales.rule(components))
        states = Entrywise(self._averaged.states, structure.shape)
        super().__init__(scales, {"states": (states, structure)})

    def forecast(self, steps: int) -> Prediction[Entrywise]:
        """At each step ahead, `latent` is level plus season, and `noisy` is the reading."""
        return self._averaged.forecast(steps)
