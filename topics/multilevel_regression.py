"""Multilevel regression: eleven firms' capital, with their own levels and then their trends."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.multilevel_regression import posterior
from twinbayes.models.multilevel_regression import build_model

from . import datasets
from ._pictures import twin_bands, twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def firms(every: int = 4) -> Inputs:
    table = datasets.load("grunfeld").query(f"year % {every} == 0")
    return {
        "X": pd.DataFrame({"intercept": 1.0, "decades": (table.year - 1945) / 10}),
        "y": np.log(table.capital),
        "groups": table.firm,
        "prior_mean": [4.0, 0.3],
        "prior_sd": [2.0, 0.8],
        "group_scale": 1.5,
        "noise_scale": 0.5,
    }


def trends() -> Inputs:
    inputs = firms(every=1)
    return inputs | {"Z": inputs["X"], "group_scale": [1.5, 0.6], "correlated": False}


def draw_levels(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    years = np.linspace(1935, 1954, 20)
    X = np.column_stack([np.ones(20), (years - 1945) / 10])
    canvas.panel("year", "log capital", "A known firm, and a new one")
    low, high = exact.predict(X).latent.interval(0.95)
    canvas.band(years, low, high, "context", "a new firm, 95%")
    own = draws["weights"] @ X.T + draws["effects"][:, exact.groups.index("IBM")]
    twin_bands(canvas, years, exact.predict(X, ["IBM"] * 20).latent, own)
    rows = inputs["groups"] == "IBM"
    canvas.points(1945 + 10 * inputs["X"].decades[rows], inputs["y"][rows], "data", "IBM")
    canvas.panel("sd of the firms' levels", "density", "How much firms differ")
    twin_densities(canvas, exact["group_sd_0"], draws["group_sd_0"])


def draw_trends(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    table = inputs["X"].assign(y=inputs["y"]).groupby(inputs["groups"])
    alone = np.array([np.polyfit(rows.decades, rows.y, 1)[::-1] for _, rows in table])
    pooled = exact["weights"].mean + exact["effects"].mean
    sampled = (draws["weights"][:, None] + draws["effects"]).mean(axis=0)
    canvas.panel("log capital in 1945", "growth in a decade", "Each firm's line")
    for ends in np.stack([alone, pooled], axis=-1):
        canvas.line(ends[0], ends[1], "context")
    canvas.points(alone[:, 0], alone[:, 1], "data", "its own least squares")
    canvas.points(pooled[:, 0], pooled[:, 1], "exact", "exact")
    canvas.points(sampled[:, 0], sampled[:, 1], "nuts", "NUTS", group=1)
    canvas.panel("sd of the firms' growth", "density", "How much trends differ")
    twin_densities(canvas, exact["group_sd_1"], draws["group_sd_1"])


MODEL = r"""
    w \sim \N(m_0, S_0)
    u_j \sim \N(0, D)
    y_i \sim \N(x_i\T w + z_i\T u_{g(i)}, \sigma^2)
Row $i$ is in group $g(i)$. All groups share the `weights` $w$, and group $j$ adds its own `effects`
$u_j$ on the columns of $Z$: a column of ones gives it an intercept, and any other a slope. The
noise sd $\sigma$ and the sds in $D$ are half-normal, and a correlation $r$ in $D$ has a density
proportional to $(1 - r^2)^{\eta - 1}$.
"""

DERIVATION = r"""
Given $\sigma$ and $D$, this is one regression on $A$, which holds $X$ and a copy of $Z$ for each
group. Its prior precision $P_0$ has $S_0^{-1}$ and a copy of $D^{-1}$ for each group on its
diagonal. With $e = y - X m_0$, Henderson's equations give $m$, the mean of $(w - m_0, u)$.
    P = P_0 + A\T A / \sigma^2
    P m = h, \quad h = A\T e / \sigma^2

For an intercept alone, and given $w$, they pull the mean residual of a group's $n_j$ rows towards
zero by the share $B_j$. Small groups are pulled most.
    B_j = \frac{\sigma^2}{\sigma^2 + n_j D}

Completing the square leaves the evidence of these scales.
    Q = e\T e / \sigma^2 - m\T h
    p(y \mid \sigma, D) = (2 \pi \sigma^2)^{-n/2} \sqrt{|P_0| / |P|} \, \exp(-Q / 2)

Times their prior, that is summed over a grid of the scales. The weights and effects are then a
mixture of those Gaussians, so their intervals allow for the unknown scales.
    p(w, u \mid y) = \sum_{\sigma, D} p(w, u \mid \sigma, D, y) \, p(\sigma, D \mid y)
"""

BY_HAND = ByHand(
    {
        "X": [[1], [1], [1]],
        "y": [2, 4, 9],
        "groups": [0, 0, 1],
        "prior_mean": 3,
        "prior_sd": 4,
        "group_scale": 3,
        "noise_scale": 2,
    },
    ask="weights",
    given={"noise_sd": 2.0, "group_sd_0": 3.0},
    remark=r"The mean of a group's $n_j$ rows is one reading of $w$, with the variance "
    r"$D + \sigma^2 / n_j$.",
)

TOPIC = Topic(
    question="The rows come in groups. How much does each group differ, and what holds for a new "
    "one?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "levels": Example(
            "Eleven firms, each with its own level",
            "The log of eleven US firms' capital stock, in every fourth year from 1936 to 1952. "
            "They share one trend, and each has its own intercept.",
            firms,
            draw_levels,
            "Five rows place a known firm closely. A new firm could be anywhere among the eleven.",
            datasets.CREDITS["grunfeld"],
        ),
        "trends": Example(
            "The same firms, each with its own trend",
            "All twenty years. Each firm now has its own slope too, which is taken to be "
            "independent of its intercept. That makes three scales to sum over.",
            trends,
            draw_trends,
            "Twenty rows nearly settle a firm's line, so it is pulled only a little towards the "
            "others. Eleven firms leave the spread of the slopes unsure.",
            datasets.CREDITS["grunfeld"],
        ),
    },
)
