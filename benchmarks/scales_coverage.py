"""How often 95% intervals cover truths drawn from the prior, with the scales integrated out.

python benchmarks/scales_coverage.py [REPEATS]
"""

import sys
import time

import numpy as np

from twinbayes.analytic import gp_unknown_scales, kalman_unknown_scales, kernels


def covers(law, truth):
    low, high = law.interval(0.95)
    return np.mean((low < truth) & (truth < high))


def process(rng, rows):
    length, (amplitude, noise) = rng.lognormal(np.log(2), 1), np.abs(rng.normal(0, [1.5, 0.5]))
    x = rng.uniform(0, 10, rows + 10)
    R = kernels.Matern52(length)(x) + 1e-8 * np.eye(len(x))
    f = amplitude * np.linalg.cholesky(R) @ rng.normal(size=len(x))
    y = rng.normal(f, noise)
    exact = gp_unknown_scales.posterior(
        X=x[:rows], y=y[:rows], length_scale_median=2, amplitude_scale=1.5, noise_scale=0.5
    )
    scales = map(covers, exact.scales.marginals.values(), [length, amplitude, noise], strict=True)
    new = exact.predict(x[rows:])
    return np.mean([*scales]), covers(new.latent, f[rows:]), covers(new.noisy, y[rows:])


def level(rng, rows):
    sds = np.abs(rng.normal(0, [0.5, 1.5]))
    path = np.cumsum([rng.normal(2, 3), *rng.normal(0, sds[0], rows + 2)])
    y = rng.normal(path, sds[1])
    exact = kalman_unknown_scales.posterior(
        y=y[:rows], level_scale=0.5, noise_scale=1.5, initial_mean=2, initial_sd=3
    )
    scales = map(covers, exact.scales.marginals.values(), sds, strict=True)
    states = covers(exact["states"], path[:rows, None])
    return np.mean([*scales]), states, covers(exact.forecast(3).noisy, y[rows:])


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 100
    print("| Model | Rows | Scales | Function or level | New readings | CPU seconds each |")
    for case, rows in [(process, 10), (level, 10), (process, 40)]:
        rng, start = np.random.default_rng(0), time.process_time()
        hits = np.array([case(rng, rows) for _ in range(repeats)])
        errors = hits.std(axis=0) / np.sqrt(repeats)
        cells = [f"{m:.1%} ± {e:.1%}" for m, e in zip(hits.mean(axis=0), errors, strict=True)]
        seconds = f"{(time.process_time() - start) / repeats:.2f}"
        print("|", " | ".join([case.__name__, str(rows), *cells, seconds]), "|", flush=True)
