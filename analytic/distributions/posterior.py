"""What a closed form returns."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from ..inputs.arrays import Array
from . import _display, _pymc_model
from .base import Distribution, Seed
from .observed import Observed


@dataclass(frozen=True)
class Conditional:
    """The law of a variable given its parents, with a pivot that makes checking draws fast.

    `law(**parents)` is the distribution at one value of the parents. `pivot(x, **parents)` takes
    whole arrays of draws, and its result follows `pivot_law` whatever the parents are.
    `unpivot(u, **parents)` is its inverse, which makes sampling fast.
    """

    law: Callable[..., Distribution]
    pivot: Callable[..., Array]
    pivot_law: Distribution
    unpivot: Callable[..., Array] | None = None


@dataclass(frozen=True)
class JointLaw:
    """One Gaussian for several variables: their entries, flattened and laid end to end.

    It is a `Conditional` where they are Gaussian only given other variables.
    """

    names: tuple[str, ...]
    law: Distribution | Conditional


class Posterior(Mapping[str, Any]):
    """Each variable's marginal law, by name, and the log evidence log p(data).

    Where variables depend on each other, `conditionals` holds the factors of the joint posterior,
    each a function of its parents, and `joint` holds the law of those that are
    Gaussian together. The checks test those and the marginals. `log_evidence` is None under an
    improper prior.
    """

    #: False where `log_evidence` is the integral of a density that may lack constants.
    evidence_is_proper = True
    #: Whether `log_evidence` is only a lower bound on it.
    evidence_is_bound = False
    #: Which data the evidence is for, so that two evidences can be compared.
    observed: Observed | None = None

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
        """Independent draws of the joint posterior: for each variable, a (draw, ...) array."""
        laws: dict[tuple[str, ...], Any] = {
            (name,): self.conditionals.get(name, law) for name, law in self.items()
        }
        if joint := self.joint:
            laws = {key: law for key, law in laws.items() if key[0] not in joint.names}
            laws[joint.names] = joint.law
        block_of = {name: block for block in laws for name in block}
        parents = {block: _parents(law) for block, law in laws.items()}
        graph = {block: [block_of[name] for name in parents[block]] for block in laws}
        rng, draws = np.random.default_rng(seed), dict[str, Array]()
        for block in TopologicalSorter(graph).static_order():
            x = _draw(laws[block], {name: draws[name] for name in parents[block]}, size, rng)
            ends = np.cumsum([self[name].size for name in block])
            parts = np.split(x.reshape(size, ends[-1]), ends[:-1], axis=1)
            for name, part in zip(block, parts, strict=True):
                draws[name] = part.reshape(size, *self[name].event_shape)
        return {name: draws[name] for name in self}

    def to_datatree(
        self, draws: int = 1000, chains: int = 4, seed: Seed = None, model: Any = None
    ) -> Any:
        """`sample` as an ArviZ DataTree.

        A PyMC `model` lends its shapes and dimensions. If every one of its free variables is here,
        its other deterministics are computed too.
        """
        for name, count in {"draws": draws, "chains": chains}.items():
            if not isinstance(count, int | np.integer) or count < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, but is {count!r}")
        flat = self.sample(chains * draws, seed)
        if model is not None:
            flat = _pymc_model.in_model_shapes(flat, model)
            flat |= _pymc_model.other_deterministics(flat, model)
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


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """A user's annotations may name what is not imported, so they are left as text."""
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def _parents(law: Any) -> list[str]:
    if isinstance(law, Distribution):
        return []
    parameters = parameters_of(law.law if isinstance(law, Conditional) else law)
    return [p.name for p in parameters.values() if p.default is p.empty]


def _draw(law: Any, parents: dict[str, Array], size: int, rng: np.random.Generator) -> Array:
    """One draw for each of the parents' draws."""
    if isinstance(law, Distribution):
        return law.sample(size, rng)
    if isinstance(law, Conditional) and law.unpivot:
        return law.unpivot(law.pivot_law.sample(size, rng), **parents)
    make = law.law if isinstance(law, Conditional) else law
    points = ({name: values[k] for name, values in parents.items()} for k in range(size))
    return np.array([make(**point).sample(seed=rng) for point in points])


class Prediction[Law: Distribution]:
    """At new inputs: `latent` is the function alone, and `noisy` is a new observation of it."""

    def __init__(self, latent: Law, noisy: Callable[[], Law]) -> None:
        self.latent, self._noisy = latent, noisy

    @cached_property
    def noisy(self) -> Law:
        return self._noisy()

    def __repr__(self) -> str:
        return f"Prediction(latent {self.latent})"
