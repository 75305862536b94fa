"""Excel workbooks. Cells keep their types, and hold what the sheet shows."""

import re
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries

from ..fit.cells import UNCALCULATED
from .layout import TOP_ROWS, Layout, header

#: A number format whose % is neither quoted nor escaped, and so shows 0.12 as 12%.
_PERCENT = re.compile(r'([^"\\%]|"[^"]*"|\\.)*%')


def read(path: Path, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The cells on the sheet's row numbers."""
    with warnings.catch_warnings(action="ignore"), _open(path, values=False) as book:
        sheet = _chosen(book, layout.sheet, notes)
        rows = _rows(sheet)
        with sheet._get_source() as xml:  # a read-only sheet does not list its merged cells
            merged = re.findall(rb'mergeCell ref="([A-Z\d:]+)"', xml.read())
        if any(cell.data_type == "f" for row in rows for cell in row):
            with _open(path, values=True) as saved:
                _put_results(rows, _rows(saved[sheet.title]))
        percent = pd.DataFrame([[_is_percent(cell) for cell in row] for row in rows], dtype=float)
    values = [[None if cell.data_type == "e" else cell.value for cell in row] for row in rows]
    grid = pd.DataFrame(values, dtype=object)
    for left, first, _, last in (range_boundaries(span.decode()) for span in merged):
        if first < last and first <= len(grid) and left <= grid.shape[1]:
            for each in (grid, percent):
                each.iloc[first:last, left - 1] = each.iat[first - 1, left - 1]
    top = grid.head(TOP_ROWS + (layout.header_row or 0)).fillna("").map(lambda c: str(c).strip())
    if not top.to_numpy().any():
        raise ValueError(f"the sheet {sheet.title!r} is empty; --sheet chooses another")
    names, at = header(top.to_numpy().tolist(), grid.shape[1], layout.header_row, notes)
    body, percent = grid.iloc[at : layout.last_row], percent.iloc[at : layout.last_row]
    for k in percent.columns[percent.mean() >= 0.5]:
        numbers = body.loc[percent[k].notna(), k]
        body.loc[numbers.index, k] = numbers.map(lambda share: float(f"{100 * share:.15g}"))
        notes.append(f"{names[k]!r} is read in units of %.")
    return body.set_axis(body.index + 1).set_axis(names, axis=1)


def _open(path: Path, values: bool) -> Any:
    return closing(openpyxl.load_workbook(path, read_only=True, data_only=values))


def _rows(sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows = list(sheet.rows)
    width = max(map(len, rows), default=0)
    return [[*row, *[EMPTY_CELL] * (width - len(row))] for row in rows]


def _chosen(book: Any, wanted: str | None, notes: list[str]) -> Any:
    names = [sheet.title for sheet in book.worksheets]
    if wanted is None:
        first = min(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        if len(names) > 1:
            notes.append(f"Read {first.title!r} of the sheets {names}; --sheet chooses another.")
        return first
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return book[name]
    raise ValueError(f"there is no sheet {wanted!r}; --sheet may be one of {names}")


def _put_results(rows: list[list[Any]], saved: list[list[Any]]) -> None:
    """A program that cannot calculate saves no result for a formula, or 0 for every one."""
    at = [(i, j) for i, row in enumerate(rows) for j, c in enumerate(row) if c.data_type == "f"]
    all_zero = all(saved[i][j].value == 0 for i, j in at)
    for i, j in at:
        cell = rows[i][j] = saved[i][j]
        if all_zero or (cell.value is None and cell.data_type == "n"):
            cell._value, cell.data_type = UNCALCULATED, "s"


def _is_percent(cell: Any) -> bool | None:
    """None for a cell that is not a number."""
    if cell.data_type != "n" or cell.value is None:
        return None
    return bool(_PERCENT.match(cell.number_format))
