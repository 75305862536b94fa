"""The hierarchical normal model: eight schools, with tau known and unknown."""

from typing import Any

import numpy as np

from twinbayes.analytic.hierarchical_normal import posterior
from twinbayes.models.hierarchical_normal import build_model

from . import datasets
from ._pictures import twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def schools() -> Inputs:
    table = datasets.load("schools").set_index("school").astype(float)
    return {"y": table.effect, "noise_sd": table.standard_error, "prior_mean": 2.0, "prior_sd": 9.0}


def draw_shrinkage(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    x, theta = np.arange(1, 9), exact["theta"]
    canvas.panel(
        "school (1 is A, and 8 is H)", "effect of coaching (points)", "Means and 95% intervals"
    )
    sampled = np.quantile(draws["theta"], [0.025, 0.975], axis=0)
    for at, *ends in zip(x, np.transpose(theta.interval(0.95)), sampled.T, strict=True):
        canvas.line([at - 0.15] * 2, ends[0], "exact")
        canvas.line([at + 0.15] * 2, ends[1], "nuts")
    canvas.points(x - 0.15, theta.mean, "exact", "exact")
    canvas.points(x + 0.15, draws["theta"].mean(axis=0), "nuts", "NUTS")
    canvas.points(x, inputs["y"], "data", "the school's own estimate")
    name = "tau" if "tau" in exact else "mu"
    canvas.panel(f"{name} (points)", "density")
    twin_densities(canvas, exact[name], draws[name])


MODEL = r"""
    \mu \sim \N(m_0, s_0^2)
    \tau \sim \text{HalfCauchy}(c)
    \theta_j \sim \N(\mu, \tau^2)
    y_j \sim \N(\theta_j, \sigma_j^2)
Group $j$ has a true effect $\theta_j$ and an estimate $y_j$ with a known standard error $\sigma_j$
(`noise_sd`). The spread $\tau$ is either known, or has the prior of scale $c$ (`tau_scale`).
"""

DERIVATION = r"""
Given $\tau$, all is Gaussian. Averaged over $\theta_j$, each estimate is a reading of $\mu$ with
variance $v_j = \sigma_j^2 + \tau^2$.
    \mu \mid \tau, y \sim \N(m, V)
    \frac{1}{V} = \frac{1}{s_0^2} + \sum_j \frac{1}{v_j}
    m = V \left( \frac{m_0}{s_0^2} + \sum_j \frac{y_j}{v_j} \right)

Given $\mu$ too, each group is pulled towards it by the share $B_j = \sigma_j^2 / v_j$.
    \theta_j \mid \mu, \tau, y \sim \N(t_j, B_j \tau^2)
    t_j = B_j \mu + (1 - B_j) y_j

Bayes' rule holds at every $\mu$. Read at $\mu = m$, it gives the likelihood of $\tau$, and one
numerical integral then normalises $p(\tau) \, p(y \mid \tau)$.
    p(y \mid \tau) = \frac{\N(m; m_0, s_0^2) \prod_j \N(y_j; m, v_j)}{\N(m; m, V)}
"""

BY_HAND = ByHand(
    {"y": [10, 2], "noise_sd": [4, 3], "prior_mean": 3, "prior_sd": 5, "tau": 3},
    ask="mu",
    then={"tau": 4},
)

TOPIC = Topic(
    question="Each group has a noisy estimate. How much should it borrow from the others?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "known": Example(
            "Eight schools, with a known spread",
            "Eight schools each measured what coaching adds to a test score. Their true effects "
            "are taken to differ with a standard deviation of 6 points. The model is centred.",
            lambda: schools() | {"tau": 6.0},
            draw_shrinkage,
            "Each estimate is pulled towards the common mean, by a share that grows with noise.",
            datasets.CREDITS["schools"],
        ),
        "unknown": Example(
            "Eight schools, with an unknown spread",
            "The spread tau now has a half-Cauchy prior of scale 5. One quadrature gives the "
            "exact answer, and the model is non-centred.",
            lambda: schools() | {"tau_scale": 5.0},
            draw_shrinkage,
            "The data favour a small spread, so the schools are pooled strongly.",
            datasets.CREDITS["schools"],
        ),
    },
)
