"""Regression with unknown noise: petal width from petal length."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.regression_unknown_noise import posterior
from twinbayes.models.regression_unknown_noise import build_model

from . import datasets
from ._pictures import twin_bands, twin_densities
from .topic import Canvas, Draws, Example, Inputs, Topic


def petals() -> Inputs:
    flowers = datasets.load("iris").iloc[::10]
    return {
        "X": pd.DataFrame({"intercept": 1.0, "slope": flowers.petal_length - 4}),
        "y": flowers.petal_width,
        "prior_mean": [1.2, 0.3],
        "prior_cov": [[9.0, 0.6], [0.6, 4.0]],
        "prior_shape": 2.5,
        "prior_scale": 0.08,
        "X_new": pd.DataFrame({"intercept": 1.0, "slope": np.linspace(-3, 3, 7)}),
    }


def draw_line(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    x = inputs["X_new"].slope + 4
    canvas.panel("petal length (cm)", "petal width (cm)", "The line")
    low, high = exact.predict(inputs["X_new"]).noisy.interval(0.95)
    canvas.band(x, low, high, "context", "a new flower, 95%")
    twin_bands(canvas, x, exact["f_new"], draws["f_new"])
    canvas.points(inputs["X"].slope + 4, inputs["y"], "data", "flowers")
    canvas.panel("noise variance (cm²)", "density", "The noise")
    twin_densities(canvas, exact["noise_var"], draws["noise_var"])


TOPIC = Topic(
    question="Which weights explain the targets, when the size of the noise must be learnt too?",
    posterior=posterior,
    build_model=build_model,
    examples={
        "petals": Example(
            "Petal width from petal length",
            "Every tenth flower of the iris data, with length measured from 4 cm.",
            petals,
            draw_line,
            "The bands are Student t: wider than Gaussian ones, because the noise is itself "
            "unsure.",
            datasets.CREDITS["iris"],
        ),
    },
)
