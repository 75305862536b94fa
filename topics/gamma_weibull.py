"""Gamma-Weibull: bearings that wear out."""

from typing import Any

import numpy as np

from twinbayes.analytic import Gamma
from twinbayes.analytic.gamma_weibull import posterior
from twinbayes.models.gamma_weibull import build_model

from ._estimates import belief, twin_survival
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def bearings() -> Inputs:
    y = np.array([1.1, 1.7, 2.0, 2.4, 2.6, 3.1, 3.4, 3.5, 3.5])
    return {"y": y, "censored": y == 3.5, "shape": 2.5, "prior_shape": 3.0, "prior_rate": 25.0}


def draw_life(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior, shape = Gamma(inputs["prior_shape"], rate=inputs["prior_rate"]), inputs["shape"]
    belief(canvas, "rate", prior, exact["rate"], draws["rate"])
    new = np.random.default_rng(0).weibull(shape, len(draws["rate"])) / draws["rate"] ** (1 / shape)
    twin_survival(canvas, "years", exact.predict(), new)


MODEL = r"""
    \lambda \sim \text{Gamma}(a, b)
    y_i \sim \text{Weibull}(k, \lambda^{-1 / k})
The lifetimes have a known `shape` $k$ and the scale $\lambda^{-1 / k}$. The prior on the `rate`
$\lambda$ has shape $a$ and rate $b$.
"""

DERIVATION = r"""
A part outlasts $y$ with the chance below, so $y^k$ is exponential. This is all that a censored
lifetime says.
    P(Y > y \mid \lambda) = \exp(-\lambda y^k)

A failure at $y$ brings the density, which has one more factor of $\lambda$.
    p(y \mid \lambda) = \lambda k y^{k - 1} \exp(-\lambda y^k)

Multiply by the prior, $\lambda^{a - 1} e^{-b \lambda}$. With $D$ failures, and a sum over all the
parts,
    \lambda \mid y \sim \text{Gamma} \left( a + D, b + \sum_i y_i^k \right)
"""

BY_HAND = ByHand(
    {
        "y": [0.5, 2, 3],
        "censored": [False, False, True],
        "shape": 2,
        "prior_shape": 3,
        "prior_rate": 5,
    },
    ask="rate",
    then={"shape": 3},
)

TOPIC = Topic(
    question="How long do parts last, when the way their risk grows with age is known?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "bearings": Example(
            "Bearings that wear out",
            "Nine invented bearings run for up to three and a half years, and two outlast the "
            "test. Their Weibull shape is known to be 2.5.",
            bearings,
            draw_life,
            "Few bearings fail young, and few last twice the median.",
        ),
    },
)
