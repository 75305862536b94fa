"""Each example agrees, and its slip is found and named, through the command line."""

from pathlib import Path

import pytest

from twinbayes.cli import main

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
SLIPS = {
    "pumps": ["lam's prior counts its 10 values as one", "alpha runs too low"],
    "lasso": ["The term from beta's prior is missing."],
    "horseshoe": ["beta's prior leaves tau2 out"],
    "probit": ["truncnorm takes its bounds in sds"],
    "coal_mining": ["each is one too low"],
    "mixture": ["drops the normal density's factor 1 / sd"],
    "lda": ["changes with the present value of z["],
    "cavi_normal_gamma": ["puts in the mean of mu", "The entropy of q(mu) is missing."],
    "cavi_mixture": ["puts in the mean of weights"],
}


@pytest.mark.parametrize("name", SLIPS)
def test_an_example_and_its_slip(name, capsys):
    assert main(["check", str(EXAMPLES / f"{name}.py")]) == 0
    assert "DISAGREE" not in capsys.readouterr().out
    assert main(["check", str(EXAMPLES / f"{name}_slip.py")]) == 1
    printed = capsys.readouterr().out
    assert [words for words in SLIPS[name] if words not in printed] == []


def test_several_files_go_on_past_a_bad_one(tmp_path, capsys):
    (bad := tmp_path / "bad.py").write_text("model = 1 / 0")
    assert main(["check", str(bad), str(EXAMPLES / "hidden_slip.py")]) == 2
    printed = capsys.readouterr()
    assert "bad.py, line 1: ZeroDivisionError" in printed.err
    assert "the formula fails for prior_sd" in printed.out


def test_each_file_has_its_own_neighbours(tmp_path):
    for name, mean in {"first": 0, "second": 5}.items():
        (folder := tmp_path / name).mkdir()
        (folder / "numbers_of_mine.py").write_text(f"mean = {mean}")
        (folder / "answer.py").write_text(
            "import pymc as pm\nfrom numbers_of_mine import mean\nwith pm.Model() as model:\n"
            f"    pm.Normal('x', mean, 1 / 3)\nclaim = {{'x': pm.Normal.dist({mean}, 0.333)}}"
        )
    files = [str(path) for path in sorted(tmp_path.glob("*/answer.py"))]
    assert main(["check", *files, "--digits", "3"]) == 0
    assert main(["check", *files, "--no-sample"]) == 1


def test_a_report_never_writes_over_a_derivation(tmp_path, capsys):
    (first := tmp_path / "a.py").write_text("kept")
    assert main(["check", str(EXAMPLES / "lda.py"), "--report", str(first)]) == 2
    assert first.read_text() == "kept"


def test_a_hint_on_the_command_line(capsys):
    assert main(["check", str(EXAMPLES / "wrong_derivation.py"), "--hint"]) == 1
    printed = capsys.readouterr().out
    assert ("Rate and scale are swapped." in printed, "rate 9" in printed) == (True, False)


def test_derive_prints_and_typesets(tmp_path, capsys):
    page = tmp_path / "page.html"
    assert main(["derive", str(EXAMPLES / "right_derivation.py"), "--report", str(page)]) == 0
    printed = capsys.readouterr().out
    assert "var ~ InverseGamma(shape 6.5" in printed
    assert "mu ~ StudentT(df 13" in printed
    assert "<mn>6.5</mn>" in page.read_text()
    assert main(["derive", str(EXAMPLES / "pumps.py")]) == 0
    printed = capsys.readouterr().out
    assert ("is not conjugate" in printed, "alpha has no standard form" in printed) == (True, True)
