"""What a closed form returns."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from .._inputs import Array
from . import _display
from .base import Distribution, Seed


@dataclass(frozen=True)
class Conditional:
    """The law of a variable given its parents, with a pivot that makes checking draws fast.

    `law(**parents)` is the distribution at one value of the parents. `pivot(x, **parents)` takes
    whole arrays of draws, and its result follows `pivot_law` whatever the parents are.
    """

    law: Callable[..., Distribution]
    pivot: Callable[..., Array]
    pivot_law: Distribution


@dataclass(frozen=True)
class JointLaw:
    """One Gaussian for several variables: their entries, flattened and laid end to end.

    It is a `Conditional` where they are Gaussian only given other variables.
    """

    names: tuple[str, ...]
    law: Distribution | Conditional


class Posterior(Mapping[str, Any]):
    """Each variable's marginal law, by name, and the log evidence log p(data).

    Where variables depend on each other, `conditionals` holds the laws that chain them into the
    joint posterior, each a function of its parents. The checks test those and the marginals.
    `log_evidence` is None under an improper prior.
    """

    def __init__(
        self,
        marginals: Mapping[str, Distribution],
        log_evidence: float | None,
        conditionals: Mapping[str, Conditional | Callable[..., Distribution]] | None = None,
        joint: JointLaw | None = None,
    ) -> None:
        self._marginals = dict(marginals)
        self.log_evidence = log_evidence
        self.conditionals = dict(conditionals or {})
        self._joint_law = joint

    @property
    def joint(self) -> JointLaw | None:
        return self._joint_law

    def __getitem__(self, name: str) -> Any:
        if name not in self._marginals:
            raise KeyError(f"{name!r} is not one of this posterior's variables: {list(self)}")
        return self._marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._marginals)

    def __len__(self) -> int:
        return len(self._marginals)

    def to_frame(self, prob: float = 0.95) -> Any:
        """A DataFrame with each entry's mean, sd and interval (NaN where it has no closed form)."""
        return _display.frame(self, prob)

    summary = to_frame

    def sample(self, size: int, seed: Seed = None) -> dict[str, Array]:
        """Independent draws of each variable, shaped (draw, ...).

        Variables are drawn jointly along `conditionals`, and otherwise each alone. So `f_new` has
        its own exact law, but is not computed from the `weights` in the same draw.
        """
        rng, draws = np.random.default_rng(seed), {}
        laws = {k: c.law if isinstance(c, Conditional) else c for k, c in self.conditionals.items()}
        parents = {name: _parents(laws[name]) if name in laws else [] for name in self}
        for name in TopologicalSorter(parents).static_order():
            if name not in laws:
                draws[name] = self[name].sample(size, rng)
                continue
            points = ({key: draws[key][k] for key in parents[name]} for k in range(size))
            each = [laws[name](**point).sample(seed=rng) for point in points]
            draws[name] = np.reshape(each, (size, *self[name].event_shape))
        return {name: draws[name] for name in self}

    def to_datatree(
        self, draws: int = 1000, chains: int = 4, seed: Seed = None, model: Any = None
    ) -> Any:
        """`sample` as an ArviZ DataTree, with the dimensions of the PyMC `model` if it is given."""
        for name, count in {"draws": draws, "chains": chains}.items():
            if not isinstance(count, int | np.integer) or count < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, but is {count!r}")
        flat = self.sample(chains * draws, seed)
        shaped = {name: x.reshape(chains, draws, *x.shape[1:]) for name, x in flat.items()}
        return _display.datatree(shaped, self, model)

    def _repr_html_(self) -> str:
        parts = [f"{name} ~ {law.name}" for name, law in self.items()]
        if self.log_evidence is not None:
            parts.append(f"log evidence {self.log_evidence:.6f}")
        return _display.as_html("; ".join(parts), self)

    def __repr__(self) -> str:
        lines = [f"{name} ~ {law}" for name, law in self.items()]
        if self.log_evidence is not None:
            lines.append(f"log evidence {self.log_evidence:.6f}")
        return "\n".join(lines)


def _parents(law: Callable[..., Distribution]) -> list[str]:
    return [p.name for p in inspect.signature(law).parameters.values() if p.default is p.empty]


class Prediction[Law: Distribution]:
    """At new inputs: `latent` is the function alone, and `noisy` is a new observation of it."""

    def __init__(self, latent: Law, noisy: Callable[[], Law]) -> None:
        self.latent, self._noisy = latent, noisy

    @cached_property
    def noisy(self) -> Law:
        return self._noisy()

    def __repr__(self) -> str:
        return f"Prediction(latent {self.latent})"
