"""The draws check, on chains whose law is known."""

import arviz as az
import numpy as np
import pytest
import xarray as xr
from chains import chains_of, normal_chains
from planting import plant
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Beta, Dirichlet, Gamma, Gaussian, InverseWishart, MultivariateT
from twinbayes.checks.draws.batches import Batches

PAIR = Gaussian([0, 3], [[1, 1], [1, 4]])
LAWS = {
    "pair": PAIR,
    "singular": Gaussian([1, 2, 3, 4], factor=[[1, 0], [0, 2], [1, 1], [0, 0]]),
    "heavy tails": MultivariateT(1.5, loc=[1, 2], scale=[[2, 1], [1, 3]]),
    "boundary": Beta([0.1, 5.5], [0.08, 0.5]),
    "gamma": Gamma([0.2, 3], rate=2),
    "simplex": Dirichlet([0.3, 2, 5]),
    "matrix": InverseWishart(3.5, scale=[[2, 1], [1, 3]]),
}
STANDARD = {"x": stats.norm()}


def verdict(x, law, **options):
    return tb.check_draws({"x": x}, {"x": law}, **options).verdict


@pytest.mark.parametrize("name", LAWS)
def test_right_draws_agree(name, rng):
    law = LAWS[name]
    assert {verdict(chains_of(law, rng, 2_500, 0.3), law) for _ in range(12)} == {"agree"}


@pytest.mark.parametrize("kind", ["mean", "sd", "correlation"])
@pytest.mark.parametrize("name", LAWS)
def test_errors_of_the_promised_size_are_seen(name, kind, rng):
    for _ in range(3):
        law, x = plant(LAWS[name], chains_of(LAWS[name], rng, 2_500, 0.3), kind, 0.25)
        assert verdict(x, law) == "disagree"


def test_agree_is_never_said_when_the_promised_error_is_there(rng):
    """Run lengths straddle the point at which the draws become enough."""
    said = [
        verdict(normal_chains(rng, (4, n), 0.5) * scale + shift, stats.norm())
        for n in range(300, 1_500, 12)
        for shift, scale in [(0.25, 1), (0, 1.15), (0, 0.85)]
    ]
    assert said.count("agree") <= 0.01 * len(said)
    assert said.count("disagree") > 0.5 * len(said)


def test_sds_five_percent_low(rng):
    x = PAIR.mean + 0.95 * (chains_of(PAIR, rng, 10_000) - PAIR.mean)
    assert np.allclose(x.std(axis=(0, 1)), PAIR.sd, rtol=0.1)
    result = tb.check_draws({"x": x}, {"x": stats.multivariate_normal(PAIR.mean, PAIR.cov)})
    assert (result.verdict, result.blame) == ("disagree", None)
    assert result.draws.discrepancies[0].kind == "sd"


def test_a_wrong_shape_with_the_right_moments(rng):
    assert verdict(rng.uniform(-(3**0.5), 3**0.5, (4, 2_000)), stats.norm()) == "disagree"
    assert verdict(rng.exponential(size=(4, 5_000)) - 1, stats.norm()) == "disagree"


def test_an_error_along_a_thin_direction(rng):
    thin = Gaussian([0, 0], [[1, 0.9999], [0.9999, 1]])
    assert verdict(chains_of(thin, rng, 2_000) + np.array([0.005, -0.005]), thin) == "disagree"


def test_movement_that_a_singular_claim_forbids(rng):
    x = chains_of(LAWS["singular"], rng, 2_000)
    for entry in (2, 3):
        spoilt = x.copy()
        spoilt[..., entry] += 0.01 * rng.normal(size=x.shape[:2])
        assert verdict(spoilt, LAWS["singular"]) == "disagree"


def test_draws_outside_the_support_or_far_from_the_claim(rng):
    x = rng.gamma(30, size=(4, 2_000))
    assert verdict(x, stats.gamma(30, scale=1e-4)) == "disagree"
    assert verdict(-x, stats.gamma(30)) == "disagree"
    x[0, 7] = -1
    assert "outside the claim's support" in str(tb.check_draws({"x": x}, {"x": stats.gamma(30)}))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x[:, :50], "effective draws"),
        (lambda x: x[:, :3], "too short"),
        (lambda x: x[:, :200], "needs about"),
        (lambda x: x + np.array([[0.5], [0], [0], [-0.5]]), "R-hat"),
        (lambda x: x * np.array([[1.5], [1], [1], [0.5]]), "R-hat"),
        (lambda x: np.where(x > 3.5, np.nan, x), "NaN"),
        (lambda x: 0 * x, "never move"),
        (lambda x: np.repeat(x[:, :20], 500, axis=1), "effective draws"),
    ],
)
def test_unreliable_draws_are_inconclusive(spoil, words, rng):
    result = tb.check_draws({"x": spoil(rng.normal(size=(4, 5_000)))}, STANDARD)
    assert result.verdict == "inconclusive"
    assert words in str(result)
    assert not result


