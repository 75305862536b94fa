"""The lessons' points, the sliders' frames, and every page in headless Chromium.

Lessons run as they do for a user. Topics use exact draws, and only one has ArviZ's figures; set
TWINBAYES_REPORT to the folder of a full `twinbayes run` to test that instead.
"""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pymc as pm
import pytest
from formulas import assert_formula_matches
from playwright.sync_api import sync_playwright
from report_jobs import SAMPLING, exact_draws
from scipy import stats

import twinbayes as tb
from twinbayes import run, topic_run, topics
from twinbayes.lessons import LESSONS
from twinbayes.reports import figures
from twinbayes.reports.course import write_site
from twinbayes.topics import source
from twinbayes.topics.topic import for_side

NAMES = [*topics.CATALOGUE, *LESSONS]
WITH_SLIDERS = {"conditioning", "linear_regression", "gaussian_process", "monte_carlo_error"}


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
        [{parts[k]["name"]: parts[k] for k in panel[1:]} for panel in frame["panels"]]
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
    formula, model, cell, *files = (html.unescape(re.sub("<[^>]+>", "", x)) for x in blocks)
    assert "twinbayes" not in formula + model + cell
    assert formula[formula.index("def formula(") :] in files[0]
    assert model[model.index("def model(") :] in files[1]
    for pane in (formula, model):
        assert not undefined_names(pane)

    inputs = source.plain_inputs(name, next(iter(topic.examples.values())))[0]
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


@pytest.fixture
def tab():
    chromium = shutil.which("chromium")
    if not chromium:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("the browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
        browser.close()


def test_every_page_works_offline_on_a_phone(tab, site):
    faults = []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("requestfailed", lambda request: faults.append(request.url))
    tab.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url)
    )
    for name in ["index", *NAMES]:
        file = site / f"{name}.html"
        assert file.stat().st_size < 3e6, name
        tab.goto(file.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390, name
        assert tab.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)"), name
        for link in map(urlsplit, set(tab.evaluate("[...document.links].map(a => a.href)"))):
            assert link.scheme == "file", (name, link)
            target = Path(unquote(link.path)).read_text()
            assert not link.fragment or f'id="{link.fragment}"' in target, (name, link)
        assert bool(tab.locator(".explorer").count()) == (name in WITH_SLIDERS)
        for slider in tab.locator(".explorer input").all():
            seen = set()
            for key in ["Home", "ArrowRight", "End"]:
                slider.press(key)
                seen.add(tab.locator(".plot .scatterlayer").last.inner_html())
            assert len(seen) == 3, name
        if name == "conditioning":
            assert "At 27 °C the humidity has mean 37.8%" in tab.inner_text(".readout")
            with tab.expect_download() as saved:
                tab.locator(".save").first.click()
            assert saved.value.path().read_bytes().startswith(b"\x89PNG")
        assert not faults, name
