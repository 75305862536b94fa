"""Read what a user gives as a law: ours, SciPy's, PyMC's, or a log density with no normaliser."""

from collections.abc import Callable
from math import prod
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from twinbayes.analytic.distributions import (
    Array,
    Categorical,
    Distribution,
    Multinomial,
    as_distribution,
)


class UpToConstant(Distribution):
    """It can be compared with a model's density, and nothing else is known about it."""

    is_normalised = False

    def __init__(
        self, log_density: Callable[[Any], Any], example: ArrayLike = 0.0, anywhere: bool = False
    ) -> None:
        """With `anywhere`, it is meant beyond the variable's range too, so it must vanish there."""
        self.log_density, self.event_shape, self.anywhere = log_density, np.shape(example), anywhere
        self.is_discrete = np.asarray(example).dtype.kind in "iub"

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    def describe(self, digits: int = 4) -> str:
        return "a law known up to a constant"

    def logpdf(self, x: ArrayLike) -> Array:
        """An array from the user's function is summed, as for independent entries."""
        events = self._events(x).astype(int if self.is_discrete else float)
        batch = events.shape[: events.ndim - len(self.event_shape)]
        found = [np.sum(self.log_density(events[at].copy()[()])) for at in np.ndindex(batch)]
        return np.reshape(np.array(found, float), batch)

    def _unknown(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError("a law known up to a constant can only be checked against a model")

    mean = var = property(_unknown)
    to_scores = from_scores = _unknown


def up_to_constant(log_density: Callable[[Any], Any]) -> UpToConstant:
    """The law whose log density is `log_density(x)` plus a constant, where x's prior allows."""
    if not callable(log_density):
        raise ValueError(f"log_density must be a function of the variable, not {log_density!r:.80}")
    return UpToConstant(log_density)


def read_law(law: Any, example: Array | None = None) -> Distribution:
    """`example` is a value of the variable."""
    if hasattr(law, "owner"):
        from .pymc_laws import translated  # `check_draws` works without PyMC

        law = translated(law)
    found = as_distribution(law)
    if example is None:
        return found
    if isinstance(found, UpToConstant):
        return UpToConstant(found.log_density, example, found.anywhere)
    labels = isinstance(found, Multinomial) and found.total.size == np.size(example)
    if labels and (found.parameters["total"] == 1).all():
        return Categorical(found.parameters["probs"].reshape(*np.shape(example), -1))
    return found


def require_fit(name: str, law: Distribution, shape: tuple[int, ...], labels: Any = None) -> None:
    """The law must describe the variable entry for entry. A vector law may cover a matrix."""
    squeezed = [[n for n in each if n != 1] for each in (law.event_shape, shape)]
    if law.size != prod(shape) or (squeezed[0] != squeezed[1] and len(law.event_shape) > 1):
        raise ValueError(
            f"claim[{name!r}] has shape {law.event_shape}, but {name} has shape {shape}. "
            "Give the distribution one mean (or other parameter) for each entry."
        )
    if law.labels and labels is not None and len(shape) == 1:
        found = list(labels)
        if set(found) == set(law.labels) and found != list(law.labels):
            raise ValueError(
                f"claim[{name!r}] is in the order {list(law.labels)}, but {name} is in the order "
                f"{found}. Put them in the same order."
            )
