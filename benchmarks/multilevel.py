"""`tb.fit.regression(group=)` beside statsmodels' MixedLM, from a DataFrame to the group effects.

    python benchmarks/multilevel.py [--peer-rows 100000]

Times are CPU seconds on one thread. MixedLM is run only up to `--peer-rows`.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from threadpoolctl import threadpool_limits
from timing import header, row, show, times

import twinbayes as tb

SIZES = [(200, 20), (2_000, 100), (10_000, 100), (100_000, 1_000), (1_000_000, 10_000)]


def problem(rows, groups):
    rng = np.random.default_rng(rows)
    group, X = rng.integers(groups, size=rows), rng.normal(size=(rows, 3))
    effects = rng.multivariate_normal([0, 0], [[1.0, 0.15], [0.15, 0.25]], groups)[group]
    y = X @ [1, -0.5, 0.2] + effects[:, 0] + effects[:, 1] * X[:, 0] + rng.normal(size=rows)
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y, g=group)


def ours(data, slope):
    return tb.fit.regression(data, "y", group="g", slopes=["a"] * slope).summary()[:4]


def peer(data, slope):
    with warnings.catch_warnings(action="ignore"):
        fit = smf.mixedlm(
            "y ~ a + b + c", data, groups="g", re_formula="~a" if slope else "1"
        ).fit()
    assert len(fit.random_effects) == data.g.nunique()
    return fit.fe_params.to_numpy()


def timed(call, *arguments):
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 2:
        start, found = time.process_time(), call(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds), found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-rows", type=int, default=SIZES[-1][0])
    most = parser.parse_args().peer_rows
    ours(problem(*SIZES[0]), True)  # loads the compiled code
    header("Varies", "Rows", "Groups", "twinbayes", "`MixedLM`", "Ratio", "Largest gap")
    for slope in (False, True):
        for rows, groups in SIZES:
            data = problem(rows, groups)
            seconds, found = timed(ours, data, slope)
            cells = show(seconds), "", "", ""
            if rows <= most:
                theirs, weights = timed(peer, data, slope)
                gap = (abs(found["mean"] - weights) / found.sd).max()
                cells = *times(seconds, theirs), f"{gap:.3f} sd"
            row("intercept and slope" if slope else "intercept", f"{rows:,}", f"{groups:,}", *cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
