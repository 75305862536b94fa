"""`tb.plot` and `tb.report` on a user's own results."""

import itertools
import json
import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from report_jobs import figure_texts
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
    assert not re.search("<b>|<i>|<math", page)
    assert all(url.startswith(("data:", "#")) for url in re.findall('(?:src|href)="(.*?)"', page))
    assert page.count("<img") == 4
    assert "<b>x</b>" in " ".join(figure_texts(page))

    figure = tb.plot(result)
    figure.canvas.draw()  # as maths, the label would raise
    assert figure.axes[1].get_xlabel() == r"Sigma[$\oops$]"
    (curve,) = [
        c for c in figure.axes[1].lines if to_hex(c.get_color()).upper() == style.COLOURS["claim"]
    ]
    np.testing.assert_allclose(curve.get_ydata(), stats.norm(1).pdf(curve.get_xdata()))
    plt.close(figure)


@pytest.mark.parametrize("kind", ["marginals", "pairs", "rank", "moments"])
def test_long_names_do_not_overlap(kind):
    figure = tb.plot(labelled([f"setosa, sepal_length, sepal_length{k}" for k in range(6)]), kind)
    figure.canvas.draw()
    texts = [t for a in figure.axes for t in (a.title, a.xaxis.label, a.yaxis.label)]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    boxes.append(figure.legends[0].get_window_extent())
    assert len(boxes) >= 4
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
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


def test_a_function_is_set_off_from_its_argument():
    assert typeset.formula(r"a \log v").count("<mspace") == 2
    assert "<mspace" not in typeset.formula(r"1 + \log(v)")


def page_of(result, folder):
    """The words of the page, and those of its figures."""
    page = tb.report(result, folder / "page.html").read_text()
    prose = re.sub("<[^>]+>", " ", page[page.index("<main>") : page.index("</main>")])
    return " ".join(prose.split()), figure_texts(page)


def poisson_rate():
    with pm.Model() as model:
        pm.Poisson("counts", pm.Gamma("lam", 3, 2), observed=[3, 5, 4])
    return model


def test_a_wrong_claim_is_never_called_exact(tmp_path):
    claim = {"lam": stats.gamma(15, scale=5)}
    drawn = tb.check_draws({"lam": stats.gamma(15, scale=0.2).rvs((4, 500), 1)}, claim)
    result = replace(drawn, density=tb.check_density(poisson_rate(), claim).density)
    prose, labels = page_of(result, tmp_path)
    assert "exact" not in prose + " ".join(labels)
    assert {"your claim", "the right law", "your draws"} <= set(labels)
    assert "your claim the right law family Gamma Gamma shape 15 15 rate 0.2 5" in prose
    assert "For lam, your claim is off the chart" in prose

    figure = tb.plot(result)
    (curve,) = figure.axes[0].lines
    np.testing.assert_allclose(curve.get_ydata(), stats.gamma(15, 0, 0.2).pdf(curve.get_xdata()))
    plt.close(figure)


def test_the_entries_shown_are_the_wrongest_though_the_law_has_no_mean(tmp_path):
    with pm.Model() as model:
        pm.InverseGamma("v", 1.0, 1.0, shape=4)
    result = tb.check_density(model, {"v": stats.invgamma(1, scale=[1, 1.01, 2, 3])})
    labels = page_of(result, tmp_path)[1]
    assert {label for label in labels if label.startswith("v[")} == {"v[2]", "v[3]"}


def test_exact_is_kept_for_what_the_density_proved(tmp_path):
    law = stats.gamma(15, scale=0.2)
    drawn = tb.check_draws({"lam": law.rvs((1, 8000), 1)}, {"lam": law})
    prose, labels = page_of(drawn, tmp_path)
    assert drawn.verdict == "agree"
    assert "exact" not in prose + " ".join(labels)
    assert "nan" not in prose  # ArviZ has no R-hat for one chain

    proved = replace(drawn, density=tb.check_density(poisson_rate(), {"lam": law}).density)
    prose, labels = page_of(proved, tmp_path)
    assert "exact" in labels
    assert "exact family Gamma shape 15 rate 5" in prose


