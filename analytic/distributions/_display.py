"""Laws as tables and as ArviZ trees. pandas and xarray load only when one is asked for."""

import html
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

#: Jupyter shows this many rows.
MOST_ROWS = 30


def frame(laws: Mapping[str, Any], prob: float) -> Any:
    import pandas as pd

    tables = []
    for name, law in laws.items():
        try:
            low, high = law.interval(prob)
        except NotImplementedError:
            low = high = np.full(law.event_shape, np.nan)
        columns = {"mean": law.mean, "sd": law.sd, "low": low, "high": high}
        axes = [[str(label) for label in axis] for axis in axis_labels(law)]
        entries = pd.MultiIndex.from_product(axes).map(", ".join) if axes else [""]
        index = [f"{name}[{entry}]" if name and entry else name or entry for entry in entries]
        tables.append(pd.DataFrame({key: np.ravel(v) for key, v in columns.items()}, index))
    return pd.concat(tables)


def axis_labels(law: Any) -> list[list[Any]]:
    """A law's labels name the entries of a vector, or both sides of a square matrix."""
    if law.labels_by_axis:
        axes = zip(law.labels_by_axis, law.event_shape, strict=True)
        return [list(labels or range(size)) for labels, size in axes]
    labelled = law.labels and set(law.event_shape) == {len(law.labels)}
    return [list(law.labels if labelled else range(size)) for size in law.event_shape]


def as_html(heading: str, laws: Mapping[str, Any]) -> str:
    table = frame(laws, 0.95).rename(columns={"low": "2.5%", "high": "97.5%"})
    shown = table.to_html(max_rows=MOST_ROWS, float_format="{:.5g}".format, na_rep="–", border=0)
    return f"<p>{html.escape(heading)}</p>{shown}"


def datatree(draws: Mapping[str, np.ndarray], laws: Mapping[str, Any], model: Any) -> Any:
    """`draws` are (chain, draw, ...). A PyMC model lends the names of its dimensions."""
    import pandas as pd
    import xarray as xr

    arrays = {}
    for name, array in draws.items():
        law, shape = laws.get(name), array.shape[2:]
        own = axis_labels(law) if law and law.event_shape == shape else [[*range(n)] for n in shape]
        dims = () if model is None else model.named_vars_to_dims.get(name, ())
        coords = {"chain": [*range(array.shape[0])], "draw": [*range(array.shape[1])]}
        for k, (labels, dim) in enumerate(zip_longest(own, dims)):
            found = list(model.coords.get(dim) or labels) if dim else labels
            if law and law.labels and set(labels) == set(found) and labels != found:
                raise ValueError(f"model has {name} in the order {found}, not {labels}")
            coords[dim if dim and dim not in coords else f"{name}_dim_{k}"] = found
        indexes = [pd.Index(v, name=dim, tupleize_cols=False) for dim, v in coords.items()]
        arrays[name] = xr.DataArray(array, indexes)
    return xr.DataTree.from_dict({"posterior": xr.Dataset(arrays)})
