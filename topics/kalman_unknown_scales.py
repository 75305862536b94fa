"""A state-space model with unknown sds: the level of the Nile."""

from typing import Any

import numpy as np

from twinbayes.analytic.kalman_unknown_scales import posterior
from twinbayes.models.kalman_unknown_scales import build_model

from . import datasets
from ._pictures import sampled_band, scale_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def nile() -> Inputs:
    flow = datasets.load("nile").set_index("year").volume.loc[:1930] / 10
    flow.loc[1916:1920] = np.nan
    return {
        "y": flow,
        "level_scale": 5.0,
        "noise_scale": 20.0,
        "initial_mean": 100.0,
        "initial_sd": 30.0,
    }


def draw_level(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    years, states, seen = inputs["y"].index.to_numpy(), exact["states"], inputs["y"].dropna()
    canvas.panel("year", "yearly flow (km³)")
    low, high = exact.forecast(10).latent.interval(0.95)
    canvas.band(years[-1] + np.arange(1, 11), low, high, "context", "forecast, 95%")
    low, high = states.interval(0.95)
    canvas.band(years, low[:, 0], high[:, 0], "exact", "exact, 95%")
    canvas.line(years, states.mean[:, 0], "exact")
    sampled_band(canvas, years, draws["states"][..., 0])
    canvas.points(seen.index, seen, "data", "readings")
    scale_densities(canvas, exact, draws)


MODEL = r"""
    \sigma_\mu \sim \text{HalfNormal}(c_\mu)
    \sigma_y \sim \text{HalfNormal}(c_y)
    \mu_1 \sim \N(m_0, s_0^2)
    \mu_t \sim \N(\mu_{t-1}, \sigma_\mu^2)
    y_t \sim \N(\mu_t, \sigma_y^2)
The level $\mu_t$ wanders by $\sigma_\mu$ (`level_sd`) a step, and is read with noise $\sigma_y$
(`noise_sd`). A slope and a season may join it among the `states`, each with an unknown sd of its
own.
"""

DERIVATION = r"""
Given the sds $s = (\sigma_\mu, \sigma_y)$, the Kalman filter applies. Before reading $t$ the level
is $\N(m_t, P_t)$, and the reading updates it.
    S_t = P_t + \sigma_y^2
    m_{t+1} = m_t + \frac{P_t}{S_t} (y_t - m_t)
    P_{t+1} = P_t - \frac{P_t^2}{S_t} + \sigma_\mu^2

The filter predicts each reading from those before it, and the product of those predictions is the
likelihood of the sds.
    p(y \mid s) = \prod_t \N(y_t; m_t, S_t)

No formula integrates over the sds, but a sum over a grid of points $s_k$ does. Each has a weight
$w_k$ in proportion to prior times likelihood. The smoother gives a Gaussian at each point, so the
level's law is a mixture.
    p(\mu \mid y) = \sum_k w_k \, p(\mu \mid s_k, y)
"""

BY_HAND = ByHand(
    {"y": [4, 7, 5], "level_scale": 2, "noise_scale": 1.5, "initial_mean": 3, "initial_sd": 2},
    ask="states",
    given={"level_sd": 2.0, "noise_sd": 1.5},
)

TOPIC = Topic(
    question="How much of a series' movement is real change, and how much is noise?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "nile": Example(
            "The level of the Nile, with unknown sds",
            "Sixty years of flow at Aswan, of which the five from 1916 are withheld. Neither the "
            "size of the level's steps nor that of the noise is given.",
            nile,
            draw_level,
            "The noise is well measured, but the level's steps may be half or twice their best "
            "guess. The bands allow for that.",
            datasets.CREDITS["nile"],
        ),
    },
)
