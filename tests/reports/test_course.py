"""The lessons' points, the sliders' frames, and every page in headless Chromium and Firefox.

Lessons run as they do for a user. Topics use exact draws, and only one has ArviZ's figures; set
TWINBAYES_REPORT to the folder of a full `twinbayes run` to test that instead.
"""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import browsers
import numpy as np
import pymc as pm
import pytest
from formulas import assert_formula_matches
from PIL import Image
from report_jobs import SAMPLING, exact_draws
from scipy import stats

import twinbayes as tb
from twinbayes import run, topic_run, topics
from twinbayes.lessons import LESSONS
from twinbayes.reports import figures
from twinbayes.reports.course import write_site
from twinbayes.topics import source
from twinbayes.topics.exercise import Exercise
from twinbayes.topics.topic import for_side

pytestmark = pytest.mark.slow

NAMES = [*topics.CATALOGUE, *LESSONS]
WITH_SLIDERS = {
    "conditioning": 1,
    "linear_regression": 2,
    "gaussian_process": 2,
    "monte_carlo_error": 1,
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if "TWINBAYES_REPORT" in os.environ:
        return Path(os.environ["TWINBAYES_REPORT"]).resolve()
    folder = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(topic_run, "compare_twins", exact_draws)
        pages = [run.run_job(NAMES[0], None, SAMPLING)]
        patch.setattr(figures, "available", lambda _: [])
        pages += [run.run_job(name, None, SAMPLING) for name in NAMES[1:]]
    write_site(folder, pages, 0)
    return folder


def frames(site, name):
    """Each frame's panels, each a dict of its named traces."""
    text = (site / f"{name}.html").read_text()
    data = json.loads(re.search('application/json">(.*?)</script>', text)[1])
    parts = data["parts"]
    return [
        [{parts[k].get("name", "layout"): parts[k] for k in panel} for panel in frame["panels"]]
        for frame in data["frames"]
    ]


def test_lessons_show_their_points_and_sliders_their_laws(site):
    """One test, like the next, so that parallel workers do not each build the site."""
    document = json.loads((site / "results.json").read_text())
    assert [each["error"] for each in document["results"] if each["error"]] == []
    lessons = {each["lesson"]: each for each in document["lessons"]}
    assert list(lessons) == list(LESSONS)
    for name, lesson in lessons.items():
        assert lesson["shown"], (name, lesson["tests"], lesson["numbers"])
    intended = {
        n: c["blame"] for n, each in lessons.items() for c in each["checks"] if c["intended"]
    }
    assert intended == {
        "wrong_sampler": "sampler",
        "wrong_formula": "claim",
        "beyond_conjugacy": "claim",
    }
    assert lessons["wrong_sampler"]["numbers"]["exact_share"] == pytest.approx(0.1, abs=0.01)

    for k, (_, density) in enumerate(frames(site, "conditioning")):
        law, curve = stats.norm(45 - 2.4 * (21 + k / 4 - 24), 1.8), density["exact"]
        np.testing.assert_allclose(curve["y"], law.pdf(curve["x"]), rtol=1e-4)

    widths = np.reshape(
        [f[1]["exact"]["y"] for f in frames(site, "linear_regression")], (10, 6, -1)
    )
    assert (np.diff(widths, axis=0) <= 0).all()
    assert (np.diff(widths, axis=1) >= 0).all()
    assert 0.5 <= widths[-1, -1].min() < 0.501 < widths[-1, -1, -1]

    x = np.array([0.5, 1.5, 2, 4, 5.5, 6])
    for k, (_, evidence) in enumerate(frames(site, "gaussian_process")):
        (length,), (value,) = (evidence["this setting"][axis] for axis in "xy")
        noise_sd = [0.01, 0.03, 0.1, 0.2, 0.4, 0.8][k % 6]
        cov = 0.81 * np.exp(-0.5 * ((x - x[:, None]) / length) ** 2) + noise_sd**2 * np.eye(6)
        law = stats.multivariate_normal(np.full(6, 0.2), cov)
        assert value == pytest.approx(law.logpdf(np.sin(x)), rel=1e-4)
        low, high = evidence["layout"]["yaxis"]["range"]
        assert low < value < high


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_every_topic_has_a_model_and_a_derivation(name):
    topic = topics.load(name)
    assert r"\sim" in topic.model
    assert len(topic.derivation.split("\n\n")) >= 3


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_a_student_can_paste_both_panes_into_a_notebook(name, uncompiled, monkeypatch):
    """The cells are taken from the page's HTML. Exact draws stand in for NUTS's."""
    topic = topics.load(name)
    page = topic_run.theory(name, topic)
    blocks = re.findall(r"<pre[^>]*><code>(.*?)</code></pre>", page, re.S)
    formula, model, cell, *files, _ = (html.unescape(re.sub("<[^>]+>", "", x)) for x in blocks)
    assert "twinbayes" not in formula + model + cell
    assert formula[formula.index("def formula(") :] in files[0]
    assert model[model.index("def model(") :] in files[1]
    for pane in (formula, model):
        assert not undefined_names(pane)

    inputs = source.plain_inputs(name, next(iter(topic.examples.values())).inputs())[0]
    exact, sampled = topic.posterior(**for_side(inputs, "analytic")), []
    monkeypatch.setattr(pm, "sample", lambda model: sampled.append(model) or exact.to_datatree(50))
    notebook = {}
    for code in (formula, model, cell):
        exec(code, notebook)
    assert_formula_matches(name, notebook["exact"], exact)
    result = tb.check_density(sampled[0], exact, exact.log_evidence)
    assert result.verdict == "agree", result


def undefined_names(code):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--quiet", "--select=F", "-"]
    return subprocess.run(ruff, input=code, capture_output=True, encoding="utf-8").stdout


def test_every_page_works_offline_on_a_phone(tab, site):
    """One test, so that parallel workers do not each build the site."""
    faults = []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("requestfailed", lambda request: faults.append(request.url))
    tab.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url)
    )
    for place, name in enumerate(["index", *NAMES]):
        file = site / f"{name}.html"
        assert file.stat().st_size < 3e6, name
        tab.goto(file.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390, name
        assert tab.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)"), name
        assert browsers.smallest_figure_text(tab) >= 11, name
        links = "[...document.links].filter(a => !a.download).map(a => a.href)"
        for link in map(urlsplit, set(tab.evaluate(links))):
            assert link.scheme == "file", (name, link)
            target = Path(unquote(link.path)).read_text()
            assert not link.fragment or f'id="{link.fragment}"' in target, (name, link)
        assert not place or f"Page {place} of {len(NAMES)}" in tab.inner_text(".place")
        assert bool(tab.locator(".explorer").count()) == (name in WITH_SLIDERS)
        for slider in tab.locator(".explorer input").all():
            seen = set()
            for key in ["Home", "ArrowRight", "End"]:
                slider.press(key)
                seen.add(tab.locator(".plot .scatterlayer").last.inner_html())
            assert len(seen) == 3, name
        assert not faults, name

    tab.goto((site / "conditioning.html").as_uri())
    assert_a_swipe_over_a_plot_scrolls(tab)
    assert_back_leaves_slider_and_figure_alike(tab)
    assert_figures_save_as_slides(tab)
    assert_the_exercise_saves(tab)
    assert not faults
    assert_firefox_shows_formulas_and_sliders(site)


