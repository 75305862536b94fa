"""One entry of a posterior as a scalar law, and a mean and variance for each group."""

import numpy as np
import pytest
from formulas import easy_inputs
from numpy.testing import assert_allclose

from twinbayes import topics
from twinbayes.analytic import Gaussian, Wishart, mean_and_variance
from twinbayes.topics.topic import for_side


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_an_entry_has_its_place_in_the_summary(name, rng):
    for inputs in easy_inputs(name, rng, 9)[-2:]:
        for law in topics.load(name).posterior(**for_side(inputs, "analytic")).values():
            last = (-1,) * len(law.event_shape)
            entry = law.entry(*last)
            assert entry.event_shape == ()
            assert_allclose([entry.mean, entry.sd], [np.ravel(law.mean)[-1], np.ravel(law.sd)[-1]])
            if not entry.is_discrete:
                assert entry.cdf(entry.quantile(0.3)) == pytest.approx(0.3)


def test_an_entry_is_chosen_by_label():
    law = Gaussian([24, 45], [[1, -2.4], [-2.4, 9]], labels=["temperature", "humidity"])
    assert law.entry("humidity").cdf(48) == pytest.approx(0.841345, abs=1e-6)
    with pytest.raises(ValueError, match=r"'wind'.*'temperature', 'humidity'"):
        law.entry("wind")
    with pytest.raises(ValueError, match="for each axis"):
        law.entry(0, 1)
    matrix = Wishart(4.5, scale=law.cov)
    assert matrix.entry(1, 1).var == pytest.approx(matrix.var[1, 1])
    with pytest.raises(ValueError, match="no closed-form law"):
        matrix.entry(0, 1)


@pytest.mark.parametrize(("offset", "log_normal"), [(1e9, False), (0.0, True)])
def test_groups_are_separate_fits(offset, log_normal, rng):
    y, groups = offset + rng.uniform(1, 3, 9), np.array(list("abbabbbab"))
    means = {"b": offset - 0.5, "a": offset + 0.4, "none": offset}
    prior = {"prior_count": 0.5, "prior_shape": 2.5, "prior_scale": 0.7, "log_normal": log_normal}
    exact = mean_and_variance.posterior(y=y, groups=groups, prior_mean=means, **prior)
    alone = {
        label: mean_and_variance.posterior(y=y[groups == label], prior_mean=mean, **prior)
        for label, mean in means.items()
    }
    assert exact.log_evidence == pytest.approx(sum(each.log_evidence for each in alone.values()))
    for label, each in alone.items():
        for name in exact:
            assert_allclose(exact[name].entry(label).interval(), each[name].interval(), rtol=1e-12)
        assert_allclose(exact.predict().entry(label).interval(), each.predict().interval())
    mu = exact.sample(100_000, seed=1)["mu"]
    assert exact.exceeds("a", "b") == pytest.approx(np.mean(mu[:, 1] > mu[:, 0]), abs=0.007)
    assert exact.exceeds("a", "b") + exact.exceeds("b", "a") == pytest.approx(1)
