"""Checked counts, lifetimes and labels. Unchecked, PyMC would round a count of 2.5 down."""

from typing import Any

import numpy as np

from .arrays import Array, array, require_positive


def number(name: str, value: Any) -> Array:
    result = array(name, value)
    if result.size != 1:
        raise ValueError(f"{name} must be one number, but has shape {result.shape}")
    return result.reshape(())


def parameters(**values: Any) -> dict[str, Array]:
    """One positive number each, as float64: PyTensor may hold a Python float in 32 bits."""
    return {name: require_positive(name, number(name, value)) for name, value in values.items()}


def switch(name: str, value: Any) -> bool:
    if type(value) not in (bool, np.bool_):
        raise ValueError(f"{name} must be True or False")
    return bool(value)


def whole(name: str, value: Array, least: int = 0) -> Array:
    """Left as floats: PyMC wraps observed integers round at 32 bits, without a warning."""
    if ((value % 1 != 0) | (value < least) | (value > 2**53)).any():
        raise ValueError(f"{name} must hold whole numbers from {least} to 2^53")
    return value


def require_aligned(**values: Any) -> None:
    tables = {name: value for name, value in values.items() if hasattr(value, "iloc")}
    first = next(iter(tables), "")
    for name, table in tables.items():
        if not table.index.equals(tables[first].index):
            raise ValueError(f"{name} and {first} have different row labels")


def columns(groups: Any = None, **values: Any) -> list[Array]:
    """Vectors with the length of the first; a scalar among the others fills its vector."""
    require_aligned(**values, groups=groups)
    rows = len(np.atleast_1d(array(*next(iter(values.items())))))
    return [array(name, value, (rows,)) for name, value in values.items()]


def lifetimes(y: Any, censored: Any) -> dict[str, Any]:
    times, flags = columns(y=y, censored=censored)
    if set(flags.tolist()) - {0, 1}:
        raise ValueError("censored must be True (the value exceeds y) or False in each row")
    return {"y": times, "censored": flags == 1}


def coded(name: str, value: Any, rows: int, known: Any, source: str) -> tuple[list[Any], Any]:
    """The labels, sorted unless `source` has made them `known`, and each row's code."""
    if np.shape(value) != (rows,):
        raise ValueError(f"{name} must have {rows} labels, but has shape {np.shape(value)}")
    each = np.asarray(value, dtype=object).tolist()
    try:
        if any(x is None or (isinstance(x, float) and not np.isfinite(x)) for x in set(each)):
            raise TypeError("one is missing or infinite")
        labels = sorted(set(each)) if known is None else list(known)
    except TypeError as error:
        raise ValueError(f"{name} must hold labels of one kind, none missing: {error}") from None
    codes = dict(zip(labels, range(len(labels)), strict=True))
    if not codes or len(codes) < len(labels) or not codes.keys() >= set(each):
        raise ValueError(f"{source} must name each label in {name} once, but has {labels}")
    return labels, np.array([codes[label] for label in each], dtype=int)


def by_label(name: str, value: Any, labels: list[Any]) -> Array:
    """From a scalar, a list in the order of `labels`, or {label: value}."""
    if hasattr(value, "keys"):
        if len(value) != len(labels) or any(label not in value for label in labels):
            raise ValueError(f"{name} must have the labels {labels}")
        value = [value[label] for label in labels]
    return _signed(name, array(name, value, (len(labels),)))


def _signed(name: str, values: Array) -> Array:
    """Only a mean may be zero or less."""
    return values if name == "prior_mean" else require_positive(name, values)


def grouped(groups: Any, rows: int, **priors: Any) -> dict[str, Any]:
    """The prior's values: for all rows, or for each label in `groups`, with each row's code."""
    keyed = {name: value for name, value in priors.items() if hasattr(value, "keys")}
    if groups is None:
        for name, value in priors.items():
            if name in keyed or np.size(value) > 1:
                raise ValueError(f"{name} has a value for each group, so groups must be given")
        return {name: _signed(name, number(name, value)) for name, value in priors.items()}
    source = next(iter(keyed or priors))
    labels, codes = coded("groups", groups, rows, keyed[source].keys() if keyed else None, source)
    values = {name: by_label(name, value, labels) for name, value in priors.items()}
    return values | {"groups": codes, "coords": {"group": labels}}
