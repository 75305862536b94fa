"""A probability, from successes in a fixed number of trials.

    probability ~ Beta(α, β)        successesᵢ ~ Binomial(trialsᵢ, probability)

For s successes and f failures, the evidence is Π C(trialsᵢ, successesᵢ) B(α + s, β + f) / B(α, β).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, beta_posterior
from .distributions import Beta
from .distributions.counts import beta_binomial
from .distributions.observed import observes
from .inputs.arrays import positions
from .inputs.records import PerGroup, aligned, counts, grouped, same_rows


def formula(
    successes: np.ndarray,
    trials: np.ndarray,
    prior_alpha: np.ndarray | float,
    prior_beta: np.ndarray | float,
    groups: np.ndarray | None = None,
) -> tuple:
    """The two parameters of the probability's beta law, for each group if there are groups."""

    def total(x: np.ndarray) -> np.ndarray:
        return x.sum() if groups is None else np.bincount(groups, x, np.size(prior_alpha))

    return prior_alpha + total(successes), prior_beta + total(trials - successes)


@observes("successes", discrete=True)
def posterior(
    *,
    successes: ArrayLike,
    trials: ArrayLike = 1,
    prior_alpha: PerGroup,
    prior_beta: PerGroup,
    groups: ArrayLike | None = None,
) -> BinomialPosterior:
    """The law of `probability`: one for all rows, or one for each label in `groups`."""
    same_rows(successes=successes, groups=groups)
    won, tried = aligned(successes=successes, trials=trials)
    lost = counts("trials", tried) - counts("successes", won)
    if (lost < 0).any():
        row = lost.argmin()
        raise ValueError(f"successes exceeds trials: {won[row]:.0f} in {tried[row]:.0f}")
    by, (a, b) = grouped(groups, len(won), prior_alpha=prior_alpha, prior_beta=prior_beta)
    after = formula(won, tried, a, b, by.index)
    law, log_evidence, as_prior = beta_posterior((a, b), after, (won, lost), by)
    return BinomialPosterior(posterior, {"probability": law}, log_evidence, as_prior)


class BinomialPosterior(Conjugate):
    def predict(self, trials: ArrayLike = 1) -> Any:
        """Successes in new trials: beta-binomial, as a frozen SciPy law."""
        law = self["probability"]
        return beta_binomial(counts("trials", trials).astype(int), law.alpha, law.beta)

    def exceeds(self, first: Any, second: Any) -> float:
        """The chance that the group `first` has a higher probability than the group `second`."""
        law = self["probability"]
        pair = positions("the pair of groups", [first, second], law.size, law.labels)
        one, other = (Beta(law.alpha[k], law.beta[k]) for k in pair)
        return float(one.exceeds(other))
