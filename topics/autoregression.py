"""Autoregression: forecasts of the Nile."""

from typing import Any

import numpy as np

from twinbayes.analytic.autoregression import posterior
from twinbayes.models.autoregression import build_model

from . import datasets
from ._estimates import twin_predictive
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic

LEVEL = 900.0


def nile() -> Inputs:
    return {
        "y": datasets.load("nile").set_index("year").volume - LEVEL,
        "order": 2,
        "prior_mean": [10.0, 0.3, 0.1],
        "prior_cov": np.diag([0.5, 2e-5, 1e-5]),
        "prior_shape": 2.5,
        "prior_scale": 30_000.0,
    }


def draw_forecast(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    past, steps = inputs["y"].loc[1941:] + LEVEL, 10
    years = past.index[-1] + 1 + np.arange(steps)
    sampled = exact.simulate(draws["weights"], draws["noise_var"], steps, seed=0)
    canvas.panel("year", "flow (10⁸ m³)", "Ten years ahead")
    canvas.points(past.index, past, "data", "data")
    paths: dict[Any, Any] = {"exact": exact.forecast(steps, 40_000, seed=1), "nuts": sampled}
    for (role, path), name in zip(paths.items(), ["exact draws", "NUTS"], strict=True):
        low, high = np.quantile(path + LEVEL, [0.025, 0.975], axis=0)
        canvas.band(years, low, high, role, f"{name}, 95%")
        canvas.line(years, path.mean(axis=0) + LEVEL, role)
    twin_predictive(canvas, "flow in 1971, less 900", exact.predict(), sampled[:, 0])


MODEL = r"""
    v \sim \text{InverseGamma}(a_0, b_0)
    w \sim \N(m_0, v V_0)
    y_t \sim \N(w_0 + w_1 y_{t-1} + \cdots + w_p y_{t-p}, v)
The `weights` $w$ are an intercept and $p$ (`order`) lags, and $v$ is `noise_var`. The first $p$
values are taken as given.
"""

DERIVATION = r"""
Each of the $n$ later values is a regression on those before it. Stack these rows into $X$, and
those values into $y$.
    x_t\T = (1, y_{t-1}, \ldots, y_{t-p})

The likelihood is now that of regression with unknown noise, and so is the update.
    w \mid v, y \sim \N(m, v V)
    V^{-1} = V_0^{-1} + X\T X
    m = m_0 + V X\T (y - X m_0)
    v \mid y \sim \text{InverseGamma}(a, b)
    a = a_0 + \tfrac{n}{2}
    b = b_0 + \half (y - X m_0)\T (y - X m)

The next value, whose row is $x$, is Student t with this location and squared scale. Later values
are polynomials in the weights, and are simulated.
    y_{\text{next}} \mid y \sim t_{2 a}(x\T m, \tfrac{b}{a} (1 + x\T V x))
"""

BY_HAND = ByHand(
    {
        "y": [2, 3, 1, 2],
        "order": 1,
        "intercept": False,
        "prior_mean": [0.5],
        "prior_cov": [[0.5]],
        "prior_shape": 3,
        "prior_scale": 2,
    },
    ask="noise_var",
    then={"y": [2, 3, 1, 2, 4]},
)

TOPIC = Topic(
    question="How does a series depend on its own past, and where will it go next?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "nile": Example(
            "Forecasting the Nile",
            "Each year's flow, measured from 900, is regressed on the two years before it.",
            nile,
            draw_forecast,
            "The forecast returns to the long-run level within a few years. The first step is "
            "exactly Student t.",
            datasets.CREDITS["nile"],
        ),
    },
)
