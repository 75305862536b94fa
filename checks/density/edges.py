"""Where a variable's support ends, entry by entry, as a wall in any term may decide."""

from collections.abc import Sequence

import numpy as np

from twinbayes.analytic.distributions import Array

from ..claims import Point
from .slices import Section

_LADDER = np.concatenate([np.arange(1, 33), 2.0 ** np.arange(6, 41)])


def inside(section: Section) -> Array | None:
    """A value of positive density: the variable's own, or one that a search finds."""
    here, joint = section.here, section.part.joint
    if np.isfinite(section.at(here[None])[0]):
        return here
    # A wall usually stands at the value of another variable.
    others = np.unique(np.concatenate([np.ravel(x)[:100] for x in section.point.values()]))
    steps = np.append(2.0 ** -np.arange(1, 20), _LADDER)
    shifted = np.add.outer(np.append(steps, -steps), here)
    level = np.multiply.outer(np.append(others, (others[1:] + others[:-1]) / 2), np.ones_like(here))
    tries = np.concatenate([joint.value(section.part.name, joint.origin)[None], level, shifted])
    tries = np.unique(np.rint(tries), axis=0) if section.part.is_discrete else tries
    found = section.at(tries)
    return (
        tries[np.where(np.isfinite(found), found, -np.inf).argmax()]
        if np.isfinite(found).any()
        else None
    )


def edges(section: Section, here: Array, guesses: Sequence[Array] = ()) -> tuple[Array, Array]:
    """The last values of positive density on each side of `here`. `guesses` save a search."""
    flat = here.ravel()

    def alive(entries: np.ndarray, values: Array) -> np.ndarray:
        xs = np.tile(flat, (len(entries), 1))
        xs[np.arange(len(entries)), entries] = values[entries]
        return np.isfinite(section.at(xs))

    def edge(side: float) -> Array:
        far, found = flat + side * 1e6 * (np.abs(flat) + 1), np.full(flat.size, side * np.inf)
        left = np.flatnonzero(~alive(np.arange(flat.size), far))
        for guess in [*map(np.ravel, guesses), 0 * flat]:
            hit = np.isfinite(guess[left]) & (side * (guess - flat)[left] >= 0)
            step = side * np.maximum(4 * np.spacing(np.abs(guess)), 1e-300)
            if hit.any():
                hit[hit] = alive(left[hit], guess - step) & ~alive(left[hit], guess + step)
            found[left[hit]], left = guess[left[hit]], left[~hit]
        near, beyond = _rank(flat), _rank(far)
        for _ in range(64 * bool(len(left))):
            middle = near // 2 + beyond // 2 + (near & beyond & 1)
            good = alive(left, _rank(middle).view(float))
            near[left[good]], beyond[left[~good]] = middle[left[good]], middle[left[~good]]
        found[left] = _rank(near).view(float)[left]
        return found.reshape(here.shape)

    return edge(-1.0), edge(1.0)


def _rank(x: np.ndarray) -> np.ndarray:
    """Floats as integers in the same order, and back."""
    bits = x.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def prior_range(section: Section) -> tuple[float, float]:
    """The least and the greatest value that a discrete variable's prior allows any entry."""
    joint, own, point = section.part.joint, section.part.own, section.point

    def allows(value: float) -> bool:
        values: Point = {name: np.full(np.shape(point[name]), value) for name in own}
        return any(np.isfinite(joint.prior(name)(point | values)[0]).any() for name in own)

    def end(start: float, side: float) -> float:
        last = joint.ranges.get((own, side), np.nan)
        if np.isinf(last) and allows(side * _LADDER[-1]):
            return last
        if np.isfinite(last) and allows(last) and not allows(last + side):
            return last
        steps = np.append(0, _LADDER)
        k = next((k for k in range(len(steps))[::-1] if allows(start + side * steps[k])), -1)
        if k in (-1, len(steps) - 1):  # a prior on all the entries together may tell nothing
            return side * np.inf
        near, beyond = steps[k], steps[k + 1]
        while beyond - near > 1:
            middle = (near + beyond) // 2
            near, beyond = (middle, beyond) if allows(start + side * middle) else (near, middle)
        return start + side * near

    here = np.concatenate([np.ravel(point[name]) for name in own]).astype(float)
    low, high = end(here.min(), -1.0), end(here.max(), 1.0)
    joint.ranges |= {(own, -1.0): low, (own, 1.0): high}
    return low, high