def test_divergences_are_inconclusive_above_the_tolerated_rate(rng):
    x, diverging = rng.normal(size=(4, 5_000)), np.zeros((4, 5_000), bool)
    for count, expected in [(2, "agree"), (3, "inconclusive")]:
        diverging[0, :count] = True
        trace = az.from_dict({"posterior": {"x": x}, "sample_stats": {"diverging": diverging}})
        beside = {"x": x, "diverging": diverging}
        table = {"x": x.ravel(), "divergent__": diverging.ravel() * 1.0}
        dataset = xr.Dataset({name: (("chain", "draw"), each) for name, each in beside.items()})
        for draws in (trace, beside, table, dataset):
            result = tb.check_draws(draws, STANDARD)
            assert (result.verdict, result.draws.divergences) == (expected, count)


@pytest.mark.parametrize(
    ("conditional", "expected"),
    [
        (lambda var: stats.multivariate_normal(PAIR.mean, var * PAIR.cov), "agree"),
        (lambda var: stats.multivariate_normal(PAIR.mean, 1.3 * var * PAIR.cov), "disagree"),
        (lambda var: stats.multivariate_normal(PAIR.mean, 0.5 * PAIR.cov), "disagree"),
        (lambda var: stats.norm(PAIR.mean, np.sqrt(var) * PAIR.sd), "disagree"),
    ],
)
def test_conditional_claims(conditional, expected, rng):
    var = stats.invgamma(3).rvs((4, 1_000), random_state=rng)
    w = PAIR.mean + np.sqrt(var)[..., None] * (chains_of(PAIR, rng, 1_000) - PAIR.mean)
    claim = {"var": stats.invgamma(3), "w": conditional}
    assert tb.check_draws({"var": var, "w": w}, claim).verdict == expected


def test_a_conditional_that_does_not_vectorise(rng):
    a = rng.normal(size=(4, 1_000, 2))
    b = a.sum(axis=-1) + rng.normal(size=(4, 1_000))
    claim = {"b": lambda a: tb.analytic.Normal(a.sum(), 1)}
    assert tb.check_draws({"a": a, "b": b}, claim).verdict == "agree"


def test_one_gibbs_chain(rng):
    x = np.zeros((12_000, 2))
    for i in range(1, len(x)):
        x[i, 0] = rng.normal((x[i - 1, 1] - 3) / 4, 0.75**0.5)
        x[i, 1] = rng.normal(3 + x[i, 0], 3**0.5)
    assert verdict(x[100:], PAIR) == verdict(x[None, 100:], PAIR) == "agree"


def test_single_precision_datatree_and_netcdf(rng, tmp_path):
    law = LAWS["singular"]
    x = chains_of(law, rng, 2_000).astype(np.float32)
    posterior = xr.Dataset({"x": (("draw", "k", "chain"), x.transpose(1, 2, 0))})
    trace = xr.DataTree.from_dict({"posterior": posterior})
    trace.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    for source in (trace, posterior, tmp_path / "fit.nc", str(tmp_path / "fit.nc")):
        assert tb.check_draws(source, {"x": law}).verdict == "agree"


@pytest.mark.parametrize(
    ("draws", "claim", "message"),
    [
        ({"x": np.ones((4, 99, 3))}, {"x": PAIR}, r"has shape \(2,\), but x has shape \(3,\)"),
        ({"mu": np.ones((4, 99))}, {"mu_": stats.norm()}, "Did you mean 'mu'"),
        ({"x": np.ones((999, 4))}, STANDARD, "axes must be"),
        ({"x": [[1.0, 2.0], [3.0]]}, STANDARD, "equal length"),
        ({"x": np.ones((4, 99)), "y": np.ones((4, 98))}, STANDARD, "different"),
        ("missing.nc", STANDARD, "cannot read"),
        (np.ones((4, 99)), STANDARD, "DataTree"),
    ],
)
def test_bad_input(draws, claim, message):
    with pytest.raises(ValueError, match=message):
        tb.check_draws(draws, claim)


def test_batch_means_match_arviz(rng):
    x = normal_chains(rng, (4, 16_000, 30), 0.7) + np.array([0.2, 0, 0, 0])[:, None, None]
    assert Batches(x).mixing().r_hat == pytest.approx(az.rhat(x, method="split").max(), abs=1e-6)
    x = normal_chains(rng, (4, 16_000, 30), 0.7)
    assert np.mean(Batches(x).mean_error / az.mcse(x)) == pytest.approx(1, abs=0.06)
