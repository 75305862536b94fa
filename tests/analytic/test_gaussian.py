import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from twinbayes.analytic import Gaussian, conditioning

CLIMATE = Gaussian([24, 45], [[1, -2.4], [-2.4, 9]])
each_seed = pytest.mark.parametrize("seed", range(8))


def random_law(seed, rank=4):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=(4, rank))
    return rng, rng.normal(size=4), factor, factor @ factor.T


def test_closed_forms_import_no_heavy_library():
    code = (
        "import importlib, pkgutil, sys, twinbayes.analytic as a\n"
        "for m in pkgutil.walk_packages(a.__path__, a.__name__ + '.'):\n"
        "    importlib.import_module(m.name)\n"
        "print([m for m in ('pymc', 'pytensor', 'arviz', 'matplotlib') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_climate_sensor():
    assert CLIMATE.corr[0, 1] == pytest.approx(-0.8)
    sds, directions = CLIMATE.principal_axes()
    assert_allclose(sds, [3.108820, 0.578998], atol=1e-6)
    assert_allclose(directions.T * sds**2 @ directions, CLIMATE.cov)
    readings = [[26, 40], [26, 50]]
    assert_allclose(CLIMATE.mahalanobis(readings), [2.003084, 5.800170], atol=1e-6)
    assert_allclose(CLIMATE.p_value(readings), np.exp(-CLIMATE.squared_distance(readings) / 2))
    assert CLIMATE.alarm_threshold(0.01) == pytest.approx(stats.chi2(2).isf(0.01) ** 0.5)
    assert_allclose(CLIMATE.p_value(CLIMATE.ellipse(0.9)), 0.1)
    humidity = conditioning.posterior(mean=[24, 45], cov=CLIMATE.cov, given={0: 26})["hidden"]
    assert [*humidity.mean, *humidity.sd] == pytest.approx([40.2, 1.8])


def test_conditional_variance():
    law = Gaussian(0, [[1, 1], [1, 4]]).condition({1: 2})
    assert [*law.mean, *law.var] == pytest.approx([0.5, 0.75])


@each_seed
@pytest.mark.parametrize("rank", [4, 2])
def test_matches_scipy_from_every_form(seed, rank):
    _, mean, factor, cov = random_law(seed, rank)
    oracle = stats.multivariate_normal(mean, cov, allow_singular=True)
    x = oracle.mean + np.random.default_rng(seed).normal(size=(3, 5, rank)) @ factor.T
    forms = [{"cov": cov}, {"factor": factor}] + [{"precision": np.linalg.pinv(cov)}] * (rank == 4)
    for form in forms:
        law = Gaussian(mean, **form)
        assert law.rank == rank
        assert_allclose(law.cov, cov, atol=1e-9)
        assert_allclose(law.logpdf(x), oracle.logpdf(x), rtol=1e-8)
        assert law.entropy() == pytest.approx(oracle.entropy())
        assert_allclose(law.from_scores(law.to_scores(x)), x, atol=1e-9)
        assert np.isneginf(law.logpdf(x + 0.01)).all() == (rank < 4)


@each_seed
@pytest.mark.parametrize("noise_sd", [0.0, 0.7, [0.0, 0.7]])
@pytest.mark.parametrize("rank", [4, 3])
def test_conditioning_matches_the_schur_complement(seed, noise_sd, rank):
    rng, mean, _, cov = random_law(seed, rank)
    seen, hidden, values = [3, 1], [0, 2], rng.normal(size=2)
    G = cov[np.ix_(seen, seen)] + np.diag(np.ones(2) * noise_sd) ** 2
    gain = np.linalg.solve(G, cov[np.ix_(seen, hidden)]).T
    given = dict(zip(seen, values, strict=True))
    exact = conditioning.posterior(mean=mean, cov=cov, given=given, noise_sd=noise_sd)
    assert_allclose(exact["hidden"].mean, mean[hidden] + gain @ (values - mean[seen]))
    schur = cov[np.ix_(hidden, hidden)] - gain @ cov[np.ix_(seen, hidden)]
    assert_allclose(exact["hidden"].cov, schur, atol=1e-10)
    evidence = stats.multivariate_normal(mean[seen], G).logpdf(values)
    assert exact.log_evidence == pytest.approx(evidence)
    assert ("measured" in exact) == bool(np.any(noise_sd))


def test_readings_that_repeat_or_contradict_a_singular_prior():
    law = Gaussian([1, 2, 0], [[1, 2, 0.5], [2, 4, 1], [0.5, 1, 3]])
    assert law.condition({0: 2, 1: 4}).mean == pytest.approx([0.5])
    assert law.condition({0: 2}).sd[0] == 0
    with pytest.raises(ValueError, match="given is impossible"):
        law.condition({0: 2, 1: 5})


@each_seed
def test_units_never_matter(seed):
    rng, mean, _, cov = random_law(seed)
    unit = 10.0 ** rng.integers(-60, 60, 4)
    law, scaled = Gaussian(mean, cov), Gaussian(unit * mean, cov * np.outer(unit, unit))
    assert scaled.mahalanobis(unit) == pytest.approx(law.mahalanobis(np.ones(4)))
    assert_allclose(scaled.condition({0: unit[0]}).sd, law.condition({0: 1}).sd * unit[1:])


@each_seed
def test_maps_marginals_and_samples(seed):
    rng, mean, _, cov = random_law(seed)
    law, B = Gaussian(mean, cov), rng.normal(size=(6, 4))
    mapped = pickle.loads(pickle.dumps(law.affine(B, 2.0)))
    assert_allclose(mapped.mean, B @ mean + 2)
    assert_allclose(mapped.cov, B @ cov @ B.T)
    assert mapped.rank == 4
    assert_allclose(law.marginal([2, 0]).cov, cov[np.ix_([2, 0], [2, 0])])
    assert Gaussian.fit(law.sample(20_000, seed)).kl_divergence(law) < 2e-3


def test_kl_divergence_by_quadrature():
    p, q = Gaussian([1.0], 2.0), Gaussian([-0.5], 3.0)
    integral = integrate.quad(lambda x: np.exp(p.logpdf(x)) * (p.logpdf(x) - q.logpdf(x)), -30, 30)
    assert p.kl_divergence(q) == pytest.approx(integral[0])
    flat = Gaussian(0, [[1, 1], [1, 1]])
    assert flat.kl_divergence(CLIMATE) == CLIMATE.kl_divergence(flat) == np.inf
    assert flat.kl_divergence(flat.affine(2)) == pytest.approx(np.log(2) - 3 / 8)


def test_fit_divides_by_n_and_correlation_ignores_units(rng):
    x = rng.normal(size=(30, 2)) @ [[1, 0.5], [0, 1]]
    law = Gaussian.fit(x)
    assert_allclose(law.cov, np.cov(x.T, bias=True))
    for scales in ([2, 3], [-2, -3], [2, -3]):
        moved = Gaussian.fit(x * scales + [5, -7])
        assert moved.corr[0, 1] == pytest.approx(np.sign(np.prod(scales)) * law.corr[0, 1])
    line = Gaussian.fit(np.c_[x[:, 0], 1e3 - 3 * x[:, 0]])
    assert (line.rank, line.corr[0, 1]) == (1, pytest.approx(-1))
    assert Gaussian.fit(1e9 + np.array([-1, 0, 1])).var == pytest.approx([2 / 3], rel=1e-14)


def test_labels_decide_the_order():
    cov = pd.DataFrame([[9, -2.4], [-2.4, 1]], index=["wet", "hot"], columns=["wet", "hot"])
    law = Gaussian(pd.Series({"hot": 24, "wet": 45}), cov)
    assert law.condition({"hot": 26}).labels == ("wet",)
    assert law.condition({"hot": 26}).mean == pytest.approx([40.2])
    reading = pd.DataFrame({"wet": [40], "hot": [26]})
    assert law.mahalanobis(reading) == pytest.approx([2.003084])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gaussian([0, np.nan], np.eye(2)), "mean has a NaN"),
        (lambda: Gaussian([0, 0], np.eye(3)), "cov must have shape"),
        (lambda: Gaussian([0, 0], [[1, 0.5], [0.4, 1]]), "cov is not symmetric"),
        (lambda: Gaussian([0, 0], [[1, 2], [2, 1]]), "cov is not positive"),
        (lambda: Gaussian([0, 0], [[1e20, 0], [0, -1]]), "cov is not positive"),
        (lambda: Gaussian([0, 0], [[0, 1], [1, 1]]), "cov is not positive"),
        (lambda: Gaussian([0, 0], precision=np.ones((2, 2))), "precision is singular"),
        (lambda: Gaussian([0, 0], factor=np.eye(3)), "factor must have 2 rows"),
        (lambda: Gaussian([0, 0]), "exactly one"),
        (lambda: CLIMATE.logpdf([1, 2, 3]), "x must end in shape"),
        (lambda: CLIMATE.condition({2: 1}), "given has 2"),
        (lambda: CLIMATE.condition({1: 1, -1: 1}), "twice"),
        (lambda: CLIMATE.condition({0: 1}, noise_sd=-1), "noise_sd must not be negative"),
        (lambda: CLIMATE.alarm_threshold(5), "false_alarm_rate"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize("smallest", [1, 1e-3, 1e-7])
def test_many_rows_have_the_distances_of_single_rows(smallest, rng):
    """Many rows are multiplied by an inverse, but only where that keeps their digits."""
    turn = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    law = Gaussian(rng.normal(size=6), factor=turn * np.geomspace(1, smallest, 6))
    x = law.sample(12_345, rng)
    single = [law.squared_distance(row) for row in x[::-100]]
    assert_allclose(law.squared_distance(x)[::-100], single, rtol=1e-12 / smallest**0.5)
