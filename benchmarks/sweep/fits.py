"""Each kind of `tb.fit`: to its answer or its predictions, and then to its check of fit.

Ours also reads the table and averages over unknown scales. For a check, each peer gets the nearest
that it offers.
"""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from sklearn.model_selection import cross_val_predict
from statsmodels.tsa.statespace.structural import UnobservedComponents

import twinbayes as tb

from . import Case
from .processes import surface
from .series import seasonal


def _both(name, peer_name, fit, answer, peer, peer_check, tolerance):
    """`peer` gives its fit and its answer."""

    def checked():
        found = fit()
        found.to_dict()
        return answer(found)

    def peer_checked():
        found, answered = peer()
        peer_check(found)
        return answered

    yield Case(f"`fit.{name}`", peer_name, lambda: answer(fit()), lambda: peer()[1], tolerance)
    yield Case(f"`fit.{name}`, checked", peer_name, checked, peer_checked, tolerance)


def fit_tables(draw):
    n, d, rng = draw.size(200, 100_000), draw.size(3, 10), draw.rng
    label = rng.permutation(np.arange(n) % 4)
    X = pd.DataFrame(rng.normal(size=(n, d)) + rng.normal(size=(4, d))[label]).add_prefix("x")
    data = X.assign(y=X.sum(axis=1) + rng.normal(size=n))
    yield f"{n:,} × {d}"
    yield from _both(
        "regression",
        "statsmodels",
        lambda: tb.fit.regression(data, "y"),
        lambda fit: fit.summary().low.to_numpy()[: d + 1],
        lambda: (fit := smf.ols("y ~ " + " + ".join(X), data).fit(), fit.conf_int()[0]),
        lambda fit: fit.get_influence().resid_press,
        1e-3,
    )

    def moments():
        fit = EmpiricalCovariance().fit(X)
        return fit.location_, stats.beta.sf(fit.mahalanobis(X) / (n - 1), d / 2, (n - d - 1) / 2)

    yield Case(
        "`fit.gaussian`",
        "scikit-learn and SciPy",
        lambda: tb.fit.gaussian(X).summary()["mean"].to_numpy()[:d],
        lambda: moments()[0],
        1e-3,
    )
    labelled = X.assign(y=pd.Categorical(label))
    yield from _both(
        "classifier",
        "scikit-learn",
        lambda: tb.fit.classifier(labelled, "y"),
        lambda fit: fit.predict(X).filter(like="probability").to_numpy(),
        lambda: (fit := LinearDiscriminantAnalysis().fit(X, label), fit.predict_proba(X)),
        lambda fit: cross_val_predict(fit, X[:20_000], label[:20_000], cv=10),
        0.2,
    )

    size = rng.integers(10, 100, n)
    counts = pd.DataFrame({"y": rng.binomial(size, 0.3), "size": size, "g": label.astype(str)})
    counts["rest"] = size - counts.y
    yield f"{n:,} rows"

    def glm(formula, family, **more):
        fit = smf.glm(f"{formula} ~ 0 + g", counts, family=family, **more).fit()
        return fit, family.link.inverse(fit.params)

    pairs = {
        "rate": (
            lambda: tb.fit.rate(counts, "y", group="g", exposure="size"),
            lambda: glm("y", sm.families.Poisson(), exposure=size),
        ),
        "proportion": (
            lambda: tb.fit.proportion(counts, "y", group="g", trials="size"),
            lambda: glm("y + rest", sm.families.Binomial()),
        ),
    }
    for name, (ours, peer) in pairs.items():
        yield from _both(
            name,
            "statsmodels' GLM",
            ours,
            lambda fit: fit.summary()["mean"],
            peer,
            lambda fit: fit.pearson_chi2,
            0.01,
        )


def _by_scikit_learn(kernel, X, y, new):
    centre, scale = X.mean(axis=0), X.std(axis=0)
    model = GaussianProcessRegressor(kernel + sk.WhiteKernel(0.1), normalize_y=True)
    return model.fit((X - centre) / scale, y).predict((new - centre) / scale, return_std=True)[0]


def fit_gp(draw):
    for d, name in {1: "one column", 3: "three columns"}.items():
        n = draw.size(100, 800)
        X, y = surface(draw.rng, n, d)
        data = pd.DataFrame(X).add_prefix("x").assign(y=y)
        yield f"{n:,} rows"
        yield Case(
            f"`fit.gp`, {name}",
            "scikit-learn's plug-in",
            lambda: tb.fit.gp(data, "y").predict(data[:50])["mean"].to_numpy(),
            lambda: _by_scikit_learn(1.0 * sk.Matern(np.ones(d), nu=2.5), X, y, X[:50]),
            0.5,
        )


def co2(weeks):
    return sm.datasets.co2.load_pandas().data[-weeks:]


def cycle_case(table):
    """The peer has our parts: a smooth one, a slow one for the trend, and a drifting cycle."""
    data = table.dropna().reset_index(names="date")
    days = (data.date - data.date[0]).dt.days.to_numpy(float)[:, None]
    shape = sk.ExpSineSquared(1, 365.25 / days.std(), periodicity_bounds="fixed")
    kernel = 0.01 * sk.Matern(0.1, nu=2.5) + 1.0 * sk.RBF(3) + 0.1 * sk.RBF(5) * shape
    return Case(
        "`fit.gp`, CO2 with its period",
        "scikit-learn's plug-in",
        lambda: tb.fit.gp(data, "co2", period=365.25).predict(data[-50:])["mean"].to_numpy(),
        lambda: _by_scikit_learn(kernel, days, data.co2, days[-50:]),
        0.005,
    )


def season_case(name, table, period, tolerance):
    def ours():
        fit = tb.fit.kalman(table, table.columns[0], trend=bool(period), season=period)
        return fit.predict(5)["mean"].to_numpy()

    def peer():
        model = UnobservedComponents(
            table.to_numpy(), "lltrend" if period else "llevel", seasonal=period
        )
        return model.fit(disp=False).get_forecast(5).predicted_mean

    return Case(f"`fit.kalman`, {name}", "statsmodels' plug-in", ours, peer, tolerance)


def fit_series(draw):
    n = draw.size(100, 20_000)
    level = 100 + draw.rng.normal(size=n).cumsum() + draw.rng.normal(size=n)
    yield f"{n:,} steps"
    yield season_case("a level", pd.DataFrame({"y": level}), None, 0.05)
    n = draw.size(100, 2000)
    yield f"{n:,} steps"
    yield season_case("season 12", pd.DataFrame({"y": 100 + seasonal(draw.rng, n, 12)}), 12, 0.1)
    table = co2(draw.size(160, 600))
    yield f"{len(table):,} weeks"
    yield season_case("CO2, season 52", table, 52, 0.005)
    yield cycle_case(table)


FAMILIES = [fit_tables, fit_gp, fit_series]
