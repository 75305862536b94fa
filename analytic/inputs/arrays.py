"""Turn arguments into float arrays, or raise a ValueError that names the argument."""

import math
import os
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[np.float64]
type Labels = tuple[Hashable, ...] | None

MAX_DENSE = 30_000


def numbers(name: str, value: ArrayLike) -> Array:
    """A finite float array of any shape."""
    if isinstance(value, float) and math.isfinite(value):
        return np.array(value)
    try:
        raw = np.asarray(value)
        if raw.dtype.kind in "cmM":
            raise TypeError(f"it has type {raw.dtype}")
        array = raw.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if raw is not value and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; drop or fill them")
    if raw.dtype.kind in "biu":
        return array
    if array.size > 10_000:
        with np.errstate(all="ignore"):
            if np.isfinite(_total(array)):
                return array
    finite = np.isfinite(array)
    if np.count_nonzero(finite) < array.size:  # quicker than `all` on a small array
        where = f" at position {np.argwhere(~finite)[0].tolist()}" if array.ndim else ""
        raise ValueError(f"{name} has a NaN or infinite value{where}")
    return array


def _total(array: Array) -> float:
    """Of the entries or their squares: one quick pass, which allocates nothing."""
    return np.dot(flat := array.ravel("K"), flat) if array.flags.forc else array.sum()


def positive(name: str, value: ArrayLike, *, or_zero: bool = False) -> Array:
    array = numbers(name, value)
    least = array.min(initial=1.0) if array.ndim else array
    if least < 0 or not (least or or_zero):
        rule = "must not be negative" if or_zero else "must be positive"
        raise ValueError(f"{name} {rule}, but has the value {array.min():g}")
    return array


def scalar(name: str, value: ArrayLike) -> float:
    array = numbers(name, value)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}")
    return array.item()


def positive_scalar(name: str, value: ArrayLike, *, or_zero: bool = False) -> float:
    if isinstance(value, float | int) and 0 < value < 1e308:
        return float(value)
    return scalar(name, positive(name, value, or_zero=or_zero))


def probability(name: str, value: float) -> float:
    if not 0 < scalar(name, value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, but is {value}")
    return float(value)


def vector(name: str, value: ArrayLike, size: int | None = None, labels: Labels = None) -> Array:
    """A 1-D array. A scalar is repeated `size` times, and a Series is put in `labels` order."""
    array = numbers(name, value)
    if array.ndim == 0:
        return np.full(1 if size is None else size, array)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or size not in (None, len(array)):
        wanted = "be a vector" if size is None else f"have length {size}"
        raise ValueError(f"{name} must {wanted}, but has shape {array.shape}")
    return array if labels is None else array[label_order(name, row_labels(value), labels)]


def sds(name: str, value: ArrayLike, size: int, labels: Labels = None) -> Array:
    return positive(name, vector(name, value, size, labels), or_zero=True)


def matrix(name: str, value: ArrayLike, columns: int | None = None, labels: Labels = None) -> Array:
    """One row for each case. 1-D input is one column; a DataFrame is put in `labels` order."""
    array = numbers(name, value)
    if array.ndim < 2:
        array = array.reshape(-1, 1)
    if array.ndim != 2 or array.shape[1] == 0 or columns not in (None, array.shape[1]):
        raise ValueError(
            f"{name} must have shape (rows, {columns or 'columns'}), "
            f"but has shape {np.shape(value)}"
        )
    return array[:, label_order(name, column_labels(value), labels)]


def observations(
    X: ArrayLike, y: ArrayLike, columns: int | None = None, labels: Labels = None
) -> tuple[Array, Array]:
    """Inputs and one target for each of their rows."""
    inputs = matrix("X", X, columns, labels)
    if np.ndim(y) == 0 and len(inputs) != 1:
        raise ValueError(f"y must have length {len(inputs)}, one for each row of X")
    return inputs, per_row("y", y, X, len(inputs))


def per_row(name: str, value: ArrayLike, X: Any, rows: int) -> Array:
    """One number for each row of X. Two pandas objects must have the same index."""
    array = vector(name, value, rows)
    if _is_pandas(X) and _is_pandas(value) and not X.index.equals(value.index):  # type: ignore[union-attr]
        raise ValueError(f"{name} and X have different row labels; align them, or pass arrays")
    return array


def row_noise(noise_sd: ArrayLike, X: Any, rows: int) -> Array:
    if isinstance(noise_sd, float | int):
        return np.full(rows, positive_scalar("noise_sd", noise_sd, or_zero=True))
    return positive("noise_sd", per_row("noise_sd", noise_sd, X, rows), or_zero=True)


def symmetric(name: str, value: ArrayLike, size: int, labels: Labels = None) -> Array:
    """A symmetric matrix. A scalar multiplies the identity."""
    array = numbers(name, value)
    if array.ndim == 0 or array.size == size == 1:
        return array.item() * np.eye(size)
    if array.shape != (size, size):
        raise ValueError(f"{name} must have shape ({size}, {size}), but has shape {array.shape}")
    labels = labels or column_labels(value)
    array = array[label_order(name, row_labels(value), labels)]
    array = array[:, label_order(name, column_labels(value), labels)]
    if np.array_equal(array, array.T):
        return array.copy()
    scale = np.sqrt(np.abs(np.diag(array)))
    # An inverse computed in floating point is symmetric only to a few digits.
    uneven = np.abs(array - array.T) > 1e-7 * np.outer(scale, scale)
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"{name} is not symmetric: [{i}, {j}] is {array[i, j]:.9g} "
            f"and [{j}, {i}] is {array[j, i]:.9g}"
        )
    return (array + array.T) / 2


def positions(name: str, keys: Iterable[Any], size: int, labels: Labels) -> list[int]:
    """The distinct positions that labels or integer indices refer to. A label wins."""
    found = []
    for key in keys:
        if labels is not None and key in labels:
            found.append(labels.index(key))
        elif isinstance(key, int | np.integer) and type(key) is not bool and -size <= key < size:
            found.append(int(key) % size)
        else:
            known = f" or one of {list(labels)}" if labels else ""
            raise ValueError(f"{name} has {key!r}, which is not an index below {size}{known}")
    if len(set(found)) < len(found):
        raise ValueError(f"{name} refers to the same entry twice")
    return found


def require_dense(name: str, size: int, copies: int = 2) -> None:
    """Refuse a size × size matrix that cannot be held, before it is allocated."""
    needed = copies * 8 * size**2
    pages = os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else None
    if size > MAX_DENSE or (pages and needed > pages * os.sysconf("SC_PAGE_SIZE")):
        raise ValueError(
            f"{name} is too large: a dense {size:,} × {size:,} matrix needs {needed / 1e9:,.1f} GB "
            f"of memory to work on. The limit is {MAX_DENSE:,} a side, or this machine's memory."
        )


def row_labels(value: Any) -> Labels:
    return _labels(value.index) if _is_pandas(value) else None


def column_labels(value: Any) -> Labels:
    return _labels(value.columns) if hasattr(value, "columns") else None


def _is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def _labels(index: Iterable[Hashable]) -> Labels:
    """0, 1, 2, ... is pandas' way to say that there are no labels."""
    if getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1:
        return None
    labels = tuple(index)
    return None if labels == tuple(range(len(labels))) else labels


def label_order(name: str, found: Labels, wanted: Labels) -> slice | list[int]:
    if found is None or wanted is None or found == wanted:
        return slice(None)
    if set(found) != set(wanted) or len(set(found)) < len(found):
        raise ValueError(f"{name} is labelled {list(found)}, but {list(wanted)} is expected")
    return [found.index(label) for label in wanted]
