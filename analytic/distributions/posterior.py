"""What a closed form returns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._inputs import Array
from .base import Distribution


@dataclass(frozen=True)
class Conditional:
    """The law of a variable given its parents, with a pivot that makes checking draws fast.

    `law(**parents)` is the distribution at one value of the parents. `pivot(x, **parents)` takes
    whole arrays of draws, and its result follows `pivot_law` whatever the parents are.
    """

    law: Callable[..., Distribution]
    pivot: Callable[..., Array]
    pivot_law: Distribution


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
    ) -> None:
        self._marginals = dict(marginals)
        self.log_evidence = log_evidence
        self.conditionals = dict(conditionals or {})

    def __getitem__(self, name: str) -> Any:
        if name not in self._marginals:
            raise KeyError(f"{name!r} is not one of this posterior's variables: {list(self)}")
        return self._marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._marginals)

    def __len__(self) -> int:
        return len(self._marginals)

    def __repr__(self) -> str:
        lines = [f"{name} ~ {law}" for name, law in self.items()]
        if self.log_evidence is not None:
            lines.append(f"log evidence {self.log_evidence:.6f}")
        return "\n".join(lines)


class Prediction[Law: Distribution]:
    """At new inputs: `latent` is the function alone, and `noisy` is a new observation of it."""

    def __init__(self, latent: Law, noisy: Callable[[], Law]) -> None:
        self.latent, self._noisy = latent, noisy

    @cached_property
    def noisy(self) -> Law:
        return self._noisy()

    def __repr__(self) -> str:
        return f"Prediction(latent {self.latent})"
