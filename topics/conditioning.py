"""Conditioning: a climate sensor, and missing years of the Nile."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic import Gaussian, Normal
from twinbayes.analytic.conditioning import posterior
from twinbayes.models.conditioning import build_model

from . import datasets
from ._explorers import temperature
from ._pictures import outline, twin_bands, twin_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic

GAP = range(1935, 1943)


def climate() -> Inputs:
    mean = pd.Series({"temperature": 24.0, "humidity": 45.0})
    return {"mean": mean, "cov": [[1.0, -2.4], [-2.4, 9.0]], "given": {"temperature": 26.0}}


def draw_slice(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    joint, reading = Gaussian(inputs["mean"], inputs["cov"]), inputs["given"]["temperature"]
    canvas.panel("temperature (°C)", "humidity (%)", "The joint law, and the slice")
    outline(canvas, joint.ellipse(0.5), "context", "joint, 50% and 95%")
    outline(canvas, joint.ellipse(0.95), "context")
    canvas.line([reading] * 2, np.ravel(exact["hidden"].interval(0.95)), "exact", "exact, 95%")
    canvas.points([reading] * 40, draws["hidden"][:400:10, 0], "nuts", "40 NUTS draws")
    canvas.panel("humidity (%)", "density", "Along the slice")
    twin_densities(canvas, exact["hidden"], draws["hidden"])
    humidity, before = np.linspace(32, 56, 121), joint.marginal("humidity")
    canvas.line(humidity, np.exp(before.logpdf(humidity[:, None])), "context", "humidity's own law")


def nile() -> Inputs:
    flow = datasets.load("nile").set_index("year").volume.loc[1925:1952].astype(float)
    lag = np.abs(np.subtract.outer(flow.index.to_numpy(), flow.index.to_numpy()))
    return {
        "mean": pd.Series(850.0, index=flow.index),
        "cov": 110.0**2 * 0.7**lag,
        "given": flow.drop(GAP).to_dict(),
        "noise_sd": 60.0,
    }


def draw_gap(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    years = np.array([*exact["hidden"].labels, *exact["measured"].labels])
    order = np.argsort(years)
    both = Normal(
        np.concatenate([exact["hidden"].mean, exact["measured"].mean])[order],
        np.concatenate([exact["hidden"].sd, exact["measured"].sd])[order],
    )
    canvas.panel("year", "flow (10⁸ m³)")
    twin_bands(
        canvas, years[order], both, np.hstack([draws["hidden"], draws["measured"]])[:, order]
    )
    canvas.points(list(inputs["given"]), list(inputs["given"].values()), "data", "readings")


MODEL = r"""
    x \sim \N(\mu, \Sigma)
    r \sim \N(x_g, R)
The entries $x_g$ are read as $r$ (`given`), and the others, $x_h$, are `hidden`. The diagonal
matrix $R$ holds the squares of `noise_sd`, and is zero for exact readings.
"""

DERIVATION = r"""
The hidden entries and the readings are jointly Gaussian. They covary by $\Sigma_{hg}$, and the
readings have covariance
    G = \Sigma_{gg} + R

Take from $x_h$ its regression on the readings. What is left is uncorrelated with $r$, and so, being
Gaussian, independent of it.
    e = x_h - \mu_h - \Sigma_{hg} G^{-1} (r - \mu_g)

Seeing $r$ therefore leaves the law of $e$ as it was. The readings move the mean, and their values
do not appear in the covariance.
    x_h \mid r \sim \N(m, S)
    m = \mu_h + \Sigma_{hg} G^{-1} (r - \mu_g)
    S = \Sigma_{hh} - \Sigma_{hg} G^{-1} \Sigma_{gh}
"""

BY_HAND = ByHand(
    {"mean": [2, 5], "cov": [[4, 2], [2, 3]], "given": {0: 6}, "noise_sd": 0},
    ask="hidden",
    then={"given": {1: 8}, "noise_sd": 2},
)

TOPIC = Topic(
    question="Some entries of a Gaussian vector have been read. What do they say about the rest?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "climate": Example(
            "A climate sensor",
            "Temperature and humidity have correlation −0.8. The thermometer reads 26 °C, two "
            "standard deviations above its mean. What is the humidity?",
            climate,
            draw_slice,
            "Fixing the temperature slices the joint density. The slice is again a Gaussian, "
            "centred on a drier value than humidity's own law, and narrower.",
            explorer=temperature,
        ),
        "nile": Example(
            "Missing years of the Nile",
            "Neighbouring years of the Nile's flow are alike. Twenty years are read with noise, "
            "and the eight from 1935 are withheld.",
            nile,
            draw_gap,
            "The true flow in each year. In the gap, the band widens and the mean drifts back "
            "towards the prior's.",
            datasets.CREDITS["nile"],
        ),
    },
)
