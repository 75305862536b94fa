"""What a page shows of a result's draws, and what it calls each side."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from twinbayes.analytic.distributions import Distribution
from twinbayes.checks.draws import traces
from twinbayes.checks.result import Result


@dataclass(frozen=True)
class Names:
    """Of a claim that was proved, of one that was not, and of the law to put in its place."""

    proved: str = "exact"
    unproved: str = "your claim"
    right: str = "the right law"


@dataclass(frozen=True)
class Shown:
    """One entry of a variable, with its (chain, draw) draws."""

    name: str
    variable: str
    index: int
    draws: np.ndarray
    law: Distribution | None = None
    #: The right law, where `law` is wrong and the check found it.
    right: Distribution | None = None

    @property
    def key(self) -> str:
        """Its name for ArviZ. A label may hold a slash, which a DataTree refuses."""
        return f"{self.variable}[{self.index}]".replace("/", " over ")


@dataclass(frozen=True)
class View:
    result: Result
    names: Names = field(default_factory=Names)

    @property
    def role(self) -> str:
        return "exact" if self.result.is_exact else "claim"

    @property
    def claim_name(self) -> str:
        return self.names.proved if self.result.is_exact else self.names.unproved

    @property
    def draws_name(self) -> str:
        return "the NUTS draws" if self.result.sampling else "your draws"

    @cached_property
    def means(self) -> pd.DataFrame:
        return self.result.summary()

    @cached_property
    def covariances(self) -> pd.DataFrame:
        return self.result.covariances()

    @cached_property
    def entries(self) -> list[Shown]:
        """Those that vary. Of a symmetric matrix, only the upper triangle."""
        result, trace, found = self.result, self.result.require_trace(), []
        for variable in result.claim.factors:
            x = traces.values(trace, variable)
            flat = x.reshape(*x.shape[:2], -1)
            some = flat[:, :: max(x.shape[1] // 300, 1)].astype(float)
            varies = np.ptp(some, axis=(0, 1)) > 1e-12 * np.abs(some[0, 0])
            if x.ndim >= 4 and x.shape[-2] == x.shape[-1] and np.allclose(x[0, 0], x[0, 0].mT):
                varies &= np.triu(np.ones(x.shape[2:], bool)).ravel()
            names, law = traces.entry_names(trace, variable), result.claim.marginals.get(variable)
            right = self._right(variable)
            found += [
                Shown(names[i], variable, int(i), flat[..., i], law, right)
                for i in np.flatnonzero(varies)
            ]
        return found

    def _right(self, variable: str) -> Distribution | None:
        laws = self.result.density.laws.get(variable) if self.result.density else None
        return laws.right if laws and not laws.given and laws.right is not laws.claimed else None

    def select(self, most: int, variable: str | None = None) -> list[Shown]:
        """A page cannot show 200 panels, so each variable gets its share, spread evenly."""
        names = [variable] if variable else dict.fromkeys(e.variable for e in self.entries)
        pools = [[e for e in self.entries if e.variable == name] for name in names]
        counts = [0] * len(pools)
        while sum(counts) < min(most, sum(map(len, pools))):
            open_pools = (k for k, pool in enumerate(pools) if counts[k] < len(pool))
            counts[min(open_pools, key=counts.__getitem__)] += 1
        return [
            pool[i]
            for pool, count in zip(pools, counts, strict=True)
            for i in np.linspace(0, len(pool) - 1, count).round().astype(int)
        ]


def thinned(entry: Shown, length: int) -> Shown:
    """To at most `length` evenly spaced draws of each chain."""
    step = max(entry.draws.shape[1] // length, 1)
    return replace(entry, draws=entry.draws[:, ::step][:, :length])


def untied(entry: Shown) -> Shown:
    """Whole numbers with noise added. Their ties would otherwise be ranked by chain."""
    if (entry.draws != np.rint(entry.draws)).any() or not np.ptp(entry.draws):
        return entry
    return replace(entry, draws=entry.draws + np.random.default_rng(0).random(entry.draws.shape))


def as_tree(entries: list[Shown], pooled: bool = False) -> Any:
    """Each entry as a scalar variable, so that ArviZ draws one panel for it."""
    arrays = {e.key: (e.draws.reshape(1, -1) if pooled else e.draws).astype(float) for e in entries}
    chains, draws = arrays[entries[0].key].shape
    dataset = xr.Dataset(
        {key: (("chain", "draw"), array) for key, array in arrays.items()},
        coords={"chain": np.arange(chains), "draw": np.arange(draws)},
    )
    return xr.DataTree.from_dict({"posterior": dataset})
