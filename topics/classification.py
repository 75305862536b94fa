"""Classification: three species of iris, under three kinds of covariance."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from twinbayes.analytic.classification import plug_in, posterior
from twinbayes.models.classification import build_model, class_probabilities

from . import datasets
from ._estimates import outline
from .topic import Canvas, Draws, Example, Inputs, Topic


def iris(covariance: str) -> Inputs:
    flowers = datasets.load("iris").iloc[::3]
    return {
        "X": flowers[["sepal_length", "petal_length"]],
        "y": flowers.species,
        "prior_mean": [5.5, 3.5],
        "prior_count": 0.05,
        "prior_df": 4.5,
        "prior_scale": [[0.4, 0.1], [0.1, 0.3]],
        "prior_alpha": [2.0, 3.0, 2.5],
        "covariance": covariance,
    }


def boundaries(probabilities: Callable[[Any], Any], x: Any, y: Any) -> np.ndarray:
    """Segments, parted by NaN, along which the two likeliest classes tie.

    Each cell of the grid joins the ties on its sides, found by interpolating log odds.
    """
    grid = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1)
    logs = np.log(probabilities(grid.reshape(-1, 2)).clip(1e-300)).reshape(len(x), len(y), -1)
    best, pieces = logs.argmax(axis=-1), []
    for i, j in np.ndindex(len(x) - 1, len(y) - 1):
        corners, ties = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)], []
        for a, b in zip(corners, corners[1:] + corners[:1], strict=True):
            if best[a] != best[b]:
                lead, lag = (logs[c][best[a]] - logs[c][best[b]] for c in (a, b))
                ties.append(grid[a] + (grid[b] - grid[a]) * lead / (lead - lag))
        pieces += [*ties, [np.nan, np.nan]] if ties else []
    return np.reshape(pieces, (-1, 2))


def draw_boundaries(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    X, y = inputs["X"], inputs["y"]
    some = {name: value[:: max(len(value) // 2_000, 1)] for name, value in draws.items()}
    axes = np.linspace(4, 8.2, 36), np.linspace(0.8, 7.2, 48)
    canvas.panel("sepal length (cm)", "petal length (cm)", "Decision boundaries")
    classical = plug_in(X=X, y=y, covariance=inputs["covariance"])
    outline(canvas, boundaries(classical.probabilities, *axes), "context")
    outline(canvas, boundaries(exact.predict, *axes), "exact")
    outline(canvas, boundaries(partial(class_probabilities, some), *axes), "nuts")
    for k, species in enumerate(exact.classes):
        canvas.points(
            X.sepal_length[y == species], X.petal_length[y == species], "data", species, group=k
        )

    petal = np.linspace(3.5, 6.5, 40)
    path = np.column_stack([np.full_like(petal, 6.2), petal])
    canvas.panel("petal length (cm)", "chance of virginica", "At a sepal length of 6.2 cm")
    canvas.line(petal, classical.probabilities(path)[:, -1], "context", "plug-in")
    canvas.line(petal, exact.predict(path)[:, -1], "exact", "exact")
    canvas.line(petal, class_probabilities(draws, path)[:, -1], "nuts", "NUTS")


def example(covariance: str, title: str, assumption: str, caption: str) -> Example:
    story = f"Every third flower of the iris data, 50 in all. {assumption}"
    inputs = partial(iris, covariance)
    return Example(title, story, inputs, draw_boundaries, caption, datasets.CREDITS["iris"])


TOPIC = Topic(
    question="Which class does a new point belong to, if each class is a Gaussian?",
    posterior=posterior,
    build_model=build_model,
    examples={
        "qda": example(
            "separate",
            "Quadratic discriminant analysis",
            "Each species has its own covariance.",
            "The boundaries are curved. Far from the flowers they depend on rare values of the "
            "parameters, so there the estimate from NUTS draws is rough.",
        ),
        "lda": example(
            "shared",
            "Linear discriminant analysis",
            "The species share one covariance.",
            "The plug-in boundaries are straight, and the Bayesian ones nearly so. Far from the "
            "flowers, the NUTS estimate is rough.",
        ),
        "naive_bayes": example(
            "diagonal",
            "Naive Bayes",
            "Within a species, the two lengths are taken as independent.",
            "Without the correlation, a long sepal counts as fresh evidence for virginica, and "
            "tilts its boundary the other way. Far from the flowers, the NUTS estimate is rough.",
        ),
    },
)
