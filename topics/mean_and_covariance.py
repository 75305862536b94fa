"""A mean and a covariance matrix: the sizes of one species of iris."""

from typing import Any

import numpy as np

from twinbayes.analytic.mean_and_covariance import posterior
from twinbayes.models.mean_and_covariance import build_model

from . import datasets
from ._estimates import twin_ellipses
from ._pictures import twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def iris() -> Inputs:
    flowers = datasets.load("iris").query("species == 'versicolor'")
    return {
        "X": flowers[["sepal_length", "sepal_width", "petal_length"]].head(25),
        "prior_mean": [5.5, 3.0, 4.0],
        "prior_count": 0.5,
        "prior_df": 5.5,
        "prior_scale": [[0.4, 0.05, 0.1], [0.05, 0.2, 0.03], [0.1, 0.03, 0.5]],
    }


def draw_correlation(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("sepal length (cm)", "sepal width (cm)", "The mean")
    twin_ellipses(canvas, exact["mu"], draws["mu"])
    canvas.points(inputs["X"].sepal_length, inputs["X"].sepal_width, "data", "flowers")
    canvas.panel("correlation of sepal length and width", "density", "A correlation")
    Sigma = draws["Sigma"]
    sampled = Sigma[:, 0, 1] / np.sqrt(Sigma[:, 0, 0] * Sigma[:, 1, 1])
    twin_densities(canvas, exact.correlation("sepal_length", "sepal_width"), sampled)


MODEL = r"""
    \Sigma \sim \text{InverseWishart}(\nu_0, \Psi_0)
    \mu \sim \N(m_0, \Sigma / \kappa_0)
    x_i \sim \N(\mu, \Sigma)
The rows $x_i$ have $d$ entries. Here $\kappa_0$ is `prior_count`, $\nu_0$ is `prior_df` and
$\Psi_0$ is `prior_scale`.
"""

DERIVATION = r"""
The $n$ rows matter only through their mean $\bar{x}$ and their scatter.
    Q = \sum_i (x_i - \bar{x}) (x_i - \bar{x})\T

Given $\Sigma$, complete the square in $\mu$.
    \mu \mid \Sigma, X \sim \N(m, \Sigma / \kappa)
    \kappa = \kappa_0 + n, \quad m = \frac{\kappa_0 m_0 + n \bar{x}}{\kappa}

The scatter and the square's remainder, which comes from the gap $\delta = \bar{x} - m_0$, join the
prior's scale.
    \Sigma \mid X \sim \text{InverseWishart}(\nu, \Psi)
    \nu = \nu_0 + n
    \Psi = \Psi_0 + Q + \frac{\kappa_0 n}{\kappa} \delta \delta\T

Averaged over $\Sigma$, the mean is a multivariate Student t, with this location and scale matrix.
    \mu \mid X \sim t_{\nu - d + 1} \left( m, \frac{\Psi}{\kappa (\nu - d + 1)} \right)
"""

BY_HAND = ByHand(
    {
        "X": [[3, 6], [5, 2]],
        "prior_mean": [2, 3],
        "prior_count": 2,
        "prior_df": 5,
        "prior_scale": [[2, 0], [0, 3]],
    },
    ask="Sigma",
    then={"X": [[3, 6], [5, 2], [7, 7]]},
)

TOPIC = Topic(
    question="What are the mean, the covariances and the correlations of Gaussian vectors?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "iris": Example(
            "Twenty-five irises",
            "Three lengths are measured on each of 25 flowers of Iris versicolor. The prior's "
            "degrees of freedom, 5.5, need not be whole.",
            iris,
            draw_correlation,
            "Twenty-five flowers fix the mean closely, but leave a correlation unsure. Its law is "
            "skewed, because it cannot pass 1.",
            datasets.CREDITS["iris"],
        ),
    },
)
