"""Read a claim: which law is claimed for which variable, given which others."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Array, Conditional, Distribution, as_distribution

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

    def law(self, point: Mapping[str, Any]) -> Distribution:
        try:
            return as_distribution(self.make(**{name: point[name] for name in self.parents}))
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

    @property
    def doubled(self) -> list[str]:
        """The variables that have a marginal law beside their conditional one."""
        return [name for name in self.marginals if self.factors[name].parents]

    @property
    def scope(self) -> Scope:
        """As far as it shows without a model, in which separate marginals may be independent."""
        names, stacked = tuple(self.factors), set(self.stack.members if self.stack else ())
        joint = all(
            set(names[:k]) <= set(entry.parents) | (stacked if name in stacked else set())
            for k, (name, entry) in enumerate(self.factors.items())
        )
        return Scope(names, tuple(name for name in self.variables if name not in names), joint)

    @property
    def variables(self) -> list[str]:
        """All that the claim mentions, if only as a parent."""
        names = (name for entry in self.factors.values() for name in (*entry.parents, entry.name))
        return list(dict.fromkeys(names))


def read_claim(claim: Any, known: Collection[str], source: str, example: Example) -> Claim:
    """`known` are the variables of the model or the draws, which `source` names."""
    entries = read_entries(claim, known, source, example, "claim")
    marginals = {name: entry.law({}) for name, entry in entries.items() if not entry.parents}
    if conditionals := getattr(claim, "conditionals", None):
        entries |= read_entries(conditionals, known, source, example, "claim")
    try:
        order = TopologicalSorter({name: e.parents for name, e in entries.items()}).static_order()
        factors = {name: entries[name] for name in order if name in entries}
    except CycleError as error:
        raise ValueError(
            f"claim is circular ({' → '.join(error.args[1])}). For the full conditionals of a "
            "Gibbs sampler, use check_conditionals."
        ) from None
    stack = None
    if (joint := getattr(claim, "joint", None)) is not None:
        stack = _entry(listed(joint.names), joint.law, known, source, example, "claim")
        stack = replace(stack, members=joint.names)
    evidence = getattr(claim, "log_evidence", None)
    return Claim(factors, marginals, evidence, stack, getattr(claim, "evidence_rounding", 0.0))


def listed(names: Iterable[str]) -> str:
    """'a, b and c'."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def read_entries(
    laws: Any, known: Collection[str], source: str, example: Example, argument: str
) -> dict[str, Entry]:
    if not isinstance(laws, Mapping) or not laws:
        raise ValueError(
            f"{argument} must map variable names to distributions, such as "
            f"{{'mu': stats.norm(0, 1)}}, but is {laws!r:.80}"
        )
    for name in laws:
        _require_known(name, known, f"{argument} has", source)
    return {name: _entry(name, law, known, source, example, argument) for name, law in laws.items()}


def _entry(
    name: str, law: Any, known: Collection[str], source: str, example: Example, argument: str
) -> Entry:
    pivot = law if isinstance(law, Conditional) else None
    make = pivot.law if pivot else law
    if not callable(make) or hasattr(make, "freeze"):
        return _plain(name, law)
    parameters = inspect.signature(make).parameters.values()
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parents = [p.name for p in parameters if p.default is p.empty and p.kind not in starred]
    for parent in parents:
        _require_known(parent, known, f"{argument}[{name!r}] takes the argument", source)
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        while (wanted := _looked_up(make, {key: example(key) for key in parents})) is not None:
            _require_known(wanted, known, f"{argument}[{name!r}] looks up", source)
            parents.append(wanted)
    return Entry(name, tuple(parents), make, pivot) if parents else _plain(name, make())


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


def _plain(name: str, law: Any) -> Entry:
    return Entry(name, (), partial(_same, Entry(name, (), partial(_same, law)).law({})))


def _same(law: Any) -> Any:
    return law


def _require_known(name: Any, known: Collection[str], subject: str, source: str) -> None:
    if name not in known:
        close = difflib.get_close_matches(str(name), list(known), n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(
            f"{subject} {name!r}, which is not among the variables of {source}: "
            f"{', '.join(known)}.{hint}"
        )


def require_fit(name: str, law: Distribution, shape: tuple[int, ...], labels: Any = None) -> None:
    """The law must describe the variable entry for entry. A vector law may cover a matrix."""
    squeezed = [[n for n in each if n != 1] for each in (law.event_shape, shape)]
    if law.size != prod(shape) or (squeezed[0] != squeezed[1] and len(law.event_shape) > 1):
        raise ValueError(
            f"claim[{name!r}] has shape {law.event_shape}, but {name} has shape {shape}. "
            "Give the distribution one mean (or other parameter) for each entry."
        )
    if law.labels and labels is not None and len(shape) == 1:
        found = list(labels)
        if set(found) == set(law.labels) and found != list(law.labels):
            raise ValueError(
                f"claim[{name!r}] is in the order {list(law.labels)}, but {name} is in the order "
                f"{found}. Put them in the same order."
            )
