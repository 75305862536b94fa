import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

from twinbayes.analytic.linear_regression import posterior
from twinbayes.topics import datasets


def by_mpmath(X, y, noise_sd, prior_sd, prior_mean=0.0):
    """Mean, covariance and log evidence from the textbook formulas, at 80 digits."""
    with mp.workdps(80):
        n, d = X.shape
        noise = [mp.mpf(float(s)) for s in np.broadcast_to(noise_sd, n)]
        scaled = mp.diag([1 / s for s in noise])
        A, m0 = scaled * mp.matrix(X.tolist()), mp.matrix([prior_mean] * d)
        r = scaled * mp.matrix(y.tolist()) - A * m0
        cov = (A.T * A + mp.eye(d) / mp.mpf(prior_sd) ** 2) ** -1
        shift = cov * A.T * r
        misfit = (r.T * r)[0] - (r.T * A * shift)[0]
        log_det = 2 * d * mp.log(prior_sd) - mp.log(mp.det(cov)) + 2 * sum(map(mp.log, noise))
        evidence = -(misfit + log_det + n * mp.log(2 * mp.pi)) / 2
        return np.array((m0 + shift).tolist(), float)[:, 0], np.array(cov.tolist(), float), evidence


def assert_nine_digits(exact, oracle):
    assert_allclose(exact["weights"].mean, oracle[0], rtol=1e-9)
    assert_allclose(exact["weights"].cov, oracle[1], rtol=1e-9)
    assert exact.log_evidence == pytest.approx(float(oracle[2]), rel=1e-9)


def test_a_line():
    expected = {
        2: ([1.164658, 0.386649], [0.619561, 0.181665], 4.257852, 2.241771),
        10: ([0.405384, 0.602844], [0.414587, 0.127458], 5.228139, 1.648767),
        100: ([0.781890, 0.522307], [0.103554, 0.038512], 4.960349, 1.095009),
    }
    rng = np.random.default_rng(10)
    for n, (mean, sd, centre, reach) in expected.items():
        X = np.c_[np.ones(n), rng.uniform(0, 5, n)]
        y = X @ [1, 0.5] + rng.normal(0, 0.5, n)
        exact = posterior(X=X, y=y, noise_sd=0.5, prior_sd=2.0)
        noisy = exact.predict([[1, 8]]).noisy
        found = [*exact["weights"].mean, *exact["weights"].sd, *noisy.mean, *2 * noisy.sd]
        assert_allclose(found, [*mean, *sd, centre, reach], atol=1e-6)
        ridge = Ridge(0.5**2 / 2**2, fit_intercept=False).fit(X, y)
        assert_allclose(exact["weights"].mean, ridge.coef_)


@pytest.mark.parametrize("prior_sd", [1e6, 1e8, 1e12])
def test_longley_keeps_nine_digits_whole_and_in_batches(prior_sd):
    table = datasets.load("longley")
    X, y = np.c_[np.ones(16), table.iloc[:, 1:]], table.TOTEMP.to_numpy(float)
    oracle, settings = by_mpmath(X, y, 305.0, prior_sd), {"noise_sd": 305.0, "prior_sd": prior_sd}
    assert_nine_digits(posterior(X=X, y=y, **settings), oracle)
    assert_nine_digits(posterior(X=X, y=y, noise_sd=305, prior_cov=prior_sd**2), oracle)
    assert_nine_digits(posterior(X=X[:9], y=y[:9], **settings).update(X=X[9:], y=y[9:]), oracle)


