"""Laws of whole numbers: labels, indicators, positions and counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, ndtri, xlogy

from ..inputs.arrays import Array, Labels, numbers, positive
from .base import Distribution, Seed
from .elementwise import Elementwise


class _Whole(Distribution):
    is_discrete = True

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Any:
        """As integers, which can index an array."""
        return super().sample(size, seed).astype(int)


class Discrete(_Whole, Elementwise):
    """Independent whole numbers that follow a SciPy law. `logpdf` is the log of the mass."""

    @property
    def name(self) -> str:
        return self._law if isinstance(self._law, str) else self._law.name

    def log_densities(self, x: ArrayLike) -> Array:
        return self._call("logpmf", x)

    def pmf(self, x: ArrayLike) -> Array:
        return np.exp(self.log_densities(x))

    def to_scores(self, x: Array) -> Array:
        """The value k owns the interval k ± ½, so draws with uniform noise added score normally."""
        k = np.rint(x)
        share, mass = x - k + 0.5, self.pmf(k)
        below, above = self.cdf(k - 1) + share * mass, self.sf(k) + (1 - share) * mass
        z = np.where(below < above, ndtri(below), -ndtri(above)).clip(-38, 38)
        return self._flat(np.where(np.isneginf(self.log_densities(k)), np.copysign(np.inf, z), z))

    def from_scores(self, z: Array) -> Array:
        return super().from_scores(z.clip(-8, 8)).clip(*self.support)


class Categorical(Discrete):
    """One of `values`, by default 0 to K − 1. Each row of `probs` is an independent entry."""

    def __init__(
        self, probs: ArrayLike, values: ArrayLike | None = None, *, labels: Labels = None
    ) -> None:
        self.probs = _probabilities(probs)
        count = self.probs.shape[-1]
        self.values = np.arange(count) * 1.0 if values is None else numbers("values", values)
        whole = self.values.shape == (count,) and (self.values == np.rint(self.values)).all()
        if not whole or (np.diff(self.values) <= 0).any():
            raise ValueError(f"values must be {count} whole numbers in rising order")
        self.event_shape, self.labels = self.probs.shape[:-1], labels

    @property
    def name(self) -> str:
        return "Categorical"

    @property
    def parameters(self) -> dict[str, Any]:
        plain = self.values[0] == 0 and self.values[-1] == len(self.values) - 1
        return {"probs": self.probs} | ({} if plain else {"values": self.values})

    def _entry(self, index: tuple[Any, ...]) -> Categorical:
        return Categorical(self.probs[index], self.values)

    def _call(self, method: str, *x: ArrayLike) -> Any:
        probs, values = self.probs, self.values
        if not x:
            mean = probs @ values
            var = np.sum(probs * (values - mean[..., None]) ** 2, axis=-1)
            return {"mean": mean, "var": var, "support": (values[0], values[-1])}[method]
        at, none = np.asarray(x[0], float), np.zeros_like(probs[..., :1])
        # Each tail is summed from its own end, where it is small.
        below = np.concatenate([none, probs.cumsum(axis=-1)], axis=-1)
        above = np.concatenate([probs[..., ::-1].cumsum(axis=-1)[..., ::-1], none], axis=-1)
        if method == "ppf":
            return values[_count_under(below[..., 1:-1], at)]
        if method == "isf":
            return values[_count_under(-above[..., 1:-1], -at)]
        place = np.searchsorted(values, at, "right")
        if method != "logpmf":
            return _pick(below if method == "cdf" else above, place)
        with np.errstate(divide="ignore"):
            return np.log(_pick(probs, place - 1) * (values[place - 1] == at))


class Multinomial(_Whole):
    """`total` items, each put in a category with these `probs`. Rows are independent."""

    def __init__(self, total: ArrayLike, probs: ArrayLike) -> None:
        total, probs = positive("total", total, or_zero=True), _probabilities(probs)
        self.event_shape = np.broadcast_shapes((*total.shape, 1), probs.shape)
        self.total = np.broadcast_to(total, self.event_shape[:-1])
        self.probs = np.broadcast_to(probs, self.event_shape)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"total": self.total, "probs": self.probs}

    @property
    def marginals(self) -> Discrete:
        return Discrete("binom", n=self.total[..., None], p=self.probs)

    @property
    def mean(self) -> Array:
        return self.marginals.mean

    @property
    def var(self) -> Array:
        return self.marginals.var

    @property
    def n_scores(self) -> int:
        return self.size - self.total.size

    def logpdf(self, x: ArrayLike) -> Array:
        counts = self._events(x)
        rows = gammaln(self.total + 1) + (xlogy(counts, self.probs) - gammaln(counts + 1)).sum(-1)
        rows = np.where((counts.sum(-1) == self.total) & (counts >= 0).all(-1), rows, -np.inf)
        return rows.sum(axis=tuple(range(-self.total.ndim, 0)))

    @property
    def _shares(self) -> Array:
        """The chance of each category but the last, for an item that the earlier ones left."""
        rest = self.probs[..., ::-1].cumsum(axis=-1)[..., ::-1]
        return (self.probs / np.maximum(rest, 1e-300))[..., :-1].clip(max=1)

    def to_scores(self, x: Array) -> Array:
        counts = np.rint(x)
        left = counts[..., ::-1].cumsum(axis=-1)[..., ::-1]
        z = Discrete("binom", left[..., :-1].clip(0), self._shares).to_scores(x[..., :-1])
        z = z.reshape(*x.shape[: -len(self.event_shape)], -1)
        return np.where(np.isneginf(self.logpdf(counts))[..., None], np.inf, z)

    def from_scores(self, z: Array) -> Array:
        z = z.reshape(*z.shape[:-1], *self._shares.shape)
        left, counts = self.total + np.zeros(z.shape[:-1]), list[Array]()
        for k in range(z.shape[-1]):
            taken = Discrete("binom", left, self._shares[..., k]).from_scores(z[..., k].ravel())
            left, counts = left - taken, [*counts, taken]
        return np.stack([*counts, left], axis=-1)


def _probabilities(probs: ArrayLike) -> Array:
    found = positive("probs", probs, or_zero=True)
    sums = found.sum(axis=-1, keepdims=True) if found.ndim else np.zeros(1)
    if (np.abs(sums - 1) > 1e-5).any():
        worst = sums.flat[np.abs(sums - 1).argmax()]
        raise ValueError(f"probs must sum to 1 along the last axis, but sum to {worst:.6g}")
    return found / sums


def _pick(table: Array, place: np.ndarray) -> Array:
    """From each entry's own row of the table."""
    rows = np.arange(table[..., 0].size).reshape(table.shape[:-1])
    return table.reshape(rows.size, -1)[rows, place]


def _count_under(table: Array, at: Array) -> np.ndarray:
    if table.ndim == 1:
        return np.searchsorted(table, at)
    return np.count_nonzero(table < at[..., None], axis=-1)
