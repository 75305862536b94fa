"""What every distribution offers."""

from abc import ABC, abstractmethod
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs.arrays import Array, Labels, numbers, positions
from . import _display

if TYPE_CHECKING:
    from .elementwise import Elementwise

type Seed = int | np.random.Generator | None


class Distribution(ABC):
    """A law for arrays of shape `event_shape`. Methods take any leading batch axes.

    `to_scores` maps a draw, through its conditional CDFs, to `n_scores` independent standard
    normals, and `from_scores` maps back. Sampling and both checks are built on that pair.
    """

    event_shape: tuple[int, ...]
    labels: Labels = None
    #: For a table whose rows and columns have different labels: those of each axis.
    labels_by_axis: tuple[Labels, ...] = ()
    #: Whether `mean` and `cov` are the whole law.
    is_gaussian = False
    is_discrete = False
    is_normalised = True
    #: The relative precision that the parameters were given in.
    eps = float(np.finfo(float).eps)

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments, by name."""

    @property
    @abstractmethod
    def mean(self) -> Array: ...

    @property
    @abstractmethod
    def var(self) -> Array: ...

    @abstractmethod
    def logpdf(self, x: ArrayLike) -> Array: ...

    @abstractmethod
    def to_scores(self, x: Array) -> Array:
        """Infinite for a draw outside the support."""

    @abstractmethod
    def from_scores(self, z: Array) -> Array: ...

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def size(self) -> int:
        return prod(self.event_shape)

    @property
    def n_scores(self) -> int:
        return self.size

    @property
    def sd(self) -> Array:
        return np.sqrt(self.var)

    @property
    def cov(self) -> Array:
        """Between the entries, in flattened order."""
        raise NotImplementedError(f"{self.name} has no joint covariance matrix")

    @property
    def marginals(self) -> Elementwise | None:
        """The law of each entry alone, where it has a closed form."""
        return None

    def entry(self, *keys: Any) -> Elementwise:
        """One entry's own law, as a scalar with `cdf`. Give a label or position for each axis."""
        if len(keys) != len(self.event_shape):
            raise ValueError(
                f"entry takes a label or position for each axis of {self.event_shape}, but got "
                f"{len(keys)}"
            )
        axes = zip(keys, _display.axis_labels(self), strict=True)
        return self._entry(
            tuple(positions("entry", [key], len(axis), tuple(axis))[0] for key, axis in axes)
        )

    def _entry(self, index: tuple[Any, ...]) -> Elementwise:
        if (each := self.marginals) is None:
            raise ValueError(f"this entry of {self.name} has no closed-form law; use `sample`")
        return each._entry(index)

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        batch = np.atleast_1d(size).astype(int)
        return self.from_scores(
            np.random.default_rng(seed).standard_normal((*batch, self.n_scores))
        )

    def interval(self, prob: float = 0.95) -> tuple[Array, Array]:
        """Each entry's equal-tailed interval."""
        if self.marginals is None:
            raise NotImplementedError(f"the entries of {self.name} have no closed-form quantiles")
        return self.marginals.interval(prob)

    def describe(self, digits: int = 4) -> str:
        shown = (f"{key} {_show(value, digits)}" for key, value in self.parameters.items())
        return f"{self.name}({', '.join(shown)})"

    def to_frame(self, prob: float = 0.95) -> Any:
        """A DataFrame with each entry's mean, sd and interval (NaN where it has no closed form)."""
        return _display.frame({"": self}, prob)

    def _repr_html_(self) -> str:
        return _display.as_html(self.name, {"": self})

    def __repr__(self) -> str:
        return self.describe()

    def _events(self, x: ArrayLike) -> Array:
        """`x` as an array whose last axes are one draw."""
        array = numbers("x", x)
        ending = array.shape[max(array.ndim - len(self.event_shape), 0) :]
        if ending == self.event_shape:
            return array
        if self.size == 1:
            return array.reshape(array.shape + self.event_shape)
        raise ValueError(f"x must end in shape {self.event_shape}, but has shape {array.shape}")


def _show(value: ArrayLike, digits: int) -> str:
    text = np.array2string(
        np.asarray(value, float),
        separator=", ",
        threshold=36,
        edgeitems=2,
        formatter={"float_kind": lambda number: f"{number:.{digits}g}"},
    )
    return " ".join(text.split())
