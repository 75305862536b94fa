"""The rate of events, from counts over known exposures.

rate ~ Gamma(a, b)        countsᵢ ~ Poisson(rate · exposureᵢ)
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, gamma_ratio
from .distributions import Gamma
from .distributions.counts import gamma_poisson
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs import records
from .numerics.special import log_poisson


def formula(
    counts: np.ndarray,
    exposure: np.ndarray,
    prior_shape: np.ndarray | float,
    prior_rate: np.ndarray | float,
    groups: np.ndarray | None = None,
) -> tuple:
    """The shape and rate of the rate's gamma law, for each group if there are groups."""

    def total(x: np.ndarray) -> np.ndarray:
        return x.sum() if groups is None else np.bincount(groups, x, np.size(prior_shape))

    return prior_shape + total(counts), prior_rate + total(exposure)


@observes("counts", discrete=True)
def posterior(
    *,
    counts: ArrayLike,
    exposure: ArrayLike = 1.0,
    prior_shape: records.PerGroup,
    prior_rate: records.PerGroup,
    groups: ArrayLike | None = None,
) -> PoissonPosterior:
    """The law of `rate`: one for all rows, or one for each label in `groups`."""
    records.same_rows(counts=counts, groups=groups)
    events, time = records.aligned(counts=counts, exposure=exposure)
    events, time = records.counts("counts", events), check.positive("exposure", time, or_zero=True)
    if not time.all() and events[time == 0].any():
        raise ValueError("counts has events where exposure is zero")
    by, (a, b) = records.grouped(groups, len(time), prior_shape=prior_shape, prior_rate=prior_rate)

    shape, rate = formula(events, time, a, b, by.index)
    law = Gamma(by.shaped(shape), rate=by.shaped(rate), labels=by.labels)
    log_evidence = partial(_evidence, (a, b), (shape, rate), events.copy(), time.copy(), by.index)
    as_prior = by.keywords(prior_shape=shape, prior_rate=rate)
    return PoissonPosterior(posterior, {"rate": law}, log_evidence, as_prior)


def _evidence(prior: Any, after: Any, events: Any, time: Any, group: Any) -> float:
    at, log_ratio = gamma_ratio(prior, after)
    return log_poisson(events, time, at[group]).sum() + log_ratio


class PoissonPosterior(Conjugate):
    def predict(self, exposure: ArrayLike = 1.0) -> Any:
        """The count over a new exposure: negative binomial, as a frozen SciPy law."""
        law = self["rate"]
        return gamma_poisson(law.shape, check.positive("exposure", exposure) / law.rate)

    def exceeds(self, first: Any, second: Any) -> float:
        """The chance that the group `first` has a higher rate than the group `second`."""
        law = self["rate"]
        pair = check.positions("the pair of groups", [first, second], law.size, law.labels)
        one, other = (Gamma(law.shape[k], rate=law.rate[k]) for k in pair)
        return float(one.exceeds(other))
