"""A normal mean and variance: the Nile's flow, taken as log-normal."""

from typing import Any

import numpy as np

from twinbayes.analytic.mean_and_variance import posterior
from twinbayes.models.mean_and_variance import build_model

from . import datasets
from ._estimates import twin_predictive
from ._pictures import twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def nile() -> Inputs:
    return {
        "y": datasets.load("nile").set_index("year").volume.loc[1951:].astype(float),
        "prior_mean": 6.9,
        "prior_count": 0.5,
        "prior_shape": 2.5,
        "prior_scale": 0.06,
        "log_normal": True,
    }


def draw_flow(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    for name, label in {"mu": "mean", "variance": "variance"}.items():
        canvas.panel(f"{label} of log flow", "density", f"The {label}")
        twin_densities(canvas, exact[name], draws[name])
    new = np.random.default_rng(0).lognormal(draws["mu"], np.sqrt(draws["variance"]))
    twin_predictive(canvas, "flow (10⁸ m³)", exact.predict(), new, inputs["y"])


MODEL = r"""
    v \sim \text{InverseGamma}(a_0, b_0)
    \mu \sim \N(m_0, v / \kappa_0)
    y_i \sim \N(\mu, v)
The prior on $\mu$ (`mu`) is worth $\kappa_0$ (`prior_count`) readings at $m_0$, whatever the
`variance` $v$. For log-normal data, $y_i$ is the log of a value.
"""

DERIVATION = r"""
Split the squares of $n$ readings about their mean $\bar{y}$, with $Q = \sum_i (y_i - \bar{y})^2$.
    \sum_i (y_i - \mu)^2 = Q + n (\bar{y} - \mu)^2

Join the last term to the prior's $\kappa_0 (\mu - m_0)^2$, and complete the square in $\mu$.
    \mu \mid v, y \sim \N(m, v / \kappa)
    \kappa = \kappa_0 + n, \quad m = \frac{\kappa_0 m_0 + n \bar{y}}{\kappa}

The square leaves a remainder, the clash between the prior's mean and the data's. It goes to the
variance, along with $Q$.
    v \mid y \sim \text{InverseGamma}(a, b)
    a = a_0 + \frac{n}{2}
    b = b_0 + \frac{Q}{2} + \frac{\kappa_0 n}{2 \kappa} (\bar{y} - m_0)^2

Averaged over $v$, the mean is Student t, with $2 a$ degrees of freedom and squared scale
$b / (a \kappa)$.
    \mu \mid y \sim t_{2 a}(m, b / (a \kappa))
"""

BY_HAND = ByHand(
    {"y": [9, 12, 15], "prior_mean": 7, "prior_count": 2, "prior_shape": 3, "prior_scale": 2},
    ask="variance",
    then={"y": [4, 6, 10, 12]},
)

TOPIC = Topic(
    question="What are the mean and the variance of normal data, or of the logs of log-normal "
    "data?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "nile": Example(
            "Twenty years of the Nile",
            "The yearly flows from 1951 to 1970 are taken as independent and log-normal.",
            nile,
            draw_flow,
            "The mean is Student t and the variance inverse gamma. A new year's flow is the "
            "exponential of a Student t.",
            datasets.CREDITS["nile"],
        ),
    },
)
