"""What the conjugate families share: chained updates, and the gamma and Dirichlet steps.

Bayes' rule holds at every θ, so the evidence is likelihood × prior / posterior at any one of
them. At the posterior mean all three are of moderate size, however many the counts.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from ..distributions import Conditional, Distribution, Gamma, Posterior
from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..numerics.special import log_dirichlet, log_gamma_mass, log_multinomial


class Conjugate(Posterior):
    """A posterior in its prior's family. `as_prior` holds it as the keywords of `rule`.

    `known` are the fixed parameters of the likelihood, which later batches inherit.
    """

    log_evidence: float

    def __init__(
        self,
        rule: Callable[..., Any],
        marginals: Mapping[str, Distribution],
        log_evidence: Array | float,
        as_prior: dict[str, Any],
        known: dict[str, Any] | None = None,
        conditionals: Mapping[str, Conditional] | None = None,
    ) -> None:
        super().__init__(marginals, float(log_evidence), conditionals)
        self._rule, self.as_prior, self.known = rule, as_prior, known or {}

    def update(self, **data: Any) -> Self:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        after = self._rule(**self.known | data, **self.as_prior)
        after.log_evidence += self.log_evidence
        return after


def gamma_prior(prior_shape: float, prior_rate: float) -> Gamma:
    shape = check.positive_scalar("prior_shape", prior_shape)
    return Gamma(shape, rate=check.positive_scalar("prior_rate", prior_rate))


def gamma_keywords(law: Gamma) -> dict[str, Any]:
    return {"prior_shape": law.shape, "prior_rate": law.rate}


def gamma_update(prior: Gamma, events: Any, exposure: Any) -> tuple[Gamma, Array, float]:
    """For a likelihood ∝ θ^events exp(−θ · exposure): the posterior, its mean, and the log of
    prior over posterior there."""
    after = Gamma(prior.shape + events, rate=prior.rate + exposure)
    at = after.shape / after.rate
    before, now = (log_gamma_mass(law.shape, law.rate, at) for law in (prior, after))
    return after, at, float(np.sum(before - now))


def dirichlet_update(alpha: Array, counts: Array, group: Any) -> tuple[Array, float]:
    """The posterior's alpha and the log evidence. Row i of `counts` is a multinomial draw from
    the shares in row group[i] of `alpha`."""
    after = alpha + np.column_stack([np.bincount(group, c, len(alpha)) for c in counts.T])
    at = after / after.sum(axis=1, keepdims=True)
    log_ratio = np.sum(log_dirichlet(alpha, at) - log_dirichlet(after, at))
    return after, float(log_multinomial(counts, at[group]).sum() + log_ratio)
