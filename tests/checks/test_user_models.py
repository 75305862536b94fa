"""Models in the many styles that people write them, each with a claim derived on paper."""

import importlib
import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Gaussian
from twinbayes.topics import datasets

y = np.random.default_rng(0).normal(2, 1.5, 20)
mvn = stats.multivariate_normal
CASES = []


def case(verdict):
    return lambda build: CASES.append(pytest.param(build, verdict, id=build.__name__))


@case("agree")
def normal_gamma():
    tau = pm.Gamma("tau", 3, 3)
    mu = pm.Normal("mu", 1, tau=3 * tau)
    pm.Normal("y", mu, tau=tau, observed=y)
    return {
        "tau": stats.gamma(13, scale=1 / (3 + 20 / 2 * (y.var() + 3 / 23 * (y.mean() - 1) ** 2))),
        "mu": lambda tau: stats.norm((3 + y.sum()) / 23, (23 * tau) ** -0.5),
    }


@case("agree")
def mean_first_then_variance():
    v = pm.InverseGamma("v", 3, 3)
    mu = pm.Normal("mu", 1, pt.sqrt(v / 3))
    pm.Normal("y", mu, pt.sqrt(v), observed=y)
    b = 3 + 20 / 2 * (y.var() + 3 / 23 * (y.mean() - 1) ** 2)
    m = (3 + y.sum()) / 23
    return {
        "mu": stats.t(26, m, (b / 13 / 23) ** 0.5),
        "v": lambda mu: stats.invgamma(13.5, scale=b + 23 * (mu - m) ** 2 / 2),
    }


@case("agree")
def uniform_prior():
    pm.Binomial("k", 10, pm.Uniform("p", 0, 1), observed=0)
    return {"p": stats.beta(1, 11)}


@case("agree")
def logit():
    p = pm.Beta("p", 2, 3)
    pm.Bernoulli("k", logit_p=pm.math.logit(p), observed=[1, 0, 1, 1])
    return {"p": stats.beta(5, 4)}


@case("agree")
def wide_uniform():
    pm.Normal("y", pm.Uniform("mu", -1000, 1000), 1.5, observed=y)
    return {"mu": stats.norm(y.mean(), 1.5 / 20**0.5)}


@case("agree")
def half_line():
    pm.Normal("y", pm.HalfFlat("mu"), 1.5, observed=y[:1])
    return {"mu": stats.truncnorm(-y[0] / 1.5, np.inf, y[0], 1.5)}


@case("agree")
def lognormal():
    pm.LogNormal("y", pt.log(pm.LogNormal("m", 0, 2)), 1, observed=np.exp(y))
    return {"m": stats.lognorm(20.25**-0.5, scale=np.exp(y.sum() / 20.25))}


@case("agree")
def pareto():
    pm.Uniform("y", 0, pm.Pareto("t", 3, 2, initval=10), observed=[1, 4, 3.0])
    return {"t": stats.pareto(6, scale=4)}


@case("agree")
def pareto_bad_start():
    pm.Uniform("y", 0, pm.Pareto("t", 3, 2), observed=[1, 40, 3.0])
    return {"t": stats.pareto(6, scale=40)}


@case("agree")
def exponential():
    pm.Exponential("y", pm.Exponential("l", 3), observed=np.abs(y))
    return {"l": stats.gamma(21, scale=1 / (3 + np.abs(y).sum()))}


@case("agree")
def single_precision_data():
    y32 = y.astype("float32")
    pm.Normal("y", pm.Normal("mu", 0, 3), 3, observed=y32)
    return {"mu": stats.norm(y32.astype(float).sum() / 21, 3 / 21**0.5)}


@case("agree")
def single_precision_constants():
    pm.Normal("y", pm.Normal("mu", 0, pt.sqrt(3)), pt.exp(pt.constant(0.5)), observed=y)
    p = 1 / 3 + 20 / np.e
    return {"mu": stats.norm(y.sum() / np.e / p, p**-0.5)}


@case("agree")
def vonmises():
    pm.VonMises("a", 3, 2)
    return {"a": stats.vonmises(2, loc=3)}


@case("agree")
def zerosum():
    pm.ZeroSumNormal("z", 2, shape=4)
    return {"z": mvn(np.zeros(4), 4 * (np.eye(4) - 0.25), allow_singular=True)}


