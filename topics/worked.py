"""A worked example: some inputs, a formula's arithmetic on them, and the laws that result."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from twinbayes.analytic.distributions import Distribution, Stacked

from . import arithmetic
from .arithmetic import Step, show
from .exercise import Kernel, textbook_form
from .topic import Inputs, for_side

#: An input is part of the prior if its name holds one of these.
_OF_THE_PRIOR = ("prior_", "initial_", "_scale", "tau", "kernel", "process_", "transition_")


@dataclass(frozen=True)
class Worked:
    data: list[Step]
    prior: list[Step]
    working: list[Step]
    #: What the formula returns, in its own words and in numbers.
    returns: str
    results: list[Step]

    @classmethod
    def of(cls, formula: Callable[..., Any], inputs: Inputs) -> Worked:
        prior = {k: v for k, v in inputs.items() if any(part in k for part in _OF_THE_PRIOR)}
        data = {key: value for key, value in inputs.items() if key not in prior}
        working, results = arithmetic.steps(formula, for_side(inputs, "analytic"))
        return cls(listing(data), listing(prior), working, inspect.getdoc(formula) or "", results)


def listing(values: Mapping[str, Any]) -> list[Step]:
    return [Step(k, v.words if isinstance(v, Kernel) else show(v)) for k, v in values.items()]


def stated(name: str, law: Distribution) -> list[tuple[str, list[Step]]]:
    """A law as a heading and its parameters, or its moments if it is of no named family."""
    if isinstance(law, Stacked):
        return [part for k, row in enumerate(law.laws) for part in stated(f"{name}[{k}]", row)]
    if form := textbook_form(law):
        return [(f"{name} ~ {form[0]}", listing(form[1]))]
    return [(f"{name}, by its moments", listing({"mean": law.mean, "sd": law.sd}))]
