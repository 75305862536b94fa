"""`tb.fit.gp` beside scikit-learn's GP, on public data that ship with it and with statsmodels.

    python benchmarks/gp_public_data.py

A quarter of the rows are held out at random. scikit-learn gets the same Matérn kernel with a length
scale for each standardised column, and a noise term, and maximises the evidence.
"""

import time
import warnings

import numpy as np
import statsmodels.api as sm
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

import twinbayes as tb


def cases():
    crime = sm.datasets.statecrime.load_pandas().data
    yield "state crime", crime[["poverty", "single", "urban", "murder"]], "murder"
    yield "Engel's food spending", sm.datasets.engel.load_pandas().data, "foodexp"
    yield "sunspots", sm.datasets.sunspots.load_pandas().data, "SUNACTIVITY"
    yield "diabetes", load_diabetes(as_frame=True).frame, "target"


def ours(train, test, target):
    found = tb.fit.gp(train, target).predict(test)
    return found["mean"], found.low, found.high


def theirs(train, test, target):
    X, new = train.drop(columns=target), test.drop(columns=target)
    kernel = 1.0 * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel()
    fit = GaussianProcessRegressor(kernel, normalize_y=True).fit(
        (X - X.mean()) / X.std(), train[target]
    )
    mean, sd = fit.predict((new - X.mean()) / X.std(), return_std=True)
    return mean, mean - 1.96 * sd, mean + 1.96 * sd


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Data | Fitted rows × columns | GP | Error | Inside 95% | CPU seconds |")
    print("|---|---|---|--:|--:|--:|")
    for name, data, target in cases():
        test = data.sample(frac=0.25, random_state=0)
        train, y = data.drop(test.index), test[target]
        for label, method in {"twinbayes": ours, "scikit-learn": theirs}.items():
            start = time.process_time()
            mean, low, high = method(train, test, target)
            error, inside = np.sqrt(np.mean((y - mean) ** 2)), y.between(low, high).sum()
            print(
                f"| {name} | {len(train)} × {data.shape[1] - 1} | {label} | {error:.3g} "
                f"| {inside} of {len(y)} | {time.process_time() - start:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
