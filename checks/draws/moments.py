"""Claimed against sampled moments, in the variables' own units, for people to read."""

import numpy as np
import pandas as pd
import xarray as xr

from ..claims import Claim
from . import traces
from .batches import Batches


def _batches(trace: xr.DataTree, name: str) -> Batches:
    x = traces.values(trace, name)
    if x.shape[1] < 2:
        raise ValueError("there are too few draws to summarise")
    return Batches(x.reshape(*x.shape[:2], -1))


def means_and_sds(trace: xr.DataTree, claim: Claim) -> pd.DataFrame:
    """A row for each entry. The exact columns are NaN where the claim is only a conditional."""
    tables = []
    for name in claim.factors:
        law, batches = claim.marginals.get(name), _batches(trace, name)
        columns = {
            "exact_mean": np.ravel(law.mean) if law else np.nan,
            "sampled_mean": batches.mean,
            "mcse_mean": batches.mean_error,
            "exact_sd": np.ravel(law.sd) if law else np.nan,
            "sampled_sd": batches.sd,
            "mcse_sd": batches.sd * batches.log_sd_error,
        }
        tables.append(pd.DataFrame(columns, index=traces.entry_names(trace, name)))
    return pd.concat(tables)


def covariances(trace: xr.DataTree, claim: Claim) -> pd.DataFrame:
    """A row for each pair of entries of one variable, an entry with itself included."""
    tables = []
    for name in claim.factors:
        batches, names = _batches(trace, name), np.array(traces.entry_names(trace, name))
        i, j = np.triu_indices(len(names))
        try:
            exact = claim.marginals[name].cov[i, j]
        except KeyError, NotImplementedError:
            exact = np.full(len(i), np.nan)
        (corr, error), units = batches.products(), batches.sd[i] * batches.sd[j]
        columns = {"exact": exact, "sampled": corr[i, j] * units, "mcse": error[i, j] * units}
        tables.append(pd.DataFrame(columns, index=[names[i], names[j]]))
    return pd.concat(tables).rename_axis(["first", "second"])
