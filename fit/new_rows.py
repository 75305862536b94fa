"""Rows to predict, whose columns are read as the fitted ones were."""

import pandas as pd

from .cells import MISSING
from .table import Table, is_category, match


def pattern(inputs: pd.DataFrame) -> pd.DataFrame:
    """Two rows that keep each column's type, its categories, and its least and greatest value."""
    ends = {
        name: c.iloc[[0, 0] if is_category(c) else [c.argmin(), c.argmax()]].array
        for name, c in inputs.items()
    }
    return pd.DataFrame(ends)


def like(inputs: pd.DataFrame, new: Table) -> pd.DataFrame:
    """The rows of `new` that have every input."""
    columns = {name: _like(fitted, new, new.find(name)) for name, fitted in inputs.items()}
    rows = pd.DataFrame(columns, new.rows).dropna()
    if rows.index.empty:
        raise ValueError(f"every row of {new.title} has a missing value")
    if lost := len(new.rows) - len(rows):
        new.notes.append(f"{lost:,} rows have missing values, and get no prediction.")
    return rows


def _like(fitted: pd.Series, new: Table, name: str) -> pd.Series:
    if is_category(fitted):
        known = list(fitted.cat.categories)
        literal = any(label.lower() in MISSING for label in known)
        column = new.labels(name, literal, keep_case=True)
        what = f"category of {name!r} in the fitted rows called"
        same = {
            label: match(label, known, what, new.spelling.keep_case)
            for label in column.cat.categories
        }
        return column.astype(object).map(same).astype(fitted.dtype)
    column = new.typed(name, fitted.dtype.kind)
    if beyond := ((column < fitted.min()) | (column > fitted.max())).sum():
        new.notes.append(f"{beyond:,} rows have {name!r} outside the range that was fitted.")
    return column
