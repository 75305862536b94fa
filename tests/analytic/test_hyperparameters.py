import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from sklearn.linear_model import BayesianRidge

from twinbayes.analytic import gaussian_process, kernels
from twinbayes.analytic import hyperparameters as choose
from twinbayes.analytic.linear_regression import posterior as regression
from twinbayes.analytic.tuning import gp_evidence as _gp_evidence
from twinbayes.analytic.tuning import kernel_parameters as _kernel_tuning
from twinbayes.analytic.tuning import search as _search
from twinbayes.topics import datasets

LEVEL = {"transition_matrix": 1, "observation_matrix": 1, "initial_mean": 1e3, "initial_cov": 1e5}


def wave(rng, n=60):
    x = rng.uniform(0, 10, n)
    return x, np.sin(1.5 * x) + 0.2 * x + rng.normal(0, 0.2, n)


def table(rng):
    X = rng.normal(size=(80, 5))
    return X, X @ rng.normal(0, 0.7, 5) + rng.normal(0, 0.4, 80)


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.RBF([0.7, 1.9], sd=1.3),
        kernels.Matern12(0.8, sd=0.6) + kernels.Linear(sd=0.4, centre=0.3),
        kernels.Matern32([1.2, 0.5]) * kernels.Periodic(0.9, period=[1.7, 2.3], sd=0.8),
        2.0 * (kernels.Matern52(1.4) + kernels.RationalQuadratic([0.6, 1.1], alpha=2.5)),
        kernels.Periodic([0.9, 1.6], period=2.1),
    ],
)
def test_gradients_match_differences_of_the_evidence(rng, kernel):
    X, y, noise = rng.normal(size=(200, 2)), rng.normal(size=200), rng.uniform(0.5, 0.9, 200)
    start = np.array(
        [parameter.start for parameter in _kernel_tuning.parameters_of(kernel, X, 1.0)] + [1.0]
    )

    def at(v):
        changes = {"kernel": _kernel_tuning.rebuild(kernel, iter(v)), "noise_sd": v[-1] * noise}
        return gaussian_process.posterior(X=X, y=y, X_new=X[:1], **changes).log_evidence

    value, gradient = _gp_evidence.evidence(kernel, X, y, noise**2)
    rises = [at(start * np.exp(h)) - at(start * np.exp(-h)) for h in 1e-5 * np.eye(len(start))]
    assert value == pytest.approx(at(start), rel=1e-12)
    assert_allclose(gradient, np.array(rises) / 2e-5, rtol=1e-6, atol=1e-7)


def test_regression_is_at_least_as_high_as_scikit_learn(rng):
    X, y = table(rng)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0.0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(X, y)
    theirs = {"noise_sd": peer.alpha_**-0.5, "prior_sd": peer.lambda_**-0.5}
    tuned = choose.linear_regression(X=X, y=y)
    assert tuned.log_evidence >= regression(X=X, y=y, **theirs).log_evidence - 1e-9
    assert tuned.chosen == pytest.approx(theirs, rel=1e-4)
    assert tuned.converged
    assert not tuned.at_limit


@pytest.mark.parametrize(
    ("ours", "theirs"), [(kernels.RBF(), sk.RBF()), (kernels.Matern32(), sk.Matern(nu=1.5))]
)
def test_the_gp_is_at_least_as_high_as_scikit_learn(rng, ours, theirs):
    x, y = wave(rng)
    kernel = sk.ConstantKernel() * theirs + sk.WhiteKernel()
    peer = GaussianProcessRegressor(kernel, alpha=0, n_restarts_optimizer=2, random_state=0)
    tuned = choose.gaussian_process(X=x, y=y, kernel=ours)
    assert tuned.log_evidence >= peer.fit(x[:, None], y).log_marginal_likelihood_value_ - 1e-8
    assert tuned.converged


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_trend_plus_seasons_on_co2_is_at_least_as_high_as_scikit_learn():
    data = datasets.load("co2")[-120:]
    x, y = (data.year + (data.month - 0.5) / 12).to_numpy(), data.co2.to_numpy()
    theirs = 45**2 * sk.RBF(50) + 2.5**2 * sk.RBF(90) * sk.ExpSineSquared(1.3, 1, (0.1, 9), "fixed")
    peer = GaussianProcessRegressor(theirs + sk.WhiteKernel(0.09), alpha=0).fit(x[:, None], y - 340)
    ours = kernels.RBF(50, sd=45) + kernels.RBF(90, sd=2.5) * kernels.Periodic(1.3, period=1)
    tuned = choose.gaussian_process(
        X=x, y=y, kernel=ours, noise_sd=0.3, prior_mean=340, fixed=["period", "2.sd"]
    )
    assert tuned.log_evidence >= peer.log_marginal_likelihood_value_ - 1e-6
    assert (tuned.chosen["kernel"].right.right.period, tuned.chosen["kernel"].right.right.sd) == (
        1,
        1,
    )


