"""The Kalman filter on covariances, for many states and a transition that is mostly zeros.

A step of the square-root filter costs k³ for k states. Skipping the zeros of a trend and a season
makes this one's k². It subtracts covariances, so it keeps a vague prior out of them: the first
state is m + F β, and the filter runs as if β were known. The surprises are linear in β, which a
regression then finds (de Jong's method). Where rounding could still reach the ninth digit, each
answer is None, and the square-root filter gives it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..inputs.arrays import Array
from .linalg import EPS, LOG_2PI, Root, reduce_rows
from .state_space import System

#: With fewer states, the square-root filter is as quick.
FEWEST_STATES = 5
#: The most that a reading's variance may exceed its noise's, and that a regression may cancel.
MOST_LOSS = 1e6
_NONE = np.empty((0, 0, 0))


class Run(NamedTuple):
    """A forward pass. `P` is the last step's, and the rest are as `covariance_passes` says."""

    loss: float
    P: Array
    gains: Array
    spread: Array


class Model:
    def __init__(self, system: System) -> None:
        self.system, self.k, self.H = system, len(system.A[0]), np.ascontiguousarray(system.H)
        self._A, self._Q = _entries(system.A[0]), system.G[0] @ system.G[0].T
        self.noise = np.sum(system.E[0] ** 2, axis=1)
        start = [np.zeros(self._Q.shape), system.initial_mean[:, None], system.initial_factor]
        self.start = np.ascontiguousarray(np.hstack(start))

    def run(
        self, y: Array, P: Array, first: int = 0, kept: Array = _NONE, moments: Array = _NONE
    ) -> Run:
        """From P at step `first`, which is y's first row. The whole gains are kept with `kept`."""
        from .covariance_passes import forward

        gains = np.zeros((*y.shape, P.shape[1] - (0 if len(kept) else self.k)))
        H, spread = self.H[first:] if len(self.H) > 1 else self.H, np.full(y.shape, np.inf)
        given = np.ascontiguousarray(y), *self._A, self._Q, H, self.noise, P.copy()
        loss, last = forward(*given, kept, moments, gains, spread)
        return Run(loss, last, gains, spread)

    def resume(self, y: Array, head: int, P: Array, moments: Array = _NONE) -> Run | None:
        """The steps after the first `head`, from the covariance and mean that those leave."""
        rest = y[head - 1 :].copy()
        rest[0] = np.nan
        run = self.run(rest, P, head - 1, moments=moments)
        return run if run.loss < MOST_LOSS and np.abs(run.P).max() < 1e100 else None

    def regress(self, run: Run) -> tuple[float, Array] | None:
        """The log evidence; and T, such that [m, B] T is the mean and factor once β is learnt."""
        k, seen = self.k, run.spread < np.inf
        rows, spread = run.gains[..., -k - 1 :][seen], run.spread[seen]
        if not (run.loss < MOST_LOSS and np.abs(rows).max() < 1e100):
            return None
        data = reduce_rows(rows[:, 1:], -rows[:, 0], spread**-0.5)
        R = np.linalg.qr(np.vstack([data, np.eye(k, k + 1)]), mode="r")
        pivots = np.abs(R.diagonal())
        if (np.linalg.norm(R, axis=0) > MOST_LOSS * np.maximum(pivots, 1)).any():
            return None
        T = np.eye(k + 1)
        T[1:, 1:] = lapack.dtrtri(R[:k, :k])[0]
        T[1:, 0] = T[1:, 1:] @ R[:k, k]
        total = pivots[k] ** 2 + 2 * np.log(pivots[:k]).sum() + np.sum(np.log(spread) + LOG_2PI)
        return -0.5 * float(total), T


