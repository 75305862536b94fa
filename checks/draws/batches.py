"""Monte Carlo errors by batch means: long runs of a chain are nearly independent."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinbayes.analytic.distributions import Array

BATCHES = 64


def standard_error(batch_values: Array) -> Array:
    return batch_values.std(axis=0, ddof=1) / np.sqrt(len(batch_values))


def split(x: Array) -> list[Array]:
    """Batches of equal length, an even number from each chain."""
    chains, draws = x.shape[:2]
    per_chain = 2 * min(-(-BATCHES // (2 * chains)), draws // 2)
    return [part for chain in x for part in np.split(chain[draws % per_chain :], per_chain)]


def cross_correlations(first: list[Array], second: list[Array]) -> tuple[Array, Array]:
    """Between the columns of two lists of (chain, draw, series) draws, with standard errors.

    Single precision halves the time, and its rounding is far below the Monte Carlo error.
    """
    left, right = (split(_standardised(arrays)) for arrays in (first, second))
    products = (a.T @ b / len(a) for a, b in zip(left, right, strict=True))
    return _mean_and_error(products, len(left))


def _standardised(arrays: list[Array]) -> Array:
    columns = []
    for x in arrays:
        gaps = x - x.mean(axis=(0, 1))
        sd = np.sqrt(np.einsum("ijk,ijk->k", gaps, gaps) / (x.shape[0] * x.shape[1]))
        gaps /= np.where(sd > 0, sd, 1)
        columns.append(gaps)
    return np.concatenate(columns, axis=-1, dtype=np.float32)


def _mean_and_error(batch_values: Iterator[Array], count: int) -> tuple[Array, Array]:
    """One batch at a time, since each may be a large matrix."""
    total = next(batch_values)
    squares = total**2
    for value in batch_values:
        total += value
        squares += np.square(value, out=value)
    mean = total / count
    return mean, np.sqrt((squares / count - mean**2).clip(0) / (count - 1))


@dataclass(frozen=True)
class Mixing:
    ess: float = np.inf
    r_hat: float = 1.0

    def __and__(self, other: Mixing) -> Mixing:
        """The worse of each. A NaN wins."""
        return Mixing(np.min([self.ess, other.ess]), np.max([self.r_hat, other.r_hat]))


class Batches:
    """Moments of (chain, draw, series) draws, each with its standard error."""

    def __init__(self, x: Array) -> None:
        self.parts, self.halves, self.width = split(x), 2 * len(x), x.shape[-1]
        self.length = len(self.parts[0])
        self.count = self.length * len(self.parts)
        self.means = np.array([part.mean(axis=0, dtype=float) for part in self.parts])
        self.mean = self.means.mean(axis=0)
        spread = [
            (np.einsum("ij,ij->j", d, d) / self.length, np.abs(d).mean(axis=0))
            for d in (part - self.mean for part in self.parts)
        ]
        self.squares, self.distances = np.swapaxes(spread, 0, 1)
        self.sd = np.sqrt(self.squares.mean(axis=0))

    @property
    def df(self) -> int:
        return len(self.parts) - 1

    @property
    def mean_error(self) -> Array:
        return standard_error(self.means)

    @property
    def log_sd_error(self) -> Array:
        return standard_error(self.squares) / (2 * self._unit**2)

    @cached_property
    def _unit(self) -> Array:
        return np.where(self.sd > 0, self.sd, 1.0)

    def products(self, corr: Array | None = None) -> tuple[Array, Array]:
        """The mean of uᵢuⱼ − corrᵢⱼ (uᵢ² + uⱼ²)/2 over standardised draws u, and its error.

        That is the sample correlation less `corr`, in a form that is linear in each batch.
        """

        def product(part: Array) -> Array:
            u = (part - self.mean) / self._unit
            value = u.T @ u / self.length
            if corr is not None:
                value -= corr * (value.diagonal() + value.diagonal()[:, None]) / 2
            return value

        return _mean_and_error(map(product, self.parts), len(self.parts))

    @cached_property
    def _location_and_spread(self) -> tuple[Array, Array, Array]:
        """Batch means of each series and then of its distance from the mean, with the variance
        and the effective draws of each."""
        batch_means = np.hstack([self.means, self.distances])
        var = np.concatenate([self.sd**2, self.sd**2 - self.distances.mean(axis=0) ** 2])
        with np.errstate(all="ignore"):
            return batch_means, var, var / standard_error(batch_means) ** 2

    @property
    def autocorrelation_time(self) -> Array:
        """Draws for each effective draw, by the slower of location and spread. At least 1."""
        ess = np.fmin(*self._location_and_spread[2].reshape(2, -1))
        return self.count / np.nan_to_num(ess, nan=1).clip(1, self.count)

    def mixing(self) -> Mixing:
        """Effective draws and split R-hat, for the worst series' location or spread."""
        batch_means, var, ess = self._location_and_spread
        halves = batch_means.reshape(self.halves, -1, 2 * self.width).mean(axis=1)
        n = self.count / self.halves
        with np.errstate(all="ignore"):
            within = (var - halves.var(axis=0)) * n / (n - 1)
            r_hat = np.sqrt((n - 1) / n + halves.var(axis=0, ddof=1) / within)
        return Mixing(float(ess.min()), float(r_hat.max()))
