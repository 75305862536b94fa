"""A probability, from successes in a fixed number of trials.

    probability ~ Beta(α, β)        successesᵢ ~ Binomial(trialsᵢ, probability)

The likelihood is ∝ pˢ (1 − p)ᶠ for s successes and f failures in all, so the posterior is
Beta(α + s, β + f), and the evidence is Π C(trialsᵢ, successesᵢ) · B(α + s, β + f) / B(α, β).
"""

from typing import Any

from numpy.typing import ArrayLike

from .conjugate.beta import beta_update
from .conjugate.updates import Conjugate
from .distributions import Beta
from .distributions.counts import beta_binomial
from .inputs.arrays import positions
from .inputs.records import PerGroup, aligned, counts, same_rows


def posterior(
    *,
    successes: ArrayLike,
    trials: ArrayLike = 1,
    prior_alpha: PerGroup,
    prior_beta: PerGroup,
    groups: ArrayLike | None = None,
) -> "BinomialPosterior":
    """The law of `probability`: one for all rows, or one for each label in `groups`."""
    same_rows(successes=successes, groups=groups)
    won, tried = aligned(successes=successes, trials=trials)
    lost = counts("trials", tried) - counts("successes", won)
    if (lost < 0).any():
        row = lost.argmin()
        raise ValueError(f"successes exceeds trials: {won[row]:.0f} in {tried[row]:.0f}")
    law, log_evidence, as_prior = beta_update(won, lost, prior_alpha, prior_beta, groups)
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
