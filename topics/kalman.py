"""State-space models: the level of the Nile."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic import Normal
from twinbayes.analytic.kalman import posterior
from twinbayes.models.kalman import build_model

from . import datasets
from ._pictures import twin_bands
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic

#: The gauge reads in 10⁸ m³, and the level is in km³.
UNITS = 10.0


def nile() -> Inputs:
    flow = datasets.load("nile").set_index("year").volume.astype(float)
    flow.loc[1921:1930] = np.nan
    return {
        "y": flow,
        "transition_matrix": 0.998,
        "process_cov": 14.7,
        "observation_matrix": UNITS,
        "noise_cov": 15_100.0,
        "initial_mean": pd.Series({"level": 100.0}),
        "initial_cov": 900.0,
    }


def draw_level(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    years, states = inputs["y"].index.to_numpy(), exact["states"]
    ahead = exact.forecast(15).states.marginals
    low, high = ahead.interval(0.95)
    canvas.panel("year", "yearly flow (km³)")
    canvas.band(years[-1] + np.arange(1, 16), low[:, 0], high[:, 0], "context", "forecast, 95%")
    canvas.line(years, exact.filtered.mean[:, 0], "context", "filtered mean")
    twin_bands(canvas, years, Normal(states.mean[:, 0], states.sd[:, 0]), draws["states"][..., 0])
    seen = inputs["y"].dropna()
    canvas.points(seen.index, seen / UNITS, "data", "readings")


MODEL = r"""
    x_0 \sim \N(\mu_0, P_0)
    x_t \sim \N(A x_{t-1}, Q)
    y_t \sim \N(H x_t, R)
The `states` $x_t$ move by $A$ (`transition_matrix`) with shocks $Q$ (`process_cov`), and are read
through $H$ (`observation_matrix`) with noise $R$ (`noise_cov`).
"""

DERIVATION = r"""
*Predict.* If the last state is $\N(m_{t-1}, C_{t-1})$ given the readings so far, the next is a
linear map of it plus a shock: $\N(\mu_t, P_t)$.
    \mu_t = A m_{t-1}
    P_t = A C_{t-1} A\T + Q

*Update.* Condition on the new reading. Where it is missing, the prediction stands.
    K_t = P_t H\T (H P_t H\T + R)^{-1}
    m_t = \mu_t + K_t (y_t - H \mu_t)
    C_t = P_t - K_t H P_t

*Smooth.* Later readings reach a state only through the next one. Start from the last filtered state
and go backwards, to get each $\N(s_t, V_t)$ given all the readings.
    J_t = C_t A\T P_{t+1}^{-1}
    s_t = m_t + J_t (s_{t+1} - \mu_{t+1})
    V_t = C_t + J_t (V_{t+1} - P_{t+1}) J_t\T
The code reaches the same laws by rotating square roots of these matrices, so that nothing is
subtracted or inverted.
"""

BY_HAND = ByHand(
    {
        "y": [4, 7],
        "transition_matrix": 0.5,
        "process_cov": 1.5,
        "observation_matrix": 1,
        "noise_cov": 4,
        "initial_mean": 2,
        "initial_cov": 4,
    },
    ask="states",
    then={"y": [4], "observation_matrix": 2},
)

TOPIC = Topic(
    question="A hidden state drifts, and is read with noise. Where was it, and where is it going?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "nile": Example(
            "The level of the Nile",
            "A century of yearly flow at Aswan, read as a wandering level that sinks slowly. "
            "The ten years from 1921 are withheld.",
            nile,
            draw_level,
            "The filter sees only the past, so it follows the drop of 1899 late. The smoother "
            "sees both sides, and its band widens in the gap.",
            datasets.CREDITS["nile"],
        ),
    },
)
