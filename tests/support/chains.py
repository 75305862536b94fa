"""Autocorrelated chains with an exactly known law."""

import numpy as np
from scipy.signal import lfilter


def normal_chains(rng, shape, autocorrelation=0.0):
    """Stationary AR(1) series of standard normals, shaped (chain, draw, ...)."""
    shocks = rng.standard_normal(shape)
    shocks[:, 1:] *= np.sqrt(1 - autocorrelation**2)
    return lfilter([1], [1, -autocorrelation], shocks, axis=1)


def chains_of(law, rng, draws, autocorrelation=0.0, chains=4):
    return law.from_scores(normal_chains(rng, (chains, draws, law.n_scores), autocorrelation))
