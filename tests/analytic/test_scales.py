"""The integral over unknown scales, against posteriors that are known exactly."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln

from twinbayes.analytic import InverseGamma
from twinbayes.analytic.distributions import Elementwise
from twinbayes.analytic.scales import ScalesPosterior, half_normal, integrate, log_normal

PRIOR = InverseGamma(3.0, scale=2.0)
WIDE = Elementwise("lognorm", s=2.0)
PROBS = np.array([0.005, 0.025, 0.5, 0.975, 0.995])


def normal_rows(n, variances, v):
    """n rows for each of the variances v, whose mean squares are `variances`."""
    return -n / 2 * np.sum(np.log(2 * np.pi * v) + variances / v, axis=-1)


def conjugate(n, d, **options):
    variances = 0.5 + np.arange(d)
    priors = {f"v{k}": PRIOR for k in range(d)}
    scales = integrate(partial(normal_rows, n, variances), priors, vectorised=True, **options)
    a, b = 3 + n / 2, 2 + n * variances / 2
    each = 3 * np.log(2) - gammaln(3) + gammaln(a) - a * np.log(b) - n / 2 * np.log(2 * np.pi)
    return scales, [stats.invgamma(a, scale=scale) for scale in b], each.sum()


def assert_laws(scales, exact, error):
    for law, right in zip(scales.marginals.values(), exact, strict=True):
        assert_allclose(law.cdf(right.ppf(PROBS)), PROBS, atol=error)
        assert_allclose(right.cdf(law.interval(0.95)), [0.025, 0.975], atol=error)
        assert law.mean == pytest.approx(right.mean(), abs=5 * error * right.std())
        assert law.sd == pytest.approx(right.std(), rel=20 * error)


@pytest.mark.parametrize("d", [1, 2, 4])
@pytest.mark.parametrize("n", [10, 100_000])
def test_quadrature_is_accurate_for_wide_and_sharp_posteriors(n, d):
    scales, exact, log_evidence = conjugate(n, d, max_evaluations=200_000)
    assert scales.method == "quadrature"
    assert scales.log_evidence == pytest.approx(log_evidence, abs=2e-5)
    assert_laws(scales, exact, 1e-4)


@pytest.mark.parametrize(
    ("d", "most", "error"), [(3, 800, 0.04), (6, 5_000, 0.02), (12, 20_000, 0.02)]
)
@pytest.mark.parametrize("n", [10, 100_000])
def test_importance_sampling_keeps_to_its_budget(n, d, most, error):
    scales, exact, log_evidence = conjugate(n, d, max_evaluations=most)
    assert scales.method == "importance sampling"
    assert scales.evaluations <= most
    assert scales.log_evidence == pytest.approx(log_evidence, abs=scales.error)
    assert_laws(scales, exact, error)
    draws = ScalesPosterior(scales).sample(4_000, seed=0)
    assert np.mean(draws["v1"] < exact[1].median()) == pytest.approx(0.5, abs=0.06)


def test_sds_that_may_be_zero_keep_their_mass_there():
    priors = {name: half_normal(name, 2.0) for name in "abc"}
    scales = integrate(
        lambda s: -np.sum((s / 1e-3) ** 2, axis=1) / 2,
        priors,
        vectorised=True,
        max_evaluations=200_000,
    )
    sd = (1e6 + 0.25) ** -0.5
    assert scales.log_evidence == pytest.approx(3 * np.log(sd / 2), abs=2e-5)
    assert_laws(scales, [stats.halfnorm(scale=sd)] * 3, 1e-4)


def with_log_density(log_density, scales):
    """The evidence that gives the log scales this density, under the WIDE prior."""
    return log_density(np.log(scales)) - stats.norm(0, 2).logpdf(np.log(scales)).sum(axis=-1)


@pytest.mark.parametrize(("most", "error"), [(100_000, 1e-4), (1_500, 0.02)])
def test_both_of_two_modes_get_their_weight(most, error):
    short = stats.multivariate_normal([-3, 1], 0.05**2)
    long = stats.multivariate_normal([2, -1], 0.3**2)

    def log_density(u):
        return np.logaddexp(np.log(0.3) + short.logpdf(u), np.log(0.7) + long.logpdf(u))

    evidence = partial(with_log_density, log_density)
    scales = integrate(evidence, {"a": WIDE, "b": WIDE}, vectorised=True, max_evaluations=most)
    assert scales.log_evidence == pytest.approx(0, abs=error)
    assert_allclose(scales.marginals["a"].cdf(np.exp([-3, 2])), [0.15, 0.65], atol=error)


def test_conditionals_follow_a_narrow_ridge():
    cov = 0.3**2 * np.array([[1, 0.99, 0.5], [0.99, 1, 0.55], [0.5, 0.55, 1]])
    evidence = partial(with_log_density, stats.multivariate_normal(np.ones(3), cov).logpdf)
    priors = dict.fromkeys("abc", WIDE)
    exact = ScalesPosterior(integrate(evidence, priors, vectorised=True, max_evaluations=100_000))
    z = np.random.default_rng(0).uniform(-2, 2, (50, 3))
    a, b, c = np.exp(1 + z @ np.linalg.cholesky(cov).T).T
    assert_allclose(exact.conditionals["b"].pivot(b, a=a), z[:, 1], atol=0.01)
    assert_allclose(exact.conditionals["c"].pivot(c, a=a, b=b), z[:, 2], atol=0.01)
    last = exact.conditionals["c"].law(a=a[0], b=b[0])
    sd = np.linalg.cholesky(cov)[2, 2]
    assert last.logpdf(c[0]) == pytest.approx(
        stats.norm.logpdf(z[0, 2]) - np.log(sd * c[0]), abs=0.01
    )


def test_a_few_components_give_the_student_t():
    scales, exact, _ = conjugate(6, 3, max_evaluations=100_000)
    asked = []
    law = scales.mixture(lambda v: asked.append(v) or (np.zeros(3), np.sqrt(v)))
    student = stats.t(12, scale=np.sqrt([each.kwds["scale"] / 6 for each in exact]))
    assert len(asked) <= 130
    assert_allclose(student.cdf(law.interval(0.95)), [[0.025] * 3, [0.975] * 3], atol=2e-5)
    assert_allclose(law.sd, student.std(), rtol=1e-3)


def test_a_known_scale_is_passed_on_and_progress_is_not_kept():
    lines, evidence = [], partial(normal_rows, 10, np.array([2.0, 0.5]))
    scales = integrate(evidence, {"known": 2.0, "v": PRIOR}, progress=lambda s: lines.append(s))
    assert lines[-1].endswith(f"{scales.evaluations:,} evaluations")
    assert (scales.nodes[:, 0] == 2).all()
    assert_laws(pickle.loads(pickle.dumps(scales)), [stats.invgamma(8, scale=4.5)], 1e-4)


def test_an_evidence_may_fail_where_there_is_no_mass():
    def evidence(v):
        if v[0] < 0.2:
            raise ValueError("singular")
        return normal_rows(1_000, 0.5, v)

    assert_laws(integrate(evidence, {"v": PRIOR}), [stats.invgamma(503, scale=252)], 1e-4)
    with pytest.raises(ValueError, match=r"failed at all the scales.*singular"):
        integrate(lambda v: evidence(0 * v), {"v": PRIOR})


@pytest.mark.parametrize(
    ("priors", "options", "message"),
    [
        ({"v": 1.0}, {}, "no unknown scale"),
        ({"v": Elementwise("norm")}, {}, "prior of v"),
        ({"v": PRIOR, "w": -1.0}, {}, "w must not be negative"),
        ({"v": PRIOR}, {"max_evaluations": 10}, "max_evaluations"),
        ({"v": PRIOR}, {"starts": [[1, 2]]}, "starts"),
    ],
)
def test_bad_arguments_are_named(priors, options, message):
    with pytest.raises(ValueError, match=message):
        integrate(np.sum, priors, **options)


def test_asking_for_draws_finishes_the_climb_and_the_sampling():
    """A narrow, curved ridge, on the least budget."""

    def log_evidence(scales):
        u = np.log(scales)
        return -500 * (u[:, 0] - 2) ** 2 - 500 * np.sum((u[:, 1:] - np.sin(u[:, :-1])) ** 2, axis=1)

    priors = {name: half_normal(name, 30) for name in "abcde"}
    scales = integrate(log_evidence, priors, vectorised=True, max_evaluations=680, draws=150)
    assert scales.error**-2 >= 150
    assert scales.marginals["a"].mean == pytest.approx(np.exp(2), rel=0.015)


def test_a_mode_that_the_search_overlooked_is_found_by_the_sampled_points():
    """The search starts on a low bump. The real peak is narrow, and far higher."""
    priors = {name: log_normal(name, 1, 1) for name in "abcde"}

    def log_evidence(scales):
        u = np.log(scales)
        return np.logaddexp(0, 5000 - 0.5 * (((u - 5) / 0.1) ** 2).sum(axis=1))

    found = integrate(
        log_evidence, priors, vectorised=True, starts=[np.ones(5)], scan=False, draws=100
    )
    assert found.error**-2 >= 100
    assert found.weights @ found.logs == pytest.approx(np.full(5, 5 / 1.01), abs=0.03)
