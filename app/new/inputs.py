"""An example's inputs for a project: long arrays go to CSV files, and a few rows are new."""

from typing import Any

import numpy as np
import pandas as pd

from ..topics.source import literal
from ..topics.topic import Inputs

#: An array that takes more characters than this goes to a file.
MOST_INLINE = 80


class DataFolder:
    def __init__(self, coords: dict[str, list[Any]]) -> None:
        self.files: dict[str, str] = {}
        self.labels = next(
            (coords[d] for d in ("feature", "category", "series") if d in coords), []
        )

    def write(self, name: str, value: Any) -> str | None:
        """The expression that reads it back, or None if it is short enough to stand in the code."""
        if (
            not isinstance(value, np.ndarray)
            or value.ndim > 2
            or len(literal(value)) <= MOST_INLINE
        ):
            return None
        table = pd.DataFrame({name: value} if value.ndim == 1 else value)
        if value.ndim == 2 and len(self.labels) == value.shape[1]:
            table.columns = self.labels
        self.files[f"data/{name}.csv"] = table.to_csv(
            index=False, lineterminator="\n", na_rep="NaN"
        )
        column = f'["{name}"]' if value.ndim == 1 else ""
        return f'read("{name}.csv"){column}.to_numpy()'


def new_rows(model: Any, rest: Inputs) -> Inputs:
    """Three rows for `pm.set_data`: the example's own new ones, or else its last."""
    dim = "new" if "new" in model.dim_lengths else "observation"
    return {
        data.name: rest.get(f"{data.name}_new", data.get_value())[-3:]
        for data in model.data_vars
        if model.named_vars_to_dims.get(data.name, [None])[0] == dim
    }
