"""Turn draws into series that are standard normal if the claim is right."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import ndtri

from twinbayes.analytic.distributions import (
    Array,
    Distribution,
    Elementwise,
    Gaussian,
    Normal,
    as_distribution,
)

from . import traces
from .claims import Entry, require_fit

#: Directions of a correlation matrix with less variance than this are bounded, not whitened.
FLAT = 1e-8


@dataclass(frozen=True)
class Series:
    """(chain, draw, k) draws, claimed to be standard normal with correlations `corr`."""

    z: Array
    names: list[str]
    corr: Array | None  # None where the claim does not give them
    #: The relative error in each claimed variance that rounding explains.
    blur: Array | float = 0.0
    #: Stands in for `z` when judging convergence, where a wrong claim has flattened it.
    ranks: Array | None = None


@dataclass(frozen=True)
class Violation:
    """Something that no run of right draws can show."""

    text: str


type Finding = Series | Violation


def of_law(law: Distribution, x: Array, name: str, names: list[str]) -> Iterator[Finding]:
    """Entry by entry where the claim allows, and last of all as independent scores."""
    if isinstance(law, Normal):
        law = Gaussian(np.ravel(law.mean), factor=np.diag(np.ravel(law.sd)))
    x = x.reshape(x.shape[:2] + law.event_shape)
    if isinstance(law, Gaussian):
        yield from _of_gaussian(law, x, name, names)
        return
    x = x.astype(float, copy=False)
    if not isinstance(law, Elementwise) and (each := law.marginals) is not None:
        single = _score_names(each, name, names, law.size)
        yield from _of_scores(each.to_scores(x), x, name, single, None)
    names = _score_names(law, name, names, law.n_scores)
    yield from _of_scores(law.to_scores(x), x, name, names, np.eye(law.n_scores))


def _score_names(law: Distribution, name: str, entries: list[str], count: int) -> list[str]:
    if isinstance(law, Elementwise):
        return [f"{entry} (as a normal score)" for entry in entries]
    return [f"{name} (normal score {k + 1} of {count})" for k in range(count)]


def _of_scores(
    z: Array, x: Array, name: str, names: list[str], corr: Array | None
) -> Iterator[Finding]:
    if (np.abs(z) < 8).all():
        yield Series(z, names, corr)
        return
    from scipy.stats import rankdata  # slow to import, and right claims seldom come this far

    if outside := np.count_nonzero(~np.isfinite(z).all(axis=-1)):
        yield Violation(f"{outside:,} draws of {name} lie outside the claim's support")
    flat = x.reshape(x.shape[0] * x.shape[1], -1)
    ranks = ndtri(rankdata(flat, axis=0) / (len(flat) + 1)).reshape(*x.shape[:2], -1)
    yield Series(np.nan_to_num(z).clip(-38, 38), names, corr, ranks=ranks)


def _of_gaussian(law: Gaussian, x: Array, name: str, names: list[str]) -> Iterator[Finding]:
    rounding = law.rounding + (4 * np.finfo(x.dtype).eps * law.mean) ** 2
    varies = law.var > 1e3 * rounding
    slack = 1e-10 * max(np.abs(law.mean).max(), law.sd.max())
    for i in np.flatnonzero(~varies):
        off = np.sqrt(np.mean((x[..., i] - law.mean[i]) ** 2))
        if off > 2 * law.sd[i] + 10 * np.sqrt(rounding[i]) + slack:
            yield Violation(
                f"{names[i]} is claimed to be fixed at {law.mean[i]:.6g}, "
                f"but its draws are typically {off:.3g} away"
            )
    if not varies.any():
        return
    keep = slice(None) if varies.all() else varies
    corr, blur = law.corr[keep][:, keep], rounding[keep] / law.var[keep]
    z = (x[..., keep] - law.mean[keep]) / law.sd[keep]
    yield Series(z, [names[i] for i in np.flatnonzero(varies)], corr, blur)
    if np.array_equal(corr, np.eye(len(corr))):
        return
    variances, axes = np.linalg.eigh(corr)
    variances, axes = variances[::-1], axes[:, ::-1]
    # A negative eigenvalue is a sample of the claim's own rounding.
    fuzz = blur @ axes**2 + max(-variances[-1], 0)
    wide = variances > np.maximum(FLAT, 1e3 * fuzz)
    if not wide.all():
        spread = np.mean((z[:, :: max(z.shape[1] // 500, 1)] @ axes[:, ~wide]) ** 2, axis=(0, 1))
        if (spread > 4 * variances[~wide] + 10 * np.maximum(FLAT, 10 * fuzz[~wide])).any():
            yield Violation(
                f"the claim holds a combination of the entries of {name} fixed, "
                f"but the draws move {np.sqrt(spread.max()):.2g} sd along it"
            )
    if wide.any():
        white = z @ (axes[:, wide] / np.sqrt(variances[wide]))
        labels = [f"{name} along principal axis {k + 1}" for k in np.flatnonzero(wide)]
        yield Series(white, labels, np.eye(len(labels)), fuzz[wide] / variances[wide])


def of_conditional(entry: Entry, trace: xr.DataTree) -> Iterator[Finding]:
    """Scores of a variable under the law that each draw's own parents give it."""
    x = traces.values(trace, entry.name).astype(float, copy=False)
    parents = {name: traces.values(trace, name) for name in entry.parents}
    given = f" given {', '.join(entry.parents)}"
    names = [label + given for label in traces.entry_names(trace, entry.name)]
    flat = {name: value.reshape(-1, *value.shape[2:]) for name, value in parents.items()}
    first = entry.law({name: value[0] for name, value in flat.items()})
    require_fit(entry.name, first, x.shape[2:])
    if entry.pivot:
        pivot = entry.pivot.pivot(x, **parents)
        yield from of_law(entry.pivot.pivot_law, pivot, entry.name + given, names)
        return
    rows = x.reshape(-1, *first.event_shape)
    z = _all_at_once(entry, first, rows, flat)
    if z is None:
        z = _one_by_one(entry, first, rows, flat)
    names = _score_names(first, entry.name + given, names, z.shape[-1])
    z = z.reshape(*x.shape[:2], -1)
    yield from _of_scores(z, x, entry.name, names, np.eye(z.shape[-1]))


