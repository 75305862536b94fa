"""The zoo as a test for other people's samplers, and the calls that reach into an example."""

import emcee
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import twinbayes as tb
from twinbayes import topics

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def target():
    return topics.target("mean_and_variance")


def test_the_density_has_the_jacobian_and_its_gradient(target):
    x = np.array([-3.7, 6.8])
    at, exact = target.constrain(x), target.exact
    given = exact.conditionals["mu"].law(variance=at["variance"])
    expected = exact["variance"].logpdf(at["variance"]) + given.logpdf(at["mu"]) + x[0]
    assert target.log_density(x) == pytest.approx(expected + exact.log_evidence, rel=1e-12)
    assert_allclose(target.gradient(x), approx_fprime(x, target.log_density), rtol=1e-4)
    assert target.log_density([np.nan, 0]) == -np.inf
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        target.log_density([1.0])
    with pytest.raises(ValueError, match="axis of 2 numbers"):
        target.constrain(np.zeros((4, 3)))


@pytest.mark.parametrize(("jacobian", "verdict"), [(True, "agree"), (False, "disagree")])
def test_emcee_agrees_unless_the_jacobian_is_dropped(target, jacobian, verdict, rng):
    def log_density(x):
        return target.log_density(x) - (0 if jacobian else x[0])

    start = emcee.State(target.initial_point + 0.1 * rng.normal(size=(16, target.size)))
    start.random_state = np.random.RandomState(1).get_state()
    sampler = emcee.EnsembleSampler(16, target.size, log_density)
    sampler.run_mcmc(start, 5_000)
    draws = target.constrain(sampler.get_chain(discard=500, thin=5).swapaxes(0, 1))
    assert tb.check_draws(draws, target.exact).verdict == verdict


def test_numpyro_agrees(target):
    import jax
    from numpyro.infer import MCMC, NUTS

    log_density = target.jax_log_density()
    sampler = MCMC(
        NUTS(potential_fn=lambda x: -log_density(x)),
        num_warmup=500,
        num_samples=6_000,
        progress_bar=False,
    )
    sampler.run(jax.random.key(1), init_params=target.initial_point)
    draws = target.constrain(sampler.get_samples(group_by_chain=True))
    assert tb.check_draws(draws, target.exact).verdict == "agree"


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_every_topic_is_a_target(name, uncompiled):
    target = topics.target(name)
    assert np.isfinite(target.log_density(target.initial_point))
    draws = target.constrain(np.tile(target.initial_point, (2, 1, 1)))
    assert {key: x[1, 0].size for key, x in draws.items()} == {
        key: law.size for key, law in target.exact.items()
    }


def test_an_examples_inputs_suit_either_twin():
    topic = topics.load("gaussian_process")
    assert "f_new" in topic.posterior(**topics.inputs("gaussian_process"))
    assert "f_new" in topic.build_model(**topics.inputs("gaussian_process", side="model"))
    with pytest.raises(ValueError, match="choose from coal, nile"):
        topics.inputs("change_point", "Nile")
