"""Inputs like the ones given, with none of the coincidences that hide a slip."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

type Inputs = dict[str, Any]


def as_numbers(value: Any) -> np.ndarray | None:
    """None for what is left as it is: text, flags, functions, tables, and arrays with gaps."""
    if isinstance(value, bool) or not isinstance(value, Real | list | tuple | np.ndarray):
        return None
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array if array.dtype.kind in "iuf" and array.size and np.isfinite(array).all() else None


def _like(old: Any, new: np.ndarray) -> Any:
    if isinstance(old, np.ndarray):
        return new
    return type(old)(new.tolist()) if isinstance(old, list | tuple) else new.item()


def row_count(inputs: Inputs) -> int:
    """The length of the data, taken to be the longest first axis."""
    return max((len(x) for x in inputs.values() if _has_rows(x)), default=0)


def _has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def with_rows(inputs: Inputs, rows: np.ndarray) -> Inputs:
    """Every array of the data's length keeps these rows, and a number equal to it follows."""
    count = row_count(inputs)

    def cut(value: Any) -> Any:
        if _has_rows(value) and len(value) == count:
            return value[rows] if isinstance(value, np.ndarray) else [value[k] for k in rows]
        return value

    return {
        name: len(rows) if _is_count(name, value, count) else cut(value)
        for name, value in inputs.items()
    }


def _is_count(name: str, value: Any, count: int) -> bool:
    named = name.lower() == "n" or name.lower().startswith(("n_", "num"))
    return named and isinstance(value, Integral) and value == count


def varied(inputs: Inputs, name: str, rng: np.random.Generator, signed: bool) -> Any:
    """Another value of the same kind. With `signed`, a zero may turn negative."""
    old, x = inputs[name], as_numbers(inputs[name])
    if x is None or _is_count(name, old, row_count(inputs)):
        return old
    if x.dtype.kind in "iu":
        return _like(old, _whole(x, rng, signed).astype(x.dtype))
    return _like(old, np.asarray(_real(x, rng, signed)))


def _whole(x: np.ndarray, rng: np.random.Generator, signed: bool) -> np.ndarray:
    if np.ptp(x) > 0:  # counts or indices, which must stay in their range
        new = rng.integers(x.min(), x.max() + 1, x.shape)
        new.flat[rng.permutation(x.size)[:2]] = x.min(), x.max()
        return new
    step = rng.integers(2, 5, x.shape) + (x == 0)
    return x + np.where((x < 0) | ((x == 0) & signed), -step, step)


def _real(x: np.ndarray, rng: np.random.Generator, signed: bool) -> np.ndarray:
    factor = np.exp(rng.choice([-1, 1], x.shape) * rng.uniform(0.15, 0.9, x.shape))
    square = x.ndim == 2 and len(x) == x.shape[1] > 1 and np.allclose(x, x.T)
    if square and np.linalg.eigvalsh(x)[0] > 0:
        root = np.linalg.cholesky(x) @ (
            np.diag(factor[0]) + 0.4 * np.tril(rng.normal(size=x.shape), -1)
        )
        return root @ root.T
    if x.size > 1 and (x == np.rint(x)).all() and np.ptp(x) > 0 and (x >= 0).all() and x.ndim == 1:
        return _whole(x.astype(int), rng, signed).astype(float)
    if (x > 0).all():
        if x.ndim and x.shape[-1] > 1 and np.allclose(x.sum(axis=-1), 1):
            return x * factor / np.sum(x * factor, axis=-1, keepdims=True)
        return x * factor / np.where((x < 1).all(), 1 - x + x * factor, 1)
    if not x.any():
        return factor * (-1.3 if signed else 1.3)
    if x.ndim == 0 or (x >= 0).all():
        return x * factor
    spread = x.std(axis=0)
    return x + np.where(spread > 0, spread, np.abs(x) / 2) * rng.normal(0.3, 0.7, x.shape)


def roundings(value: Any) -> Iterator[Any]:
    """The value with fewer digits, the fewest first."""
    if (x := as_numbers(value)) is not None and x.dtype.kind == "f":
        for digits in (1, 2):
            new = np.vectorize(lambda number, n=digits: float(f"{number:.{n}g}"))(x)
            # With these, one slip looks like another.
            if not np.array_equal(new, x) and not (new.size == 1 and abs(new) in (0.5, 1, 2)):
                yield _like(value, new)
