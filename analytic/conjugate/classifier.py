"""Bayes' rule over classes, and the checks on labelled rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from ..distributions import Distribution, Gaussian
from ..inputs import arrays as check
from ..inputs.arrays import Array, Labels
from ..inputs.records import categories, same_rows
from ..numerics.linalg import blocks, less, row_norms

COVARIANCES = ("separate", "shared", "diagonal")


@dataclass(frozen=True, eq=False)
class Classifier:
    """P(class k | x) ∝ shares[k] · laws[k](x). Results have a column for each of `classes`."""

    classes: tuple[Hashable, ...]
    shares: Array
    laws: Sequence[Distribution]
    columns: Labels

    def log_probabilities(self, X_new: ArrayLike) -> Array:
        return log_softmax(self._log_odds(X_new), axis=0).T

    def probabilities(self, X_new: ArrayLike) -> Array:
        odds = self._log_odds(X_new)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds.T

    def classify(self, X_new: ArrayLike) -> Any:
        """The most probable label for each row."""
        return np.array(self.classes)[self._log_odds(X_new).argmax(axis=0)]

    def _log_densities(self, rows: Array) -> Any:
        if len(rows) < 100 or not self._shared:
            return [law.logpdf(rows) for law in self.laws]
        centre, whitener, means, shrinks = self._shared
        z = whitener @ less(rows, centre).T
        squares = np.einsum("ij,ij->j", z, z) + row_norms(means)[:, None] ** 2 - 2 * (means @ z)
        laws: Any = self.laws
        return [law.logpdf_at(s * x) for law, s, x in zip(laws, shrinks, squares, strict=True)]

    @cached_property
    def _shared(self) -> tuple[Array, Array, Array, Array] | None:
        """Where the classes' covariances are multiples of one, rows are whitened once for all.

        None otherwise, or if the classes are so far apart that their distances would cancel.
        """
        cores: list[Any] = [getattr(law, "core", law) for law in self.laws]
        if not isinstance(cores[0], Gaussian) or (whitener := cores[0].root.whitener) is None:
            return None
        first = cores[0].factor
        sizes = np.array([np.abs(core.factor).sum() / np.abs(first).sum() for core in cores])
        for core, size in zip(cores, sizes, strict=True):
            if not np.allclose(core.factor, size * first, rtol=1e-13, atol=0):
                return None
        means = np.array([whitener @ (core.mean - cores[0].mean) for core in cores])
        return (cores[0].mean, whitener, means, sizes**-2) if row_norms(means).max() < 300 else None

    def _log_odds(self, X_new: ArrayLike) -> Array:
        """(class, row): each class against the row's most probable."""
        rows = check.matrix("X_new", X_new, self.laws[0].size, self.columns)
        odds = np.empty((len(self.laws), len(rows)))
        for part in blocks(len(rows), rows.shape[1], values=2**17):
            odds[:, part] = self._log_densities(rows[part])
            odds[:, part] += np.log(self.shares)[:, None]
            best = odds[:, part].max(axis=0)
            if not np.isfinite(best).all():
                raise ValueError(
                    "X_new has a row so far from every class that its distance overflows"
                )
            odds[:, part] -= best
        return odds


def by_class(
    X: ArrayLike, y: ArrayLike, classes: Any, size: int | None = None, columns: Labels = None
) -> tuple[tuple[Hashable, ...], list[Array]]:
    """The classes, and the rows of each."""
    same_rows(X=X, y=y)
    rows = check.matrix("X", X, size, columns)
    labels, index = categories("y", y, len(rows), classes, "classes")
    if len(labels) < 2:
        raise ValueError(f"y has only the class {labels[0]!r}; name the others in classes")
    return labels, [rows.compress(index == k, axis=0) for k in range(len(labels))]


def require_covariance(covariance: str) -> None:
    if not isinstance(covariance, str) or covariance not in COVARIANCES:
        raise ValueError(f"covariance must be one of {COVARIANCES}, but is {covariance!r}")
