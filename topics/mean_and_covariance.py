"""A mean and a covariance matrix: the sizes of one species of iris."""

from typing import Any

import numpy as np

from twinbayes.analytic.mean_and_covariance import posterior
from twinbayes.models.mean_and_covariance import build_model

from . import datasets
from ._estimates import twin_ellipses
from ._pictures import twin_densities
from .topic import Canvas, Draws, Example, Inputs, Topic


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


TOPIC = Topic(
    question="What are the mean, the covariances and the correlations of Gaussian vectors?",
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
