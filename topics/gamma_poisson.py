"""Gamma-Poisson: faults in three machines that ran for different times."""

from typing import Any

from twinbayes.analytic.gamma_poisson import posterior
from twinbayes.models.gamma_poisson import build_model

from ._estimates import twin_entries
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def faults() -> Inputs:
    return {
        "counts": [3, 5, 14, 9, 0],
        "exposure": [4.5, 6.0, 5.5, 3.5, 0.8],
        "groups": ["lathe", "lathe", "press", "press", "saw"],
        "prior_shape": 2.5,
        "prior_rate": 1.6,
    }


def draw_rates(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    twin_entries(canvas, "faults in 1,000 hours", exact["rate"], draws["rate"])


MODEL = r"""
    \lambda \sim \text{Gamma}(a, b)
    c_i \sim \text{Poisson}(\lambda t_i)
Row $i$ has $c_i$ `counts` over an `exposure` $t_i$. The prior on the `rate` $\lambda$ has shape $a$
and rate $b$.
"""

DERIVATION = r"""
The prior is a power of $\lambda$ times an exponential.
    p(\lambda) \propto \lambda^{a - 1} e^{-b \lambda}

So is the likelihood, with total count $C$ and total exposure $T$.
    p(c \mid \lambda) \propto \lambda^C e^{-T \lambda}

Multiplying adds the exponents. The prior acts as $a$ earlier events in an exposure of $b$.
    \lambda \mid c \sim \text{Gamma}(a + C, b + T)
"""

BY_HAND = ByHand(
    {"counts": [3, 7], "exposure": [2, 4], "prior_shape": 3, "prior_rate": 2},
    ask="rate",
    then={"counts": [3, 7, 0], "exposure": [2, 4, 2.5]},
)

TOPIC = Topic(
    question="How often do events happen, given counts over known exposures?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "faults": Example(
            "Faults in three machines",
            "Invented counts of faults, with running times in thousands of hours. The saw is new.",
            faults,
            draw_rates,
            "The press fails most often. The saw has no fault yet, but has run too briefly for "
            "that to say much.",
        ),
    },
)
