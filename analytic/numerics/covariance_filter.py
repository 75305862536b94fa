"""The Kalman filter on covariances, for many states and a transition that is mostly zeros.

A step of the square-root filter costs k³ for k states. Skipping the zeros of a trend and a season
makes this one's k². It subtracts covariances, so it keeps a vague prior out of them: the first
state is m + F β, and the filter runs as if β were known. The surprises are linear in β, which a
regression then finds (de Jong's method). Where rounding could still reach the ninth digit, each
answer is None, and the square-root filter gives it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from ..inputs.arrays import Array
from .linalg import EPS, LOG_2PI, Root, reduce_rows
from .state_space import System

#: With fewer states, the square-root filter is as quick.
FEWEST_STATES = 5
#: The most that a reading's variance may exceed its noise's, and that a regression may cancel.
MOST_LOSS = 1e6


@dataclass(frozen=True, eq=False)
class Regressed:
    system: System
    y: Array
    #: The first state's mean given all of y, beside a factor of its covariance.
    first: Array
    #: The last state's covariance if β were known, and then its mean and its factor from β.
    final: Array
    log_evidence: float
    #: The largest variance of a reading, over its noise's.
    loss: float

    def last(self) -> tuple[Array, Array]:
        k = len(self.final)
        P = (self.final[:, :k] + self.final[:, :k].T) / 2
        sd = np.sqrt(np.abs(P.diagonal()))
        own = Root.of_cov(P, scale=np.maximum(sd, np.abs(self.system.A[0]) @ sd)).factor
        return self.final[:, k], np.linalg.qr(np.hstack([own, self.final[:, k + 1 :]]).T, "r").T

    def means(self) -> Array:
        return self._smooth(self.first[:, :1], False)[0]

    def variances(self) -> Array | None:
        _, found, before = self._smooth(self.first, True)
        return found if (EPS * self.loss * before <= 1e-9 * found).all() else None

    def _smooth(self, start: Array, spreads: bool) -> tuple[Array, Array, Array]:
        from .covariance_passes import backward

        system, y, k = self.system, self.y, len(start)
        kept = np.empty((len(y), k, k + start.shape[1]))
        gains = np.empty((*y.shape, k + start.shape[1]))
        spread = _forward(system, y, start, kept, gains)[1]
        transposed = _entries(system.A[0].T)
        return backward(*transposed, np.ascontiguousarray(system.H), kept, gains, spread, spreads)


def regress(system: System, y: Array) -> Regressed | None:
    k, noise, seen = len(system.initial_mean), system.E[0] @ system.E[0].T, ~np.isnan(y)
    if k < FEWEST_STATES or max(map(len, (system.A, system.G, system.E))) > 1:
        return None
    if not (np.count_nonzero(noise) == len(noise) and noise.diagonal().all() and seen.any()):
        return None
    if np.count_nonzero(system.A) > 3 * k and seen.all():  # the square-root filter will settle
        return None
    F = system.initial_factor
    surprises = np.empty((*y.shape, k + 1))
    start = np.column_stack([system.initial_mean, F])
    loss, spread, final = _forward(system, y, start, np.empty((0, 0, 0)), surprises)
    rows, spread = surprises[seen], spread[seen]
    if not (loss < MOST_LOSS and np.abs(rows).max() < 1e100):
        return None
    data = reduce_rows(rows[:, 1:], -rows[:, 0], spread**-0.5)
    R = np.linalg.qr(np.vstack([data, np.eye(k, k + 1)]), mode="r")
    pivots = np.abs(R.diagonal())
    if (np.linalg.norm(R, axis=0) > MOST_LOSS * np.maximum(pivots, 1)).any():
        return None
    both = np.vstack([start, final[:, k:]])
    both[:, 1:] = solve_triangular(R[:k, :k], both[:, 1:].T, trans=1, check_finite=False).T
    both[:, 0] += both[:, 1:] @ R[:k, k]
    final[:, k:] = both[k:]
    total = pivots[k] ** 2 + 2 * np.log(pivots[:k]).sum() + np.sum(np.log(spread) + LOG_2PI)
    return Regressed(system, y, both[:k], final, -0.5 * float(total), loss)


def _forward(
    system: System, y: Array, start: Array, kept: Array, gains: Array
) -> tuple[float, Array, Array]:
    from .covariance_passes import forward

    Q, noise = system.G[0] @ system.G[0].T, np.sum(system.E[0] ** 2, axis=1)
    P, spread = np.hstack([np.zeros(Q.shape), start]), np.full(y.shape, np.inf)
    y, H, P = map(np.ascontiguousarray, (y, system.H, P))
    loss, final = forward(y, *_entries(system.A[0]), Q, H, noise, P, kept, gains, spread)
    return loss, spread, final


def _entries(A: Array) -> tuple[np.ndarray, np.ndarray, Array]:
    """The rows, columns and values of those that are not zero, and of one in each empty row."""
    listed = A != 0
    listed[~listed.any(axis=1), 0] = True
    rows, columns = np.nonzero(listed)
    return rows.astype(np.uint64), columns.astype(np.uint64), A[listed]
