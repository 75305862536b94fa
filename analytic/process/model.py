"""The model given its scales, on standardised columns.

    y = trend(x) + smooth(x) + cycle(x) + noise

`smooth` is a stationary process. `cycle` is a periodic one, times an RBF that lets its shape drift.
Such a series may also wander slowly round its trend, which is two more RBFs.
The trend is Φ w with w ~ N(0, I): a level, a line or (for one column) a parabola, each as likely
beforehand. With B the covariance of the rest, and R Rᵀ = I + Φᵀ B⁻¹ Φ and u = R⁻¹ Φᵀ B⁻¹ y,

    log p(y) = −½ (yᵀ B⁻¹ y − uᵀ u + log |B| + 2 log |R| + n log 2π)

Each trend's Φ is the first columns of the next one's, so one R serves all three. On a long column
the cycle joins Φ too, as harmonics whose sizes drift, which leaves B to the Kalman filter.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax

from .. import kernels
from ..gp_unknown_scales import KERNELS
from ..inputs.arrays import Array
from ..numerics.linalg import LOG_2PI, blocks, solve_lower
from ..numerics.matern import STATES, grams
from .cycle import Cycle, TooManyTerms, wander
from .solvers import Dense, Filtered, Solver, Sparse

TRENDS = ("level", "line", "parabola")
#: The prior sds of the level, of each slope, and of the coefficient of x².
TREND_SDS = (10.0, 1.0, 0.5)
#: Times 1 + amplitude², this is added to the noise's variance, so that B can always be factored.
JITTER = 1e-10
DENSE_ROWS = 2000
#: Up to here a cycle is quicker in a dense B.
SHORT_ROWS = 250
#: A term is left out if all the rows together could resolve only this share of its variance.
UNSEEN = 1e-4


@dataclass(frozen=True, eq=False)
class Process:
    """The scales are the noise sd, the amplitude and each column's length scale.

    With a period, the cycle's sd, decay and smoothness follow, and with a trend too, the sd of
    the wander. Rows are sorted by the first column.
    """

    X: Array
    y: Array
    family: str
    period: float | None = None
    #: Without a trend, the function's prior mean is zero.
    trend: bool = True
    #: Inducing points, for the sparse approximation.
    Z: Array | None = None
    _latest: dict[bytes, Cycle] = field(default_factory=dict, init=False, repr=False)

    def on(self, rows: Any) -> Process:
        """The same model of some of the rows, which must stay in order."""
        return replace(self, X=self.X[rows], y=self.y[rows])

    @cached_property
    def filtered(self) -> bool:
        """Whether a solve takes linear time."""
        markov = self.X.shape[1] == 1 and KERNELS[self.family] in STATES and self.Z is None
        return markov and not (self.period and len(self.y) <= SHORT_ROWS)

    @property
    def limits_cycle(self) -> bool:
        """Whether a cycle with too many terms is impossible, as a dense solve is too slow."""
        return bool(self.period) and self.filtered and len(self.y) > 2 * DENSE_ROWS

    @property
    def cost(self) -> float:
        """Roughly the seconds that a solve takes. Budgets follow this, and never the clock."""
        n, d = self.X.shape
        if self.filtered:
            return 7e-4 + 1e-6 * n if self.period else 1e-5 + 7e-8 * n
        each = 2e-10 * (d + (75 if self.period else 22))
        if self.Z is None:
            return (5e-4 if self.period else 2e-4) + n**2 * each + n**3 * 1.2e-11
        return 5e-4 + 2 * n * len(self.Z) * each + n * len(self.Z) ** 2 * 1e-10

    def kernel(self, scales: Array) -> kernels.Kernel:
        """Of all but the trend and the noise."""
        smooth = KERNELS[self.family](scales[2 : 2 + self.X.shape[1]], sd=scales[1])
        if not self.period:
            return smooth
        sd, decay, smoothness = scales[3:6]
        cycle = kernels.RBF(decay, sd=sd) * kernels.Periodic(smoothness, period=self.period)
        return sum((wander(each) for each in scales[6:]), smooth + cycle)

    @staticmethod
    def noise_var(scales: Array) -> Any:
        return scales[..., 0] ** 2 + JITTER * (1 + scales[..., 1] ** 2)

    def trend_features(self, X: Array) -> Array:
        powers = [np.ones((len(X), 1)), X, X**2][: len(self._ends)]
        features = np.hstack([sd * power for sd, power in zip(TREND_SDS, powers, strict=False)])
        return features[:, : self._ends[-1]]

    @cached_property
    def _ends(self) -> Array:
        """How many of the trend's features each trend has."""
        d = self.X.shape[1]
        return np.array([0] if not self.trend else [1, 2, 3] if d == 1 else [1, 1 + d])

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(np.column_stack([self.trend_features(self.X), self.y]))

    @cached_property
    def _x(self) -> Array:
        return np.ascontiguousarray(self.X[:, 0])

    def _cycle(self, new: Array | None) -> Cycle:
        """At the rows and then at `new`. Every node asks for the same one in turn."""
        assert self.period
        key = b"" if new is None else new.tobytes()
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = Cycle(np.append(self._x, [] if new is None else new), self.period)
        return self._latest[key]

    def require_room(self, scales: Array) -> None:
        """Cycles with too many terms count as impossible, which is harmless only far from them."""
        if self.filtered and self.period:
            self._parts(np.r_[scales[:4], scales[4:6] / [1.5, 1.1], scales[6:]])

    def _parts(self, scales: Array, new: Array | None = None) -> tuple[Solver, Array, Array]:
        """B's solver, the columns [Φ, y], and the cycle's part of Φ at `new`."""
        noise_var, n = float(self.noise_var(scales)), len(self.y)
        none = np.empty((0 if new is None else len(new), 0))
        if self.filtered:
            solver = Filtered(KERNELS[self.family], self._x, scales[2], scales[1] ** 2, noise_var)
            if not self.period:
                return solver, self._columns, none
            try:
                cycle = self._cycle(new).features(scales[3:], UNSEEN * noise_var / n).T
                W = np.empty((n, cycle.shape[1] + self._columns.shape[1]))
                return solver, np.concatenate([cycle[:n], self._columns], 1, W), cycle[n:]
            except TooManyTerms:
                if self.limits_cycle:
                    raise
        if self.Z is None:
            return Dense(self.kernel(scales), self.X, noise_var), self._columns, none
        return Sparse(self.kernel(scales), self.X, noise_var, self.Z), self._columns, none

    def _factor(self, solver: Solver, W: Array) -> tuple[Array, Array]:
        """The root of I + Wᵀ B⁻¹ W, which holds R above u; and each trend's log evidence."""
        gram, log_det = solver.gram(W)
        gram.flat[:: len(gram) + 1] += 1
        root, failed = lapack.dpotrf(gram, lower=1)
        if failed:
            raise ValueError("the trend is undetermined in double precision")
        return root, self._each_trend(root, gram[-1, -1], log_det)

    def _each_trend(self, root: Array, corner: Any, log_det: Any) -> Array:
        """Its log evidence, along the last axis. `corner` is 1 + yᵀ B⁻¹ y."""
        gains = np.zeros(root.shape[:-1])
        gains[..., 1:] = root[..., -1, :-1] ** 2 - 2 * np.log(root.diagonal(0, -2, -1)[..., :-1])
        gain = gains.cumsum(axis=-1)[..., self._ends - self._ends[-1] - 1]
        return -0.5 * (corner - 1 - gain.T + log_det + len(self.y) * LOG_2PI).T

    def log_evidence(self, scales: Array) -> Array:
        """For each row of scales, averaged over the trends. NaN where a solve fails."""
        each = np.full((len(scales), len(self._ends)), np.nan)
        if self.filtered and not self.period:
            with suppress(ValueError):
                each = self._all_at_once(scales)
        for j in np.flatnonzero(np.isnan(each[:, 0])):
            with suppress(ValueError):
                each[j] = self._factor(*self._parts(scales[j])[:2])[1]
        with np.errstate(invalid="ignore"):
            return np.logaddexp.reduce(each, axis=1) - np.log(len(self._ends))

    def _all_at_once(self, scales: Array) -> Array:
        """A short column's filter takes less time than the algebra of one row of scales."""
        sizes = scales[:, 2], scales[:, 1] ** 2, self.noise_var(scales)
        gram, log_det = grams(KERNELS[self.family], self._x, self._columns, *sizes)
        gram += np.eye(gram.shape[1])
        return self._each_trend(np.linalg.cholesky(gram), gram[:, -1, -1], log_det)

    def at(self, scales: Array, new: Array) -> tuple[Array, Array, Array]:
        """For each trend: its probability, and the function's means and variances at `new`."""
        means, variances = np.empty((2, len(self._ends), len(new)))
        for rows in blocks(len(new), 1 if self.filtered else DENSE_ROWS, values=2**24):
            shares, means[:, rows], variances[:, rows] = self._given(scales, new[rows], False)
        return shares, means, variances.clip(1e-3 * JITTER / len(self.y))

    def jointly_at(self, scales: Array, new: Array) -> tuple[Array, Array, Array]:
        """The same, with covariances."""
        return self._given(scales, new, True)

    def _given(self, scales: Array, new: Array, joint: bool) -> tuple[Array, Array, Array]:
        solver, W, cycle = self._parts(scales, new)
        (root, evidence), (smoothed, left) = self._factor(solver, W), solver.smooth(W, new, joint)
        # What the smooth part would not make of each feature is left to the feature's own weight.
        own = np.hstack([cycle, self.trend_features(new)]) - smoothed[:, :-1]
        loads, ends = solve_lower(root[:-1, :-1], own.T), cycle.shape[1] + self._ends
        means = [smoothed[:, -1] + root[-1, :k] @ loads[:k] for k in ends]
        spreads = [loads[:k].T @ loads[:k] if joint else (loads[:k] ** 2).sum(axis=0) for k in ends]
        return softmax(evidence), np.array(means), left + np.array(spreads)

    def fitted_trend(self, scales: Array) -> Array:
        """The trend's posterior mean at the rows, under the last trend."""
        root, k = self._factor(*self._parts(scales)[:2])[0], self._ends[-1]
        weights = solve_lower(root[:-1, :-1], root[-1, :-1], transposed=True)
        return self._columns[:, :-1] @ weights[len(weights) - k :]
