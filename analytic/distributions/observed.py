"""A checksum of the data that an evidence is for. Evidences of different data do not compare."""

import inspect
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Observed:
    count: int
    checksum: int
    #: Whether the evidence is a probability of whole numbers, and not a density.
    discrete: bool = False

    @classmethod
    def of(cls, values: ArrayLike, discrete: bool = False) -> "Observed":
        """The values in order, row by row. A NaN is a reading that was not taken."""
        rows, count, checksum = np.atleast_1d(np.asarray(values, float)), 0, 0
        step = 1 + 32_768 * len(rows) // max(rows.size, 1)
        for start in range(0, len(rows), step):
            block = np.add(rows[start : start + step], 0.0, order="C")  # −0.0 becomes 0.0
            if np.count_nonzero(gaps := np.isnan(block)):
                block = block[~gaps]
            count, checksum = count + block.size, zlib.crc32(block.data, checksum)
        return cls(count, checksum, discrete)

    def then(self, later: "Observed") -> "Observed":
        """As if both batches had come at once. A CRC is linear in its start and in its bytes."""
        zeros = bytes(8 * later.count)
        checksum = later.checksum ^ zlib.crc32(zeros, self.checksum) ^ zlib.crc32(zeros)
        return Observed(self.count + later.count, checksum, self.discrete)


def observes[F: Callable[..., Any]](
    data: str | Callable[..., ArrayLike], discrete: bool = False
) -> Callable[[F], F]:
    """Make a `posterior` function, or an `update` method, record the data on its result.

    `data` is their keyword, or a function of some of the keywords that gives them.
    """
    names = [data] if isinstance(data, str) else list(inspect.signature(data).parameters)

    def read(keywords: Mapping[str, Any]) -> ArrayLike:
        given = {name: keywords[name] for name in names if name in keywords}
        return given[data] if isinstance(data, str) else data(**given)

    def decorate(function: F) -> F:
        @wraps(function)
        def recording(*earlier: Any, **keywords: Any) -> Any:
            found, batch = function(*earlier, **keywords), Observed.of(read(keywords), discrete)
            before = earlier[0].observed if earlier else None
            found.observed = before and before.then(batch) if earlier else batch
            return found

        return cast(F, recording)

    return decorate
