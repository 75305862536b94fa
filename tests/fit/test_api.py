"""What every kind of fit offers in Python."""

import pickle

import numpy as np
import pandas as pd
import pytest

import twinbayes as tb
from twinbayes.analytic import Posterior

CASES = {
    "regression": ("regression", {"target": "y"}),
    "known noise": ("regression", {"target": "y", "noise_sd": 4, "prior_sd": {"x": 2}}),
    "formula": ("regression", {"formula": "y ~ center(x) * g"}),
    "gp": ("gp", {"target": "y", "columns": "x"}),
    "known gp": (
        "gp",
        {
            "target": "y",
            "columns": "x",
            "prior_mean": 30,
            "prior_sd": 9,
            "length_scale": 6,
            "noise_sd": 5,
        },
    ),
    "cycle": ("gp", {"target": "y", "columns": ["x"], "period": 12.6, "length_scale": 20}),
    "sparse": ("gp", {"target": "y", "inducing": 8, "kernel": "rbf", "length_scale": 5}),
    "gaussian": ("gaussian", {}),
    "classifier": ("classifier", {"target": "g"}),
    "kalman": ("kalman", {"target": "y", "trend": True, "season": 3, "forecast": 2}),
    "proportion": ("proportion", {"target": "g", "success": "u"}),
    "rate": ("rate", {"target": "y", "group": "g"}),
}


@pytest.fixture
def data(rng):
    x, g = np.arange(30.0), np.array(["u", "v"] * 15)
    return pd.DataFrame({"x": x, "g": g, "y": rng.poisson(20 + x + 5 * np.sin(x / 2))})


@pytest.fixture(params=CASES)
def fitted(request, data):
    kind, keywords = CASES[request.param]
    return getattr(tb.fit, kind)(data, **keywords, progress=lambda _: None)


def test_each_kind_hands_both_twins_the_same_problem(fitted):
    claim, summary = fitted.claim, fitted.summary()
    assert tb.check_density(fitted.model, claim).verdict == "agree"
    exact = claim if isinstance(claim, Posterior) else Posterior(claim, None)
    means = fitted._estimates(exact.sample(400, seed=0)).mean(axis=0)
    sampled = ~np.isnan(means)
    assert sampled.all() or (fitted.kind == "kalman" and sampled.any()) or fitted.kind == "gp"
    assert (abs(means - summary["mean"]) <= 0.25 * summary.sd + 1e-6)[sampled].all()


def test_a_pickled_fit_predicts_and_reports_the_same(fitted, data, tmp_path):
    new = 3 if fitted.kind == "kalman" else data.iloc[[7, 2, 2]]
    before, copy = fitted.predict(new), pickle.loads(pickle.dumps(fitted))
    pd.testing.assert_frame_equal(copy.predict(new), before)
    assert list(before.index) == ([0, 1, 2] if fitted.kind == "kalman" else [7, 2, 2])
    assert repr(copy) == repr(fitted)
    assert "--" not in repr(copy)
    assert "data:image/" in copy.report(tmp_path / "fit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("case", ["regression", "known gp", "gaussian", "classifier", "rate"])
def test_a_check_of_fit_that_is_read_late_is_of_the_rows_that_were_fitted(case, data):
    (kind, keywords), data = CASES[case], data.astype({"y": float, "g": "category"})
    expected = repr(getattr(tb.fit, kind)(data.copy(), **keywords))
    fit = getattr(tb.fit, kind)(data, **keywords)
    assert "adequacy" not in vars(fit)
    data.loc[:20, ["x", "y"]], data.loc[:20, "g"] = 1.0, "u"
    assert repr(fit) == expected


def test_verify_adds_the_sampled_moments_and_survives_pickle(data):
    fit = tb.fit.regression(data, "y")
    assert list(fit.summary()) == ["mean", "sd", "low", "high"]
    assert fit.verify(seed=1).verdict == "agree"
    copy = pickle.loads(pickle.dumps(fit))
    table = copy.summary()
    assert ((table.nuts_mean - table["mean"]).abs() < 0.05 * table.sd).all()
    assert (copy.to_dict()["verdict"], copy.result.seed) == ("agree", 1)
