"""Classification: three species of iris, under three kinds of covariance."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from twinbayes.analytic.classification import plug_in, posterior
from twinbayes.models.classification import build_model, class_probabilities

from . import datasets
from ._pictures import outline
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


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


MODEL = r"""
    \pi \sim \text{Dirichlet}(\alpha)
    \Sigma_k \sim \text{InverseWishart}(\nu_0, \Psi_0)
    \mu_k \sim \N(m_0, \Sigma_k / \kappa_0)
    y_i \sim \text{Categorical}(\pi)
    x_i \sim \N(\mu_{y_i}, \Sigma_{y_i})
Class $k$ has a share $\pi_k$ and a Gaussian in $d$ dimensions. The covariances are separate, as
here (QDA), shared by the classes (LDA), or diagonal (naive Bayes).
"""

DERIVATION = r"""
The labels are observed, so the posterior splits. The shares see only the count $n_k$ of each class.
    \pi \mid y \sim \text{Dirichlet}(\alpha_1 + n_1, \ldots, \alpha_K + n_K)

Each class updates its own mean and covariance from its own rows, whose mean is
$\bar{x}_k = m_0 + \delta_k$ and whose scatter about it is $Q_k$.
    \kappa_k = \kappa_0 + n_k, \quad \nu_k = \nu_0 + n_k
    m_k = m_0 + \frac{n_k}{\kappa_k} \delta_k
    \Psi_k = \Psi_0 + Q_k + \frac{\kappa_0 n_k}{\kappa_k} \delta_k \delta_k\T
A shared covariance adds every class's terms to one $\Psi$ and one $\nu$. A diagonal one makes this
update for each column alone.

Averaged over its parameters, a class predicts a Student t with $r_k = \nu_k - d + 1$ degrees of
freedom.
    x \mid k \sim t_{r_k} \left( m_k, \frac{\kappa_k + 1}{\kappa_k r_k} \Psi_k \right)

Bayes' rule turns those densities into the chance of each class.
    P(k \mid x) \propto (\alpha_k + n_k) \, p(x \mid k)
"""

BY_HAND = ByHand(
    {
        "X": [[1, 2], [3, 2], [6, 5], [8, 9]],
        "y": [0, 0, 1, 1],
        "prior_mean": [4, 4],
        "prior_count": 2,
        "prior_df": 5,
        "prior_scale": [[2, 0], [0, 3]],
        "prior_alpha": [2, 3],
    },
    ask="Sigma",
    then={"covariance": "shared"},
)

TOPIC = Topic(
    question="Which class does a new point belong to, if each class is a Gaussian?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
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
            "The plug-in boundaries are straight, and the Bayesian ones nearly so.",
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
