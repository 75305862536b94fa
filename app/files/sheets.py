"""Find the table in a file. Cells stay as they were saved, and rows keep the file's numbers."""

import csv
import itertools
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..fit import source

MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_CELLS = 2e9, 5e7, 1e8
#: The header and the separator are looked for in this many rows.
TOP_ROWS = 200
_NUMERIC = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|[\d/.: -]+", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """What the user said about where the table is. None is left to be found."""

    separator: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    header_row: int | None = None
    last_row: int | None = None


@dataclass
class Sheet:
    header: list[str]
    #: Text, or numbers and dates where the format has them. All share one index of row numbers.
    columns: list[pd.Series]
    notes: list[str]
    separator: str | None = None


_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def read(path: Path, layout: Layout, may_sum_up: bool = True) -> source.Source:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".xlsb", ".json", ".gz", ".zip"):
        raise ValueError(f"{suffix} files are not read; save {path} as CSV, .xlsx or Parquet")
    workbook = suffix in (".xlsx", ".xlsm")
    if path.stat().st_size > (most := MAX_WORKBOOK_BYTES if workbook else MAX_BYTES):
        raise ValueError(f"{path} is larger than the limit of {most / 1e6:,.0f} MB for its format")
    reader = _workbook if workbook else _parquet if suffix in (".parquet", ".pq") else _text
    try:
        sheet = reader(path, layout)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {layout.encoding.removesuffix('-sig')} text; name its encoding, such "
            "as --encoding cp1252 or --encoding utf-16"
        ) from None
    except (ValueError, LookupError, csv.Error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise ValueError(f"{path}: {error}") from None
    if layout.last_row is not None:
        sheet.columns = [column.loc[: layout.last_row] for column in sheet.columns]
    filled = [
        (column.str.strip() != "" if column.dtype == "str" else column.notna()).to_numpy()
        for column in sheet.columns
    ]
    if not np.any(keep := np.any(filled, axis=0)):
        raise ValueError(f"{path} has no rows of data")
    titled = [
        (title.strip() or f"unnamed {k + 1}", column if keep.all() else column[keep])
        for k, (title, column) in enumerate(zip(sheet.header, sheet.columns, strict=True))
        if title.strip() or filled[k].any()
    ]
    if len(titled) == 1 and (gaps := int((~keep[: np.flatnonzero(keep)[-1]]).sum())):
        sheet.notes.append(f"Skipped {gaps:,} empty rows; in a series, give them as NA.")
    if may_sum_up and layout.last_row is None:
        _refuse_totals(path, [column for _, column in titled])
    rows = titled[0][1].index
    columns = source.named(titled, sheet.notes)
    return source.Source(columns, rows, rows, sheet.notes, path.name, sheet.separator)


def _refuse_totals(path: Path, columns: list[pd.Series]) -> None:
    for column in columns:
        for row, cell in column.tail(3).items():
            if _SUMMARY.fullmatch(str(cell).strip()) and (column == cell).sum() == 1:
                raise ValueError(
                    f"row {row} of {path} says {cell.strip()!r}, so it may sum up the others. "
                    f"Give --last-row {row - 1} to leave it out, or --last-row "
                    f"{column.index[-1]} to keep it"
                )


def _text(path: Path, layout: Layout) -> Sheet:
    with path.open(encoding=layout.encoding, newline="") as file:
        top = list(itertools.islice(file, TOP_ROWS + (layout.header_row or 0)))
    if any("\0" in line for line in top):
        raise UnicodeError
    separator = _separator(top, layout.separator)
    reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    width = _common_width(rows[layout.header_row or 0 : layout.last_row] or rows)
    header, above, notes = _header(rows, width, layout.header_row)
    if not any(map(any, rows[above:])):
        raise ValueError("there are no rows below the header")
    if any(header[width:]):
        raise ValueError(
            f"row {above} names {len(header)} columns, but most rows have {width} cells; "
            "check --separator and --header-row"
        )
    skipped: list[int] = []
    faults: list[str] = []

    def ragged(row: Any) -> str:
        beyond = layout.last_row is not None and row.number > layout.last_row
        if beyond or not row.text.strip(f'{separator} \t"\x1a'):
            skipped.append(row.number)
            return "skip"
        faults.append(
            f"row {row.number} has {row.actual_columns} cells where the others have {width}: "
            f"{row.text[:60]!r}. Mend it, or give --last-row or --header-row if it is not data"
        )
        return "error"

    names, skip = [str(k) for k in range(width)], ends[above]
    try:
        cells = pyarrow.csv.read_csv(
            pa.input_stream(path, compression=None),
            pyarrow.csv.ReadOptions(
                use_threads=False, skip_rows=skip, column_names=names, encoding=layout.encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(faults[0] if faults else error) from None
    index = pd.RangeIndex(skip + 1, skip + 1 + len(cells) + len(skipped)).difference(skipped)
    columns = [pd.Series(pd.array(column, dtype="str"), index) for column in cells.columns]
    return Sheet((header + [""] * width)[:width], columns, notes, separator)


def _separator(lines: list[str], given: str | None) -> str:
    """The one that splits the most rows, the header among them, into equally many cells."""
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(given) != 1 or not given.isascii():
            raise ValueError(f"--separator must be one character or 'tab', but is {given!r}")
        return given

    def regular_rows(separator: str) -> int:
        rows = list(csv.reader(lines, delimiter=separator))
        width = _common_width(rows)
        full = [row for row in rows if len(row) == width]
        named = width > 1 and (len(full[0]) == len(rows[0]) or not _is_data(full[0]))
        return len(full) if named else 0

    best = max("\t;|,", key=regular_rows)
    if regular_rows(best):
        return best
    # One column, in which a comma can only be part of a value.
    return "," if "," in "".join(lines[:1]) else "\t"


def _common_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    if not widths:
        raise ValueError("the file is empty")
    return max(widths, key=lambda width: (widths[width], width))


def _is_data(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells) > len(cells)


def _header(
    rows: list[list[str]], width: int, given: int | None
) -> tuple[list[str], int, list[str]]:
    """The column names, the number of their row, and a note on any title above them."""
    if given is not None:
        if given > len(rows):
            raise ValueError(f"--header-row is {given}, but there are only {len(rows)} rows")
        return (rows[given - 1] if given else [f"column{k + 1}" for k in range(width)]), given, []
    filled = [sum(map(bool, row)) for row in rows]
    usual = np.median([count for count in filled if count] or [0])
    for k, row in enumerate(rows):
        # Beside an unnamed index, the only other column's name is alone in its row.
        enough = filled[k] > usual / 2 or (usual == 2 and filled[k] == 1 and not row[0])
        if not enough or len(row) < min(width, usual) or row[0].startswith("# "):
            continue
        if _is_data(row):
            raise ValueError(
                f"row {k + 1} looks like data, not column names. Give --header-row {k + 1} if it "
                "does name the columns, or --header-row 0 if no row does"
            )
        titled = any(filled[:k])
        return row, k + 1, [f"Row {k + 1} is the header; the text above it is skipped."] * titled
    raise ValueError("no row looks like a header; give --header-row")


def _workbook(path: Path, layout: Layout) -> Sheet:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        names = book.sheet_names
        wanted = (layout.sheet or names[0]).strip().casefold()
        name = next((name for name in names if name.strip().casefold() == wanted), None)
        if name is None:
            raise ValueError(f"there is no sheet {layout.sheet!r}; --sheet may be one of {names}")
        grid = pd.read_excel(
            book, name, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    if grid.empty:
        raise ValueError(f"the sheet {name!r} is empty; --sheet may be one of {names}")
    top = _as_text(grid.head(TOP_ROWS + (layout.header_row or 0))).map(str.strip).to_numpy()
    header, above, notes = _header(top.tolist(), grid.shape[1], layout.header_row)
    if len(names) > 1 and layout.sheet is None:
        notes.append(f"Read the first of the sheets {names}; --sheet chooses another.")
    body = grid.set_axis(grid.index + 1).loc[above + 1 : layout.last_row]
    return Sheet(header, [_typed(body[key].infer_objects()) for key in body], notes)


def _parquet(path: Path, _: Layout) -> Sheet:
    size = pyarrow.parquet.read_metadata(path)
    if size.num_rows * size.num_columns > MAX_CELLS:
        raise ValueError(f"there are more than the limit of {MAX_CELLS:,.0f} cells")
    frame = pd.read_parquet(path)
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Sheet([str(name) for name in frame], [_typed(cells) for _, cells in frame.items()], [])


def _typed(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    if cells.dtype.kind in "iu" and (cells.abs() > 2**53).any():
        return _as_text(cells)  # as floats, long codes would run together
    return cells.astype(float) if cells.dtype.kind in "fiu" else _as_text(cells)


def _as_text(cells: Any) -> Any:
    return cells.astype(object).map(str).mask(cells.isna(), "").astype("str")
