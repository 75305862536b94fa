"""A column as numbers or dates. A typed cell is trusted; where text has two meanings, ask."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from .caller import current, option

MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n")
#: These may be real categories, so they are missing only among numbers and dates.
BLANKS = ("-", "--", "–", "—", "?", ".", "none")
#: Stands in a workbook's cell for a formula that has no saved result.
UNCALCULATED = "=(uncalculated)"

_GROUPING = "[ '’\u00a0\u202f\u2009]"
_UNIT = r"[$€£¥₹%]"
_WITH_UNIT = r"[<>~]?\s*[-+(]?\d[\d.,]*(\s*[^\d\s.,+-]\D{0,9})|[A-Z]{3} [-\d.,]+|[<>~(].?[\d.,]+.?"
_NUMBERS = (int, float, np.number, Decimal)
_DATE_NAME = re.compile("date|month|period", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"([ T,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}(-\d\d|[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_CLOCK}|[- ]?[Qq][1-4])"
_DAY_MONTH = r"(\d\d?)[-/.](\d\d?)[-/.]"
_YEAR_LAST = rf"{_DAY_MONTH}(\d{{4}}|\d\d){_CLOCK}"
_IN_WORDS = (
    rf"(\w+, )?(\d{{1,2}}[- .]+{_MONTH}[- .,]+(\d{{4}}|\d\d)"
    rf"|{_MONTH}[- .]+(\d{{1,2}}(st|nd|rd|th)?,? )?\d{{4}}){_CLOCK}"
)
_DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}"


@dataclass(frozen=True)
class Spelling:
    """`decimal` and `date_order` are the user's word; `likely_decimal` only settles 1.234."""

    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    keep_case: bool = False
    likely_decimal: str | None = None
    #: Whether the file is of a kind in which a point often separates thousands.
    continental: bool = False
    text_is_meant: bool = False

    @property
    def point_is_decimal(self) -> bool:
        settled = self.decimal or self.likely_decimal
        return settled == "." if settled else not self.continental


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def tidy(cells: pd.Series) -> pd.Series:
    """Without the spaces, and the quotes after a space, that surround a cell."""
    text = cells.str.strip()
    if text.str.startswith('"').any():
        text = text.str.replace(r'^"\s*(.*?)\s*"$', r"\1", regex=True)
    return text


def present(cells: pd.Series, markers: tuple[str, ...]) -> pd.Series:
    """The text of the cells that have a value."""
    text = tidy(cells.astype("str").fillna(""))
    if (unknown := text == UNCALCULATED).any():
        raise ValueError(
            f"{cells.name!r} has a formula with no saved result in row {unknown.idxmax()}; open "
            "the workbook in a spreadsheet program, recalculate it and save it"
        )
    absent = text.str.lower().isin([marker.strip().lower() for marker in markers])
    return text[~absent] if absent.any() else text


def _number_pattern(mark: str) -> str:
    point, other = re.escape(mark), re.escape(",.".replace(mark, ""))
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}\d\d)*{other}\d{{3}}|{_GROUPING}\d{{3}})+)"
    return rf"[-+]?({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?"


def _is_number(text: pd.Series, mark: str) -> pd.Series:
    return text.str.fullmatch(_number_pattern(mark))


def _floats(text: pd.Series) -> pd.Series:
    return pd.Series(
        pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index, name=text.name
    )


def decimal_marks(cells: pd.Series) -> set[str]:
    """The marks that some cell proves to be decimal, as 0,5 does and 1,500 does not."""
    text = tidy(cells)
    point, comma = _is_number(text, "."), _is_number(text, ",")
    return {mark for mark, alone in ((".", point & ~comma), (",", comma & ~point)) if alone.any()}


