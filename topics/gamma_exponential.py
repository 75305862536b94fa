"""Gamma-exponential: a life test that was stopped early."""

from typing import Any

import numpy as np

from twinbayes.analytic import Gamma
from twinbayes.analytic.gamma_exponential import posterior
from twinbayes.models.gamma_exponential import build_model

from ._estimates import belief, twin_survival
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def bulbs() -> Inputs:
    y = np.array([0.4, 1.3, 2.2, 2.9, 4.1, 5.6, 7.3, 8.0, 8.0, 8.0])
    return {"y": y, "censored": y == 8, "prior_shape": 2.5, "prior_rate": 9.0}


def draw_life(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior = Gamma(inputs["prior_shape"], rate=inputs["prior_rate"])
    belief(canvas, "failures a month", prior, exact["rate"], draws["rate"])
    new = np.random.default_rng(0).exponential(1 / draws["rate"])
    twin_survival(canvas, "months", exact.predict(), new)


MODEL = r"""
    \lambda \sim \text{Gamma}(a, b)
    y_i \sim \text{Gamma}(k, \lambda)
Each gamma has a shape and a rate. The waiting times have a known `shape` $k$, and are exponential
when it is 1. Then a time may be `censored`: known only to exceed $y_i$.
"""

DERIVATION = r"""
A time that ended brings a power of the `rate` $\lambda$, and an exponential.
    p(y_i \mid \lambda) \propto \lambda^k e^{-\lambda y_i}

A censored exponential time brings the exponential alone: it adds time, but no event.
    P(Y > y_i \mid \lambda) = e^{-\lambda y_i}

The prior, $\lambda^{a - 1} e^{-b \lambda}$, has the same form. With $D$ events, and $T$ the sum of
all the times,
    \lambda \mid y \sim \text{Gamma}(a + k D, b + T)
"""

BY_HAND = ByHand(
    {"y": [2, 5, 8], "censored": [False, False, True], "prior_shape": 3, "prior_rate": 5},
    ask="rate",
    then={"censored": [False, True, True], "y": [2, 4, 4]},
)

TOPIC = Topic(
    question="How fast do things happen, given waiting times of which some were cut short?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "bulbs": Example(
            "A life test, stopped early",
            "Ten invented bulbs burn for eight months. Seven fail, and three are still alight at "
            "the end.",
            bulbs,
            draw_life,
            "The three survivors add time but no failures, and so lower the rate. A new bulb's "
            "life is Lomax.",
        ),
    },
)
