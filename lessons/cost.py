"""Both twins of linear regression, timed as the rows and the columns grow."""

import time
import timeit
from dataclasses import asdict, dataclass

import numpy as np

from twinbayes.analytic.linear_regression import posterior
from twinbayes.checks.sampler.nuts import Settings
from twinbayes.models.linear_regression import build_model
from twinbayes.reports.rendering import duration
from twinbayes.topics.topic import Canvas, Inputs

from ._efficiency import effective_draws
from .lesson import Lesson

QUESTION = "How much time does a formula save, and how does that change with the problem's size?"
POINT = "Both twins must read the data. The sampler then pays again for every effective draw."

#: (rows, columns).
MORE_ROWS = [(1_000, 4), (10_000, 4), (100_000, 4), (1_000_000, 4)]
MORE_COLUMNS = [(1_000, 4), (1_000, 16), (1_000, 64), (1_000, 128)]


@dataclass(frozen=True)
class Timing:
    rows: int
    columns: int
    #: Seconds.
    closed_form: float
    build: float
    compile: float
    sample: float
    gradients: int
    ess: float
    #: The largest error in a sampled mean, in Monte Carlo standard errors of the worst entry.
    worst_error: float


def measure(lesson: Lesson, rows: int, columns: int) -> Timing:
    rng = np.random.default_rng(6)
    X = rng.normal(size=(rows, columns))
    y = X @ rng.normal(size=columns) + rng.normal(size=rows)
    inputs: Inputs = {"X": X, "y": y, "noise_sd": 1.0, "prior_sd": 2.0}
    closed_form = min(timeit.repeat(lambda: posterior(**inputs)["weights"].cov, number=1, repeat=3))
    start = time.perf_counter()
    nuts = lesson.sampler(build_model(**inputs))
    build = time.perf_counter() - start
    trace = nuts.run(Settings(), lesson.seed())
    draws, exact = trace["posterior"]["weights"].to_numpy(), posterior(**inputs)["weights"]
    ess = effective_draws(draws)
    return Timing(
        rows,
        columns,
        closed_form,
        build,
        **nuts.seconds,
        gradients=int(trace["sample_stats"]["n_steps"].sum()),
        ess=ess,
        worst_error=np.max(np.abs(draws.mean(axis=(0, 1)) - exact.mean) / exact.sd) * np.sqrt(ess),
    )


def teach(lesson: Lesson) -> None:
    timings = {size: measure(lesson, *size) for size in dict.fromkeys(MORE_ROWS + MORE_COLUMNS)}
    ratios = [(each.build + each.sample) / each.closed_form for each in timings.values()]

    def draw(canvas: Canvas) -> None:
        for axis, sizes, title in [
            ("rows", MORE_ROWS, f"{MORE_ROWS[0][1]} columns"),
            ("columns", MORE_COLUMNS, f"{MORE_COLUMNS[0][0]:,} rows"),
        ]:
            runs = [timings[size] for size in sizes]
            x = [getattr(run, axis) for run in runs]
            exact, sampled = [r.closed_form for r in runs], [r.build + r.sample for r in runs]
            canvas.panel(axis, "seconds", title)
            canvas.limits(log="xy")
            canvas.line(x, sampled, "nuts", "NUTS: build and sample")
            canvas.points(x, sampled, "nuts")
            canvas.line(x, exact, "exact", "closed form")
            canvas.points(x, exact, "exact")

    lesson.text(
        "What to expect",
        r"""
        Take a regression with $n$ rows and $d$ columns. The closed form factors the data once and
        solves a small system, in a time that grows as
            n d^2 + d^3

        NUTS evaluates the gradient tens of thousands of times, and each would cost $n d$ if it
        read every row. The sampler that is timed here first replaces them by $2 (d + 1)$ weighted
        rows with the same likelihood, so that $G$ gradients cost
            n d^2 + G d^2

        That reduction is a gift of the Gaussian likelihood. A model with no such summary, like
        the Student-t regression, pays $G n d$.
        """,
    )
    lesson.figure(draw, "Measured on the machine that wrote this page. Both axes are logarithmic.")
    lesson.table(
        "Measured times",
        ["rows × columns", "closed form", "build", "compile", "sample", "gradients", "ESS"],
        [
            [
                f"{t.rows:,} × {t.columns}",
                *map(duration, [t.closed_form, t.build, t.compile, t.sample]),
                f"{t.gradients:,}",
                f"{t.ess:,.0f}",
            ]
            for t in timings.values()
        ],
        "The closed form is the best of three. NUTS is one run of 4 chains of 1,000 draws; its "
        "time includes warm-up, and its gradients do not. Compiled code is cached on disk, so "
        "compiling is slower the first time. ESS is that of the worst weight. It can pass the "
        "4,000 draws, because successive draws of NUTS tend to fall on opposite sides of the mean.",
    )
    lesson.text(
        "What it means",
        f"""
        Leaving compilation aside, NUTS took from {min(ratios):,.0f} to {max(ratios):,.0f} times as
        long. The gap narrows as the rows grow, because reading them comes to dominate both twins.

        The two answers are not of equal quality either. The formula is right to rounding, while a
        few thousand effective draws give each mean to a few hundredths of a posterior standard
        deviation. Use a formula where one exists, above all inside a loop. Sample where none does.
        """,
    )
    lesson.numbers["timings"] = [asdict(each) for each in timings.values()]
    # Seconds depend on what else the machine is doing, so the tests count work.
    few, many = (timings[size].gradients for size in (MORE_ROWS[0], MORE_ROWS[-1]))
    lesson.test("a thousand times the rows takes under twice the gradients", many < 2 * few)
    same = all(each.worst_error < 5 for each in timings.values())
    lesson.test("the twins' means are within 5 MCSEs of each other at every size", same)
