"""A page cannot show 200 panels, so figures and the ArviZ summary take a few entries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from twinbayes.analytic.distributions import Distribution
from twinbayes.checks.draws import traces
from twinbayes.checks.result import Result


@dataclass(frozen=True)
class Shown:
    """One entry of a variable, with its (chain, draw) draws."""

    name: str
    variable: str
    index: int
    draws: np.ndarray
    law: Distribution | None

    @property
    def key(self) -> str:
        """Its name for ArviZ. A label may hold a slash, which a DataTree refuses."""
        return f"{self.variable}[{self.index}]"


def select(result: Result, most: int, length: int | None = None, thin: bool = True) -> list[Shown]:
    """Entries that vary, spread evenly. Chains are thinned, or else cut, to `length` draws."""
    trace, pools = result.require_trace(), []
    for variable in result.claim.factors:
        x = traces.values(trace, variable)
        step = max(x.shape[1] // length, 1) if length and thin else 1
        x = x[:, ::step][:, :length]
        flat = x.reshape(*x.shape[:2], -1)
        varies = np.ptp(flat, axis=(0, 1)) > 1e-12 * np.abs(flat[0, 0])
        varies &= np.isfinite(flat).all(axis=(0, 1))
        if x.ndim == 4 and x.shape[2] == x.shape[3] and np.allclose(x[0, 0], x[0, 0].T):
            varies &= np.triu(np.ones(x.shape[2:], bool)).ravel()
        names, law = traces.entry_names(trace, variable), result.claim.marginals.get(variable)
        pools.append(
            [Shown(names[i], variable, int(i), flat[..., i], law) for i in np.flatnonzero(varies)]
        )
    counts = [0] * len(pools)
    while sum(counts) < min(most, sum(map(len, pools))):
        open_pools = (k for k, pool in enumerate(pools) if counts[k] < len(pool))
        counts[min(open_pools, key=counts.__getitem__)] += 1
    return [
        pool[i]
        for pool, count in zip(pools, counts, strict=True)
        for i in np.linspace(0, len(pool) - 1, count).round().astype(int)
    ]


def as_tree(entries: list[Shown]) -> Any:
    """Each entry as a scalar variable, so that ArviZ draws one panel for it."""
    if not entries:
        raise ValueError("this result has no finite draws that vary, so there is nothing to draw")
    chains, draws = entries[0].draws.shape
    dataset = xr.Dataset(
        {entry.key: (("chain", "draw"), entry.draws) for entry in entries},
        coords={"chain": np.arange(chains), "draw": np.arange(draws)},
    )
    return xr.DataTree.from_dict({"posterior": dataset})
