"""The shares of several categories, from counts.

    shares ~ Dirichlet(α)        countsᵢ ~ Multinomial(nᵢ, shares)

For total counts c, the evidence is the multinomial coefficients times B(α + c) / B(α).
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.updates import Conjugate, dirichlet_evidence
from .distributions import Dirichlet
from .distributions.counts import DirichletMultinomial
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs import records


def formula(counts: np.ndarray, prior_alpha: np.ndarray) -> np.ndarray:
    """The parameters of the shares' Dirichlet law."""
    return prior_alpha + counts.sum(axis=0)


@observes("counts", discrete=True)
def posterior(*, counts: ArrayLike, prior_alpha: records.PerGroup) -> MultinomialPosterior:
    """The law of `shares`. `counts` has an entry for each category, or a row of them a sample."""
    table = np.atleast_2d(records.counts("counts", counts))
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(f"counts needs two or more categories, but has shape {np.shape(counts)}")
    labels = check.column_labels(counts) if np.ndim(counts) == 2 else check.row_labels(counts)
    if hasattr(prior_alpha, "keys"):
        named, found = tuple(prior_alpha.keys()), labels or range(table.shape[1])
        if len(named) != len(found) or (labels and set(named) != set(labels)):
            raise ValueError(f"counts has the categories {list(found)}, and prior_alpha {named}")
        if set(named) == set(found):
            table = table[:, [found.index(label) for label in named]]
        labels = named
    alpha = records.per_label("prior_alpha", prior_alpha, labels or tuple(range(table.shape[1])))

    after = formula(table, alpha)
    log_evidence = partial(dirichlet_evidence, alpha[None], after[None], table.copy("K"), [0])
    law = Dirichlet(after, labels=labels)
    as_prior = {"prior_alpha": dict(zip(labels, after.tolist(), strict=True)) if labels else after}
    return MultinomialPosterior(posterior, {"shares": law}, log_evidence, as_prior)


class MultinomialPosterior(Conjugate):
    def predict(self, trials: int = 1) -> Any:
        """The counts in new trials: Dirichlet-multinomial, as a frozen SciPy law."""
        total = check.scalar("trials", records.counts("trials", trials))
        return DirichletMultinomial(self["shares"].alpha, int(total))