def test_each_block_of_a_gibbs_sampler_has_a_figure(tmp_path):
    with pm.Model() as model:
        pm.Normal("b", pm.Normal("a"))
    blocks = {"a": lambda b: stats.norm(b / 2, 0.5**0.5), "b": lambda a: stats.norm(a, 2)}
    prose, labels = page_of(tb.check_conditionals(model, blocks), tmp_path)
    assert [labels.count(each) for each in ("exact", "your claim", "the right law")] == [1, 1, 1]
    assert "sd 2 1 The law depends on other variables. Here a =" in prose


def test_ellipses_are_promised_only_if_drawn(tmp_path):
    law = stats.gamma([3, 4])
    skewed = tb.check_draws({"x": law.rvs((4, 300, 2), 1)}, {"x": law})
    assert "ellipse" not in page_of(skewed, tmp_path)[0]
    prose, labels = page_of(labelled(["a", "b"]), tmp_path)
    assert "ellipses" in prose
    assert "your claim, 50% and 95%" in labels


def test_a_discrete_law_is_drawn_as_bars():
    law = stats.poisson(3)
    figure = tb.plot(tb.check_draws({"n": law.rvs(size=(4, 500), random_state=1)}, {"n": law}))
    (bars,) = figure.axes[0].containers
    places = [bar.get_center()[0] for bar in bars]
    np.testing.assert_allclose(bars.datavalues, law.pmf(np.round(places)))
    assert len(bars) >= 8
    assert figure.axes[0].get_ylabel() == "probability"
    plt.close(figure)


def test_a_variational_factor_is_not_called_the_posterior(tmp_path):
    with pm.Model() as model:
        pm.Normal("b", pm.Normal("a"))
    result = tb.check_variational(model, {"a": stats.norm(0, 0.5**0.5), "b": stats.norm(0, 2)})
    prose, labels = page_of(result, tmp_path)
    assert "Your claim for a is right" in prose
    assert "marginal law" not in prose
    assert [labels.count(each) for each in ("exact", "your claim", "the best factor")] == [0, 1, 2]


def test_a_formulas_page_shows_the_inputs_that_fail(tmp_path):
    def build_model(sd):
        with pm.Model() as model:
            pm.Normal("x", 0, sd)
        return model

    result = tb.check_formula(build_model, lambda sd: {"x": stats.norm(0, sd**2)}, {"sd": 1.0})
    prose, labels = page_of(result, tmp_path)
    assert f"sd (changed) {result.inputs['sd']:g}" in prose
    assert {"your claim", "the right law"} <= set(labels)


def test_a_step_is_drawn_before_and_after(tmp_path):
    def step(state, data, rng):
        return {"lam": rng.gamma(2 + data["counts"].sum(), 1 / 5)}

    prose, labels = page_of(tb.check_sampler(poisson_rate(), step, seed=0), tmp_path)
    assert "lam runs too low" in prose
    assert {"lam", "exact draws, before", "your draws, after"} <= set(labels)


def test_a_rounded_claim_is_not_exact(tmp_path):
    claim = {"lam": stats.gamma(15, scale=0.2001)}
    prose, labels = page_of(tb.check_density(poisson_rate(), claim, digits=3), tmp_path)
    assert "agree" in prose
    assert "exact" not in prose + " ".join(labels)


def test_tied_draws_do_not_set_chains_apart():
    law = stats.bernoulli(0.2)
    result = tb.check_draws({"z": law.rvs(size=(4, 300), random_state=1)}, {"z": law})
    figure = tb.plot(result, "rank")
    # Kolmogorov's bound for 300 draws, at one chance in 1,000.
    assert max(np.abs(line.get_ydata()).max() for line in figure.axes[0].lines) < 1.95 / 300**0.5
    plt.close(figure)


def test_the_rank_plot_s_legend_has_each_chain_in_its_own_colour():
    result = labelled(["a", "b"])
    legend = tb.plot(result, "rank").legends[0]
    colours = {to_hex(line.get_color()) for line in legend.get_lines()}
    assert len(colours) == len(legend.get_texts()) == result.trace.posterior.sizes["chain"]
