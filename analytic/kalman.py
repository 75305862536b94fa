"""A linear state-space model: the Kalman filter and smoother.

    x₀ ~ N(initial_mean, initial_cov)      xₜ₊₁ ~ N(A xₜ, G Gᵀ)      yₜ ~ N(H xₜ, E Eᵀ)

`posterior` runs `formula` in square-root form. Given the readings so far, write the state as
m + F z, with z standard normal. The next reading, the next state and z are linear in the noise, z
and the shock. Rotating those three changes no law, and one rotation makes the map triangular:

    y′ − H A m     | E  H A F  H G |           | S  0   0 |   e
    x′ − A m    =  | 0   A F    G  | (...)  =  | K  F′  0 |   z′
    z              | 0    I     0  |           | C  J   N |   v

Row one: the reading fixes e = S⁻¹ (y′ − H A m), and adds log N(y′; H A m, S Sᵀ) to the evidence.
Row two is the filter: m′ = A m + K e, with factor F′. Row three is the smoother:
z = C e + J z′ + N v, where no later reading says anything about v. No covariance is subtracted
or inverted, so vague priors and singular noise need no special care. A model of many states gets
its evidence, means and variances sooner from `numerics.covariance_filter`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from .distributions import GaussianPath, GaussianTable, Normal, Posterior, Prediction
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .numerics.smoothing import Smoother, Solved
from .numerics.state_space import Filtered, System, factors, matrices, read_system


def formula(
    y: np.ndarray,
    transition_matrix: np.ndarray,
    process_cov: np.ndarray,
    observation_matrix: np.ndarray,
    noise_cov: np.ndarray,
    initial_mean: np.ndarray,
    initial_cov: np.ndarray,
) -> tuple:
    """Each state's mean and covariance, given all of y. NaN marks a missing reading."""
    A, Q = transition_matrix, process_cov
    mu, P, m, C = [initial_mean], [initial_cov], [], []
    for t, seen in enumerate(~np.isnan(y)):  # filter: update, then predict
        H, R = observation_matrix[seen], noise_cov[np.ix_(seen, seen)]
        K = P[t] @ H.T @ inv(H @ P[t] @ H.T + R)
        m.append(mu[t] + K @ (y[t, seen] - H @ mu[t]))
        C.append(P[t] - K @ H @ P[t])
        mu.append(A @ m[t])
        P.append(A @ C[t] @ A.T + Q)

    s, V = np.array(m), np.array(C)
    for t in reversed(range(len(y) - 1)):  # smooth
        J = C[t] @ A.T @ inv(P[t + 1])
        s[t] = m[t] + J @ (s[t + 1] - mu[t + 1])
        V[t] = C[t] + J @ (V[t + 1] - P[t + 1]) @ J.T
    return s, V


@observes("y")
def posterior(
    *,
    y: ArrayLike,
    transition_matrix: ArrayLike,
    process_cov: ArrayLike,
    observation_matrix: ArrayLike,
    noise_cov: ArrayLike,
    initial_mean: ArrayLike,
    initial_cov: ArrayLike,
) -> KalmanPosterior:
    """The law of `states`, shaped (time, state), given all of y. NaN marks a missing value.

    A matrix that varies is a 3-D stack, with one entry for each row of y, or for each of the
    moves between rows.
    """
    values, system = read_system(
        y, transition_matrix, process_cov, observation_matrix, noise_cov, initial_mean, initial_cov
    )
    varying = {
        "transition_matrix": np.ndim(transition_matrix) == 3,
        "process_cov": np.ndim(process_cov) == 3,
        "observation_matrix": np.ndim(observation_matrix) == 3,
        "noise_cov": np.ndim(noise_cov) == 3,
    }
    labels = check.row_labels(initial_mean), check.column_labels(y)
    return KalmanPosterior(system, values, varying, labels)


class Forecast(Prediction[GaussianTable]):
    """Future `states`; `latent` is H times them, and `noisy` is the future y."""

    def __init__(
        self, states: GaussianPath, latent: GaussianTable, noisy: Callable[[], GaussianTable]
    ) -> None:
        self.states = states
        super().__init__(latent, noisy)


class KalmanPosterior(Posterior):
    """`log_evidence` is None if a reading without noise repeats what is known: y has no density."""

    def __init__(
        self, system: System, y: Array, varying: dict[str, bool], labels: tuple[Labels, Labels]
    ) -> None:
        self._system, self._varying, self._labels = system, varying, labels
        self._solved = solved = Solved(system, y)
        super().__init__({"states": GaussianPath(solved)}, solved.log_evidence)

    @cached_property
    def filtered(self) -> Normal:
        """Each state's own law, given the readings up to and including its step."""
        return self._normals(slice(self._solved.shape[1]))

    @property
    def filtered_cov(self) -> Array:
        """(time, state, state)."""
        recursion = self._solved.recursion
        return (recursion.factors @ recursion.factors.mT)[recursion.slots]

    def one_step_ahead(self) -> Normal:
        """Each reading's own law, given those of earlier steps; shaped (time, series)."""
        return self._normals(slice(self._solved.shape[1], None))

    def _normals(self, entries: slice) -> Normal:
        moments = self._solved.moments[..., entries]
        return Normal(moments[:, 0], np.sqrt(moments[:, 1].clip(0)))

    def forecast(
        self,
        steps: int,
        *,
        transition_matrix: ArrayLike | None = None,
        process_cov: ArrayLike | None = None,
        observation_matrix: ArrayLike | None = None,
        noise_cov: ArrayLike | None = None,
    ) -> Forecast:
        """The filter, run on with nothing to read. A matrix that varied needs its future values."""
        if not isinstance(steps, int | np.integer) or steps < 1:
            raise ValueError(f"steps must be a whole number from 1 up, but is {steps!r}")
        now, (state, series) = self._system, self._labels
        p, k = now.H.shape[1:]

        def future(name: str, value: Any, old: Array, read: Callable, *form: Any) -> Array:
            if value is None and self._varying[name]:
                raise ValueError(f"{name} varies with time, so pass {name} for the steps ahead")
            return old if value is None else read(name, value, steps, *form)

        A = future("transition_matrix", transition_matrix, now.A, matrices, (k, k), state, state)
        G = future("process_cov", process_cov, now.G, factors, k, state)
        H = future("observation_matrix", observation_matrix, now.H, matrices, (p, k), series, state)
        E = future("noise_cov", noise_cov, now.E, factors, p, series)

        ahead = System(A, G, H[:1], E[:1], *self._solved.last).filter(
            np.full((steps + 1, p), np.nan)
        )
        recursion = ahead.recursion._replace(slots=ahead.recursion.slots[1:])
        later = Filtered(ahead.means[1:], ahead.corrections[1:], recursion, 0.0)
        states = GaussianPath(Smoother(later))
        mean = (H @ states.mean[..., None])[..., 0]
        var = np.sum((H @ recursion.factors[recursion.slots]) ** 2, axis=-1)
        latent = GaussianTable(mean, var, lambda: H @ states.factor.reshape(steps, k, -1))

        def noisy_factor() -> Array:
            return np.hstack([latent.factor, block_diag(*np.broadcast_to(E, (steps, p, p)))])

        noisy = GaussianTable(mean, var + np.sum(E**2, axis=-1), noisy_factor)
        return Forecast(states, latent, lambda: noisy)
