import subprocess
import sys

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

import twinbayes as tb
from twinbayes.analytic import Gaussian, Normal
from twinbayes.analytic.kalman import posterior
from twinbayes.models.kalman import build_model

UNIT = {
    "transition_matrix": 1.0,
    "process_cov": 0.0,
    "observation_matrix": 1.0,
    "noise_cov": 1.0,
    "initial_mean": 0.0,
    "initial_cov": 1.0,
}
RANKS = [(3, 3, 2), (1, 3, 2), (0, 3, 2), (2, 0, 2), (1, 1, 2), (3, 3, 1), (3, 2, 0)]


def random_system(rng, n=6, ranks=(3, 3, 2), varying=True, k=3, p=2, missing=0.3):
    """`ranks` are those of the process, initial and noise covariances."""

    def stack(steps, *shape):
        return rng.normal(size=(steps, *shape) if varying else shape)

    G, F, E = stack(n - 1, k, ranks[0]), rng.normal(size=(k, ranks[1])), stack(n, p, ranks[2])
    return {
        "y": np.where(rng.random((n, p)) < missing, np.nan, rng.normal(size=(n, p))),
        "transition_matrix": stack(n - 1, k, k) * 0.7 / k**0.5,
        "process_cov": G @ G.mT,
        "observation_matrix": stack(n, p, k),
        "noise_cov": E @ E.mT,
        "initial_mean": rng.normal(size=k),
        "initial_cov": F @ F.T,
    }


@mp.workdps(90)
def dense(y, **system):
    """Condition the joint Gaussian of all states and readings, to 90 digits."""
    (n, p), k = y.shape, len(system["initial_mean"])
    exact = np.vectorize(mp.mpf, otypes=[object])
    A, Q, H, R, m, P = (exact(np.asarray(system[key], float)) for key in UNIT)
    A, Q = (np.broadcast_to(each, (n - 1, k, k)) for each in (A, Q))
    H, R = np.broadcast_to(H, (n, p, k)), np.broadcast_to(R, (n, p, p))
    mean, cov = m, P
    for t in range(n - 1):
        cross = A[t] @ cov[-k:]
        mean = np.concatenate([mean, A[t] @ mean[-k:]])
        cov = np.block([[cov, cross.T], [cross, cross[:, -k:] @ A[t].T + Q[t]]])
    design, noise = exact(np.zeros((n, p, n, k))), exact(np.zeros((n, p, n, p)))
    design[range(n), :, range(n)], noise[range(n), :, range(n)] = H, R
    seen = ~np.isnan(y.ravel())
    design, noise = design.reshape(n * p, -1)[seen], noise.reshape(n * p, -1)[seen][:, seen]
    cross = design @ cov
    S, gap = mp.matrix((cross @ design.T + noise).tolist()), y.ravel()[seen] - design @ mean
    inverse = np.array((S**-1).tolist())
    evidence = -(gap @ inverse @ gap + mp.log(mp.det(2 * mp.pi * S))) / 2
    gain = cross.T @ inverse
    mean, cov = mean + gain @ gap, cov - gain @ cross
    return mean.astype(float).reshape(n, k), cov.astype(float), float(evidence)


@pytest.mark.parametrize("varying", [True, False])
@pytest.mark.parametrize("ranks", RANKS)
def test_the_whole_law_matches_dense_conditioning(rng, ranks, varying):
    inputs = random_system(rng, ranks=ranks, varying=varying)
    exact, (mean, cov, evidence) = posterior(**inputs), dense(**inputs)
    states = exact["states"]
    assert_allclose(states.mean, mean, atol=1e-9)
    assert_allclose(states.cov, cov, atol=1e-9)
    assert_allclose(states.var.ravel(), np.diag(cov), atol=1e-9)
    assert_allclose(states.step_cov, cov.reshape(6, 3, 6, 3)[range(6), :, range(6)], atol=1e-9)
    assert exact.log_evidence == pytest.approx(evidence, rel=1e-9)

    assert states.n_scores == np.linalg.matrix_rank(cov, tol=1e-12)
    z = rng.normal(size=(2, 4, states.n_scores))
    x = states.from_scores(z)
    assert_allclose(states.to_scores(x), z, atol=1e-8)
    values = np.linalg.eigvalsh(cov)[-states.n_scores :]
    expected = -0.5 * (np.sum(z**2, axis=-1) + np.log(2 * np.pi * values).sum())
    assert_allclose(states.logpdf(x), expected, rtol=1e-7)
    moved = states.logpdf(x[0, 0] + 0.01 * rng.normal(size=(6, 3)))
    assert np.isfinite(moved) == (states.n_scores == states.size)


@pytest.mark.parametrize("ranks", RANKS)
def test_the_model_has_this_posterior_and_evidence(rng, ranks):
    inputs = random_system(rng, n=4, ranks=ranks)
    exact = posterior(**inputs)
    result = tb.check_density(build_model(**inputs), exact, log_evidence=exact.log_evidence)
    assert result.verdict == "agree"
    assert result.density.log_evidence == pytest.approx(exact.log_evidence, rel=1e-8)