@pytest.mark.parametrize("rows", [2, 6, 80])
@pytest.mark.parametrize("seed", range(4))
def test_extreme_scales(seed, rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3)) * [1e-6, 1, 1e7]
    noise_sd = np.where(np.arange(rows) == rows - 1, 1e-7, rng.uniform(0.5, 2, rows))
    y = rng.normal(size=rows)
    exact = posterior(X=X, y=y, noise_sd=noise_sd, prior_sd=1e4)
    mean, cov, evidence = by_mpmath(X, y, noise_sd, 1e4)
    assert_allclose(exact["weights"].mean, mean, rtol=1e-9)
    assert_allclose(exact["weights"].var, np.diag(cov), rtol=1e-9)
    assert exact.log_evidence == pytest.approx(float(evidence), rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_any_prior_and_noise_match_the_function_space_view(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.choice([1, 3, 40]), rng.integers(2, 7)
    X, y, m0 = rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=d)
    root, noise = rng.normal(size=(d, d - seed % 2)), rng.uniform(0.3, 2, n)
    noise[0] *= seed % 3 > 0
    S0, new = root @ root.T, rng.normal(size=(3, d))
    G = X @ S0 @ X.T + np.diag(noise**2)
    gain = np.linalg.solve(G, X @ S0).T
    prior = {"prior_mean": m0, "prior_cov": S0, "X_new": new}
    whole = posterior(X=X, y=y, noise_sd=noise, **prior)
    parts = posterior(X=X[1:], y=y[1:], noise_sd=noise[1:], **prior)
    for exact in (whole, parts.update(X=X[:1], y=y[:1], noise_sd=noise[:1])):
        assert_allclose(exact["weights"].mean, m0 + gain @ (y - X @ m0))
        assert_allclose(exact["f_new"].cov, new @ (S0 - gain @ X @ S0) @ new.T, atol=1e-9)
        assert exact.log_evidence == pytest.approx(stats.multivariate_normal(X @ m0, G).logpdf(y))
    assert_allclose(whole.predict(new, 2.0).noisy.cov, whole["f_new"].cov + 4 * np.eye(3))


def test_mistakes_that_libraries_have_shipped():
    exact = posterior(X=[1.0], y=[2.0], noise_sd=2, prior_sd=2)
    found = [*exact["weights"].mean, *exact["weights"].var, *exact.predict([1.0]).noisy.sd]
    assert found == pytest.approx([1, 2, 2.449490])
    wide = posterior(X=[[1, 0]], y=[1], noise_sd=1, prior_sd=1)
    assert_allclose(wide["weights"].cov, np.diag([0.5, 1]), atol=1e-15)
    unit = posterior(X=[[1]], y=[1], noise_sd=1, prior_sd=1)
    assert unit.log_evidence == pytest.approx(-1.515512, abs=1e-6)


def test_no_data_gives_the_prior():
    exact = posterior(X=np.empty((0, 2)), y=[], noise_sd=1, prior_mean=[3, 4], prior_sd=[5, 0])
    assert [*exact["weights"].mean, *exact["weights"].sd, exact.log_evidence] == [3, 4, 5, 0, 0]


def test_a_million_predictions_need_no_dense_matrix():
    exact = posterior(X=[1.0, 2.0], y=[1.0, 2.0], noise_sd=1, prior_sd=1)
    noisy = exact.predict(np.ones(1_000_000)).noisy
    assert noisy.sd[-1] == pytest.approx((7 / 6) ** 0.5)
    with pytest.raises(ValueError, match="too large"):
        _ = noisy.cov


def test_columns_are_matched_by_label(rng):
    X = pd.DataFrame(rng.normal(size=(9, 2)), columns=["a", "b"])
    shared = {"X": X, "y": rng.normal(size=9), "noise_sd": 1}
    named = posterior(**shared, prior_sd=pd.Series({"b": 2, "a": 3}), X_new=X[["b", "a"]])
    assert named["weights"].labels == ("a", "b")
    assert_allclose(
        named["f_new"].mean, posterior(**shared, prior_sd=[3, 2], X_new=X)["f_new"].mean
    )


def test_new_rows_need_their_own_noise_when_it_varies():
    exact = posterior(X=[1.0, 2.0], y=[1.0, 2.0], noise_sd=[1, 2], prior_sd=1)
    with pytest.raises(ValueError, match="pass noise_sd"):
        _ = exact.predict([1.0]).noisy


@pytest.mark.parametrize("varying_noise", [False, True])
@pytest.mark.parametrize("collinear", [1.0, 2e-2, 1e-5])
def test_many_rows_keep_nine_digits_on_either_route(collinear, varying_noise, rng):
    """Copies of 50 rows are those rows with less noise, which mpmath can solve."""
    X, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    X[:, 2] = X[:, 1] + collinear * X[:, 2]
    noise_sd = 20 * (rng.uniform(0.5, 2, 50) if varying_noise else np.ones(50))
    copies = {"X": np.tile(X, (1_024, 1)), "y": np.tile(y, 1_024)}
    exact = posterior(**copies, noise_sd=np.tile(noise_sd, 1_024), prior_sd=1e6, prior_mean=0.5)
    mean, cov, _ = by_mpmath(X, y, noise_sd / 32, 1e6, 0.5)
    assert_allclose(exact["weights"].mean, mean, rtol=1e-9)
    assert_allclose(exact["weights"].cov, cov, rtol=1e-9)
