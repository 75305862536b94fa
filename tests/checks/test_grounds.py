"""Where the model's own density is at fault, the result says so and blames no claim."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import twinbayes as tb
from twinbayes.analytic import beta_binomial, dirichlet_multinomial
from twinbayes.models import beta_binomial as binomial_model
from twinbayes.models import dirichlet_multinomial as multinomial_model

y = np.random.default_rng(0).normal(2, 1, 200)


def minibatch():
    pm.Normal("y", pm.Normal("x"), observed=pm.Minibatch(y, batch_size=20), total_size=200)
    return stats.norm(y.sum() / 201, 201**-0.5)


def noisy_black_box():
    rng = np.random.default_rng(0)
    noisy = pytensor.wrap_py([pt.dscalar], [pt.dscalar])(lambda x: np.array(x + rng.normal()))
    pm.Normal("y", noisy(pm.Normal("x")), observed=1.0)
    return stats.norm(0.5, 0.5**0.5)


def censored():
    pm.Censored("x", pm.Normal.dist(), lower=0, upper=None)
    return stats.halfnorm()


def hurdle():
    pm.HurdleGamma("x", psi=0.5, alpha=1, beta=1)
    return stats.expon()


def clipped():
    pm.CustomDist("x", dist=lambda size: pt.clip(pm.Normal.dist(size=size), -1, 1))
    return stats.truncnorm(-1, 1)


def wrapped(count):
    def build():
        pm.Poisson("y", pm.Gamma("x", 2, 1e-9), observed=np.array([count]))
        return stats.gamma(2 + count, scale=1 / (1 + 1e-9))

    return build


def not_a_number():
    pm.Potential("root", 1e-300 * pt.sqrt(pm.Normal("x") + 1))
    return stats.norm()


def kernel_at(offset, spacing):
    def build():
        t = spacing * np.arange(8.0)
        gp = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, 1.3 * spacing))
        pm.Normal("y", gp.prior("x", offset + t[:, None]), 0.3, observed=y[:8])
        K = np.exp(-0.5 * (np.subtract.outer(t, t) / 1.3 / spacing) ** 2) + 1e-6 * np.eye(8)
        gain = K @ np.linalg.inv(K + 0.09 * np.eye(8))
        return stats.multivariate_normal(gain @ y[:8], K - gain @ K)

    return build


def drowned():
    pm.Laplace("y", pt.maximum(1e17 + pm.Flat("x"), 0), 1, observed=1e17)
    return stats.laplace()


def too_narrow_for_floats():
    pm.Normal("x", 1e17, 1)
    return stats.norm(1e17, 1.5)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (minibatch, "is random"),
        (noisy_black_box, "is random"),
        (censored, "point mass at 0"),
        (hurdle, "point mass at 0"),
        (clipped, "point mass at"),
        (wrapped(3_000_000_000), "pass y as floats"),
        (wrapped(5_000_000_000), "pass y as floats"),
        (not_a_number, "not a number"),
        (kernel_at(1.7e9, 1), "model's own density"),
        (kernel_at(1.7e9, 300), "lost to rounding"),
        (drowned, "lost to rounding"),
        (too_narrow_for_floats, "model's own density"),
    ],
)
def test_no_claim_is_blamed(build, words):
    with pm.Model() as model:
        claim = {"x": build()}
    result = tb.check_density(model, claim)
    assert (result.verdict, result.blame, result.repair) == ("inconclusive", None, {})
    assert words in str(result)


@pytest.mark.parametrize("build", [minibatch, censored])
def test_nuts_on_such_a_density_decides_nothing(build):
    with pm.Model() as model:
        claim = {"x": build()}
    result = tb.verify(model, claim, seed=1, tolerance=0.25)
    assert (result.verdict, result.blame) == ("inconclusive", None)


def test_draws_of_a_density_that_is_lost_to_rounding_count_against_no_claim():
    with pm.Model() as model:
        law = kernel_at(1.7e9, 100)()
    claim = {"x": stats.multivariate_normal(law.mean + 0.2, law.cov)}
    result = tb.verify(model, claim, seed=1, tolerance=0.25)
    assert (result.draws.verdict, result.verdict, result.blame) == (
        "disagree",
        "inconclusive",
        None,
    )


def test_a_little_rounding_in_the_model_only_coarsens_the_resolution():
    with pm.Model() as model:
        claim = {"x": kernel_at(1.7e9, 86_400)()}
    result = tb.check_density(model, claim)
    assert (result.verdict, result.density.resolution > 1e-7) == ("agree", True)


def test_huge_counts_round_the_models_evidence():
    for closed, sampled, inputs in [
        (beta_binomial, binomial_model, {"successes": 3, "trials": 10**9, "prior_beta": 1}),
        (dirichlet_multinomial, multinomial_model, {"counts": [3e9, 6e9, 5]}),
    ]:
        twins = (f(**inputs, prior_alpha=1) for f in (sampled.build_model, closed.posterior))
        assert tb.check_density(*twins).verdict == "agree"


PLAIN = {
    "Beta": ({"alpha": 1, "beta": 3}, stats.beta(1, 3)),
    "Cauchy": ({"alpha": 1, "beta": 3}, stats.cauchy(1, 3)),
    "ChiSquared": ({"nu": 2}, stats.chi2(2)),
    "ExGaussian": ({"mu": 1, "sigma": 2, "nu": 3}, stats.exponnorm(1.5, 1, 2)),
    "Exponential": ({"lam": 2}, stats.expon(scale=0.5)),
    "Gamma": ({"alpha": 0.02, "beta": 3}, stats.gamma(0.02, scale=1 / 3)),
    "Gumbel": ({"mu": 1, "beta": 3}, stats.gumbel_r(1, 3)),
    "HalfCauchy": ({"beta": 3}, stats.halfcauchy(scale=3)),
    "HalfNormal": ({"sigma": 3}, stats.halfnorm(scale=3)),
    "InverseGamma": ({"alpha": 0.5, "beta": 3}, stats.invgamma(0.5, scale=3)),
    "Laplace": ({"mu": 1, "b": 3}, stats.laplace(1, 3)),
    "LogNormal": ({"mu": 0, "sigma": 3}, stats.lognorm(3)),
    "Moyal": ({"mu": 1, "sigma": 3}, stats.moyal(1, 3)),
    "Rice": ({"b": 2, "sigma": 3}, stats.rice(2, scale=3)),
    "SkewNormal": ({"mu": 1, "sigma": 3, "alpha": 2}, stats.skewnorm(2, 1, 3)),
    "Triangular": ({"lower": 1, "c": 2, "upper": 5}, stats.triang(0.25, 1, 4)),
    "Uniform": ({"lower": 0.1, "upper": 0.7}, stats.uniform(0.1, 0.6)),
    "Wald": ({"mu": 2, "lam": 4}, stats.invgauss(0.5, scale=4)),
    "Weibull": ({"alpha": 1, "beta": 3}, stats.weibull_min(1, scale=3)),
}


@pytest.mark.parametrize("name", PLAIN)
def test_no_fault_is_found_in_a_plain_law(name):
    parameters, law = PLAIN[name]
    with pm.Model() as model:
        getattr(pm, name)("x", **parameters)
    result = tb.check_density(model, {"x": law}, log_evidence=0.0)
    assert result.verdict == "agree", result


def test_a_black_box_without_a_gradient_keeps_its_density_check():
    double = pytensor.wrap_py([pt.dscalar], [pt.dscalar])(lambda x: np.array(2 * x))
    with pm.Model() as model:
        pm.Normal("y", double(pm.Normal("x")), observed=1.0)
    result = tb.verify(model, {"x": stats.norm(0.4, 0.2**0.5)}, seed=1)
    assert (result.density.verdict, result.verdict) == ("agree", "inconclusive")
    assert "without a gradient" in str(result)
    assert tb.verify(model, {"x": stats.norm(0.4, 0.2)}, seed=1).blame == "claim"
