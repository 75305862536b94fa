"""A Gaussian's own calls, estimates of its moments, and the classifiers."""

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from twinbayes.analytic import (
    Gaussian,
    classification,
    conditioning,
    linear_map,
    mean_and_covariance,
    multivariate_gaussian,
    multivariate_mean,
)

from . import Case, alone


def moments(rng, size):
    root = rng.normal(size=(size, 2 * size))
    return rng.normal(size=size), root @ root.T / size


def rows(draw):
    n, d = draw.size(200, 400_000), draw.size(4, 10)
    mean, cov = moments(draw.rng, d)
    X = draw.rng.multivariate_normal(mean, cov, n)
    prior = {"prior_mean": 0.0, "prior_count": 1e-9, "prior_df": d + 1, "prior_scale": 1e-9}
    yield f"{n:,} × {d}"
    yield Case(
        "`Gaussian.logpdf`",
        "SciPy",
        lambda: Gaussian(mean, cov).logpdf(X),
        lambda: stats.multivariate_normal(mean, cov).logpdf(X),
    )

    def distances():
        return cdist(mean[None], X, "mahalanobis", VI=np.linalg.inv(cov))[0]

    yield Case(
        "`Gaussian.mahalanobis`", "SciPy", lambda: Gaussian(mean, cov).mahalanobis(X), distances
    )
    yield Case(
        "`Gaussian.p_value`",
        "SciPy",
        lambda: Gaussian(mean, cov).p_value(X),
        lambda: stats.chi2.sf(distances() ** 2, d),
    )
    yield Case(
        "`multivariate_gaussian`: alarms",
        "SciPy",
        lambda: multivariate_gaussian.posterior(mean=mean, cov=cov).alarms(X, 0.1).sum(),
        lambda: np.sum(distances() ** 2 > stats.chi2.isf(0.1, d)),
    )
    yield Case(
        "`Gaussian.sample`",
        "NumPy",
        lambda: Gaussian(mean, cov).sample(n, 0)[:1000].std(),
        lambda: np.random.default_rng(0).multivariate_normal(mean, cov, n)[:1000].std(),
        0.3,
    )

    def covariance():
        return EmpiricalCovariance().fit(X).covariance_

    yield Case("`Gaussian.fit`", "scikit-learn", lambda: Gaussian.fit(X).cov, covariance)
    yield Case(
        "`mean_and_covariance`",
        "scikit-learn",
        lambda: mean_and_covariance.posterior(X=X, **prior)["Sigma"].mean,
        covariance,
    )
    yield Case(
        "`mean_and_covariance`: predictive density",
        "scikit-learn and SciPy",
        lambda: mean_and_covariance.posterior(X=X, **prior).predict().logpdf(X),
        lambda: stats.multivariate_t(X.mean(axis=0), covariance(), n + 2).logpdf(X),
        0.01,
    )

    def wilks():
        share = EmpiricalCovariance().fit(X).mahalanobis(X) / (n - 1)
        return stats.beta.sf(share, d / 2, (n - d - 1) / 2)

    yield Case(
        "`anomaly_p_values`",
        "scikit-learn and SciPy",
        lambda: mean_and_covariance.anomaly_p_values(X=X),
        wilks,
    )

    def vector_mean():
        exact = multivariate_mean.posterior(X=X, noise_cov=cov, prior_mean=0.0, prior_cov=1e9)
        return exact["mu"].mean

    yield Case(
        "`multivariate_mean`",
        "SciPy",
        vector_mean,
        lambda: stats.multivariate_normal.fit(X, fix_cov=cov)[0],
    )
    known = multivariate_mean.posterior(X=X, noise_cov=cov, prior_mean=0.0, prior_cov=1e9)
    calls = {"update": lambda: known.update(X=X), "predict": lambda: known.predict().cov}
    yield from alone("multivariate_mean", calls)
    exact = mean_and_covariance.posterior(X=X, **prior)
    calls = {
        "update": lambda: exact.update(X=X),
        "correlation": lambda: exact.correlation(0, 1).interval(),
        "leave one out": lambda: exact.leave_one_out(X=X),
    }
    yield from alone("mean_and_covariance", calls)


def matrices(draw):
    d = draw.size(10, 1000)
    (mean, cov), k = moments(draw.rng, d), d // 2
    values, B = draw.rng.normal(size=k), draw.rng.normal(size=(k, d))
    yield f"{d:,} entries"

    def conditioned():
        law = conditioning.posterior(mean=mean, cov=cov, given=dict(enumerate(values)))["hidden"]
        return law.mean, law.cov

    def schur():
        gain = np.linalg.solve(cov[:k, :k], cov[:k, k:]).T
        law = stats.multivariate_normal(
            mean[k:] + gain @ (values - mean[:k]), cov[k:, k:] - gain @ cov[:k, k:]
        )
        stats.multivariate_normal(mean[:k], cov[:k, :k]).logpdf(values)
        return law.mean, law.cov

    yield Case("`conditioning`", "Schur complement and SciPy", conditioned, schur)
    yield Case(
        "`linear_map`",
        "NumPy and SciPy",
        lambda: linear_map.posterior(mean=mean, cov=cov, B=B, b=0.0)["mapped"].cov,
        lambda: stats.multivariate_normal(B @ mean, B @ cov @ B.T).cov,
    )
    yield Case(
        "`Gaussian.entropy`",
        "SciPy",
        lambda: Gaussian(mean, cov).entropy(),
        lambda: stats.multivariate_normal(mean, cov).entropy(),
    )
    yield Case(
        "`Gaussian.principal_axes`",
        "NumPy",
        lambda: Gaussian(mean, cov).principal_axes().sds,
        lambda: np.linalg.eigh(cov)[0][::-1] ** 0.5,
    )


def classifiers(draw):
    n, d = draw.size(500, 200_000), draw.size(3, 12)
    y = draw.rng.permutation(np.arange(n) % 4)
    X = draw.rng.normal(size=(n, d)) + draw.rng.normal(size=(4, d))[y]
    prior = {"prior_mean": 0.0, "prior_count": 0.01, "prior_df": d + 1, "prior_scale": 1.0}
    peers = {
        "separate": QuadraticDiscriminantAnalysis,
        "shared": LinearDiscriminantAnalysis,
        "diagonal": GaussianNB,
    }
    yield f"{n:,} × {d}"
    for form, peer in peers.items():
        given, name = {"X": X, "y": y, "covariance": form}, f"`classification`, {form}"

        def theirs():
            return peer().fit(X, y).predict_proba(X)

        yield Case(
            f"{name}: fit and predict",
            "scikit-learn",
            lambda: classification.posterior(**given, **prior).predict(X),
            theirs,
            0.2,
        )
        yield Case(
            f"{name}: plug-in",
            "scikit-learn",
            lambda: classification.plug_in(**given).probabilities(X),
            theirs,
            0.01,
        )
        exact, fitted = classification.posterior(**given, **prior), peer().fit(X, y)
        yield Case(
            f"{name}: predict alone",
            "scikit-learn",
            lambda: exact.predict(X),
            lambda: fitted.predict_proba(X),
            0.2,
        )
        yield from alone("classification", {f"update, {form}": lambda: exact.update(X=X, y=y)})


FAMILIES = [rows, matrices, classifiers]
