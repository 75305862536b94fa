"""Name a slip by the account: which term, taken in which wrong way, gives the claimed law."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution

from ..claims import Point, listed
from ..density.terms import parents_in
from .account import PRIOR, centred, label_of, law_shares, reread_shares, term_shares
from .families import Shares
from .fitting import Fit
from .variants import misread_constants, misread_parents

FACTORS = {
    0.0: "is missing",
    2.0: "is doubled, as when a factor ½ is dropped",
    0.5: "is halved",
    -1.0: "has the wrong sign",
}
#: A normal term is weighed by 1 / sd². These are the powers of the sd that it may be off by.
_POWERS = {
    1: "has its sd where its variance belongs",
    2: "is not divided by its variance",
    4: "has its variance where its precision belongs",
    -2: "has its variance where its sd belongs",
}
_EVERY = "every term"
#: A term is read again, one probe at a time, for up to this many probes.
MAX_REREAD = 300

#: For each parameter, its values at all the states.
type Columns = dict[str, Array]


@dataclass(frozen=True)
class _Edit:
    """A mistake, and what it adds to each parameter."""

    subject: str
    words: str
    change: Columns


def _sentence(edits: list[_Edit], parameters: list[str]) -> str:
    """Of the first edit. Where another term could be meant as well, both are named."""
    words = edits[0].words
    subjects = dict.fromkeys(edit.subject for edit in edits if edit.words == words)
    subject = " or ".join(each for each in subjects if each != _EVERY) or _EVERY
    where = f"In the {listed(parameters)}, " if parameters else ""
    # By a coincidence in the numbers, such as an sd of 2, another slip may give the same law.
    also = [e.words for e in edits if e.subject == edits[0].subject and e.words != words]
    rival = f"; or else it {also[0]}" if also and words in list(FACTORS.values())[1:3] else ""
    if others := [e for e in edits if e.subject not in (*subjects, _EVERY)]:
        rival += f"; or else {others[0].subject} {others[0].words}"
    text = f"{where}{subject} {words}{rival}."
    return text[0].upper() + text[1:]


def miscounts(fits: list[Fit], claims: list[Distribution]) -> list[str]:
    """Slips whose undoing gives the right law at every one of these states, or none."""
    with suppress(ValueError, KeyError), np.errstate(all="ignore"):
        return _Ledger([centred(each) for each in fits], claims).slips()
    return []


def _columns(shares: list[Shares]) -> Columns:
    return {key: np.array([each[key] for each in shares]) for key in shares[0]}


class _Ledger:
    def __init__(self, fits: list[Fit], claims: list[Distribution]) -> None:
        self.fits, self.joint = fits, fits[0].section.part.joint
        self.terms = self._terms(lambda point: point)
        claimed = [law_shares(found, law) for found, law in zip(fits, claims, strict=True)]
        if None in claimed or not self.terms:
            raise ValueError("the claim is in another family")
        self.claimed = _columns(list(filter(None, claimed)))
        shares = {key: np.array([t[key] for t in self.terms.values()]) for key in self.claimed}
        self.gaps = {key: self.claimed[key] - shares[key].sum(axis=0) for key in shares}
        self.sizes = {k: np.abs(shares[k]).sum(axis=0) + np.abs(self.claimed[k]) for k in shares}
        if "precision" in shares and all(map(_same_centre, fits, claims, strict=True)):
            del self.gaps["precision × mean"]  # the mean was worked out apart, and rightly
        self.wrong = [key for key in self.gaps if not self._explains(0.0, key)]

    def _terms(self, altered: Callable[[Point], Point]) -> dict[str, Columns]:
        each = [term_shares(found, altered(found.section.point)) for found in self.fits]
        labels = [label for label in each[0] if all(label in one for one in each)]
        return {label: _columns([one[label] for one in each]) for label in labels}

    def _explains(self, change: Array | float, key: str) -> bool:
        gap, size = self.gaps[key], self.sizes[key]
        known = np.isfinite(size)
        if key == "log odds":  # a probability beside 0 or 1 has few digits
            known &= np.abs(self.claimed[key]) < 18
        allowed = 1e-6 * np.abs(self.claimed[key]) + 1e-9 * size[known].max(initial=0)
        allowed += 1e-7 * (key == "log odds")
        return bool((np.abs(gap - change) <= allowed)[known].all())

    def slips(self) -> list[str]:
        if not self.wrong:
            return []
        edits = list[_Edit]()
        for more in (self._plain_edits, self._misread_parents, self._misread_constants):
            if found := self._explained(edits := [*edits, *more()]):
                return found
        return []

    def _explained(self, edits: list[_Edit]) -> list[str]:
        """By one edit to all the parameters, or else by one for each that is wrong."""
        for group in (edits, list(self._pairs(edits))):
            whole = [e for e in group if all(self._explains(e.change[k], k) for k in self.gaps)]
            if whole:
                return [_sentence(whole, [])]
        fitting = {k: [e for e in edits if self._explains(e.change[k], k)] for k in self.wrong}
        # One mistake in two parameters is likelier than two mistakes.
        shared = [e for e in edits if all(any(e is f for f in each) for each in fitting.values())]
        if shared:
            return [_sentence(shared, self.wrong)]
        if not all(fitting.values()):
            return []
        return [_sentence(each, [key]) for key, each in fitting.items()]

    def _pairs(self, edits: list[_Edit]) -> Iterator[_Edit]:
        missing = [edit for edit in edits if edit.words == FACTORS[0]]
        for first, second in combinations(missing, 2):
            change = {key: first.change[key] + second.change[key] for key in first.change}
            yield _Edit(f"{first.subject} is missing, and so is", second.subject, change)

    def _plain_edits(self) -> Iterator[_Edit]:
        """The plainest first."""
        for factor, words in FACTORS.items():
            yield from (self._scaled(label, factor, words) for label in self.terms)
        for label, shares in self.terms.items():
            yield from self._with_wrong_spread(label)
            yield from self._with_wrong_count(label)
            yield from self._within(label, shares)

    def _edit(self, label: str, words: str, new: Columns) -> _Edit:
        old = self.terms[label]
        change = {key: np.where(new[key] == old[key], 0, new[key] - old[key]) for key in old}
        return _Edit(f"the term from {label}", words, change)

    def _scaled(self, label: str, factor: Array | float, words: str) -> _Edit:
        """`factor` may have a value for each state."""
        return self._edit(label, words, {k: (v.T * factor).T for k, v in self.terms[label].items()})

    def _misread_parents(self) -> Iterator[_Edit]:
        section = self.fits[0].section
        for name in self.joint.ordered(parents_in(section.target, own := section.part.own)):
            for words, stand_in in misread_parents(self.joint, name, own, section.point):
                terms = self._terms(lambda point: point | {name: stand_in(point)})  # noqa: B023
                edits = [self._edit(k, words, new) for k, new in terms.items() if k in self.terms]
                yield from edits
                total = {k: np.sum([e.change[k] for e in edits], axis=0) for k in self.claimed}
                if len(edits) == len(self.terms):
                    yield _Edit(_EVERY, words, total)
            if name in self.joint.discrete and section.point[name].ndim:
                yield from self._with_every_label(name)

    def _with_every_label(self, name: str) -> Iterator[_Edit]:
        """Each class's entries, as they would be if every row belonged to that class."""
        here = self.fits[0].section.here
        if not here.ndim or len(here) > 10:
            return
        each = [self._terms(lambda p: p | {name: 0 * p[name] + k}) for k in range(len(here))]  # noqa: B023
        for label, old in self.terms.items():
            if all(label in one for one in each) and all(
                v.shape[1:2] == here.shape[:1] for v in old.values()
            ):
                new = {
                    key: np.stack([one[label][key][:, k] for k, one in enumerate(each)], 1)
                    for key in old
                }
                yield self._edit(
                    label, f"takes in every row, and not only those that {name} assigns", new
                )

    def _misread_constants(self) -> Iterator[_Edit]:
        for label in self.terms:
            if label in self._names and len(self.fits[0].probing.offsets) <= MAX_REREAD:
                for words, read in misread_constants(self.joint, self._names[label]):
                    shares = [reread_shares(found, label, read) for found in self.fits]
                    if None not in shares:
                        yield self._edit(label, words, _columns(list(filter(None, shares))))

    @cached_property
    def _names(self) -> dict[str, str]:
        """The model's name for each label."""
        own = self.fits[0].section.part.own
        return {label_of(self.joint, name): name for name in self.joint.terms} | {PRIOR: own[0]}

    def _with_wrong_spread(self, label: str) -> Iterator[_Edit]:
        if label not in self._names:
            return
        sds = [self.joint.normal_sd(self._names[label], found.section.point) for found in self.fits]
        if all(sd is not None for sd in sds):
            for power, words in _POWERS.items():
                yield self._scaled(label, np.array(sds) ** power, words)

    def _with_wrong_count(self, label: str) -> Iterator[_Edit]:
        section = self.fits[0].section
        counts = {name: term.size for name, term in self.joint.pointwise(section.point).items()}
        if not (own := counts.get(self._names.get(label, ""))):
            return
        for n in dict.fromkeys([own, own / section.here.size]):
            if n > 1 and n == int(n):
                words = f"counts its {n:g} values as one: a mean stands where their sum belongs"
                yield self._scaled(label, 1 / n, words)
                yield self._scaled(label, n, f"is multiplied by {n:g} once too often")
        sizes = counts | {name: value.size for name, value in section.point.items()}
        for name, other in sizes.items():
            if 1 < other != own > 1:
                words = f"counts {other} values, as {name} has, where it has {own}"
                yield self._scaled(label, other / own, words)
                if "beta" in (shares := self.terms[label]):  # failures are trials less successes
                    yield self._edit(label, words, shares | {"beta": shares["beta"] + other - own})

    def _within(self, label: str, shares: Columns) -> Iterator[_Edit]:
        """Slips that mix up one term's own numbers."""
        for key, other in permutations(shares, 2):
            if shares[key].shape == shares[other].shape:
                swapped = shares | {key: shares[other], other: shares[key]}
                yield self._edit(
                    label, f"has its parts of the {key} and the {other} swapped", swapped
                )
                words = f"counts again in the {key} what it adds to the {other}"
                yield self._edit(label, words, shares | {key: shares[key] + shares[other]})
        first = next(iter(shares.values()))
        if first.ndim == 2 and all(value.shape == first.shape for value in shares.values()):
            total = first.sum(axis=1, keepdims=True)
            for factor, words in [
                (total / first, "counts all the data for each entry, and not that entry's own"),
                (1 / total, "is divided by its total: shares stand where counts belong"),
            ]:
                yield self._edit(label, words, {k: v * factor for k, v in shares.items()})
        for key, value in shares.items():
            if key.endswith(("rate", "scale")):
                with suppress(np.linalg.LinAlgError):
                    inverse = np.linalg.inv(value) if "df" in shares else 1 / value
                    words = "is inverted: a rate and a scale are confused"
                    yield self._edit(label, words, shares | {key: inverse})


def _same_centre(found: Fit, claim: Distribution) -> bool:
    right, mine = (
        np.ravel(law.parameters.get("loc", law.parameters.get("mean", np.nan)))
        for law in (found.law, claim)
    )
    return bool((np.abs(mine - right) <= 1e-7 * np.ravel(found.law.sd)).all())
