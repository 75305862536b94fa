"""A state-space model's checked inputs. A matrix that varies is a stack, with one for each step."""

from typing import Any

import numpy as np

from . import arrays as check
from .arrays import Array


def read_series(y: Any) -> Array:
    """(time, series), with NaN for a missing value."""
    cells = np.asarray(y)
    try:
        gaps = np.ma.getmaskarray(np.asanyarray(y)) | (cells != cells)
    except TypeError as error:
        raise ValueError(f"y must hold real numbers: {error}") from None
    values = check.table("y", np.where(gaps, 0, cells) if gaps.any() else cells)
    if not len(values):
        raise ValueError("y has no rows; mark steps that have no reading with NaN")
    values[gaps.reshape(values.shape)] = np.nan
    return values


def matrices(name: str, value: Any, steps: int, rows: list[Any], columns: list[Any]) -> Array:
    if np.ndim(value) == 3:
        return check.array(name, value, (steps, len(rows), len(columns)))
    return check.linear_map(name, value, rows, columns)


def covariances(name: str, value: Any, steps: int, names: list[Any]) -> Array:
    stack = matrices(name, value, steps, names, names)
    for cov in distinct(stack):
        check.covariance(name, cov, len(names))
    return stack


def distinct(stack: Array) -> Array:
    return np.unique(stack.reshape(-1, *stack.shape[-2:]), axis=0)
