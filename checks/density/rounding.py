"""How far a right claim may be off because of floating point, in posterior sds.

Rounding can excuse a gap, and never confirms a claim. So a gap is judged against two bounds: beyond
what rounding explains it is a mistake, and beyond `HARMLESS` it is at best undecided.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Distribution,
    Elementwise,
    Gaussian,
    InverseWishart,
    MultivariateT,
    Wishart,
)
from twinbayes.analytic.distributions.spectral import SpectralGaussian

from ..draws.verdict import Verdict

EPS = float(np.finfo(float).eps)
#: Rounding in a formula of ordinary length, relative to the numbers that it handles.
SLACK = 32 * EPS
#: Never finer than this, whatever the estimate says.
FLOOR = 1e-9
#: However ill-conditioned the claim's formula, an error above the first never passes as rounding,
#: and one above the second is a wrong answer.
HARMLESS, WRONG = 0.05, 0.5

LOST = (
    "the model's own density is lost to rounding: a change in the last digits of its numbers "
    "moves the posterior. Centre or rescale the data, or use double precision"
)
ILL_CONDITIONED = (
    "the claim is not exact, but the problem is so ill-conditioned that rounding in its formula "
    "could be the cause. Centre the data, or solve by QR and not by an inverse"
)


@dataclass(frozen=True)
class LogRatio:
    """log p − log q, which is the log evidence once every variable is accounted for."""

    value: float = np.nan
    #: How far the model's own rounding may have moved it.
    noise: float = 0.0
    #: How far rounding in a right formula may move it, besides.
    slack: float = 0.0


@dataclass(frozen=True)
class Match:
    """A claim against the truth. `error` and `resolution` are in posterior sds."""

    verdict: Verdict
    error: float = np.nan
    resolution: float = np.nan
    remark: str = ""
    log_ratio: LogRatio = LogRatio()
    #: The model's rounding at a central probe, in nats.
    noise: float = 0.0
    #: Whether the model's own arithmetic is why nothing can be said.
    groundless: bool = False
    #: If not, the error and the resolution are those of the log density.
    in_sds: bool = True

    @classmethod
    def undecided(cls, remark: str, groundless: bool = False) -> Self:
        return cls("inconclusive", remark=remark, groundless=groundless)


def excused_by(noise: Array | float, unit: Array | float) -> Array:
    """What the model's measured rounding excuses. Once that is large, so is the doubt about it."""
    noise = np.nan_to_num(noise, nan=np.inf, posinf=np.inf)
    return noise * np.where(noise > HARMLESS * unit, 100, 4)


def condition(factor: Array) -> float:
    """The condition number of the correlation matrix of factor · factorᵀ, on its support."""
    lengths = np.linalg.norm(factor, axis=1, keepdims=True)
    values = np.linalg.svd(factor / np.where(lengths > 0, lengths, 1), compute_uv=False)
    return float(values[0] / values[-1]) ** 2 if values.size and values[-1] > 0 else 1.0


def of_inverse(mean: Array, factor: Array, whiten: Array, slopes: Array) -> tuple[Array, Array]:
    """The errors in the means and in the variances of slopes · z, for x = mean + factor · z.

    The textbook inverts the precision P, and takes the mean as P⁻¹ b. Skeel's bound follows each
    number's rounding to the entries that it reaches, so units and unrelated entries play no part.
    """
    precision, cov = whiten.T @ whiten, np.abs(factor @ factor.T)
    spread = np.abs(slopes @ factor.T) @ (np.abs(precision) @ cov)
    variances = np.sum(spread * np.abs(slopes @ whiten), axis=1)
    return SLACK * spread @ np.abs(precision @ mean), SLACK * variances


def allowances(law: Distribution) -> Array:
    """For each of the law's scores, from the rounding in its own parameters."""
    return np.broadcast_to(_allowances(law) * (law.eps / EPS), law.n_scores)


def _allowances(law: Distribution) -> Array | float:
    if law.is_discrete:
        return SLACK
    core = law.core if isinstance(law, MultivariateT) else law
    if isinstance(core, Gaussian):
        whiten = core.root.whiten(np.eye(core.size)).T
        return sum(of_inverse(core.mean, core.factor, whiten, np.eye(core.rank)))
    if isinstance(law, Wishart | InverseWishart):
        return SLACK * condition(np.linalg.cholesky(law.scale)) * np.sqrt(law.df)
    ends = law.from_scores(np.outer([-1.0, 1.0], np.ones(law.n_scores))).reshape(2, -1)
    size, spread = np.abs(ends).max(axis=0), np.abs(ends[1] - ends[0]) / 2
    if isinstance(law, Elementwise):
        return SLACK * np.divide(size, spread, out=np.full(law.size, np.inf), where=spread > 0)
    offset = float(np.linalg.norm(size[spread > 0] / spread[spread > 0]))
    return SLACK * (offset + law.conditions if isinstance(law, SpectralGaussian) else offset)


def cancellation(law: Distribution) -> float:
    """For a variance beside this location: yᵀy − mᵀ Λ m cancels by the square of the offset."""
    if not law.is_gaussian:
        return 0.0
    sd = np.ravel(law.sd)
    reach = np.ravel(law.mean)[sd > 0] / sd[sd > 0]
    if isinstance(law, Gaussian):
        reach = law.root.whiten(law.mean[None])
    return 4 * law.eps * float(np.sum(reach**2))
