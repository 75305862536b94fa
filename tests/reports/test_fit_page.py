"""The page of a fit is in the data's names and units."""

import re

import numpy as np
import pandas as pd
import pytest
from report_jobs import figure_texts

import twinbayes as tb
from twinbayes.checks import verify
from twinbayes.topics import datasets


def test_the_twins_are_compared_in_the_datas_units(monkeypatch):
    def exact_draws(model, claim, **_):
        return tb.check_draws({"path": claim["path"].sample((2, 2000), seed=0)}, claim)

    monkeypatch.setattr(verify, "verify", exact_draws)
    nile = datasets.load("nile")
    fit = tb.fit.kalman(nile, "volume", time="year", level_sd=40, noise_sd=120, forecast=2)
    assert fit.verify().verdict == "agree"
    page = fit.to_html()
    assert page.index("<figure") < page.index("<table")
    words = " ".join(re.sub("<[^>]+>", " ", page[page.index("<main>") :]).split())
    assert not re.search(r"path\[|at step|19\d\d\.0 ", words + repr(fit))
    assert " 1972 " in words
    closed, sampled = map(float, re.search(r"level at 1970 (\S+) (\S+)", words).groups())
    level = fit.summary().loc["last level"]
    assert closed == pytest.approx(level["mean"], rel=1e-4)
    assert sampled == pytest.approx(level["mean"], abs=5 * level["sd"] / np.sqrt(4000))


def test_long_and_odd_names_still_make_a_picture():
    groups = ["a very long name " * 8, "two\nlines", "bell\x07 & <b>", "_hidden"]
    table = pd.DataFrame({"shop": groups, "sold": [3, 5, 8, 2], "visits": 20})
    page = tb.fit.proportion(table, "sold", trials="visits", group="shop").to_html()
    assert {"a very long …long name", "two lines", "_hidden"} <= set(figure_texts(page))
