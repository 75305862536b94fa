"""A probability, from the failures met before a fixed number of successes.

    probability ~ Beta(α, β)        failuresᵢ ~ NegativeBinomial(successesᵢ, probability)

The likelihood is again ∝ pˢ (1 − p)ᶠ, so the posterior is Beta(α + s, β + f) whatever the rule
for stopping. Only the evidence differs: the last trial must be a success, which it is in the
share successesᵢ / trialsᵢ of the binomial's orderings.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.beta import beta_update
from .conjugate.updates import Conjugate
from .distributions.counts import beta_negative_binomial
from .inputs.records import PerGroup, aligned, counts, same_rows


def posterior(
    *,
    failures: ArrayLike,
    successes: ArrayLike = 1,
    prior_alpha: PerGroup,
    prior_beta: PerGroup,
    groups: ArrayLike | None = None,
) -> "WaitingPosterior":
    """The law of `probability`. With one success a row, the failures are geometric."""
    same_rows(failures=failures, groups=groups)
    lost, won = aligned(failures=failures, successes=successes)
    lost, won = counts("failures", lost), counts("successes", won, least=1)
    law, log_evidence, as_prior = beta_update(won, lost, prior_alpha, prior_beta, groups)
    log_evidence -= np.log1p(lost / won).sum()
    return WaitingPosterior(posterior, {"probability": law}, log_evidence, as_prior)


class WaitingPosterior(Conjugate):
    def predict(self, successes: ArrayLike = 1) -> Any:
        """Failures before more successes: beta-negative-binomial, as a frozen SciPy law."""
        law = self["probability"]
        return beta_negative_binomial(
            counts("successes", successes, 1).astype(int), law.alpha, law.beta
        )
