"""Inducing points for the sparse approximation, added until more would not change the answer."""

from dataclasses import replace

import numpy as np

from ..inputs.arrays import Array
from ..scales.target import Progress
from .model import Process
from .posterior import Priors, affordable, modes
from .solvers import pivoted

FIRST, POOL, PROBES = 32, 6000, 300
#: Settled: half as many points again move the function by less than this many sds, as a root mean
#: square; its sds by less than this share; and the log evidence by less than this many nats a row.
MOVE, WIDTH, EVIDENCE = 0.1, 0.05, 0.005


def settled(
    process: Process, priors: Priors, scales: Array, most: int, progress: Progress
) -> tuple[Process, Array, bool]:
    """The sparse process, its likeliest scales, and whether it settled within `most` points.

    Too few points take fine detail for noise, and a search would follow them there. So points are
    added at the guessed `scales` first, and the search only runs once they suffice.
    """
    count, searched = min(FIRST, most), False
    while True:
        progress(f"trying {count:,} inducing points")
        sparse = with_points(process, scales, count)
        enough = _alike(sparse, with_points(process, scales, round(1.5 * count)), scales)
        if not enough and count < most:
            count, searched = min(round(1.5 * count), most), False
        elif searched or not enough or not affordable(sparse, priors):
            return sparse, scales, enough
        else:
            scales, searched = modes([sparse], priors, [scales], 1)[0], True


def with_points(process: Process, scales: Array, count: int) -> Process:
    """With up to `count` rows as inducing points: fewer, if they leave nothing of the kernel."""
    X = process.X
    spread = np.linspace(0, len(X) - 1, min(len(X), POOL)).astype(int)
    pool = X[np.r_[X.argmin(axis=0), X.argmax(axis=0), spread]]
    kernel = process.kernel(scales)
    enough = max(1e-9 * kernel.diag(X[:1])[0], 0.01 * process.noise_var(scales) / len(X))
    return replace(process, Z=pool[pivoted(kernel, pool, count, enough)[0]])


def _alike(fewer: Process, more: Process, scales: Array) -> bool:
    probes = fewer.X[np.linspace(0, len(fewer.X) - 1, PROBES).astype(int)]
    (_, mean, var), (shares, other_mean, other_var) = (p.at(scales, probes) for p in (fewer, more))
    k = shares.argmax()
    move = np.sqrt(np.mean((mean[k] - other_mean[k]) ** 2 / other_var[k]))
    width = np.abs(np.log(var[k] / other_var[k])).mean() / 2
    gain = more.log_evidence(scales[None])[0] - fewer.log_evidence(scales[None])[0]
    return bool(move < MOVE and width < WIDTH and gain < EVIDENCE * len(fewer.y))
