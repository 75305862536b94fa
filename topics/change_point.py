"""A change point: when coal mines became safer, and when the Nile fell."""

from typing import Any

import numpy as np

from twinbayes.analytic.change_point import posterior
from twinbayes.models.change_point import build_model

from . import datasets
from ._pictures import sampled_band, twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def coal() -> Inputs:
    counts = datasets.load("coal").set_index("year").disasters.astype(float)
    return {"counts": counts, "prior_shape": 2.5, "prior_rate": 1.2}


def nile() -> Inputs:
    return {
        "y": datasets.load("nile").set_index("year").volume.astype(float),
        "prior_mean": 900.0,
        "prior_count": 0.5,
        "prior_shape": 2.5,
        "prior_scale": 30_000.0,
    }


def draw_change(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    counted = "counts" in inputs
    data, name = (inputs["counts"], "rate") if counted else (inputs["y"], "mean")
    years, law, unit = (
        data.index,
        exact["change"],
        "disasters a year" if counted else "flow (10⁸ m³)",
    )

    def levels(some: Draws) -> np.ndarray:
        change, before, after = (
            some[key][:: max(len(some[key]) // 20_000, 1), None]
            for key in ("change", f"{name}_before", f"{name}_after")
        )
        return np.where(np.arange(len(years)) < change, before, after)

    canvas.panel("year", unit, f"The {name}")
    canvas.points(years, data, "data", "data")
    path = levels(exact.sample(20_000, seed=0))
    low, high = np.quantile(path, [0.025, 0.975], axis=0)
    canvas.band(years, low, high, "exact", "exact draws, 95%")
    canvas.line(years, path.mean(axis=0), "exact")
    sampled_band(canvas, years, levels(draws))

    low, high = law.interval(0.9995)
    k = np.arange(max(int(low) - 1, 1), min(int(high) + 2, len(years)))
    shares = np.bincount(draws["change"].astype(int), minlength=len(years)) / len(draws["change"])
    canvas.panel("the first year after the change", "probability", "The position")
    canvas.line(years[k], law.pmf(k), "exact", "exact")
    canvas.points(years[k], shares[k], "nuts", "NUTS")
    canvas.panel(unit, "density", f"The {name} after the change")
    twin_densities(canvas, exact[f"{name}_after"], draws[f"{name}_after"])


MODEL = r"""
    k \sim \text{Uniform}(1, \ldots, n - 1)
    \lambda_1, \lambda_2 \sim \text{Gamma}(a_0, b_0)
    y_i \sim \text{Poisson}(\lambda_1), \quad i \le k
    y_i \sim \text{Poisson}(\lambda_2), \quad i > k
The `change` $k$ is the number of rows before it. For readings in place of counts, each side has its
own normal mean, worth $\kappa_0$ (`prior_count`) readings at $m_0$, and they share a `variance`.
"""

DERIVATION = r"""
Given $k$, the sides are two separate gamma-Poisson updates. Side $s$ has $n_s$ rows, whose counts
add up to $S_s$.
    \lambda_s \mid k, y \sim \text{Gamma}(a_s, b_s)
    a_s = a_0 + S_s, \quad b_s = b_0 + n_s

The evidence for $k$ is the product of their normalising constants. Running sums give it for every
$k$ in one pass, and the uniform prior cancels.
    p(k \mid y) \propto \frac{\Gamma(a_1)}{b_1^{a_1}} \frac{\Gamma(a_2)}{b_2^{a_2}}

Averaged over $k$, each rate is a mixture of gammas. For readings, the same steps give mixtures of
Student t laws.
    p(\lambda_s \mid y) = \sum_k p(k \mid y) \, \text{Gamma}(\lambda_s; a_s, b_s)

NUTS sums the other way round. It cannot step in a whole number, so its model adds up the likelihood
over $k$, and samples the rates. Each draw of the rates then gives a draw of $k$.
    p(y \mid \lambda) = \frac{1}{n - 1} \sum_k p(y \mid \lambda, k)
    p(k \mid \lambda, y) \propto p(y \mid \lambda, k)
"""

BY_HAND = ByHand(
    {"counts": [4, 3, 0], "prior_shape": 2, "prior_rate": 3},
    ask="change",
    then={"counts": [4, 1, 0]},
)

TOPIC = Topic(
    question="A series changed at some point. When, and from what to what?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "coal": Example(
            "Disasters in British coal mines",
            "The number of disasters in each year from 1851 to 1961. Their rate is taken to have "
            "changed once.",
            coal,
            draw_change,
            "The rate fell to under a third, around 1890. NUTS never steps in the position, and "
            "still finds each year's probability.",
            datasets.CREDITS["coal"],
        ),
        "nile": Example(
            "The Nile's fall",
            "The yearly flow at Aswan from 1871 to 1970. Its mean is taken to have changed once, "
            "and its variance to be unknown.",
            nile,
            draw_change,
            "The first low year was most likely 1899.",
            datasets.CREDITS["nile"],
        ),
    },
)
