"""What the conjugate families share: updates in batches, and the gamma and Dirichlet steps.

Bayes' rule holds at every θ, so the evidence is likelihood × prior / posterior at any one of
them. At the posterior mean all three are of moderate size, however many the counts.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from ..distributions import Beta, Conditional, Distribution, Gamma, Posterior
from ..inputs import arrays as check
from ..inputs.arrays import Array
from ..inputs.records import Groups
from ..numerics.special import log_dirichlet, log_gamma_mass, log_multinomial


class Conjugate(Posterior):
    """A posterior in its prior's family. `as_prior` holds it as the keywords of `rule`.

    `known` are the fixed parameters of the likelihood, which later batches inherit. An evidence
    that costs more than the posterior is given as a function, and waits until it is read.
    """

    def __init__(
        self,
        rule: Callable[..., Any],
        marginals: Mapping[str, Distribution],
        log_evidence: Array | float | Callable[[], float],
        as_prior: dict[str, Any],
        known: dict[str, Any] | None = None,
        conditionals: Mapping[str, Conditional] | None = None,
    ) -> None:
        super().__init__(marginals, None, conditionals)
        self._evidence = log_evidence
        self._rule, self.as_prior, self.known = rule, as_prior, known or {}

    @property
    def log_evidence(self) -> Any:
        if callable(self._evidence):
            self._evidence = self._evidence()
        return self._evidence if self._evidence is None else float(self._evidence)

    @log_evidence.setter
    def log_evidence(self, value: Any) -> None:
        self._evidence = value

    def update(self, **data: Any) -> Self:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        after = self._rule(**self.known | data, **self.as_prior)
        after.log_evidence += self.log_evidence
        after.observed = self.observed and self.observed.then(after.observed)
        return after


def gamma_prior(prior_shape: float, prior_rate: float) -> tuple[float, float]:
    shape = check.positive_scalar("prior_shape", prior_shape)
    return shape, check.positive_scalar("prior_rate", prior_rate)


def gamma_keywords(law: Gamma) -> dict[str, Any]:
    return {"prior_shape": law.shape, "prior_rate": law.rate}


def gamma_ratio(prior: tuple[Any, Any], after: tuple[Any, Any]) -> tuple[Array, float]:
    """From each law's (shape, rate): the posterior mean, and log prior over posterior there."""
    at = after[0] / after[1]
    return at, float(np.sum(log_gamma_mass(*prior, at) - log_gamma_mass(*after, at)))


def gamma_update(prior: tuple[Any, Any], events: Any, exposure: Any) -> tuple[Gamma, Array, float]:
    """For a likelihood ∝ θ^events exp(−θ · exposure): the posterior, and `gamma_ratio`."""
    after = Gamma(prior[0] + events, rate=prior[1] + exposure)
    return after, *gamma_ratio(prior, (after.shape, after.rate))


def dirichlet_evidence(alpha: Array, after: Array, counts: Array, group: Any) -> float:
    """Row i of `counts` is a multinomial draw from the shares whose prior and posterior are row
    group[i] of `alpha` and `after`."""
    at = after / after.sum(axis=1, keepdims=True)
    log_ratio = np.sum(log_dirichlet(alpha, at) - log_dirichlet(after, at))
    return float(log_multinomial(counts, at[group]).sum() + log_ratio)


def beta_posterior(
    prior: tuple[Array, Array], after: tuple[Array, Array], counts: tuple[Array, Array], by: Groups
) -> tuple[Beta, Callable[[], float], dict[str, Any]]:
    """The law, the log evidence of binomial (successes, failures), and the law as keywords."""
    before, now, table = np.column_stack(prior), np.column_stack(after), np.array(counts).T
    law = Beta(by.shaped(after[0]), by.shaped(after[1]), labels=by.labels)
    as_prior = by.keywords(prior_alpha=after[0], prior_beta=after[1])
    return law, partial(dirichlet_evidence, before, now, table, by.index), as_prior
