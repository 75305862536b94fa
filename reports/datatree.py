"""Either twin as an ArviZ DataTree, with the pointwise log likelihood that `az.loo` needs."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..analytic import Posterior
from ..analytic.inputs import arrays as check
from ..analytic.numerics.linalg import LOG_2PI
from ..checks.result import Result

MAX_VALUES = 2e8


def to_datatree(
    twin: Posterior | Result,
    model: Any = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    noise_sd: ArrayLike | None = None,
    draws: int = 1000,
    seed: int | None = None,
) -> xr.DataTree:
    """`draws` in each chain from an exact posterior, or from the NUTS trace of a result.

    The log likelihood comes from the PyMC `model` if that has a term for each row. Or give the
    data: X and y (and `noise_sd`, if it was known) for a regression, y and `noise_sd` for a GP
    with f_new at X, or X alone for a mean and covariance.
    """
    if not isinstance(draws, int | np.integer) or draws < 1:
        raise ValueError(f"draws must be a whole number from 1 up, but is {draws!r}")
    if isinstance(twin, Result):
        trace = twin.require_trace()
        step = max(trace["posterior"].sizes["draw"] // draws, 1)
        tree = trace.isel(draw=slice(0, step * draws, step), missing_dims="ignore").copy()
    elif isinstance(twin, Posterior):
        tree = twin.to_datatree(draws, seed=seed, model=model)
    else:
        raise ValueError(f"twin must be an exact posterior or a result, not {type(twin).__name__}")
    if X is not None or y is not None:
        name, observed, logs = _from_data(tree["posterior"], X, y, noise_sd)
        rows = {"observation": np.arange(len(observed))}
        sampled = {dim: tree["posterior"][dim].values for dim in ("chain", "draw")}
        tree["log_likelihood"] = xr.DataTree(xr.Dataset({name: xr.DataArray(logs, sampled | rows)}))
        dims = ["observation", f"{name}_feature"][: observed.ndim]
        tree["observed_data"] = xr.DataTree(xr.Dataset({name: (dims, observed)}, rows))
    elif model is not None:
        _add_from_model(tree, model)
    return tree


def _add_from_model(tree: xr.DataTree, model: Any) -> None:
    import pymc as pm

    absent = [rv.name for rv in model.free_RVs if rv.name not in tree["posterior"]]
    if absent or model.potentials or not model.observed_RVs:
        why = f"these draws lack its {absent[0]!r}" if absent else "it has potentials, or no data"
        raise ValueError(
            f"model does not give the likelihood of each row: {why}. For a regression, a GP or a "
            "mean and covariance, pass the data as X and y; otherwise leave model out"
        )
    if "log_likelihood" in tree.children:
        del tree["log_likelihood"]
    pm.compute_log_likelihood(tree, model=model, progressbar=False)


def _from_data(draws: Any, X: Any, y: Any, noise_sd: Any) -> tuple[str, np.ndarray, np.ndarray]:
    """The name of what was observed, its values, and their (chain, draw, row) log densities."""
    rows = len(check.matrix("X", X) if y is None else check.vector("y", y))
    if rows * draws.sizes["chain"] * draws.sizes["draw"] > MAX_VALUES:
        raise ValueError(f"rows × draws is over the limit of {MAX_VALUES:,.0f}; lower draws")
    if y is None and "Sigma" in draws and draws["Sigma"].ndim == 4 and draws["mu"].ndim == 3:
        X, lower = _columns(X, draws["mu"]), np.linalg.cholesky(draws["Sigma"].values)
        log_det = np.linalg.slogdet(lower)[1][..., None]
        z = np.linalg.solve(lower, X.T - draws["mu"].values[..., None])
        return "X", X, -0.5 * ((z**2).sum(axis=-2) + X.shape[1] * LOG_2PI) - log_det
    if X is not None and y is not None and "weights" in draws:
        y = check.observations(X, y)[1]
        mean = draws["weights"].values @ _columns(X, draws["weights"]).T
    elif X is None and "f_new" in draws and draws["f_new"].shape[-1] == rows:
        y, mean = check.vector("y", y), draws["f_new"].values
    else:
        raise ValueError(
            "give X and y for a regression, y alone for a GP whose f_new is at its own X, or X "
            "alone for a mean and covariance"
        )
    if ("noise_var" in draws) == (noise_sd is not None):
        raise ValueError("give noise_sd if the noise was known, and only then")
    if noise_sd is None:
        sd = np.sqrt(draws["noise_var"].values)[..., None]
    else:
        sd = check.positive("noise_sd", check.vector("noise_sd", noise_sd, rows))
    return "y", y, -0.5 * (((y - mean) / sd) ** 2 + LOG_2PI) - np.log(sd)


def _columns(X: Any, variable: xr.DataArray) -> np.ndarray:
    labels = variable.get_index(variable.dims[-1])
    named = None if list(labels) == list(range(len(labels))) else tuple(labels)
    return check.matrix("X", X, len(labels), named)
