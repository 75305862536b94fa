"""The density to integrate, prior times evidence, and the coordinates that it is integrated in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import wrightomega

from ..distributions import Elementwise
from ..inputs.arrays import Array

type Progress = Callable[[str], None]


class Target:
    """log p(y, scales). Points are rows, with a column for each unknown scale."""

    def __init__(
        self,
        log_evidence: Callable[[Array], Any],
        priors: Mapping[str, Elementwise | float],
        vectorised: bool,
    ) -> None:
        self._log_evidence, self._vectorised, self._all = log_evidence, vectorised, dict(priors)
        self.priors = {name: p for name, p in priors.items() if isinstance(p, Elementwise)}
        self.evaluations, self.stage = 0, ""
        self.progress: Progress | None = None
        #: Why the evidence last failed, for the message if it never succeeds.
        self.failure = "it is not finite"

    def complete(self, unknown: Array) -> Array:
        """With the known scales in their columns too."""
        columns = iter(unknown.T)
        every: list[Any] = [
            next(columns) if name in self.priors else p for name, p in self._all.items()
        ]
        return np.stack(np.broadcast_arrays(*every), axis=-1)

    def log_joint(self, scales: Array) -> Array:
        with np.errstate(all="ignore"):
            priors = zip(self.priors.values(), scales.T, strict=True)
            total = np.sum([prior.log_densities(column) for prior, column in priors], axis=0)
            rows = np.flatnonzero(np.isfinite(total))
            step = 20_000 if self._vectorised else 16
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                total[some] += self._evidence(self.complete(scales[some]))
                self.evaluations += len(some)
                if self.progress:
                    self.progress(f"{self.stage}: {self.evaluations:,} evaluations")
        return total

    def of_logs(self, u: Array) -> Array:
        """The density of u = log scales, which is zero where the evidence fails."""
        height = self.log_joint(np.exp(u.clip(-700, 700))) + u.sum(axis=1)
        return np.where(np.isfinite(height), height, -np.inf)

    def _evidence(self, rows: Array) -> Array:
        return self._log_evidence(rows) if self._vectorised else np.array([*map(self._one, rows)])

    def _one(self, row: Array) -> float:
        try:
            return float(self._log_evidence(row))
        except ValueError as error:  # which includes a failed Cholesky factorisation
            self.failure = str(error)
            return np.nan


@dataclass(frozen=True, eq=False)
class Stretch:
    """log scale = knee + t − exp(−t).

    An sd that may be zero has a long, featureless tail in its logarithm. Below the knee, equal
    steps in t cross that tail in ever longer strides; above it they are equal steps in log scale.
    """

    knee: Array

    def __getitem__(self, axes: int | slice) -> Stretch:
        return Stretch(self.knee[axes])

    def logs(self, t: Array) -> Array:
        return self.knee + t - np.exp(-np.maximum(t, -30))

    def inverse(self, u: Array) -> Array:
        return u - self.knee + wrightomega(self.knee - u)

    def log_slope(self, t: Array) -> Array:
        return np.logaddexp(0, -t)

    def height(self, target: Target, t: Array) -> Array:
        """log p(y, t)."""
        return target.of_logs(self.logs(t)) + self.log_slope(t).sum(axis=1)