def interpret(
    cells: pd.Series, spelling: Spelling, notes: list[str], wanted: str = ""
) -> pd.Series | None:
    """Floats or times in UTC, with gaps where values are missing; None if it holds categories.

    `wanted` is "f" where only numbers will do, and "M" where only dates will.
    """
    name, values = str(cells.name), cells
    if cells.dtype.kind == "O" and (values := _read_text(cells, spelling, notes)) is None:
        return None
    if values.dtype.kind == "M":
        values = (
            values.mask(values.astype(str).isin(spelling.missing)) if spelling.missing else values
        )
        return values.dt.tz_convert(None) if values.dt.tz else values
    if values.dtype.kind == "m":
        notes.append(f"{name!r} holds durations, counted in days.")
        return values / pd.Timedelta(days=1)
    values = values.astype(float)
    codes = pd.to_numeric(pd.Series(spelling.missing, dtype=object), errors="coerce").dropna()
    values = values.mask(values.isin(codes)) if len(codes) else values
    if (huge := values.abs() > 1e150).any():
        raise _stray(cells.astype(str), huge, "a usable number")
    if (low := values.min()) in (-99, -999, -9999) and values[values > low].min() > low / 2:
        advice = f"if that means no value, give {option('missing', int(low))}"
        notes.append(f"{name!r} holds {low:g}; {advice}.")
    if wanted == "f":
        return values
    is_text, named = cells.dtype == "str", wanted == "M" or bool(_DATE_NAME.search(name))
    if (named or is_text) and (dates := _compact_dates(values, named)) is not None:
        notes.append(f"{name!r} is read as dates, year first.")
        return dates
    if re.search(r"date|\bday\b", name, re.IGNORECASE) and 2e4 < low <= values.max() < 6e4:
        notes.append(f"{name!r} may hold a spreadsheet's day numbers; it is read as numbers.")
    meant = is_text and spelling.text_is_meant and values.notna().any()
    return None if meant and cells.str.fullmatch(r"\d*").all() else values


def _read_text(cells: pd.Series, spelling: Spelling, notes: list[str]) -> pd.Series | None:
    """A number or date among the text is kept as it is, and a neutral one is read in its place."""
    if cells.dtype == "str" and spelling.point_is_decimal:
        with suppress(pa.ArrowInvalid):  # most long columns need no tidying
            return _floats(cells)
    text = present(cells, (*MISSING, *BLANKS, *spelling.missing))
    typed = cells.iloc[:0]
    if cells.dtype == object:
        own = cells.loc[text.index]
        numbers = own[[isinstance(c, _NUMBERS) and not isinstance(c, bool) for c in own]]
        dates = own[[isinstance(c, datetime.date) for c in own]]
        numeric = len(numbers) >= len(dates)
        typed = (
            numbers.astype(float)
            if numeric
            else pd.to_datetime(dates, utc=True).dt.tz_convert(None)
        )
        text.loc[typed.index] = "0" if numeric else "2000-01-01"
        # The program that typed the other cells took this 1.234 for no number.
        spelling = replace(spelling, continental=spelling.continental or len(typed) > 0)
    values = _numbers(text, spelling, notes)
    if values is None and (values := _dates(text, spelling)) is None:
        ordinal = text.str.fullmatch(r"\d+(st|nd|rd|th)", case=False)
        if (measures := text.str.fullmatch(_WITH_UNIT) & ~ordinal).mean() > 0.8:
            raise _stray(text, measures, "a plain number")
        return None
    if len(typed):
        values = values.mask(values.index.isin(typed.index), typed)
    return values.reindex(cells.index).rename(cells.name)


def _numbers(text: pd.Series, spelling: Spelling, notes: list[str]) -> pd.Series | None:
    name, settled = text.name, spelling.decimal or spelling.likely_decimal
    if spelling.point_is_decimal:
        with suppress(pa.ArrowInvalid):
            return _floats(text)
    bare = text.str.replace("[−–]", "-", regex=True).str.removeprefix("'")
    bare = bare.str.replace(f"{_GROUPING}?{_UNIT}{_GROUPING}?", "", regex=True)
    bare = bare.str.replace(r"^\((\d.*)\)$", r"-\1", regex=True)  # as accountants write them
    bare = bare.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    marks = [spelling.decimal] if spelling.decimal else [".", ","]
    fits = {mark: _is_number(bare, mark) for mark in marks}
    if not (able := [mark for mark in marks if fits[mark].all()]):
        best = max(fits.values(), key=np.sum)
        mostly = max(best.mean(), text[best].nunique() / text.nunique()) >= 0.5
        if mostly or decimal_marks(bare):
            raise _stray(text, ~best, "a number like the others")
        return None
    if len(able) == 2 and (marked := bare.str.contains("[.,]")).any():
        if not settled and (spelling.continental or bare.str.contains(",").any()):
            row = marked.idxmax()
            raise ValueError(
                f"{name!r} has {text[row]!r} in row {row}, which may hold thousands or decimals; "
                f"give {option('decimal', '.')} or {option('decimal', ',')}"
            )
        able = [settled or "."]
        if not spelling.decimal and bare.str.contains(",.".replace(able[0], ""), regex=False).any():
            notes.append(
                f"In {name!r}, values such as {text[marked.idxmax()]!r} are read as thousands, "
                f"because other columns have {able[0]!r} for decimals; {option('decimal')} "
                "overrules that."
            )
    _note_unit(text, notes)
    if text.str.contains("(", regex=False).any():
        notes.append(f"In {name!r}, numbers in brackets are read as negative.")
    digits = bare.str.replace(rf"[^-\deE{able[0]}]", "", regex=True)
    return _floats(digits.str.replace(",", "."))


