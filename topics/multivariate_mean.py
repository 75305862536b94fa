"""A multivariate mean: the climate of a room, from a few correlated readings."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic import Gaussian
from twinbayes.analytic.multivariate_mean import posterior
from twinbayes.models.multivariate_mean import build_model

from ._estimates import twin_ellipses
from ._pictures import outline
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def room() -> Inputs:
    noise_cov = np.array([[1.44, -2.4], [-2.4, 9.0]])
    readings = [[25.9, 41.2], [24.1, 45.8], [26.8, 38.9], [25.2, 44.6], [23.9, 43.1], [26.1, 42.7]]
    return {
        "X": pd.DataFrame(readings, columns=["temperature", "humidity"]),
        "noise_cov": noise_cov,
        "prior_mean": [24.0, 45.0],
        "prior_cov": [[2.0, 0.9], [0.9, 6.0]],
    }


def draw_centre(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("temperature (°C)", "humidity (%)")
    prior = Gaussian(inputs["prior_mean"], inputs["prior_cov"])
    outline(canvas, prior.ellipse(0.95), "context", "prior, 95%")
    twin_ellipses(canvas, exact["mu"], draws["mu"])
    canvas.points(inputs["X"].temperature, inputs["X"].humidity, "data", "readings")


MODEL = r"""
    \mu \sim \N(m_0, S_0)
    x_i \sim \N(\mu, \Sigma)
Each row $x_i$ of `X` scatters about $\mu$ (`mu`) with the known covariance $\Sigma$ (`noise_cov`).
"""

DERIVATION = r"""
The $n$ rows speak of $\mu$ only through their mean.
    \bar{x} \sim \N(\mu, \Sigma / n)

Prior and likelihood are both Gaussian in $\mu$, so the posterior is $\N(m, S)$, and precisions add.
    S^{-1} = S_0^{-1} + n \Sigma^{-1}

The mean moves from the prior's towards the data's, furthest in the directions that the data measure
best against the prior.
    m = m_0 + n S \Sigma^{-1} (\bar{x} - m_0)
"""

BY_HAND = ByHand(
    {
        "X": [[3, 6], [5, 2]],
        "noise_cov": [[4, 2], [2, 4]],
        "prior_mean": [2, 3],
        "prior_cov": [[2, 0], [0, 2]],
    },
    ask="mu",
    then={"X": [[3, 6], [5, 2], [7, 7]]},
)

TOPIC = Topic(
    question="Where is the centre of Gaussian vectors whose covariance is known?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "room": Example(
            "The climate of a room",
            "Six invented readings of temperature and humidity, which vary against each other in "
            "a known way.",
            room,
            draw_centre,
            "The posterior takes its tilt from the readings' covariance, and is drawn a little "
            "towards the prior.",
        ),
    },
)
