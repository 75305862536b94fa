"""`full_conditionals`: each Gibbs block's law, with the account of where it comes from."""

import html
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from twinbayes.analytic.distributions import Distribution

from ..claims import FunctionOf, Point, listed
from ..conjugacy.account import Account, account, label_of
from ..conjugacy.fitting import Fit, candidates, is_right
from ..conjugacy.functions import by_site, conditional, parents_of, point_of
from ..conjugacy.summing import matrices
from ..density.check import DensityJudge, probing
from ..density.slices import Section, Slice
from ..density.terms import Terms
from ..laws import UpToConstant
from ..subjects import Sites
from .start import starting_points


@dataclass(frozen=True, repr=False, eq=False)
class FullConditionals(Mapping[str, Callable[..., Distribution]]):
    """For each block, a function of the variables that it depends on, which gives its law."""

    laws: dict[str, Callable[..., Distribution]]
    accounts: dict[str, Account]
    #: The blocks whose law is known only up to a constant, and the terms that make it up.
    no_standard_form: dict[str, list[str]]

    def __getitem__(self, name: str) -> Callable[..., Distribution]:
        return self.laws[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.laws)

    def __len__(self) -> int:
        return len(self.laws)

    @property
    def notes(self) -> list[str]:
        return [
            f"{name} has no standard form, so it needs a Metropolis or a slice step. Its log "
            f"density is made of {listed(terms)}."
            for name, terms in self.no_standard_form.items()
        ]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self.accounts.values()), *self.notes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def full_conditionals(model: pm.Model) -> FullConditionals:
    """The law of each free variable given all the others, proved by the density check.

    Where a variable's entries have a standard law only one at a time, its key is such as "z[i]".
    """
    judge = DensityJudge(model, explain=False)
    joint, fits, sites = judge.joint, dict[str, Fit](), dict[str, Sites]()
    with probing():
        (point,) = starting_points(joint, 1)
        sections = {
            part.name: Section(part, Terms.of(joint).touching(part.own), point)
            for part in [*matrices(joint), *(Slice(joint, name) for name in joint.symbols)]
        }
        for name, section in list(sections.items()):
            if any(name in each.section.part.own for each in fits.values()):
                del sections[name]
            elif found := _standard(section):
                fits[name] = found
            elif not section.part.is_free:
                del sections[name]
            elif section.here.size > 1 and (found := _standard(_first_site(section, sites))):
                fits[name] = found
        others, accounts = list(fits.values()), {}
        laws = {name: _function(each, sites.get(name), others) for name, each in fits.items()}
        keys = {name: sites[name].at({}).name if name in sites else name for name in fits}
        steps = {keys[name]: law for name, law in laws.items()}
        for name, state in zip(fits, judge.proven_steps(steps), strict=True):
            if state and (found := fits[name].at(state)):
                accounts[name] = account(found, parents_of(found, others))
    order = sorted(sections, key=lambda name: list(joint.symbols).index(sections[name].part.own[0]))
    rest = [name for name in order if name not in accounts]
    return FullConditionals(
        {
            keys[name] if name in accounts else name: laws[name]
            if name in accounts
            else _as_it_is(sections[name])
            for name in order
        },
        {keys[name]: accounts[name] for name in order if name in accounts},
        {name: _labels(sections[name]) for name in rest},
    )


def _standard(section: Section) -> Fit | None:
    return next((found for found in candidates(section) if is_right(section, found.law)), None)


def _first_site(section: Section, sites: dict[str, Sites]) -> Section:
    joint, name = section.part.joint, section.part.name
    counters = [letter for letter in "ijklmn" if letter not in joint.symbols][: section.here.ndim]
    sites[name] = Sites(name, tuple(counters))
    joint.define([first := sites[name].at(dict.fromkeys(counters, 0))])
    return Section(Slice(joint, first.name), section.target, section.point)


def _function(found: Fit, sites: Sites | None, others: list[Fit]) -> FunctionOf:
    if sites:
        return by_site(found.section, sites, parents_of(found))
    return conditional(found.section, found.law_at, parents_of(found, others), others)


def _as_it_is(section: Section) -> FunctionOf:
    part, terms = section.part, section.target
    assert isinstance(terms, Terms)

    def law(values: Point) -> Distribution:
        point = point_of(section, values)

        def log_density(x: Any) -> float:
            return terms(part.move(point, found, np.asarray(x))[0])

        return (found := UpToConstant(log_density, part.joint.example(part.name)))

    return FunctionOf(part.joint.ordered(terms.scope - set(part.own)), law)


def _labels(section: Section) -> list[str]:
    assert isinstance(section.target, Terms)
    return [label_of(section.part.joint, name) for name in section.target.names]
