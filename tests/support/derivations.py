"""Models as users write them, with posteriors derived on paper.

Each case returns (model, claim, log evidence or None). `claim(k)` has one parameter times k.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

COUNTS = np.array([3, 5, 4, 2, 6, 5, 5])
ROWS = np.random.default_rng(1).normal(size=(12, 3)) @ [[1, 0.4, 0], [0, 1, -0.5], [0, 0, 2]]
SCALE = np.array([[2.0, 0.3, 0.1], [0.3, 1.5, -0.2], [0.1, -0.2, 0.7]])


def regression(X, y, noise_sd, prior_sd, prior_mean=0.0):
    with pm.Model() as model:
        w = pm.Normal("w", prior_mean, prior_sd, shape=X.shape[1])
        pm.Normal("y", X @ w, noise_sd, observed=y)
    return model


def textbook_regression(X, y, noise_sd, prior_sd, prior_mean=0.0):
    cov = np.linalg.inv(X.T @ X / noise_sd**2 + np.eye(X.shape[1]) / prior_sd**2)
    return cov @ (X.T @ y / noise_sd**2 + prior_mean / prior_sd**2), cov


def linear():
    data = ROWS[:, :2], ROWS[:, 2], 0.7, 2.0, 0.4
    mean, cov = textbook_regression(*data)
    X = data[0]
    evidence = stats.multivariate_normal(X @ [0.4, 0.4], 4 * X @ X.T + 0.49 * np.eye(12))
    claim = lambda k: {"w": stats.multivariate_normal(mean, k * cov)}  # noqa: E731
    return regression(*data), claim, evidence.logpdf(data[1])


def gamma():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", alpha=3, beta=2), observed=COUNTS)
    evidence = special.gammaln(33) - special.gammaln(3) + 3 * np.log(2) - 33 * np.log(9)
    evidence -= special.gammaln(COUNTS + 1).sum()
    return model, lambda k: {"lam": stats.gamma(33, scale=k / 9)}, evidence


def betas():
    wins, trials = np.array([0, 7, 12]), np.array([5, 20, 12])
    with pm.Model() as model:
        pm.Binomial("y", trials, pm.Beta("p", 0.5, 2.5, shape=3), observed=wins)
    evidence = stats.betabinom(trials, 0.5, 2.5).logpmf(wins).sum()
    return model, lambda k: {"p": stats.beta(0.5 + wins, k * (2.5 + trials - wins))}, evidence


def dirichlet():
    prior, counts = np.array([0.5, 2, 3, 1.5]), np.array([4, 0, 9, 2])
    with pm.Model() as model:
        pm.Multinomial("y", 15, pm.Dirichlet("p", prior), observed=counts)
    evidence = stats.dirichlet_multinomial(prior, 15).logpmf(counts)
    return model, lambda k: {"p": stats.dirichlet((prior + counts) * [1, 1, k, 1])}, evidence


def wishart():
    with pm.Model() as model:
        precision = pm.Wishart("precision", nu=5, V=SCALE)
        pm.MvNormal("y", np.zeros(3), tau=precision, observed=ROWS)
    scale = np.linalg.inv(np.linalg.inv(SCALE) + ROWS.T @ ROWS)
    return model, lambda k: {"precision": stats.wishart(17, k * scale)}, None


def inverse_wishart():
    with pm.Model() as model:
        precision = pm.Wishart("precision", nu=5, V=np.linalg.inv(SCALE[:2, :2]))
        pm.Deterministic("cov", pt.linalg.inv(precision))
        pm.MvNormal("y", np.zeros(2), tau=precision, observed=ROWS[:, :2])
    scale = (SCALE + ROWS.T @ ROWS)[:2, :2]
    return model, lambda k: {"cov": stats.invwishart(17, k * scale)}, None


def normal_inverse_gamma():
    with pm.Model() as model:
        var = pm.InverseGamma("var", 1, 1)
        pm.Normal("y", pm.Normal("mu", 0, pt.sqrt(var)), pt.sqrt(var), observed=[1.0, 2, 6])

    def claim(k):
        return {
            "var": stats.invgamma(2.5, scale=11.375),
            "mu": lambda var: stats.norm(2.25, np.sqrt(k * var / 4)),
        }

    return model, claim, stats.multivariate_t(np.zeros(3), np.eye(3) + 1, df=2).logpdf([1, 2, 6])


def improper():
    y = ROWS[:, 0]
    with pm.Model() as model:
        var = pm.HalfFlat("var")
        pm.Potential("jeffreys", -pt.log(var))
        pm.Normal("y", pm.Flat("mu"), pt.sqrt(var), observed=y)

    def claim(k):
        return {
            "mu": lambda var: stats.norm(y.mean(), np.sqrt(var / 12)),
            "var": stats.invgamma(5.5 * k, scale=6 * y.var()),
        }

    return model, claim, None


def variance_of_a_precision():
    y = ROWS[:, 1]
    with pm.Model() as model:
        tau = pm.Gamma("tau", 2, 3)
        pm.Deterministic("var", 1 / tau)
        pm.Normal("y", 0, tau=tau, observed=y)
    evidence = stats.multivariate_t(np.zeros(12), 1.5 * np.eye(12), df=4).logpdf(y)
    return model, lambda k: {"var": stats.invgamma(8, scale=k * (3 + y @ y / 2))}, evidence


def independent():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 3, 2), observed=COUNTS)
        pm.Binomial("wins", 10, pm.Beta("p", 2, 3), observed=4)
        pm.Normal("z", pm.Normal("unclaimed", 0, pm.HalfNormal("s")), observed=1.0)
    return model, lambda k: {"lam": stats.gamma(33, scale=1 / 9), "p": stats.beta(6 * k, 9)}, None


def latent_gp(jitter=1e-6):
    x = np.linspace(0, 5, 25)
    with pm.Model() as model:
        f = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, 1.3)).prior("f", x[:, None])
        pm.Normal("y", f, 0.3, observed=np.sin(x))
    K = np.exp(-0.5 * np.subtract.outer(x, x) ** 2 / 1.3**2) + jitter * np.eye(25)
    gain = K @ np.linalg.inv(K + 0.09 * np.eye(25))

    def claim(k):
        return {"f": stats.multivariate_normal(gain @ np.sin(x), k * (K - gain @ K), True)}

    return model, claim, stats.multivariate_normal(0 * x, K + 0.09 * np.eye(25)).logpdf(np.sin(x))


def matrix():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("m", 1, 2, shape=(2, 3)), 2, observed=ROWS[:2])
    return model, lambda k: {"m": stats.norm((1 + ROWS[:2]) / 2, k * 2**0.5)}, None


CASES = {
    "linear": linear,
    "gamma": gamma,
    "betas": betas,
    "dirichlet": dirichlet,
    "wishart": wishart,
    "inverse wishart": inverse_wishart,
    "normal-inverse-gamma": normal_inverse_gamma,
    "improper": improper,
    "variance of a precision": variance_of_a_precision,
    "independent": independent,
    "latent gp": latent_gp,
    "matrix": matrix,
}
