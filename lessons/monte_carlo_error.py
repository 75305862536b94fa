"""Many independent chains on one regression, each measured against the known posterior."""

from dataclasses import dataclass

import numpy as np

from twinbayes.analytic import Gaussian, linear_regression
from twinbayes.checks.sampler.nuts import Settings
from twinbayes.models.linear_regression import build_model
from twinbayes.reports import canvas as drawing
from twinbayes.reports.images import Image
from twinbayes.topics._pictures import outline
from twinbayes.topics.topic import Canvas, Explorer, Inputs, Slider

from ._efficiency import effective_draws
from .lesson import Lesson, example

QUESTION = "If I run the sampler for longer, do I learn more about the world?"
POINT = "More draws shrink the Monte Carlo error as 1/√ESS, and leave the posterior's width alone."

CHAINS = 48
LENGTHS = [32 * 2**k for k in range(8)]


@dataclass(frozen=True)
class Stage:
    """The slope after some draws: typical values for one chain."""

    ess: float
    sd: float
    mcse: float
    error: float

    @classmethod
    def of(cls, slopes: np.ndarray, exact_mean: float) -> Stage:
        ess = effective_draws(slopes) / len(slopes)
        sd = np.sqrt(slopes.var(axis=1, ddof=1).mean())
        error = np.sqrt(np.mean((slopes.mean(axis=1) - exact_mean) ** 2))
        return cls(ess, sd, sd / np.sqrt(ess), error)


def teach(lesson: Lesson) -> None:
    inputs: Inputs = example("linear_regression", "line") | {"X_new": None}
    exact = linear_regression.posterior(**inputs)["weights"]
    settings = Settings(draws=LENGTHS[-1], tune=400, chains=CHAINS)
    trace = lesson.sampler(build_model(**inputs)).run(settings, lesson.seed())
    weights = trace["posterior"]["weights"].to_numpy()
    mean, sd = exact.mean[1], exact.sd[1]
    stages = {n: Stage.of(weights[:, :n, 1], mean) for n in LENGTHS}
    ess, errors = np.array([(each.ess, each.error) for each in stages.values()]).T
    power = np.polyfit(np.log(ess), np.log(errors), 1)[0]

    def draw_errors(canvas: Canvas) -> None:
        canvas.panel("effective draws (ESS)", "in units of the slope", "Error and uncertainty")
        canvas.limits(log="xy")
        canvas.line(ess, [sd] * len(ess), "context", "posterior sd")
        canvas.line(ess, sd / np.sqrt(ess), "exact", "exact sd / √ESS")
        canvas.points(ess, errors, "nuts", "NUTS's actual error")

    def frame(canvas: Canvas, n: int) -> str:
        chain, stage = weights[0, :n], stages[n]
        _draw_chain(canvas, exact, chain)
        draw_errors(canvas)
        canvas.points([stage.ess], [stage.error], "data", "here", group=2)
        return (
            f"{n:,} draws are worth about {stage.ess:,.0f} independent ones. This chain's mean "
            f"slope is off by {abs(chain[:, 1].mean() - mean):.4f}, where {stage.error:.4f} is "
            f"typical; one chain's luck can go either way. "
            f"Its sd is {chain[:, 1].std(ddof=1):.3f}; the exact one is {sd:.3f}."
        )

    lesson.text(
        "Two kinds of not knowing",
        rf"""
        Fit a line to ten noisy points. The closed form says that the slope is {mean:.3f}, give or
        take a *posterior standard deviation* of {sd:.3f}. That is what ten points leave unknown,
        and only more data can reduce it.

        A sampler adds a second, avoidable error: the average of its draws is not quite the
        posterior mean. Successive draws are alike, so $N$ of them are usually worth fewer
        independent ones: the *effective sample size*. With $\rho_k$ the correlation of draws $k$
        steps apart, the *Monte Carlo standard error* of the average is
        """
        r"""    \text{MCSE} = \frac{\text{posterior sd}}{\sqrt{\text{ESS}}}
            \text{ESS} = \frac{N}{1 + 2 (\rho_1 + \rho_2 + \cdots)}
        """,
    )
    lesson.text(
        "Watch it settle",
        f"""
        The MCSE is usually taken on trust. Here the truth is known, so {CHAINS} independent NUTS
        chains were run, and each one's actual error was measured.
        """,
    )
    caption = (
        "The first chain's histogram and ellipse settle on the exact ones. The error, a root mean "
        "square over all the chains, falls as 1/√ESS. The posterior sd stays where it is."
    )
    lesson.explore(Explorer([Slider("Draws", LENGTHS, LENGTHS[1])], frame, caption))
    lesson.cover = Image.of(drawing.panels(draw_errors), "The error falls as 1/√ESS.")
    lesson.table(
        "The slope, as one chain grows",
        ["draws", "ESS", "sampled sd", "MCSE", "actual error"],
        [
            [f"{n:,}", f"{s.ess:,.0f}", f"{s.sd:.4f}", f"{s.mcse:.4f}", f"{s.error:.4f}"]
            for n, s in stages.items()
        ],
        f"Averages over {CHAINS} chains. The exact sd is {sd:.4f}.",
    )
    lesson.text(
        "",
        f"""
        You may have seen the first chain's error *grow* as you added draws. It is a single random
        number, and can be small by luck. Only the typical error, over many chains, must fall.

        The error fell as ESS to the power {power:.2f}, against a theoretical −0.5: one more
        decimal place costs a hundred times the draws. Report the posterior sd as your
        uncertainty, and use the MCSE to decide how many digits to print.
        """,
    )
    ratios = np.array([each.error / each.mcse for each in stages.values()])
    sds = np.array([each.sd for each in stages.values()])
    lesson.numbers.update(power=power, error_over_mcse=ratios, sampled_sd=sds, exact_sd=sd)
    # Each error is a root mean square of 48, so it is itself uncertain by a tenth.
    lesson.test(
        "the error falls as a power of ESS between −0.65 and −0.35", abs(power + 0.5) < 0.15
    )
    close = (np.abs(np.log(ratios)) < np.log(2)).all()
    lesson.test("the MCSE is within a factor of 2 of the actual error at every length", close)
    lesson.test("the sampled sd stays within 20% of the exact one", (abs(sds / sd - 1) < 0.2).all())


def _draw_chain(canvas: Canvas, exact: Gaussian, chain: np.ndarray) -> None:
    low, high = exact.interval(0.9999)
    slope, x = exact.entries([1]), np.linspace(low[1], high[1], 121)
    density = np.exp(slope.logpdf(x[:, None]))
    canvas.panel("slope", "density", "One weight")
    canvas.limits(x=(low[1], high[1]), y=(0, 1.7 * density.max()))
    canvas.histogram(chain[:, 1], "nuts", "NUTS")
    canvas.line(x, density, "exact", "exact")
    canvas.panel("intercept", "slope", "Both weights")
    canvas.limits(x=(low[0], high[0]), y=(low[1], high[1]))
    canvas.points(chain[:512, 0], chain[:512, 1], "nuts", "draws (up to 512)")
    outline(canvas, exact.ellipse(0.95), "exact", "exact, 95%")
    outline(canvas, Gaussian.fit(chain).ellipse(0.95), "nuts", "NUTS, 95%")
