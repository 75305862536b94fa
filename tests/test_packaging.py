import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_beside_a_users_own_models_file(tmp_path):
    source, site, home = tmp_path / "source", tmp_path / "site", tmp_path / "home"
    leftovers = shutil.ignore_patterns(".*", "build", "*.egg-info", "twinbayes-report")
    shutil.copytree(ROOT, source, ignore=leftovers)
    python = [sys.executable, "-m"]
    subprocess.run([*python, "build", "--wheel", "--no-isolation", source], check=True)
    (wheel,) = (source / "dist").glob("*.whl")
    shutil.unpack_archive(wheel, site, "zip")
    assert [path.name for path in site.iterdir() if "dist-info" not in path.name] == ["twinbayes"]

    home.mkdir()
    for name in ("models", "analytic", "reports", "topics", "checks", "app"):
        (home / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    there = {"cwd": home, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = [sys.executable, "-c", "import twinbayes; print(twinbayes.__file__)"]
    assert str(site) in subprocess.check_output(where, text=True, **there)
    subprocess.run([*python, "twinbayes", "run", "autoregression"], check=True, **there)
    results = json.loads((home / "twinbayes-report" / "results.json").read_text())["results"]
    assert [result["verdict"] for result in results] == ["agree"]
