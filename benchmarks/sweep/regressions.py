"""Linear models: known and unknown noise, tuning, and autoregression."""

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import BayesianRidge, Ridge
from statsmodels.tsa.ar_model import AutoReg

from twinbayes.analytic import (
    autoregression,
    hyperparameters,
    linear_regression,
    regression_unknown_noise,
)

from . import Case

#: Hyperpriors this tight hold scikit-learn's noise sd at 0.5, and its prior sd at 2.
HELD = {"alpha_1": 4e18, "alpha_2": 1e18, "lambda_1": 1e18, "lambda_2": 4e18, "max_iter": 1}


def regression(draw):
    n, d = draw.size(60, 200_000), draw.size(3, 30)
    X = draw.rng.normal(size=(n, d))
    y = X @ draw.rng.normal(size=d) + draw.rng.normal(0, 0.5, n)
    yield f"{n:,} × {d}"

    def known():
        return linear_regression.posterior(X=X, y=y, noise_sd=0.5, prior_sd=2.0)

    def ridge():
        return BayesianRidge(fit_intercept=False, **HELD).fit(X, y)

    name, exact, fitted = "`linear_regression`", known(), ridge()
    yield Case(
        f"{name}: mean",
        "`Ridge`",
        lambda: known()["weights"].mean,
        lambda: Ridge(0.5**2 / 2**2, fit_intercept=False).fit(X, y).coef_,
    )
    yield Case(
        f"{name}: cov", "`BayesianRidge`", lambda: known()["weights"].cov, lambda: ridge().sigma_
    )
    yield Case(
        f"{name}: predict mean",
        "`BayesianRidge`",
        lambda: exact.predict(X).latent.mean,
        lambda: fitted.predict(X),
    )
    yield Case(
        f"{name}: predict sd",
        "`BayesianRidge`",
        lambda: exact.predict(X).noisy.sd,
        lambda: fitted.predict(X, return_std=True)[1],
    )
    yield Case(
        "`hyperparameters.linear_regression`",
        "`BayesianRidge`",
        lambda: hyperparameters.linear_regression(X=X, y=y, restarts=0).chosen["noise_sd"],
        lambda: BayesianRidge(fit_intercept=False).fit(X, y).alpha_ ** -0.5,
        1e-3,
    )

    def unknown():
        return regression_unknown_noise.posterior(X=X, y=y, reference_prior=True)

    name, flat, least = "`regression_unknown_noise`", unknown(), sm.OLS(y, X).fit()
    yield Case(
        f"{name}: intervals",
        "statsmodels",
        lambda: unknown()["weights"].interval(),
        lambda: tuple(sm.OLS(y, X).fit().conf_int().T),
    )
    yield Case(
        f"{name}: predict intervals",
        "statsmodels",
        lambda: flat.predict(X).noisy.interval(),
        lambda: tuple(least.get_prediction(X).conf_int(obs=True).T),
    )
    yield Case(
        f"{name}: leverage",
        "statsmodels",
        lambda: flat.leverage(X),
        lambda: least.get_influence().hat_matrix_diag,
    )
    yield Case(
        f"{name}: leave one out",
        "statsmodels",
        lambda: y - flat.leave_one_out(X=X, y=y).loc,
        lambda: least.get_influence().resid_press,
    )


def lags(draw):
    n, order = draw.size(100, 200_000), draw.size(2, 10)
    y = np.convolve(draw.rng.normal(size=n), [1, 0.6, 0.3])
    yield f"{n:,} steps, order {order}"
    yield Case(
        "`autoregression`: next reading",
        "statsmodels",
        lambda: autoregression.posterior(y=y, order=order, reference_prior=True).predict().mean,
        lambda: AutoReg(y, order).fit().forecast(1),
    )


FAMILIES = [regression, lags]
