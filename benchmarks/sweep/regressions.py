"""Linear models: known and unknown noise, tuning, lags, several targets and groups."""

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import BayesianRidge, Ridge
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.vector_ar.var_model import VAR

from twinbayes.analytic import (
    autoregression,
    hyperparameters,
    linear_regression,
    multilevel_regression,
    multivariate_regression,
    regression_unknown_noise,
)

from . import Case, alone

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
    yield from alone("regression_unknown_noise", {"update": lambda: flat.update(X=X, y=y)})
    calls = {
        "update": lambda: exact.update(X=X, y=y),
        "leverage": lambda: exact.leverage(X),
        "leave one out": lambda: exact.leave_one_out(X=X, y=y),
    }
    yield from alone("linear_regression", calls)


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
    exact = autoregression.posterior(y=y, order=order, reference_prior=True)
    calls = {"update": lambda: exact.update(y=y), "4,000 paths": lambda: exact.forecast(24)}
    yield from alone("autoregression", calls)


def several_targets(draw):
    n, d, order = draw.size(100, 100_000), draw.size(3, 8), draw.size(2, 4)
    Y = draw.rng.normal(size=(n + 1, d))
    Y = Y[1:] + 0.5 * Y[:-1, ::-1]
    yield f"{n:,} × {d}, order {order}"

    def ours():
        return multivariate_regression.posterior(Y=Y, order=order, reference_prior=True)

    name, exact, fitted = "`multivariate_regression`", ours(), VAR(Y).fit(order)
    yield Case(
        f"{name}: weights",
        "statsmodels' `VAR`",
        lambda: ours()["weights"].mean,
        lambda: VAR(Y).fit(order).params,
    )
    yield Case(
        f"{name}: next row",
        "statsmodels' `VAR`",
        lambda: ours().predict().noisy.mean,
        lambda: VAR(Y).fit(order).forecast(Y[-order:], 1),
    )
    yield Case(
        f"{name}: 4,000 paths",
        "statsmodels' plug-in",
        lambda: exact.forecast(12, seed=0).std(),
        lambda: fitted.simulate_var(12 + order, nsimulations=4000)[:, order:].std(),
        0.2,
    )


def levels(draw):
    n, count, rng = draw.size(200, 30_000), draw.size(20, 300), draw.rng
    X, groups = np.c_[np.ones(n), rng.normal(size=(n, 3))], rng.permutation(np.arange(n) % count)
    y = X @ [3, 1, -0.5, 0.2] + np.vecdot(X[:, :2], rng.normal(size=(count, 2))[groups])
    y += rng.normal(size=n)
    given = {"X": X, "y": y, "groups": groups, "prior_sd": 100.0}
    yield f"{n:,} rows, {count:,} groups"
    for what, Z in {"intercepts": X[:, :1], "and slopes": X[:, :2]}.items():

        def ours():
            return multilevel_regression.posterior(**given, Z=Z, group_scale=3.0, noise_scale=3.0)

        yield Case(
            f"`multilevel_regression`, {what}",
            "statsmodels' plug-in",
            lambda: ours()["effects"].mean,
            lambda: np.array([*sm.MixedLM(y, X, groups, Z).fit().random_effects.values()]),
            0.2,
        )
    exact = ours()
    calls = {
        "predict 1,000 rows": lambda: exact.predict(X[:1000], groups[:1000], Z[:1000]).noisy.sd,
        "combinations": lambda: exact.combinations(np.eye(4)).interval(),
        "1,000 draws": lambda: exact.sample(1000, 0),
    }
    yield from alone("multilevel_regression", calls)


FAMILIES = [regression, lags, several_targets, levels]
