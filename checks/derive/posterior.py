"""`exact_posterior`: the joint posterior and the evidence of a conjugate model."""

import html
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm

from twinbayes.analytic.distributions import (
    Array,
    Distribution,
    Gaussian,
    JointLaw,
    Observed,
    Posterior,
)

from ..claims import FunctionOf, Point, listed
from ..conjugacy.account import Account, account
from ..conjugacy.fitting import Fit, candidates, is_right
from ..conjugacy.functions import conditional, parents_of
from ..conjugacy.standard import GAUSSIAN, NORMAL
from ..conjugacy.summing import NotConjugate, summed_out
from ..density import linear_gaussian
from ..density.check import DensityJudge, probing
from ..density.joint import Joint
from ..density.linear_gaussian import NotLinearGaussian
from ..density.pymc_model import keeps_its_constants
from ..density.slices import DoesNotApply, Section, Slice
from ..density.terms import Terms
from ..sampler.guards import is_random
from ..subjects import joined
from .scale_mixtures import ScaleMixture, scale_mixture
from .start import starting_points


class NoClosedForm(ValueError):
    pass


class Derivation(Posterior):
    """A posterior with its `accounts`, parents first.

    A variable whose marginal law has no standard form maps to its conditional law instead.
    """

    def __init__(
        self, found: Posterior, accounts: list[Account], examples: Mapping[str, Any]
    ) -> None:
        super().__init__(found, found.log_evidence, found.conditionals, found.joint)
        self.accounts = {each.name: each for each in accounts}
        # Only the shapes of these marginals are read.
        self._shaped = Posterior({**self, **examples}, None, found.conditionals, found.joint)

    def sample(self, size: int, seed: Any = None) -> dict[str, Array]:
        return self._shaped.sample(size, seed)

    def to_datatree(self, *args: Any, **keywords: Any) -> Any:
        return self._shaped.to_datatree(*args, **keywords)

    @property
    def _standard(self) -> Posterior:
        laws = {name: law for name, law in self.items() if isinstance(law, Distribution)}
        return Posterior(laws, self.log_evidence)

    def to_frame(self, prob: float = 0.95) -> Any:
        return self._standard.to_frame(prob)

    summary = to_frame

    @property
    def notes(self) -> list[str]:
        """The marginal laws that no account gives, and the evidence."""
        told = {name for name, each in self.accounts.items() if not each.given}
        lines = [f"{name} ~ {law}" for name, law in self._standard.items() if name not in told]
        return [*lines, f"log evidence {self.log_evidence:.6f}"]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self.accounts.values()), "\n".join(self.notes)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>{self._standard._repr_html_()}"


def exact_posterior(model: pm.Model) -> Derivation:
    """The posterior of any conjugate PyMC model. Otherwise a ValueError names the obstacle.

    The log evidence is the log of the integral of the model's density.
    """
    judge = DensityJudge(model, explain=False)
    with probing():
        points = starting_points(judge.joint, 3)
        with suppress(NotLinearGaussian):
            found = linear_gaussian.posterior(judge.joint)
            accounts = list(_gaussian_account(judge.joint, points[0]))
            return _with_data(Derivation(found, accounts, {}), model)
        try:
            fits = summed_out(judge.joint, judge.joint.symbols, points, proven=False)[1][::-1]
        except NotConjugate as failure:
            verb = "breaks" if len(failure.left) == 1 else "break"
            raise NoClosedForm(
                f"model is not conjugate: {listed(failure.left)} {verb} it; {failure}"
            ) from None
        try:
            derived = _assembled(judge, list(_at_medians(fits)))
        except (DoesNotApply, ValueError) as failure:
            raise NoClosedForm(
                f"model is not conjugate, or too ill-conditioned: {failure}"
            ) from None
        return _with_data(derived, model)


def _with_data(found: Derivation, model: pm.Model) -> Derivation:
    """For `compare`. A flat prior leaves no evidence, and a potential hides what it observes."""
    found.evidence_is_proper = keeps_its_constants(model)
    kinds = {rv.dtype.startswith("f") for rv in model.observed_RVs}
    if len(kinds) == 1 and not model.potentials:
        values = (model.rvs_to_values[rv].eval(mode="FAST_COMPILE") for rv in model.observed_RVs)
        found.observed = Observed.of(np.hstack([*map(np.ravel, values)]), kinds == {False})
    return found


def _gaussian_account(joint: Joint, point: Point) -> Iterator[Account]:
    names = tuple(joint.symbols)
    joint.define([subject := joined(names)])
    section = Section(Slice(joint, subject.name if names[1:] else names[0]), Terms.of(joint), point)
    if section.here.size <= 12:  # a larger one could not be read
        for found in candidates(section, families=[NORMAL, GAUSSIAN]):
            yield account(found, ())
            return


