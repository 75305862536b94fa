"""Claims and Gibbs steps as papers write them, each right and wrong."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit

import twinbayes as tb

Y = np.array([4.1, 5.3, 3.8, 6.2, 5.0, 4.4, 5.9, 4.7])
N, COUNT = len(Y), len(Y) + 0.5
MEAN, SHAPE = (0.5 * 3 + Y.sum()) / COUNT, 3 + N / 2
SCALE = 1.5 + N / 2 * (Y.var() + 0.5 / COUNT * (Y.mean() - 3) ** 2)
SPREAD = np.sqrt(SCALE / SHAPE / COUNT)


def normal_inverse_gamma(predict=False):
    with pm.Model() as model:
        var = pm.InverseGamma("var", 3, 1.5)
        mu = pm.Normal("mu", 3, (var / 0.5) ** 0.5)
        pm.Normal("y", mu, var**0.5, observed=Y)
        if predict:
            pm.Normal("new", mu, var**0.5)
    return model


def mu_given(var):
    return stats.norm(MEAN, np.sqrt(var / COUNT))


def test_a_student_t_marginal_is_exact():
    model = normal_inverse_gamma()
    assert tb.check_density(model, {"mu": stats.t(14, MEAN, SPREAD)}).verdict == "agree"
    result = tb.check_density(model, {"mu": stats.t(13, MEAN, SPREAD)})
    assert "A count is off by one: the df is too small." in str(result)
    assert result.repair["mu"].df == pytest.approx(14)


def test_a_marginal_beside_its_conditional_is_exact():
    marginals = {"var": tb.analytic.InverseGamma(SHAPE, scale=SCALE)}
    for df, verdict in [(14, "agree"), (13.9, "disagree")]:
        marginals["mu"] = tb.analytic.StudentT(df, loc=MEAN, scale=SPREAD)
        claim = tb.analytic.Posterior(marginals, None, {"mu": mu_given})
        assert tb.check_density(normal_inverse_gamma(), claim).verdict == verdict


@pytest.mark.parametrize(("extra", "verdict"), [(1, "agree"), (0, "disagree")])
def test_a_predictive_with_two_variables_summed_out(extra, verdict):
    claim = {"new": stats.t(14, MEAN, SPREAD * np.sqrt(COUNT + extra))}
    assert tb.check_density(normal_inverse_gamma(predict=True), claim).verdict == verdict


def test_a_count_predictive():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 3, 2)
        pm.Poisson("y", lam, observed=[3, 5, 4])
        pm.Poisson("new", lam)
    assert tb.check_density(model, {"new": stats.nbinom(15, 5 / 6)}).verdict == "agree"
    assert tb.check_density(model, {"new": stats.poisson(3)}).verdict == "disagree"
    repair = tb.check_density(model, {"new": stats.nbinom(14, 0.8)}).repair["new"]
    assert repair.parameters == pytest.approx({"n": 15, "p": 5 / 6})


def test_a_wall_near_the_tail_of_what_is_summed_out_is_not_ignored():
    with pm.Model() as model:
        x = pm.Normal("x")
        s = pm.Normal("s", x, 0.1)
        pm.Potential("wall", pt.where(s > -2.5, 0, -np.inf))
    assert (
        tb.check_density(model, {"x": tb.up_to_constant(lambda x: -(x**2) / 2)}).verdict != "agree"
    )
    assert tb.check_density(model, {"x": stats.t(1e12)}).verdict != "agree"


def test_a_valid_collapsed_step_is_recognised():
    steps = {"mu": mu_given, "var": stats.invgamma(SHAPE, scale=SCALE)}
    result = tb.check_conditionals(normal_inverse_gamma(), steps)
    assert (result.verdict, result.collapsed, result.order) == (
        "agree",
        {"var": ["mu"]},
        ["var", "mu"],
    )
    wrong = steps | {"var": stats.invgamma(SHAPE + 0.1, scale=SCALE)}
    assert tb.check_conditionals(normal_inverse_gamma(), wrong).verdict == "disagree"


def test_two_marginals_make_no_sampler():
    steps = {"mu": stats.t(14, MEAN, SPREAD), "var": stats.invgamma(SHAPE, scale=SCALE)}
    result = tb.check_conditionals(normal_inverse_gamma(), steps)
    assert all(result.values())
    assert result.verdict == "disagree"
    assert "no valid sampler" in result.headline


@pytest.mark.parametrize(("shape", "verdict"), [(SHAPE, "agree"), (SHAPE + 0.5, "disagree")])
def test_a_joint_block_as_a_chain(shape, verdict):
    block = {("mu", "var"): {"var": stats.invgamma(shape, scale=SCALE), "mu": mu_given}}
    result = tb.check_conditionals(normal_inverse_gamma(), block)
    assert (result.verdict, result.missing, result.collapsed) == (verdict, [], {})


def line():
    X = np.column_stack([np.ones(N), np.arange(N)])
    with pm.Model() as model:
        a, b, sd = pm.Normal("a", 1, 3), pm.Normal("b", 1, 3), pm.HalfFlat("sd")
        pm.Normal("y", a + b * X[:, 1], sd, observed=Y)

    def weights(sd, keep=1.0):
        cov = np.linalg.inv(X.T @ X / sd**2 + np.eye(2) / 9)
        return stats.multivariate_normal(
            cov @ (X.T @ Y / sd**2 + 1 / 9), cov * np.maximum(np.eye(2), keep)
        )

    return model, weights, lambda a, b: np.sum((Y - X @ [a, b]) ** 2) / 2


def test_a_joint_block_and_a_function_of_a_variable():
    model, weights, squares = line()
    steps = {
        ("a", "b"): weights,
        "sd^2": lambda a, b: stats.invgamma((N - 1) / 2, scale=squares(a, b)),
    }
    result = tb.check_conditionals(model, steps)
    assert (result.verdict, result.missing) == ("agree", [])
    steps = {
        ("a", "b"): lambda sd: weights(sd, keep=0.0),
        "1 / sd**2": lambda a, b: stats.gamma(N / 2, scale=1 / squares(a, b)),
    }
    result = tb.check_conditionals(model, steps)
    assert "the correlations are left out" in str(result["(a, b)"])
    assert result["1 / sd**2"].verdict == "disagree"
    assert tb.check_conditionals(model, result.repair).verdict == "agree"


def test_a_target_up_to_a_constant():
    model, _, squares = line()

    def on_log_scale(power):
        return lambda a, b: tb.up_to_constant(lambda u: power * u - squares(a, b) * np.exp(-2 * u))

    assert tb.check_conditionals(model, {"log(sd)": on_log_scale(1 - N)}).verdict == "agree"
    result = tb.check_conditionals(model, {"log(sd)": on_log_scale(-N)})
    assert "The Jacobian of the change from sd to log(sd) is missing." in str(result)


def test_a_claim_up_to_a_constant():
    with pm.Model() as model:
        x = pm.Cauchy("x", 0, 1)
        pm.Cauchy("y", x, 0.5, observed=8.0)

    def right(x):
        return -np.log1p(x**2) - np.log(0.25 + (x - 8) ** 2)

    assert tb.verify(model, {"x": tb.up_to_constant(right)}, seed=0).verdict == "agree"
    for wrong in (lambda x: np.where(x > 4, right(x), -np.inf), lambda x: right(x) + 1e-5 * x):
        assert tb.check_density(model, {"x": tb.up_to_constant(wrong)}).verdict == "disagree"
    result = tb.check_density(model, {"x": tb.up_to_constant(lambda x: -np.log1p(x**2))})
    assert "data are left out" in str(result) or "likelihood of y is missing" in str(result)


def spins():
    with pm.Model() as model:
        s = pm.Bernoulli("s", 0.4, shape=4)
        pm.Potential("neighbours", 0.9 * (s[1:] * s[:-1]).sum())

    def site(i, s, last=3):
        around = s[max(i - 1, 0) : min(i + 1, last) + 1].sum() - s[i] * (i <= last)
        return stats.bernoulli(expit(np.log(0.4 / 0.6) + 0.9 * around))

    return model, site


def test_single_sites():
    model, site = spins()
    assert tb.check_conditionals(model, {"s[i]": site}).verdict == "agree"
    result = tb.check_conditionals(model, {"s[i]": lambda i, s: site(i, s, last=2)})
    assert "s[2]" in str(result)
    assert tb.check_conditionals(model, result.repair).verdict == "agree"
    assert tb.check_conditionals(model, {"s[0]": lambda s: site(0, s)}).missing == ["part of s"]


def test_dependent_sites_are_not_independent():
    model, site = spins()
    at_zero = stats.bernoulli([site(i, np.zeros(4, int)).mean() for i in range(4)])
    assert tb.check_density(model, {"s": at_zero}).verdict == "disagree"


@pytest.mark.parametrize(
    ("prior", "right", "wrong"),
    [
        (lambda: pm.Poisson("n", 20), stats.poisson(14, loc=5), stats.poisson(14)),
        (
            lambda: pm.Binomial("n", 30, 0.5),
            stats.binom(25, 7 / 17, loc=5),
            stats.binom(25, 0.4, loc=5),
        ),
        (lambda: pm.Poisson("n", 1e6), stats.poisson(7e5, loc=5), stats.poisson(7e5, loc=6)),
    ],
)
def test_a_thinned_count_is_checked_and_repaired(prior, right, wrong):
    with pm.Model() as model:
        pm.Binomial("seen", prior(), 0.3, observed=5)
    assert tb.check_density(model, {"n": right}).verdict == "agree"
    result = tb.check_density(model, {"n": wrong})
    assert result.verdict == "disagree"
    if right.mean() < 100:
        assert result.repair["n"].name == right.dist.name
        assert result.repair["n"].mean == pytest.approx(right.mean())


def test_latent_multinomial_counts():
    rates = np.array([1.0, 2.0, 5.0])
    with pm.Model() as model:
        pm.Multinomial("parts", 6, rates / 8)
    assert tb.check_density(model, {"parts": stats.multinomial(6, rates / 8)}).verdict == "agree"
    for wrong in (
        stats.multinomial(6, [0, 0.25, 0.75]),
        stats.multinomial(6, [0.126, 0.249, 0.625]),
    ):
        assert tb.check_density(model, {"parts": wrong}).verdict == "disagree"


def test_an_indicator_with_its_evidence_and_its_summed_out_slab():
    with pm.Model() as model:
        on = pm.Bernoulli("on", 0.3)
        pm.Normal("y", on * pm.Normal("slab", 0, 2), 1, observed=2.5)
    both = np.array([0.7 * stats.norm.pdf(2.5), 0.3 * stats.norm.pdf(2.5, 0, 5**0.5)])
    claim = {
        "on": stats.bernoulli(both[1] / both.sum()),
        "slab": lambda on: stats.norm(2.0, 0.8**0.5) if on else stats.norm(0, 2),
    }
    result = tb.verify(model, claim, seed=0, log_evidence=np.log(both.sum()))
    assert (result.verdict, result.trace) == ("agree", None)
    assert tb.check_density(model, {"on": claim["on"]}).verdict == "agree"
    assert tb.check_density(model, claim | {"on": stats.bernoulli(0.75)}).verdict == "disagree"
    assert "The variable is discrete." in str(tb.check_density(model, {"on": stats.beta(2, 2)}))


@pytest.mark.parametrize(
    "dist",
    [
        lambda: pm.Gamma.dist(33, 9),
        lambda: pm.Exponential.dist(3.0, shape=2),
        lambda: pm.Wald.dist(2, 3),
        lambda: pm.StudentT.dist(4, mu=1, sigma=2),
        lambda: pm.TruncatedNormal.dist(1, 2, lower=0.5),
        lambda: pm.Weibull.dist(2, 3),
        lambda: pm.NegativeBinomial.dist(2, 3),
        lambda: pm.Categorical.dist([0.2, 0.5, 0.3], shape=2),
        lambda: pm.MvNormal.dist([1, 2], [[2, 0.5], [0.5, 1]]),
        lambda: pm.Gumbel.dist(1, 2),
    ],
)
def test_a_pymc_distribution_is_a_claim(dist):
    with pm.Model() as model:
        model.register_rv(dist(), "x")
    assert tb.check_density(model, {"x": dist()}).verdict == "agree"


def test_newer_objects_are_repaired_too():
    with pm.Model() as model:
        pm.Gamma("x", 33, 9)
    gamma = stats.make_distribution(stats.gamma)
    assert tb.check_density(model, {"x": gamma(a=33) / 9}).verdict == "agree"
    for wrong in (gamma(a=33) / 8, pm.Gamma.dist(33, 8)):
        assert tb.check_density(model, {"x": wrong}).repair["x"].rate == pytest.approx(9)
    with pytest.raises(ValueError, match=r"must come from \.dist"):
        tb.check_density(model, {"x": pm.Normal.dist(model["x"])})


def test_numbers_rounded_by_hand():
    model = normal_inverse_gamma()

    def claim(shape=SHAPE, mean=MEAN):
        law = stats.invgamma(shape, scale=round(SCALE, 2))
        return {"var": law, "mu": lambda var: stats.norm(round(mean, 2), 0.343 * var**0.5)}

    assert tb.check_density(model, claim()).verdict == "disagree"
    result = tb.check_density(model, claim(), digits=3)
    assert (result.verdict, "exact" in str(result)) == ("agree", False)
    assert tb.check_density(model, claim(), digits=5).verdict == "disagree"
    assert tb.check_density(model, claim(shape=SHAPE + 0.1), digits=2).verdict == "disagree"
    assert tb.check_density(model, claim(mean=MEAN + 0.02), digits=3).verdict == "disagree"


def test_too_few_digits_decide_nothing():
    with pm.Model() as model:
        pm.Normal("x", 1000.4, 0.01)
    result = tb.check_density(model, {"x": stats.norm(1000, 0.01)}, digits=3)
    assert (result.verdict, "too few" in str(result)) == ("inconclusive", True)


def test_a_hint_withholds_the_answer():
    result = tb.check_density(normal_inverse_gamma(), {"var": stats.invgamma(SHAPE, scale=2.0)})
    hinted = result.hinted()
    assert f"{SCALE:.4g}" in str(result)
    assert f"{SCALE:.4g}" not in str(hinted)
    assert (hinted.verdict, hinted.repair, hinted.density.laws["var"].right) == (
        "disagree",
        {},
        None,
    )


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"mu[3]": mu_given}, "is not in mu"),
        ({"vat**2": mu_given}, "Did you mean 'var'"),
        ({"var + mu": mu_given}, "not among the variables"),
        ({("mu", "var"): {"mu": stats.norm(), "var": stats.expon()}}, "function of all before it"),
    ],
)
def test_bad_keys_say_what_to_do(steps, message):
    with pytest.raises(ValueError, match=message):
        tb.check_conditionals(normal_inverse_gamma(), steps)


def test_a_step_is_tested_at_both_values_of_an_indicator_that_the_chain_never_switches():
    with pm.Model() as model:
        pm.Normal("x", 20.0 * pm.Bernoulli("on", 0.5))
    for wrong in (0, 1):
        steps = {"x": lambda on, wrong=wrong: stats.norm(20.0 * on + 0.1 * (on == wrong))}
        assert tb.check_conditionals(model, steps).verdict == "disagree"


@pytest.mark.parametrize(
    ("prior", "claim", "verdict"),
    [
        (pm.HalfNormal.dist, lambda: pm.SkewNormal.dist(alpha=0), "disagree"),
        (pm.Exponential.dist, lambda: pm.Truncated.dist(pm.Laplace.dist(0, 1), lower=0), "agree"),
        (lambda: pm.Binomial.dist(3, 0.5), lambda: pm.ZeroInflatedPoisson.dist(1, 2), "disagree"),
        *(
            (dist, dist, "agree")
            for dist in (
                lambda: pm.Triangular.dist(lower=0, c=0.5, upper=1),
                lambda: pm.NormalMixture.dist([0.3, 0.7], [0, 3], 1),
                lambda: pm.ZeroInflatedPoisson.dist(0.6, 2),
                lambda: pm.Dirichlet.dist([[1, 2], [3, 4]]),
                lambda: pm.MvNormal.dist([1, 2], [[2, 0.5], [0.5, 1]], shape=(2, 2)),
            )
        ),
    ],
)
def test_any_pymc_law_is_held_to_its_own_support(prior, claim, verdict):
    with pm.Model() as model:
        model.register_rv(prior(), "x")
    assert tb.check_density(model, {"x": claim()}).verdict == verdict


def test_digits_excuse_no_wrong_correlation_or_coefficient():
    with pm.Model() as model:
        pm.MvNormal("x", [0, 0], [[1, 0.9034], [0.9034, 1]])
        pm.Normal("b", 1.5 + 3 * pm.Normal("a"), 1)
    for corr, verdict in [(0.903, "agree"), (0.89, "disagree")]:
        claim = {"x": stats.multivariate_normal([0, 0], [[1, corr], [corr, 1]])}
        assert tb.check_density(model, claim, digits=3).verdict == verdict
    assert not tb.check_conditionals(model, {"b": lambda a: stats.norm(1.53 + 3 * a)}, digits=3)


def test_labels_that_are_all_but_certain_are_changed_too():
    y = np.array([-5.1, -4.8, 5.2, 4.9])
    with pm.Model() as model:
        mu = pm.Normal("mu", [-5, 5], 1)
        pm.Normal("y", mu[pm.Bernoulli("z", 0.5, shape=4)], 1, observed=y)

    def two_each(z):
        return stats.norm(np.add([-5, 5], np.bincount(z, y, minlength=2)) / 3, 3**-0.5)

    assert tb.check_conditionals(model, {"mu": two_each}).verdict == "disagree"


def test_a_step_may_sum_out_its_neighbours_alone():
    """The slope, and its scale of no standard law, play no part in the collapsed step."""
    with pm.Model() as model:
        a, b = pm.Normal("a", pm.Normal("centre")), pm.Normal("b", 0, pm.HalfCauchy("spread", 1))
        pm.Normal("y", a + b * np.array([-1, 1]), observed=[1.0, 4.0])
    result = tb.check_conditionals(model, {"centre": stats.norm(1, 0.6**0.5)})
    assert (result.verdict, result.collapsed) == ("agree", {"centre": ["a"]})
    assert tb.check_conditionals(model, {"centre": stats.norm(1.1, 0.6**0.5)}).verdict != "agree"
