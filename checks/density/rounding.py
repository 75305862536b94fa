"""How far a right claim may be off because of floating point, in posterior sds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Distribution,
    Gaussian,
    InverseWishart,
    MultivariateT,
    Wishart,
)

from ..draws import Verdict

EPS = float(np.finfo(float).eps)
#: Rounding in a formula of ordinary length, relative to the numbers that it handles.
SLACK = 32 * EPS
#: Never finer than this, whatever the estimate says.
FLOOR = 1e-9
#: However ill-conditioned the problem, an error above the first never passes as rounding, and one
#: above the second is a wrong answer.
HARMLESS, WRONG = 0.05, 0.5


@dataclass(frozen=True)
class Match:
    """A claim against the truth. `error` and `resolution` are in posterior sds."""

    within_rounding: bool
    error: float
    resolution: float
    #: log p − log q, which is the log evidence once every variable is accounted for.
    constant: float = np.nan
    remark: str = ""
    #: Rounding in `constant`, beyond what `resolution` implies.
    constant_slack: float = 0.0

    @property
    def verdict(self) -> Verdict:
        if not self.within_rounding or self.error > WRONG:
            return "disagree"
        return "agree" if self.error <= HARMLESS else "inconclusive"

    @classmethod
    def unknown(cls, remark: str) -> Self:
        return cls(True, np.nan, np.nan, remark=remark)


def condition(factor: Array) -> float:
    """The condition number of the correlation matrix of factor · factorᵀ, on its support."""
    lengths = np.linalg.norm(factor, axis=1, keepdims=True)
    values = np.linalg.svd(factor / np.where(lengths > 0, lengths, 1), compute_uv=False)
    return float(values[0] / values[-1]) ** 2 if values.size and values[-1] > 0 else 1.0


def distance_from_zero(law: Gaussian) -> float:
    """In sds. Textbook formulas handle numbers this much larger than their answer's spread."""
    return float(np.linalg.norm(law.root.whiten(law.mean[None])))


def allowance(law: Distribution) -> float:
    """For the law's own parameters, computed with an explicit inverse."""
    core = law.core if isinstance(law, MultivariateT) else law
    if isinstance(core, Gaussian):
        return SLACK * condition(core.factor) * (1 + distance_from_zero(core))
    if isinstance(law, Wishart | InverseWishart):
        return SLACK * condition(np.linalg.cholesky(law.scale)) * np.sqrt(law.df)
    low, high = (law.from_scores(np.full(law.n_scores, z)) for z in (-1.0, 1.0))
    spread = np.abs(high - low)
    return SLACK * float(np.linalg.norm((np.abs(high) / spread)[spread > 0]))


def cancellation(law: Distribution) -> float:
    """For a variance beside this location: yᵀy − mᵀ Λ m cancels by the square of the offset."""
    if not law.is_gaussian:
        return 0.0
    sd = np.ravel(law.sd)
    reach = np.linalg.norm(np.ravel(law.mean)[sd > 0] / sd[sd > 0])
    return 4 * EPS * (distance_from_zero(law) if isinstance(law, Gaussian) else float(reach)) ** 2