def _at_medians(fits: list[Fit]) -> Iterator[Fit]:
    """Each again, with its parents at typical values."""
    point = fits[0].section.point
    for found in fits:
        yield (found := found.at(point) or found)
        median = found.law.from_scores(np.zeros(found.law.n_scores))
        point = found.section.part.move(point, found.law, median)[0]


def _assembled(judge: DensityJudge, fits: list[Fit]) -> Derivation:
    joint, roots = judge.joint, {f.section.part.name: f for f in fits if not parents_of(f)}
    chain: dict[Any, Any] = {}
    marginals, conditionals, examples = dict[str, Any](), dict[str, Any](), dict[str, Any]()
    together = None
    for found in fits:
        part, parents = found.section.part, parents_of(found, fits)
        alone = len(parents) == 1 and parents[0] in roots
        mixture = scale_mixture(found, roots[parents[0]]) if alone else None
        law: Any = conditional(found.section, found.law_at, parents, fits) if parents else found.law
        law = mixture.conditional if mixture else law
        chain[part.own if part.name in joint.subjects else part.name] = law
        maps = _linear_in(found, together is None) if found.law.is_gaussian else {}
        if len(maps) > 1:
            matrix, shift = (np.concatenate(each) for each in zip(*maps.values(), strict=True))
            together = JointLaw(tuple(maps), _image(mixture or law, matrix, shift))
        for name in maps or [part.name]:
            own = law if name == part.name else _image(mixture or law, *maps[name])
            marginal = mixture and mixture.mapped(*maps[name]).marginal(joint.example(name).shape)
            marginal = marginal or (_predictive(found) if parents else None)
            marginals[name] = _labelled(marginal or own, joint.model, name)
            if parents:
                conditionals[name] = own
            if parents and not marginal:
                examples[name] = found.law if name == part.name else _image(found.law, *maps[name])
    check = judge.claim(judge.read(chain))
    if check.verdict != "agree" or check.log_evidence is None:
        names = [found.section.part.name for found in fits]
        wrong = [name for name in names if name not in check.proven] or names
        raise ValueError(f"the law found for {wrong[-1]} fails the density check")
    posterior = Posterior(marginals, check.log_evidence, conditionals, together)
    return Derivation(posterior, [account(f, parents_of(f, fits)) for f in fits], examples)


def _predictive(found: Fit) -> Distribution | None:
    """The marginal law of a count that is not yet observed."""
    part, point = found.section.part, found.section.point
    if part.is_discrete and Terms.of(part.joint).touching(part.own).names == part.own:
        with suppress(DoesNotApply):
            others = part.joint.tied_to(set(part.own), held=set())
            terms = summed_out(part.joint, others, [point])[0].touching(part.own)
            section = Section(part, terms, point)
            return next((f.law for f in candidates(section) if is_right(section, f.law)), None)
    return None


def _linear_in(found: Fit, with_deterministics: bool) -> dict[str, tuple[Array, Array]]:
    """The matrix and the shift of each of a Gaussian block's variables, and of linear functions."""
    part, point, law = found.section.part, found.section.point, found.law
    axes, joint = np.eye(law.size), part.joint
    maps = {name: (axes[mine], np.zeros(len(mine))) for name, (mine, _) in part.places.items()}
    centre, steps = np.ravel(law.mean), 1024 * np.ravel(law.sd)
    tests = np.ravel(law.sd) * np.random.default_rng(0).normal(size=(8, law.size))
    tests = centre + tests * 2.0 ** np.arange(8)[:, None]
    for name in (each.name for each in joint.model.deterministics if with_deterministics):
        if set() < joint.sources([name]) <= set(part.own) and not is_random([joint.graph(name)]):
            xs = np.vstack([centre, centre + steps * axes, tests])
            values = np.array(
                [np.ravel(joint.value(name, part.move(point, law, x)[0])) for x in xs]
            )
            matrix = (values[1 : 1 + law.size] - values[0]).T / steps
            missed = values[-len(tests) :] - values[0] - (tests - centre) @ matrix.T
            if (np.abs(missed) <= 1e-10 * np.abs(values[-len(tests) :]).max(axis=0)).all():
                maps[name] = matrix, values[0] - matrix @ centre
    return maps


def _image(law: Any, matrix: Array, shift: Array) -> Any:
    """Of a Gaussian law, which may be a conditional one, under a linear map."""
    if isinstance(law, ScaleMixture):
        return law.mapped(matrix, shift).conditional
    if isinstance(law, FunctionOf):
        return FunctionOf(law.parents, lambda values: _image(law.call(values), matrix, shift))
    factor = law.factor if isinstance(law, Gaussian) else np.diag(np.ravel(law.sd))
    return Gaussian(matrix @ np.ravel(law.mean) + shift, factor=matrix @ factor)


def _labelled(law: Any, model: pm.Model, name: str) -> Any:
    return linear_gaussian.labelled(law, model, name) if isinstance(law, Distribution) else law
