"""Check data that come as one record a row: counts, lifetimes, groups and classes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import arrays as check
from .arrays import Array, Labels

#: One value for all groups, one for each in sorted order, or {label: value}.
type PerGroup = ArrayLike | Mapping[Any, float]


def counts(name: str, value: ArrayLike, least: int = 0) -> Array:
    array = check.numbers(name, value)
    whole = np.asarray(value).dtype.kind in "biu" or np.array_equal(array, np.floor(array))
    if not (whole and least <= array.min(initial=least) and array.max(initial=0) <= 2**53):
        wrong = (array < least) | (array != np.floor(array)) | (array > 2**53)
        raise ValueError(
            f"{name} must hold whole numbers from {least} to 2^53, but has {array[wrong][0]:.16g}"
        )
    return array


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, but is {value!r:.40}")
    return bool(value)


def same_rows(**columns: Any) -> None:
    indexed = [(name, value.index) for name, value in columns.items() if hasattr(value, "iloc")]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise ValueError(
                f"{name} and {indexed[0][0]} have different row labels; align them, or pass arrays"
            )


def aligned(**columns: ArrayLike) -> list[Array]:
    """Vectors as long as the first. A later scalar is repeated, in a view that is read-only."""
    same_rows(**columns)
    head, *rest = columns.items()
    first = check.vector(*head)
    later = (check.vector(name, v, len(first) if np.ndim(v) else 1) for name, v in rest)
    return [first, *(np.broadcast_to(each, len(first)) for each in later)]


def lifetimes(y: ArrayLike, censored: ArrayLike) -> tuple[Array, NDArray[np.bool_]]:
    """The times, and which of them ended in the event."""
    times, flags = aligned(y=y, censored=censored)
    events = flags == 0 if np.ndim(censored) else np.full(len(times), not flags[:1].any())
    if not (events.all() or (events | (flags == 1)).all()):
        raise ValueError(
            "censored must be True where the value is only known to exceed y, and False elsewhere. "
            "Left and interval censoring have no conjugate prior."
        )
    return times, events


def categories(
    name: str, value: Any, rows: int, known: Any = None, source: str = ""
) -> tuple[tuple[Hashable, ...], NDArray[np.intp]]:
    """The distinct labels, sorted unless they are `known`, and each row's place among them."""
    if np.shape(found := _as_labels(value)) != (rows,):
        raise ValueError(f"{name} must have {rows} labels, but has shape {np.shape(found)}")
    if rows > 1_000 and (coded := _coded(found)):  # Python need only see the distinct ones
        values = np.asarray(coded[1], dtype=object)
        labels, index = categories(name, values, len(values), known, source)
        return labels, index.take(coded[0])
    found = found if isinstance(found, np.ndarray) else np.asarray(found, dtype=object)
    each = found.tolist()
    try:
        distinct = set(each)
        if any(label in (None, np.inf, -np.inf) or label != label for label in distinct):
            raise TypeError("one is missing or infinite")
        labels = tuple(sorted(distinct) if known is None else known)
    except TypeError as error:
        raise ValueError(f"{name} must hold labels of one kind, none missing: {error}") from None
    place = {label: k for k, label in enumerate(labels)}
    if len(place) < len(labels):
        raise ValueError(f"{source} has the same label twice")
    if unknown := distinct - set(labels):
        raise ValueError(f"{name} has {unknown.pop()!r}, which is not in {source}: {list(labels)}")
    if not labels:
        raise ValueError(f"{name} is empty, so name the labels in {source}")
    return labels, np.fromiter(map(place.get, each), np.intp, rows)


def _as_labels(value: Any) -> Any:
    keep = isinstance(value, np.ndarray) or hasattr(value, "factorize")
    return value if keep else np.asarray(value, dtype=object)


def _coded(labels: Any) -> tuple[NDArray[np.intp], Any] | None:
    """Each row's place among the distinct labels, and those. None if there is no quick way."""
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iu":
        labels = np.asarray(labels)
        if (low := int(labels.min())) + len(labels) > int(labels.max()) and abs(low) < 2**62:
            codes = labels.astype(np.intp) - low
            present = np.bincount(codes) > 0
            codes = codes if present.all() else (np.cumsum(present) - 1).take(codes)
            return codes, low + np.flatnonzero(present)
    if hasattr(labels, "factorize"):  # pandas, which codes a missing label as −1
        try:
            codes, distinct = labels.factorize()
        except TypeError:
            return None
        return (codes, distinct) if codes.min() >= 0 and len(distinct) < len(codes) else None
    if labels.dtype.kind in "biu":
        distinct = np.unique(labels)
        return np.searchsorted(distinct, labels), distinct
    return None


def per_label(name: str, value: PerGroup, labels: tuple[Hashable, ...]) -> Array:
    """A number for each label. Only a mean may be zero or less."""
    given: Any = value
    if hasattr(given, "items"):
        if set(given.keys()) != set(labels):
            raise ValueError(f"{name} is labelled {list(given.keys())}, not {list(labels)}")
        given = [given[label] for label in labels]
    return _signed(name, check.vector(name, given, len(labels)))


def _signed(name: str, values: Array) -> Array:
    return values if name == "prior_mean" else check.positive(name, values)


@dataclass(frozen=True, eq=False)
class Groups:
    """Which parameter each row informs. Without `labels`, all inform one scalar."""

    labels: Labels
    index: NDArray[np.intp]

    def shaped(self, values: Array) -> Array:
        return values if self.labels else values[0]

    def keywords(self, **priors: Array) -> dict[str, Any]:
        """Parameters in the form that `grouped` reads."""
        return {
            name: dict(zip(self.labels, value.tolist(), strict=True)) if self.labels else value[0]
            for name, value in priors.items()
        }


def grouped(groups: Any, rows: int, **priors: Any) -> tuple[Groups, list[Array]]:
    """The groups, and each prior parameter for each. A labelled prior names and orders them."""
    named = [name for name, value in priors.items() if hasattr(value, "items")]
    if groups is None:
        if several := named or [name for name, value in priors.items() if np.size(value) > 1]:
            raise ValueError(f"{several[0]} has a value for each group, so groups must be given")
        values = [_signed(name, np.array([check.scalar(name, v)])) for name, v in priors.items()]
        return Groups(None, np.zeros(rows, np.intp)), values
    source = (named or list(priors))[0]
    known = list(priors[source].keys()) if named else None
    labels, index = categories("groups", groups, rows, known, source)
    return Groups(labels, index), [per_label(*prior, labels) for prior in priors.items()]
