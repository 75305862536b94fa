"""A file's table, with its cells as they were saved and its rows under the file's numbers."""

import csv
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..fit.source import Source, as_source
from . import text
from .layout import Layout

MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_CELLS = 2e9, 5e7, 1e8
_DAMAGED = (ValueError, LookupError, SyntaxError, csv.Error, zipfile.BadZipFile, pa.ArrowException)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def read(path: Path, layout: Layout, may_sum_up: bool = True) -> Source:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".xlsb", ".json", ".gz", ".zip"):
        raise ValueError(f"{suffix} files are not read; save {path} as CSV, .xlsx or Parquet")
    excel, parquet = suffix in (".xlsx", ".xlsm"), suffix in (".parquet", ".pq")
    if path.stat().st_size > (most := MAX_WORKBOOK_BYTES if excel else MAX_BYTES):
        raise ValueError(f"{path} is larger than the limit of {most / 1e6:,.0f} MB for its format")
    notes, separator = list[str](), None
    try:
        if excel:
            from . import workbook

            frame = workbook.read(path, layout, notes)
        elif parquet:
            frame = _parquet(path)
        else:
            frame, separator = text.read(path, layout, notes)
        frame = _without_blanks(frame.loc[: layout.last_row], notes)
        if may_sum_up and layout.last_row is None:
            _refuse_totals(frame)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {layout.encoding.removesuffix('-sig')} text; name its encoding, such "
            "as --encoding cp1252 or --encoding utf-16"
        ) from None
    except _DAMAGED as error:
        raise ValueError(f"{path}: {error}") from None
    source = as_source(frame, notes)
    return replace(source, name=path.name, separator=separator, text_is_meant=parquet)


def _parquet(path: Path) -> pd.DataFrame:
    size = pyarrow.parquet.read_metadata(path)
    if size.num_rows * size.num_columns > MAX_CELLS:
        raise ValueError(f"there are more than the limit of {MAX_CELLS:,.0f} cells")
    frame = pd.read_parquet(path)
    # Arrow restores only categories that are text.
    for column in (pyarrow.parquet.read_schema(path).pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical":
            names = [name for name in frame if str(name) == column["name"]]
            frame = frame.astype(dict.fromkeys(names, "category"))
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.reset_index(allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _without_blanks(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Without empty rows, or columns that have neither a name nor a value."""
    filled = np.array([_filled(column) for _, column in frame.items()], ndmin=2)
    if not (rows := filled.any(axis=0)).any():
        raise ValueError("there are no rows of data")
    frame = frame.loc[:, filled.any(axis=1) | (frame.columns != "")]
    if frame.shape[1] == 1 and (gaps := int((~rows[: np.flatnonzero(rows)[-1]]).sum())):
        notes.append(f"Skipped {gaps:,} empty rows; in a series, give them as NA.")
    return frame if rows.all() else frame[rows]


def _filled(column: pd.Series) -> pd.Series:
    if column.dtype == object or column.dtype == "str":
        return column.notna() & (column.astype("str").str.strip() != "")
    return column.notna()


def _refuse_totals(frame: pd.DataFrame) -> None:
    for _, column in frame.items():
        for row, cell in column.tail(3).items():
            if _SUMMARY.fullmatch(str(cell).strip()) and (column == cell).sum() == 1:
                raise ValueError(
                    f"row {row} says {cell.strip()!r}, so it may sum up the others. Give "
                    f"--last-row {row - 1} to leave it out, or --last-row {frame.index[-1]} to "
                    "keep it"
                )
