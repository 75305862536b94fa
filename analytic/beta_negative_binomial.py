"""A probability, from the failures met before a fixed number of successes.

    probability ~ Beta(α, β)        failuresᵢ ~ NegativeBinomial(successesᵢ, probability)

The posterior is the binomial's, whatever the rule for stopping. Only the evidence differs: the last
trial must be a success, which it is in the share successesᵢ / trialsᵢ of the binomial's orderings.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, beta_posterior
from .distributions.counts import beta_negative_binomial
from .distributions.observed import observes
from .inputs.records import PerGroup, aligned, counts, grouped, same_rows


def formula(
    failures: np.ndarray,
    successes: np.ndarray,
    prior_alpha: np.ndarray | float,
    prior_beta: np.ndarray | float,
    groups: np.ndarray | None = None,
) -> tuple:
    """The two parameters of the probability's beta law, for each group if there are groups."""

    def total(x: np.ndarray) -> np.ndarray:
        return x.sum() if groups is None else np.bincount(groups, x, np.size(prior_alpha))

    return prior_alpha + total(successes), prior_beta + total(failures)


@observes("failures", discrete=True)
def posterior(
    *,
    failures: ArrayLike,
    successes: ArrayLike = 1,
    prior_alpha: PerGroup,
    prior_beta: PerGroup,
    groups: ArrayLike | None = None,
) -> WaitingPosterior:
    """The law of `probability`. With one success a row, the failures are geometric."""
    same_rows(failures=failures, groups=groups)
    lost, won = aligned(failures=failures, successes=successes)
    lost, won = counts("failures", lost), counts("successes", won, least=1)
    by, (a, b) = grouped(groups, len(won), prior_alpha=prior_alpha, prior_beta=prior_beta)
    after = formula(lost, won, a, b, by.index)
    law, log_evidence, as_prior = beta_posterior((a, b), after, (won, lost), by)
    log_evidence = partial(_ending_in_success, log_evidence, lost / won)
    return WaitingPosterior(posterior, {"probability": law}, log_evidence, as_prior)


def _ending_in_success(binomial: Callable[[], float], odds: np.ndarray) -> float:
    return binomial() - np.log1p(odds).sum()


class WaitingPosterior(Conjugate):
    def predict(self, successes: ArrayLike = 1) -> Any:
        """Failures before more successes: beta-negative-binomial, as a frozen SciPy law."""
        law = self["probability"]
        return beta_negative_binomial(
            counts("successes", successes, 1).astype(int), law.alpha, law.beta
        )
