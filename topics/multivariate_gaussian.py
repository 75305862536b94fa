"""The multivariate Gaussian: alarms on a climate sensor."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.multivariate_gaussian import posterior
from twinbayes.models.multivariate_gaussian import build_model

from ._pictures import twin_densities, twin_ellipse
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic

READINGS = np.array([[78.8, 40.0], [78.8, 50.0]])


def climate() -> Inputs:
    mean = pd.Series({"temperature": 75.2, "humidity": 45.0})
    return {"mean": mean, "cov": [[3.24, -4.32], [-4.32, 9.0]]}


def draw_alarms(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    x, alarms = exact["x"], exact.alarms(READINGS, 0.01)
    canvas.panel("temperature (°F)", "humidity (%)", "Ordinary readings, and two to judge")
    twin_ellipse(canvas, x, draws["x"], 0.99)
    for k, (sd, direction) in enumerate(zip(*x.principal_axes(), strict=True)):
        ends = x.mean + np.outer([-1, 1], x.alarm_threshold(0.01) * sd * direction)
        canvas.line(ends[:, 0], ends[:, 1], "context", "" if k else "principal axes")
    canvas.points(READINGS[~alarms, 0], READINGS[~alarms, 1], "data", "no alarm")
    canvas.points(READINGS[alarms, 0], READINGS[alarms, 1], "data", "alarm", group=1)
    canvas.panel("squared Mahalanobis distance", "density", "χ² with 2 degrees of freedom")
    twin_densities(canvas, exact.squared_distance, x.squared_distance(draws["x"]))


MODEL = r"""
    x \sim \N(\mu, \Sigma)
The vector $x$ has mean $\mu$ (`mean`) and covariance $\Sigma$ (`cov`). There are no data, so the
law to be found is this one.
"""

DERIVATION = r"""
The density depends on $x$ only through the Mahalanobis distance $D$. Its contours are therefore
ellipsoids, whose axes are the eigenvectors of $\Sigma$.
    p(x) \propto \exp(-\half D^2)
    D^2 = (x - \mu)\T \Sigma^{-1} (x - \mu)

Factor $\Sigma = F F\T$. Undoing the factor leaves independent standard normals.
    z = F^{-1} (x - \mu) \sim \N(0, I)

So $D^2$ is a sum of $d$ squared standard normals, one for each dimension. An alarm beyond an upper
quantile of its law has a known rate of false alarms.
    D^2 = z\T z \sim \chi^2_d
That is a gamma law of shape $d / 2$ and rate $\half$.
"""

BY_HAND = ByHand(
    {"mean": [2, 5], "cov": [[4, 2], [2, 10]]},
    ask="squared_distance",
    then={"mean": [2, 5, 3], "cov": [[4, 2, 0], [2, 10, 3], [0, 3, 5]]},
)

TOPIC = Topic(
    question="What does a Gaussian vector look like, and when is a reading too far out?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "climate": Example(
            "Alarms on a climate sensor",
            "Temperature and humidity have correlation −0.8. Two warm readings are equally far "
            "from the mean on paper, one dry and one damp. Their Mahalanobis distances are 2.0 "
            "and 5.8.",
            climate,
            draw_alarms,
            "Warm and dry is ordinary. Warm and damp lies outside the ellipse that holds 99% of "
            "readings, whose size comes from the χ² law.",
        ),
    },
)