@dataclass(frozen=True, eq=False)
class Regressed:
    model: Model
    y: Array
    #: The steps that settle β. The later ones run without it.
    head: int
    #: The last state's covariance, then its mean, then any further factor of its covariance.
    final: Array
    log_evidence: float

    def __getstate__(self) -> dict:
        return {name: value for name, value in vars(self).items() if name != "_whole"}

    def last(self) -> tuple[Array, Array]:
        k = self.model.k
        P = (self.final[:, :k] + self.final[:, :k].T) / 2
        sd = np.sqrt(np.abs(P.diagonal()))
        own = Root.of_cov(P, scale=np.maximum(sd, np.abs(self.model.system.A[0]) @ sd)).factor
        factor = np.hstack([own, self.final[:, k + 1 :], np.zeros((k, k))])
        return self.final[:, k], np.linalg.qr(factor.T, "r").T

    def later_moments(self, mean: Array, factor: Array) -> Array | None:
        """As `moments` of the forward pass, for the steps after the head, from its last state."""
        found = np.empty((len(self.y) - self.head + 1, 2, self.model.k + self.y.shape[1]))
        run = self.model.resume(self.y, self.head, np.c_[factor @ factor.T, mean], found)
        return found[1:] if run else None

    @cached_property
    def _whole(self) -> tuple[Run, Array, Array] | None:
        """A pass that carries β to the end, each step's P, and `regress`'s T."""
        model, k = self.model, self.model.k
        kept = np.empty((len(self.y), *model.start.shape))
        run = model.run(self.y, model.start, kept=kept)
        if not (found := model.regress(run)):
            return None
        for table in (kept.reshape(-1, 2 * k + 1), run.gains.reshape(-1, 2 * k + 1)):
            table[:, k] = table[:, k:] @ found[1][:, 0]
        return run, kept, np.ascontiguousarray(found[1][1:, 1:])

    def _backward(self, spreads: bool) -> tuple[Array, Array, Array]:
        from .covariance_passes import backward

        assert self._whole
        (run, kept, T), transposed = self._whole, _entries(self.model.system.A[0].T)
        return backward(*transposed, self.model.H, kept, run.gains, run.spread, T, spreads)

    def means(self) -> Array | None:
        return self._backward(False)[0] if self._whole else None

    def variances(self) -> Array | None:
        if not self._whole:
            return None
        _, found, before = self._backward(True)
        return found if (EPS * self._whole[0].loss * before <= 1e-9 * found).all() else None


def regress(system: System, y: Array) -> Regressed | None:
    k, noise, seen = len(system.initial_mean), system.E[0] @ system.E[0].T, ~np.isnan(y)
    if k < FEWEST_STATES or max(map(len, (system.A, system.G, system.E))) > 1:
        return None
    if not (np.count_nonzero(noise) == len(noise) and noise.diagonal().all() and seen.any()):
        return None
    if np.count_nonzero(system.A) > 3 * k and seen.all():  # the square-root filter will settle
        return None
    model, read = Model(system), np.flatnonzero(seen.any(axis=1))
    # Gaps can hide a season for some cycles, so the head grows until the rest can do without β.
    for head in [*(read[count - 1] + 1 for count in (k + 5, 4 * k) if count < len(read)), len(y)]:
        run = model.run(y[:head], model.start)
        if not (found := model.regress(run)):
            continue
        (log_evidence, T), P = found, run.P
        P[:, k:] = P[:, k:] @ T
        if head == len(y):
            return Regressed(model, y, head, P, log_evidence)
        P[:, :k] += P[:, k + 1 :] @ P[:, k + 1 :].T
        if rest := model.resume(y, head, P[:, : k + 1]):
            at = rest.spread < np.inf
            terms = rest.gains[at, 0] ** 2 / rest.spread[at] + np.log(rest.spread[at]) + LOG_2PI
            return Regressed(model, y, head, rest.P, log_evidence - 0.5 * float(terms.sum()))
    return None


def _entries(A: Array) -> tuple[np.ndarray, np.ndarray, Array]:
    """The rows, columns and values of those that are not zero, and of one in each empty row."""
    listed = A != 0
    listed[~listed.any(axis=1), 0] = True
    rows, columns = np.nonzero(listed)
    return rows.astype(np.uint64), columns.astype(np.uint64), A[listed]
