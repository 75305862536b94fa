"""Sparse Gaussian processes: two thousand points through twelve."""

from typing import Any

import numpy as np
from pymc.gp import cov

from twinbayes.analytic import kernels
from twinbayes.analytic.sparse_gaussian_process import posterior
from twinbayes.models.sparse_gaussian_process import build_model

from ._pictures import twin_bands
from .topic import Canvas, Draws, Example, Inputs, Sides, Topic


def wave() -> Inputs:
    rng = np.random.default_rng(7)
    x = rng.uniform(0, 10, 2000)
    return {
        "X": x,
        "y": 2 + np.sin(1.3 * x) + 0.15 * x + rng.normal(0, 0.6, len(x)),
        "kernel": Sides(kernels.RBF(length_scale=0.9, sd=1.2), 1.2**2 * cov.ExpQuad(1, ls=0.9)),
        "noise_sd": 0.6,
        "X_inducing": np.linspace(0.3, 9.7, 12),
        "prior_mean": 2.5,
        "X_new": np.linspace(-1, 12, 53),
    }


def draw_wave(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("x", "f(x)")
    canvas.points(inputs["X"][:250], inputs["y"][:250], "context", "250 of the data")
    twin_bands(canvas, inputs["X_new"], exact["f_new"], draws["f_new"])
    canvas.points(inputs["X_inducing"], exact["f_inducing"].mean, "data", "inducing points", 1)


TOPIC = Topic(
    question="How well can a few inducing points stand in for all of a Gaussian process's data?",
    posterior=posterior,
    build_model=build_model,
    examples={
        "wave": Example(
            "Two thousand points through twelve",
            "A noisy wave on a slope. The data speak only through the function's values at "
            "twelve inputs, so the cost grows with the rows and not with their cube.",
            wave,
            draw_wave,
            "The band is tightest at the inducing points, swells between them, and returns to "
            "the prior beyond the data.",
        ),
    },
)
