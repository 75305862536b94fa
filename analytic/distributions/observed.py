"""A fingerprint of the data that an evidence is for. Evidences of different data do not compare."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

#: This many values are kept whole. The rest count through a sum, which costs next to nothing.
HEAD = 1024
#: The sum leaves out the signs, so that −0.0 counts as 0.0. They are counted apart.
MODULUS = 2**63


@dataclass(frozen=True)
class Observed:
    count: int
    #: The first values, in order.
    head: bytes = field(repr=False)
    #: The sum of the bit patterns of all the values.
    checksum: int
    #: Whether the evidence is a probability of whole numbers, and not a density.
    discrete: bool = False

    @classmethod
    def of(cls, values: ArrayLike, discrete: bool = False) -> Observed:
        """The values row by row. A NaN is a reading that was not taken."""
        rows = np.atleast_1d(np.asarray(values, float))
        if np.isnan(least := rows.min(initial=0)):
            rows = rows[~np.isnan(rows)]
        head = (rows[:HEAD].ravel()[:HEAD] + 0.0).tobytes()
        signs = 0 if least == 0 else int(np.count_nonzero(rows < 0))
        checksum = int(rows.view(np.uint64).sum()) + signs
        return cls(rows.size, head, checksum % MODULUS, discrete)

    def then(self, later: Observed) -> Observed:
        """As if both batches had come at once."""
        head, checksum = (self.head + later.head)[: 8 * HEAD], self.checksum + later.checksum
        return Observed(self.count + later.count, head, checksum % MODULUS, self.discrete)


def observes[F: Callable[..., Any]](
    data: str | Callable[..., ArrayLike], discrete: bool = False
) -> Callable[[F], F]:
    """Make a `posterior` function, or an `update` method, record the data on its result.

    `data` is their keyword, or a function of some of the keywords that gives them.
    """
    names = [] if isinstance(data, str) else list(inspect.signature(data).parameters)

    def read(given: dict[str, Any]) -> Observed:
        some = {name: given[name] for name in names if name in given}
        return Observed.of(given[data] if isinstance(data, str) else data(**some), discrete)

    def decorate(function: F) -> F:
        @wraps(function)
        def recording(*earlier: Any, **keywords: Any) -> Any:
            found = function(*earlier, **keywords)
            if not earlier:
                found.observed = read(keywords)
            elif earlier[0].observed:
                found.observed = earlier[0].observed.then(read(keywords))
            return found

        return cast(F, recording)

    return decorate


def censored_readings(y: ArrayLike, censored: ArrayLike = False) -> ArrayLike:
    """A lower bound is other data than a reading of the same size."""
    values = np.ravel(y)
    return np.where(np.ravel(censored), -1 - values, values) if np.any(censored) else values
