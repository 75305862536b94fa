"""GP draws and fixed smooth functions, of one to four correlated columns; signals weak to strong.

Few rows say almost nothing of a length scale, so those are drawn from their default prior, and no
other truth is. Some have a trend, and some a cycle of known period.
"""

import numpy as np
import pandas as pd
from sklearn.gaussian_process.kernels import Matern

import twinbayes as tb

from . import correlation_factor, covers, log_uniform, units

REPLICATES, NEW = 400, 200
SHAPES = [
    lambda u: np.sin(2 * u),
    lambda u: np.tanh(2 * u),
    lambda u: np.exp(-2 * u**2),
    lambda u: np.exp(u / 2),
    lambda u: u * np.cos(3 * u),
    lambda u: u**2,
    lambda u: u,
]


def simulate(rng, rows):
    width, total = rng.choice([1, 1, 1, 2, 3, 4]), rows + NEW
    Z = (
        rng.normal(size=(total, width))
        if rng.random() < 0.5
        else rng.uniform(-1.7, 1.7, (total, width))
    )
    Z = Z @ correlation_factor(rng, width).T
    signal, drawn, options = log_uniform(rng, 0.2, 30), rng.random() < 0.5, {}
    if drawn:
        lengths = rng.lognormal(0, 1.3, width) * (1 if width == 1 else 1.5 * width**0.5)
        root = np.linalg.cholesky(Matern(lengths, nu=2.5)(Z) + 1e-9 * np.eye(total))
        f = signal * root @ rng.normal(size=total)
    else:
        f = sum(
            SHAPES[k](Z[:, j]) * rng.normal() for j, k in enumerate(rng.choice(len(SHAPES), width))
        )
        if width > 1 and rng.random() < 0.5:
            f = f + np.sin(Z[:, 0] * Z[:, 1])
        f = signal * f / f.std()
    if rng.random() < 0.25:
        f = f + signal * Z @ rng.normal(size=width)
    (scale, offset), (noise_sd, level) = units(rng, width), units(rng)
    if width == 1 and rng.random() < 0.15:
        period = log_uniform(rng, 0.1, 1)
        f = f + signal * np.exp(np.sin(2 * np.pi * Z[:, 0] / period + rng.uniform(0, 7))) / 2
        options["period"] = period * scale[0]
    mean = level + noise_sd * f
    y, data = (
        mean + noise_sd * rng.normal(size=total),
        pd.DataFrame(Z * scale + offset).add_prefix("x"),
    )

    fit = tb.fit.gp(data[:rows].assign(y=y[:rows]), "y", **options)
    table, new = fit.summary(), fit.predict(data[rows:])
    function = table.filter(like="function at", axis=0)
    at = [int(name.split()[-1]) for name in function.index]
    found = {
        "the function at a row": covers(function, mean[at]),
        "`noise_sd`": covers(table.loc["noise_sd"], noise_sd),
        "a new reading": covers(new, y[rows:]),
        "its mean": covers(new, mean[rows:], "mean_"),
    }
    if drawn:
        found["function's sd"] = covers(table.loc["function's sd"], signal * noise_sd)
        found["length scales"] = covers(table.filter(like="length scale", axis=0), lengths * scale)
    return found
