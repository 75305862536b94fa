"""Pareto-uniform: the time between buses."""

from typing import Any

import numpy as np

from twinbayes.analytic.pareto_uniform import posterior
from twinbayes.models.pareto_uniform import build_model

from ._estimates import twin_predictive
from ._pictures import twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def buses() -> Inputs:
    y = [3.2, 11.4, 7.9, 0.8, 9.6, 5.1, 12.7, 6.3, 2.4, 10.2]
    return {"y": y, "prior_shape": 2.5, "prior_minimum": 6.0}


def draw_gap(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("minutes between buses", "density", "The upper end")
    twin_densities(canvas, exact["upper"], draws["upper"])
    new = np.random.default_rng(0).uniform(0, draws["upper"])
    twin_predictive(canvas, "wait (minutes)", exact.predict(), new, inputs["y"])


MODEL = r"""
    \theta \sim \text{Pareto}(a, m)
    y_i \sim \text{Uniform}(0, \theta)
The `upper` end $\theta$ is at least $m$ (`prior_minimum`), and its prior has shape $a$.
"""

DERIVATION = r"""
The prior is a power of $\theta$, cut off below $m$.
    p(\theta) \propto \theta^{-a - 1}, \quad \theta \geq m

The likelihood of $n$ values is another power, cut off below the largest of them.
    p(y \mid \theta) = \theta^{-n}, \quad \theta \geq \max_i y_i

The powers add, and the higher cut-off holds.
    \theta \mid y \sim \text{Pareto}(a + n, M)
    M = \max(m, y_1, \ldots, y_n)
"""

BY_HAND = ByHand(
    {"y": [3, 7, 5], "prior_shape": 2, "prior_minimum": 4},
    ask="upper",
    then={"y": [3, 7, 5, 2], "prior_minimum": 9},
)

TOPIC = Topic(
    question="Where does a uniform law end, given some draws from it?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "buses": Example(
            "The time between buses",
            "Buses run at a fixed but unknown interval. A traveller arrives at random on ten "
            "invented days, and notes each wait.",
            buses,
            draw_gap,
            "The interval is at least the longest wait, and probably little more. A new wait may "
            "still set a record.",
        ),
    },
)
