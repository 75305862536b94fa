"""A normal variance: a gauge, tried on a known length."""

from typing import Any

import numpy as np

from twinbayes.analytic import InverseGamma
from twinbayes.analytic.normal_variance import posterior
from twinbayes.models.normal_variance import build_model

from ._estimates import belief, twin_predictive
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def gauge() -> Inputs:
    y = [25.3, 24.1, 25.9, 24.6, 26.2, 25.1, 23.8, 25.4, 24.9, 25.7, 24.4, 26.0]
    return {"y": y, "mean": 25.0, "prior_shape": 3.5, "prior_scale": 0.8}


def draw_spread(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior = InverseGamma(inputs["prior_shape"], scale=inputs["prior_scale"])
    belief(canvas, "variance (mm²)", prior, exact["variance"], draws["variance"])
    new = np.random.default_rng(0).normal(inputs["mean"], np.sqrt(draws["variance"]))
    twin_predictive(canvas, "reading (mm)", exact.predict(), new, inputs["y"])


MODEL = r"""
    v \sim \text{InverseGamma}(a, b)
    y_i \sim \N(\mu, v)
The `mean` $\mu$ is known and the `variance` $v$ is not. The prior has shape $a$ and scale $b$.
"""

DERIVATION = r"""
The prior is a power of $v$ times an exponential in $1 / v$.
    p(v) \propto v^{-a - 1} e^{-b / v}

The likelihood of $n$ readings has the same form.
    p(y \mid v) \propto v^{-n / 2} e^{-Q / (2 v)}
    Q = \sum_i (y_i - \mu)^2

Multiplying them adds the exponents.
    v \mid y \sim \text{InverseGamma}(a + \tfrac{n}{2}, b + \tfrac{Q}{2})
"""

BY_HAND = ByHand(
    {"y": [9, 12, 13, 8], "mean": 10, "prior_shape": 3, "prior_scale": 2},
    ask="variance",
    then={"y": [7, 10, 11, 14, 9]},
)

TOPIC = Topic(
    question="How noisy is an instrument, given its readings of a known value?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "gauge": Example(
            "Calibrating a gauge",
            "Twelve invented readings of a block that is known to be 25 mm long.",
            gauge,
            draw_spread,
            "The gauge is noisier than the prior expected. As its variance is still unsure, a new "
            "reading follows a Student t.",
        ),
    },
)
