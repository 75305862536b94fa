import pickle

import numpy as np
import pymc as pm
import pytest
from formulas import easy_inputs
from numpy.testing import assert_allclose
from scipy import stats

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import Posterior
from twinbayes.analytic.distributions import Observed
from twinbayes.topics.topic import for_side

DATA = ["Y", "counts", "failures", "successes", "angles", "y", "X"]
WITH_DATA = sorted({*topics.CATALOGUE} - {"multivariate_gaussian", "linear_map", "conditioning"})


def exact(name, **inputs):
    return topics.load(name).posterior(**for_side(inputs, "analytic"))


def mean_of(y, prior_sd=2.0):
    return exact("normal_mean", y=y, noise_sd=0.7, prior_mean=0.3, prior_sd=prior_sd)


def test_the_table_is_bayes_rule_over_the_models():
    y, sds = np.array([1.2, 0.4, 2.0]), {"wide": 30.0, "fair": 1.5, "tight": 0.1}
    laws = (stats.multivariate_normal([0.3] * 3, sd**2 + 0.49 * np.eye(3)) for sd in sds.values())
    evidence = np.array([law.pdf(y) for law in laws])
    models = {name: mean_of(y, sd) for name, sd in sds.items()}
    table = tb.compare(models)
    assert list(table) == ["log_evidence", "bayes_factor", "probability"]
    assert list(table.index) == ["fair", "tight", "wide"]
    expected = [np.log(evidence), evidence / evidence.max(), evidence / evidence.sum()]
    assert_allclose(table.loc[list(sds)].T, expected)
    weighed = tb.compare(models, prior={"tight": 1, "fair": 1, "wide": 500}).probability
    assert weighed.index[0] == "wide"
    assert weighed["wide"] == pytest.approx(500 * evidence[0] / (evidence @ [500, 1, 1]))


@pytest.mark.parametrize("name", WITH_DATA)
def test_every_topic_records_its_data(name, rng):
    inputs = easy_inputs(name, rng, 12)[0]
    key = "X" if name == "classification" else next(key for key in DATA if key in inputs)
    moved = np.array(inputs[key])
    moved.flat[np.nanargmax(moved)] -= 1 if moved.dtype.kind == "i" else 1e-9
    one, other = exact(name, **inputs), exact(name, **inputs | {key: moved})
    assert pickle.loads(pickle.dumps(one)).observed == one.observed
    message = "lower bound" if name == "sparse_gaussian_process" else "different data"
    with pytest.raises(ValueError, match=message):
        tb.compare({"one": one, "other": other})

    if hasattr(one, "update"):
        rows = {k: v for k, v in inputs.items() if np.shape(v)[:1] == (12,)}
        first = exact(name, **inputs | {k: v[:8] for k, v in rows.items()})
        both = first.update(**{k: v[8:] for k, v in rows.items()})
        assert_allclose(tb.compare({"whole": one, "in two": both}).probability, 0.5)


def test_evidences_that_do_not_compare_are_refused(rng):
    y, ones = rng.integers(1, 9, 30).astype(float), np.ones(30)
    gamma, line = {"prior_shape": 2.5, "prior_rate": 1.2}, {"prior_shape": 2.5, "prior_scale": 2.0}
    for other, message in [
        (exact("regression_unknown_noise", X=ones, y=y, reference_prior=True), "improper prior"),
        (exact("autoregression", y=y, order=2, prior_cov=2.0, **line), "30 and 28 values"),
        (mean_of(np.log(y)), "different data"),
        (mean_of(y[::-1]), "different data"),
        (exact("gamma_exponential", y=y, censored=y > 6, **gamma), "different data"),
        (exact("gamma_poisson", counts=y, **gamma), "probability of whole numbers"),
        (Posterior({}, -3.0), "does not say what data"),
        (-3.0, "but is a float"),
    ]:
        with pytest.raises(ValueError, match=message):
            tb.compare({"one": mean_of(y), "other": other})
    with pytest.raises(ValueError, match="must map"):
        tb.compare(mean_of(y))

    logs = exact("mean_and_variance", y=y, prior_mean=1.5, prior_count=2, log_normal=True, **line)
    waits = exact("gamma_exponential", y=list(y), **gamma)
    assert len(tb.compare({"normal": mean_of(y), "log-normal": logs, "waits": waits})) == 3


def test_a_derived_posterior_compares_unless_its_prior_is_flat():
    def derived(prior):
        with pm.Model() as model:
            pm.Normal("y", prior(), 0.7, observed=y)
        return tb.exact_posterior(model)

    y = [1.2, 0.4, 2.0]
    both = {"zoo": mean_of(y), "own": derived(lambda: pm.Normal("mu", 0.3, 2.0))}
    assert_allclose(tb.compare(both).probability, 0.5)
    with pytest.raises(ValueError, match="improper prior"):
        tb.compare(both | {"flat": derived(lambda: pm.Flat("mu"))})


def test_long_data_differ_by_one_late_value(rng):
    y = np.r_[rng.normal(size=5_000), 0.0]
    assert Observed.of(y[:7]).then(Observed.of(y[7:])) == Observed.of(np.r_[y[:-1], np.nan, -0.0])
    for last in (np.nextafter(y[-2], 9), -y[-2]):
        assert Observed.of(np.r_[y[:-2], last, 0.0]) != Observed.of(y)
