"""Where the table is among a file's rows."""

import re
import statistics
from dataclasses import dataclass

#: The header and the separator are looked for in this many rows.
TOP_ROWS = 200
_NUMERIC = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|[\d/.: -]+", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """What the user said, which outranks any guess. None is left to be found."""

    separator: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    header_row: int | None = None
    last_row: int | None = None


def numeric_share(row: list[str]) -> float:
    return statistics.fmean([bool(_NUMERIC.fullmatch(cell)) for cell in row if cell] or [0])


def header(
    rows: list[list[str]], width: int, given: int | None, notes: list[str]
) -> tuple[list[str], int]:
    """A name for each of `width` columns, and the number of the row that they came from."""
    if given == 0:
        return [f"column{k + 1}" for k in range(width)], 0
    at = given or _header_row(rows, width)
    if not (body := [row for row in rows[at:] if any(row)]):
        raise ValueError(f"there are no rows below the header, in row {at}")
    names = rows[at - 1]
    if any(names[width:]) or any(any(row[len(names) : width]) for row in body):
        raise ValueError(
            f"the header in row {at} has {len(names)} names, but most rows have {width} cells. Add "
            "any name that is missing, such as one for row labels, or check --separator and "
            "--header-row"
        )
    if not given and any(map(any, rows[: at - 1])):
        notes.append(f"Row {at} is the header; the text above it is skipped.")
    return (names + [""] * width)[:width], at


def _header_row(rows: list[list[str]], width: int) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    usual = statistics.median([count for count in filled if count] or [0])
    for k, row in enumerate(rows):
        # Beside an unnamed index, the only other column's name is alone in its row.
        enough = filled[k] > usual / 2 or (usual == 2 and filled[k] == 1 and not row[0])
        if not enough or len(row) < min(width, usual) or row[0].startswith("# "):
            continue
        if k and filled[k - 1] == len(rows[k - 1]) == width - 1 > 0 and numeric_share(row):
            return k  # the row above is a header that lacks a name, and not a title
        if numeric_share(row) > 0.5:
            raise ValueError(
                f"row {k + 1} looks like data, not column names. Give --header-row {k + 1} if it "
                "does name the columns, or --header-row 0 if no row does"
            )
        return k + 1
    raise ValueError("no row looks like a header; give --header-row")
