"""`tb.plot` and `tb.report` on a user's own results."""

import itertools
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from scipy import stats

import twinbayes as tb
from twinbayes.reports import records, style, typeset


def labelled(labels):
    law = stats.multivariate_normal(np.arange(len(labels)))
    draws = {"Sigma": (("chain", "draw", "k"), law.rvs((4, 300), random_state=1))}
    return tb.check_draws(xr.Dataset(draws, {"k": labels}), {"Sigma": law})


def test_labels_stay_text(tmp_path):
    result = labelled(["<b>x</b>", r"$\oops$"])
    page = tb.report(result, tmp_path / "page.html", title="<i>mine</i>").read_text()
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert r"Sigma[$\oops$]" in page
    assert not re.search("<b>|<i>|<script|<math", page)
    assert all(url.startswith(("data:", "#")) for url in re.findall('(?:src|href)="(.*?)"', page))
    assert page.count("<img") == 4

    figure = tb.plot(result)
    figure.canvas.draw()  # as maths, the label would raise
    assert figure.axes[1].get_xlabel() == r"Sigma[$\oops$]"
    (curve,) = [
        c for c in figure.axes[1].lines if to_hex(c.get_color()).upper() == style.COLOURS["exact"]
    ]
    np.testing.assert_allclose(curve.get_ydata(), stats.norm(1).pdf(curve.get_xdata()))
    plt.close(figure)


@pytest.mark.parametrize("kind", ["marginals", "pairs"])
def test_long_names_do_not_overlap(kind):
    figure = tb.plot(labelled([f"setosa, sepal_length, sepal_length{k}" for k in range(6)]), kind)
    figure.canvas.draw()
    texts = [t for a in figure.axes for t in (a.title, a.xaxis.label, a.yaxis.label)]
    boxes = [text.get_window_extent() for text in texts if "setosa" in text.get_text()]
    assert len(boxes) >= 5
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    plt.close(figure)


def test_results_without_draws_have_a_page_but_no_plot(tmp_path):
    with pm.Model() as model:
        pm.Normal("x")
    for result, verdict in [
        (tb.check_density(model, {"x": stats.norm()}), "agree"),
        (tb.check_conditionals(model, {"x": stats.norm(1)}), "disagree"),
    ]:
        assert f">{verdict}</span>" in tb.report(result, tmp_path / "page.html").read_text()
        with pytest.raises(ValueError, match="no draws"):
            tb.plot(result)


@pytest.mark.parametrize("draws", [np.ones((4, 1)), np.eye(4, 5), np.full((4, 99), np.nan)])
def test_unusable_draws_are_still_reported(tmp_path, draws):
    result = tb.check_draws({"x": draws}, {"x": stats.norm()})
    (record,) = json.loads(records.document([records.record(result)], [], 0))["results"]
    assert (record["verdict"], record["moments"]) == ("inconclusive", [])
    assert ">inconclusive</span>" in tb.report(result, tmp_path / "page.html").read_text()
    with pytest.raises(ValueError, match="too few"):
        tb.plot(result)


def test_an_unknown_latex_command_is_refused():
    with pytest.raises(ValueError, match="cannot typeset"):
        typeset.formula(r"\sigmaa")
