"""Gaussian processes: dense, sparse, tuned, and in linear time."""

import celerite2
import numpy as np
from celerite2 import terms
from scipy import stats
from scipy.special import ive
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from twinbayes.analytic import (
    bayesian_optimisation,
    gaussian_process,
    gp_unknown_scales,
    hyperparameters,
    sparse_gaussian_process,
)
from twinbayes.analytic.kernels import RBF, Matern12, Matern32, Periodic

from . import Case, alone


def surface(rng, rows, columns):
    X = rng.uniform(0, 10, (rows, columns))
    return X, np.sin(X).sum(axis=1) + rng.normal(0, 0.3, rows)


def dense(draw):
    n = draw.size(50, 2000)
    (X, y), new = surface(draw.rng, n, 2), surface(draw.rng, n // 2, 2)[0]
    given = {"X": X, "y": y, "kernel": RBF(1.3, sd=1.5), "noise_sd": 0.3}
    yield f"{n:,} × 2, {len(new):,} new"

    def ours(**more):
        return gaussian_process.posterior(**given, **more)

    def peer():
        kernel = 1.5**2 * sk.RBF(1.3)
        return GaussianProcessRegressor(kernel, alpha=0.3**2, optimizer=None).fit(X, y)

    def sd(model, at=new):
        return model.predict(at, return_std=True)[1]

    exact, fitted = ours(), peer()
    calls = {
        "evidence": (lambda: ours().log_evidence, lambda: peer().log_marginal_likelihood_value_),
        "mean by `X_new`": (lambda: ours(X_new=new)["f_new"].mean, lambda: peer().predict(new)),
        "sd by `X_new`": (lambda: ours(X_new=new)["f_new"].sd, lambda: sd(peer())),
        "sd by `predict`": (lambda: ours().predict(new).latent.sd, lambda: sd(peer())),
        "sd at X": (lambda: ours()["f_new"].sd, lambda: sd(peer(), X)),
        "mean once fitted": (lambda: exact.predict(new).latent.mean, lambda: fitted.predict(new)),
        "sd once fitted": (lambda: exact.predict(new).latent.sd, lambda: sd(fitted)),
        "cov once fitted": (
            lambda: exact.predict(new).latent.cov,
            lambda: fitted.predict(new, return_cov=True)[1],
        ),
    }
    for name, pair in calls.items():
        yield Case(f"`gaussian_process`: {name}", "scikit-learn", *pair)

    def improvement():
        mean, spread = peer().predict(new, return_std=True)
        z = (mean - 1) / spread
        return spread * (z * stats.norm.cdf(z) + stats.norm.pdf(z))

    yield Case(
        "`bayesian_optimisation`",
        "scikit-learn and SciPy",
        lambda: bayesian_optimisation.posterior(**given, X_new=new, best=1.0).expected_improvement,
        improvement,
    )

    def search():
        return bayesian_optimisation.maximise(
            lambda x: np.sin(x).sum(), **given, X_new=new, steps=3
        )

    yield from alone("bayesian_optimisation", {"maximise, 3 steps": search})


def sparse(draw):
    n, m = draw.size(200, 30_000), draw.size(10, 100)
    (X, y), Z = surface(draw.rng, n, 3), surface(draw.rng, m, 3)[0]
    given = {"X": X, "y": y, "kernel": RBF(1.5), "noise_sd": 0.3, "X_inducing": Z}
    yield f"{n:,} × 3, {m} points"

    def peer():
        features = Nystroem(gamma=0.5 / 1.5**2, n_components=m).fit(Z)
        ridge = Ridge(0.3**2, fit_intercept=False).fit(features.transform(X), y)
        return make_pipeline(features, ridge).predict(X)

    yield Case(
        "`sparse_gaussian_process`: mean",
        "`Nystroem` and `Ridge`",
        lambda: sparse_gaussian_process.posterior(**given).predict(X).latent.mean,
        peer,
    )


def scales(draw):
    n = draw.size(50, 700)
    X, y = surface(draw.rng, n, 1)
    yield f"{n:,} × 1"

    def peer(kernel):
        return GaussianProcessRegressor(1.0 * kernel + sk.WhiteKernel(), alpha=0).fit(X, y)

    start = {"X": X, "y": y, "kernel": RBF(), "noise_sd": 1.0, "restarts": 0}
    yield Case(
        "`hyperparameters.gaussian_process`",
        "scikit-learn",
        lambda: hyperparameters.gaussian_process(**start).log_evidence,
        lambda: peer(sk.RBF()).log_marginal_likelihood_value_,
        1e-5,
    )
    priors = {"length_scale_median": 1.0, "amplitude_scale": 1.0, "noise_scale": 1.0}
    yield Case(
        "`gp_unknown_scales`: mean",
        "scikit-learn's plug-in",
        lambda: gp_unknown_scales.posterior(X=X, y=y, **priors)["f"].mean,
        lambda: peer(sk.Matern(nu=2.5)).predict(X),
        0.15,
    )
    exact = gp_unknown_scales.posterior(X=X, y=y, **priors)
    yield from alone("gp_unknown_scales", {"predict": lambda: exact.predict(X[:50]).noisy.sd})


def _matern32(length, sd):
    """A limit as eps falls. This eps balances that error against rounding."""
    return terms.Matern32Term(sigma=sd, rho=length, eps=1e-3 / length)


def _cycle(decay, smoothness, period):
    """The harmonics of a periodic kernel, as far as 1e-9 of its variance."""
    shares = ive(np.arange(40), smoothness**-2)
    return terms.TermSum(
        terms.RealTerm(a=shares[0], c=1 / decay),
        *(
            terms.ComplexTerm(a=2 * share, b=0, c=1 / decay, d=2 * np.pi * j / period)
            for j, share in enumerate(shares[shares > 1e-9][1:], 1)
        ),
    )


def linear_time(draw):
    n = draw.size(300, 200_000)
    x = np.sort(draw.rng.uniform(0, n / 10, n))
    y, new = np.sin(x) + draw.rng.normal(0, 0.3, n), np.linspace(0, x[-1], 20)
    kernels = {
        "Matérn 1/2": (Matern12(1.3, sd=1.5), terms.RealTerm(a=1.5**2, c=1 / 1.3)),
        "Matérn 3/2": (Matern32(1.3, sd=1.5), _matern32(1.3, 1.5)),
        "Two Matérns": (Matern32(1.3) + Matern32(9), _matern32(1.3, 1) + _matern32(9, 1)),
        "Matérn and cycle": (
            Matern32(9) + Matern12(30) * Periodic(1.5, period=6.3),
            _matern32(9, 1) + _cycle(30, 1.5, 6.3),
        ),
    }
    yield f"{n:,}"
    for name, (kernel, term) in kernels.items():

        def ours(**more):
            return gaussian_process.posterior(X=x, y=y, kernel=kernel, noise_sd=0.3, **more)

        def peer():
            return celerite2.GaussianProcess(term, t=x, yerr=0.3)

        calls = {
            "evidence": (lambda: ours().log_evidence, lambda: peer().log_likelihood(y)),
            "mean": (lambda: ours()["f_new"].mean, lambda: peer().predict(y)),
            "sd at 20": (
                lambda: ours(X_new=new)["f_new"].sd,
                lambda: peer().predict(y, new, return_var=True)[1] ** 0.5,
            ),
        }
        for what, pair in calls.items():
            yield Case(f"{name}: {what}", "celerite2", *pair, 1e-5)


FAMILIES = [dense, sparse, scales, linear_time]