def _all_at_once(entry: Entry, first: Distribution, x: Array, parents: dict) -> Array | None:
    """One call with arrays of parents, trusted only if it reproduces single calls."""
    if not isinstance(first, Elementwise):
        return None
    padding = (1,) * len(first.event_shape)
    columns = {k: v.reshape(-1, *padding) if v.ndim == 1 else v for k, v in parents.items()}
    try:
        law = as_distribution(entry.make(**columns))
    except Exception:  # the function was written for one value, and may fail in any way
        return None
    if law.event_shape != x.shape or not isinstance(law, Elementwise):
        return None
    z = law.to_scores(x).reshape(len(x), -1)
    some = np.linspace(0, len(x) - 1, 16).astype(int)
    single = _one_by_one(entry, first, x[some], {k: v[some] for k, v in parents.items()})
    return z if np.allclose(z[some], single, rtol=1e-9, atol=1e-9) else None


def _one_by_one(entry: Entry, first: Distribution, x: Array, parents: dict) -> Array:
    laws = (entry.law({k: v[i] for k, v in parents.items()}) for i in range(len(x)))
    if not isinstance(first, Gaussian):
        return np.array([law.to_scores(row) for law, row in zip(laws, x, strict=True)])
    # One order of conditioning for every draw, so that each score keeps its meaning.
    root = first.root
    sure = root.pivots**2 > FLAT * 1e-4 * first.var[root.order[: root.rank]]
    keep, rest = np.split(root.order, [np.count_nonzero(sure)])
    z = np.empty((len(x), len(keep)))
    for start in range(0, len(x), step := 1 + 2**20 // first.size**2):
        part = slice(start, start + step)
        moments = [(law.mean, law.cov) for _, law in zip(x[part], laws, strict=False)]
        mean, cov = (np.array(column) for column in zip(*moments, strict=True))
        lower, gap = np.linalg.cholesky(cov[:, keep][:, :, keep]), (x[part] - mean)[..., None]
        white = np.linalg.solve(lower, gap[:, keep])
        miss = gap[:, rest] - np.linalg.solve(lower, cov[:, keep][:, :, rest]).mT @ white
        allowed = FLAT * cov[:, rest, rest] + (1e-10 * mean[:, rest]) ** 2
        z[part] = np.where(
            (miss[..., 0] ** 2 > allowed).any(axis=1)[:, None], np.inf, white[..., 0]
        )
    return z
