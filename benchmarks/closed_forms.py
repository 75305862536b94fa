"""Each closed form and its peer on one random problem, as two calls with the same answer."""

import celerite2
import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from sklearn.linear_model import BayesianRidge, Ridge
from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother as Smoother

from twinbayes.analytic import (
    Gaussian,
    classification,
    conditioning,
    gaussian_process,
    hyperparameters,
    kalman,
    kernels,
    linear_regression,
)


def regression(rng, rows, columns, peer):
    X = rng.normal(size=(rows, columns))
    y = X @ rng.normal(size=columns) + rng.normal(0, 0.5, rows)

    def ours():
        weights = linear_regression.posterior(X=X, y=y, noise_sd=0.5, prior_sd=2.0)["weights"]
        return weights.mean, weights.cov

    def ridge():
        return (Ridge(0.5**2 / 2**2, fit_intercept=False).fit(X, y).coef_,)

    def bayesian_ridge():
        # Hyperpriors this tight hold the noise and the prior at our values.
        fixed = {"alpha_1": 4e18, "alpha_2": 1e18, "lambda_1": 1e18, "lambda_2": 4e18}
        fit = BayesianRidge(max_iter=1, fit_intercept=False, compute_score=True, **fixed).fit(X, y)
        return fit.coef_, fit.sigma_

    return ours, {"Ridge": ridge, "BayesianRidge": bayesian_ridge}[peer]


def process(rng, rows, new_rows):
    X, new = rng.uniform(0, 10, (rows, 2)), rng.uniform(0, 10, (new_rows, 2))
    y = np.sin(X).sum(axis=1) + rng.normal(0, 0.3, rows)

    def ours():
        kernel = kernels.RBF(length_scale=1.3, sd=1.5)
        f = gaussian_process.posterior(X=X, y=y, kernel=kernel, noise_sd=0.3, X_new=new)["f_new"]
        return f.mean, f.sd

    def peer():
        model = GaussianProcessRegressor(1.5**2 * sk.RBF(1.3), alpha=0.3**2, optimizer=None)
        return model.fit(X, y).predict(new, return_std=True)

    return ours, peer


def evidence(rng, rows):
    X = rng.uniform(0, 10, (rows, 1))
    y = np.sin(X[:, 0]) + rng.normal(0, 0.3, rows)

    def ours():
        start = {"kernel": kernels.RBF(), "noise_sd": 1.0}
        return (hyperparameters.gaussian_process(X=X, y=y, **start, restarts=0).log_evidence,)

    def peer():
        model = GaussianProcessRegressor(1.0 * sk.RBF() + sk.WhiteKernel(), alpha=0)
        return (model.fit(X, y).log_marginal_likelihood_value_,)

    return ours, peer


def matern(rng, rows, family):
    x = np.sort(rng.uniform(0, rows / 10, rows))
    y = np.sin(x) + rng.normal(0, 0.3, rows)

    def ours():
        kernel = getattr(kernels, family)(length_scale=1.3, sd=1.5)
        exact = gaussian_process.posterior(X=x, y=y, kernel=kernel, noise_sd=0.3)
        return exact.log_evidence, exact["f_new"].mean

    def peer():
        if family == "Matern12":
            term = celerite2.terms.RealTerm(a=1.5**2, c=1 / 1.3)
        else:  # a limit as eps falls; this eps balances that error against rounding
            term = celerite2.terms.Matern32Term(sigma=1.5, rho=1.3, eps=1e-3)
        model = celerite2.GaussianProcess(term, t=x, yerr=0.3)
        return model.log_likelihood(y), model.predict(y)

    return ours, peer


def classifier(rng, rows, size):
    y = np.arange(rows) % 5
    X = rng.normal(size=(rows, size)) + rng.normal(size=(5, size))[y]
    return (
        lambda: (classification.plug_in(X=X, y=y).probabilities(X),),
        lambda: (QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X),),
    )


def _moments(rng, size):
    root = rng.normal(size=(size, 2 * size))
    return rng.normal(size=size), root @ root.T / size


def density(rng, rows, size):
    (mean, cov), x = _moments(rng, size), rng.normal(size=(rows, size))
    return (
        lambda: (Gaussian(mean, cov).logpdf(x),),
        lambda: (stats.multivariate_normal(mean, cov).logpdf(x),),
    )


def distance(rng, rows, size):
    (mean, cov), x = _moments(rng, size), rng.normal(size=(rows, size))
    return (
        lambda: (Gaussian(mean, cov).mahalanobis(x),),
        lambda: (cdist(mean[None], x, "mahalanobis", VI=np.linalg.inv(cov))[0],),
    )


