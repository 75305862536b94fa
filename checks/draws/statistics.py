"""Every mean, sd and correlation of the draws, each against its own Monte Carlo error."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from twinbayes.analytic.distributions import Array

from .batches import Batches
from .gaussian_scores import FLAT
from .series import Series

type Kind = Literal["mean", "sd", "correlation", "shape"]

#: An sd off by this share of the tolerance is as visible as a mean off by all of it.
SD_SHARE = 0.6
#: No standard error is smaller, so that a statistic that never varies has a finite t.
LEAST_ERROR = 1e-9


@dataclass(frozen=True)
class Discrepancy:
    """One statistic. `error` is sampled less claimed: in sds for a mean, and in logs for an sd."""

    variable: str
    kind: Kind
    label: str
    error: float
    standard_error: float

    @property
    def t(self) -> float:
        return self.error / self.standard_error

    def __str__(self) -> str:
        side = "high" if self.error > 0 else "low"
        size = {
            "mean": f"{abs(self.error):.3g} sd",
            "sd": f"{100 * abs(np.expm1(self.error)):.3g}%",
        }.get(self.kind, f"{abs(self.error):.3g}")
        return f"{self.label} is too {side} by {size} ({abs(self.t):.3g} standard errors)"


@dataclass(frozen=True)
class Tests:
    """Statistics of one kind."""

    kind: Kind
    error: Array
    standard_error: Array
    label: Callable[[int], str]
    #: How much of each error rounding may explain. It is measured only if one is flagged.
    excuse: Callable[[], Array]
    #: How much of an error in the variable's own units reaches each statistic.
    gain: Array | float = 1.0


def means_and_sds(series: Series, batches: Batches) -> Iterator[Tests]:
    names, allowance = series.names, series.allowance
    error, se = batches.mean, batches.mean_error + LEAST_ERROR
    yield Tests("mean", error, se, lambda i: f"the sampled mean of {names[i]}", allowance)
    error, se = np.log(batches.sd.clip(1e-300)), batches.log_sd_error + LEAST_ERROR
    yield Tests("sd", error, se, lambda i: f"the sampled sd of {names[i]}", allowance, series.gain)


def correlations(
    series: Series, batches: Batches, owners: NDArray[np.intp] | None = None
) -> Iterator[Tests]:
    """With `owners`, only between scores that belong to different variables."""
    names, allowance = series.names, series.allowance
    i, j = np.triu_indices(len(names), 1)
    if owners is not None:
        i, j = (index[owners[i] != owners[j]] for index in (i, j))
    if series.corr is None or not len(i):
        return
    error, se = batches.products(series.corr)
    yield Tests(
        "correlation",
        error[i, j],
        se[i, j] + FLAT,
        lambda k: f"the sampled correlation of {names[i[k]]} and {names[j[k]]}",
        lambda: allowance()[i] + allowance()[j],
    )
