"""Beta-binomial: three versions of a page."""

from typing import Any

from twinbayes.analytic import Beta
from twinbayes.analytic.beta_binomial import posterior
from twinbayes.models.beta_binomial import build_model

from ._estimates import twin_entries
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def pages() -> Inputs:
    return {
        "successes": [4, 7, 19, 23, 0],
        "trials": [60, 85, 120, 140, 9],
        "groups": ["A", "A", "B", "B", "C"],
        "prior_alpha": 2.5,
        "prior_beta": 18.0,
    }


def draw_rates(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior = Beta(inputs["prior_alpha"], inputs["prior_beta"])
    twin_entries(canvas, "chance of signing up", exact["probability"], draws["probability"], prior)


MODEL = r"""
    \theta \sim \text{Beta}(\alpha, \beta)
    s_i \sim \text{Binomial}(n_i, \theta)
Row $i$ has $s_i$ `successes` in $n_i$ `trials`. Each group has its own `probability` $\theta$.
"""

DERIVATION = r"""
The prior is a power of $\theta$ times a power of $1 - \theta$.
    p(\theta) \propto \theta^{\alpha - 1} (1 - \theta)^{\beta - 1}

So is the likelihood, for $s$ successes and $f$ failures in all.
    p(\text{data} \mid \theta) \propto \theta^s (1 - \theta)^f

Multiplying adds the exponents. The prior acts as $\alpha$ earlier successes and $\beta$ earlier
failures.
    \theta \mid \text{data} \sim \text{Beta}(\alpha + s, \beta + f)
"""

BY_HAND = ByHand(
    {"successes": [3, 4], "trials": [10, 8], "prior_alpha": 2, "prior_beta": 5},
    ask="probability",
    then={"successes": [3, 4, 0], "trials": [10, 8, 6]},
)

TOPIC = Topic(
    question="What is the chance of success, given the successes in some trials?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "pages": Example(
            "Three versions of a page",
            "Invented counts of visitors who sign up. Versions A and B ran for two days each, and "
            "C has had nine visitors.",
            pages,
            draw_rates,
            "B is probably better than A. C's nine visitors, of whom none signed up, move it "
            "only a little below the prior.",
        ),
    },
)
