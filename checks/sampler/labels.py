"""A model's coords may be anything hashable. Samplers, netCDF and ArviZ take far less."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pymc as pm
import xarray as xr


def numbered(model: pm.Model) -> pm.Model:
    """The same variables, with 0, 1, 2, ... for labels. `copy` would clone the variables too."""
    view = object.__new__(type(model))
    coords = {dim: labels and tuple(range(len(labels))) for dim, labels in model.coords.items()}
    vars(view).update(vars(model), _coords=coords)
    return view


def put_labels(trace: xr.DataTree, model: pm.Model) -> None:
    coords = {dim: _storable(labels) for dim, labels in model.coords.items() if labels}
    for group in trace.children.values():
        fitting = {
            dim: index for dim, index in coords.items() if group.sizes.get(dim) == len(index)
        }
        group.dataset = group.to_dataset().assign_coords(fitting)


def _storable(labels: Sequence[Any]) -> Any:
    """Numbers and times without a zone stay as they are. The rest become text."""
    array = pd.Index(labels, tupleize_cols=False).to_numpy()
    return array if array.dtype.kind in "biufmM" else pd.Index(map(_text, labels), dtype=object)


def _text(label: Any) -> str:
    return ", ".join(map(_text, label)) if isinstance(label, tuple) else str(label)
