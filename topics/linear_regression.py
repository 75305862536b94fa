"""Linear regression: a line, and Longley's collinear economy."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.linear_regression import posterior
from twinbayes.models.linear_regression import build_model

from . import datasets
from ._explorers import data_and_prior
from ._pictures import twin_bands
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def line() -> Inputs:
    rng = np.random.default_rng(10)
    x = rng.uniform(0, 5, 10)
    return {
        "X": pd.DataFrame({"intercept": 1.0, "slope": x}),
        "y": 1 + 0.5 * x + rng.normal(0, 0.5, 10),
        "noise_sd": 0.5,
        "prior_mean": [0.3, -0.2],
        "prior_sd": 2.0,
        "X_new": pd.DataFrame({"intercept": 1.0, "slope": np.linspace(-2, 9, 12)}),
    }


def draw_line(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    x = inputs["X_new"].slope
    canvas.panel("x", "y")
    low, high = exact.predict(inputs["X_new"]).noisy.interval(0.95)
    canvas.band(x, low, high, "context", "a new observation, 95%")
    twin_bands(canvas, x, exact["f_new"], draws["f_new"])
    canvas.points(inputs["X"].slope, inputs["y"], "data", "data")


def longley() -> Inputs:
    table = datasets.load("longley").set_index("YEAR", drop=False)
    X = table.drop(columns="TOTEMP")
    X.insert(0, "intercept", 1.0)
    return {
        "X": X,
        "y": table.TOTEMP,
        "noise_sd": 305.0,
        "prior_mean": [60_000.0, 0, 0, 0, 0, 0, 0],
        "prior_sd": [1e7, 1e3, 10, 10, 10, 10, 1e4],
        "X_new": X,
    }


def draw_employment(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("year", "employed (thousands)")
    twin_bands(canvas, inputs["y"].index, exact["f_new"], draws["f_new"])
    canvas.points(inputs["y"].index, inputs["y"], "data", "data")


MODEL = r"""
    w \sim \N(m_0, S_0)
    y \sim \N(X w, \Sigma)
The `weights` $w$ have one entry for each column of $X$. The diagonal matrix $\Sigma$ holds the
squares of `noise_sd`.
"""

DERIVATION = r"""
By Bayes' rule, the log posterior is the log prior plus the log likelihood. Up to a constant, it is
$-\half (Q_0 + Q_1)$, with
    Q_0 = (w - m_0)\T S_0^{-1} (w - m_0)
    Q_1 = (y - X w)\T \Sigma^{-1} (y - X w)

That is quadratic in $w$, so the posterior is a Gaussian, $\N(m, S)$. Matching the quadratic terms
shows that precisions add.
    S^{-1} = S_0^{-1} + X\T \Sigma^{-1} X

Matching the linear terms gives the mean: the prior's, corrected by what it failed to predict.
    m = m_0 + S X\T \Sigma^{-1} (y - X m_0)

The line at a new row $x$ is linear in $w$. A new observation adds its noise variance $\sigma^2$,
which no amount of data removes.
    f(x) \mid y \sim \N(x\T m, x\T S x)
    y_{\text{new}} \mid y \sim \N(x\T m, x\T S x + \sigma^2)
"""

BY_HAND = ByHand(
    {
        "X": [[1, -1], [1, 0], [1, 1]],
        "y": [1, 2, 5],
        "noise_sd": 2,
        "prior_mean": [2, 0.5],
        "prior_cov": [[4, 0], [0, 2]],
    },
    ask="weights",
    then={"X": [[1, 0], [1, 2], [1, 4]]},
)

TOPIC = Topic(
    question="Which weights explain noisy targets as a sum of columns, and how sure can we be?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "line": Example(
            "A line through ten points",
            "Ten points from y = 1 + x/2, with noise of standard deviation 0.5.",
            line,
            draw_line,
            "The line is best known amid the data, and less so beyond it. A new observation "
            "adds noise to that.",
            explorer=data_and_prior,
        ),
        "longley": Example(
            "Longley's employment data",
            "US employment from six economic series that rise almost in step, in their raw units. "
            "The columns are so collinear that textbook formulas lose half their digits, and NUTS "
            "fails with a diagonal mass matrix.",
            longley,
            draw_employment,
            "Fitted employment is well determined, although the single weights are not.",
            datasets.CREDITS["longley"],
        ),
    },
)
