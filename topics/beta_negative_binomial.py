"""Beta-negative-binomial: calls made until three people answer."""

from typing import Any

import numpy as np

from twinbayes.analytic import Beta
from twinbayes.analytic.beta_negative_binomial import posterior
from twinbayes.models.beta_negative_binomial import build_model

from ._estimates import belief, twin_counts
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def calls() -> Inputs:
    return {"failures": [7, 2, 11, 5, 9], "successes": 3, "prior_alpha": 2.5, "prior_beta": 3.5}


def draw_calls(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior, p = Beta(inputs["prior_alpha"], inputs["prior_beta"]), draws["probability"]
    belief(canvas, "chance of an answer", prior, exact["probability"], p)
    new = np.random.default_rng(0).negative_binomial(3, p)
    twin_counts(canvas, "unanswered calls on a new day", exact.predict(3), new)


MODEL = r"""
    \theta \sim \text{Beta}(\alpha, \beta)
    f_i \sim \text{NegativeBinomial}(s_i, \theta)
Row $i$ counts the $f_i$ `failures` met before $s_i$ `successes`. The `probability` of success is
$\theta$.
"""

DERIVATION = r"""
The last trial of a row is a success, and the others come in any order.
    p(f_i \mid \theta) = \binom{f_i + s_i - 1}{f_i} \theta^{s_i} (1 - \theta)^{f_i}

The coefficient does not involve $\theta$. With totals $s$ and $f$, what is left is the binomial's
likelihood.
    p(\text{data} \mid \theta) \propto \theta^s (1 - \theta)^f

So the posterior is the same, whichever rule stopped the trials. Only the evidence differs.
    \theta \mid \text{data} \sim \text{Beta}(\alpha + s, \beta + f)
"""

BY_HAND = ByHand(
    {"failures": [5, 8], "successes": [3, 3], "prior_alpha": 2, "prior_beta": 5},
    ask="probability",
    then={"failures": [5, 8, 0], "successes": [3, 3, 2]},
)

TOPIC = Topic(
    question="What is the chance of success, given how long the successes took to come?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "calls": Example(
            "Calling until three people answer",
            "On five invented days, an interviewer calls until three people have answered, and "
            "counts the other calls.",
            calls,
            draw_calls,
            "The posterior is the one that fixed trials would give. A new day's count has a long "
            "tail.",
        ),
    },
)
