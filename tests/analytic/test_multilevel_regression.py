import pickle

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from twinbayes.analytic.conjugate.grouped_rows import GroupedRows, effects_factor
from twinbayes.analytic.multilevel_regression import formula, posterior
from twinbayes.models.fast import multilevel_regression as fast
from twinbayes.models.multilevel_regression import build_model


def problem(rng, groups, rows, q, sds=(1.2, 0.6, 0.8), noise_sd=0.5):
    index = np.r_[np.arange(groups), rng.integers(groups // 2, size=rows - groups)]
    X = np.column_stack([np.ones(rows), rng.normal(size=(rows, 2))])
    effects = rng.multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), groups)[:, :q] * sds[:q]
    y = X @ [2, -1, 0.5] + np.sum(X[:, :q] * effects[index], 1) + rng.normal(0, noise_sd, rows)
    data = {"X": X, "y": y, "groups": index, "Z": X[:, :q], "noise_scale": 0.8}
    prior = {"prior_mean": np.array([1.5, 0.3, -0.2]), "prior_sd": np.array([2.0, 1.5, 3.0])}
    return data | prior | {"group_scale": np.array([1.5, 0.7, 0.9])[:q]}


def reduced(given):
    return GroupedRows(*(given[k] for k in ("X", "y", "Z", "groups", "prior_mean", "prior_sd")))


def dense(given, scales, X, Z, index):
    """The prior mean and covariance of x · weights + z · effects, at these rows."""
    L = effects_factor(scales[None], Z.shape[1])[0]
    cov = (X * given["prior_sd"] ** 2) @ X.T + (Z @ L @ L.T @ Z.T) * (index[:, None] == index)
    return X @ given["prior_mean"], cov


