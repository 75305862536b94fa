"""Gamma-Pareto: large insurance claims."""

from typing import Any

import numpy as np

from twinbayes.analytic import Gamma
from twinbayes.analytic.gamma_pareto import posterior
from twinbayes.models.gamma_pareto import build_model

from ._estimates import belief, twin_survival
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def claims() -> Inputs:
    y = np.array([21.0, 22.5, 23.0, 25.5, 27.0, 29.5, 33.0, 38.0, 46.0, 61.0, 88.0, 100.0])
    return {"y": y, "censored": y == 100, "minimum": 20.0, "prior_shape": 4.0, "prior_rate": 1.5}


def draw_tail(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior, index = Gamma(inputs["prior_shape"], rate=inputs["prior_rate"]), draws["tail_index"]
    belief(canvas, "tail index", prior, exact["tail_index"], index)
    new = inputs["minimum"] * (1 + np.random.default_rng(0).pareto(index))
    twin_survival(canvas, "claim (thousands)", exact.predict(), new)


MODEL = r"""
    \alpha \sim \text{Gamma}(a, b)
    y_i \sim \text{Pareto}(\alpha, m)
The values lie above a known `minimum` $m$. The prior on the `tail_index` $\alpha$ has shape $a$ and
rate $b$.
"""

DERIVATION = r"""
The tail is a power law, so $u = \log(y / m)$ is exponential with rate $\alpha$.
    P(Y > y \mid \alpha) = (m / y)^\alpha = e^{-\alpha u}

A censored value brings just that factor. One that was seen brings the density.
    p(y \mid \alpha) = \frac{\alpha}{y} e^{-\alpha u}

Multiply by the prior, $\alpha^{a - 1} e^{-b \alpha}$. With $D$ values seen, and a sum over all of
them, censored or not,
    \alpha \mid y \sim \text{Gamma} \left( a + D, b + \sum_i u_i \right)
"""

BY_HAND = ByHand(
    {
        "y": [4, 6, 20],
        "censored": [False, False, True],
        "minimum": 2,
        "prior_shape": 3,
        "prior_rate": 2,
    },
    ask="tail_index",
    then={"minimum": 3, "censored": [False, False, False]},
)

TOPIC = Topic(
    question="How heavy is a power-law tail, given the values above a threshold?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "claims": Example(
            "Large insurance claims",
            "Twelve invented claims above 20,000. One reached the policy's limit of 100,000, so "
            "its full size is unknown.",
            claims,
            draw_tail,
            "The index is probably below 2, where claims have no finite variance.",
        ),
    },
)
