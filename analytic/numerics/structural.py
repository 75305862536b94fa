"""A series made of a level, a slope and a season, given the sds of their shocks and the noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..distributions import Gaussian
from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..inputs.structural import trend_and_season
from .linalg import Root

#: Up to this many states, filters for many sets of sds are quicker run together.
SIDE_BY_SIDE = 30


@dataclass(frozen=True, eq=False)
class Structure:
    """The parts are the level, the slope if there is one, and the season if `period` is above 1.

    Sds come in that order, with the noise's last. The filter's state holds the level, the slope,
    and the season now and at the next period − 2 steps.
    """

    y: Array
    slope: bool
    period: int
    #: For each part, the prior of its first value, or of the season's first period − 1.
    initial_mean: Array
    initial_sd: Array

    @property
    def parts(self) -> list[str]:
        present = {"level": True, "slope": self.slope, "season": self.period > 1}
        return [part for part in present if present[part]]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.y), len(self.parts)

    @property
    def _trend(self) -> int:
        return 1 + self.slope

    @property
    def _part_of(self) -> np.ndarray:
        """For each of the filter's states."""
        return np.minimum(np.arange(self._trend + self.period - 1), self._trend)

    @property
    def states(self) -> int:
        return len(self._part_of)

    @cached_property
    def _origin(self) -> float:
        """Counting from the first reading keeps the digits of a large offset."""
        return float(self.y[~np.isnan(self.y)][:1].sum())

    def _start(self, sd: Array) -> Array:
        """The first state's covariance and mean, side by side."""
        mean = self.initial_mean[self._part_of] - self._origin * np.eye(self.states)[0]
        return np.column_stack([np.diag(sd**2), mean])

    def log_evidence(self, sds: Array) -> Array:
        """For each row of sds."""
        from .structural_passes import log_evidence, side_by_side

        start, sds = self._start(self.initial_sd[self._part_of]), np.array(sds, float, order="C")
        if self.states > SIDE_BY_SIDE or len(sds) <= self.states:
            return log_evidence(self.y - self._origin, sds, self._trend, start)
        y, runs = self.y - self._origin, range(0, len(sds), 64)
        return np.concatenate([side_by_side(y, sds[r : r + 64], self._trend, start) for r in runs])

    def predicted(self, sds: Array, first: int, count: int) -> tuple[Array, Array]:
        """The mean and sd of level plus season at `count` steps, given the readings before each."""
        from .structural_passes import forward

        y, k = np.full(first + count, np.nan), self.states
        y[: len(self.y)] = self.y[: len(y)] - self._origin
        kept = np.empty((count, len(self.parts), k + 1))
        start = self._start(self.initial_sd[self._part_of])
        forward(y, np.array(sds, float), self._trend, start, kept)
        read, var = self._read(kept, first)
        return read[:, k] + self._origin, np.sqrt(var)

    def _read(self, kept: Array, first: int = 0) -> tuple[Array, Array]:
        """From the filter's rows for the parts, that of level plus season, and its variance."""
        if self.period == 1:
            return kept[:, 0], kept[:, 0, 0].clip(0)
        read, t = kept[:, 0] + kept[:, -1], np.arange(len(kept))
        return read, (read[:, 0] + read[t, self._trend + (first + t) % (self.period - 1)]).clip(0)

    def smoothed(self, sds: Array) -> tuple[Array, Array]:
        """Each part's mean and sd at each step, given all the readings.

        The smoother subtracts variances, so a vague prior would cost it every digit. It starts
        instead from a prior no wider than the shocks. The rest of the first state is `wide` × β,
        with β standard normal, and is found by regression on the surprises (de Jong's method).
        """
        from scipy.linalg import solve_triangular

        from .structural_passes import backward, forward

        y, k, sds = self.y - self._origin, self.states, np.array(sds, float)
        prior, seen = self.initial_sd[self._part_of], ~np.isnan(y)
        narrow = np.minimum(prior, np.linalg.norm(sds))
        wide = np.diag(np.sqrt(prior**2 - narrow**2))
        kept = np.empty((*self.shape, 2 * k + 1))
        forward(y, sds, self._trend, np.hstack([self._start(narrow), wide]), kept)
        read, var = self._read(kept)
        equations = np.column_stack([read[seen, k + 1 :], y[seen] - read[seen, k]])
        equations /= np.sqrt(var[seen, None] + sds[-1] ** 2)
        R = np.linalg.qr(np.vstack([equations, np.eye(k, k + 1)]), mode="r")
        var = backward(y, sds[-1] ** 2, self._trend, k, kept)
        loads = kept.reshape(-1, 2 * k + 1)[:, k + 1 :] @ solve_triangular(R[:k, :k], np.eye(k))
        mean = kept[..., k] + (loads @ R[:k, k]).reshape(self.shape)
        mean[:, 0] += self._origin
        return mean, np.sqrt(var + np.einsum("ij,ij->i", loads, loads).reshape(self.shape))

    def system(self, sds: Array) -> dict[str, Any]:
        """The keywords of `kalman.posterior`. Its first states are the parts."""
        k, s = self.states, self._trend
        both = trend_and_season(trend=self.slope, season=self.period if k > s else None)
        # With the seasons reversed, the one that is read is the oldest, and the shock is the last.
        order, shocks = np.r_[:s, k - 1 : s - 1 : -1], np.zeros(k)
        A, H = both["transition_matrix"][np.ix_(order, order)], both["observation_matrix"]
        shocks[order[: len(self.parts)]] = sds[:-1]
        return {
            "y": self.y,
            "transition_matrix": A,
            "process_cov": np.diag(shocks**2),
            "observation_matrix": H,
            "noise_cov": sds[-1] ** 2,
            "initial_mean": self.initial_mean[self._part_of],
            "initial_cov": np.diag(self.initial_sd[self._part_of] ** 2),
        }

    @cached_property
    def _equations(self) -> tuple[np.ndarray, Array, np.ndarray]:
        """Every shock, first value and reading as an equation in the flattened (time, part) table.

        They are laid out for `band_root`, with the place of each one's error among the sds and
        then `initial_sd`.
        """
        (n, p), blocks = self.shape, []
        width = p * max(self.period - 1, 1) + 1

        def add(steps: Any, part: int, terms: dict[int, int], value: Any, source: int) -> None:
            rows = np.zeros((len(steps), width + 1))
            rows[:, list(terms)], rows[:, -1] = list(terms.values()), value
            blocks.append((p * steps + part, rows, np.full(len(steps), source)))

        for j, part in enumerate(self.parts):
            given = self.period - 1 if part == "season" else 1
            terms = {
                "level": {0: -1, p: 1} | ({1: -1} if self.slope else {}),
                "slope": {0: -1, p: 1},
                "season": dict.fromkeys(range(0, width, p), 1),
            }[part]
            add(np.arange(min(given, n)), j, {0: 1}, self.initial_mean[j], p + 1 + j)
            add(np.arange(n - given), j, terms, 0.0, j)
        seen = np.flatnonzero(~np.isnan(self.y))
        add(seen, 0, {0: 1} | ({p - 1: 1} if self.period > 1 else {}), self.y[seen], p)
        first, rows, source = (np.concatenate(each) for each in zip(*blocks, strict=True))
        order = np.argsort(first, kind="stable")
        return first[order], rows[order], source[order]

    def law(self, scales: Array) -> Gaussian:
        """Of the flattened table, with dense matrices."""
        from .structural_passes import band_root

        size, (first, rows, source) = int(np.prod(self.shape)), self._equations
        check.require_dense("the path", size, copies=4)
        errors = np.append(check.positive("sds", scales), self.initial_sd)[source]
        band = band_root(first, rows, errors, size)
        upper, j = np.zeros((size, size + band.shape[1])), np.arange(size)[:, None]
        upper[j, j + np.arange(band.shape[1] - 1)] = band[:, :-1]
        mean = self.standardise(np.zeros((1, size)), scales[None], inverse=True)[0]
        return Gaussian.of_root(mean, Root.of_precision_factor(upper[:, :size], np.arange(size)))

    def standardise(self, x: Array, scales: Array, inverse: bool) -> Array:
        from .structural_passes import standardise

        sds = np.hstack([check.positive("sds", scales), np.tile(self.initial_sd, (len(x), 1))])
        return standardise(np.array(x, float, order="C"), sds, inverse, *self._equations)