@pytest.mark.parametrize("q", [1, 2, 3])
def test_given_the_scales_it_is_gaussian_conditioning(q, rng):
    """Half of the 300 groups have one row, which is fewer than their effects."""
    given, n = problem(rng, 300, 500, q), 500
    scales, new = rng.uniform(0.4, 2, 1 + q * (q + 1) // 2), rng.normal(size=(3, 3))
    index = np.array([0, 299, 300])
    X = np.vstack([given["X"], new])
    mean, cov = dense(given, scales, X, X[:, :q], np.r_[given["groups"], index])
    of_y = cov[:n, :n] + scales[0] ** 2 * np.eye(n)
    rows, gain = reduced(given), np.linalg.solve(of_y, cov[:n, n:]).T
    expected = stats.multivariate_normal(mean[:n], of_y).logpdf(given["y"])
    assert rows.log_evidence(scales[None])[0] == pytest.approx(expected, rel=1e-11)
    means, sds = rows.fitted(scales[None], new, new[:, :q], index)
    assert_allclose(means[0], mean[n:] + gain @ (given["y"] - mean[:n]), rtol=1e-8)
    assert_allclose(sds[0] ** 2, np.diag(cov[n:, n:] - gain @ cov[:n, n:]), rtol=1e-8)


def test_the_evidence_keeps_its_digits_with_little_noise_and_a_far_column(rng):
    given = problem(rng, 6, 24, 1, noise_sd=1e-6)
    given["y"] += 1e4
    given["X"][:, 2] += 1e4
    given["prior_sd"] = np.array([1e5, 1.5, 3.0])
    with mp.workdps(60):
        X, same = mp.matrix(given["X"] * 1.0), given["groups"][:, None] == given["groups"]
        cov = X * mp.diag(given["prior_sd"] ** 2) * X.T + mp.matrix(same * 1.0) * mp.mpf(1.5) ** 2
        cov += mp.mpf(1e-6) ** 2 * mp.eye(24)
        r = mp.matrix(given["y"]) - X * mp.matrix(given["prior_mean"])
        expected = -((r.T * mp.lu_solve(cov, r))[0] + mp.log(mp.det(2 * mp.pi * cov))) / 2
    found = reduced(given).log_evidence(np.array([[1e-6, 1.5]]))[0]
    assert found == pytest.approx(float(expected), abs=1e-4)


@pytest.mark.parametrize(("correlated", "eta"), [(True, 2), (True, 1.5), (False, 2)])
def test_the_integral_over_a_slopes_scales_matches_a_plain_grid(correlated, eta, rng):
    given = problem(rng, 4, 24, 2) | {"correlated": correlated, "eta": eta}
    variances, weights, effects, log_evidence = formula(**given)
    exact = posterior(**given)
    sds = [exact[name] for name in ("noise_sd", "group_sd_0", "group_sd_1")]
    assert ("correlation_01" in exact) == correlated
    assert_allclose([law.var + law.mean**2 for law in sds], variances, rtol=3e-3)
    assert_allclose(exact["weights"].mean, weights, atol=1e-3)
    assert_allclose(exact["effects"].mean, effects, atol=1e-3)
    assert exact.log_evidence == pytest.approx(log_evidence, abs=3e-3)


@pytest.mark.parametrize("q", [1, 2, 3])
def test_with_plenty_of_data_it_matches_mixedlm(q, rng):
    given = problem(rng, 120, 1200, q) | {"prior_sd": 100.0, "group_scale": 5.0}
    peer = sm.MixedLM(given["y"], given["X"], given["groups"], given["Z"]).fit()
    exact, peer_sds = posterior(**given), np.sqrt(np.diag(peer.cov_re))
    weights = exact["weights"]
    assert (abs(weights.mean - peer.fe_params) < 0.05 * weights.sd).all()
    assert_allclose(weights.sd, peer.bse_fe, rtol=0.04)
    wanted = {f"group_sd_{k}": sd for k, sd in enumerate(peer_sds)} | {"noise_sd": peer.scale**0.5}
    if q > 1:
        wanted["correlation_01"] = peer.cov_re[0, 1] / peer_sds[:2].prod()
    for name, value in wanted.items():
        assert abs(exact[name].mean - value) < 0.4 * exact[name].sd, name
    effects = np.array([peer.random_effects[j] for j in range(120)])
    assert (abs(exact["effects"].mean - effects) < 0.25 * exact["effects"].sd).all()

    draws = pickle.loads(pickle.dumps(exact)).sample(600, seed=1)
    for name, law in exact.items():
        assert (abs(draws[name].mean(axis=0) - law.mean) < 5 * law.sd / np.sqrt(600)).all(), name


@pytest.mark.parametrize("centred", [True, False, "fast"])
def test_three_correlated_effects_have_the_models_prior(centred, rng, uncompiled):
    """Under LKJ(1.5) in three dimensions, every correlation has the variance 1 / 5."""
    given = problem(rng, 4, 24, 3) | {"eta": 1.5}
    exact = posterior(**given)
    if centred == "fast":
        scales = exact.scales.target.priors
        odds = {name: law.sample(40_000, rng) for name, law in scales.items()}
        L = effects_factor(np.column_stack([*odds.values()]), 3)
        r = np.vecdot(L[:, 1], L[:, 2]) / odds["group_sd_1"] / odds["group_sd_2"]
        assert r.var() == pytest.approx(1 / 5, rel=0.03)
    model = (
        fast.build_model(**given) if centred == "fast" else build_model(**given, centred=centred)
    )
    logp = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    draw = {name: x[0] for name, x in exact.sample(1, seed=2).items()}
    named = {name: value for name, value in draw.items() if name not in ("weights", "effects")}
    odds = {k: (1 + r) / (1 - r) if "correlation" in k else r for k, r in named.items()}
    point = {"weights": draw["weights"]}
    expected = exact.scales.target.log_joint(np.array([[*odds.values()]]))[0]
    expected += exact.conditionals["weights"].law(**named).logpdf(draw["weights"])
    for name, value in odds.items():
        share = "correlation" in name
        point[f"beta_{name[-2:]}_logodds__" if share else f"{name}_log__"] = np.log(value)
        expected += 2 * np.log1p(value) * share
    if centred != "fast":
        law = exact.conditionals["effects"].law(**named, weights=draw["weights"])
        expected += law.logpdf(draw["effects"].ravel())
        L = effects_factor(np.array([[*odds.values()]]), 3)[0]
        z = np.linalg.solve(L, draw["effects"].T).T
        point |= {"effects": draw["effects"]} if centred else {"z": z}
        expected += 0 if centred else 4 * np.log(np.diag(L)).sum()
    assert logp(point) == pytest.approx(expected, rel=1e-9)


def test_labels_shrinkage_and_new_groups(rng):
    given = problem(rng, 8, 80, 1)
    del given["Z"]
    X = pd.DataFrame(given["X"], columns=["one", "a", "b"])
    exact = posterior(**given | {"X": X, "groups": np.array(list("ABCDEFGH"))[given["groups"]]})
    nodes, shares = exact.scales.nodes, exact.scales.weights
    noise, between, sizes = nodes[:, :1] ** 2, nodes[:, 1:] ** 2, np.bincount(given["groups"])
    assert_allclose(exact.shrinkage[:, 0], shares @ (noise / (noise + sizes * between)), rtol=1e-4)

    new = pd.DataFrame({"b": [0.0] * 2, "a": 0.0, "one": 1.0})
    found, one = exact.predict(new, ["C", "Z"]), exact["weights"].entry("one")
    own = exact["effects"].entry("C", "intercept")
    assert_allclose(found.latent.mean, [one.mean + own.mean, one.mean])
    assert found.latent.var[1] == pytest.approx(one.var + shares @ between[:, 0], rel=1e-3)
    assert_allclose(found.noisy.var - found.latent.var, shares @ noise[:, 0], rtol=1e-3)
    assert_allclose(exact.predict(new).latent.var, found.latent.var[1])


@pytest.mark.parametrize("twin", [posterior, build_model])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": [0, 1]}, "groups must have 24 labels"),
        ({"groups": [None] * 24}, "groups must hold labels"),
        ({"Z": np.ones((24, 5))}, "at most 4 columns"),
        ({"Z": np.ones((23, 2))}, "Z must have 24 rows"),
        ({"group_scale": [1.0, 0.0]}, "group_scale must be positive"),
        ({"prior_sd": -1.0}, "prior_sd must be positive"),
    ],
)
def test_bad_input_is_named(twin, change, message, rng):
    with pytest.raises(ValueError, match=message):
        twin(**problem(rng, 4, 24, 2) | change)


def test_an_exact_fit_is_refused(rng):
    with pytest.raises(ValueError, match="exactly"):
        posterior(**problem(rng, 4, 24, 1, noise_sd=0.0))