@pytest.mark.parametrize("k", [2, 10])
def test_a_long_series_matches_statsmodels_through_gaps_in_the_steady_state(rng, k):
    inputs = random_system(rng, n=1500, ranks=(k, k, 2), varying=False, k=k, missing=0.002)
    inputs["y"][700:900, 0] = inputs["y"][900:1100, 1] = np.nan
    peer = KalmanSmoother(2, k, k, tolerance=0)
    peer.bind(inputs["y"].copy())
    for theirs, ours in zip(["transition", "state_cov", "design", "obs_cov"], UNIT, strict=False):
        peer[theirs] = inputs[ours]
    peer["selection"] = np.eye(k)
    peer.initialize_known(inputs["initial_mean"], inputs["initial_cov"])
    exact, result = posterior(**inputs), peer.smooth()
    assert_allclose(exact["states"].mean, result.smoothed_state.T, atol=1e-9)
    assert_allclose(exact["states"].var, np.einsum("iit->ti", result.smoothed_state_cov), 1e-9)
    assert_allclose(exact.filtered.mean, result.filtered_state.T, atol=1e-9)
    assert_allclose(exact.filtered.var, np.einsum("iit->ti", result.filtered_state_cov), 1e-9)
    assert_allclose(exact.filtered_cov, result.filtered_state_cov.T, atol=1e-9)
    assert exact.log_evidence == pytest.approx(result.llf, rel=1e-11)


@pytest.mark.parametrize("slope_var", [0.0, 0.01])
@pytest.mark.parametrize(
    ("offset", "unit", "vague"),
    [(1e6, 1, 4), (0, 1e-100, 4), (0, 1e100, 4), (0, 1, 1e16), (0, 1, 1e36)],
)
def test_nine_digits_on_offsets_scales_and_vague_priors(rng, offset, unit, vague, slope_var):
    inputs = {
        "y": offset + unit * (np.arange(7.0) + rng.normal(size=7))[:, None],
        "transition_matrix": [[1, 1], [0, 1]],
        "process_cov": np.diag([0.3, slope_var]) * unit**2,
        "observation_matrix": [[1, 0]],
        "noise_cov": [[0.7 * unit**2]],
        "initial_mean": [offset, 0.2 * unit],
        "initial_cov": vague * unit**2 * np.eye(2),
    }
    exact, (mean, cov, evidence) = posterior(**inputs), dense(**inputs)
    assert_allclose(exact["states"].mean, mean, rtol=1e-9)
    assert_allclose(exact["states"].var.ravel(), np.diag(cov), rtol=1e-9)
    assert exact.log_evidence == pytest.approx(evidence, rel=1e-9)


def test_scores_survive_a_state_that_decays_without_noise(rng):
    turn = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    changes = {"transition_matrix": turn @ np.diag([1, 0.5]) @ turn.T, "observation_matrix": [1, 2]}
    states = posterior(y=rng.normal(size=150), **UNIT | changes)["states"]
    z = rng.normal(size=(3, 2))
    assert_allclose(states.to_scores(states.from_scores(z)), z, atol=1e-9)


def test_a_forecast_is_the_smoother_on_missing_rows(rng):
    inputs = random_system(rng, n=8)
    inputs["y"][5:] = np.nan
    split = dict(zip(UNIT, [4, 4, 5, 5], strict=False))
    past = inputs | {key: inputs[key][:at] for key, at in split.items()} | {"y": inputs["y"][:5]}
    ahead = posterior(**past).forecast(3, **{key: inputs[key][at:] for key, at in split.items()})
    mean, cov, _ = dense(**inputs)
    assert_allclose(ahead.states.mean, mean[5:], atol=1e-10)
    assert_allclose(ahead.states.cov, cov[15:, 15:], atol=1e-10)
    H, R = inputs["observation_matrix"][5:], inputs["noise_cov"][5:]
    latent = np.einsum("sai,sitj,tbj->satb", H, cov[15:, 15:].reshape(3, 3, 3, 3), H)
    noisy = latent + np.einsum("st,sab->satb", np.eye(3), R)
    for law, expected in [(ahead.latent, latent.reshape(6, 6)), (ahead.noisy, noisy.reshape(6, 6))]:
        assert_allclose(law.mean, np.einsum("tai,ti->ta", H, mean[5:]), atol=1e-10)
        assert_allclose(law.cov, expected, atol=1e-10)
        assert_allclose(law.var.ravel(), np.diag(expected), atol=1e-10)
        x = law.sample(seed=1)
        assert law.logpdf(x) == pytest.approx(
            Gaussian(law.mean.ravel(), expected).logpdf(x.ravel())
        )
    with pytest.raises(ValueError, match="transition_matrix varies"):
        posterior(**past).forecast(3)


def test_no_data_gives_the_prior():
    changes = {"transition_matrix": 0.5, "process_cov": 3.0, "initial_mean": 8.0, "initial_cov": 8}
    exact = posterior(y=[np.nan] * 3, **UNIT | changes)
    assert_allclose(exact["states"].mean[:, 0], [8, 4, 2])
    assert_allclose(exact["states"].var[:, 0], [8, 5, 4.25])
    assert exact.log_evidence == 0


