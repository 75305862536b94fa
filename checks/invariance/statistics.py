"""Functions of a state and its data, whose means an invariant step cannot change."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from twinbayes.analytic.distributions import Array

from ..conjugacy.account import label_of
from ..density.joint import Joint
from ..density.vectorised import Points, count

#: A variable's entries are watched one by one up to this many, and pairs among the first few.
ENTRIES, PAIRED = 12, 4


@dataclass(frozen=True, eq=False)
class Statistic:
    variables: tuple[str, ...]
    #: What it means when it rises, and when it falls.
    up: str
    down: str
    #: Whether it is one entry's offset, whose unit is about a posterior sd.
    is_offset: bool = False


def watched(free: list[str], points: Points) -> list[tuple[str, int, str]]:
    """Each as its variable, its flat index and its name."""
    found = []
    for name in free:
        shape = points[name].shape[1:]
        for k in np.unique(np.linspace(0, np.prod(shape) - 1, ENTRIES).astype(int)):
            index = ", ".join(map(str, np.unravel_index(k, shape)))
            found.append((name, int(k), f"{name}[{index}]" if shape else name))
    return found


def offsets(joint: Joint, points: Points, name: str, k: int, positive: bool) -> Array:
    """About how many sds an entry lies above the centre of its full conditional.

    It is the log density's slope over the root of its curvature, so it has the posterior's own
    scale however wide the prior is.
    """
    x = points[name].reshape(count(points), -1)
    if name in joint.discrete:
        return x[:, k].astype(float)
    step, readings = 1e-3 if positive else 1e-3 * (np.abs(x[:, k]) + 1), []
    for side in (-1, 0, 1):
        moved = x.astype(float)
        moved[:, k] = x[:, k] * np.exp(side * step) if positive else x[:, k] + side * step
        log_p = joint.term_sums(points | {name: moved.reshape(points[name].shape)}).sum(axis=1)
        readings.append(log_p + positive * side * step)
    low, middle, high = readings
    found = (low - high) / 2 / np.sqrt(np.abs(low - 2 * middle + high) + 1e-13)
    return np.nan_to_num(found, posinf=0, neginf=0)


def table(
    joint: Joint, free: list[str], points: Points, positive: set[str]
) -> tuple[list[Statistic], Array]:
    """A column for each statistic. Ranks keep a few wild states from deciding."""
    columns: dict[Statistic, Array] = {}
    sums = joint.term_sums(points)
    for (term, scope), values in zip(joint.scopes.items(), sums.T, strict=True):
        words, variables = (
            f"the log of {label_of(joint, term)} is",
            tuple(n for n in free if n in scope),
        )
        columns[Statistic(variables, f"{words} too high", f"{words} too low")] = _scores(values)
    total = Statistic(tuple(free), "the draws are too concentrated", "the draws are too scattered")
    columns[total] = _scores(sums.sum(axis=1))
    scores: dict[str, dict[str, Array]] = {name: {} for name in free}
    for name, k, label in watched(free, points):
        raw = _scores(points[name].reshape(count(points), -1)[:, k])
        z = scores[name][label] = _scores(offsets(joint, points, name, k, name in positive))
        columns[Statistic((name,), f"{label} runs too high", f"{label} runs too low")] = raw
        columns |= _level_and_spread(name, label, z, z**2)
    for name, entries in scores.items():
        if len(entries) > 1:
            z = np.array(list(entries.values()))
            columns |= _level_and_spread(name, name, z.mean(axis=0), np.mean(z**2, axis=0))
    paired = [
        (n, *each) for n, entries in scores.items() for each in list(entries.items())[:PAIRED]
    ]
    for (first, a, y), (second, b, z) in combinations(paired[: 6 * PAIRED], 2):
        words = f"{a} and {b} depend on each other wrongly"
        for values in (y * z, np.abs(y) * z, y * np.abs(z)):
            columns[Statistic((first, second), words, words)] = values
    return list(columns), np.column_stack(list(columns.values()))


def _level_and_spread(name: str, label: str, z: Array, squares: Array) -> dict[Statistic, Array]:
    return {
        Statistic((name,), f"{label} runs too high", f"{label} runs too low", True): z,
        Statistic((name,), f"{label} spreads too widely", f"{label} spreads too little"): squares,
    }


def _scores(values: Array) -> Array:
    return ndtri(rankdata(values) / (len(values) + 1)).clip(-3, 3)
