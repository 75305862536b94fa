"""Predictions for a second file, whose columns are read as the fitted ones were."""

import pandas as pd

from .answer import Answer
from .cells import MISSING
from .table import Table, is_category, match, unused


def predictions(answer: Answer, new: Table) -> pd.DataFrame:
    """The new file's own cells, with the predictions beside them."""
    assert answer.inputs is not None
    assert answer.predict is not None
    columns = {name: _like(fitted, new, new.find(name)) for name, fitted in answer.inputs.items()}
    rows, given = pd.DataFrame(columns, new.rows).dropna(), new.text()
    if rows.index.empty:
        raise ValueError(f"every row of {new.path} has a missing value")
    if lost := len(given) - len(rows):
        new.notes.append(f"{lost:,} rows have missing values, and get no prediction.")
    found = pd.DataFrame(answer.predict(rows), rows.index)
    names = [name if name not in given else unused(f"predicted_{name}", given) for name in found]
    return given.join(found.set_axis(names, axis=1))


def _like(fitted: pd.Series, new: Table, name: str) -> pd.Series:
    if is_category(fitted):
        known = list(fitted.cat.categories)
        column = new.labels(name, literal=any(label.lower() in MISSING for label in known))
        what = f"category of {name!r} in the fitted rows to match {new.path.name}'s"
        same = {
            label: match(label, known, what, new.spelling.keep_case)
            for label in column.cat.categories
        }
        return column.astype(object).map(same).astype(fitted.dtype)
    if not (column := new[name]).count():
        raise ValueError(f"{name!r} in {new.path} is empty")
    if column.dtype.kind != fitted.dtype.kind:
        wanted = "dates" if fitted.dtype.kind == "M" else "numbers"
        raise ValueError(f"{name!r} in {new.path} must hold {wanted}, as it did in the fit")
    if beyond := ((column < fitted.min()) | (column > fitted.max())).sum():
        new.notes.append(f"{beyond:,} rows have {name!r} outside the range that was fitted.")
    return column
