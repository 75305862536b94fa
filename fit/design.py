"""From a table's columns to a matrix of numbers, and the same steps again for new rows."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from .caller import option
from .table import Table, as_floats, is_category, listed, unused

MAX_VALUES = 1e8
EPS = float(np.finfo(float).eps)
#: In multiples of EPS: the error of a number that was stored with 15 digits, and that of the QR
#: factorisation of a million standardised rows.
STORED, FACTORISED = 16, 256
#: A column is nearly a combination of the earlier ones if they leave less than this share of its
#: spread. Squared, as in a covariance matrix, such a share is lost to rounding.
NEARLY = 1e-7
#: Up to this condition number, NUTS is quick on the columns themselves.
WELL_CONDITIONED = 30

type Coder = Callable[[pd.DataFrame], dict[str, np.ndarray]]


def require_at_most(count: float, most: float, what: str, advice: str = "") -> None:
    if count > most:
        raise ValueError(f"{count:,.0f} {what} is over the limit of {most:,.0f}{advice}")


def code_plainly(frame: pd.DataFrame, most: int, notes: list[str]) -> Coder:
    """Numbers as they are, dates as days, and a 0/1 column for each category but the first."""
    levels = {name: list(c.cat.categories) for name, c in frame.items() if is_category(c)}
    width = sum(len(levels[name]) - 1 if name in levels else 1 for name in frame)
    require_at_most(width, most, "coded columns", f"; choose some with {option('columns')}")
    require_at_most(width * len(frame), MAX_VALUES, "values (rows × coded columns)")
    for name, column in frame.items():
        if len(found := levels.get(name, [])) == 1:
            notes.append(f"Left out {name!r}: it is constant.")
        elif found:
            notes.append(f"{name!r} has {len(found)} categories, compared with {found[0]!r}.")
            if lone := [label for label, n in column.value_counts().items() if n == 1]:
                notes.append(f"In {name!r}, a single row has {listed(lone, 5)}. Is that a slip?")
        elif column.dtype.kind == "M":
            notes.append(f"{name!r} holds dates, counted in days from 1970-01-01.")
    return _Plain(list(frame), levels)


@dataclass(frozen=True)
class _Plain:
    names: list[str]
    levels: dict[str, list[str]]

    def __call__(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        coded: dict[str, np.ndarray] = {}
        for name in self.names:
            if name not in self.levels:
                coded[name] = as_floats(rows[name])
            for level in self.levels.get(name, [])[1:]:
                label = unused(f"{name}[{level}]", [*self.names, *coded])
                coded[label] = (rows[name] == level).values
        return coded


@dataclass(frozen=True)
class _ByFormula:
    #: formulaic's record of the right side, with the state of transforms such as `center`.
    spec: Any
    #: Each name in the formula, and the column that it means.
    names: dict[str, str]
    intercept: bool

    def __call__(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        with _formula_errors():
            matrix = self.spec.get_model_matrix(_as_spelt(rows, self.names), context={})
        _require_finite(matrix)
        kept = matrix.columns[int(self.intercept) :]
        return {name: matrix[name].to_numpy(float) for name in kept}


def _as_spelt(rows: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    spelt = {used: rows[name] for used, name in names.items() if name in rows}
    coded = {k: c if is_category(c) else as_floats(c) for k, c in spelt.items()}
    return pd.DataFrame(coded, rows.index)


@contextmanager
def _formula_errors() -> Iterator[None]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError) as error:
        raise ValueError(f"{option('formula')}: {str(error).splitlines()[0]}") from None


def code_by_formula(
    text: str, table: Table, most: int, group: list[str]
) -> tuple[pd.DataFrame, pd.Series, Coder, bool]:
    """The input columns and `group`, the target, their coder, and whether there is an intercept."""
    import formulaic

    with _formula_errors():
        available = {"__formulaic_variables_available__": table.names}
        formula: Any = formulaic.Formula(text, _context=available)
        if not hasattr(formula, "lhs"):
            raise ValueError(f"{option('formula')} needs a target and a ~, as in 'y ~ x + z'")
        if isinstance(formula.lhs, tuple) or isinstance(formula.rhs, tuple):
            raise ValueError(
                f"{option('formula')} cannot have a |. Give {option('group')} for an intercept in "
                f"each group, and {option('slopes')} for slopes"
            )
        inputs = _variables(formula.rhs, table)
        names = inputs | _variables(formula.lhs, table)
        if set(group) & set(names.values()):
            raise ValueError(f"{group[0]!r} is the group, so leave it out of {option('formula')}")
        frame = table.complete([*dict.fromkeys(names.values()), *group])
        for name in names.values():
            if is_category(frame[name]):
                require_at_most(len(frame[name].cat.categories), most, f"categories of {name!r}")
        both = formula.get_model_matrix(_as_spelt(frame, names), context={}, na_action="ignore")
    if both.lhs.shape[1] != 1:
        raise ValueError(
            f"{option('formula')} must have one column of numbers on the left of its ~"
        )
    spec, target = both.rhs.model_spec, both.lhs.iloc[:, 0]
    require_at_most(both.rhs.shape[1], most + 1, "coded columns")
    _require_finite(both.lhs)
    intercept = any(str(term) == "1" for term in spec.terms)
    code = _ByFormula(spec, names, intercept)
    return frame[[*dict.fromkeys(inputs.values()), *group]], target, code, intercept


def _variables(side: Any, table: Table) -> dict[str, str]:
    """Each name in the formula, and the column that it means."""
    used = []
    for factor in (factor for term in side for factor in term.factors):
        if factor.eval_method.value == "lookup":
            used.append(factor.expr)
        elif factor.eval_method.value == "python":
            used += re.findall("`(.*?)`", factor.expr)
            nodes = list(ast.walk(ast.parse(re.sub("`.*?`", "(0)", factor.expr))))
            called = [node.func for node in nodes if isinstance(node, ast.Call)]
            used += [
                node.id
                for node in nodes
                if isinstance(node, ast.Name) and node not in called
                if node.id not in ("np", "contr")
            ]
    return {name: table.find(name) for name in used}


def _require_finite(matrix: pd.DataFrame) -> None:
    for name, column in matrix.items():
        if (wrong := ~np.isfinite(column.astype(float))).any():
            raise ValueError(
                f"{option('formula')}: {name} is not a finite number in row {wrong.idxmax()}"
            )


def triangle(X: np.ndarray, *more: np.ndarray) -> np.ndarray:
    """R of the QR factorisation of these columns, square, without a copy of them all."""
    width = X.shape[1] + len(more)
    R, step = np.zeros((width, width)), 4096 + width
    for rows in (slice(start, start + step) for start in range(0, len(X), step)):
        block = np.column_stack([X[rows], *(column[rows] for column in more)])
        R = np.linalg.qr(np.vstack([R, block]), mode="r")
    return R


def orthogonalising(reduced: np.ndarray, rows: int, free: np.ndarray) -> np.ndarray | None:
    """T such that the `free` columns of X T are orthogonal to each other and to the rest.

    X has this many `rows`, and `reduced` has its sums of squares and products. A column that is
    not free keeps its weight. None if X is well conditioned as it stands.
    """
    order, count = np.argsort(~free, kind="stable"), free.sum()
    if not count or np.linalg.cond(reduced) < WELL_CONDITIONED:
        return None
    R = np.linalg.qr(reduced[:, order], mode="r") / np.sqrt(rows)
    R *= np.sign(np.diag(R))[:, None]
    R[count:] = np.eye(len(R))[count:]
    back = np.argsort(order)
    return linalg.solve_triangular(R, np.eye(len(R)))[np.ix_(back, back)]


def spread(values: np.ndarray, name: str) -> float:
    """The sd of a target, which must have one."""
    if not len(values) or np.ptp(values) == 0:
        raise ValueError(f"{name!r} has the same value in every row, so there is nothing to fit")
    return float(np.std(values))


@dataclass
class Design:
    """`X` is (column − centre) / scale, so that no answer depends on units or offsets."""

    names: list[str]
    centre: np.ndarray
    scale: np.ndarray
    X: np.ndarray
    code: Coder

    def of(self, rows: pd.DataFrame) -> np.ndarray:
        coded = self.code(rows)
        X = np.reshape([coded[name] for name in self.names], (len(self.names), len(rows))).T
        return (X - self.centre) / self.scale


def standardise(
    frame: pd.DataFrame,
    code: Coder,
    notes: list[str],
    centred: bool = True,
    prune: bool = True,
    finest: float = 0.0,
) -> Design:
    """Leaves out constant and duplicate columns; with `prune`, any that the earlier ones give.

    They give it if all that they leave is rounding, or less than `finest` of its spread.
    """
    coded = code(frame)
    for name, column in list(coded.items()):
        if column.min() == column.max() and (centred or not column.any()):
            notes.append(f"Left out {name!r}: it is constant.")
            del coded[name]
    names, X = list(coded), np.empty((len(frame), len(coded)), order="F")
    centre = np.array([column.mean() * centred for column in coded.values()])
    scale = np.empty(len(names))
    for k, column in enumerate(coded.values()):
        X[:, k] = column - centre[k]
        scale[k] = np.sqrt(np.mean(X[:, k] ** 2))
        X[:, k] /= scale[k]
    rounding = EPS * (FACTORISED + STORED * np.abs(centre) / scale)
    room = len(X) - centred  # with more columns than this, none is to blame for the dependence
    keep = _independent(X, names, notes, prune and len(names) <= room, rounding, finest)
    if prune and len(keep) <= room < len(names):
        rest = [names[k] for k in keep]
        keep = [
            keep[k] for k in _independent(X[:, keep], rest, notes, True, rounding[keep], finest)
        ]
    kept = X if len(keep) == len(names) else X[:, keep]
    return Design([names[k] for k in keep], centre[keep], scale[keep], kept, code)


def _independent(
    X: np.ndarray,
    names: list[str],
    notes: list[str],
    prune: bool,
    rounding: np.ndarray,
    finest: float,
) -> list[int]:
    """Gram-Schmidt. A combination of columns carries the `rounding` of each, times its weight."""
    R = triangle(X) / np.sqrt(len(X))
    keep: list[int] = []
    # Each row of `basis` is a unit vector, and that row of `recipes` its weights on the columns.
    basis, recipes, rank = np.zeros_like(R), np.zeros_like(R), 0
    for k, name in enumerate(names):
        along = basis[:rank] @ R[:, k]
        rest, weights = R[:, k] - along @ basis[:rank], along @ recipes[:rank]
        rest -= (basis[:rank] @ rest) @ basis[:rank]
        length = np.linalg.norm(rest)
        if length > max(rounding[k] + np.abs(weights) @ rounding, finest):
            if prune and length < NEARLY:
                notes.append(
                    f"{name!r} is very nearly a combination of {_parts(names, weights)}, so their "
                    "separate effects are hard to tell."
                )
            basis[rank], recipes[rank] = rest / length, -weights / length
            recipes[rank, k], rank = 1 / length, rank + 1
            keep.append(k)
            continue
        gaps = np.linalg.norm(R[:, keep] * np.sign(R[:, k] @ R[:, keep]) - R[:, [k]], axis=0)
        if rounding[k] >= 1:
            notes.append(f"Left out {name!r}: it is constant, but for rounding.")
        elif (same := gaps <= np.maximum(rounding[k] + rounding[keep], finest)).any():
            notes.append(f"Left out {name!r}: it duplicates {names[keep[same.argmax()]]!r}.")
        elif prune:
            notes.append(f"Left out {name!r}: it is a combination of {_parts(names, weights)}.")
        else:
            keep.append(k)
    return keep


def _parts(names: list[str], weights: np.ndarray) -> str:
    return listed([name for name, weight in zip(names, weights, strict=True) if abs(weight) > 1e-6])
