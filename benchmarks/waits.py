"""The waits that have no peer: the stages of a verdict, and whole commands."""

import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import header, process, row, show

import twinbayes as tb

EXAMPLE = Path(__file__).parent.parent / "examples" / "right_derivation.py"


def stages():
    from twinbayes.analytic import kalman, linear_regression
    from twinbayes.models import kalman as kalman_model
    from twinbayes.models import linear_regression as regression_model

    rng, names = np.random.default_rng(7), ("density", "compile", "sample", "compare")

    def regression(rows, columns):
        X = rng.normal(size=(rows, columns))
        y = X @ rng.normal(size=columns) + rng.normal(size=rows)
        return regression_model, linear_regression, {"X": X, "y": y, "noise_sd": 1, "prior_sd": 2}

    def timed(model, closed_form, inputs):
        result = tb.assert_agrees(model.build_model(**inputs), closed_form.posterior(**inputs))
        return (show(result.seconds[name]) for name in names)

    level = dict.fromkeys(["transition_matrix", "observation_matrix", "noise_cov"], 1.0)
    level |= {"process_cov": 0.5, "initial_mean": 0.0, "initial_cov": 9.0}
    walk = kalman_model, kalman, level | {"y": rng.normal(size=200).cumsum()}
    header("Work", "Density", "Compile", "Sample", "Compare")
    timed(*regression(500, 5))
    for work, case in {
        "Regression, 500 × 5, on new data in the same process": regression(500, 5),
        "The same, with 50,000 rows": regression(50_000, 5),
        "Regression, 200 weights": regression(2_000, 200),
        "Local level, 200 states": walk,
    }.items():
        row(work, *timed(*case))

    with TemporaryDirectory() as folder:
        seconds = min(process("-m", "twinbayes", "run", "--out", folder)[0] for _ in range(2))
        found = [
            r["seconds"] for r in json.loads(Path(folder, "results.json").read_text())["results"]
        ]
    pages, draws = ([each[key] for each in found] for key in ("page", "sample"))
    print(
        f"\n`twinbayes run`: {show(seconds)}. Drawing {show(sum(pages))} in all, median "
        f"{show(statistics.median(pages))}; sampling {show(sum(draws))}, median "
        f"{show(statistics.median(draws))}. Drawing is the shorter for "
        f"{np.less(pages, draws).sum()} of {len(found)} examples."
    )


def _tables(rows):
    """For each kind of fit: a table, and its options."""
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=list("abcdef"))
    group, noise, t = rng.integers(4, size=rows), rng.normal(size=rows), rng.uniform(0, 20, rows)
    names, target = np.array(list("pqrs"))[group], ["--target", "y"]
    return {
        "regression": (X.assign(kind=names, y=X.a - 2 * X.b + group + noise), target),
        "gp": (pd.DataFrame({"t": t, "y": np.sin(t) + 0.3 * noise}), target),
        "classifier": (X[["a", "b", "c"]].add(group, axis=0).assign(y=names), target),
        "gaussian": (X[["a", "b", "c", "d"]].cumsum(axis=1), []),
        "kalman": (pd.DataFrame({"t": range(rows), "y": noise.cumsum() + X.a}), target),
        "rate": (
            pd.DataFrame({"kind": names, "y": rng.poisson(1 + group)}),
            [*target, "--group", "kind"],
        ),
    }


def commands():
    def timed(label, *arguments, runs=2):
        seconds, megabytes, _ = min(process(*arguments) for _ in range(runs))
        row(label, show(seconds), f"{megabytes:,.0f}")

    header("Command", "Time", "Peak MB")
    for module in ("numpy", "pymc, nutpie"):
        timed(f'`python -c "import {module}"`', "-c", f"import {module}", runs=5)
    for words in (["--help"], ["list"]):
        timed(f"`twinbayes {words[0]}`", "-m", "twinbayes", *words, runs=5)
    with TemporaryDirectory() as folder:
        for words in (["--no-sample"], [], ["--report", f"{folder}/page.html"]):
            label = " ".join(["twinbayes check", EXAMPLE.name, *words[:1]])
            timed(f"`{label}`", "-m", "twinbayes", "check", EXAMPLE, *words)
        for topic in ("normal_mean", "kalman"):
            command = ["-m", "twinbayes", "new", topic, f"{folder}/{topic}"]
            timed(f"`twinbayes new {topic}`", *command, runs=1)

        print()
        header("`twinbayes fit`", "Rows", "`--exact-only --no-report`", "Both twins and the page")
        for kind in _tables(10):
            for rows in (200, 2_000 if kind == "kalman" else 100_000):  # NUTS takes 5,000 states
                table, options = _tables(rows)[kind]
                table.to_csv(file := f"{folder}/table.csv", index=False)
                command = ["-m", "twinbayes", "fit", kind, file, *options, "--out", f"{folder}/fit"]
                cells = [
                    show(min(process(*command, *more)[0] for _ in range(2)))
                    for more in (["--exact-only", "--no-report"], [])
                ]
                row(f"`{kind}`", f"{rows:,}", *cells)
