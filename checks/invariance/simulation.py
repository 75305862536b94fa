"""Draw parameters and data from the model, and hand them to the user's step."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm

from ..claims import Point, listed
from ..density.chart import plain
from ..density.joint import Joint
from ..density.vectorised import Points, each
from ..interpreter import interpreted

type Step = Callable[[Point, Point, np.random.Generator], Mapping[str, Any]]

#: Under a vague prior, data this many times larger or narrower than the real ones are passed over,
#: as long as one draw in `MOST_TRIES` is left.
WILD, MOST_TRIES = 1e4, 100


class CannotSimulate(Exception):
    """The text says why."""


class Simulation:
    """Parameters from the prior are an exact posterior draw, given the data that they led to."""

    def __init__(self, model: pm.Model, step: Step, rng: np.random.Generator) -> None:
        self.joint, self.step, self.rng = Joint(model, any_data=True), step, rng
        self.free = [rv.name for rv in model.free_RVs]
        #: Whether draws are kept only if their data are within reach of the real ones.
        self.selective = False
        #: The keys that the step has returned, and that are no variables of the state.
        self.ignored: set[str] = set()
        data = {rv.name: 1.0 * self.joint.data[rv.name] for rv in model.observed_RVs}
        self._observed = {n: (np.ptp(x), np.abs(x).max() or 1) for n, x in data.items() if x.size}
        if model.potentials:
            raise CannotSimulate(
                f"the potential {listed(each.name for each in model.potentials)} cannot be drawn "
                "from. Write it as a distribution, such as pm.Bernoulli(z > 0) for a sign"
            )
        with interpreted():
            outputs, seed = [plain(rv) for rv in model.basic_RVs], int(rng.integers(2**62))
            self._draw = pm.compile([], outputs, random_seed=seed, mode="FAST_COMPILE")

    def draws(self, count: int) -> Points:
        """A choice by the data alone leaves each draw exact, so wild data may be passed over."""
        try:
            return self._kept(count)
        except CannotSimulate:
            if self.selective or not self._observed:
                raise
        self.selective = True
        return self._kept(count)

    def _kept(self, count: int) -> Points:
        rows, failure = list[Point](), "too few give data of the size of yours"
        with np.errstate(all="ignore"):
            for tries in range(MOST_TRIES * count):
                try:
                    row = dict(zip(self.joint.symbols, self._draw(), strict=True))
                except (NotImplementedError, ValueError) as error:  # such as a rate that overflows
                    failure = str(error).splitlines()[0]
                    if not self.selective or isinstance(error, NotImplementedError):
                        break
                else:
                    rows += [row] if not self.selective or self._is_like_the_data(row) else []
                if len(rows) == count or tries > MOST_TRIES * (len(rows) + 20):
                    break
        if len(rows) < count:
            raise CannotSimulate(f"the prior cannot be drawn from ({failure}). {TIGHTER}")
        points = {name: np.array([row[name] for row in rows]) for name in self.joint.symbols}
        if (faulty := ~np.isfinite(self.joint.term_sums(points))).any():
            raise CannotSimulate(
                f"{faulty.any(axis=1).sum():,} of {count:,} draws from the prior have no finite "
                f"density, at {self.terms_in(faulty)}. {TIGHTER}, and with no ordering transform"
            )
        return points

    def _is_like_the_data(self, row: Point) -> bool:
        return all(
            spread / WILD <= np.ptp(row[name] * 1.0) and np.abs(row[name]).max() <= WILD * size
            for name, (spread, size) in self._observed.items()
        )

    def terms_in(self, faulty: np.ndarray) -> str:
        return listed(
            name for name, bad in zip(self.joint.terms, faulty.T, strict=True) if bad.any()
        )

    def moved(self, points: Points, steps: int) -> Points:
        found: dict[str, list[Any]] = {name: [] for name in self.free}
        for point in each(points):
            state = {name: point[name].copy()[()] for name in self.free}
            data = {name: x.copy()[()] for name, x in point.items() if name not in state}
            for _ in range(steps):
                state = self._checked(self.step(dict(state), data, self.rng), state)
            for name, value in state.items():
                found[name].append(value)
        moved = {name: np.reshape(values, points[name].shape) for name, values in found.items()}
        return points | moved

    def _checked(self, new: Any, old: Point) -> Point:
        """Variables that the step leaves out stay as they were."""
        if not isinstance(new, Mapping) or not new.keys() & old.keys():
            raise ValueError(
                f"step must return the next state, a dict with the keys {listed(old)}, but "
                f"returned {new!r:.80}"
            )
        self.ignored |= new.keys() - self.joint.symbols.keys()
        state = {name: np.asarray(new.get(name, value)) for name, value in old.items()}
        for name, value in state.items():
            if value.shape != old[name].shape:
                if value.size != old[name].size:
                    raise ValueError(
                        f"step returned {name} with shape {value.shape}, not {old[name].shape}"
                    )
                state[name] = value.reshape(old[name].shape)
        return {name: value[()] for name, value in state.items()}


TIGHTER = "A right step is right for any prior, so test it with a proper and tighter one"
