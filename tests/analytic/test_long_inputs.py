"""The quick routes that only long inputs take, and answers that wait until they are read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import betaln, gammaln, softmax

from twinbayes.analytic import (
    Gaussian,
    StudentT,
    beta_binomial,
    classification,
    gamma_poisson,
    gaussian_process,
    kernels,
    linear_regression,
)
from twinbayes.analytic.inputs.records import categories
from twinbayes.analytic.numerics.structural import Structure

LABELS = {
    "gaps between integers": lambda k: 3 * k - 7,
    "far integers": lambda k: k * 10**12,
    "small integers": lambda k: (40 * k - 100).astype(np.int8),
    "text": lambda k: pd.Series(np.array([*"edcba"])[k]),
    "categories": lambda k: pd.Series(pd.Categorical.from_codes(k, [*"edcbaz"])),
    "switches": lambda k: pd.Series(k > 1),
}


@pytest.mark.parametrize("kind", LABELS)
def test_many_labels_are_coded_as_a_few_are(rng, kind):
    given = LABELS[kind](rng.integers(5, size=2000))
    labels, index = categories("groups", given, 2000)
    assert labels == tuple(sorted(set(given.tolist())))
    assert [labels[k] for k in index] == given.tolist()


@pytest.mark.parametrize("labels", [["a", None], [1.0, np.inf], ["a", 1]])
def test_a_bad_label_among_many_is_refused(labels):
    with pytest.raises(ValueError, match="labels of one kind, none missing"):
        categories("groups", pd.Series(labels * 1000), 2000)


def test_a_late_evidence_is_of_the_counts_as_they_were_given(rng):
    size = rng.integers(0, 30, 3000).astype(float)
    y = rng.binomial(size.astype(int), 0.3).astype(float)
    a, b, rest = 2 + y.sum(), 3 + size.sum(), size - y
    of_rate = stats.poisson.logpmf(y, size).sum() + size.sum()
    of_rate += 2 * np.log(3) - gammaln(2) + gammaln(a) - a * np.log(b)
    of_share = stats.binom.logpmf(y, size, 0.5).sum() + size.sum() * np.log(2)
    of_share += betaln(a, 3 + rest.sum()) - betaln(2, 3)
    found = [
        gamma_poisson.posterior(counts=y, exposure=size, prior_shape=2, prior_rate=3),
        beta_binomial.posterior(successes=y, trials=size, prior_alpha=2, prior_beta=3),
    ]
    y[:], size[:] = 0, 1
    found = pickle.loads(pickle.dumps(found))
    assert_allclose([each.log_evidence for each in found], [of_rate, of_share], rtol=1e-11)


def test_late_sds_are_of_the_rows_as_they_were_given(rng):
    X, y, new = rng.normal(size=(40, 2)), rng.normal(size=40), rng.normal(size=(5, 2))
    fits = [
        linear_regression.posterior(X=X, y=y, noise_sd=0.5, prior_sd=2.0),
        gaussian_process.posterior(X=X, y=y, noise_sd=0.5, kernel=kernels.RBF()),
    ]
    before, late = [f.predict(new).noisy.sd for f in fits], [f.predict(new).noisy for f in fits]
    new *= 2
    assert np.array_equal([law.sd for law in late], before)


@pytest.mark.parametrize("apart", [1, 1e6])
@pytest.mark.parametrize("covariance", ["shared", "separate", "diagonal"])
def test_many_rows_are_classified_as_each_is_alone(rng, covariance, apart):
    y = np.repeat([0, 1, 2], [900, 600, 5])
    X = rng.normal(size=(len(y), 3)) + np.array([apart, 0, 1])[y, None]
    prior = {"prior_mean": 0, "prior_count": 1e-15, "prior_df": 4, "prior_scale": 1}
    fit = classification.posterior(X=X, y=y, covariance=covariance, **prior).classifier
    each = [[law.logpdf(row) for law in fit.laws] for row in X[::50]]
    assert_allclose(fit.probabilities(X)[::50], softmax(each + np.log(fit.shares), 1), atol=1e-10)


@pytest.mark.parametrize("df", [0.5, 7, 1e12, [3, 40]])
def test_student_densities_match_scipy(rng, df):
    x, law = 30 * rng.normal(size=(9, 2)), StudentT(df, loc=[1, 2], scale=0.7)
    right = stats.t.logpdf(x, df, [1, 2], 0.7)
    assert_allclose(law.log_densities(x), right, rtol=1e-12)
    assert_allclose(law.logpdf(x), right.sum(axis=1), rtol=1e-12)


def test_moments_and_axes_of_a_long_wide_table(rng):
    X = 1e6 + rng.normal(size=(777, 60))
    assert_allclose(Gaussian.fit(X).cov, cov := np.cov(X.T, ddof=0), atol=1e-12)
    sds, directions = Gaussian(np.zeros(60), cov).principal_axes()
    assert (np.diff(sds) < 0).all()
    assert_allclose(directions.T * sds**2 @ directions, cov, atol=1e-12)


@pytest.mark.parametrize(("slope", "period"), [(False, 1), (True, 1), (False, 2), (True, 5)])
def test_filters_side_by_side_match_those_run_alone(rng, slope, period):
    y, parts = rng.normal(size=400).cumsum(), 1 + slope + (period > 1)
    y[50:60] = np.nan
    model = Structure(y, slope, period, np.zeros(parts), np.full(parts, 10.0))
    sds = 10 ** rng.uniform(-2, 2, (70, parts + 1))
    alone = [model.log_evidence(row[None])[0] for row in sds]
    assert_allclose(model.log_evidence(sds), alone, rtol=1e-10)
