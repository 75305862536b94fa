"""Regression with unknown noise: petal width from petal length."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.regression_unknown_noise import posterior
from twinbayes.models.regression_unknown_noise import build_model

from . import datasets
from ._pictures import twin_bands, twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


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


MODEL = r"""
    v \sim \text{InverseGamma}(a_0, b_0)
    w \sim \N(m_0, v V_0)
    y \sim \N(X w, v I)
The prior on the `weights` $w$ scales with the noise variance $v$ (`noise_var`), which is what makes
it conjugate. Here $V_0$ is `prior_cov`.
"""

DERIVATION = r"""
Given $v$, this is regression with known noise, and $v$ cancels from the mean.
    w \mid v, y \sim \N(m, v V)
    V^{-1} = V_0^{-1} + X\T X
    m = m_0 + V X\T (y - X m_0)

Completing that square leaves the misfit to the $n$ rows and to the prior, which updates the noise.
    Q_1 = \| y - X m \|^2
    Q_0 = (m - m_0)\T V_0^{-1} (m - m_0)
    v \mid y \sim \text{InverseGamma}(a, b)
    a = a_0 + \tfrac{n}{2}, \quad b = b_0 + \half (Q_1 + Q_0)

Averaged over $v$, the weights are Student t, with this location and scale matrix. Their tails are
heavier because the noise is uncertain.
    w \mid y \sim t_{2 a}(m, \tfrac{b}{a} V)
"""

BY_HAND = ByHand(
    {
        "X": [[1, -1], [1, 0], [1, 1]],
        "y": [1, 2, 5],
        "prior_mean": [2, 0.5],
        "prior_cov": [[0.5, 0], [0, 0.5]],
        "prior_shape": 3,
        "prior_scale": 2,
    },
    ask="noise_var",
    then={"y": [4, 3, -1]},
)

TOPIC = Topic(
    question="Which weights explain the targets, when the size of the noise must be learnt too?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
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
