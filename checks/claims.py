"""Read a claim: which law is claimed for which variable, given which others."""

import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Array, Conditional, Distribution, as_distribution

type Point = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Entry:
    """The claimed law of one variable, as a function of its parents' values."""

    name: str
    parents: tuple[str, ...]
    make: Callable[..., Any]
    pivot: Conditional | None = None

    def law(self, point: Mapping[str, Any]) -> Distribution:
        try:
            return as_distribution(self.make(**{name: point[name] for name in self.parents}))
        except ValueError as error:
            raise ValueError(f"claim[{self.name!r}]: {error}") from error


@dataclass(frozen=True, eq=False)
class Claim:
    """`chain` has one entry for each variable, parents first. `marginals` are the plain laws."""

    chain: dict[str, Entry]
    marginals: dict[str, Distribution]
    log_evidence: float | None

    @property
    def variables(self) -> list[str]:
        """All that the claim mentions, if only as a parent."""
        names = (name for entry in self.chain.values() for name in (*entry.parents, entry.name))
        return list(dict.fromkeys(names))


def read_claim(claim: Any, known: Collection[str], source: str) -> Claim:
    """`known` are the variables of the model or the draws, which `source` names."""
    entries = read_entries(claim, known, source, "claim")
    marginals = {name: entry.law({}) for name, entry in entries.items() if not entry.parents}
    if conditionals := getattr(claim, "conditionals", None):
        entries |= read_entries(conditionals, known, source, "claim")
    try:
        order = TopologicalSorter({name: e.parents for name, e in entries.items()}).static_order()
        chain = {name: entries[name] for name in order if name in entries}
    except CycleError as error:
        raise ValueError(
            f"claim is circular ({' → '.join(error.args[1])}). For the full conditionals of a "
            "Gibbs sampler, use check_conditionals."
        ) from None
    return Claim(chain, marginals, getattr(claim, "log_evidence", None))


def read_entries(laws: Any, known: Collection[str], source: str, argument: str) -> dict[str, Entry]:
    if not isinstance(laws, Mapping) or not laws:
        raise ValueError(
            f"{argument} must map variable names to distributions, such as "
            f"{{'mu': stats.norm(0, 1)}}, but is {laws!r:.80}"
        )
    entries = {}
    for name, law in laws.items():
        _require_known(name, known, f"{argument} has", source)
        pivot = law if isinstance(law, Conditional) else None
        make = pivot.law if pivot else law
        if not callable(make) or hasattr(make, "freeze"):
            entries[name] = _plain(name, law)
            continue
        parents = tuple(
            p.name
            for p in inspect.signature(make).parameters.values()
            if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        )
        for parent in parents:
            _require_known(parent, known, f"{argument}[{name!r}] takes the argument", source)
        entries[name] = Entry(name, parents, make, pivot) if parents else _plain(name, make())
    return entries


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
        found = np.asarray(labels).tolist()
        if set(found) == set(law.labels) and found != list(law.labels):
            raise ValueError(
                f"claim[{name!r}] is in the order {list(law.labels)}, but {name} is in the order "
                f"{found}. Put them in the same order."
            )
