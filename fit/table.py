"""A user's table: columns by name, and a note of everything that is left out."""

import difflib
import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from . import cells, labels
from .caller import option
from .cells import is_category as is_category
from .keywords import Options
from .source import Data as Data
from .source import as_source
from .source import unused as unused

_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|no|nr|key)\.?|index|idx|obs|#|row ?(names?|number)?|unnamed.*)"
    r"|.*[a-z]I[dD]"
)
TIME_NAME = re.compile("date|time|year|quarter|month|week|day", re.IGNORECASE)


def match(name: str, known: Iterable[str], what: str, keep_case: bool = False) -> str:
    """The known name that the user means, whatever its case and spacing."""
    names = list(known)
    if name in names:
        return name
    found = [each for each in names if loose(each) == loose(name) and not keep_case]
    if len(found) == 1:
        return found[0]
    close = found or difflib.get_close_matches(name, names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {listed(names)}"
    raise ValueError(f"there is no {what} {name!r}; {hint}")


def loose(name: str) -> str:
    """Without the case and spacing that matching ignores."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(name.casefold().split()))


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def as_floats(column: pd.Series) -> np.ndarray:
    """Dates count days from 1970."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(days=1)
    return column.to_numpy(float)


class Table:
    """Each column is interpreted when first asked for, so one that is not used cannot fail."""

    def __init__(self, data: Data, options: Options, main: bool = True) -> None:
        self._source = sheet = as_source(data)
        self.name, self.notes, self.index = sheet.name, list(sheet.notes), sheet.index
        self.title = sheet.name or ("the data" if main else "the new rows")
        self._raw, self._read = dict(sheet.columns), dict[str, pd.Series]()
        self.names, self.rows, self.dropped = list(self._raw), sheet.rows, 0
        tops = [column.head(2000) for column in self._raw.values() if column.dtype.kind == "O"]
        texts = [cell for top in tops for cell in top.tolist() if isinstance(cell, str)]
        marks = cells.decimal_marks(pd.Series(texts, dtype="str"))
        # Among commas, a stray "1,2" says nothing of other columns.
        telling = marks == {"."} or (marks == {","} and sheet.separator not in (",", None))
        self.spelling = cells.Spelling(
            options.decimal,
            options.date_order,
            tuple(options.missing),
            options.keep_case,
            likely_decimal=min(marks) if telling else None,
            continental=sheet.separator == ";" or "," in marks,
            text_is_meant=sheet.text_is_meant,
        )
        self._categorical = [self.find(name) for name in options.categorical] if main else []

    def find(self, name: str) -> str:
        return match(name, self.names, f"column in {self.title} called")

    def need(self, name: str | None, keyword: str) -> str:
        if name is None:
            raise ValueError(
                f"name a column with {option(keyword)}; there are {listed(self.names)}"
            )
        return self.find(name)

    def __getitem__(self, name: str) -> pd.Series:
        return self._read[name] if name in self._read else self._interpret(name)

    def _interpret(self, name: str, wanted: str = "") -> pd.Series:
        raw = self._raw[name]
        if name not in self._categorical and not is_category(raw):
            found = cells.interpret(raw, self.spelling, self.notes, wanted)
            if found is not None:
                self._read[name] = found
                return found
        return self.labels(name)

    def labels(self, name: str, literal: bool = False, keep_case: bool = False) -> pd.Series:
        """The column as categories. Taken literally, only an empty cell is missing."""
        if name not in self._read or not is_category(self._read[name]):
            raw = self._raw[name]
            literal = literal or name in self._categorical or is_category(raw)
            missing = (*(("",) if literal else cells.MISSING), *self.spelling.missing)
            keep_case = keep_case or self.spelling.keep_case or is_category(raw)
            self._read[name] = labels.categories(raw, missing, keep_case, self.notes)
        return self._read[name]

    def typed(self, name: str, kind: str) -> pd.Series:
        """The column as numbers ("f") or as dates ("M"). That need outranks a guess."""
        column = self._read.get(name)
        if column is None or column.dtype.kind != kind:
            column = self._interpret(name, kind)
        if not column.count():
            raise ValueError(f"{name!r} in {self.title} is empty")
        if column.dtype.kind != kind:
            what = "numbers" if kind == "f" else "dates"
            found = "categories" if is_category(column) else "values"
            example = column.dropna().iloc[0]
            raise ValueError(f"{name!r} must hold {what}, but has {found} such as '{example}'")
        return column

    def numbers(self, name: str) -> pd.Series:
        return self.typed(name, "f")

    def times(self, name: str) -> pd.Series:
        """Times that keep to one hour of their own zone's day stay on its clock, not on UTC."""
        if (column := self[name]).dtype.kind == "M":
            local = cells.interpret(cells.without_zone(self._raw[name]), self.spelling, [], "M")
            if local is not None and (local - local.dt.normalize()).nunique() == 1:
                self._read[name] = column = local
        return column

    def row_names(self) -> pd.Series:
        """The first column, if it looks like a name for each row; otherwise blanks."""
        name, first = next(iter(self._raw.items()))
        words = first.dtype == "str" and first.head(50).str.contains("[^-+.,\\deE ]").all()
        if (words or _IDENTIFIER.fullmatch(name)) and first.is_unique:
            return first.astype("str").str.strip()
        return pd.Series("", self.rows)

    def time_column(self, target: str) -> str | None:
        """An index of dates, or the one column of dates, or the one that is named like a time."""
        others = [name for name in self.names if name != target]
        dated = [name for name in others if cells.looks_dated(self._raw[name])]
        indexed = [name for name in dated if name in self._source.from_index]
        found = indexed or dated or [name for name in others if TIME_NAME.fullmatch(name)]
        if len(found) > 1:
            raise ValueError(
                f"{listed(found)} may each be the time; give {option('time')} or "
                f"{option('row_order', True)}"
            )
        return found[0] if found else None

    def others(self, options: Options, target: str | None, numeric: bool = False) -> list[str]:
        """The columns that the user named, or else all that can serve as inputs."""
        ignored = [self.find(name) for name in options.ignore]
        named = list(dict.fromkeys(self.find(name) for name in options.columns))
        if target in named:
            raise ValueError(f"{target!r} is the target, so it cannot be among {option('columns')}")
        names = [name for name in named or self.names if name not in (target, *ignored)]
        if named:
            return [name for name in names if not numeric or self.numbers(name) is not None]
        # An index labels the rows, and is an input only for want of any other.
        levels = [name for name in names if name in self._source.from_index]
        if 0 < len(levels) < len(names):
            names = [name for name in names if name not in levels]
            self.notes.append(
                f"The index {listed(levels)} is left out; {option('columns')} can name it."
            )
        reasons = {name: self._unfit(name, numeric) for name in names}
        for name, reason in reasons.items():
            if reason:
                self.notes.append(f"Left out {name!r}: {reason}.")
        return [name for name in names if not reasons[name]]

    def _unfit(self, name: str, numeric: bool) -> str | None:
        raw = self._raw[name]
        if _IDENTIFIER.fullmatch(name) and raw.is_unique and not cells.looks_dated(raw):
            number = pd.to_numeric(raw.astype("str"), errors="coerce")
            if not (number % 1 > 0).any():
                return f"it looks like an identifier (name it in {option('columns')} to use it)"
        column = self[name]
        if not (present := column.count()):
            return "it is empty"
        if column.dtype.kind != "f" and numeric:
            return "it does not hold numbers"
        if is_category(column):
            if name not in self._categorical and len(column.cat.categories) > max(present / 2, 4):
                return "most rows have a value of their own, like an identifier"
        elif _IDENTIFIER.fullmatch(name) and column.dtype.kind == "f" and not (column % 1).any():
            self.notes.append(
                f"{name!r} is used as a quantity. If it is an identifier, give {option('ignore')} "
                f"or {option('categorical')}."
            )
        return None

    def complete(self, names: list[str]) -> pd.DataFrame:
        """The rows that have all these columns. The file's text is let go: it can be large."""
        frame = pd.DataFrame({name: self[name] for name in names}, copy=False)
        self._raw, self._read, self._source.columns = {}, {}, {}
        pa.default_memory_pool().release_unused()
        gaps = frame.isna()
        if dropped := int(gaps.any(axis=1).sum()):
            counts = gaps.sum().sort_values(ascending=False, kind="stable")
            where = ", ".join(f"{n:,} in {name!r}" for name, n in counts[counts > 0][:8].items())
            if dropped == len(frame):
                raise ValueError(f"every row has a missing value ({where}); leave a column out")
            self.notes.append(
                f"Dropped {dropped:,} of {len(frame):,} rows for missing values: {where}."
            )
            frame, self.dropped = frame[~gaps.any(axis=1)], dropped
        for name in names:
            if is_category(frame[name]):
                frame[name] = frame[name].cat.remove_unused_categories()
        return frame
