"""`twinbayes check`, on the shipped examples and on files that go wrong."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from twinbayes.cli import exit_code, main

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = (
    "import pymc as pm\nfrom scipy import stats\nwith pm.Model() as model:\n    pm.Normal('mu')\n"
)


@pytest.mark.parametrize(
    ("name", "options", "code", "words"),
    [
        ("right_derivation", [], 0, "and the draws follow it"),
        ("right_derivation", ["--no-sample"], 0, "exact to rounding"),
        ("wrong_derivation", ["--no-sample"], 1, "Rate and scale are swapped"),
        ("broken_sampler", [], 1, "the sampler's draws disagree"),
        ("gibbs_conditionals", [], 1, "off by a half"),
    ],
)
def test_examples(name, options, code, words, capsys, tmp_path):
    file = Path(shutil.copy(EXAMPLES / f"{name}.py", tmp_path))
    assert main(["check", str(file), *options, "--report"]) == code
    assert words in capsys.readouterr().out
    page = file.with_suffix(".html").read_text(encoding="utf-8")
    assert words in page.replace("&#39;", "'")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MODEL, "must define `model`"),
        (MODEL + "claim = {'m': stats.norm()}", "Did you mean 'mu'"),
        (MODEL + "claim = {'mu': stats.norm([0, 0])}", "one mean (or other parameter) for each"),
        (MODEL + "claim = 1 / 0", "line 5: ZeroDivisionError"),
        (MODEL + "raise SystemExit(0)", "line 5: SystemExit"),
        (MODEL + "claim = {", "SyntaxError"),
        (MODEL + "    pm.Normal('x')\nclaim = {'x': lambda mu: mu.oops}", "line 6: AttributeError"),
    ],
)
def test_a_bad_file_is_bad_input(text, words, capsys, tmp_path):
    (tmp_path / "mine.py").write_text(text)
    assert main(["check", str(tmp_path / "mine.py"), "--no-sample"]) == 2
    assert words in capsys.readouterr().err


GIBBS = (
    MODEL
    + """    pm.Normal('x', model['mu'])
import numpy as np
conditionals = {'mu': lambda x: stats.norm(x / 2, 0.5**0.5), 'x': lambda mu: stats.norm(mu)}
mu, noise = np.random.default_rng(0).normal(size=(2, 4, 2_000))
"""
)
JOINT = "claim = {'mu': stats.norm(), 'x': conditionals['x']}\n"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("draws = {'mu': mu, 'x': mu + noise}", "agree"),
        ("draws = 1000", "agree"),
        ("draws = {'mu': mu, 'x': 2**0.5 * noise}", "disagree"),
        ("log_evidence = 12345", "inconclusive"),
        (JOINT + "draws = {'mu': mu + 1, 'x': mu + 1 + noise}", "disagree"),
        (JOINT + "draws = {'mu': mu[:, :20], 'x': (mu + noise)[:, :20]}", "inconclusive"),
        (
            JOINT + "draws = {'mu': mu[:, :20], 'x': (mu + noise)[:, :20]}\n"
            "conditionals['mu'] = lambda x: stats.norm(x)",
            "disagree",
        ),
    ],
)
def test_all_that_a_file_hands_in_is_checked(text, verdict, tmp_path):
    (tmp_path / "mine.py").write_text(GIBBS + text)
    code = main(["check", str(tmp_path / "mine.py"), "--no-sample", "--report"])
    assert code == exit_code([verdict])
    page = (tmp_path / "mine.html").read_text(encoding="utf-8")
    assert re.search(r'class="[^"]*\b(agree|disagree|inconclusive)\b', page)[1] == verdict


def test_a_page_that_is_not_ours_is_kept(tmp_path):
    (tmp_path / "mine.py").write_text(MODEL + "claim = {'mu': stats.norm()}")
    (tmp_path / "mine.html").write_text("my notes")
    assert main(["check", str(tmp_path / "mine.py"), "--no-sample", "--report"]) == 2
    assert (tmp_path / "mine.html").read_text() == "my notes"


def test_help_and_list_import_nothing_heavy():
    code = (
        "import sys; from twinbayes.cli import main; main(['list']); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("False\n")
