"""A DataFrame as people hold it gives the plain one's answer, and bad keywords are named."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import twinbayes as tb


@pytest.fixture
def data(rng):
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2024-03-01", periods=36, freq="D"),
            "n": rng.integers(0, 9, 36).astype(float),
            "shop": ["North", "South", "West"] * 12,
            "promo": rng.random(36) < 0.5,
        }
    )
    frame.loc[4, "n"], frame.loc[9, "shop"] = np.nan, None
    return frame.assign(y=rng.normal(size=36) + 2 * frame.promo)


HELD = {
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "objects with NA": lambda f: f.convert_dtypes().astype(object),
    "categories": lambda f: f.astype({"shop": "category", "promo": "category"}),
    "text dates": lambda f: f.astype({"day": str}),
    "date objects": lambda f: f.assign(day=f.day.dt.date),
    "periods": lambda f: f.assign(day=f.day.dt.to_period("D")),
    "nanoseconds": lambda f: f.astype({"day": "M8[ns]", "n": "float32"}),
    "zoned": lambda f: f.assign(day=f.day.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")),
    "repeated index": lambda f: f.set_axis([7] * 36),
    "reversed index": lambda f: f.set_axis(range(36, 0, -1)),
    "named index": lambda f: f.set_axis(pd.Index(np.arange(36) ** 2, name="customer")),
    "float index": lambda f: f.set_axis(np.r_[np.nan, np.arange(35) / 3]),
    "two-level index": lambda f: f.set_axis(pd.MultiIndex.from_product([[*"abc"], range(12)])),
    "index of dates": lambda f: f.set_index("day", drop=False),
}


@pytest.mark.parametrize("way", HELD)
def test_a_frame_gives_the_plain_answer_and_is_not_changed(data, way):
    plain, held = tb.fit.regression(data, "y"), HELD[way](data)
    before = held.copy(deep=True)
    fit = tb.fit.regression(held, target="y")
    assert (fit.rows, fit.dropped) == (34, 2)
    assert_frame_equal(fit.summary(), plain.summary())
    assert_frame_equal(fit.predict(held), plain.predict(data).set_axis(held.index))
    assert fit.predict(held)["mean"].isna().to_numpy().nonzero()[0].tolist() == [4, 9]
    assert_frame_equal(tb.fit.kalman(held, "n").predict(2), tb.fit.kalman(data, "n").predict(2))
    flagged = [tb.fit.gaussian(each).details["anomalies"].p_value for each in (held, data)]
    assert_allclose(*flagged)
    assert_frame_equal(held, before)


def test_names_need_not_be_text(data):
    plain = tb.fit.regression(data, "y", ignore="day", prior_sd={"n": 0.1, ...: 5})
    numbered = data.set_axis(range(5), axis=1)
    fit = tb.fit.regression(numbered, 4, ignore=0, prior_sd={1: 0.1, ...: 5})
    assert_allclose(fit.summary(), plain.summary())
    assert_allclose(fit.predict(numbered), plain.predict(data))
    assert (fit.priors["1"]["sd"], fit.priors["intercept"]["sd"]) == (0.1, 5)
    nested = data.set_axis(pd.MultiIndex.from_product([["a"], data.columns]), axis=1)
    fit = tb.fit.regression(nested, ("a", "y"), columns=[("a", "n")])
    assert_allclose(fit.summary(), tb.fit.regression(data, "y", columns="n").summary())


def test_an_index_of_times_is_the_axis_of_a_series(data):
    series = data.set_index("day").y.rename_axis(None)
    assert_frame_equal(
        tb.fit.kalman(series.to_period("D"), "y").predict(3), tb.fit.kalman(data, "y").predict(3)
    )
    zoned = tb.fit.kalman(series.tz_localize("Europe/Berlin"), "y")  # the clocks change
    assert_frame_equal(zoned.predict(3), tb.fit.kalman(data, "y").predict(3))
    found = tb.fit.gp(series, "y").predict(pd.DataFrame(index=series.index[:3]))
    assert_allclose(found, tb.fit.gp(data, "y", columns="day").predict(data[:3]))


def test_declared_categories_keep_their_order_and_spelling(data):
    kinds = pd.Categorical(["aa", "Aa", "NA"] * 12, ["aa", "NA", "Aa"])
    fit = tb.fit.regression(data[["y"]].assign(g=kinds), "y", reference_prior=True)
    assert list(fit.summary().index[1:3]) == ["g[NA]", "g[Aa]"]
    means = data.y.groupby(np.arange(36) % 3).mean()
    assert_allclose(fit.predict(pd.DataFrame({"g": ["aa", "Aa", "NA"]}))["mean"], means)


def test_a_row_with_a_gap_is_not_called_anomalous(data):
    found = tb.fit.gaussian(data).predict(data.assign(y=data.y + 99 * (data.index == 7)))
    assert list(data[found.anomalous].index) == [7]


def test_groups_predict_counts():
    data = pd.DataFrame({"g": [1.0, 2.0], "y": [3, 20], "t": pd.to_timedelta([48, 120], "h")})
    fit = tb.fit.rate(data, "y", group="g", exposure="t", prior_shape={2.0: 2}, prior_rate=1)
    law = stats.nbinom(22, 6 / (6 + 5))
    found = fit.predict(data).loc[1, ["mean", "sd", "low", "high"]]
    assert_allclose(found, [law.mean(), law.std(), *law.interval(0.95)])
    fit = tb.fit.proportion(data.assign(t=30), "y", group="g", trials="t")
    law = stats.betabinom(10, 3.5, 27.5)
    found = fit.predict(data.assign(t=10)).loc[0, ["mean", "sd", "low", "high"]]
    assert_allclose(found, [law.mean(), law.std(), *law.interval(0.95)])


@pytest.mark.parametrize(
    ("kind", "keywords", "cause"),
    [
        ("regression", {"target": None}, "name a column with target="),
        ("regression", {"target": ["y"]}, "target= must be one name"),
        ("regression", {"prior_sd": -1}, "prior_sd= must be a number above 0"),
        ("regression", {"prior_mean": {"n": np.nan}}, "prior_mean= must be a finite number"),
        ("regression", {"prior_sd": {"shoe": 1}}, "no name for prior_sd= called 'shoe'"),
        ("regression", {"columns": []}, "columns= is empty"),
        ("regression", {"interval": 95}, "interval= must be a number between 0 and 1"),
        ("regression", {"reference_prior": "no"}, "reference_prior= must be True or False"),
        ("regression", {"formula": "y ~ n +"}, "formula="),
        ("regression", {"progress": True}, "progress= must be a function"),
        ("gp", {"kernel": "matern"}, "kernel= must be one of 'matern52'"),
        ("gp", {"period": 7}, "period= needs a single input column; choose it with columns="),
        ("kalman", {"season": 2.5}, "season= must be a whole number"),
        ("kalman", {"slope_sd": 1}, "slope_sd= needs trend=True"),
        ("proportion", {"target": "shop"}, "say which is a success with success="),
    ],
)
def test_a_bad_keyword_is_named_as_it_is_typed(data, kind, keywords, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        getattr(tb.fit, kind)(data, **{"target": "y"} | keywords)
    assert "--" not in str(refusal.value)


def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(ValueError, match="must be a pandas DataFrame, not str"):
        tb.fit.gaussian("data.csv")
    with pytest.raises(ValueError, match="no rows"):
        tb.fit.gaussian(data[:0])
    with pytest.raises(ValueError, match="a number of steps"):
        tb.fit.kalman(data, "y").predict(data)
    with pytest.raises(ValueError, match="no column in the new rows called 'n'"):
        tb.fit.regression(data, "y").predict(data.drop(columns="n"))


def test_a_limit_of_nuts_waits_for_verify():
    fit = tb.fit.rate(pd.DataFrame({"g": range(300), "y": 3}), "y", group="g")
    assert len(fit.summary()) == 300
    for sampled in (fit.verify, lambda: fit.model):
        with pytest.raises(ValueError, match="300 groups for NUTS is over the limit of 200"):
            sampled()


def test_a_notebook_shows_users_text_as_text(data):
    odd = data.replace("West", "z<img src=x>").rename(columns={"y": "<b>y"})
    shown = tb.fit.regression(odd, "<b>y")._repr_html_()
    assert "shop[z&lt;img src=x&gt;]" in shown
    assert "<img" not in shown
    assert "<b>" not in shown


def test_progress_is_reported_and_nothing_is_printed(data, capsys, monkeypatch):
    monkeypatch.setattr("twinbayes.fit.kinds.gp.QUIET", 0)
    lines = []
    tb.fit.gp(data, "y", columns="n", progress=lines.append)
    assert lines
    assert capsys.readouterr() == ("", "")


def test_nothing_heavy_loads_before_it_is_needed(tmp_path):
    code = """
import sys, twinbayes as tb, twinbayes.cli
assert "kalman" in dir(tb.fit) and not {"pandas", "scipy"} & set(sys.modules)
import pandas as pd
fit = tb.fit.rate(pd.DataFrame({"y": [3, 5, 4]}), "y")
repr(fit), fit._repr_html_()
assert "matplotlib" not in sys.modules
fit.report(sys.argv[1])
assert not {"pymc", "pytensor"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "fit.html"], check=True, timeout=120)
