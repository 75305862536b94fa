"""A DataFrame as columns with unique names in text, on an index of unique rows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Source:
    columns: dict[str, pd.Series]
    #: What messages call each row, and the caller's own index.
    rows: pd.Index
    index: pd.Index
    #: The columns that were levels of that index.
    from_index: list[str]
    notes: list[str]
    #: The file's name, and what parted its cells if it is text.
    name: str | None = None
    separator: str | None = None
    #: Whether a column of digits could have been stored as numbers, and so is text on purpose.
    text_is_meant: bool = True


type Data = pd.DataFrame | pd.Series | Source


def as_source(data: Data, notes: Collection[str] = ()) -> Source:
    if isinstance(data, Source):
        return data
    data = data.to_frame() if isinstance(data, pd.Series) else data
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"the data must be a pandas DataFrame, not {type(data).__name__}")
    if not len(data):
        raise ValueError("the DataFrame has no rows")
    notes, rows, columns = list(notes), data.index, dict[str, pd.Series]()
    if isinstance(rows, pd.MultiIndex) or rows.dtype.kind not in "iuM":
        rows = pd.Index([str(label) for label in rows])
    if not rows.is_unique or rows.hasnans:
        notes.append("The index has repeats or gaps, so rows are numbered by position, from 0.")
        rows = pd.RangeIndex(len(data))
    rows = rows.rename(None)
    for k, (title, column) in enumerate(data.items(), 1):
        name = " ".join(str(title).split()) or f"unnamed {k}"
        if name in columns:
            notes.append(f"{name!r} names two columns; the later is '{name} ({k})'.")
            name = f"{name} ({k})"
        name = unused(name, columns)
        columns[name] = _typed(column.set_axis(rows).rename(name))
    own = len(columns)
    for k, title in enumerate(data.index.names):
        level, name = data.index.get_level_values(k), "time" if title is None else str(title)
        dated = level.inferred_type in ("datetime64", "datetime", "date", "period")
        if (title is not None or dated) and name not in columns:
            columns[name] = _typed(pd.Series(level, rows, name=name))
    return Source(columns, rows, data.index, list(columns)[own:], notes)


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = f"({name})"
    return name


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers, times, durations, categories or text. Cells of mixed types stay as they are."""
    match pd.api.types.infer_dtype(cells):
        case "period":
            return cells.infer_objects().dt.to_timestamp().dt.as_unit("us")
        case "datetime64" | "datetime" | "date":
            if cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype):
                cells = cells.astype(object).infer_objects()
            return pd.to_datetime(cells, utc=cells.dtype == object).dt.as_unit("us")
        case "timedelta64" | "timedelta":
            return cells.astype("m8[us]")
        case "integer":  # not floats, in which long codes would run together
            return cells.convert_dtypes() if cells.dtype == object else cells
        case "floating" | "mixed-integer-float" | "decimal":
            return pd.Series(
                cells.to_numpy(float, na_value=np.nan), cells.index, name=cells.name, copy=False
            )
        case "categorical" | "mixed" | "mixed-integer":
            return cells
    return cells.astype("str").fillna("")
