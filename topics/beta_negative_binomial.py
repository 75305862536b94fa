"""Beta-negative-binomial: calls made until three people answer."""

from typing import Any

import numpy as np

from twinbayes.analytic import Beta
from twinbayes.analytic.beta_negative_binomial import posterior
from twinbayes.models.beta_negative_binomial import build_model

from ._estimates import belief, twin_counts
from .topic import Canvas, Draws, Example, Inputs, Topic


def calls() -> Inputs:
    return {"failures": [7, 2, 11, 5, 9], "successes": 3, "prior_alpha": 2.5, "prior_beta": 3.5}


def draw_calls(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    prior, p = Beta(inputs["prior_alpha"], inputs["prior_beta"]), draws["probability"]
    belief(canvas, "chance of an answer", prior, exact["probability"], p)
    new = np.random.default_rng(0).negative_binomial(3, p)
    twin_counts(canvas, "unanswered calls on a new day", exact.predict(3), new)


TOPIC = Topic(
    question="What is the chance of success, given how long the successes took to come?",
    posterior=posterior,
    build_model=build_model,
    examples={
        "calls": Example(
            "Calling until three people answer",
            "On five invented days, an interviewer calls until three people have answered, and "
            "counts the other calls.",
            calls,
            draw_calls,
            "The posterior is the one that fixed trials would give. A new day's count has a long "
            "tail.",
        ),
    },
)
