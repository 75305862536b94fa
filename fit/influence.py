"""Says when a prior moves an answer. The twins share the prior, so they cannot notice."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..reports.fit_text import number

#: A move is reported beyond this many posterior sds.
MOVE = 0.5
MOST_NOTES = 10
TABLE = "estimates that the prior moves"


def report(
    summary: pd.DataFrame,
    without: ArrayLike,
    notes: list[str],
    tables: dict[str, pd.DataFrame],
    otherwise: str = "the data alone give",
) -> None:
    """Adds a note for each row of `summary` whose mean is far from its value `without` the prior.

    `without` is in the order of the rows, with NaN where there is nothing to compare. Where the
    data alone give no answer, pass that of another prior, and say which in `otherwise`. The notes
    name the largest moves; if there are more, a table holds them all.
    """
    both = pd.DataFrame({"with": summary["mean"], "without": np.asarray(without, float)})
    both["sds"] = (both["with"] - both["without"]).abs() / summary["sd"]
    moved = both[np.isfinite(both.sds) & (both.sds > MOVE)]
    moved = moved.sort_values("sds", ascending=False, kind="stable")
    for name, (mean, other, sds) in moved.iloc[:MOST_NOTES].iterrows():
        gap = abs(mean - other)
        notes.append(
            f"The prior moves {name!r} by {number(round(sds, 1))} sd, to {number(mean, gap)}: "
            f"{otherwise} {number(other, gap)}."
        )
    if len(moved) > MOST_NOTES:
        notes.append(f"The prior moves {len(moved):,} estimates in all; a table lists them.")
        tables[TABLE] = moved
