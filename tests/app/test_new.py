"""Generated projects hold the zoo's own models, and run."""

import ast
import os
import runpy
import subprocess
import sys

import nbformat
import numpy as np
import pytensor
import pytest
from nbclient import NotebookClient
from numpy.testing import assert_equal

from twinbayes import cli, topics
from twinbayes.topics.topic import for_side


def log_density(model):
    point = {
        value.name: 0.1 + 0.3 * np.cos(np.arange(np.prod(shape))).reshape(shape) / np.prod(shape)
        for value, shape in ((v, model.eval_rv_shapes()[v.name]) for v in model.value_vars)
    }
    logp = model.logp()
    return pytensor.function(model.value_vars, logp, mode=pytensor.Mode("py", None))(**point)


def run_file(path):
    return runpy.run_path(str(path))


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_every_project_holds_its_topics_model_and_data(name, tmp_path):
    topic = topics.load(name)
    key, example = list(topic.examples.items())[-1 if name != "gaussian_process" else 0]
    assert cli.main(["new", name, str(tmp_path), "--example", key]) == 0
    for file in tmp_path.glob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
        ours = [n for n in imports if "twinbayes" in ast.unparse(n) or getattr(n, "level", 0)]
        assert bool(ours) == (file.name == "test_model.py")
    inputs, original = run_file(tmp_path / "inputs.py")["INPUTS"], example.inputs()
    for keyword in original.keys() - {"kernel"}:
        assert_equal(np.asarray(inputs[keyword]), np.asarray(original[keyword]))
    copy = run_file(tmp_path / "model.py")["build_model"](**inputs)
    model = topic.build_model(**for_side(original, "model"))
    assert copy.coords == model.coords
    assert not {"column", "row"} & set(model.coords)  # ArviZ's plots keep these for themselves
    assert np.isfinite(expected := log_density(model))
    assert log_density(copy) == pytest.approx(expected, rel=1e-12)


def test_a_project_samples_plots_and_passes_its_own_test(tmp_path, monkeypatch):
    assert cli.main(["new", "gaussian-process", str(tmp_path)]) == 0
    monkeypatch.syspath_prepend(tmp_path)
    try:
        runpy.run_path(str(tmp_path / "run.py"), run_name="__main__")
        run_file(tmp_path / "test_model.py")["test_the_model_agrees_with_its_closed_form"]()
    finally:
        for module in ("model", "inputs"):
            sys.modules.pop(module, None)
    assert (tmp_path / "posterior.png").stat().st_size > 10_000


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
