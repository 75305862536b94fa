"""Any sampler's draws, as an ArviZ DataTree."""

import itertools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from twinbayes.analytic.distributions import Array

from ..claims import Claim
from ..laws import read_law, require_fit

MAX_ENTRIES = 2_500
MAX_JOINT_ENTRIES = 5_000


def as_trace(draws: Any, claim: Any = None) -> xr.DataTree:
    """From a DataTree, a Dataset, a netCDF file or a dict of (chain, draw, ...) arrays."""
    if isinstance(draws, str | os.PathLike):
        try:
            draws = xr.load_datatree(draws, engine="h5netcdf")
        except (OSError, ValueError) as error:
            raise ValueError(f"draws: cannot read {draws} as a netCDF-4 file: {error}") from None
    if isinstance(draws, xr.DataTree) and "posterior" not in draws.children:
        if not draws.data_vars:
            raise ValueError(f"draws has no 'posterior' group, only {list(draws.children)}")
        draws = draws.to_dataset()
    if isinstance(draws, Mapping) and not isinstance(draws, xr.Dataset | xr.DataTree):
        draws = _from_arrays(draws, claim)
    if isinstance(draws, xr.Dataset):
        single = "draw" in draws.dims and "chain" not in draws.dims
        draws = xr.DataTree.from_dict(
            {"posterior": draws.expand_dims("chain") if single else draws}
        )
    if not isinstance(draws, xr.DataTree):
        raise ValueError(
            "draws must be an ArviZ DataTree, a netCDF file or a dict of (chain, draw, ...) "
            f"arrays, but is a {type(draws).__name__}"
        )
    return draws


def _from_arrays(draws: Mapping[str, Any], claim: Any) -> xr.Dataset:
    arrays = {}
    for name, value in draws.items():
        try:
            array = np.asarray(value)
            arrays[name] = array if array.dtype.kind in "fiub" else array.astype(float)
        except TypeError, ValueError:
            raise ValueError(
                f"draws[{name!r}] must be an array of numbers, with chains of equal length"
            ) from None
    if not arrays or min(array.ndim for array in arrays.values()) == 0:
        raise ValueError("draws must hold a (chain, draw, ...) array for each variable")
    if _lacks_chain_axis(arrays, claim):
        arrays = {name: array[None] for name, array in arrays.items()}
    sizes = {name: array.shape[:2] for name, array in arrays.items()}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"draws has different (chain, draw) sizes for its variables: {sizes}")
    dataset = xr.Dataset(
        {
            name: (["chain", "draw", *(f"{name}_dim_{k}" for k in range(a.ndim - 2))], a)
            for name, a in arrays.items()
        }
    )
    if dataset.sizes["chain"] > max(dataset.sizes["draw"], 64):
        raise ValueError(
            f"draws has {dataset.sizes['chain']:,} chains of {dataset.sizes['draw']} draws. The "
            "axes must be (chain, draw, ...); for one chain, add the first axis with array[None]."
        )
    return dataset.assign_coords({dim: np.arange(size) for dim, size in dataset.sizes.items()})


def _lacks_chain_axis(arrays: dict[str, Any], claim: Any) -> bool:
    """Whether the arrays are one chain, (draw, ...), going by the shapes that the claim gives."""
    for name, array in arrays.items():
        if array.ndim == 1:
            return True
        try:
            size = read_law(claim[name]).size
        except KeyError, TypeError, ValueError:
            continue
        if np.prod(array.shape[2:]) != size and np.prod(array.shape[1:]) == size:
            return True
    return False


def _stored(name: str) -> str:
    """A slash would make a name into a path."""
    return name.replace("/", "\N{DIVISION SLASH}")


def completed(trace: xr.DataTree, claim: Claim) -> xr.DataTree:
    """With the draws of whatever else the claim speaks of."""
    added = {}
    for name, entry in claim.factors.items():
        if entry.subject and _stored(name) not in trace["posterior"].data_vars:
            x = entry.subject.of({each: values(trace, each) for each in entry.variables}, np, 2)
            dims = [f"{_stored(name)}_dim_{k}" for k in range(x.ndim - 2)]
            added[_stored(name)] = xr.DataArray(x, dims=["chain", "draw", *dims])
    if not added:
        return trace
    trace = trace.copy()
    trace["posterior"] = trace["posterior"].to_dataset().assign(added)
    return trace


def variable(trace: xr.DataTree, name: str) -> xr.DataArray:
    array = trace["posterior"].data_vars[_stored(name)]
    if not {"chain", "draw"} <= set(array.dims):
        raise ValueError(f"draws of {name} need chain and draw dimensions, but have {array.dims}")
    return array.transpose("chain", "draw", ...)


def values(trace: xr.DataTree, name: str) -> Array:
    return variable(trace, name).to_numpy()


def entry_names(trace: xr.DataTree, name: str) -> list[str]:
    """'weights[GNP]' and so on, in flattened order."""
    array = variable(trace, name)
    axes = [[str(label) for label in array.get_index(dim)] for dim in array.dims[2:]]
    return [f"{name}[{', '.join(index)}]" if index else name for index in itertools.product(*axes)]


def require_match(trace: xr.DataTree, claim: Claim) -> None:
    require_sizes(claim)
    for name in claim.factors:
        array = variable(trace, name)
        require_size(name, array.shape[2:])
        if name in claim.marginals:
            labels = array.get_index(array.dims[-1])
            require_fit(name, claim.marginals[name], array.shape[2:], labels)


def require_sizes(claim: Claim) -> None:
    """Refuse a claim that is too large to test, as far as that shows without draws."""
    sizes = {name: e.pivot.pivot_law.size for name, e in claim.factors.items() if e.pivot}
    sizes |= {name: law.size for name, law in claim.marginals.items()}
    for name, size in sizes.items():
        require_size(name, (size,))
    if claim.stack:
        total = sum(sizes.get(name, 0) for name in claim.stack.members)
        if total > MAX_JOINT_ENTRIES:
            raise ValueError(
                f"the joint law of {claim.stack.name} has {total:,} entries. Every pair is tested, "
                f"so it may have {MAX_JOINT_ENTRIES:,}; dict(posterior) claims the marginals alone."
            )


def require_size(name: str, shape: tuple[int, ...]) -> None:
    if not 0 < np.prod(shape) <= MAX_ENTRIES:
        raise ValueError(
            f"claim[{name!r}] has {np.prod(shape):,} entries. Every pair is tested, so a variable "
            f"may have from 1 to {MAX_ENTRIES:,}; claim a part of it through a pm.Deterministic."
        )


def count_divergences(trace: xr.DataTree) -> int:
    """Among the sampler's statistics, or beside the draws, as in a dict or a table from Stan."""
    groups = [trace[name] for name in ("sample_stats", "posterior") if name in trace.children]
    flags = [g[key] for g in groups for key in ("diverging", "divergent__") if key in g.data_vars]
    return max((int(np.count_nonzero(flag)) for flag in flags), default=0)


def moving(trace: xr.DataTree, names: list[str]) -> np.ndarray:
    """(chain, draw, entry) for these variables, less entries that are constant by construction."""
    arrays = [values(trace, name) for name in names]
    x = np.concatenate([a.reshape(*a.shape[:2], -1) for a in arrays], axis=-1)
    moves = np.ptp(x, axis=(0, 1)) > 1e-15 * np.abs(x[0, 0])
    return x if moves.all() else x[..., moves]