@case("agree")
def random_walk():
    x = pm.GaussianRandomWalk("x", sigma=0.5, init_dist=pm.Normal.dist(0, 2), steps=19)
    pm.Normal("y", x, 1, observed=y)
    K = 4 + 0.25 * np.minimum.outer(np.arange(20), np.arange(20))
    G = K @ np.linalg.inv(K + np.eye(20))
    return {"x": mvn(G @ y, K - G @ K)}


@case("agree")
def rows_of_dirichlets():
    c = np.array([[1, 2, 3], [0, 5, 1]])
    pm.Multinomial("y", 6, pm.Dirichlet("p", np.ones((2, 3)) * 0.5), observed=c)
    return {"p": tb.analytic.Dirichlet(c + 0.5)}


@case("agree")
def categorical():
    pm.Categorical("y", pm.Dirichlet("p", np.ones(3) * 0.01), observed=[0, 0, 1])
    return {"p": stats.dirichlet([2.01, 1.01, 0.01])}


@case("agree")
def many_gammas():
    k = np.random.default_rng(1).poisson(3, 200)
    pm.Poisson("y", pm.Gamma("l", 2, 1, shape=200), observed=k)
    return {"l": stats.gamma(2 + k, scale=0.5)}


@case("disagree")
def many_gammas_one_wrong():
    k = np.random.default_rng(1).poisson(3, 200)
    pm.Poisson("y", pm.Gamma("l", 2, 1, shape=200), observed=k)
    k = k + (np.arange(200) == 150) * 1e-5
    return {"l": stats.gamma(2 + k, scale=0.5)}


@case("agree")
def imputed_observation():
    z = y.copy()
    z[3] = np.nan
    with warnings.catch_warnings(action="ignore"):
        pm.Normal("y", pm.Normal("mu", 0, 3), 3, observed=z)
    return {"mu": stats.norm(np.nansum(z) / 20, 3 / 20**0.5)}


@case("agree")
def data_dims():
    pm.modelcontext(None).add_coord("k", ["a", "b"])
    X = pm.Data("X", np.c_[np.ones(20), y])
    w = pm.Normal("w", 0, 1, dims="k")
    pm.Normal("y", X @ w, 1, observed=pm.Data("t", y**2))
    A = X.get_value()
    V = np.linalg.inv(A.T @ A + np.eye(2))
    return {"w": mvn(V @ A.T @ y**2, V)}


@case("agree")
def named_dimensions():
    pm.modelcontext(None).add_coord("k", ["a", "b"])
    importlib.import_module("pymc.dims").Gamma("l", alpha=2, beta=3, dims="k")
    return {"l": stats.gamma([2, 2], scale=1 / 3)}


@case("agree")
def variance_of_an_sd():
    s = pm.HalfFlat("s")
    pm.Deterministic("v", s**2)
    pm.Potential("j", -pt.log(s))
    pm.Normal("y", 0, s, observed=y)
    return {"v": stats.invgamma(10, scale=y @ y / 2)}


@case("disagree")
def sd_claimed_as_variance():
    s = pm.HalfFlat("s")
    pm.Potential("j", -pt.log(s))
    pm.Normal("y", 0, s, observed=y)
    return {"s": stats.invgamma(10, scale=y @ y / 2)}


@case("agree")
def gp_noisy_dense():
    x = np.sort(np.random.default_rng(1).uniform(0, 10, 150))
    f = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, 1.0)).prior("f", x[:, None])
    pm.Normal("y", f, 0.01, observed=np.sin(x))
    K = np.exp(-0.5 * np.subtract.outer(x, x) ** 2) + 1e-6 * np.eye(150)
    G = K @ np.linalg.inv(K + 1e-4 * np.eye(150))
    C = K - G @ K
    return {"f": Gaussian(G @ np.sin(x), (C + C.T) / 2)}


@case("agree")
def gp_centred():
    x = np.linspace(0, 10, 40)
    f = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, 1.0)).prior(
        "f", x[:, None], reparameterize=False
    )
    pm.Normal("y", f, 0.1, observed=np.sin(x))
    K = np.exp(-0.5 * np.subtract.outer(x, x) ** 2) + 1e-6 * np.eye(40)
    G = K @ np.linalg.inv(K + 1e-2 * np.eye(40))
    return {"f": mvn(G @ np.sin(x), K - G @ K)}


