import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import twinbayes as tb
from twinbayes import cli


@pytest.fixture
def data(rng):
    shop = np.r_[np.arange(80), rng.integers(80, size=720)]
    x, z = rng.normal(size=(2, 800))
    x -= x.mean()
    effects = rng.multivariate_normal([0, 0], [[4, 0.8], [0.8, 0.64]], 80)[shop]
    y = 10 + effects[:, 0] + (2 + effects[:, 1]) * x - z + rng.normal(0, 1.5, 800)
    return pd.DataFrame({"y": y, "x": 3 * x, "z": 50 + z, "shop": [f"S{j}" for j in shop]})


def test_it_matches_mixedlm_in_the_datas_units(data):
    fit = tb.fit.regression(data, "y", group="shop", slopes="x")
    peer = smf.mixedlm("y ~ x + z", data, groups="shop", re_formula="~x").fit()
    found, sds = fit.summary(), np.sqrt(np.diag(peer.cov_re))
    r = peer.cov_re.iloc[0, 1] / sds.prod()
    assert list(found.index[3:]) == [
        "noise_sd",
        "group_sd[intercept]",
        "group_sd[x]",
        "correlation[intercept, x]",
    ]
    gaps = abs(found["mean"] - np.r_[peer.fe_params, peer.scale**0.5, sds, r]) / found.sd
    assert (gaps < [0.05] * 3 + [0.4] * 4).all(), gaps
    groups = fit.details["groups"]
    own = np.concatenate([peer.random_effects[name] for name in groups.group[::2]])
    assert (abs(groups["mean"] - own) < 0.15 * groups.sd).all()
    assert groups.rows[::2].sum() == 800
    predicted = pickle.loads(pickle.dumps(fit)).predict(data[:50])
    assert (abs(predicted["mean"] - peer.fittedvalues[:50]) < 0.15 * predicted.mean_sd).all()
    assert fit.adequacy.verdict == "no misfit found"


def test_units_offsets_and_a_formula_change_nothing(data):
    plain = tb.fit.regression(data, "y", group="shop").summary()
    moved = data.assign(y=1e-4 * data.y + 7, x=1e6 + data.x)
    found = tb.fit.regression(moved, formula="y ~ x + z", group="SHOP").summary()
    assert_allclose(found[1:], 1e-4 * plain[1:], rtol=1e-4)


def test_a_new_group_is_predicted_more_widely(data):
    fit = tb.fit.regression(data, "y", group="shop")
    new = pd.DataFrame({"x": 0.0, "z": 50.0, "shop": ["S3", "s3", "elsewhere", None]})
    found, table = fit.predict(new), fit.summary()
    assert_allclose(found.iloc[[0, 2]], found.iloc[[1, 3]])
    assert found["mean"][2] == pytest.approx(table["mean"]["intercept"] + 50 * table["mean"]["z"])
    assert found.mean_sd[0] < table["mean"]["group_sd[intercept]"] < found.mean_sd[2]
    assert "2 rows are predicted as in a new group ('elsewhere')." in found.attrs["notes"]
    assert_allclose(fit.predict(new[["x", "z"]]).iloc[0], found.iloc[2])


def test_a_given_prior_is_used_and_a_curve_is_noticed(data):
    prior = {"prior_mean": {"z": 5}, "prior_sd": {"z": 1e-4}}
    fit = tb.fit.regression(data.assign(y=data.y + data.x**2), "y", group="shop", **prior)
    assert_allclose(fit.summary().loc["z", ["mean", "sd"]], [5, 1e-4], rtol=1e-3)
    assert any("curved" in advice for advice in fit.adequacy.advice)


def test_the_command_verifies_and_writes_the_groups(data, tmp_path):
    data[data.shop.str.len() == 2].to_csv(file := tmp_path / "shops.csv", index=False)
    words = ["fit", "regression", str(file), "--target", "y", "--group", "shop"]
    assert cli.main([*words, "--predict", str(file), "--out", str(tmp_path)]) == 0
    record = json.loads((tmp_path / "fit.json").read_text())
    assert record["verdict"] == "agree"
    for row in record["posterior"].values():
        assert abs(row["nuts_mean"] - row["mean"]) < 0.05 * row["sd"]
    assert list(pd.read_csv(tmp_path / "groups.csv").group) == [f"S{j}" for j in range(10)]


def test_what_cannot_be_fitted_is_refused(data):
    data = data.assign(row=range(800), one="a", floor=data.shop.str[1:].astype(float))
    for options, message in [
        ({"slopes": "x"}, "need"),
        ({"group": "y"}, "both the target and the group"),
        ({"group": "shap"}, "did you mean 'shop'"),
        ({"group": "one"}, "no groups to compare"),
        ({"group": "row"}, "in one row"),
        ({"group": "shop", "slopes": "w"}, "no coefficient"),
        ({"group": "shop", "slopes": "floor"}, "never changes within a group"),
        ({"group": "shop", "noise_sd": 1.0}, "does not go with"),
    ]:
        with pytest.raises(ValueError, match=message):
            tb.fit.regression(data, "y", columns=["x", "floor"], **options)
    with pytest.raises(ValueError, match="leave it out"):
        tb.fit.regression(data, formula="y ~ x + shop", group="shop")
