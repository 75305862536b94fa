"""Gaussian process regression with an unknown length scale ℓ, amplitude a and noise sd σ.

    f ~ N(prior_mean, a² R)        y ~ N(f, σ² I)

R holds the kernel's correlations at ℓ, plus a jitter of 1e-8 on its diagonal. With R = U Λ Uᵀ, the
entries of r = Uᵀ (y − prior_mean) are independent, with variances v = a² λ + σ². So

    log p(y | ℓ, a, σ) = −½ Σ (r² / v + log 2π v)
    f | ℓ, a, σ, y ~ N(prior_mean + U (a² λ r / v),  U diag(a² λ σ² / v) Uᵀ)

and one eigendecomposition serves every a and σ. The scales are then integrated out by quadrature.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import kernels
from .distributions import Entrywise, NormalMixture, Prediction
from .distributions.observed import observes
from .distributions.spectral import SpectralGaussian
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .numerics.gp_data import noisy_cholesky
from .numerics.linalg import LOG_2PI, blocks, solve_lower
from .scales import Scales, ScalesPosterior, half_normal, integrate, log_normal, prediction


def formula(
    X: np.ndarray,
    y: np.ndarray,
    length_scale_median: float,
    length_scale_log_sd: float,
    amplitude_scale: float,
    noise_scale: float,
    prior_mean: float,
    kernel: str,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The means of (ℓ², a², σ²) and of f, and the log evidence, on a plain grid over the priors."""
    correlation = {
        "rbf": lambda r: np.exp(-(r**2) / 2),
        "matern12": lambda r: np.exp(-r),
        "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
        "matern52": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
    }[kernel]
    distance = np.linalg.norm(X[:, None] - X, axis=-1)
    z = np.arange(-5.95, 6, 0.1)
    mass = 0.1 * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)  # of a standard normal in each cell
    a, noise = (s.ravel() for s in np.meshgrid(amplitude_scale * z[60:], noise_scale * z[60:]))
    prior = np.outer(2 * mass[60:], 2 * mass[60:]).ravel()

    log_joint, given = [], []
    for length, share in zip(
        length_scale_median * np.exp(length_scale_log_sd * z), mass, strict=True
    ):
        lam, U = np.linalg.eigh(correlation(distance / length) + 1e-8 * np.eye(len(y)))
        r, signal = U.T @ (y - prior_mean), a[:, None] ** 2 * lam
        v = signal + noise[:, None] ** 2
        log_joint.append(np.log(share * prior) - np.sum(r**2 / v + np.log(2 * np.pi * v), 1) / 2)
        f = prior_mean + (signal * r / v) @ U.T
        given.append(np.c_[np.full_like(a, length**2), a**2, noise**2, f])
    log_evidence = np.logaddexp.reduce(np.ravel(log_joint))
    means = np.exp(np.ravel(log_joint) - log_evidence) @ np.vstack(given)
    return means[:3], means[3:], log_evidence


KERNELS: dict[str, Any] = {
    "rbf": kernels.RBF,
    "matern12": kernels.Matern12,
    "matern32": kernels.Matern32,
    "matern52": kernels.Matern52,
}
JITTER = 1e-8
MAX_ROWS = 3_000
MAX_EVALUATIONS = 1_000_000
#: Components that share a length scale share their solve, so a mixture can afford many.
COMPONENTS = 300


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    length_scale_median: float,
    amplitude_scale: float,
    noise_scale: float,
    length_scale_log_sd: float = 1.0,
    prior_mean: float = 0.0,
    kernel: str = "matern52",
) -> ProcessScalesPosterior:
    """The laws of `length_scale`, `amplitude`, `noise_sd`, and of `f`, the function at X.

    The length scale's prior is log-normal, and the other two are half-normal.
    """
    inputs, targets = check.observations(X, y)
    if not 1 <= len(inputs) <= MAX_ROWS:
        raise ValueError(f"X must have from 1 to {MAX_ROWS:,} rows, but has {len(inputs):,}")
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, but is {kernel!r}")
    priors = {
        "length_scale": log_normal("length_scale", length_scale_median, length_scale_log_sd),
        "amplitude": half_normal("amplitude_scale", amplitude_scale),
        "noise_sd": half_normal("noise_scale", noise_scale),
    }
    process = Process(inputs.copy(), targets.copy(), check.scalar("prior_mean", prior_mean), kernel)
    scales = integrate(
        process.log_evidence, priors, vectorised=True, max_evaluations=MAX_EVALUATIONS
    )
    return ProcessScalesPosterior(process, scales, check.row_labels(X), check.column_labels(X))


