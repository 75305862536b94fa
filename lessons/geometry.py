"""One thin ridge of a posterior, crossed by three samplers."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from twinbayes.analytic.linear_regression import posterior
from twinbayes.checks.sampler.nuts import Settings
from twinbayes.models.linear_regression import build_model
from twinbayes.topics._pictures import outline
from twinbayes.topics.topic import Canvas, Inputs

from ._efficiency import effective_draws
from .lesson import Lesson

QUESTION = "Why is the same posterior easy for one sampler and hard for another?"
POINT = "On a thin ridge, gradients beat a random walk, and the right mass matrix beats both."

CHAINS, STEPS, SHOWN = 4, 25_000, 60
WALK = "Metropolis"
MASS_MATRICES: dict[str, Literal["diag", "low_rank"]] = {
    "NUTS, diagonal": "diag",
    "NUTS, low rank": "low_rank",
}


def collinear() -> Inputs:
    rng = np.random.default_rng(3)
    X = rng.normal(size=(100, 1)) + 0.02 * rng.normal(size=(100, 2))
    return {"X": X, "y": X @ [1.0, 2.0] + rng.normal(size=100), "noise_sd": 1.0, "prior_sd": 10.0}


def metropolis(
    log_density: Callable[[np.ndarray], float], x: np.ndarray, steps: int, seed: int
) -> np.ndarray:
    """A random walk. A warm-up, which is discarded, tunes its step to accept 3 moves in 10."""
    rng, step, warm_up = np.random.default_rng(seed), 1.0, steps // 5
    here, chain = log_density(x), []
    for k in range(warm_up + steps):
        proposal = x + step * rng.standard_normal(len(x))
        there = log_density(proposal)
        accept = np.log(rng.random()) < there - here
        if accept:
            x, here = proposal, there
        if k < warm_up:
            step *= np.exp((accept - 0.3) / np.sqrt(k + 1))
        chain.append(x)
    return np.array(chain[warm_up:])


def teach(lesson: Lesson) -> None:
    inputs = collinear()
    exact, model = posterior(**inputs)["weights"], build_model(**inputs)
    logp, nuts = model.compile_logp(), lesson.sampler(model)
    walks = [
        metropolis(lambda w: float(logp({"weights": w})), np.zeros(2), STEPS, lesson.seed())
        for _ in range(CHAINS)
    ]
    draws, work = {WALK: np.array(walks)}, {WALK: CHAINS * STEPS}
    for name, adaptation in MASS_MATRICES.items():
        trace = nuts.run(Settings(draws=2_000, chains=CHAINS, adaptation=adaptation), lesson.seed())
        draws[name] = trace["posterior"]["weights"].to_numpy()
        work[name] = int(trace["sample_stats"]["n_steps"].sum())
    ess = {name: effective_draws(each) for name, each in draws.items()}
    rate = {name: 1_000 * ess[name] / work[name] for name in draws}
    walk, diagonal, low_rank = rate.values()
    sds = exact.principal_axes().sds

    def draw_paths(canvas: Canvas) -> None:
        low, high = exact.interval(0.999)
        for name, chains in draws.items():
            canvas.panel("first weight", "second weight", name)
            canvas.limits(x=(low[0], high[0]), y=(low[1], high[1]))
            outline(canvas, exact.ellipse(0.95), "exact", "exact, 95%")
            first, second = chains[0, :SHOWN].T
            canvas.points(first, second, "rival" if name == WALK else "nuts", f"{SHOWN} draws")

    def draw_traces(canvas: Canvas) -> None:
        x, (low, high) = np.arange(300), exact.interval(0.95)
        for name, chains in draws.items():
            canvas.panel("draw", "first weight", name)
            canvas.limits(y=exact.mean[0] + exact.sd[0] * np.array([-4, 4.5]))
            canvas.band(x[[0, -1]], [low[0]] * 2, [high[0]] * 2, "exact", "exact, 95%")
            canvas.points(x, chains[0, x, 0], "rival" if name == WALK else "nuts")

    lesson.text(
        "A ridge",
        f"""
        Two predictors are nearly the same column, so the data fix the sum of their weights and say
        little about the difference. The weights have a posterior correlation of
        {exact.corr[0, 1]:.4f}: a ridge {sds.max() / sds.min():.0f} times as long as it is wide.
        The closed form takes no longer for that. Samplers do.

        *Random-walk Metropolis* proposes a step in a random direction. Its steps must be as short
        as the ridge is narrow, and they double back, so crossing takes about the *square* of that
        ratio. *NUTS* gives the point a momentum and follows the gradient. Its steps are as short,
        but they keep going one way, so crossing takes about the ratio itself.

        NUTS also learns a *mass matrix*, which rescales the space. A diagonal one can only stretch
        the axes, and this ridge lies between them. A low-rank one learns the ridge's direction
        too, and makes the posterior round.
        """,
    )
    lesson.figure(draw_paths, f"{SHOWN} successive draws of each sampler, after warm-up.")
    lesson.figure(draw_traces, "The first 300 draws of one weight. A good chain fills the band.")
    lesson.text(
        "Count the work",
        f"""
        A draw of NUTS takes many evaluations of the model, so the fair measure is effective draws
        for each evaluation. By that, diagonal NUTS is {diagonal / walk:.0f} times as efficient as
        the random walk, and the low-rank matrix gains a further factor of
        {low_rank / diagonal:.0f}. All three have the same target, and would reach it in the end.

        An ESS can be above the number of draws. On a round posterior NUTS tends to land on the far
        side of the mean, so successive errors cancel better than those of independent draws.
        """,
    )
    lesson.table(
        "What the draws are worth",
        ["", "draws", "evaluations", "ESS", "ESS per 1,000 evaluations"],
        [
            [
                name,
                f"{x[..., 0].size:,}",
                f"{work[name]:,}",
                f"{ess[name]:,.0f}",
                f"{rate[name]:,.1f}",
            ]
            for name, x in draws.items()
        ],
        "Warm-up is left out. An evaluation for NUTS includes the gradient. The random walk's "
        "steps are round; shaped like the ridge, they would gain as NUTS does. Its ESS is rough.",
    )
    lesson.code("The random walk, in full", metropolis)
    lesson.numbers.update(correlation=exact.corr[0, 1], ess=ess, evaluations=work)
    lesson.test("diagonal NUTS gets more from an evaluation than Metropolis", diagonal > walk)
    lesson.test("low rank gets over ten times as much as diagonal", low_rank > 10 * diagonal)
