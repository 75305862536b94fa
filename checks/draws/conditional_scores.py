"""Scores of a variable under the law that each draw's own parents give it."""

from collections.abc import Iterator

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Distribution,
    Elementwise,
    Gaussian,
    Normal,
)

from ..claims import Entry, Point
from ..laws import read_law, require_fit
from .gaussian_scores import FLAT, of_fixed, of_held, rounding_of
from .precision import Derived, Draws
from .scores import of_law, of_own_scores
from .series import Finding, of_scores


def own_draws(entry: Entry, draws: Draws) -> Array:
    """The draws that an entry describes: one variable's, or its members' laid end to end."""
    if not entry.members:
        return draws[entry.name]
    flat = [draws[name].reshape(*draws[name].shape[:2], -1) for name in entry.members]
    return np.concatenate(flat, axis=-1)


def of_conditional(entry: Entry, draws: Draws, names: list[str]) -> Iterator[Finding]:
    given = f" given {', '.join(entry.parents)}"
    name, names, raw = entry.name + given, [each + given for each in names], own_draws(entry, draws)
    first = entry.law({parent: draws[parent][0, 0] for parent in entry.parents})
    require_fit(entry.name, first, raw.shape[2:])
    if pivot := entry.pivot:
        x = Derived.of(
            draws, lambda d: pivot.pivot(own_draws(entry, d), **{k: d[k] for k in entry.parents})
        )
        yield from of_law(pivot.pivot_law, x, name, names)
        return
    if isinstance(first, Normal) and not np.all(first.sd):
        first = Gaussian(np.ravel(first.mean), factor=np.diag(np.ravel(first.sd)))
    if isinstance(first, Gaussian):
        yield from _of_gaussians(entry, first, draws, name, names)
        return

    def scores(some: Draws) -> Array:
        batch, x, parents = _rows(entry, first, some)
        z = _all_at_once(entry, first, x, parents)
        return (_one_by_one(entry, x, parents) if z is None else z).reshape(*batch, -1)

    yield from of_own_scores(first, Derived.of(draws, scores), raw, name, names)


def _rows(entry: Entry, first: Distribution, draws: Draws) -> tuple[tuple[int, ...], Array, Point]:
    """The (chain, draw) shape, and the draws and their parents with those two axes as one."""
    x = own_draws(entry, draws)
    parents = {name: draws[name].reshape(-1, *draws[name].shape[2:]) for name in entry.parents}
    return x.shape[:2], x.reshape(-1, *first.event_shape), parents


def _laws(entry: Entry, parents: Point) -> Iterator[Distribution]:
    for values in zip(*parents.values(), strict=True):
        yield entry.law(dict(zip(parents, values, strict=True)))


def _all_at_once(entry: Entry, first: Distribution, x: Array, parents: Point) -> Array | None:
    """One call with arrays of parents, trusted only if it reproduces single calls."""
    if not isinstance(first, Elementwise):
        return None
    padding = (1,) * len(first.event_shape)
    columns = {k: v.reshape(-1, *padding) if v.ndim == 1 else v for k, v in parents.items()}
    try:
        law = read_law(entry.make(**columns))
    except Exception:  # the function was written for one value, and may fail in any way
        return None
    if law.event_shape != x.shape or not isinstance(law, Elementwise):
        return None
    z = law.to_scores(x).reshape(len(x), -1)
    some = np.linspace(0, len(x) - 1, 16).astype(int)
    single = _one_by_one(entry, x[some], {k: v[some] for k, v in parents.items()})
    return z if np.allclose(z[some], single, rtol=1e-9, atol=1e-9) else None


def _one_by_one(entry: Entry, x: Array, parents: Point) -> Array:
    return np.array([law.to_scores(row) for law, row in zip(_laws(entry, parents), x, strict=True)])


def _of_gaussians(
    entry: Entry, first: Gaussian, draws: Draws, name: str, names: list[str]
) -> Iterator[Finding]:
    """One order of conditioning serves every draw, so that each score keeps its meaning."""
    root, fixed = first.root, first.var <= rounding_of(first)
    leading = root.order[: root.rank]
    keep = leading[(root.pivots**2 > FLAT * 1e-4 * first.var[leading]) & ~fixed[leading]]
    rest = np.setdiff1d(np.flatnonzero(~fixed), keep)

    def scores(some: Draws) -> Array:
        batch, x, parents = _rows(entry, first, some)
        laws, parts = _laws(entry, parents), []
        for start in range(0, len(x), step := 1 + 2**20 // first.size**2):
            rows = x[start : start + step]
            moments = [(np.ravel(law.mean), law.cov) for _, law in zip(rows, laws, strict=False)]
            mean, cov = (np.array(column) for column in zip(*moments, strict=True))
            unit = np.where(fixed, 1, np.sqrt(np.linalg.diagonal(cov)))
            u, corr = (rows - mean) / unit, cov / unit[:, None] / unit[..., None]
            lower = np.linalg.cholesky(corr[:, keep][:, :, keep])
            white = np.linalg.solve(lower, u[:, keep, None])
            miss = u[:, rest, None] - np.linalg.solve(lower, corr[:, keep][:, :, rest]).mT @ white
            parts.append(np.hstack([u, white[..., 0], miss[..., 0]]))
        return np.vstack(parts).reshape(*batch, -1)

    every, end = Derived.of(draws, scores), first.size + len(keep)
    entries, raw = every.columns(slice(first.size)), own_draws(entry, draws)
    if fixed.any():
        yield from of_fixed(entries, first, fixed, names, testable=np.zeros_like(fixed))
    claim_rounding = rounding_of(first)[~fixed] / first.var[~fixed]
    if len(rest):
        yield from of_held(every.columns(slice(end, None)), name, 0.0, claim_rounding.max())
    labels = [names[i] for i in np.flatnonzero(~fixed)]
    yield from of_scores(
        entries.columns(~fixed),
        labels,
        None,
        entrywise=True,
        claim_rounding=claim_rounding,
        raw=raw,
    )
    labels = [f"{name} (normal score {k + 1} of {len(keep)})" for k in range(len(keep))]
    white = every.columns(slice(first.size, end))
    claim_rounding = rounding_of(first)[keep] / root.pivots[np.isin(leading, keep)] ** 2
    yield from of_scores(
        white, labels, np.eye(len(keep)), entrywise=False, claim_rounding=claim_rounding, raw=raw
    )
