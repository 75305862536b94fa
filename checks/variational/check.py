"""`check_variational`: each CAVI update is exp E[log p], with the other factors averaged over."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pymc as pm

from twinbayes.analytic.distributions import Distribution, Elementwise

from ..claims import Entry, listed
from ..conjugacy.account import label_of
from ..density.blocks import Block
from ..density.check import DensityJudge, of_blocks, probing
from ..density.comparisons import comparison
from ..density.findings import rounded_up
from ..density.ratio import MARGIN
from ..density.rounding import HARMLESS, Match
from ..density.slices import Section, Slice
from ..density.states import State
from ..density.terms import Terms
from ..density.vectorised import only
from ..derive.posterior import exact_posterior
from ..laws import require_fit
from ..reading import Reader
from ..result import Conditionals, Result
from . import rules
from .averages import VERSIONS, Averages

ELBO = "ELBO"


@dataclass(frozen=True, repr=False, eq=False)
class Variational(Conditionals):
    """A result for each update, and one for a claimed ELBO."""

    #: The ELBO of q, and KL(q ‖ posterior) where the evidence is known.
    elbo: float = np.nan
    kl: float | None = None

    @property
    def headline(self) -> str:
        updates = [result for name, result in self.items() if name != ELBO]
        parts = [f"{sum(map(bool, updates))} of {len(updates)} updates are the best factor"]
        if ELBO in self:
            words = {"agree": "is right", "disagree": "is wrong", "inconclusive": "is undecided"}
            parts = [*parts[: len(updates)], f"the ELBO {words[self[ELBO].verdict]}"]
        text = ", and ".join(parts)
        return f"{text}; none was given for {listed(self.missing)}" if self.missing else text

    def explanation(self) -> list[str]:
        lines = super().explanation()
        if np.isfinite(self.elbo) and ELBO not in self:
            lines.append(f"The ELBO of q is {self.elbo:.6f}.")
        if self.kl is not None:
            lines.append(f"KL(q ‖ posterior) is {self.kl:.4g}: the log evidence less the ELBO.")
        return lines

    def hinted(self) -> Self:
        return replace(super().hinted(), elbo=np.nan, kl=None)


def check_variational(
    model: pm.Model,
    q: Mapping[str, Any],
    update: Mapping[str, Any] | None = None,
    elbo: float | None = None,
    *,
    log_evidence: float | None = None,
    digits: int | None = None,
) -> Variational:
    """Whether each law in `update`, by default in `q`, is the best factor given the others in `q`.

    `q` maps every free variable to its own factor, and `elbo` is the claimed bound at `q`. The KL
    gap uses `log_evidence`, or that of `exact_posterior` if the model is conjugate.
    """
    for name, value in {"elbo": elbo, "log_evidence": log_evidence}.items():
        if value is not None and not (isinstance(value, Real) and np.isfinite(value)):
            raise ValueError(f"{name} must be a finite number, but is {value!r}")
    judge = DensityJudge(model, digits=digits)
    factors = _factors(judge, q, "q")
    if lacking := [name for name in judge.joint.symbols if name not in factors]:
        raise ValueError(f"q needs a factor for every free variable, and lacks {listed(lacking)}")
    only_elbo = elbo is not None and update is not None and not update
    updates = {} if only_elbo else factors if update is None else _factors(judge, update, "update")
    averages = Averages(judge.joint, {name: entry.law({}) for name, entry in factors.items()})
    with probing():
        results = {n: of_blocks([_update(judge, averages, e)]) for n, e in updates.items()}
        parts, error = _bound(averages)
    bound = sum(parts.values())
    if elbo is not None:
        results[ELBO] = _of_bound(elbo, parts, error, digits)
    if log_evidence is None and not any(averages.q[n].size > 1 for n in judge.joint.discrete):
        with suppress(ValueError):
            log_evidence = exact_posterior(model).log_evidence
    return Variational(
        results,
        [name for name in factors if updates and name not in updates],
        elbo=bound,
        kl=None if log_evidence is None else log_evidence - bound,
    )


def _factors(judge: DensityJudge, laws: Any, argument: str) -> dict[str, Entry]:
    joint = judge.joint
    entries = Reader(list(joint.symbols), "the model", joint.example, argument).entries(laws)
    for name, entry in entries.items():
        if entry.parents or entry.subject or not (law := entry.law({})).is_normalised:
            raise ValueError(f"{argument}[{name!r}] must be a plain law of one free variable")
        require_fit(name, law, joint.example(name).shape)
        if law.is_discrete != (name in joint.discrete):
            kind = "discrete" if name in joint.discrete else "continuous"
            raise ValueError(f"{argument}[{name!r}] must be {kind}, as the variable is")
    return entries


def _update(judge: DensityJudge, averages: Averages, entry: Entry) -> Block:
    part, law, point = Slice(judge.joint, entry.name), entry.law({}), averages.point
    first, *others = (Section(part, terms, point) for terms in averages.versions(entry.name))
    xs = law.from_scores(np.random.default_rng(0).normal(size=(6, law.n_scores)))
    error = 2 * max((np.ptp(other.at(xs) - first.at(xs)) for other in others), default=0.0)
    block = judge.checker.by_ratio(entry, part, first.target, [State(point)], float(error))
    if block.verdict != "disagree" and not error < HARMLESS / MARGIN / 4:
        why = f"the expectations could be taken only to within {error:.1g}"
        block = replace(block, match=Match.undecided(why))
    block = judge.finish(replace(block, goal="the best factor"))
    if block.verdict == "disagree" and (slip := next(_plug_ins(averages, first, law), None)):
        return replace(block, text=f"{block.text} {slip}", hint=f"{block.hint} {slip}")
    return block


def _plug_ins(averages: Averages, section: Section, law: Distribution) -> Iterator[str]:
    """The usual slip: E[f(x)] taken as f(E[x])."""
    joint, name = averages.joint, section.part.name
    others = joint.ordered(joint.neighbours({name}) - joint.discrete)
    for names in dict.fromkeys([*((other,) for other in others), others]):
        terms = averages.versions(name, at_mean=names)[0]
        if names and comparison(replace(section, target=terms), law).looks_right(1e-9):
            yield (
                f"It puts in the mean of {listed(names)}, where the term should be averaged: "
                "E[f(x)] is not f(E[x])."
            )


def _bound(averages: Averages) -> tuple[dict[str, float], float]:
    """Each term's mean and each factor's entropy, and how far their sum may be off."""

    def parts(terms: Terms, version: int) -> dict[str, float]:
        means = terms.apart(only(averages.point)).items()
        found = {f"the term from {label_of(averages.joint, n)}": float(x[0]) for n, x in means}
        return found | {
            f"the entropy of q({n})": _entropy(q, version) for n, q in averages.q.items()
        }

    versions = averages.versions()
    found = [parts(versions[k % len(versions)], k) for k in range(VERSIONS)]
    return found[0], 3 * float(np.ptp([sum(each.values()) for each in found]))


def _entropy(law: Distribution, version: int) -> float:
    if isinstance(law, Elementwise) or rules.matched(law, 0):
        return -float(rules.mean_of(law, law.logpdf))
    (xs,), weights = rules.together([law], version)
    return -float(law.logpdf(xs) @ weights)


def _of_bound(claimed: float, parts: dict[str, float], error: float, digits: int | None) -> Result:
    right = sum(parts.values())
    allowed = 5e-7 + 1e-11 * sum(map(abs, parts.values())) + error
    if digits and np.isfinite(right):
        allowed = max(allowed, 10.0 ** (np.floor(np.log10(abs(right))) + 1 - digits))
    if not abs(gap := claimed - right) <= allowed:
        slips = list(_slips(gap, parts, allowed))[:1]
        text = f"ELBO: you claim {claimed:.10g}, and it is {right:.10g}, a difference of {gap:.6g}."
        hint = f"ELBO: it is too {'high' if gap > 0 else 'low'}."
        return Result.saying("disagree", " ".join([text, *slips]), " ".join([hint, *slips]))
    if error > HARMLESS:
        text = f"ELBO: its expectations could be taken only to within {error:.1g}."
        return Result.saying("inconclusive", text)
    text = f"{claimed:.6f} is right to within {rounded_up(2 * allowed):g}."
    return Result.saying("agree", text)


def _slips(gap: float, parts: dict[str, float], allowed: float) -> Iterator[str]:
    entropy = sum(value for name, value in parts.items() if name.startswith("the entropy"))
    for name, value in (parts | {"the entropy of q": entropy}).items():
        for factor, words in {1: "is missing", 2: "has the wrong sign"}.items():
            if abs(gap + factor * value) <= allowed:
                yield f"T{name[1:]} {words}."
    halves = gap / (np.log(2 * np.pi) / 2)
    if abs(halves - round(halves)) <= allowed < 1e-3:
        yield f"The gap is {round(halves)} × ½ log 2π, the constant of a normal density."
