"""The density check on models that it has never seen: right claims pass, wrong ones do not."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from derivations import CASES, regression, textbook_regression
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import Gamma, Gaussian
from twinbayes.topics import datasets


@pytest.mark.parametrize("case", CASES)
def test_right_claim_passes_with_its_evidence(case):
    model, claim, log_evidence = CASES[case]()
    result = tb.check_density(model, claim(1.0), log_evidence=log_evidence)
    assert result.verdict == "agree", result
    assert result.blame is None


@pytest.mark.parametrize("case", CASES)
def test_one_part_in_a_million_is_caught_and_repaired(case):
    model, claim, _ = CASES[case]()
    result = tb.check_density(model, claim(1 + 1e-6))
    assert (result.verdict, result.blame) == ("disagree", "claim"), result
    assert result.repair, result
    assert tb.check_density(model, claim(1 + 1e-6) | result.repair).verdict == "agree"


def hard_regression(case, rng):
    if case == "longley":
        table = datasets.load("longley")
        return np.c_[np.ones(16), table.iloc[:, 1:]], table.TOTEMP.to_numpy(float), 305.0, 1e7
    n = 1_000_000 if case == "many rows" else 200
    X = np.c_[np.ones(n), rng.normal(size=(n, 2))]
    if case == "ill-conditioned":
        X[:, 2] = X[:, 1] + 2e-6 * X[:, 2]
    return X, X @ [1, 2, -1] + rng.normal(size=n) + 1e6 * (case == "offset"), 1.3, 1e7


@pytest.mark.parametrize("case", ["many rows", "offset", "ill-conditioned", "longley"])
def test_rounding_is_not_a_mistake_but_a_mistake_still_is(case, rng):
    data = hard_regression(case, rng)
    model, (mean, cov) = regression(*data), textbook_regression(*data)
    right = tb.check_density(model, {"w": Gaussian(mean, (cov + cov.T) / 2)})
    assert right.verdict == "agree", right
    assert tb.check_density(model, {"w": Gaussian(mean, 0.6 * (cov + cov.T))}).verdict == "disagree"


def test_sums_of_squares_on_offset_data_pass(rng):
    y = 1e6 + rng.normal(size=50)
    with pm.Model() as model:
        var = pm.InverseGamma("var", 3, 2)
        pm.Normal("y", pm.Normal("mu", 1e6, pt.sqrt(var / 2)), pt.sqrt(var), observed=y)
    mean = (2e6 + y.sum()) / 52
    scale = 2 + (y @ y + 2e12 - 52 * mean**2) / 2
    claim = {
        "var": stats.invgamma(28, scale=scale),
        "mu": lambda var: stats.norm(mean, np.sqrt(var / 52)),
    }
    assert tb.check_density(model, claim).verdict == "agree"


def test_counts_of_a_million_rows(rng):
    counts = rng.poisson(4.0, 1_000_000)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 3, 2), observed=counts)
    assert tb.check_density(model, {"lam": Gamma(3 + counts.sum(), rate=1_000_002)})
    wrong = {"lam": Gamma(4 + counts.sum(), rate=1_000_002)}
    assert tb.check_density(model, wrong).verdict == "disagree"


@pytest.mark.parametrize(("a", "b"), [(0.05, 0.07), (5.5, 0.5), (0.3, 4e5), (2e6, 3e6)])
def test_mass_at_a_boundary(a, b):
    with pm.Model() as model:
        pm.Beta("p", a, b)
    assert tb.check_density(model, {"p": stats.beta(a, b)}).verdict == "agree"
    assert tb.check_density(model, {"p": stats.beta(a, b * 1.001)}).verdict == "disagree"


def test_truncated_claim_and_truncated_model():
    with pm.Model() as whole:
        pm.StudentT("x", 4, mu=1, sigma=2)
    with pm.Model() as cut:
        pm.TruncatedNormal("x", 1, 2, lower=-7)
    with pm.Model() as normal:
        pm.Normal("x", 1, 2)
    truncated = {"x": stats.truncnorm(-4, np.inf, 1, 2)}
    assert tb.check_density(cut, truncated).verdict == "agree"
    assert tb.check_density(normal, truncated).verdict == "disagree"
    assert tb.check_density(cut, {"x": stats.norm(1, 2)}).verdict == "disagree"
    assert tb.check_density(whole, {"x": stats.t(4, 1, 2)}).verdict == "agree"


@pytest.mark.parametrize("other", [-5.0, 12.0, 400.0])
def test_one_mode_of_two(other):
    with pm.Model() as model:
        pm.NormalMixture("x", [0.5, 0.5], mu=[5, other], sigma=0.1)
    result = tb.check_density(model, {"x": stats.norm(5, 0.1)})
    assert result.verdict == "disagree"
    assert "not in the Normal family" in str(result)


def test_an_ordering_narrows_the_support():
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        pm.Normal("x", [0, 1], 1, transform=ordered, initval=[0, 1])
    assert tb.check_density(model, {"x": stats.norm([0, 1], 1)}).verdict == "disagree"


def test_a_marginal_whose_neighbour_cannot_be_summed_out_is_left_to_the_draws():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), pm.HalfCauchy("sd", 1), observed=[0.3, 1.9])
    result = tb.check_density(model, {"mu": stats.t(5, 0.6, 0.6)})
    assert (result.verdict, result.blame) == ("inconclusive", None)
    assert "sd has no law in a standard family" in str(result)


def test_marginals_of_a_linear_gaussian_model_are_checked():
    with pm.Model() as model:
        a = pm.Normal("a", 1, 2)
        pm.Deterministic("total", a + pm.Normal("b", a, 3))
    right = {"b": stats.norm(1, 13**0.5), "total": stats.norm(2, 5)}
    assert tb.check_density(model, right).verdict == "agree"
    assert tb.check_density(model, {"b": stats.norm(1, 3)}).verdict == "disagree"


def test_a_function_that_is_not_one_to_one_is_left_to_the_draws():
    with pm.Model() as model:
        pm.Deterministic("square", pm.Normal("x", 1, 1) ** 2)
    assert tb.check_density(model, {"square": stats.ncx2(1, 1)}).verdict == "inconclusive"


def test_conditioning_on_a_sum_is_not_conditioning_on_its_terms():
    with pm.Model() as model:
        a = pm.Normal("a", 0, 1)
        pm.Deterministic("total", a + pm.Normal("b", 0, 1))
    claim = {"total": stats.norm(0, 2**0.5), "a": lambda total: stats.norm(total / 2, 0.5**0.5)}
    assert "do not determine the parameters" in str(tb.check_density(model, claim))


def test_wrong_log_evidence():
    model = regression(np.ones((1, 1)), np.ones(1), 1.0, 1.0)
    claim = {"w": stats.norm([0.5], 0.5**0.5)}
    assert tb.check_density(model, claim, log_evidence=-1.515512).verdict == "agree"
    result = tb.check_density(model, claim, log_evidence=-0.822365)
    assert (result.verdict, result.blame) == ("disagree", "claim")
    assert "-1.515512" in str(result)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"lamda": stats.gamma(2)}, "Did you mean 'lam'"),
        ({"lam": stats.gamma([2, 3])}, r"has shape \(2,\), but lam has shape \(\)"),
        ({"lam": stats.gamma}, "needs its parameters"),
        ({"lam": stats.gamma(-2)}, "out-of-range"),
        ({"lam": 3.0}, "frozen SciPy"),
        ({"lam": lambda rate: stats.gamma(2)}, "takes the argument 'rate'"),
        ({"lam": lambda lam: stats.gamma(lam)}, "check_conditionals"),
        ({}, "must map variable names"),
    ],
)
def test_bad_claims_say_what_to_do(claim, message):
    with pytest.raises(ValueError, match=message):
        tb.check_density(CASES["gamma"]()[0], claim)


@pytest.mark.parametrize("seed", range(6))
def test_an_inverted_matrix_is_never_rejected_for_its_far_probes(seed):
    rng = np.random.default_rng(seed)
    root, df = rng.normal(size=(3, 3)) * 10.0 ** rng.integers(-2, 3, (3, 1)), 4 + 3 * seed
    with pm.Model() as model:
        pm.Deterministic("cov", pt.linalg.inv(pm.Wishart("precision", nu=df, V=root @ root.T)))
    scale = Gaussian(0, precision=root @ root.T).cov
    assert tb.check_density(model, {"cov": stats.invwishart(df, scale)}).verdict == "agree"
