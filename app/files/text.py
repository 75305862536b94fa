"""Delimited text. Every cell stays text, and `fit` works out what it means."""

import csv
import itertools
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .layout import TOP_ROWS, Layout, header, numeric_share


def read(path: Path, layout: Layout, notes: list[str]) -> tuple[pd.DataFrame, str]:
    """The cells on the file's row numbers, and the separator."""
    above = max((layout.header_row or 0) - 1, 0)
    with path.open(encoding=layout.encoding, newline="") as file:
        top = list(itertools.islice(file, above + TOP_ROWS))[: layout.last_row]
    if any("\0" in line for line in top):
        raise ValueError("there are NUL bytes, so it is damaged, or needs --encoding utf-16")
    # What the user skips, and comments above the table, say nothing of its shape.
    comments = len(list(itertools.takewhile(lambda line: line.startswith("# "), top)))
    skipped = comments if layout.header_row is None else above
    top = ["# skipped"] * skipped + top[skipped:]
    separator = _separator(top[skipped:], layout.separator)
    rows, ends = _split(top, separator)
    width = _common_width(rows[layout.header_row or skipped :] or rows)
    names, at = header(rows, width, layout.header_row, notes)
    cells = _cells(path, layout, separator, width, ends[at])
    return cells.set_axis(names, axis=1), separator


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends, after a leading 0."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    found = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    return [row for row, _ in found], [0, *(end for _, end in found)]


def _cells(path: Path, layout: Layout, separator: str, width: int, skip: int) -> pd.DataFrame:
    odd: dict[int, list[str]] = {}
    faults: list[str] = []

    def split_again(row: Any) -> str:
        """Arrow does not see a quote after a space, and counts an empty row as too short."""
        cells = next(iter(_split([row.text.rstrip("\x1a")], separator)[0]))
        unwanted = not any(cells) or row.number > (layout.last_row or row.number)
        if unwanted or len(cells) == width:
            odd[row.number] = [""] * width if unwanted else cells
            return "skip"
        faults.append(
            f"row {row.number} has {len(cells)} cells where the others have {width}: "
            f"{row.text[:60]!r}. Mend it, or give --last-row or --header-row if it is not data"
        )
        return "error"

    names = [str(k) for k in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.input_stream(path, compression=None),
            pyarrow.csv.ReadOptions(
                use_threads=False, skip_rows=skip, column_names=names, encoding=layout.encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=split_again,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(faults[0] if faults else error) from None
    rows = pd.RangeIndex(skip + 1, skip + 1 + len(table) + len(odd))
    cells = table.to_pandas().set_axis(rows.difference(list(odd)))
    if mended := {row: found for row, found in odd.items() if any(found)}:
        more = pd.DataFrame.from_dict(mended, "index", "str", names)
        cells = pd.concat([cells, more]).sort_index()
    return cells


def _separator(lines: list[str], given: str | None) -> str:
    """The one that splits the most rows, the header among them, into equally many cells."""
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(given) != 1 or not given.isascii():
            raise ValueError(f"--separator must be one character or 'tab', but is {given!r}")
        return given

    def regular_rows(separator: str) -> int:
        rows = _split(lines, separator)[0]
        width = _common_width(rows)
        full = [row for row in rows if len(row) == width]
        named = width > 1 and (len(rows[0]) > 1 or numeric_share(full[0]) <= 0.5)
        return len(full) if named else 0

    best = max("\t;|,", key=regular_rows)
    # Failing that there is one column, in which a comma can only be part of a value.
    return best if regular_rows(best) else "," if "," in lines[0] else "\t"


def _common_width(rows: list[list[str]]) -> int:
    if not (widths := Counter(len(row) for row in rows if any(row))):
        raise ValueError("the file is empty, or ends above --header-row")
    return max(widths, key=lambda width: (widths[width], width))
