"""Multivariate regression: petals from sepals, and a vector autoregression of US growth."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.multivariate_regression import posterior
from twinbayes.models.multivariate_regression import build_model

from . import datasets
from ._pictures import twin_bands, twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def petals() -> Inputs:
    flowers = datasets.load("iris").iloc[50:80]
    return {
        "X": pd.DataFrame({"intercept": 1.0, "sepal_length": flowers.sepal_length - 6}),
        "Y": flowers[["petal_length", "petal_width"]],
        "prior_mean": [[4.0, 1.2], [0.5, 0.2]],
        "prior_cov": [[9.0, 0.6], [0.6, 4.0]],
        "prior_df": 4.5,
        "prior_scale": [[0.2, 0.03], [0.03, 0.06]],
    }


def growth() -> Inputs:
    table = datasets.load("macro")
    levels = table[["realcons", "realinv"]].set_axis(["consumption", "investment"], axis=1)
    rates = 100 * np.log(levels.set_axis(table.year + (table.quarter - 1) / 4)).diff()
    return {
        "Y": rates.loc[1995:],
        "order": 1,
        "prior_mean": [[0.5, 0.4], [0.2, 0.3], [0.05, 0.2]],
        "prior_cov": np.diag([3.0, 2.0, 0.2]),
        "prior_df": 4.5,
        "prior_scale": [[0.5, 0.3], [0.3, 18.0]],
    }


def draw_lines(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    grid = np.column_stack([np.ones(30), np.linspace(-1.2, 1.1, 30)])
    line, x = exact.predict(grid).latent, inputs["X"].sepal_length + 6
    for k, name in enumerate(inputs["Y"]):
        canvas.panel("sepal length (cm)", f"{name.replace('_', ' ')} (cm)")
        twin_bands(canvas, grid[:, 1] + 6, line.column(k), draws["weights"][..., k] @ grid.T)
        canvas.points(x, inputs["Y"][name], "data", "flowers")
    canvas.panel("noise variance of petal width (cm²)", "density")
    twin_densities(canvas, exact["Sigma"].entry(1, 1), draws["Sigma"][:, 1, 1])


def draw_forecast(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    past, steps = inputs["Y"].loc[2004:], 8
    years = past.index[-1] + (1 + np.arange(steps)) / 4
    paths: dict[Any, Any] = {
        "exact": exact.forecast(steps, size=40_000, seed=1),
        "nuts": exact.simulate(draws["weights"], draws["Sigma"], steps, seed=0),
    }
    names = {"exact": "exact draws", "nuts": "NUTS"}
    for k, name in enumerate(past):
        canvas.panel("year", f"growth of {name} (% a quarter)")
        canvas.points(past.index, past[name], "data", "data")
        for role, path in paths.items():
            low, high = np.quantile(path[..., k], [0.025, 0.975], axis=0)
            canvas.band(years, low, high, role, f"{names[role]}, 95%")
            canvas.line(years, path[..., k].mean(axis=0), role)
    canvas.panel("consumption (% in two years)", "investment (% in two years)", "Both together")
    for group, (role, path) in enumerate(paths.items()):
        totals = path[:: max(len(path) // 250, 1)].sum(axis=1)
        canvas.points(totals[:, 0], totals[:, 1], role, names[role], group)


MODEL = r"""
    \Sigma \sim \text{InverseWishart}(\nu_0, \Psi_0)
    W \sim \text{MatrixNormal}(M_0, V_0, \Sigma)
    y_i \sim \N(W\T x_i, \Sigma)
The `weights` $W$ have a row for each column of $X$, and a column for each target. Their prior
covariance is $V_0$ (`prior_cov`) down a column, and the noise's own $\Sigma$ (`Sigma`) along a row.
In a vector autoregression, $x_i$ holds the targets of the steps before.
"""

DERIVATION = r"""
Given $\Sigma$, complete the square in $W$. Every target has the same columns, so $\Sigma$ cancels
from the mean: each column of $M$ is that target's own regression.
    W \mid \Sigma, Y \sim \text{MatrixNormal}(M, V, \Sigma)
    V^{-1} = V_0^{-1} + X\T X
    M = M_0 + V X\T (Y - X M_0)

The square leaves two matrices of misfits, to the $n$ rows and to the prior. Their off-diagonal
entries say whether the targets' errors go together.
    Q_1 = (Y - X M)\T (Y - X M)
    Q_0 = (M - M_0)\T V_0^{-1} (M - M_0)

They update the noise's covariance.
    \Sigma \mid Y \sim \text{InverseWishart}(\nu, \Psi)
    \nu = \nu_0 + n, \quad \Psi = \Psi_0 + Q_1 + Q_0

Averaged over $\Sigma$, a new row of all $d$ targets is jointly Student t, with $k = \nu - d + 1$
degrees of freedom.
    y \mid x, Y \sim t_k(M\T x, (1 + x\T V x) \Psi / k)
"""

BY_HAND = ByHand(
    {
        "X": [[1], [2], [3]],
        "Y": [[2, 1], [3, 5], [7, 3]],
        "prior_mean": [[0.5, 2]],
        "prior_cov": 0.5,
        "prior_df": 5,
        "prior_scale": [[2, 0], [0, 3]],
    },
    ask="Sigma",
    then={"Y": [[2, 1], [3, 5], [7, 9]]},
)

TOPIC = Topic(
    question="Several targets depend on the same columns. What are their weights, and do their "
    "errors go together?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "petals": Example(
            "Petal length and width from sepal length",
            "Thirty flowers of Iris versicolor, with sepal length measured from 6 cm.",
            petals,
            draw_lines,
            "Each target has its own line. The noise's covariance ties them together, and each "
            "variance on its diagonal is inverse gamma.",
            datasets.CREDITS["iris"],
        ),
        "growth": Example(
            "A vector autoregression of US growth",
            "The quarterly growth of real consumption and investment, from 1995 to 2009. Each is "
            "regressed on the last quarter's growth of both.",
            growth,
            draw_forecast,
            "Each forecast path draws its own weights and covariance. The paths are joint: two "
            "good years for consumption tend to be good for investment too.",
            datasets.CREDITS["macro"],
        ),
    },
)
