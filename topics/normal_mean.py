"""A normal mean: one mass, weighed on three balances."""

from typing import Any

import numpy as np

from twinbayes.analytic import Normal
from twinbayes.analytic.normal_mean import posterior
from twinbayes.models.normal_mean import build_model

from ._estimates import belief
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def weighing() -> Inputs:
    return {
        "y": [10.31, 10.12, 10.44, 10.27, 10.22, 10.75],
        "noise_sd": [0.2, 0.2, 0.2, 0.08, 0.08, 0.5],
        "prior_mean": 10.0,
        "prior_sd": 0.15,
    }


def draw_mass(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior = Normal(inputs["prior_mean"], inputs["prior_sd"])
    belief(canvas, "mass (g)", prior, exact["mu"], draws["mu"])
    canvas.points(inputs["y"], np.zeros(len(inputs["y"])), "data", "readings")


MODEL = r"""
    \mu \sim \N(m_0, s_0^2)
    y_i \sim \N(\mu, \sigma_i^2)
Each reading $y_i$ of the quantity $\mu$ (`mu`) has a known standard deviation $\sigma_i$
(`noise_sd`).
"""

DERIVATION = r"""
The readings act as a single one: their weighted mean $\bar{y}$, with their total precision $W$.
    W = \sum_i \frac{1}{\sigma_i^2}, \quad \bar{y} = \frac{1}{W} \sum_i \frac{y_i}{\sigma_i^2}

Up to a constant, the log posterior is then a quadratic in $\mu$.
    -\frac{(\mu - m_0)^2}{2 s_0^2} - \frac{W (\mu - \bar{y})^2}{2}

Complete the square. Precisions add, and the means are weighted by them.
    \mu \mid y \sim \N(m, s^2)
    \frac{1}{s^2} = \frac{1}{s_0^2} + W
    m = s^2 \left( \frac{m_0}{s_0^2} + W \bar{y} \right)
"""

BY_HAND = ByHand(
    {"y": [9, 12, 15], "noise_sd": 2, "prior_mean": 8, "prior_sd": 2},
    ask="mu",
    then={"noise_sd": [2, 2, 0.5]},
)

TOPIC = Topic(
    question="What is a quantity, given readings whose precision is known?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "weighing": Example(
            "One mass on three balances",
            "An invented sample, labelled 10 g, is weighed six times on balances with errors of "
            "0.08, 0.2 and 0.5 g.",
            weighing,
            draw_mass,
            "The posterior lies between the label and the readings, nearest to those of the best "
            "balance.",
        ),
    },
)
