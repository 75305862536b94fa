"""Eight schools, centred and not, against the exact law of tau."""

from typing import Any

import numpy as np

from twinbayes.analytic.hierarchical_normal import posterior
from twinbayes.checks.draws import traces
from twinbayes.checks.sampler.nuts import Settings
from twinbayes.models.hierarchical_normal import build_model
from twinbayes.topics import datasets
from twinbayes.topics.topic import Canvas

from .lesson import Lesson, example

QUESTION = "Can NUTS run to the end, look plausible, and miss part of the posterior?"
POINT = "At stock settings the centred model misses small τ, and the non-centred one finds it."

#: What `pm.sample` does with nutpie on four cores.
STOCK: dict[str, Any] = {"draws": 1_000, "tune": 400, "chains": 4, "target_accept": 0.8}
NECK = 0.5
#: A centred run now and then sticks in the neck instead, so one run would prove little.
REPEATS = 9


def teach(lesson: Lesson) -> None:
    inputs = example("hierarchical_normal", "unknown")
    exact = posterior(**inputs)
    mass = float(exact["tau"].cdf(NECK))
    models = {
        "centred": build_model(**inputs, centred=True),
        "non-centred": build_model(**inputs, centred=False),
    }
    taus, divergences, gaps = {}, {}, {}
    for name, model in models.items():
        nuts = lesson.sampler(model, ["theta"])
        runs = [nuts.run(Settings(**STOCK), lesson.seed()) for _ in range(REPEATS)]
        taus[name] = np.array([traces.values(run, "tau").ravel() for run in runs])
        divergences[name] = [traces.count_divergences(run) for run in runs]
        gaps[name] = traces.values(runs[0], "theta")[..., 0] - traces.values(runs[0], "mu")
    shares = {name: (tau < NECK).mean(axis=1) for name, tau in taus.items()}
    typical = {name: float(np.median(each)) for name, each in shares.items()}

    def draw_funnel(canvas: Canvas) -> None:
        for name in models:
            canvas.panel("school A's effect − μ", "τ", name.capitalize())
            canvas.limits(x=(-25, 25), y=(0.01, 40), log="y")
            canvas.points(gaps[name].ravel()[::3], taus[name][0, ::3], "nuts", "NUTS")
            canvas.line([-25, 25], [NECK] * 2, "exact", f"exactly {mass:.1%} is below")

    def draw_shares(canvas: Canvas) -> None:
        grid = np.geomspace(0.05, 4, 80)
        for name in models:
            canvas.panel("τ", "share of the posterior below τ", name.capitalize())
            canvas.limits(y=(0, 0.7), log="x")
            canvas.line(grid, exact["tau"].cdf(grid), "exact", "exact")
            for k, tau in enumerate(taus[name]):
                below = (tau[:, None] < grid).mean(axis=0)
                canvas.line(grid, below, "nuts", "" if k else f"{REPEATS} NUTS runs")

    lesson.text(
        "One model, written two ways",
        r"""
        Eight schools each measured the effect of coaching, with noise. Their true effects
        $\theta_j$ scatter about $\mu$ with an unknown spread $\tau$. The *centred* form samples
        the effects themselves:
            \theta_j \sim \N(\mu, \tau^2)

        When $\tau$ is small, all eight are squeezed against $\mu$. The posterior is a funnel, and
        a step that suits its mouth overshoots its neck. The *non-centred* form is the same model,
        but it samples variables whose prior width does not depend on $\tau$:
            z_j \sim \N(0, 1), \quad \theta_j = \mu + \tau z_j
        """,
    )
    lesson.figure(draw_funnel, "Every third draw of the first run of each form. Look at the neck.")
    lesson.text(
        "How much is missing",
        f"""
        One numerical integral gives the exact law of τ, and {mass:.1%} of it lies below {NECK}.
        Each form was run {REPEATS} times at stock settings. The median centred run put
        {typical["centred"]:.1%} of its draws there, and the median non-centred run
        {typical["non-centred"]:.1%}. A centred chain that does enter the neck tends to stick,
        repeating one value; that shows as a jump in its curve.
        """,
    )
    lesson.figure(draw_shares, "The distribution function of τ: exact, and from each run.")
    lesson.table(
        f"Draws with τ below {NECK}",
        ["run", "centred", "divergences", "non-centred", "divergences"],
        [
            [str(k + 1)]
            + [c for n in models for c in (f"{shares[n][k]:.1%}", f"{divergences[n][k]}")]
            for k in range(REPEATS)
        ],
        f"The exact share is {mass:.1%}. A run is 4 chains of 1,000 draws, at a target acceptance "
        f"of 0.8. Data: {datasets.CREDITS['schools']}",
    )
    lesson.text(
        "",
        f"""
        Why may the good form diverge too? Its runs had {sum(divergences["non-centred"]):,}
        divergences in all, against {sum(divergences["centred"]):,}. It has a neck of its own at
        very *large* τ, where the data pin each effect and so squeeze its $z$. A trajectory strays
        there now and then, but little of the posterior does, so the shares above are still right.
        """,
    )
    lesson.text(
        "What the check says",
        """
        The density check needs no draws, and shows that the formula is right for both forms. So
        any fault is the sampler's. Without an exact answer, your warning would be the
        *divergences*: never ignore them. For the non-centred form, the check is free to take
        smaller steps until they stop.
        """,
    )
    stock = lesson.verify(models["centred"], exact, **STOCK, adaptation="diag")
    lesson.verdict("Centred, at stock settings", stock, fault="sampler")
    lesson.verdict("Non-centred", lesson.verify(models["non-centred"], exact))
    lesson.numbers.update(exact_share=mass, shares=shares, divergences=divergences)
    missed, found = typical["centred"] < mass / 2, abs(typical["non-centred"] / mass - 1) < 0.2
    lesson.test(f"the median centred run finds under half of the mass below {NECK}", missed)
    lesson.test("the median non-centred run finds that mass to within a fifth", found)