def test_a_vague_prior_does_not_cancel_the_update():
    inputs = UNIT | {"y": [3.0], "initial_cov": 1e16}
    assert posterior(**inputs)["states"].var.item() == pytest.approx(1, rel=1e-12)
    wrong = {"states": Gaussian([3.0], [[0.0]])}
    assert tb.check_density(build_model(**inputs), wrong).verdict == "disagree"


def test_the_likelihood_is_of_the_whole_innovation_before_the_update():
    two = UNIT | {"y": [[1.0, 0.0]], "observation_matrix": [[1], [1]]}
    assert posterior(**two).log_evidence == pytest.approx(-2.720517, abs=1e-6)
    exact, model = posterior(y=[2.0], **UNIT), build_model(y=[2.0], **UNIT)
    assert exact.log_evidence == pytest.approx(-2.265512, abs=1e-6)
    assert tb.check_density(model, dict(exact), log_evidence=-1.515512).verdict == "disagree"


def test_varying_noise_is_not_frozen_at_its_first_value():
    inputs = UNIT | {"y": [0.0, 10.0], "noise_cov": [[[1.0]], [[100.0]]]}
    states, model = posterior(**inputs)["states"], build_model(**inputs)
    assert_allclose([states.mean[1, 0], states.var[1, 0]], [0.049751, 0.497512], atol=1e-6)
    frozen = posterior(**inputs | {"noise_cov": 1.0})["states"]
    assert_allclose([frozen.mean[1, 0], frozen.var[1, 0]], [10 / 3, 1 / 3])
    assert tb.check_density(model, {"states": states}).verdict == "agree"
    assert tb.check_density(model, {"states": frozen}).verdict == "disagree"


def test_the_filter_is_not_accepted_for_the_smoother(rng):
    inputs = random_system(rng, n=4)
    filtered = posterior(**inputs).filtered
    claim = {"states": Normal(filtered.mean, filtered.sd)}
    assert tb.check_density(build_model(**inputs), claim).verdict == "disagree"


def test_a_repeated_exact_reading_adds_nothing():
    changes = {"noise_cov": 0, "initial_mean": [1, 2], "initial_cov": [[2, 0.7], [0.7, 3]]}
    for row in ([0.3, 0.9], [0, 0.9]):
        inputs = UNIT | changes | {"observation_matrix": row}
        once, thrice = posterior(y=[1.7], **inputs), posterior(y=[1.7] * 3, **inputs)
        assert_allclose(thrice["states"].step_cov[-1], once["states"].cov, atol=1e-14)
        assert thrice["states"].n_scores == 1
        assert thrice.log_evidence is None


def test_labels_put_matrices_in_order_and_masks_are_gaps(rng):
    plain = random_system(rng, n=4, varying=False)
    state, series = ["a", "b", "c"], ["u", "v"]
    labelled = plain | {
        "y": pd.DataFrame(plain["y"], columns=series),
        "initial_mean": pd.Series(plain["initial_mean"], state),
        "observation_matrix": pd.DataFrame(plain["observation_matrix"], series, state).iloc[
            ::-1, [1, 2, 0]
        ],
    }
    masked = plain | {"y": np.ma.array(np.nan_to_num(plain["y"]), mask=np.isnan(plain["y"]))}
    exact = posterior(**plain)
    for inputs in (labelled, masked):
        assert_allclose(posterior(**inputs)["states"].mean, exact["states"].mean)
        assert tb.check_density(build_model(**inputs), exact).verdict == "agree"


@pytest.mark.parametrize("twin", [posterior, build_model])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("y", {"y": []}),
        ("y", {"y": ["a", "b"]}),
        ("y", {"noise_cov": 0, "initial_mean": [0, 0], "observation_matrix": [1, 1]}),
        ("process_cov", {"process_cov": -1.0}),
        ("process_cov", {"process_cov": np.ones((2, 1, 1))}),
        ("noise_cov", {"noise_cov": [[[1.0]], [[-1.0]]]}),
        ("noise_cov", {"noise_cov": [1.0, 2.0]}),
        ("initial_cov", {"initial_cov": np.nan}),
        ("observation_matrix", {"initial_mean": [0.0, 0.0]}),
        ("transition_matrix", {"transition_matrix": np.ones((1, 2))}),
    ],
)
def test_bad_input_is_refused_by_name(twin, name, changes):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        twin(**UNIT | {"y": [1.0, 2.0]} | changes)


def test_importing_loads_no_compiler():
    code = "import sys, twinbayes.analytic.kalman; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_model_holds_a_state_that_is_read_exactly(rng):
    inputs = random_system(rng, n=3, varying=False, missing=0)
    inputs |= {"observation_matrix": [[0.3, 0, 0], [1.3, -0.7, 0]], "noise_cov": 0.0}
    exact = posterior(**inputs)
    assert not exact["states"].sd[:, :2].any()
    assert tb.check_density(build_model(**inputs), exact).verdict == "agree"