def assert_a_swipe_over_a_plot_scrolls(tab):
    plot = tab.locator(".plot").first
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box, before = plot.bounding_box(), tab.evaluate("scrollY")
    browsers.swipe_up(tab, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, 150)
    tab.wait_for_function(f"scrollY > {before + 80}")


def assert_back_leaves_slider_and_figure_alike(tab):
    tab.locator(".explorer input").press("End")
    assert "At 27 °C the humidity has mean 37.8%" in tab.inner_text(".readout")
    tab.locator("a[rel=next]").first.click()
    tab.wait_for_url("**/linear_regression.html")
    tab.go_back()
    reading = 21 + int(tab.locator(".explorer input").input_value()) / 4
    assert f"At {reading:g} °C" in tab.inner_text(".readout")
    assert tab.locator(".plot").first.evaluate("plot => plot.data.at(-1).x") == [reading]


def assert_figures_save_as_slides(tab):
    for k, (name, button) in enumerate([("sliders", "left"), ("picture", "middle")]):
        with tab.expect_download() as saved:
            tab.locator(".save").nth(k).click(button=button)
        assert saved.value.suggested_filename == f"conditioning-climate-{name}.png"
        slide = np.asarray(Image.open(saved.value.path()).convert("RGB"), int)
        assert slide.shape == (1080, 1920, 3)
        coloured = np.ptp(slide, axis=-1) > 60
        assert min(coloured[:, :960].sum(), coloured[:, 960:].sum()) > 300  # both panels
        assert max(slide[:90].min(), slide[-70:].min()) < 60  # the title and the caption


def assert_the_exercise_saves(tab):
    with tab.expect_download() as saved:
        tab.click(".exercise")
    assert saved.value.suggested_filename == "conditioning_exercise.py"
    assert saved.value.path().read_text(encoding="utf-8") == Exercise.of("conditioning").text()


IN_FIREFOX = """(page) => {
  const all = (selector) => [...page.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const sliders = all(".explorer input").map((slider) => ["min", "max"].map((end) => {
    slider.value = slider[end];
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    return all(".scatterlayer").at(-1).innerHTML;
  }));
  return {
    fits: page.documentElement.scrollWidth <= 390,
    images: all("img").every((image) => image.naturalWidth > 0),
    formulas: all("math").every((math) => box(math).width > 0 && box(math).height > 0),
    fractions: all("mfrac").every(({ children: [a, b] }) => box(a).top < box(b).top),
    sliders: sliders.filter(([low, high]) => low !== high).length,
  };
}"""


def assert_firefox_shows_formulas_and_sliders(site):
    found = browsers.in_firefox([site / f"{name}.html" for name in NAMES], IN_FIREFOX)
    sound = dict.fromkeys(["fits", "images", "formulas", "fractions"], True)
    for name, page in zip(NAMES, found, strict=True):
        assert page == sound | {"sliders": WITH_SLIDERS.get(name, 0)}, name


@pytest.fixture
def tab():
    with browsers.phone() as page:
        yield page
