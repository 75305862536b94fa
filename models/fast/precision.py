"""Whether double precision can tell a Gaussian process's posterior at new inputs.

Close readings without noise inform through directions in which the prior's variance is lost to
rounding. A basis cannot hold those, and its posterior is then that of some other prior.
"""

import numpy as np

from ..inputs.arrays import Array
from .gaussian import EPS

#: The error allowed in a posterior variance, as a share of it.
SHARE = 0.02
#: An error this small, as a share of the prior's variance, is met right beside any reading.
NEGLIGIBLE = 1e-13


def require_precision(
    cov: Array, root: Array, old: np.ndarray, new: np.ndarray, noise_sd: Array, finite_rank: bool
) -> None:
    """`root` stands in for `cov`, of which `old` are read and `new` are wanted. y plays no part."""
    sd = np.sqrt(np.diag(cov)).clip(1e-150)
    root = root / sd[:, None]
    lost = 2 * len(cov) ** 0.5 * EPS * np.sum(root**2, axis=0).max(initial=1)
    read, group = np.unique(old, return_inverse=True)
    with np.errstate(divide="ignore", over="ignore"):
        noise_var = 1 / np.bincount(group, (sd[old] / noise_sd) ** 2)
    wanted = np.setdiff1d(new, read[noise_var == 0])
    if finite_rank or not len(wanted) or (noise_var > 1e4 * lost).all():
        return

    cov = cov / np.outer(sd, sd)
    noise_var = noise_var.clip(max=1)  # a vague reading must not swamp the small eigenvalues
    values, vectors = np.linalg.eigh(cov[np.ix_(read, read)] + np.diag(noise_var))
    whiten = vectors.T / np.sqrt(values.clip(lost))[:, None]
    explained = whiten @ cov[np.ix_(read, wanted)]
    variance = np.abs(cov[wanted, wanted] - np.sum(explained**2, axis=0))
    # Each column is a wanted value less its best prediction from the readings.
    contrast = np.zeros((len(cov), len(wanted)))
    contrast[read] = -whiten.T @ explained
    contrast[wanted, range(len(wanted))] += 1
    missed = (cov - root @ root.T) @ contrast
    shift = np.sum((whiten @ missed[read]) ** 2, axis=0)
    error = np.abs(np.sum(contrast * missed, axis=0)) + EPS * np.sum(contrast**2, axis=0)
    unsure = (error + shift / SHARE > SHARE * variance) & (error + shift > NEGLIGIBLE)
    if values[0] < lost:  # that direction could explain all that is left of any correlated value
        unsure |= explained.any(axis=0)
    if unsure.any():
        enough = 200 * np.sqrt(lost) * sd[read].max()
        raise ValueError(
            f"noise_sd is too small for inputs this close: double precision cannot determine the "
            f"posterior at {np.isin(new, wanted[unsure]).sum()} of the {len(new)} rows of X_new. "
            f"Raise noise_sd ({enough:.0e} is enough), or use fewer rows of X."
        )
