"""The normal-inverse-Wishart update as textbooks print it, in 250-digit arithmetic."""

import mpmath as mp
import numpy as np

precise = mp.workdps(250)


def matrix(values):
    return mp.matrix(np.asarray(values, float).tolist())


def floats(values):
    return np.array(values.tolist(), float)


def log_multigamma(a, d):
    return sum(mp.loggamma(a - mp.mpf(j) / 2) for j in range(d))


def normal_inverse_wishart(X, mean, count, df, scale):
    """The posterior's mean and scale, and the log evidence, from raw sums of squares."""
    with precise:
        (n, d), rows, m0, S0 = np.shape(X), matrix(X), matrix(mean), matrix(scale)
        k0, v0 = mp.mpf(count), mp.mpf(df)
        m = (k0 * m0 + rows.T * mp.ones(n, 1)) / (k0 + n)
        S = S0 + rows.T * rows + k0 * m0 * m0.T - (k0 + n) * m * m.T
        log_evidence = (
            log_multigamma((v0 + n) / 2, d)
            - log_multigamma(v0 / 2, d)
            + (v0 * log_det(S0) - (v0 + n) * log_det(S)) / 2
            + d * (mp.log(k0 / (k0 + n)) - n * mp.log(mp.pi)) / 2
        )
        return floats(m)[:, 0], floats(S), float(log_evidence)


def log_det(S):
    unit = mp.diag([1 / mp.sqrt(S[i, i]) for i in range(S.rows)])
    return mp.log(mp.det(unit * S * unit)) + sum(mp.log(S[i, i]) for i in range(S.rows))
