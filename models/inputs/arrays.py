"""Checked arrays and coordinates. Unchecked, PyMC would impute a NaN and broadcast a bad shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np

type Array = np.typing.NDArray[np.float64]


def array(name: str, value: Any, shape: tuple[int, ...] | None = None, like: Any = None) -> Array:
    """Finite floats. A scalar fills `shape`; a pandas object is sorted into the labels `like`."""
    if like is not None and _has_labels(like) and hasattr(value, "iloc"):
        for axis, labels in enumerate(value.axes[: len(shape or ())]):
            value = _sorted(name, value, axis, like) if _has_labels(labels) else value
    try:
        if np.asarray(value).dtype.kind in "cmM" or np.ma.is_masked(value):
            raise TypeError("it is complex, a date or masked")
        result = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if not np.isfinite(result).all():
        raise ValueError(f"{name} has a NaN or infinite value")
    if shape is None:
        return result
    if result.ndim == 0:
        return np.full(shape, result)
    if result.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{name} must have shape {shape}, but has shape {result.shape}")
    return result.reshape(shape)


def require_positive(name: str, value: Array, or_zero: bool = False) -> Array:
    if (value < 0).any() or not (or_zero or value.all()):
        raise ValueError(f"{name} must {'not be negative' if or_zero else 'be positive'}")
    return value


def sd(name: str, value: Any, size: int, like: Any = None) -> Array:
    return require_positive(name, array(name, value, (size,), like), or_zero=True)


def positive(name: str, value: Any, shape: tuple[int, ...] = (), like: Any = None) -> Array:
    return require_positive(name, array(name, value, shape, like))


def table(name: str, value: Any, like: Any = None) -> Array:
    """A matrix with a row for each case, and with the columns of the table `like`."""
    if _has_labels(getattr(value, "columns", ())) and _has_labels(getattr(like, "columns", ())):
        value = _sorted(name, value, 1, like.columns)
    result = array(name, value)
    result = result.reshape(-1, 1) if result.ndim < 2 else result
    width = result.shape[1] if like is None else len(columns(like))
    if result.ndim != 2 or result.shape[1] != width or width == 0:
        raise ValueError(f"{name} must have shape (rows, {width}), but has shape {result.shape}")
    return result


def data(X: Any, y: Any, noise_sd: Any = 0.0) -> tuple[Array, Array, Array]:
    """Inputs, with a target and a noise sd for each row."""
    inputs = table("X", X)
    for name, value in {"y": y, "noise_sd": noise_sd}.items():
        if hasattr(value, "iloc") and hasattr(X, "iloc") and not value.index.equals(X.index):
            raise ValueError(f"{name} and X have different row labels; align them, or pass arrays")
    targets = array("y", np.atleast_1d(array("y", y)), (len(inputs),))
    return inputs, targets, sd("noise_sd", noise_sd, len(inputs))


def new_rows(X_new: Any, like: Any) -> tuple[Array | None, dict[str, list[Any]]]:
    """The rows, and their labels if they have any: PyMC resizes an unlabelled dim freely."""
    if X_new is None:
        return None, {}
    values, labels = table("X_new", X_new, like), rows(X_new)
    return values, {"new": labels} if _has_labels(labels) else {}


def compact(values: Array) -> Array:
    """One number if all are the same, so that it also serves rows that are added later."""
    return values[0] if len(values) and (values == values[0]).all() else values


def covariance(name: str, value: Any, size: int, like: Any = None) -> Array:
    """A symmetric positive semi-definite matrix. A scalar multiplies the identity."""
    if np.size(value) == 1 and (np.ndim(value) == 0 or size == 1):
        value = array(name, value).item() * np.eye(size)
    cov = array(name, value, (size, size), like)
    scale = np.sqrt(np.abs(np.diag(cov)))
    corr = cov / np.maximum(np.outer(scale, scale), 1e-300)
    if np.abs(corr - corr.T).max() > 1e-7:
        raise ValueError(f"{name} is not symmetric")
    spectrum = np.linalg.eigvalsh(corr)
    if spectrum[0] < -1e-9 * spectrum[-1]:
        raise ValueError(f"{name} is not positive semi-definite")
    return (cov + cov.T) / 2


def moments(mean: Any, cov: Any) -> tuple[list[Any], Array, Array]:
    """The names of a Gaussian's entries, with its mean and covariance in their order."""
    labelled = hasattr(mean, "iloc") or (np.ndim(mean) and not hasattr(cov, "iloc"))
    names = rows(mean if labelled else cov)
    centre = array("mean", mean, (len(names),), names)
    return names, centre, covariance("cov", cov, len(names), names)


def linear_map(name: str, value: Any, outputs: list[Any], inputs: list[Any]) -> Array:
    """An (outputs, inputs) matrix. A scalar multiplies the identity, and a vector is one row."""
    shape = len(outputs), len(inputs)
    if np.ndim(value) == 0 and shape[0] == shape[1]:
        return array(name, value) * np.eye(shape[0])
    if np.ndim(value) == 1 and shape[0] == 1:
        return array(name, value, shape[1:], inputs)[None]
    if np.shape(value) != shape:
        raise ValueError(f"{name} must have shape {shape}, but has shape {np.shape(value)}")
    for axis, like in enumerate([outputs, inputs] if hasattr(value, "iloc") else []):
        if _has_labels(like) and _has_labels(value.axes[axis]):
            value = _sorted(name, value, axis, like)
    return array(name, value)


def rows(value: Any) -> list[Any]:
    """Coordinates for the first axis: pandas labels where they are distinct, or 0, 1, 2, ..."""
    return _coordinates(getattr(value, "axes", [None])[0], len(np.atleast_1d(value)))


def columns(value: Any) -> list[Any]:
    size = np.shape(value)[1] if np.ndim(value) == 2 else 1
    return _coordinates(getattr(value, "columns", None), size)


def readings(given: Any, noise_sd: Any, names: list[Any]) -> tuple[Any, Array, Array]:
    """The positions, values and noise sds in {index or label: value}."""
    if not hasattr(given, "items"):
        raise ValueError("given must map an index or a label to a value, such as {0: 26.0}")
    values, size = dict(given.items()), len(names)
    lookup = {i: i % size for i in range(-size, size)} | {key: i for i, key in enumerate(names)}
    if unknown := [key for key in values if key not in lookup]:
        raise ValueError(f"given has {unknown[0]!r}, which is neither an index nor a label")
    seen = np.array([lookup[key] for key in values], dtype=int)
    if len(set(seen)) < len(seen):
        raise ValueError("given refers to the same entry twice")
    if isinstance(noise_sd, Mapping):
        if noise_sd.keys() != values.keys():
            raise ValueError("noise_sd must have the same keys as given")
        noise_sd = [noise_sd[key] for key in values]
    noise = sd("noise_sd", noise_sd, len(seen), list(values))
    return seen, array("given", list(values.values()), seen.shape), noise


def _coordinates(labels: Any, size: int) -> list[Any]:
    if labels is None or len(set(labels)) < size:
        return list(range(size))
    mixed = len({type(label) for label in labels}) > 1
    return [str(label) if mixed or isinstance(label, tuple) else label for label in labels]


def _has_labels(labels: Any) -> bool:
    return list(labels) != list(range(len(labels)))


def _sorted(name: str, value: Any, axis: int, like: Any) -> Any:
    found = list(value.axes[axis])
    if found == list(like):
        return value
    if set(found) != set(like) or len(found) != len(like):
        raise ValueError(f"{name} is labelled {found}, but {list(like)} is expected")
    return value.reindex(list(like), axis=axis)
