"""Dirichlet-multinomial: two small polls."""

from typing import Any

import pandas as pd

from twinbayes.analytic.dirichlet_multinomial import posterior
from twinbayes.models.dirichlet_multinomial import build_model

from ._estimates import twin_entries
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def polls() -> Inputs:
    counts = pd.DataFrame([[21, 14, 5, 0], [30, 27, 6, 2]], columns=["bus", "car", "cycle", "walk"])
    return {"counts": counts, "prior_alpha": [3.0, 4.0, 2.0, 1.5]}


def draw_shares(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    twin_entries(canvas, "share of commuters", exact["shares"], draws["shares"])


MODEL = r"""
    \pi \sim \text{Dirichlet}(\alpha_1, \ldots, \alpha_K)
    c \sim \text{Multinomial}(n, \pi)
The `shares` $\pi$ of $K$ categories sum to one, and their `counts` $c$ sum to $n$.
"""

DERIVATION = r"""
The prior is a product of powers of the shares.
    p(\pi) \propto \prod_k \pi_k^{\alpha_k - 1}

So is the likelihood.
    p(c \mid \pi) \propto \prod_k \pi_k^{c_k}

Multiplying adds the exponents, so a category that was never seen still keeps a share.
    \pi \mid c \sim \text{Dirichlet}(\alpha_1 + c_1, \ldots, \alpha_K + c_K)
    E(\pi_k \mid c) = \frac{\alpha_k + c_k}{n + \sum_j \alpha_j}
"""

BY_HAND = ByHand(
    {"counts": [[5, 2, 1], [4, 4, 0]], "prior_alpha": [2, 3, 2]},
    ask="shares",
    then={"counts": [[5, 2, 1], [4, 4, 0], [1, 0, 6]]},
)

TOPIC = Topic(
    question="What are the shares of several categories, given counts of each?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "polls": Example(
            "How people get to work",
            "Two invented polls, of 40 and 65 commuters.",
            polls,
            draw_shares,
            "Each share alone follows a beta law, which is skewed for the rare categories.",
        ),
    },
)
