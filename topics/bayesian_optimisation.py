"""Bayesian optimisation: the higher of two peaks."""

from typing import Any

import numpy as np
from pymc.gp import cov

from twinbayes.analytic import Normal, kernels
from twinbayes.analytic.bayesian_optimisation import maximise, posterior
from twinbayes.models.bayesian_optimisation import build_model

from ._pictures import twin_bands
from .exercise import squared_exponential
from .topic import ByHand, Canvas, Draws, Example, Inputs, Sides, Topic, for_side


def harvest(x: Any) -> Any:
    return 2 + 1.2 * np.exp(-((x - 2) ** 2) / 2) + 2 * np.exp(-((x - 7.2) ** 2) / 1.5)


def peaks() -> Inputs:
    x = np.array([0.5, 2.5, 5.0, 9.0])
    return {
        "X": x,
        "y": harvest(x),
        "kernel": Sides(kernels.RBF(length_scale=1.2, sd=0.8), 0.8**2 * cov.ExpQuad(1, ls=1.2)),
        "noise_sd": 0.05,
        "X_new": np.linspace(0, 10, 41),
        "prior_mean": 2.5,
    }


def draw_search(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    x, gain = inputs["X_new"], exact["gain"]
    search = maximise(harvest, steps=4, **for_side(inputs, "analytic"))
    canvas.panel("setting", "yield", "After four trials")
    twin_bands(canvas, x, Normal(gain.mean + exact.best, gain.sd), draws["gain"] + exact.best)
    canvas.line(x, harvest(x), "context", "the hidden function")
    canvas.points(inputs["X"], inputs["y"], "data", "trials")
    canvas.points(search.X[4:, 0], search.y[4:], "data", "the next four", group=1)
    canvas.panel("setting", "expected improvement", "Where to try next")
    canvas.line(x, exact.expected_improvement, "exact", "exact")
    canvas.points(x, draws["gain"].clip(0).mean(axis=0), "nuts", "NUTS")


MODEL = r"""
    f \sim \text{GP}(\mu, k)
    y_i \sim \N(f(x_i), \sigma^2)
    g(x) = f(x) - b
A candidate's `gain` $g$ is how far the function there exceeds $b$ (`best`), by default the largest
reading.
"""

DERIVATION = r"""
Gaussian process regression gives $f(x)$ a mean $m(x)$ and a standard deviation $s$. The gain is the
same Gaussian, shifted.
    g \mid y \sim \N(d, s^2), \quad d = m(x) - b

A trial that does worse than the best loses nothing, so only the positive part counts. Put
$g = d + s z$ and $u = d / s$, with $\phi$ the standard normal density.
    \text{EI} = \int_{-u}^{\infty} (d + s z) \phi(z) \, dz

With $\Phi$ the normal distribution function, the expected improvement has a term for a high mean
and a term for ignorance. The next trial goes where it is largest.
    \text{EI} = d \, \Phi(u) + s \, \phi(u)
"""

BY_HAND = ByHand(
    {
        "X": [0, 2],
        "y": [1, 3],
        "kernel": squared_exponential(2, 1.5),
        "noise_sd": 0.5,
        "prior_mean": 0.5,
        "X_new": [3],
        "best": 3,
    },
    ask="gain",
    then={"X_new": [1]},
)

TOPIC = Topic(
    question="Each trial is costly. Which one is expected to beat the best so far by the most?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "peaks": Example(
            "The higher of two peaks",
            "Four trials have found the lower peak of a hidden function, and missed the higher.",
            peaks,
            draw_search,
            "Expected improvement is high beside the best trial, and in the widest gap. Following "
            "it for four more trials finds the higher peak.",
        ),
    },
)
