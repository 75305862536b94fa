"""Linear maps: a robot arm's aim, and the gradient that would correct it."""

from typing import Any

import numpy as np
import pandas as pd

from twinbayes.analytic.linear_map import posterior
from twinbayes.models.linear_map import build_model

from ._pictures import twin_ellipse
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def arm() -> Inputs:
    joints = ["shoulder", "elbow", "wrist"]
    return {
        "mean": pd.Series([0.8, -0.5, 1.5], joints),
        "cov": [[0.5, 0.2, -0.1], [0.2, 0.8, 0.3], [-0.1, 0.3, 1.4]],
        "B": pd.DataFrame([[2.4, 1.3, 0.4], [-0.6, 1.7, 0.9]], ["across", "up"], joints),
        "b": [0.7, -2.2],
    }


def draw_miss(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    canvas.panel("miss across (mm)", "miss up (mm)", "B x + b")
    twin_ellipse(canvas, exact["mapped"], draws["mapped"])
    canvas.points([0], [0], "data", "target")
    counts = np.arange(10, 1001)
    centre, reach = exact.mean_gradient[0], 1.96 * exact["gradient"].sd[0] / np.sqrt(counts)
    running = np.cumsum(draws["gradient"][:1000, 0])[9:] / counts
    canvas.panel("draws averaged", "∂ loss / ∂ shoulder", "The gradient of the expected loss")
    canvas.band(counts, centre - reach, centre + reach, "context", "95%, for independent draws")
    canvas.line(counts, np.full(len(counts), centre), "exact", "exact")
    canvas.line(counts, running, "nuts", "PyTensor, on NUTS draws")


MODEL = r"""
    x \sim \N(\mu, \Sigma)
    u = B x + b
Here $\mu$ is `mean`, $\Sigma$ is `cov` and $u$ is `mapped`. The loss of one draw is $\half u\T u$.
"""

DERIVATION = r"""
With $\Sigma = L L\T$, write $x$ as a fixed function of noise that has no parameters.
    x = \mu + L z, \quad z \sim \N(0, I)

Then $u = B \mu + b + B L z$ is linear in the same noise, so it is Gaussian too.
    u \sim \N(B \mu + b, B \Sigma B\T)

The expected loss needs only that mean and covariance, and can be differentiated exactly.
    J = \half \| B \mu + b \|^2 + \half \text{tr}(B \Sigma B\T)
    \nabla_\mu J = B\T (B \mu + b)

The reparameterisation trick differentiates one draw's loss with $z$ held still. That `gradient` is
one more linear map, and its mean is the exact gradient.
    g = B\T u \sim \N(\nabla_\mu J, B\T B \Sigma B\T B)
"""

BY_HAND = ByHand(
    {"mean": [2, 5], "cov": [[4, 2], [2, 3]], "B": [[2, -1]], "b": [3]},
    ask="mapped",
    then={"B": [[1, 1], [3, -2]], "b": [2, -1]},
)

TOPIC = Topic(
    question="What is the law of B x + b, and how does an expectation move with the mean?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "arm": Example(
            "A robot arm's aim",
            "Three joints have correlated errors, which move the hand linearly. The loss is half "
            "the squared miss. Which way should the joints be trimmed?",
            arm,
            draw_miss,
            "The miss is again Gaussian. Gradients taken through mean + L z, one draw at a "
            "time, average to the exact gradient.",
        ),
    },
)
