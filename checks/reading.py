"""Read the mapping that a user hands in: its keys, its laws and their parents."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Array, Conditional
from twinbayes.analytic.distributions.posterior import parameters_of

from .claims import Claim, Entry, Point, listed
from .subjects import Sites, Subject, read_key, require_known

#: One value of a variable, by name.
type Example = Callable[[str], Array]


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
            if lacking := set(site) - set(parameters_of(law)):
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
        except ValueError, ArithmeticError:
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
        parameters, says = parameters_of(make).values(), f"{self.argument}[{name!r}]"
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


def _looked_up(make: Callable[..., Any], values: Point) -> Any:
    """The next name that a function of **keywords asks for, such as "lambda" or "m::var"."""
    try:
        with np.errstate(all="ignore"):
            make(**values)
    except KeyError as missing:
        return next((key for key in missing.args if key not in values), None)
    except ValueError, ArithmeticError:  # it has all that it needs, and dislikes these values
        pass
    return None


def _same(law: Any) -> Any:
    return law
