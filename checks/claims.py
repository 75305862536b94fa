"""Read a claim: which law is claimed for which variable, given which others."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Array, Conditional, Distribution

from .laws import read_law
from .subjects import Sites, Subject, read_key, require_known

type Point = dict[str, Array]
#: One value of a variable, by name.
type Example = Callable[[str], Array]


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


def read_claim(
    claim: Any, known: Collection[str], source: str, example: Example, may_circle: bool = False
) -> Claim:
    """`known` are the variables of the model or the draws, which `source` names."""
    reader = Reader(known, source, example, "claim")
    entries = reader.entries(claim)
    plain = {name: entry.law({}) for name, entry in entries.items() if not entry.parents}
    marginals = {name: law for name, law in plain.items() if law.is_normalised}
    if conditionals := getattr(claim, "conditionals", None):
        entries |= reader.entries(conditionals)
    holder = {name: key for key, entry in entries.items() for name in entry.variables}
    holder |= {key: key for key in entries}
    graph = {key: [holder.get(name, name) for name in e.parents] for key, e in entries.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        if may_circle:
            return Claim(entries, marginals, None, circular=True)
        raise Circular(
            f"claim is circular ({' → '.join(error.args[1])}). For the full conditionals of a "
            "Gibbs sampler, use check_conditionals."
        ) from None
    factors, stack = {name: entries[name] for name in order if name in entries}, None
    if (joint := getattr(claim, "joint", None)) is not None:
        stack = replace(reader.entry(listed(joint.names), joint.law), members=joint.names)
    evidence = getattr(claim, "log_evidence", None)
    return Claim(factors, marginals, evidence, stack, getattr(claim, "evidence_rounding", 0.0))


class Circular(ValueError):
    pass


def listed(names: Iterable[str]) -> str:
    """'a, b and c'."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


@dataclass(frozen=True)
class Step:
    """What one key of a mapping claims: one law, one for each site, or a chain of them."""

    name: str
    key: Any
    entries: list[Entry]
    sites: Sites | None = None


@dataclass(frozen=True)
class Reader:
    """`argument` is what the user called the mapping."""

    known: Collection[str]
    source: str
    example: Example
    argument: str

    def entries(self, laws: Any) -> dict[str, Entry]:
        return {entry.name: entry for step in self.steps(laws) for entry in step.entries}

    def steps(self, laws: Any) -> list[Step]:
        if not isinstance(laws, Mapping) or not laws:
            raise ValueError(
                f"{self.argument} must map variable names to distributions, such as "
                f"{{'mu': stats.norm(0, 1)}}, but is {laws!r:.80}"
            )
        subjects = [read_key(key, self.known, f"{self.argument} has", self.source) for key in laws]
        return [self._step(key, s, laws[key]) for key, s in zip(laws, subjects, strict=True)]

    def _step(self, key: Any, subject: Subject | Sites | None, law: Any) -> Step:
        if subject is None:
            return Step(key, key, [self.entry(key, law, self.example(key))])
        if isinstance(subject, Sites):
            sites = subject.every(np.shape(self.example(subject.variable)))
            entries = [self._about(subject.at(site), law, site) for site in sites]
            return Step(key, key, entries, subject)
        if subject.kind == "joint" and (chain := self._chain(subject, law)):
            return Step(subject.name, key, chain)
        return Step(subject.name, key, [self._about(subject, law, {})])

    def _about(self, subject: Subject, law: Any, site: dict[str, int]) -> Entry:
        with np.errstate(all="ignore"):
            example = subject.of({name: self.example(name) for name in subject.variables}, np, 0)
        if site and _is_function(law):
            if lacking := set(site) - set(inspect.signature(law).parameters):
                raise ValueError(
                    f"{self.argument}[{subject.name!r}] must take the argument {min(lacking)}"
                )
            law = partial(law, **site)
        return replace(self.entry(subject.name, law, example), subject=subject)

    def _chain(self, subject: Subject, law: Any) -> list[Entry]:
        """A block's law may itself be a claim: one variable's law, then the next one's given it."""
        outer = self._parents(subject.name, law) if _is_function(law) else ()

        def inner(values: Mapping[str, Any]) -> Any:
            return law(**{name: values[name] for name in outer}) if _is_function(law) else law

        def link(name: str, parents: tuple[str, ...], /, **values: Any) -> Any:
            part = inner(values)[name]
            return part(**{each: values[each] for each in parents}) if parents else part

        try:
            with np.errstate(all="ignore"):
                first = inner({name: self.example(name) for name in outer})
        except (ValueError, ArithmeticError):
            return []
        if not isinstance(first, Mapping):
            return []
        parsed = read_claim(dict(first), self.known, self.source, self.example)
        if set(parsed.factors) != set(subject.variables) or not parsed.scope.joint:
            raise ValueError(
                f"{self.argument}[{subject.variables!r}] must give the law of one variable, and "
                "each later one's law as a function of all before it"
            )
        return [
            replace(e, parents=(*outer, *e.parents), make=partial(link, name, e.parents))
            for name, e in parsed.factors.items()
        ]

    def entry(self, name: str, law: Any, example: Array | None = None) -> Entry:
        pivot = law if isinstance(law, Conditional) else None
        make = pivot.law if pivot else law
        if _is_function(make):
            if parents := self._parents(name, make):
                return Entry(name, parents, make, pivot, example=example)
            law = make()
        found = Entry(name, (), partial(_same, law), example=example).law({})
        return Entry(name, (), partial(_same, found), example=example)

    def _parents(self, name: str, make: Callable[..., Any]) -> tuple[str, ...]:
        parameters, says = inspect.signature(make).parameters.values(), f"{self.argument}[{name!r}]"
        starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        parents = [p.name for p in parameters if p.default is p.empty and p.kind not in starred]
        for parent in parents:
            require_known(parent, self.known, f"{says} takes the argument", self.source)
        if any(p.kind is p.VAR_KEYWORD for p in parameters):
            while (wanted := _looked_up(make, {k: self.example(k) for k in parents})) is not None:
                require_known(wanted, self.known, f"{says} looks up", self.source)
                parents.append(wanted)
        return tuple(parents)


def _is_function(law: Any) -> bool:
    return callable(law) and not hasattr(law, "freeze")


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


def _looked_up(make: Callable[..., Any], values: Point) -> Any:
    """The next name that a function of **keywords asks for, such as "lambda" or "m::var"."""
    try:
        with np.errstate(all="ignore"):
            make(**values)
    except KeyError as missing:
        return next((key for key in missing.args if key not in values), None)
    except (ValueError, ArithmeticError):  # it has all that it needs, and dislikes these values
        pass
    return None


def _same(law: Any) -> Any:
    return law
