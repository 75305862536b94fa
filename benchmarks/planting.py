"""Spoil one variable's claim or draws by a known amount."""

import numpy as np

from twinbayes.analytic import Gaussian


def spoil_scores(z, kind, size):
    z = z.copy()
    if kind == "mean":
        z[..., 0] += size
    elif kind == "sd":
        z[..., 0] *= 1 + 0.6 * size
    else:
        z[..., 1] = size * z[..., 0] + np.sqrt(1 - size**2) * z[..., 1]
    return z


def spoil_gaussian(law, kind, size):
    """Wrong in its whitened coordinates, so that even a singular claim stays valid."""
    mixing = spoil_scores(np.eye(law.rank), kind, size).T
    if kind == "mean":
        return Gaussian(law.mean + size * law.factor[:, 0], factor=law.factor)
    return Gaussian(law.mean, factor=law.factor @ mixing)


def plant(law, draws, kind, size):
    """A (law, draws) pair that differ by `size`. Other families have their draws spoilt."""
    if isinstance(law, Gaussian):
        return spoil_gaussian(law, kind, size), draws
    scored = law if law.n_scores else law.marginals
    if law.is_discrete:  # from the middle of a likely value's cell, no small shift would leave it
        draws = draws + np.random.default_rng(0).uniform(-0.5, 0.5, draws.shape)
    z = scored.to_scores(draws.reshape(draws.shape[:2] + law.event_shape))
    return law, scored.from_scores(spoil_scores(z, kind, size)).reshape(draws.shape)
