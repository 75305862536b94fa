import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pymc.gp import cov
from scipy import optimize, stats

import twinbayes as tb
from twinbayes.analytic import gaussian_process, kernels
from twinbayes.analytic.sparse_gaussian_process import posterior
from twinbayes.models.sparse_gaussian_process import build_model

KERNEL = {posterior: kernels.RBF(1.3, sd=0.8), build_model: 0.8**2 * cov.ExpQuad(1, ls=1.3)}


def data(rng, n=12):
    x = rng.uniform(0, 8, n)
    return {
        "X": x,
        "y": 2 + np.sin(x) + rng.normal(0, 0.3, n),
        "noise_sd": rng.uniform(0.2, 0.4, n),
        "prior_mean": 1.7,
        "X_new": np.array([-2, 3.3, 4.0, 11]),
    }


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1e-50), (0, 1e50)])
@mp.workdps(40)
def test_nine_digits_against_the_textbook_formulas(rng, offset, unit):
    inputs = data(rng)
    X, Z, new = offset + inputs["X"], offset + np.linspace(1, 7, 4), offset + inputs["X_new"]
    y, noise = unit * inputs["y"], unit * inputs["noise_sd"]
    kernel = kernels.RBF(1.3, sd=0.8 * unit)
    exact = posterior(
        X=X, y=y, kernel=kernel, noise_sd=noise, X_inducing=Z, prior_mean=1.7 * unit, X_new=new
    )

    def K(a, b):
        r = mp.matrix(np.subtract.outer(a, b)) / 1.3
        return r.apply(lambda v: mp.exp(-(v**2) / 2)) * mp.mpf(kernel.sd) ** 2

    gap, N = mp.matrix(y - 1.7 * unit), mp.diag(noise**2)
    S, Q = (K(Z, Z) + K(Z, X) * N**-1 * K(X, Z)) ** -1, K(X, Z) * K(Z, Z) ** -1 * K(Z, X)
    bound = -((gap.T * (Q + N) ** -1 * gap)[0] + mp.log(mp.det(2 * mp.pi * (Q + N)))) / 2
    bound -= sum((K(X, X) - Q)[i, i] / N[i, i] for i in range(12)) / 2
    assert exact.log_evidence == pytest.approx(float(bound), rel=1e-10)
    for name, at in {"f_inducing": Z, "f_new": new}.items():
        mean = np.array(K(at, Z) * S * K(Z, X) * N**-1 * gap, float).ravel() + 1.7 * unit
        spread = K(at, at) - K(at, Z) * (K(Z, Z) ** -1 - S) * K(Z, at)
        assert_allclose(exact[name].mean, mean, rtol=1e-9)
        assert_allclose(exact[name].cov, np.array(spread.tolist(), float), rtol=1e-9)


def kl(mean, cov, other_mean, other_cov):
    gap, inverse = mean - other_mean, np.linalg.inv(other_cov)
    ratio = inverse @ cov
    return (np.trace(ratio) + gap @ inverse @ gap - len(gap) - np.linalg.slogdet(ratio)[1]) / 2


def test_the_bound_is_the_largest_elbo_and_falls_short_by_the_kl_divergence(rng):
    """Both twins spell out the collapsed bound. This uses only the definitions behind it."""
    X, Z, kernel = np.linspace(0, 8, 7), np.array([1.0, 3.5, 6]), kernels.Matern32(2.1, sd=0.8)
    inputs = data(rng, 7) | {"X": X}
    y, noise, prior_mean = inputs["y"], inputs["noise_sd"], inputs["prior_mean"]
    exact = posterior(**inputs, kernel=kernel, X_inducing=Z)
    K, H = kernel(np.append(X, Z)), np.eye(7, 10)
    A = np.vstack([np.linalg.solve(K[7:, 7:], K[7:, :7]).T, np.eye(3)])
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)

    def q_joint(mean, cov):
        """q(f, u) = p(f | u) q(u)."""
        return prior_mean + A @ (mean - prior_mean), K + A @ (cov - K[7:, 7:]) @ A.T

    def q_inducing(parameters):
        lower = np.zeros((3, 3))
        lower[np.tril_indices(3)] = parameters[3:]
        return parameters[:3], lower @ lower.T

    def elbo(mean, cov):
        m, S = q_joint(mean, cov)
        f = m[:7] + nodes[:, None] * np.sqrt(np.diag(S)[:7])
        fit = np.average(stats.norm.logpdf(y, f, noise).sum(axis=1), weights=weights)
        return fit - kl(mean, cov, prior_mean, K[7:, 7:])

    start = np.append(np.zeros(3), np.eye(3)[np.tril_indices(3)])
    best = optimize.minimize(lambda x: -elbo(*q_inducing(x)), start, jac="3-point", tol=1e-7)
    u = exact["f_inducing"]
    assert exact.log_evidence == pytest.approx(-best.fun, abs=1e-9)
    assert_allclose(u.mean, q_inducing(best.x)[0], atol=1e-6)
    assert_allclose(u.cov, q_inducing(best.x)[1], atol=1e-6)

    G = K[:7, :7] + np.diag(noise**2)
    gain = K @ H.T @ np.linalg.inv(G)
    gap = kl(*q_joint(u.mean, u.cov), prior_mean + gain @ (y - prior_mean), K - gain @ H @ K)
    log_evidence = stats.multivariate_normal(np.full(7, prior_mean), G).logpdf(y)
    assert gap > 1
    assert log_evidence - exact.log_evidence == pytest.approx(gap, rel=1e-10)