def condition(rng, size):
    mean, cov = _moments(rng, size)
    k, values = size // 2, rng.normal(size=size // 2)
    given = dict(enumerate(values))

    def ours():
        hidden = conditioning.posterior(mean=mean, cov=cov, given=given)["hidden"]
        return hidden.mean, hidden.cov

    def peer():
        gain = np.linalg.solve(cov[:k, :k], cov[:k, k:]).T
        law = stats.multivariate_normal(
            mean[k:] + gain @ (values - mean[:k]), cov[k:, k:] - gain @ cov[:k, k:]
        )
        stats.multivariate_normal(mean[:k], cov[:k, :k]).logpdf(values)
        return law.mean, law.cov

    return ours, peer


def smoother(rng, steps, states, missing):
    A = 0.9 * np.linalg.qr(rng.normal(size=(states, states)))[0]
    H, Q, eye = rng.normal(size=(1, states)), _moments(rng, states)[1], np.eye(states)
    y = np.where(rng.random((steps, 1)) < missing, np.nan, rng.normal(size=(steps, 1)))

    def ours():
        law = kalman.posterior(
            y=y,
            transition_matrix=A,
            process_cov=Q,
            observation_matrix=H,
            noise_cov=0.5,
            initial_mean=0.0,
            initial_cov=eye,
        )["states"]
        return law.mean, law.var

    def peer():
        system = {"transition": A, "state_cov": Q, "design": H, "obs_cov": [[0.5]]}
        model = Smoother(1, states, selection=eye, **system)
        model.bind(y.copy())
        model.initialize_known(np.zeros(states), eye)
        fit = model.smooth(smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV)
        return fit.smoothed_state.T, fit.smoothed_state_cov.diagonal()

    return ours, peer


#: (work, peer, problem, its arguments)
ROWS = [
    ("Regression, 1e6 × 50", "`BayesianRidge`", regression, (10**6, 50, "BayesianRidge")),
    ("Regression, 1e6 × 50", "`Ridge`, mean only", regression, (10**6, 50, "Ridge")),
    ("Regression, 50 × 3", "`BayesianRidge`", regression, (50, 3, "BayesianRidge")),
    ("Regression, 50 × 3", "`Ridge`, mean only", regression, (50, 3, "Ridge")),
    ("GP, 4,000 points, sd at 1,000", "`GaussianProcessRegressor`", process, (4_000, 1_000)),
    ("GP, 50 points, sd at 20", "`GaussianProcessRegressor`", process, (50, 20)),
    ("GP evidence maximised, 1,000 points", "`GaussianProcessRegressor`", evidence, (1_000,)),
    ("GP evidence maximised, 50 points", "`GaussianProcessRegressor`", evidence, (50,)),
    ("Matérn 3/2 evidence and mean, 1e6 points", "celerite2", matern, (10**6, "Matern32")),
    ("Matérn 1/2 evidence and mean, 1e6 points", "celerite2", matern, (10**6, "Matern12")),
    ("Matérn 3/2 evidence and mean, 1e5 points", "celerite2", matern, (10**5, "Matern32")),
    ("Matérn 3/2 evidence and mean, 50 points", "celerite2", matern, (50, "Matern32")),
    ("Plug-in QDA, 1e6 × 10, 5 classes", "scikit-learn", classifier, (10**6, 10)),
    ("Plug-in QDA, 100 × 3, 5 classes", "scikit-learn", classifier, (100, 3)),
    ("Log density, 1e6 × 10", "SciPy", density, (10**6, 10)),
    ("Log density, 50 × 10", "SciPy", density, (50, 10)),
    ("Mahalanobis, 1e6 × 10", "SciPy's `cdist`", distance, (10**6, 10)),
    ("Mahalanobis, 50 × 10", "SciPy's `cdist`", distance, (50, 10)),
    ("Conditioning, 1,000 on 1,000", "Schur complement and SciPy", condition, (2_000,)),
    ("Conditioning, 5 on 5", "Schur complement and SciPy", condition, (10,)),
    ("Kalman smoother, 1e5 steps, 2 states", "statsmodels", smoother, (10**5, 2, 0)),
    ("Kalman smoother, 1e5 steps, 10 states", "statsmodels", smoother, (10**5, 10, 0)),
    ("The same, a fifth missing", "statsmodels", smoother, (10**5, 10, 0.2)),
    ("Kalman smoother, 50 steps, 2 states", "statsmodels", smoother, (50, 2, 0)),
    ("Kalman smoother, 50 steps, 10 states", "statsmodels", smoother, (50, 10, 0)),
]
