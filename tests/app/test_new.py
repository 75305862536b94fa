"""Generated projects hold the zoo's textbook models, run, and grow as their READMEs say."""

import ast
import os
import re
import runpy
import subprocess
import sys

import nbformat
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from nbclient import NotebookClient
from PIL import Image
from sklearn.datasets import load_diabetes

import twinbayes as tb
from twinbayes import cli, topics

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore::pymc.exceptions.ImputationWarning",
        "ignore::pymc.exceptions.ShapeWarning",
        "ignore:The effect of Potentials",
    ),
]
EXAMPLES = [
    (name, key)
    for name in topics.CATALOGUE
    for key, example in topics.load(name).examples.items()
    if not example.fast
]


class Project:
    def __init__(self, name, folder, *options):
        assert cli.main(["new", name, str(folder), *options]) == 0
        self.folder, self.data = folder, runpy.run_path(str(folder / "inputs.py"))
        self.source = (folder / "model.py").read_text(encoding="utf-8")
        readme = (folder / "README.md").read_text(encoding="utf-8")
        self.diffs = dict(re.findall(r"### (.*?)\n\n```diff\n(.*?)\n```", readme, re.S))

    def model(self, edit=None, **changes):
        source = self.source
        if edit:
            lines = self.diffs[edit].splitlines()
            old, new = ("\n".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
            assert source.count(old) == 1
            source = source.replace(old, new)
        exec(source, names := {})
        given = self.data["INPUTS"] | self.data["OPTIONS"] | changes
        return names["model"](**given)

    def run(self, file):
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(self.folder)
            try:
                return runpy.run_path(str(self.folder / file), run_name="__main__")
            finally:
                for module in ("model", "inputs"):
                    sys.modules.pop(module, None)


@pytest.mark.parametrize(("name", "key"), EXAMPLES)
def test_every_project_is_short_and_has_the_examples_posterior(name, key, tmp_path, monkeypatch):
    project = Project(name, tmp_path, "--example", key)
    assert len(project.source.splitlines()) <= 50
    for file in tmp_path.glob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
        ours = [n for n in imports if "twinbayes" in ast.unparse(n) or getattr(n, "level", 0)]
        assert bool(ours) == (file.name == "test_model.py")
    assert not {"column", "row"} & set(project.model().coords)  # ArviZ's plots keep these

    results = []
    monkeypatch.setattr(
        tb, "assert_agrees", lambda *a, **k: results.append(tb.check_density(*a, **k))
    )
    project.run("test_model.py")["test_the_model_agrees_with_its_closed_form"]()
    assert results[0].verdict == "agree", results[0]
    topic = topics.load(name)
    original = topic.posterior(**topics.topic.for_side(topic.examples[key].inputs(), "analytic"))
    if original.log_evidence is not None:
        assert results[0].density.log_evidence == pytest.approx(original.log_evidence, abs=1e-4)


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_new_rows_are_predicted_after_set_data(name, tmp_path, uncompiled):
    project = Project(name, tmp_path)
    model = project.model()
    if "observation" not in model.coords:
        assert "set_data" not in (tmp_path / "run.py").read_text()
        return
    wanted = ast.literal_eval(
        re.search(r"sample_vars=(\[.*?\])", (tmp_path / "run.py").read_text())[1]
    )
    trace = pm.sample_prior_predictive(2, model=model, random_seed=1, **uncompiled)
    trace["posterior"] = xr.DataTree(trace["prior"].to_dataset())
    pm.set_data(project.data["NEW_ROWS"], model=model)
    new = pm.sample_posterior_predictive(
        trace, model, sample_vars=wanted, predictions=True, progressbar=False, **uncompiled
    )
    rows = len(next(iter(project.data["NEW_ROWS"].values())))
    assert new["predictions"][wanted[-1]].shape[:3] == (1, 2, rows)


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_every_edit_in_the_readme_gives_a_model_that_nuts_can_move_in(name, tmp_path, uncompiled):
    project = Project(name, tmp_path)
    assert project.diffs
    for edit in project.diffs:
        with project.model(edit) as model:
            step = pm.NUTS(step_scale=1e-3, max_treedepth=2, **uncompiled)
            quiet = {"progressbar": False, "compute_convergence_checks": False}
            trace = pm.sample(5, tune=0, chains=1, step=step, random_seed=1, **quiet, **uncompiled)
        for variable in model.free_RVs:
            assert (trace["posterior"][variable.name].std("draw") > 0).all(), (edit, variable)


def test_a_student_t_likelihood_is_robust_on_many_rows(tmp_path):
    X, _ = load_diabetes(return_X_y=True)
    X = np.column_stack([np.ones(len(X)), X[:, 2] / X[:, 2].std()])
    y = X @ [1.0, 2.0] + np.random.default_rng(0).normal(0, 0.5, len(X))
    y[np.argsort(X[:, 1])[-20:]] -= 30
    project = Project("linear_regression", tmp_path)
    model = project.model("A Student-t likelihood, for outliers", X=X, y=y)
    slope = pm.sample(300, model=model, chains=2, random_seed=1, quiet=True).posterior.weights[
        ..., 1
    ]
    assert np.linalg.lstsq(X, y)[0][1] < 0
    assert abs(slope.mean() - 2) < 0.15  # five posterior sds


def test_a_prior_on_the_length_scale_learns_it(tmp_path):
    x = np.linspace(0, 8, 25)[:, None]
    y = np.sin(x[:, 0] / 2) + np.random.default_rng(0).normal(0, 0.1, 25)
    model = Project("gaussian_process", tmp_path).model(
        "A prior on the length scale", X=x, y=y, noise_sd=0.1, X_new=x[:2] + 0.1
    )
    only = {"var_names": ["length_scale"], "quiet": True}
    trace = pm.sample(200, model=model, chains=2, random_seed=1, **only)
    assert trace.posterior.length_scale.median() > 1.5  # the prior's is 1


def test_a_project_runs_its_workflow_and_passes_its_own_test(tmp_path, capsys):
    project = Project("gaussian-process", tmp_path)
    project.run("run.py")
    assert {"elpd_loo", "f_new[2]"} <= set(capsys.readouterr().out.split())
    project.run("test_model.py")["test_the_model_agrees_with_its_closed_form"]()
    for figure in ("posterior.png", "predictive.png"):
        red, _, blue = np.asarray(Image.open(tmp_path / figure).convert("RGB"), int).T
        assert (blue - red > 50).mean() > 0.005  # ArviZ's first colour


def test_the_notebook_runs(tmp_path, monkeypatch):
    assert cli.main(["new", "normal_mean", str(tmp_path), "--notebook"]) == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    notebook = nbformat.read("notebook.ipynb", 4)
    nbformat.validate(notebook)
    NotebookClient(notebook, timeout=300).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert "<strong>AGREE</strong>" in shown[-1]["text/html"]


def test_no_generated_file_has_an_undefined_name(tmp_path):
    for name in topics.CATALOGUE:
        assert cli.main(["new", name, str(tmp_path / name)]) == 0
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F"]
    subprocess.run([*ruff, str(tmp_path)], check=True, timeout=60)


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "run.py").write_text("mine")
    assert cli.main(["new", "kalman", str(tmp_path)]) == 2
    assert "run.py exists" in capsys.readouterr().err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("run.py", "mine")]
