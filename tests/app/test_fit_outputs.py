"""What is written, what is kept, and the way through NUTS."""

import inspect
import json
import subprocess
import sys
from argparse import ArgumentParser

import numpy as np
import pandas as pd
import pytest

import twinbayes as tb
from twinbayes.fit import answer
from twinbayes.fit_command.options import KINDS, add_kinds

Y = ("--target", "y")


@pytest.fixture
def data(rng):
    x, g = np.arange(30.0), np.array(["u", "v"] * 15)
    return pd.DataFrame({"x": x, "g": g, "y": rng.poisson(20 + x + 5 * np.sin(x / 2))})


def test_names_stay_text_and_exact_only_never_imports_pymc(fit, data):
    odd = ["<script>alert(1)</script> $a_$", "=cmd|' /C calc'!A0", "y"]
    data.replace("u", "@SUM(1)").set_axis(odd, axis=1).to_csv("data.csv", index=False)
    code = (
        "import sys; from twinbayes.cli import main\n"
        "assert not main('fit regression data.csv --target y --exact-only --predict data.csv'"
        ".split())\nassert not {'pymc', 'pytensor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
    page = (fit.folder / "twinbayes-fit/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
    assert fit.written()["'" + odd[1]][0] == "'@SUM(1)"


def test_a_fit_replaces_its_own_files_and_no_others(fit, data):
    predictions = fit.folder / "twinbayes-fit/predictions.csv"
    fit("regression", data, *Y, "--predict", "data.csv")
    fit("regression", data, *Y)
    assert not predictions.exists()
    fit("regression", data, *Y, "--predict", "data.csv")
    assert "kept" in fit.refusal("regression", data, *Y, "--predict", predictions)
    predictions.write_text("my notes")
    assert "kept" in fit.refusal("regression", data, *Y, "--predict", "data.csv")
    fit("regression", data, *Y)
    assert predictions.read_text() == "my notes"


def test_a_failure_while_writing_leaves_the_earlier_results(fit, data, monkeypatch):
    def full(*_, **__):
        raise OSError("no space left")

    fit("regression", data, *Y, "--predict", "data.csv")
    before = {file: file.read_bytes() for file in (fit.folder / "twinbayes-fit").iterdir()}
    monkeypatch.setattr("twinbayes.fit_command.output.plain", full)
    assert "no space" in fit.refusal(
        "regression", "data.csv", *Y, "--predict=data.csv", "--ignore=g"
    )
    assert {file: file.read_bytes() for file in (fit.folder / "twinbayes-fit").iterdir()} == before


def test_the_command_gives_what_python_gives(fit, data):
    flags = ["--prior-sd=x=0.5", "--prior-sd=9", "--interval=0.8", "--predict=data.csv"]
    record = fit("regression", data, *Y, *flags)
    same = tb.fit.regression(data, "y", prior_sd={"x": 0.5, ...: 9}, interval=0.8)
    pd.testing.assert_frame_equal(pd.DataFrame(record["posterior"]).T, same.summary())
    pd.testing.assert_frame_equal(fit.written().iloc[:, 3:], same.predict(data))
    assert list(record) == [*same.to_dict(), "files"]
    assert "--slope-sd needs --trend" in fit.refusal("kalman", data, *Y, "--slope-sd=1")


@pytest.mark.parametrize("kind", KINDS)
def test_each_option_of_a_model_is_a_keyword(kind):
    parser = ArgumentParser()
    add_kinds(parser)
    flags = set(vars(parser.parse_args([kind, "data.csv"])))
    keywords = set(inspect.signature(getattr(tb.fit, kind)).parameters)
    of_files = {"file", "predict", "separator", "encoding", "sheet", "header_row", "last_row"}
    of_output = {"kind", "out", "json", "no_report", "exact_only"}
    assert flags - of_files - of_output == keywords - {"data", "seed", "progress"}


def test_a_limit_is_refused_before_any_fitting(fit, rng):
    code, _, err = fit.run("kalman", pd.DataFrame({"y": rng.normal(size=600)}), *Y, "--season=12")
    assert code == 2
    assert "limit of 5,000; give --exact-only" in err


def test_both_twins_give_the_same_coefficients_in_the_users_units(fit, data):
    code, out, _ = fit.run("regression", data, *Y, "--json", "--no-report")
    found = json.loads(out)
    assert (code, found["verdict"], found["format_version"]) == (0, "agree", 1)
    table = pd.DataFrame(found["posterior"]).T
    assert ((table.nuts_mean - table["mean"]).abs() < 0.05 * table.sd).all()
    assert ((table.nuts_sd / table.sd - 1).abs() < 0.03).all()


def test_a_wrong_twin_exits_1(fit, data, monkeypatch):
    build = answer.build_model
    monkeypatch.setattr(answer, "build_model", lambda t, **k: build(t, **k | {"prior_shape": 9}))
    monkeypatch.setattr("twinbayes.checks.verify.verify", lambda m, c, **_: tb.check_density(m, c))
    code, out, _ = fit.run("rate", data, *Y, "--no-report")
    assert code == 1
    assert "DISAGREE" in out


def test_a_sampled_twin_that_cannot_be_built_leaves_the_answer_unconfirmed(fit):
    x = np.linspace(0, 10, 200)
    code, out, _ = fit.run("gp", pd.DataFrame({"x": x, "y": np.sin(x)}), "--target", "y", "--json")
    record = json.loads(out)
    assert (code, record["verdict"]) == (3, "inconclusive")
    assert "double precision cannot determine" in out
    last = record["posterior"]["function at row 201"]
    assert last["low"] < np.sin(10) < last["high"]
    assert last["mean"] == pytest.approx(np.sin(10), abs=1e-5)  # the sd of the model's jitter
