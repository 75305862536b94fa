"""Von Mises: the bearings of released birds."""

from typing import Any

import numpy as np

from twinbayes.analytic.distributions.von_mises import VonMises
from twinbayes.analytic.von_mises import posterior
from twinbayes.models.von_mises import build_model

from ._estimates import belief
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def birds() -> Inputs:
    return {
        "angles": np.radians([35.0, 350.0, 62.0, 18.0, 95.0, 41.0, 330.0, 57.0]),
        "concentration": 2.5,
        "prior_direction": -0.4,
        "prior_concentration": 1.8,
    }


def draw_bearing(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior = VonMises(inputs["prior_direction"], concentration=inputs["prior_concentration"])
    belief(canvas, "bearing (radians from north)", prior, exact["direction"], draws["direction"])
    angles = np.angle(np.exp(1j * inputs["angles"]))
    canvas.points(angles, np.zeros(len(angles)), "data", "birds")


MODEL = r"""
    \theta \sim \text{VonMises}(\mu_0, \kappa_0)
    y_j \sim \text{VonMises}(\theta, \kappa)
The `angles` $y_j$ scatter about the `direction` $\theta$ with a known `concentration` $\kappa$.
"""

DERIVATION = r"""
Up to a constant, the log posterior is a sum of cosines.
    \kappa_0 \cos(\theta - \mu_0) + \kappa \sum_j \cos(\theta - y_j)

Each term is a dot product with the unit vector at $\theta$, so the other vectors can be added
first. As complex numbers,
    R e^{i \mu} = \kappa_0 e^{i \mu_0} + \kappa \sum_j e^{i y_j}

The sum of cosines is then $R \cos(\theta - \mu)$. Angles that conflict shorten $R$, so more data
can leave the direction less sure.
    \theta \mid y \sim \text{VonMises}(\mu, R)
"""

BY_HAND = ByHand(
    {
        "angles": [-0.5, 0.5, 1.5],
        "concentration": 2,
        "prior_direction": 0.5,
        "prior_concentration": 3,
    },
    ask="direction",
    then={"angles": [3, -3]},
)

TOPIC = Topic(
    question="What is the mean direction of angles whose concentration is known?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "birds": Example(
            "Which way do the birds fly?",
            "Eight invented bearings of released birds. Two lie just west of north, at 330° and "
            "350°, which would ruin an ordinary average.",
            birds,
            draw_bearing,
            "Bearings add as vectors, so those on either side of north pull the same way.",
        ),
    },
)
