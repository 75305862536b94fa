"""What the prior and each other term of the density add to each parameter of a law."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution

from ..claims import Point, listed
from ..density.joint import Joint
from ..density.terms import Terms
from ..density.vectorised import crossed, each, only
from .designs import Slopes
from .families import Shares
from .fitting import Fit

PRIOR = "the prior"
#: A term that misses its family by more than this share of its range is not told apart.
_APART = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Account:
    """`shares[term][parameter]` add up to the parameters of `law`, at these parents' values."""

    name: str
    law: Distribution
    given: Point
    shares: dict[str, Shares]

    @property
    def total(self) -> Shares:
        keys = next(iter(self.shares.values()), {})
        return {key: np.sum([one[key] for one in self.shares.values()], axis=0) for key in keys}

    @property
    def rows(self) -> dict[str, Shares]:
        return self.shares | {"in all": self.total} if self.shares and self.total else {}

    def to_frame(self) -> Any:
        """A row for each term and a column for each parameter."""
        import pandas as pd

        cells = {term: {k: v[()] for k, v in shares.items()} for term, shares in self.rows.items()}
        return pd.DataFrame.from_dict(cells, orient="index")

    @property
    def where(self) -> str:
        given = [f"{name} = {shown(value)}" for name, value in self.given.items()]
        return f"at {listed(given)}" if given else ""

    def __repr__(self) -> str:
        bar = f" | {', '.join(self.given)}" if self.given else ""
        if self.given:
            lines = [f"{self.name}{bar} ~ {self.law.name}", f"  {self.where}: {self.law}"]
        else:
            lines = [f"{self.name} ~ {self.law}"]
        table = [["", *self.total]]
        table += [[term, *map(shown, shares.values())] for term, shares in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table if self.rows else ():
            lines.append("  " + "   ".join(map(str.ljust, row, widths, strict=True)).rstrip())
        return "\n".join(lines)


def shown(value: Array) -> str:
    formats: Any = {"all": lambda number: f"{number:.4g}"}
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=6, edgeitems=2, formatter=formats
    )
    return " ".join(text.split())


def account(found: Fit, parents: tuple[str, ...]) -> Account:
    section = found.section
    given = {name: section.part.joint.value(name, section.point) for name in parents}
    shares = term_shares(found := centred(found), found.section.point)
    for key in next(iter(shares.values()), {}):
        sizes = np.nan_to_num([np.abs(one[key]) for one in shares.values()], posinf=0)
        for one in shares.values():  # what is left of an exact zero
            one[key] = np.where(np.abs(one[key]) < 1e-10 * sizes.max(axis=0), 0.0, one[key])
    adding = {k: one for k, one in shares.items() if k == PRIOR or any(map(np.any, one.values()))}
    return Account(section.part.name, found.law, given, adding)


def centred(found: Fit) -> Fit:
    """A table's log odds are against its anchor, which should be a likely value."""
    if found.family is not None:
        return found
    section, median = found.section, found.law.from_scores(np.zeros(found.law.n_scores))
    return found.at(section.part.move(section.point, found.law, median)[0]) or found


def term_shares(found: Fit, point: Point) -> dict[str, Shares]:
    """By each term's label. Terms that are in the family only together are taken together."""
    section, probing = found.section, found.probing
    if not isinstance(section.target, Terms) or isinstance(probing.basis.design, Slopes):
        return {}
    readings = {PRIOR: probing.offsets}
    for name, values in section.target.apart(crossed(only(point), probing.moves)).items():
        label = PRIOR if name in section.part.own else label_of(section.part.joint, name)
        readings[label] = readings.get(label, 0) + values
    if len(section.part.own) > 1 and section.part.is_free:
        readings = {"the priors" if k == PRIOR else k: v for k, v in readings.items()}
    shares = {label: _shares(found, label, values) for label, values in _groups(found, readings)}
    return {label: one for label, one in shares.items() if one is not None}


def reread_shares(found: Fit, label: str, read: Callable[[Point], float]) -> Shares | None:
    """Of one term, when `read` gives its value."""
    values = [
        read(point) for point in each(crossed(only(found.section.point), found.probing.moves))
    ]
    return _shares(found, label, values + found.probing.offsets * (label == PRIOR))


def _shares(found: Fit, label: str, readings: Array) -> Shares | None:
    basis = found.probing.basis
    if (coefficients := found.probing.coefficients(readings, _APART)) is None:
        return None
    flat = basis.flat if label.startswith(PRIOR) else {}
    return {k: np.asarray(v + flat.get(k, 0)) for k, v in basis.shares(coefficients).items()}


def _groups(found: Fit, readings: dict[str, Array]) -> Iterator[tuple[str, Array]]:
    misfits = [k for k, v in readings.items() if found.probing.coefficients(v, _APART) is None]
    for label, values in readings.items():
        if label not in misfits:
            yield label, values
        elif label == misfits[0]:
            yield listed(misfits), np.sum([readings[one] for one in misfits], axis=0)


def law_shares(found: Fit, law: Distribution) -> Shares | None:
    """The same parameters of another law, if it is in the family."""
    if isinstance((basis := found.probing.basis).design, Slopes):
        return None
    log_q = law.logpdf(basis.design.xs.reshape(-1, *law.event_shape)) - basis.base
    return _shares(found, PRIOR, log_q)


def label_of(joint: Joint, term: str) -> str:
    if term not in joint.terms:
        return term
    if any(rv.name == term for rv in joint.model.observed_RVs):
        return f"the likelihood of {term}"
    return f"{term}'s prior" if term in joint.symbols else f"the potential {term}"
