"""Columns with unique names in text, each of one of a few types, on an index of unique rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Source:
    columns: dict[str, pd.Series]
    #: What messages call each row, and the caller's own index.
    rows: pd.Index
    index: pd.Index
    notes: list[str] = field(default_factory=list)
    #: The file's name, and what parted its cells if it is text.
    name: str | None = None
    separator: str | None = None
    #: The columns that were levels of the index.
    from_index: Collection[str] = ()


type Data = pd.DataFrame | pd.Series | Source


def as_source(data: Data) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"the data must be a pandas DataFrame, not {type(data).__name__}")
    if not len(data):
        raise ValueError("the DataFrame has no rows")
    notes, rows = list[str](), data.index
    if isinstance(rows, pd.MultiIndex) or rows.dtype.kind not in "iuM":
        rows = pd.Index([str(label) for label in rows])
    if not rows.is_unique or rows.hasnans:
        notes.append("The index has repeats or gaps, so rows are numbered by position, from 0.")
        rows = pd.RangeIndex(len(data))
    rows = rows.rename(None)
    columns = named(((str(name), typed(c.set_axis(rows))) for name, c in data.items()), notes)
    levels: dict[str, pd.Series] = {}
    for k, name in enumerate(data.index.names):
        level = data.index.get_level_values(k)
        dated = isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
        if (name is not None or dated) and str(name) not in columns:
            title = unused("time" if name is None else str(name), [*columns, *levels])
            levels[title] = typed(pd.Series(level, rows))
    return Source(columns | levels, rows, data.index, notes, from_index=list(levels))


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = f"({name})"
    return name


def named(columns: Iterable[tuple[str, pd.Series]], notes: list[str]) -> dict[str, pd.Series]:
    found: dict[str, pd.Series] = {}
    for k, (title, column) in enumerate(columns, 1):
        name = " ".join(title.split()) or f"unnamed {k}"
        if name in found:
            notes.append(f"{name!r} names two columns; the later is '{name} ({k})'.")
            name = f"{name} ({k})"
        found[unused(name, found)] = column
    return found


def typed(cells: pd.Series) -> pd.Series:
    """Floats, times, categories or text."""
    cells = cells.infer_objects()
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    if cells.dtype.kind == "M":
        return cells.dt.as_unit("us")
    if cells.dtype.kind == "f" or (cells.dtype.kind in "iu" and not (cells.abs() > 2**53).any()):
        return pd.Series(cells.to_numpy(float, na_value=np.nan), cells.index, copy=False)
    return cells.astype("str").fillna("")
