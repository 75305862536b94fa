"""A normal mean and variance: the Nile's flow, taken as log-normal."""

from typing import Any

import numpy as np

from twinbayes.analytic.mean_and_variance import posterior
from twinbayes.models.mean_and_variance import build_model

from . import datasets
from ._estimates import twin_predictive
from ._pictures import twin_densities
from .topic import Canvas, Draws, Example, Inputs, Topic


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


TOPIC = Topic(
    question="What are the mean and the variance of normal data, or of the logs of log-normal "
    "data?",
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
