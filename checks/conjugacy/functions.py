"""A fitted law as a user would write it: a function of the variables that it depends on."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution

from ..claims import FunctionOf, Point, listed
from ..density.mapped import MappedSlice
from ..density.slices import Section, Slice
from ..density.terms import parents_in
from ..subjects import Sites
from .fitting import Fit, candidates


def parents_of(found: Fit, others: Sequence[Fit] = ()) -> tuple[str, ...]:
    """The variables in its terms. A matrix among `others` stands for those that it is built of."""
    part = found.section.part
    scope = parents_in(found.section.target, part.own)
    holders = {
        name: each.section.part.name for each in _matrices(others) for name in each.section.part.own
    }
    return tuple(dict.fromkeys(holders.get(name, name) for name in part.joint.ordered(scope)))


def _matrices(fits: Sequence[Fit]) -> list[Fit]:
    return [each for each in fits if not each.section.part.is_free]


def point_of(section: Section, values: Mapping[str, Any], others: Sequence[Fit] = ()) -> Point:
    """The section's point, with these variables set."""
    joint = section.part.joint
    point = section.point | joint.as_values({k: x for k, x in values.items() if k in joint.symbols})
    for each in _matrices(others):
        if isinstance(part := each.section.part, MappedSlice) and part.name in values:
            point = part.exactly(point, each.law, np.asarray(values[part.name], float))
    return point


def conditional(
    section: Section,
    law_at: Callable[[Point], Distribution | None],
    parents: tuple[str, ...],
    others: Sequence[Fit] = (),
) -> FunctionOf:
    def law(values: Point) -> Distribution:
        with np.errstate(all="ignore"):
            return _required(law_at(point_of(section, values, others)), section.part.name, values)

    return FunctionOf(parents, law)


def by_site(section: Section, sites: Sites, parents: tuple[str, ...]) -> FunctionOf:
    """`section` is that of any one site."""
    joint, known = section.part.joint, dict[str, Fit]()

    def law(values: Point) -> Distribution:
        joint.define([site := sites.at({name: int(values[name]) for name in sites.counters})])
        point = point_of(section, values)
        with np.errstate(all="ignore"):
            found = known[site.name].at(point) if site.name in known else None
            fresh = candidates(Section(Slice(joint, site.name), section.target, point))
            if found := found or next(fresh, None):
                known[site.name] = found
        return _required(found.law if found else None, site.name, values)

    return FunctionOf(tuple(dict.fromkeys([*sites.counters, *parents, sites.variable])), law)


def _required(law: Distribution | None, name: str, values: Point) -> Distribution:
    if law is None:
        raise ValueError(f"{name} has no law of its family at these values of {listed(values)}")
    return law
