"""Gaussian classifiers against scikit-learn, SciPy's densities and known answers."""

import numpy as np
import pytest
from conjugate_cases import COV, MEAN, inputs
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from twinbayes.analytic.classification import plug_in, posterior
from twinbayes.topics import datasets

each_covariance = pytest.mark.parametrize("covariance", ["separate", "shared", "diagonal"])
IRIS = datasets.load("iris").iloc[17:140]  # unequal classes, so that their shares matter
X, Y = IRIS.drop(columns="species"), IRIS.species
SCIKIT = {
    "separate": QuadraticDiscriminantAnalysis(),
    "shared": LinearDiscriminantAnalysis(solver="lsqr"),
    "diagonal": GaussianNB(var_smoothing=0),
}


@each_covariance
def test_plug_in_matches_scikit_learn(covariance):
    ours, theirs = plug_in(X=X, y=Y, covariance=covariance), SCIKIT[covariance].fit(X, Y)
    assert list(ours.classes) == list(theirs.classes_)
    assert_allclose(ours.probabilities(X), theirs.predict_proba(X), rtol=1e-9)
    assert (ours.classify(X[X.columns[::-1]]) == theirs.predict(X)).all()


def test_ddof_gives_the_unbiased_covariances():
    each = [rows.cov().to_numpy() for _, rows in X.groupby(Y)]
    assert_allclose([law.cov for law in plug_in(X=X, y=Y, ddof=1).laws], each)
    pooled = np.average(each, axis=0, weights=Y.value_counts().sort_index() - 1)
    assert_allclose(plug_in(X=X, y=Y, covariance="shared", ddof=1).laws[0].cov, pooled)


@each_covariance
def test_the_log_evidence_obeys_bayes_rule(covariance, rng):
    given = inputs(f"classification/{covariance}")
    exact, codes = posterior(**given), (given["y"] == "b").astype(int)
    shares, mu = rng.dirichlet([2, 2, 2]), rng.normal(size=(3, 3))
    if covariance == "diagonal":
        name, spread = "variance", rng.gamma(3, size=(3, 3))
        joint = stats.invgamma.logpdf(spread, (4.7 - 2) / 2, scale=np.diag(COV) / 2).sum()
        each = [np.diag(row) for row in spread]
    else:
        drawn = stats.wishart(5, COV).rvs(3, rng)[: 3 if covariance == "separate" else 1]
        name, spread, each = "Sigma", drawn.squeeze(), np.broadcast_to(drawn, (3, 3, 3))
        joint = sum(stats.invwishart.logpdf(S, 4.7, COV) for S in drawn)
    joint += stats.dirichlet.logpdf(shares, given["prior_alpha"]) + np.log(shares[codes]).sum()
    joint += sum(stats.multivariate_normal.logpdf(mu[k], MEAN, each[k] / 0.6) for k in range(3))
    for row, k in zip(given["X"], codes, strict=True):
        joint += stats.multivariate_normal.logpdf(row, mu[k], each[k])

    means = exact.conditionals["mu"].law(**{name: spread})
    claimed = means.logpdf(mu.reshape(means.event_shape)) + exact[name].logpdf(spread)
    claimed += exact["shares"].logpdf(shares)
    assert joint - claimed == pytest.approx(exact.log_evidence, rel=1e-11)


@each_covariance
def test_class_probabilities_are_ratios_of_evidence(covariance):
    exact, new = posterior(**inputs(f"classification/{covariance}")), [[0.7, -1.5, 2.0]]
    evidence = [exact.update(X=new, y=[label]).log_evidence for label in exact.classes]
    assert_allclose(exact.predict(new)[0], softmax(evidence), rtol=1e-11)


@each_covariance
def test_the_gap_to_the_plug_in_falls_as_one_over_the_rows(covariance):
    def gap(copies):
        rows = {"X": np.tile(X, (copies, 1)), "y": np.tile(Y, copies), "covariance": covariance}
        exact = posterior(**rows, prior_mean=3, prior_count=0.1, prior_df=5, prior_scale=0.1)
        return np.abs(exact.predict(X) - plug_in(**rows).probabilities(X)).max()

    assert gap(100) / gap(1000) == pytest.approx(10, rel=0.05)


FLAT = {"X": np.array([[0, 0], [2, 0], [0, 2], [2, 2]]), "y": [0, 0, 1, 1]}


@pytest.mark.parametrize("unit", [1, 1e-100, 1e100])
def test_singular_classes_have_a_posterior(unit):
    exact = posterior(
        X=FLAT["X"] * unit,
        y=FLAT["y"],
        prior_mean=0,
        prior_count=1,
        prior_df=4,
        prior_scale=unit**2,
    )
    assert exact.predict([[unit, 0]])[0, 0] == pytest.approx(0.877487, abs=1e-6)


@each_covariance
def test_singular_classes_have_no_plug_in(covariance):
    with pytest.raises(ValueError, match="singular covariance"):
        plug_in(**FLAT, covariance=covariance)


def test_three_classes_share_one_softmax():
    classifier = plug_in(X=[-3, -1, -1, 1, 1, 3], y=[0, 0, 1, 1, 2, 2], covariance="shared")
    assert classifier.probabilities([0])[0, 1] == pytest.approx(0.786986, abs=1e-6)


@each_covariance
def test_units_and_offsets_change_no_probability(covariance):
    whole = (10 * X.to_numpy()).round()

    def both(unit, offset):
        rows = {"X": whole * unit + offset, "y": Y, "covariance": covariance}
        prior = {"prior_mean": 30 * unit + offset, "prior_scale": np.diag(20 * unit**2)}
        exact = posterior(**rows, **prior, prior_count=0.1, prior_df=5.5)
        return exact.predict(rows["X"]), plug_in(**rows).probabilities(rows["X"])

    plain = both(np.ones(4), 0)
    assert_allclose(both(np.array([1e-90, 1, 1e90, 1e-9]), 0), plain, rtol=1e-9)
    # A mean near 1e9 is stored to 1e-7, which is about 1e-7 of these classes' spreads.
    assert_allclose(both(np.ones(4), 1e9), plain, atol=1e-6)


def test_a_far_point_keeps_its_log_probabilities():
    logs = plug_in(X=X, y=Y).log_probabilities([[1e3] * 4])
    assert np.isfinite(logs).all()
    assert logs.max() == 0
    assert logs.min() < -1e5


@pytest.mark.parametrize("labels", [[7, -2, 300], [True, False]])
def test_many_rows_with_numbered_classes_match_scikit_learn(labels, rng):
    codes = rng.integers(len(labels), size=100_000)
    X, y = rng.normal(size=(100_000, 3)) + codes[:, None], np.array(labels)[codes]
    ours, theirs = plug_in(X=X, y=y), QuadraticDiscriminantAnalysis().fit(X, y)
    assert ours.classes == tuple(sorted(labels))
    assert_allclose(ours.probabilities(X), theirs.predict_proba(X), atol=1e-10)
    assert np.array_equal(ours.classify(X), theirs.predict(X))
