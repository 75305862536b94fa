"""Gaussian processes: a nearly noiseless sine, and CO2 at Mauna Loa."""

from typing import Any

import numpy as np
from pymc.gp import cov

from twinbayes.analytic import kernels
from twinbayes.analytic.gaussian_process import posterior
from twinbayes.models.gaussian_process import build_model

from . import datasets
from ._explorers import length_and_noise
from ._pictures import twin_bands
from .exercise import squared_exponential
from .topic import ByHand, Canvas, Draws, Example, Inputs, Sides, Topic


def sine() -> Inputs:
    x = np.array([0.5, 1.5, 2, 4, 5.5, 6])
    return {
        "X": x,
        "y": np.sin(x),
        "kernel": Sides(kernels.RBF(length_scale=1.2, sd=0.9), 0.9**2 * cov.ExpQuad(1, ls=1.2)),
        "noise_sd": 0.01,
        "prior_mean": 0.2,
        "X_new": np.linspace(0, 8, 49),
    }


def draw_sine(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("x", "f(x)")
    for k, curve in enumerate(draws["f_new"][:500:100]):
        canvas.line(inputs["X_new"], curve, "context", "" if k else "five NUTS draws")
    twin_bands(canvas, inputs["X_new"], exact["f_new"], draws["f_new"])
    canvas.points(inputs["X"], inputs["y"], "data", "data")


def co2() -> Inputs:
    table = datasets.load("co2")
    kernel = Sides(
        analytic=kernels.RBF(length_scale=50, sd=45)
        + kernels.RBF(length_scale=90, sd=2.5) * kernels.Periodic(length_scale=1.3, period=1)
        + kernels.RationalQuadratic(length_scale=1.1, sd=0.5, alpha=2.9),
        model=45**2 * cov.ExpQuad(1, ls=50)
        + 2.5**2 * cov.ExpQuad(1, ls=90) * cov.Periodic(1, period=1, ls=1.3 / 2)
        + 0.5**2 * cov.RatQuad(1, alpha=2.9, ls=1.1),
    )
    return {
        "X": (table.year + (table.month - 0.5) / 12).to_numpy(),
        "y": table.co2.to_numpy(),
        "kernel": kernel,
        "noise_sd": 0.3,
        "prior_mean": 340.0,
        "X_new": np.arange(2000, 2007, 1 / 10),
    }


def draw_co2(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    recent = inputs["X"] > 1996
    canvas.panel("year", "CO2 (ppm)")
    twin_bands(canvas, inputs["X_new"], exact["f_new"], draws["f_new"])
    canvas.points(inputs["X"][recent], inputs["y"][recent], "data", "data, the last six years")


MODEL = r"""
    f \sim \text{GP}(\mu, k)
    y_i \sim \N(f(x_i), \sigma^2)
Any finite set of the function's values is Gaussian, with mean $\mu$ (`prior_mean`) and covariances
$k(x, x')$ (`kernel`). The noise has standard deviation $\sigma$ (`noise_sd`).
"""

DERIVATION = r"""
Write $K$ for the kernel among the data's inputs, $K_*$ for it between those and the new inputs, and
$K_{**}$ for it among the new ones. The readings are Gaussian:
    y \sim \N(\mu, G), \quad G = K + \sigma^2 I

The new values $f_*$ (`f_new`) are jointly Gaussian with $y$, so this is conditioning.
    f_* \mid y \sim \N(m, S)
    m = \mu + K_*\T G^{-1} (y - \mu)
    S = K_{**} - K_*\T G^{-1} K_*

The evidence is the density of the first step at the data. With $G = L L\T$ and
$z = L^{-1} (y - \mu)$, its first term rewards fit and its second charges for flexibility.
    \log p(y) = -\half z\T z - \half \log \det(2 \pi G)
"""

BY_HAND = ByHand(
    {
        "X": [0, 2],
        "y": [1, 3],
        "kernel": squared_exponential(2, 1.5),
        "noise_sd": 0.5,
        "prior_mean": 0.5,
        "X_new": [1],
    },
    ask="f_new",
    then={"X_new": [4]},
)

TOPIC = Topic(
    question="Which smooth functions pass near the data, and what do they do in between?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "sine": Example(
            "Six points on a sine",
            "The readings have almost no noise, so the function is pinned at each of them and "
            "free in between.",
            sine,
            draw_sine,
            "The band closes at each reading, and widens towards the prior's beyond the last.",
            explorer=length_and_noise,
        ),
        "co2": Example(
            "CO2 at Mauna Loa",
            "521 monthly means from 1958 to 2001, as a slow trend, a yearly cycle and "
            "medium-term wobbles.",
            co2,
            draw_co2,
            "The forecast carries the trend and the seasons five years past the data.",
            datasets.CREDITS["co2"],
            fast=True,
        ),
    },
)
