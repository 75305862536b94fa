"""A column as categories."""

import difflib
import re

import numpy as np
import pandas as pd

from .caller import option
from .cells import is_category, present


def categories(
    cells: pd.Series, missing: tuple[str, ...], keep_case: bool, notes: list[str]
) -> pd.Series:
    """Labels that differ only in case or spacing are one, under their commonest spelling."""
    text = present(cells, missing)
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    clean = counts.index.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).str.normalize("NFC")
    clean = clean.str.replace("[\\s\u00a0]+", " ", regex=True)
    keys = clean if keep_case else clean.str.normalize("NFKC").str.casefold()
    labels = pd.Series(clean, counts.index).groupby(keys).transform("first")
    if (merged := labels != clean).any():
        notes.append(
            f"In {cells.name!r}, spellings such as {merged.idxmax()!r} and "
            f"{labels[merged.idxmax()]!r} are one category; {option('keep_case', True)} keeps "
            "them apart."
        )
    _note_lookalikes(str(cells.name), counts.groupby(labels).sum(), notes)
    order = sorted(labels.unique(), key=_natural_order)
    if is_category(cells) and not cells.cat.categories.is_monotonic_increasing:  # chosen by hand
        order = labels.reindex(cells.cat.categories.astype("str").str.strip()).dropna().unique()
    codes, spellings = text.factorize()
    found = pd.Categorical(labels.reindex(spellings), order).take(codes)
    return pd.Series(found, text.index, name=cells.name).reindex(cells.index)


def _note_lookalikes(name: str, counts: pd.Series, notes: list[str]) -> None:
    """A rare label that is nearly a common one is usually a slip, but "A+" is not "A"."""
    common = counts.nlargest(200)
    for label, count in counts.nsmallest(20).items():
        words = [
            each for each in common.index[common >= 3 * count] if _digits(each) == _digits(label)
        ]
        if like := difflib.get_close_matches(
            label, words, n=1, cutoff=0.65 if len(label) < 4 else 0.8
        ):
            notes.append(
                f"In {name!r}, {label!r} is in {count:,} of the rows and looks like {like[0]!r}. "
                "They are kept apart; is that a slip?"
            )


def _digits(label: str) -> list[str]:
    return re.findall(r"\d+", label)


def _natural_order(label: str) -> tuple[float, str, str]:
    number = float(label) if re.fullmatch(r"-?\d+(\.\d+)?", label) else np.inf
    return number, label.casefold(), label
