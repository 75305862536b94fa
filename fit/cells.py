"""What a column's text means: numbers, dates or categories. Where it could mean two things, ask."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from .caller import option

MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n")
#: These may be real categories, so they are missing only among numbers and dates.
BLANKS = ("-", "--", "–", "—", "?", ".", "none")

_GROUPING = "[ '’\u00a0\u202f\u2009]"
_UNIT = r"[$€£¥₹%]"
_WITH_UNIT = r"[<>~]?\s*[-+(]?\d[\d.,]*(\s*[^\d\s.,+-]\D{0,9})|[A-Z]{3} [-\d.,]+|[<>~(].?[\d.,]+.?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"([ T,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}(-\d\d|[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_CLOCK}|[- ]?[Qq][1-4])"
_YEAR_LAST = rf"\d{{1,2}}[-/.]\d{{1,2}}[-/.](\d{{4}}|\d\d){_CLOCK}"
_IN_WORDS = (
    rf"(\w+, )?(\d{{1,2}}[- .]+{_MONTH}[- .,]+(\d{{4}}|\d\d)"
    rf"|{_MONTH}[- .]+(\d{{1,2}}(st|nd|rd|th)?,? )?\d{{4}}){_CLOCK}"
)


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


def tidy(cells: pd.Series) -> pd.Series:
    """Without the spaces, and the quotes after a space, that surround a cell."""
    text = cells.str.strip()
    if text.str.startswith('"').any():
        text = text.str.replace(r'^"\s*(.*?)\s*"$', r"\1", regex=True)
    return text


def _present(cells: pd.Series, markers: tuple[str, ...]) -> pd.Series:
    text = tidy(cells)
    absent = text.str.lower().isin([marker.strip().lower() for marker in markers])
    return text[~absent] if absent.any() else text


def _number_pattern(mark: str) -> str:
    point, other = re.escape(mark), re.escape(",.".replace(mark, ""))
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}\d\d)*{other}\d{{3}}|{_GROUPING}\d{{3}})+)"
    return rf"[-+]?({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?"


def _is_number(text: pd.Series, mark: str) -> pd.Series:
    return text.str.fullmatch(_number_pattern(mark))


def _floats(text: pd.Series) -> pd.Series:
    return pd.Series(pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index)


def decimal_marks(cells: pd.Series) -> set[str]:
    """The marks that some cell proves to be decimal, as 0,5 does and 1,500 does not."""
    text = tidy(cells)
    point, comma = _is_number(text, "."), _is_number(text, ",")
    return {mark for mark, alone in ((".", point & ~comma), (",", comma & ~point)) if alone.any()}


def interpret(name: str, cells: pd.Series, spelling: Spelling, notes: list[str]) -> pd.Series:
    """Floats, datetimes or categories, with gaps where values are missing."""
    if cells.dtype.kind == "M":
        return cells.dt.tz_convert(None) if cells.dt.tz else cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return categories(name, cells, spelling, notes, ("",))
    values = cells
    if cells.dtype.kind != "f":
        text = _present(cells, (*MISSING, *BLANKS, *spelling.missing))
        values = _numbers(name, text, spelling, notes)
        if values is None:
            dates = _dates(name, text, spelling)
            if dates is None:
                _require_words(name, text)
                return categories(name, cells, spelling, notes, MISSING)
            return dates.reindex(cells.index)
    codes = pd.to_numeric(pd.Series(spelling.missing, dtype=object), errors="coerce").dropna()
    values = values.mask(values.isin(codes)) if len(codes) else values
    if (huge := values.abs() > 1e150).any():
        raise _stray(name, cells.astype(str), huge, "a usable number")
    if (low := values.min()) in (-99, -999, -9999) and values[values > low].min() > low / 2:
        notes.append(
            f"{name!r} holds {low:g}; if that means no value, give {option('missing', int(low))}."
        )
    return _compact_dates(name, values, notes).reindex(cells.index)


def _numbers(name: str, text: pd.Series, spelling: Spelling, notes: list[str]) -> pd.Series | None:
    settled = spelling.decimal or spelling.likely_decimal
    if settled == "." or not (settled or spelling.continental):
        try:
            return _floats(text)
        except pa.ArrowInvalid:
            pass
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
            raise _stray(name, text, ~best, "a number like the others")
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
    _note_unit(name, text, notes)
    if text.str.contains("(", regex=False).any():
        notes.append(f"In {name!r}, numbers in brackets are read as negative.")
    digits = bare.str.replace(rf"[^-\deE{able[0]}]", "", regex=True)
    return _floats(digits.str.replace(",", "."))


def _note_unit(name: str, text: pd.Series, notes: list[str]) -> None:
    if text.str.contains(_UNIT).any():
        units = text.str.replace(f"[^{_UNIT[1:]}", "", regex=True)
        if (odd := units != units.mode()[0]).any():
            raise _stray(name, text, odd, "in the same unit as the others")
        notes.append(f"{name!r} is read in units of {units.iloc[0]}.")


def _require_words(name: str, text: pd.Series) -> None:
    ordinal = text.str.fullmatch(r"\d+(st|nd|rd|th)", case=False)
    if (measures := text.str.fullmatch(_WITH_UNIT) & ~ordinal).mean() > 0.8:
        raise _stray(name, text, measures, "a plain number")


def _stray(name: str, text: pd.Series, wrong: pd.Series, wanted: str) -> ValueError:
    row, more = wrong.idxmax(), f" (and {wrong.sum() - 1:,} more)" * int(wrong.sum() > 1)
    return ValueError(
        f"{name!r} has {text[row][:40]!r} in row {row}{more}, which is not {wanted}. Mend it, or "
        f"give {option('missing', text[row][:40])} if it means no value, or "
        f"{option('categorical', name)} if the column holds categories"
    )


def local_times(cells: pd.Series, spelling: Spelling) -> pd.Series | None:
    return cells.dt.tz_localize(None) if isinstance(cells.dtype, pd.DatetimeTZDtype) else None


def looks_dated(cells: pd.Series) -> bool:
    if cells.dtype != "str":
        return cells.dtype.kind == "M"
    text = _present(cells.head(200), (*MISSING, *BLANKS))
    return text.str.fullmatch(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}", case=False).mean() >= 0.5


def _dates(name: str, text: pd.Series, spelling: Spelling) -> pd.Series | None:
    year_last = text.str.fullmatch(_YEAR_LAST)
    dated = year_last | text.str.fullmatch(f"{_YEAR_FIRST}|{_IN_WORDS}", case=False)
    if dated.mean() < 0.5:
        return None
    if not dated.all():
        raise _stray(name, text, ~dated, "a date")
    plain = _parse_dates(text[~year_last].str.replace(r"[- ]?[Qq]([1-4])$", r"Q\1", regex=True))
    parts = text[year_last].str.extract(r"(\d+)\D(\d+)\D(\d+)(.*)").astype("str")
    # As in POSIX, 69 to 99 are in the twentieth century.
    year = parts[2].map(lambda y: y if len(y) == 4 else ("19" if y >= "69" else "20") + y)
    readings = {
        order: _parse_dates(
            year.astype("str") + "-" + parts[m] + "-" + parts[1 - m] + parts[3]
        ).where(parts[m].astype(int) <= 12)
        for order, m in (("dmy", 1), ("mdy", 0))
        if spelling.date_order in (None, order)
    }
    first, *other = sorted(readings.values(), key=lambda dates: dates.isna().sum())
    if other and other[0].notna().all() and (differ := first != other[0]).any():
        row = differ.idxmax()
        raise ValueError(
            f"{name!r} has {text[row]!r} in row {row}, which may start with the day or the month; "
            f"give {option('date_order', 'dmy')} or {option('date_order', 'mdy')}"
        )
    dates = pd.concat([plain, first]).reindex(text.index)
    if dates.isna().any():
        raise _stray(name, text, dates.isna(), "a date in the calendar")
    return dates


def _parse_dates(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (rest := dates.isna()).any():
        dates[rest] = pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True)
    return dates.dt.tz_localize(None)


def _compact_dates(name: str, values: pd.Series, notes: list[str]) -> pd.Series:
    """As a number, 20240131 would be 70 short of the next day."""
    known = values.dropna()
    if known.empty or not 190001 <= known.min() <= known.max() <= 21001231:
        return values
    days = known * 100 + 1 if known.max() <= 210012 else known  # 202401 is a month
    if days.min() < 19000101 or not (days % 100).isin(range(1, 32)).all():
        return values
    dates = pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    if dates.isna().any() or (known.nunique() < 5 and "date" not in name.lower()):
        return values
    notes.append(f"{name!r} is read as dates, year first.")
    return dates


def categories(
    name: str, cells: pd.Series, spelling: Spelling, notes: list[str], missing: tuple[str, ...]
) -> pd.Series:
    """Labels that differ only in case or spacing are one, under their commonest spelling."""
    text = _present(cells.astype("str").fillna(""), (*missing, *spelling.missing))
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    clean = counts.index.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).str.normalize("NFC")
    clean = clean.str.replace("[\\s\u00a0]+", " ", regex=True)
    keys = clean if spelling.keep_case else clean.str.normalize("NFKC").str.casefold()
    labels = pd.Series(clean, counts.index).groupby(keys).transform("first")
    if (merged := labels != clean).any():
        notes.append(
            f"In {name!r}, spellings such as {merged.idxmax()!r} and {labels[merged.idxmax()]!r} "
            f"are one category; {option('keep_case', True)} keeps them apart."
        )
    kind = pd.CategoricalDtype(sorted(labels.unique(), key=_natural_order))
    return text.map(labels).astype(kind).reindex(cells.index)


def _natural_order(label: str) -> tuple[float, str, str]:
    number = float(label) if re.fullmatch(r"-?\d+(\.\d+)?", label) else np.inf
    return number, label.casefold(), label