def _note_unit(text: pd.Series, notes: list[str]) -> None:
    if text.str.contains(_UNIT).any():
        units = text.str.replace(f"[^{_UNIT[1:]}", "", regex=True)
        if (odd := units != units.mode()[0]).any():
            raise _stray(text, odd, "in the same unit as the others")
        notes.append(f"{text.name!r} is read in units of {units.iloc[0]}.")


def _stray(text: pd.Series, wrong: pd.Series, wanted: str) -> ValueError:
    row, cell = wrong.idxmax(), text[wrong].iloc[0][:40]
    more = f" (and {wrong.sum() - 1:,} more)" if wrong.sum() > 1 else ""
    in_file = ", or --header-row or --last-row if the row is not data"
    return ValueError(
        f"{text.name!r} has {cell!r} in row {row}{more}, which is not {wanted}. Mend it, or give "
        f"{option('missing', cell)} if it means no value, or {option('categorical', text.name)} "
        f"if the column holds categories{in_file if current().command_line else ''}"
    )


def without_zone(cells: pd.Series) -> pd.Series:
    """Times as their own zone's clock shows them."""
    if cells.dtype == "str":
        return cells.str.replace(r"(:\d\d(\.\d+)?) ?[-+]\d\d(:?\d\d)?\s*$", r"\1", regex=True)
    return cells.dt.tz_localize(None) if cells.dtype.kind == "M" else cells


def looks_dated(cells: pd.Series) -> bool:
    if cells.dtype.kind != "O" or is_category(cells):
        return cells.dtype.kind == "M"
    top = cells.head(200).astype("str")
    text = present(top[top != UNCALCULATED], (*MISSING, *BLANKS))
    return text.str.fullmatch(_DATE, case=False).mean() >= 0.5


def _dates(text: pd.Series, spelling: Spelling) -> pd.Series | None:
    if (dated := text.str.fullmatch(_DATE, case=False)).mean() < 0.5:
        return None
    if not dated.all():
        raise _stray(text, ~dated, "a date")
    spelt = text.str.replace(r"[- ]?[Qq]([1-4])$", r"Q\1", regex=True)
    # As in POSIX, 69 to 99 are in the twentieth century.
    for century, years in (("19", r"69|[7-9]\d"), ("20", r"\d\d")):
        spelt = spelt.str.replace(
            rf"^{_DAY_MONTH}({years})(\D|$)", rf"\1/\2/{century}\3\4", regex=True
        )
    orders = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}
    if spelling.date_order or not spelt.str.match(_DAY_MONTH).any():
        orders = {"": orders[spelling.date_order or "dmy"]}
    year_last = rf"^{_DAY_MONTH}(\d{{4}})"
    readings = [
        _parse_dates(spelt.str.replace(year_last, each, regex=True)) for each in orders.values()
    ]
    dates, *other = sorted(readings, key=lambda each: each.isna().sum())
    if other and other[0].notna().all() and (differ := dates != other[0]).any():
        raise ValueError(
            f"{text.name!r} has {text[differ].iloc[0]!r} in row {differ.idxmax()}, which may start "
            f"with the day or the month; give {option('date_order', 'dmy')} or "
            + option("date_order", "mdy")
        )
    if dates.isna().any():
        raise _stray(text, dates.isna(), "a date in the calendar")
    return dates


def _parse_dates(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The lenient parser would take a month above 12 for the day.
    if (rest := dates.isna() & ~text.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)")).any():
        dates[rest] = pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True)
    return dates.dt.tz_localize(None)


def _compact_dates(values: pd.Series, expected: bool) -> pd.Series | None:
    """As a number, 20240131 would be 70 short of the next day."""
    if not 190001 <= values.min() <= values.max() <= 21001231:
        return None
    days = values.dropna() * 100 + 1 if values.max() <= 210012 else values.dropna()  # 202401
    if days.min() < 19000101 or (values % 1).any() or not (expected or days.nunique() >= 5):
        return None
    dates = pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    return None if dates.isna().any() else dates.reindex(values.index)
