"""A claim: which law is claimed for which variable, given which others."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from twinbayes.analytic.distributions import Array, Conditional, Distribution

from .laws import read_law
from .subjects import Subject

type Point = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Entry:
    """The claimed law of one variable, as a function of its parents' values.

    With `members`, it is the law of those variables' entries, flattened and laid end to end.
    """

    name: str
    parents: tuple[str, ...]
    make: Callable[..., Any]
    pivot: Conditional | None = None
    members: tuple[str, ...] = ()
    #: What `name` stands for, if it is no variable of the model.
    subject: Subject | None = None
    #: One value of it.
    example: Array | None = None

    @property
    def variables(self) -> tuple[str, ...]:
        return self.subject.variables if self.subject else (self.name,)

    def law(self, point: Mapping[str, Any]) -> Distribution:
        given = {name: point[name].copy() for name in self.parents}  # a user may write in them
        try:
            return read_law(self.make(**given), self.example)
        except ValueError as error:
            raise ValueError(f"claim[{self.name!r}]: {error}") from error


@dataclass(frozen=True)
class Scope:
    """What a claim speaks of: the law of `names` given `given`, jointly or one at a time."""

    names: tuple[str, ...]
    given: tuple[str, ...]
    joint: bool
    #: Whether that is all of a model's posterior.
    whole: bool = False

    def __str__(self) -> str:
        names = listed(self.names) if len(self.names) <= 6 else f"{len(self.names)} variables"
        if self.given:
            laws = "conditional law" if self.joint else "conditional laws"
            return f"{laws} of {names} given {listed(self.given)}"
        if len(self.names) == 1:
            return f"marginal law of {names}"
        return f"{'joint marginal law' if self.joint else 'marginal laws'} of {names}"


@dataclass(frozen=True, eq=False)
class Claim:
    """`factors` has one entry for each variable, parents first. `marginals` are the plain laws."""

    factors: dict[str, Entry]
    marginals: dict[str, Distribution]
    log_evidence: float | None
    #: The joint law of variables that `factors` only describe one at a time.
    stack: Entry | None = None
    #: How far the claim says that rounding may have moved its log evidence.
    evidence_rounding: float = 0.0
    #: Whether the factors are the steps of a Gibbs sampler, which depend on each other.
    circular: bool = False

    @property
    def doubled(self) -> list[str]:
        """The variables that have a marginal law beside their conditional one."""
        return [name for name in self.marginals if self.factors[name].parents]

    @property
    def scope(self) -> Scope:
        """As far as it shows without a model, in which separate marginals may be independent."""
        names, stacked = tuple(self.factors), set(self.stack.members if self.stack else ())
        joint, before = not self.circular, set[str]()
        for name, entry in self.factors.items():
            joint &= before <= set(entry.parents) | (stacked if name in stacked else set())
            before.update(entry.variables)
        given = tuple(name for name in self.variables if name not in before)
        return Scope(names, ("the others",) if self.circular else given, joint)

    @property
    def variables(self) -> list[str]:
        """All that the claim mentions, if only as a parent."""
        names = (
            name for entry in self.factors.values() for name in (*entry.parents, *entry.variables)
        )
        return list(dict.fromkeys(names))


def listed(names: Iterable[str]) -> str:
    """'a, b and c'."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


class MissingParent(KeyError):
    def __str__(self) -> str:
        return f"this law also depends on {listed(self.args)}, to be given by keyword"


@dataclass(frozen=True, eq=False, repr=False)
class FunctionOf:
    """A function with these arguments, as a user would write a conditional law."""

    parents: tuple[str, ...]
    call: Callable[[Point], Any]

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        """Other keywords are ignored, so a sampler may pass its whole state."""
        values = dict(zip(self.parents, args, strict=False)) | keywords
        if lacking := [name for name in self.parents if name not in values]:
            raise MissingParent(*lacking)
        return self.call({name: values[name] for name in self.parents})

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        try:
            return inspect.Signature([inspect.Parameter(name, kind) for name in self.parents])
        except ValueError:  # a name such as "lambda" can only come through **keywords
            return inspect.Signature([inspect.Parameter("given", inspect.Parameter.VAR_KEYWORD)])

    def __repr__(self) -> str:
        return f"<a law given {', '.join(self.parents) or 'nothing'}>"