@pytest.mark.parametrize("n", [8, 150])
def test_it_meets_the_exact_gp_when_the_inducing_points_are_the_data(rng, n):
    inputs = data(rng, n) | {"kernel": KERNEL[posterior]}
    sparse, full = posterior(**inputs, X_inducing=inputs["X"]), gaussian_process.posterior(**inputs)
    assert sparse.log_evidence == pytest.approx(full.log_evidence, abs=1e-9)
    ours, theirs = (each.predict(inputs["X"][:5] + 0.01, 0.3).noisy for each in (sparse, full))
    assert_allclose(ours.mean, theirs.mean, atol=1e-9)
    assert_allclose(ours.cov, theirs.cov, atol=1e-9)
    assert_allclose(sparse["f_new"].mean, full["f_new"].mean, atol=1e-5)
    assert_allclose(sparse["f_new"].cov, full["f_new"].cov, atol=1e-5)


def test_each_added_inducing_point_raises_the_bound(rng):
    inputs = data(rng) | {"kernel": KERNEL[posterior]}
    bounds = [posterior(**inputs, X_inducing=inputs["X"][:m]).log_evidence for m in range(1, 9)]
    assert (np.diff([*bounds, gaussian_process.posterior(**inputs).log_evidence]) > 0).all()


def test_many_rows_take_bounded_memory_and_lose_nothing():
    x, copies = np.linspace(0, 8, 50), 2000
    shared = {"kernel": kernels.Matern32(1.3), "X_inducing": np.linspace(0, 8, 100)}
    tracemalloc.start()
    many = posterior(X=np.repeat(x, copies), y=np.repeat(np.sin(x), copies), noise_sd=9, **shared)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 100_000 * 100 * 0.7
    few = posterior(X=x, y=np.sin(x), noise_sd=9 / copies**0.5, **shared)
    assert_allclose(many["f_inducing"].mean, few["f_inducing"].mean, atol=1e-10)
    assert_allclose(many["f_inducing"].cov, few["f_inducing"].cov, atol=1e-10)


def test_no_data_gives_the_prior():
    kernel, Z, new = KERNEL[posterior], [0.0, 2.0], [0.7, 5.0]
    exact = posterior(X=[], y=[], kernel=kernel, noise_sd=1, X_inducing=Z, prior_mean=3, X_new=new)
    assert_allclose(exact["f_new"].mean, 3)
    assert_allclose(exact["f_new"].cov, kernel(new))
    assert exact.log_evidence == pytest.approx(0, abs=1e-14)


def test_a_fit_that_rounding_would_decide_is_refused(rng):
    with pytest.raises(ValueError, match="X_inducing is so tightly packed"):
        posterior(**data(rng), kernel=KERNEL[posterior], X_inducing=np.linspace(0, 1, 30))


@pytest.mark.parametrize(("n", "Z"), [(12, [1.0, 4, 4, 7]), (400, [0.5, 2, 5, 7])])
def test_the_model_has_this_posterior_and_bound_and_not_the_exact_gp(rng, n, Z):
    inputs = data(rng, n)
    model = build_model(**inputs, kernel=KERNEL[build_model], X_inducing=Z)
    inputs["kernel"] = KERNEL[posterior]
    exact = posterior(**inputs, X_inducing=Z)
    result = tb.check_density(model, exact)
    assert result.verdict == "agree"
    assert result.density.log_evidence == pytest.approx(exact.log_evidence, rel=1e-10)
    assert tb.check_density(model, dict(gaussian_process.posterior(**inputs))).verdict == "disagree"


def test_the_twins_agree_on_inducing_points_that_are_all_but_redundant(rng):
    inputs = data(rng, 60) | {"X_inducing": np.linspace(0, 8, 40)}
    model, exact = (twin(**inputs, kernel=KERNEL[twin]) for twin in (build_model, posterior))
    assert tb.check_density(model, exact).verdict == "agree"
    wrong = posterior(**inputs | {"prior_mean": 1.71}, kernel=KERNEL[posterior])
    assert tb.check_density(model, {"f_new": wrong["f_new"]}).verdict == "disagree"


@pytest.mark.parametrize("twin", KERNEL)
@pytest.mark.parametrize(
    ("name", "value"),
    [("noise_sd", 0.0), ("X_inducing", []), ("X_inducing", np.eye(2)), ("kernel", "rbf")],
)
def test_bad_input_is_refused_by_name(rng, twin, name, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        twin(**data(rng) | {"kernel": KERNEL[twin], "X_inducing": [1.0, 5.0], name: value})
