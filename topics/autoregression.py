"""Autoregression: forecasts of the Nile."""

from typing import Any

import numpy as np

from twinbayes.analytic.autoregression import posterior
from twinbayes.models.autoregression import build_model

from . import datasets
from ._estimates import twin_predictive
from .topic import Canvas, Draws, Example, Inputs, Topic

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


TOPIC = Topic(
    question="How does a series depend on its own past, and where will it go next?",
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
