"""Slips that show only against a changed model: the prior left out, or `pm.gp`'s jitter."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.gp.util import JITTER_DEFAULT
from pymc.model.fgraph import fgraph_from_model, model_from_fgraph

from twinbayes.analytic.distributions import (
    Beta,
    Dirichlet,
    Distribution,
    Gamma,
    InverseGamma,
)

from ..claims import Point, listed
from ..conjugacy.account import label_of
from ..conjugacy.miscounts import FACTORS
from . import linear_gaussian
from .comparisons import comparison
from .joint import Joint
from .linear_gaussian import NotLinearGaussian
from .mapped import MappedSlice
from .slices import Section
from .terms import Target, Terms


def without_prior(section: Section, claim: Distribution, noise: float) -> Iterator[str]:
    """Whether the claim is right for a model that lacks some part of this one.

    `noise` is the rounding in the section, in nats.
    """
    joint, name, target = section.part.joint, section.part.name, section.target

    def passes(other: Target) -> bool:
        return comparison(replace(section, target=other), claim).looks_right(noise)

    # A prior whose parents are summed out is another law than the one at this point.
    lost = isinstance(target, Terms) and not joint.scopes.get(name, set()) <= target.scope
    if (
        name not in joint.symbols or lost or passes(target)
    ):  # then these coarser tests prove nothing
        return

    def likelihood(point: Point) -> float:
        return target(point) - joint.log_prior(name, point)

    def no_prior_counts(point: Point) -> float:
        """With the prior's parameters at zero, rather than at the values that make it flat."""
        x = point[name]
        both_ends = np.log1p(-x).sum() if isinstance(claim, Beta) else 0.0
        return likelihood(point) - np.log(x).sum() - both_ends

    def centred_prior(point: Point) -> float:
        """A Gaussian prior's mean is all that makes it differ between x and −x."""
        mirrored = point | {name: -point[name]}
        return target(point) - (joint.log_prior(name, point) - joint.log_prior(name, mirrored)) / 2

    counts = isinstance(claim, Gamma | InverseGamma | Beta | Dirichlet)
    if passes(likelihood) or (counts and passes(no_prior_counts)):
        yield "The prior is left out: the claim is what the data alone give."
    elif passes(lambda point: joint.log_prior(name, point)):
        yield "The data are left out: the claim is the prior."
    elif claim.is_gaussian and passes(centred_prior):
        yield "The prior's mean is left out."


def of_terms(section: Section, claim: Distribution) -> Iterator[str]:
    """For a density with no family: whether it is right but for one whole term, or a Jacobian."""
    terms, part = section.target, section.part
    if not isinstance(terms, Terms):
        return

    def passes(added: Target) -> bool:
        changed = replace(section, target=lambda point: terms(point) + added(point))
        return comparison(changed, claim).looks_right(comparison(section, claim).noise())

    for name in terms.touching(part.own).names:
        one = Terms(part.joint, (name,))
        for factor, words in FACTORS.items():
            if passes(lambda point: (factor - 1) * one(point)):  # noqa: B023
                yield f"The term from {label_of(part.joint, name)} {words}."
                return
    if isinstance(part, MappedSlice):
        if passes(lambda point: -part.at(point, claim, part.chart.coordinates(point))[1]):
            yield f"The Jacobian of the change from {listed(part.own)} to {part.name} is missing."
    elif (section.here > 0).all() and passes(
        lambda point: np.log(part.joint.value(part.name, point)).sum()
    ):
        yield f"It has a Jacobian too many: this is the density of log({part.name})."


def jitter(
    joint: Joint,
    own: tuple[str, ...],
    point: Point,
    name: str,
    claim: Distribution,
    truth: Distribution,
) -> Iterator[str]:
    """Solve the model again with a thousandth of the jitter, and see if the gap goes with it."""
    if (model := _with_less_jitter(joint.model)) is None:
        return

    def gap(law: Distribution) -> float:
        means, covs = np.ravel(claim.mean) - np.ravel(law.mean), claim.cov - law.cov
        return max(np.abs(means).max() * truth.sd.max(), np.abs(covs).max())

    try:
        chart = Joint(model).chart(own)
        if gap(linear_gaussian.solve(chart, point).affine(name).law) < gap(truth) / 200:
            yield (
                "The gap is pm.gp's jitter, which adds 1e-6 to the covariance's diagonal. "
                "Add it to your formula too, or give pm.gp a smaller one."
            )
    except NotLinearGaussian:
        return


def _with_less_jitter(model: pm.Model) -> pm.Model | None:
    """None unless the model has both an identity matrix and the constant 1e-6."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about reusing GPs
            graph, _ = fgraph_from_model(model)
    except NotImplementedError:  # PyMC cannot copy a model that sets initial values
        return None
    constants = [v for v in graph.variables if isinstance(v, pt.TensorConstant)]
    jitters = [c for c in constants if c.data.size == 1 and c.data == JITTER_DEFAULT]
    if not jitters or not any(isinstance(node.op, pt.basic.Eye) for node in graph.apply_nodes):
        return None
    graph.replace_all([(c, pt.constant(c.data / 1_000)) for c in jitters])
    return model_from_fgraph(graph)