@case("agree")
def offset_column():
    X = np.c_[np.ones(20), 1e6 + y]
    t = np.random.default_rng(1).normal(size=20)
    pm.Normal("y", X @ pm.Normal("w", 0, 1e8, shape=2), 1, observed=t)
    V = np.linalg.inv(X.T @ X + 1e-16 * np.eye(2))
    return {"w": mvn(V @ X.T @ t, V, allow_singular=True)}


@case("agree")
def longley_scipy():
    d = datasets.load("longley")
    X = np.c_[np.ones(16), d.iloc[:, 1:]]
    t = d.TOTEMP.to_numpy(float)
    v = pm.InverseGamma("v", 3, 2e5)
    w = pm.Normal("w", 0, 1e4 * pt.sqrt(v), shape=7)
    pm.Normal("y", X @ w, pt.sqrt(v), observed=t)
    A = X.T @ X + 1e-8 * np.eye(7)
    V = np.linalg.inv(A)
    m = V @ X.T @ t
    return {
        "v": stats.invgamma(11, scale=2e5 + ((t - X @ m) @ (t - X @ m) + 1e-8 * m @ m) / 2),
        "w": lambda v: mvn(m, v * V, allow_singular=True),
    }


@case("disagree")
def wrong_far():
    pm.Normal("y", pm.Gamma("mu", 2, 1), 1e-3, observed=y)
    return {"mu": stats.norm(1e9, 1)}


@case("disagree")
def t_for_normal():
    pm.Normal("y", pm.Normal("mu", 0, 3), 3, observed=y)
    return {"mu": stats.t(1000, y.sum() / 21, 3 / 21**0.5)}


@case("disagree")
def tiny_units():
    pm.Normal("y", pm.Normal("mu", 0, 3e-12), 3e-12, observed=y * 1e-12)
    return {"mu": stats.norm(y.sum() / 21 * 1e-12, 3.00001e-12 / 21**0.5)}


@case("disagree")
def offset_sd_wrong():
    pm.Normal("y", pm.Normal("mu", 1e9, 3), 3, observed=y + 1e9)
    return {"mu": stats.norm(1e9 + y.sum() / 21, 3.001 / 21**0.5)}


@case("disagree")
def wrong_deterministic():
    X = np.c_[np.ones(20), y]
    w = pm.Normal("w", 0, 1, shape=2)
    pm.Normal("y", X @ w, 0.01, observed=y)
    pm.Deterministic("f", w.sum())
    V = np.linalg.inv(1e4 * X.T @ X + np.eye(2))
    return {"f": stats.norm((V @ X.T @ y * 1e4).sum(), V.sum() ** 0.5 * 1.001)}


@case("disagree")
def wrong_deterministic_on_precise_data():
    X = np.c_[np.ones(20), y]
    w = pm.Normal("w", 0, 1, shape=2)
    pm.Normal("y", X @ w, 1e-4, observed=y)
    pm.Deterministic("f", w.sum())
    V = np.linalg.inv(1e8 * X.T @ X + np.eye(2))
    return {"f": stats.norm((V @ X.T @ y * 1e8).sum(), V.sum() ** 0.5 * 1.03)}


@case("inconclusive")
def wrong_deterministic_below_rounding_of_the_prior():
    X = np.c_[np.ones(20), y]
    w = pm.Normal("w", 0, 1, shape=2)
    pm.Normal("y", X @ w, 1e-7, observed=y)
    pm.Deterministic("f", w.sum())
    V = np.linalg.inv(1e14 * X.T @ X + np.eye(2))
    return {"f": stats.norm((V @ X.T @ y * 1e14).sum(), V.sum() ** 0.5 * 2)}


@pytest.mark.filterwarnings("ignore:The `pymc.dims` module")
@pytest.mark.parametrize(("build", "verdict"), CASES)
def test_verdict(build, verdict):
    with pm.Model() as model:
        claim = build()
    result = tb.check_density(model, claim)
    assert result.verdict == verdict, result
