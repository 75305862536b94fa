"""Monte Carlo errors by batch means: long runs of a chain are nearly independent."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinbayes.analytic.distributions import Array

BATCHES = 64


def standard_error(batch_values: Array) -> Array:
    return batch_values.std(axis=0, ddof=1) / np.sqrt(len(batch_values))


@dataclass(frozen=True)
class Mixing:
    ess: float = np.inf
    r_hat: float = 1.0

    def __and__(self, other: "Mixing") -> "Mixing":
        """The worse of each. A NaN wins."""
        return Mixing(np.min([self.ess, other.ess]), np.max([self.r_hat, other.r_hat]))


class Batches:
    """Moments of (chain, draw, series) draws, each with its standard error."""

    def __init__(self, x: Array) -> None:
        chains, draws, self.width = x.shape
        per_chain = 2 * min(-(-BATCHES // (2 * chains)), draws // 2)
        self.length = draws // per_chain
        start = draws - per_chain * self.length
        self.parts = [part for chain in x for part in np.split(chain[start:], per_chain)]
        self.halves = 2 * chains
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
        total, squares = np.zeros((2, self.width, self.width))
        for part in self.parts:
            u = (part - self.mean) / self._unit
            product = u.T @ u / self.length
            if corr is not None:
                product -= corr * (product.diagonal() + product.diagonal()[:, None]) / 2
            total += product
            squares += product**2
        mean = total / len(self.parts)
        return mean, np.sqrt((squares / len(self.parts) - mean**2).clip(0) / self.df)

    def mixing(self) -> Mixing:
        """Effective draws and split R-hat, for the worst series' location or spread."""
        batch_means = np.hstack([self.means, self.distances])
        var = np.concatenate([self.sd**2, self.sd**2 - self.distances.mean(axis=0) ** 2])
        halves = batch_means.reshape(self.halves, -1, 2 * self.width).mean(axis=1)
        n = self.length * len(self.parts) / self.halves
        with np.errstate(all="ignore"):
            within = (var - halves.var(axis=0)) * n / (n - 1)
            r_hat = np.sqrt((n - 1) / n + halves.var(axis=0, ddof=1) / within)
            ess = var / standard_error(batch_means) ** 2
        return Mixing(float(ess.min()), float(r_hat.max()))