def test_the_sparse_bound_rises_to_the_exact_optimum(rng):
    x, y = wave(rng)
    inputs = {"X": x, "y": y, "kernel": kernels.RBF(), "restarts": 1}
    exact = choose.gaussian_process(**inputs)
    few, many = (
        choose.gaussian_process(**inputs, X_inducing=np.linspace(0, 10, m)) for m in (7, 25)
    )
    assert few.log_evidence < many.log_evidence <= exact.log_evidence + 1e-8
    assert many.log_evidence == pytest.approx(exact.log_evidence, abs=1e-4)


@pytest.mark.parametrize(("name", "k"), [("local level", 1), ("local linear trend", 2)])
def test_the_nile_is_at_least_as_high_as_statsmodels(name, k):
    y = datasets.load("nile").volume.to_numpy(float)
    mean, cov = np.array([1e3, 0])[:k], np.diag([1e5, 1e2][:k])
    peer = sm.tsa.UnobservedComponents(y, name)
    peer.ssm.initialize_known(mean, cov)
    peer.loglikelihood_burn = 0
    tuned = choose.kalman(
        y=y,
        transition_matrix=np.tri(k).T,
        observation_matrix=np.eye(k)[0],
        initial_mean=mean,
        initial_cov=cov,
    )
    ours = [tuned.chosen["noise_cov"].item(), *np.diag(tuned.chosen["process_cov"])]
    assert tuned.log_evidence == pytest.approx(peer.loglike(ours), abs=1e-6)
    assert tuned.log_evidence >= peer.fit(disp=False).llf - 1e-6


@pytest.mark.parametrize(("a", "b"), [(1e9, 1e-9), (1e-9, 1e12)])
def test_units_do_not_matter(rng, a, b):
    (x, f), (X, y) = wave(rng), table(rng)
    flow = datasets.load("nile").volume.to_numpy(float)

    def evidences(a, b):
        level = {"observation_matrix": b / a, "initial_mean": 1e3 * a, "initial_cov": 1e5 * a**2}
        return [
            choose.gaussian_process(X=a * x, y=b * f, kernel=kernels.RBF()).log_evidence,
            choose.linear_regression(X=a * X, y=b * y).log_evidence,
            choose.kalman(y=b * flow, **LEVEL | level).log_evidence,
        ] + np.log(b) * np.array([len(f), len(y), len(flow)])

    assert_allclose(evidences(a, b), evidences(1, 1), atol=1e-6)


def test_fixed_values_zeros_and_proportions_are_kept(rng):
    X, y = table(rng)
    noise, prior = rng.uniform(0.3, 0.6, 80), np.array([1, 2, 0, 4, 5.0])
    tuned = choose.linear_regression(X=X, y=y, noise_sd=noise, prior_sd=prior, fixed=["noise_sd"])
    assert_allclose(tuned.chosen["noise_sd"], noise, rtol=0)
    assert_allclose(tuned.chosen["prior_sd"], prior * tuned.chosen["prior_sd"][0])
    for factor in (0.99, 1.01):
        near = regression(X=X, y=y, noise_sd=noise, prior_sd=factor * tuned.chosen["prior_sd"])
        assert near.log_evidence < tuned.log_evidence
    constant = choose.kalman(y=y, **LEVEL, process_cov=0.0).chosen
    assert constant["process_cov"] == 0
    assert constant["noise_cov"].item() == pytest.approx(np.var(y, ddof=1), rel=1e-4)


def test_data_without_noise_is_flagged(rng):
    X, x = table(rng)[0], np.linspace(0, 5, 20)
    assert choose.linear_regression(X=X, y=X.sum(axis=1)).at_limit == ("noise_sd",)
    assert not choose.gaussian_process(X=x, y=np.sin(x), kernel=kernels.RBF()).converged


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("y", {"X": [], "y": []}),
        ("y", {"y": [0.0, 0.0]}),
        ("noise_sd", {"noise_sd": 0.0}),
        ("fixed", {"fixed": ["period"]}),
        ("fixed", {"fixed": ["noise_sd"]}),
        ("restarts", {"restarts": -1}),
        ("length_scale", {"kernel": kernels.RBF([1, 2])}),
        ("X_inducing", {"X_inducing": [np.nan]}),
    ],
)
def test_bad_input_is_refused_by_name(name, changes):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        choose.gaussian_process(**{"X": [0, 1], "y": [1, 2], "kernel": kernels.RBF()} | changes)


def test_a_peak_too_sharp_for_its_rounding_has_converged():
    def sharp(values):
        gap = np.log(values / 3)
        return -1e6 * gap[0] ** 2, -2e6 * gap - np.copysign(0.3, gap)

    optimum = _search.maximise(sharp, [_search.Parameter("a", 1.0, 0.1, 10)], (), 0, 0)
    assert optimum.converged
    assert optimum.values == pytest.approx([3], rel=1e-5)
