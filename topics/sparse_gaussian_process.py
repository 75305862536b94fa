"""Sparse Gaussian processes: two thousand points through twelve."""

from typing import Any

import numpy as np
from pymc.gp import cov

from twinbayes.analytic import kernels
from twinbayes.analytic.sparse_gaussian_process import posterior
from twinbayes.models.sparse_gaussian_process import build_model

from ._pictures import twin_bands
from .exercise import squared_exponential
from .topic import ByHand, Canvas, Draws, Example, Inputs, Sides, Topic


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


MODEL = r"""
    f \sim \text{GP}(\mu, k)
    y_i \sim \N(f(x_i), \sigma^2)
The posterior is approximated by one in which the data act only through $u = f(Z)$ (`f_inducing`),
the values at a few inducing inputs. Both twins compute that approximation, not the full process.
"""

DERIVATION = r"""
With $k(Z, Z) = L L\T$, write $u = \mu + L w$ for standard normal $w$. Given $w$, the function is a
sum of features, with a variance $r$ left over.
    \phi(x) = L^{-1} k(Z, x)
    r(x) = k(x, x) - \phi(x)\T \phi(x)
    f(x) \mid w \sim \N(\mu + \phi(x)\T w, r(x))

Among laws that keep this conditional, the nearest to the true posterior in KL divergence is the
linear regression of $y$ on the features, stacked as the rows of $\Phi$.
    w \sim \N(m, S)
    S^{-1} = I + \Phi\T \Phi / \sigma^2
    m = S \Phi\T (y - \mu) / \sigma^2

That regression's evidence, less a charge for what the features leave out, is a lower bound on the
true evidence. The two are equal when $Z$ is the data's inputs.
    E = \N(y; \mu, \Phi \Phi\T + \sigma^2 I)
    \log p(y) \geq \log E - \frac{1}{2 \sigma^2} \sum_i r(x_i)
"""

BY_HAND = ByHand(
    {
        "X": [0, 2],
        "y": [1, 3],
        "kernel": squared_exponential(2, 1.5),
        "noise_sd": 0.5,
        "prior_mean": 0.5,
        "X_inducing": [1],
        "X_new": [3],
    },
    ask="f_new",
    then={"X_inducing": [2]},
)

TOPIC = Topic(
    question="How well can a few inducing points stand in for all of a Gaussian process's data?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "wave": Example(
            "Two thousand points through twelve",
            "A noisy wave on a slope. The data speak only through the function's values at "
            "twelve inputs, so the cost grows with the rows and not with their cube.",
            wave,
            draw_wave,
            "The band is narrow amid the data, although they speak only through twelve points. "
            "Beyond them it widens towards the prior's.",
        ),
    },
)
