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


class CannotSimulate(Exception):
    """The text says why."""


class Simulation:
    """Parameters from the prior are an exact posterior draw, given the data that they led to."""

    def __init__(self, model: pm.Model, step: Step, rng: np.random.Generator) -> None:
        self.joint, self.step, self.rng = Joint(model, any_data=True), step, rng
        self.free = [rv.name for rv in model.free_RVs]
        if model.potentials:
            raise CannotSimulate(
                f"the potential {listed(each.name for each in model.potentials)} cannot be drawn "
                "from. Write it as a distribution, such as pm.Bernoulli(z > 0) for a sign"
            )
        with interpreted():
            outputs, seed = [plain(rv) for rv in model.basic_RVs], int(rng.integers(2**62))
            self._draw = pm.compile([], outputs, random_seed=seed, mode="FAST_COMPILE")

    def draws(self, count: int) -> Points:
        try:
            with np.errstate(all="ignore"):
                columns = zip(*(self._draw() for _ in range(count)), strict=True)
        except (NotImplementedError, ValueError) as error:
            raise CannotSimulate(
                f"the prior cannot be drawn from ({str(error).splitlines()[0]}). {_TIGHTER}"
            ) from None
        points = dict(zip(self.joint.symbols, map(np.array, columns), strict=True))
        if (faulty := ~np.isfinite(self.joint.term_sums(points))).any():
            names = [
                name for name, bad in zip(self.joint.terms, faulty.T, strict=True) if bad.any()
            ]
            raise CannotSimulate(
                f"{faulty.any(axis=1).sum():,} of {count:,} draws from the prior have no finite "
                f"density, at {listed(names)}. {_TIGHTER}, and with no ordering transform"
            )
        return points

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
        state = {name: np.asarray(new.get(name, value)) for name, value in old.items()}
        for name, value in state.items():
            if value.shape != old[name].shape:
                if value.size != old[name].size:
                    raise ValueError(
                        f"step returned {name} with shape {value.shape}, not {old[name].shape}"
                    )
                state[name] = value.reshape(old[name].shape)
        return {name: value[()] for name, value in state.items()}


_TIGHTER = "A right step is right for any prior, so test it with a proper and tighter one"