@dataclass(frozen=True, eq=False)
class Process:
    """The formulas above. Scales come in rows of (ℓ, a, σ)."""

    X: Array
    y: Array
    prior_mean: float
    kernel: str
    _spectra: dict[float, tuple[Array, Array]] = field(default_factory=dict, init=False)
    _asked: Counter[float] = field(default_factory=Counter, init=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.y.shape

    def _correlations(self, length: float) -> Array:
        R = KERNELS[self.kernel](length)(self.X)
        R[R < 1e-40] = 0  # their products underflow, which makes a factorisation crawl
        R[np.diag_indices_from(R)] += JITTER
        return R

    def _eigen(self, length: float) -> tuple[Array, Array, Array]:
        """λ, U and r."""
        lam, U = np.linalg.eigh(self._correlations(length))
        return lam, U, (self.y - self.prior_mean) @ U

    def log_evidence(self, scales: Array) -> Array:
        """A large R gets its eigendecomposition only once its ℓ keeps coming back."""
        found = np.empty(len(scales))
        for length, rows in _by_length(scales):
            if len(self.y) > 100 and length not in self._spectra:
                self._asked[length] += len(rows)
                if self._asked[length] <= 4:
                    found[rows] = [self._by_cholesky(*scales[row]) for row in rows]
                    continue
            if length not in self._spectra:
                self._spectra[length] = self._eigen(length)[::2]
            lam, r = self._spectra[length]
            for some in (rows[block] for block in blocks(len(rows), len(r))):
                v = scales[some, 1:2] ** 2 * lam + scales[some, 2:] ** 2
                found[some] = -0.5 * np.sum(r**2 / v + np.log(v) + LOG_2PI, axis=1)
        return found

    def _by_cholesky(self, length: float, a: float, noise: float) -> float:
        try:
            L = noisy_cholesky(KERNELS[self.kernel](length, sd=a), self.X, noise**2 + JITTER * a**2)
        except ValueError:
            return np.nan
        z = solve_lower(L, self.y - self.prior_mean)
        return -0.5 * (z @ z + len(z) * LOG_2PI) - np.log(L.diagonal()).sum()

    def _rotated(self, scales: Array) -> Iterator[tuple[Any, Array, Array, Array, Array]]:
        """For each ℓ: its rows, λ, U, and the means and sds of Uᵀ (f − prior_mean)."""
        for length, rows in _by_length(scales):
            lam, U, r = self._eigen(length)
            signal, noise = scales[rows, 1:2] ** 2 * lam, scales[rows, 2:]
            share = signal / (signal + noise**2)
            yield rows, lam, U, share * r, np.sqrt(share) * noise

    def law(self, scales: Array) -> SpectralGaussian:
        _, lam, U, mean, sd = next(self._rotated(check.positive("scales", scales)[None]))
        return SpectralGaussian(self.prior_mean + U @ mean[0], U, sd[0], lam.max() / lam)

    def standardise(self, x: Array, scales: Array, inverse: bool) -> Array:
        """By the symmetric root of the covariance, which has no arbitrary signs."""
        found, n = np.empty(x.shape), len(self.y)
        squares = sum((column[:, None] - column) ** 2 for column in self.X.T)
        # Each draw has a length scale of its own, so small matrices are decomposed in stacks.
        for rows in blocks(len(x), n * n):
            length, a, noise = scales[rows].T[..., None]
            R = KERNELS[self.kernel]().correlation(squares / length[..., None] ** 2)
            lam, U = np.linalg.eigh(R + JITTER * np.eye(n))
            share = a**2 * lam / (a**2 * lam + noise**2)
            mean, sd = share * ((self.y - self.prior_mean) @ U), np.sqrt(share) * noise
            if inverse:
                found[rows] = self.prior_mean + np.matvec(U, mean + np.vecmat(x[rows], U) * sd)
            else:
                found[rows] = np.matvec(U, (np.vecmat(x[rows] - self.prior_mean, U) - mean) / sd)
        return found

    def at_rows(self, scales: Scales) -> NormalMixture:
        nodes, weights = scales.rule(COMPONENTS)
        means, sds = np.empty((2, len(nodes), len(self.y)))
        for rows, _, U, mean, sd in self._rotated(nodes):
            means[rows], sds[rows] = self.prior_mean + mean @ U.T, np.sqrt(sd**2 @ U.T**2)
        return NormalMixture(weights, means, sds)

    def at_new(self, X_new: Array, nodes: Array) -> tuple[Array, Array]:
        """The function's means and sds, as (node, new row)."""
        means, variances = np.empty((2, len(nodes), len(X_new)))
        for length, rows in _by_length(nodes):
            lam, U, r = self._eigen(length)
            a2 = nodes[rows, 1:2] ** 2
            gain = a2 / (a2 * lam + nodes[rows, 2:] ** 2)
            for new in blocks(len(X_new), len(r), values=2**20):
                cross = KERNELS[self.kernel](length)(X_new[new], self.X) @ U
                means[rows, new] = self.prior_mean + (gain * r) @ cross.T
                variances[rows, new] = a2 * (JITTER + (1 - gain @ cross.T**2).clip(0))
        return means, np.sqrt(variances)


def _by_length(scales: Array) -> Iterator[tuple[float, np.ndarray]]:
    lengths = scales[:, 0].tolist()
    for length, rows in groupby(np.argsort(scales[:, 0]).tolist(), lengths.__getitem__):
        yield length, np.array(list(rows))


class ProcessScalesPosterior(ScalesPosterior):
    def __init__(
        self, process: Process, scales: Scales, rows: Labels = None, columns: Labels = None
    ) -> None:
        self._process, self._columns = process, columns
        f = Entrywise(partial(process.at_rows, scales), process.shape, rows)
        super().__init__(scales, {"f": (f, process)})

    def predict(self, X_new: ArrayLike) -> Prediction[Entrywise]:
        """Each new row's law, averaged over the scales."""
        new = check.matrix("X_new", X_new, self._process.X.shape[1], self._columns)
        nodes, weights = self.scales.rule(COMPONENTS)
        means, sds = self._process.at_new(new, nodes)
        return prediction(weights, means, sds, nodes[:, 2], check.row_labels(X_new))
