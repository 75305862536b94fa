"""`twinbayes run`: exit codes, failures and the files it writes."""

import json
import os
import signal
import subprocess
import sys

import arviz as az
import numpy as np
import pytest
import xarray as xr
from report_jobs import exact_draws, faulty_job
from scipy import stats

import twinbayes as tb
from twinbayes import lessons, run, topic_run
from twinbayes.cli import main
from twinbayes.reports import figures


@pytest.fixture
def command(monkeypatch, tmp_path):
    """Runs in this process, without NUTS or ArviZ's figures; returns the code and results.json."""
    monkeypatch.setattr(run, "side_by_side", lambda work, jobs, _: [work(job) for job in jobs])
    monkeypatch.setattr(topic_run, "compare_twins", exact_draws)
    monkeypatch.setattr(figures, "available", lambda _: [])

    def call(*arguments):
        code = main(["run", *arguments, "--out", str(tmp_path)])
        return code, json.loads((tmp_path / "results.json").read_text())

    return call


def test_a_crash_and_an_exception_lose_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setattr(run, "run_job", faulty_job)
    names = ["conditioning", "normal_mean", "gamma_pareto", "geometry"]
    options = ["--out", str(tmp_path), "--jobs", "1", "--seed", "4", "--traces"]
    assert main(["run", *names, *options]) == 3

    document = json.loads((tmp_path / "results.json").read_text())
    assert (document["format"], document["format_version"]) == ("twinbayes results", 1)
    assert document["seed"] == 4
    assert document["versions"]["numpy"] == np.__version__
    crashed, raised, good = document["results"]
    assert "BrokenProcessPool" in crashed["error"]
    assert "planted <fault>" in raised["error"]
    assert crashed["verdict"] == raised["verdict"] == "inconclusive"
    assert "planted &lt;fault&gt;" in (tmp_path / "normal_mean.html").read_text()
    assert [(each["lesson"], each["shown"]) for each in document["lessons"]] == [
        ("geometry", False)
    ]

    assert (good["verdict"], good["seed"], good["error"]) == ("agree", 4, None)
    assert {"closed_form", "compile", "sample", "page"} <= set(good["seconds"])
    draws = az.from_netcdf(tmp_path / good["trace"])["posterior"]["tail_index"]
    assert draws.size == good["draws"]["n_draws"]
    (row,) = good["moments"]
    assert row["sampled_mean"] == pytest.approx(float(draws.mean()), abs=row["mcse_mean"] / 5)
    page = (tmp_path / "gamma_pareto.html").read_text()
    for text in ["<math", "models/gamma_pareto.py", "Smallest visible error", "NUTS, with pilot"]:
        assert text in page
    assert not list(tmp_path.glob(".partial*"))


def test_agreement_exits_0_and_a_report_can_be_renewed(command):
    assert command("normal_mean")[0] == 0
    code, document = command("Normal-Mean", "--seed", "2")
    assert (code, document["seed"], document["lessons"]) == (0, 2, [])


@pytest.mark.parametrize(
    ("spoil", "code", "verdict"),
    [
        (lambda x: x + x.std(), 1, "disagree"),
        (lambda x: x[:, :1], 3, "inconclusive"),
        (lambda x: x * np.nan, 3, "inconclusive"),
    ],
)
def test_spoilt_draws_set_the_exit_code(command, monkeypatch, spoil, code, verdict):
    def compare(topic, inputs, **_):
        exact = topic.posterior(**inputs)
        return exact, tb.check_draws({"mu": spoil(exact["mu"].sample((4, 500), 0))}, exact)

    monkeypatch.setattr(topic_run, "compare_twins", compare)
    found, document = command("normal_mean")
    assert found == code
    assert {(each["verdict"], each["error"]) for each in document["results"]} == {(verdict, None)}


@pytest.mark.parametrize(
    ("shift", "fault", "held", "code"),
    [(1, "claim", True, 0), (1, None, True, 1), (0, "claim", True, 3), (0, None, False, 3)],
)
def test_only_an_intended_disagreement_passes(command, monkeypatch, shift, fault, held, code):
    import pymc as pm

    def teach(lesson):
        with pm.Model() as model:
            pm.Normal("x")
        lesson.verdict("x", tb.check_density(model, {"x": stats.norm(shift)}), fault)
        lesson.test("the point", held)

    monkeypatch.setattr(lessons.load("cost"), "teach", teach)
    found, document = command("cost")
    assert (found, document["results"]) == (code, [])
    assert document["lessons"][0]["checks"][0]["intended"] == (code == 0)


@pytest.mark.parametrize("name", ["index.html", "results.json", "normal_mean.html"])
def test_a_foreign_file_is_not_overwritten(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["run", "normal_mean", "--out", str(tmp_path)]) == 2
    assert name in capsys.readouterr().err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "mine"}


def test_only_its_own_traces_are_replaced(command, tmp_path, monkeypatch, capsys):
    file = tmp_path / command("normal_mean", "--traces")[1]["results"][0]["trace"]
    (tmp_path / "normal_mean.mine.nc").write_text("in nobody's way")
    command("normal_mean")  # the results no longer list the trace
    assert command("normal_mean", "--traces")[0] == 0

    unmarked = az.from_netcdf(file).load()
    unmarked.close()
    unmarked.attrs.clear()
    unmarked.to_netcdf(file, engine="h5netcdf")
    assert command("normal_mean", "--traces")[0] == 0

    monkeypatch.setattr(run, "side_by_side", lambda *_: pytest.fail("work was begun"))
    other = xr.DataTree.from_dict({"posterior": unmarked.posterior.to_dataset().isel(draw=[0])})
    for write in (lambda: other.to_netcdf(file, engine="h5netcdf"), lambda: file.write_text("x")):
        write()
        before = file.read_bytes()
        assert command("normal_mean", "--traces")[0] == 2
        assert file.name in capsys.readouterr().err
        assert file.read_bytes() == before


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(number, code, tmp_path):
    script = (
        "import sys, report_jobs; from twinbayes import cli, run; "
        "run.run_job = report_jobs.endless_job; sys.exit(cli.main(sys.argv[1:]))"
    )
    arguments = ["run", "normal_mean", "kalman", "--jobs", "2", "--traces", "--out", tmp_path]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    parent = subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, env=env
    )
    assert parent.stdout.read(16).count(b"working") == 2
    parent.send_signal(number)
    parent.communicate(timeout=300)  # the pipe closes when the last process that holds it ends
    assert parent.returncode == code
    left = [file.name for file in tmp_path.iterdir()]
    assert [name for name in left if number == signal.SIGTERM or name[0] != "."] == []


def test_a_failure_of_linear_algebra_is_not_bad_input(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(run, "side_by_side", lambda *_: np.linalg.cholesky([[-1.0]]))
    assert main(["run", "normal_mean", "--out", str(tmp_path)]) == 3
    assert "Traceback" in capsys.readouterr().err


def test_an_interrupt_writes_nothing(monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "side_by_side", interrupt)
    assert main(["run", "--out", str(tmp_path)]) == 130
    assert not list(tmp_path.iterdir())


def test_names_are_listed_and_unknown_ones_refused(capsys, tmp_path):
    assert main(["list"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line}
    assert {"kalman", *lessons.LESSONS} <= listed
    assert main(["run", "kalmann", "--out", str(tmp_path)]) == 2
