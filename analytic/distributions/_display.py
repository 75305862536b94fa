"""Laws as tables and as ArviZ trees. pandas and xarray load only when one is asked for."""

import html
from collections.abc import Mapping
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
    labelled = law.labels and set(law.event_shape) == {len(law.labels)}
    return [list(law.labels if labelled else range(size)) for size in law.event_shape]


def as_html(heading: str, laws: Mapping[str, Any]) -> str:
    table = frame(laws, 0.95).rename(columns={"low": "2.5%", "high": "97.5%"})
    shown = table.to_html(max_rows=MOST_ROWS, float_format="{:.5g}".format, na_rep="–", border=0)
    return f"<p>{html.escape(heading)}</p>{shown}"


def datatree(draws: Mapping[str, np.ndarray], laws: Mapping[str, Any], model: Any) -> Any:
    """`draws` are (chain, draw, ...). A PyMC model lends the names of its dimensions."""
    import xarray as xr

    arrays = {}
    for name, array in draws.items():
        coords = {f"{name}_dim_{k}": labels for k, labels in enumerate(axis_labels(laws[name]))}
        dims = () if model is None else model.named_vars_to_dims.get(name, ())
        if dims and all(model.coords.get(dim) for dim in dims):
            own, coords = list(coords.values()), {dim: list(model.coords[dim]) for dim in dims}
            for labels, found in zip(own, coords.values(), strict=False):
                if set(labels) == set(found) and labels != found and laws[name].labels:
                    raise ValueError(f"model has {name} in the order {found}, not {labels}")
        coords = {"chain": [*range(array.shape[0])], "draw": [*range(array.shape[1])]} | coords
        arrays[name] = xr.DataArray(array.reshape([len(c) for c in coords.values()]), coords)
    return xr.DataTree.from_dict({"posterior": xr.Dataset(arrays)})
