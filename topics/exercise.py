"""A topic's exercise: a file for `twinbayes check`, in which a law's parameters are left blank."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from twinbayes.analytic import distributions as laws
from twinbayes.analytic import kernels
from twinbayes.analytic.distributions import Conditional, Distribution

from . import load
from .source import literal
from .topic import Inputs, Sides, for_side

#: An answer from a calculator is right if it has this many significant digits.
DIGITS = 3
_FAMILIES = [laws.Beta, laws.Dirichlet, laws.Gamma, laws.InverseGamma, laws.InverseWishart]
_FAMILIES += [
    laws.Categorical,
    laws.Normal,
    laws.Pareto,
    laws.StudentT,
    laws.VonMises,
    laws.Wishart,
]


@dataclass(frozen=True)
class Kernel(Sides):
    """A kernel that an exercise's file can spell out, and a page can name."""

    code: str
    words: str


def squared_exponential(length_scale: float, sd: float) -> Kernel:
    return Kernel(
        kernels.RBF(length_scale, sd=sd),
        sd**2 * pm.gp.cov.ExpQuad(1, ls=length_scale),
        f"{sd}**2 * pm.gp.cov.ExpQuad(1, ls={length_scale})",
        f"k(x, x′) = {sd}² exp(−(x − x′)² / (2 · {length_scale}²))",
    )


def textbook_form(law: Distribution) -> tuple[str, dict[str, Any]] | None:
    """The family, as `twinbayes.analytic.distributions` names it, and its parameters."""
    if isinstance(law, laws.MultivariateT):
        return "MultivariateT", {"df": law.df, "loc": law.loc, "scale": law.core.cov}
    if type(law) in _FAMILIES:
        return law.name, law.parameters
    return ("Gaussian", {"mean": np.ravel(law.mean), "cov": law.cov}) if law.is_gaussian else None


@dataclass(frozen=True)
class Exercise:
    topic: str
    inputs: Inputs
    variable: str
    #: Variables of the model that are held at these values.
    given: Inputs
    family: str
    answer: dict[str, Any]
    #: Where the model has no density for the variable, how to read its law from the posterior.
    drawn_from: str

    @classmethod
    def of(cls, name: str) -> Exercise:
        topic = load(name)
        inputs, variable = topic.by_hand.inputs | topic.by_hand.then, topic.by_hand.ask
        exact = topic.posterior(**for_side(inputs, "analytic"))
        law = exact[variable] if variable in exact else getattr(exact, variable)
        if given := topic.by_hand.given:
            make = exact.conditionals[variable]
            law = (make.law if isinstance(make, Conditional) else make)(**given)
        if (form := textbook_form(law)) is None:
            raise ValueError(f"{name}: the law of {variable} has no parameters to ask for")
        drawn_from = ""
        if variable not in exact or law.is_discrete:
            drawn_from = f'["{variable}"]' if variable in exact else f".{variable}"
        return cls(name, inputs, variable, given, *form, drawn_from)

    @property
    def file_name(self) -> str:
        return f"{self.topic}_exercise.py"

    @property
    def command(self) -> str:
        return f"twinbayes check {self.file_name} --hint --digits {DIGITS}"

    def text(self, answer: dict[str, Any] | None = None) -> str:
        """The student's file, with blanks unless `answer` fills them."""
        values = [f"{key} = {_code(value)}" for key, value in self.inputs.items()]
        keywords = ", ".join(f"{key}={key}" for key in self.inputs)
        model = textwrap.wrap(f"inputs = dict({keywords})", 80, subsequent_indent=" " * 14)
        model.append("model = build_model(**inputs)")
        if self.drawn_from:
            model += [
                "# The model has no density for this variable, so it is tested on exact draws.",
                f"exact = posterior(**inputs){self.drawn_from}",
                f'draws = {{"{self.variable}": exact.sample(40_000, seed=0)}}',
            ]
        if self.given:
            values += [f"{key} = {_code(value)}" for key, value in self.given.items()]
            fixed = ", ".join(f'"{key}": {key}' for key in self.given)
            model.append(f"model = pm.do(model, {{{fixed}}})")
        blanks = [
            f"    {key}={literal(np.asarray(answer[key])) if answer else '...'},{_size(value)}"
            for key, value in self.answer.items()
        ]
        body = [
            *values,
            "",
            *model,
            "",
            f"# Replace each ... with numbers to {DIGITS} significant digits, or with arithmetic.",
            f"law = {self.family}(",
            *blanks,
            ")",
            f'claim = {{"{self.variable}": law}}',
        ]
        head = [
            f'"""Test your answer with: {self.command}"""',
            "",
            "import numpy as np",
            *(["import pymc as pm"] if any("pm." in line for line in body) else []),
            f"from twinbayes.analytic.distributions import {self.family}",
            *(
                [f"from twinbayes.analytic.{self.topic} import posterior"]
                if self.drawn_from
                else []
            ),
            f"from twinbayes.models.{self.topic} import build_model",
            "",
        ]
        return "\n".join([*head, *body, ""])


def _code(value: Any) -> str:
    if isinstance(value, Kernel):
        return value.code
    return literal(np.array(value) if isinstance(value, list) else value)


def _size(value: Any) -> str:
    shape = np.shape(value)
    if len(shape) == 1:
        return f"  # a vector of {shape[0]}"
    return f"  # a {' × '.join(map(str, shape))} array" if shape else ""
