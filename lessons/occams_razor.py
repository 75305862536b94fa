"""Polynomials of rising degree, by evidence and by leave-one-out; and Lindley's paradox."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import stats

from twinbayes.analytic import linear_regression, normal_mean
from twinbayes.models.linear_regression import build_model
from twinbayes.reports.comparison import compare
from twinbayes.topics._pictures import exact_band
from twinbayes.topics.topic import Canvas, Inputs

from .lesson import Lesson

QUESTION = "A larger model always fits better. So what stops me from choosing it?"
POINT = (
    "The evidence charges for every prediction that did not come true, a vague prior's included."
)

TRUTH, NOISE_SD, PRIOR_SD, VAGUE = [0.5, -0.8, 0.9, 1.1], 0.3, 1.5, 1e6
DEGREES = range(10)
READINGS, Z = 100, 2.5


def polynomial(degree: int, prior_sd: float = PRIOR_SD) -> Inputs:
    x = np.linspace(-1, 1, 30)
    y = legvander(x, 3) @ TRUTH + np.random.default_rng(1).normal(0, NOISE_SD, len(x))
    return {"X": legvander(x, degree), "y": y, "noise_sd": NOISE_SD, "prior_sd": prior_sd}


def scores(prior_sd: float) -> dict[str, np.ndarray]:
    """For each degree: the best fit's log likelihood, the log evidence, and leave-one-out."""
    posteriors, best, left_out = {}, [], []
    for degree in DEGREES:
        inputs = polynomial(degree, prior_sd)
        X, y = inputs["X"], inputs["y"]
        posteriors[degree] = exact = linear_regression.posterior(**inputs)
        best.append(stats.norm.logpdf(y, X @ np.linalg.lstsq(X, y)[0], NOISE_SD).sum())
        left_out.append(exact.leave_one_out(X=X, y=y, noise_sd=NOISE_SD).logpdf(y))
    table = compare(posteriors).sort_index()
    found = {"best_fit": best, "leave_one_out": left_out, **table}
    return {name: np.array(column) for name, column in found.items()}


def chance_of_no_effect(prior_sd: float) -> float:
    """Readings of unit sd whose mean is Z standard errors from zero. "None" has a mean of zero."""
    y = stats.norm.ppf((np.arange(READINGS) + 0.5) / READINGS) + Z / np.sqrt(READINGS)
    ones = np.ones((READINGS, 1))
    models = {
        "none": linear_regression.posterior(X=ones, y=y, noise_sd=1.0, prior_sd=0.0),
        "some": normal_mean.posterior(y=y, noise_sd=1.0, prior_mean=0.0, prior_sd=prior_sd),
    }
    return float(compare(models).probability["none"])


def teach(lesson: Lesson) -> None:
    found, vague, true = scores(PRIOR_SD), scores(VAGUE), len(TRUTH) - 1
    chosen = {name: int(column.argmax()) for name, column in found.items()}
    inputs = polynomial(chosen["log_evidence"])
    check = lesson.verify(build_model(**inputs), linear_regression.posterior(**inputs))
    widths = np.geomspace(0.01, 1000, 51)
    none, p_value = np.array([*map(chance_of_no_effect, widths)]), 2 * stats.norm.sf(Z)
    charge = (vague["log_evidence"] - found["log_evidence"])[[true, true + 1]]

    def draw_degrees(canvas: Canvas) -> None:
        grid = np.linspace(-1.1, 1.1, 120)
        for degree in (1, true, DEGREES[-1]):
            exact = linear_regression.posterior(**polynomial(degree))
            canvas.panel("x", "y", f"Degree {degree}")
            canvas.limits(y=(-2, 4))
            exact_band(canvas, grid, exact.predict(legvander(grid, degree)).latent)
            canvas.points(inputs["X"][:, 1], inputs["y"], "data", "data")

    def draw_scores(canvas: Canvas) -> None:
        canvas.panel("degree", "log probability of the data")
        canvas.limits(y=(found["log_evidence"][-1] - 15, found["best_fit"][-1] + 3))
        canvas.line(DEGREES, found["best_fit"], "context", "the best fit")
        canvas.line(DEGREES, found["leave_one_out"], "rival", "leave-one-out")
        canvas.line(DEGREES, found["log_evidence"], "exact", "evidence")

    def draw_paradox(canvas: Canvas) -> None:
        canvas.panel("the effect's prior sd", "probability")
        canvas.limits(y=(0, 1), log="x")
        canvas.line(widths, none, "exact", "of no effect, given the data")
        canvas.line(widths, np.full(len(widths), p_value), "rival", "the p-value")

    lesson.text(
        "Ten polynomials",
        rf"""
        Thirty points follow a cubic, with noise of sd {NOISE_SD}. We fit every degree from 0 to
        {DEGREES[-1]}, with a prior sd of {PRIOR_SD} on the weight of each Legendre polynomial. The
        best fit improves with every degree, since each model contains the one before. The evidence
        asks something else: how likely were these data before the model saw them?
            p(y) = \int p(y \mid w) \, p(w) \, dw

        A flexible model could have produced many data sets, so it gives each of them less
        probability. That is Occam's razor, and nothing had to be added to get it.
        """,
    )
    lesson.figure(draw_degrees, "Too stiff, right, and too free. Bands hold 95%.")
    lesson.text(
        "Two ways to choose",
        f"""
        `tb.compare` gives degree {chosen["log_evidence"]} a probability of
        {found["probability"].max():.2f}. Leave-one-out (LOO) scores each point by a fit to the
        other 29, and is highest at degree {chosen["leave_one_out"]}. It falls more slowly after
        that: 29 points have already tamed the spare weights, while the evidence pays for them from
        the first point on. Both are exact here, and neither needs a draw.
        """,
    )
    lesson.figure(draw_scores, "The best fit only rises. The evidence and LOO turn down.")
    columns = ["best_fit", "leave_one_out", "log_evidence"]
    lesson.table(
        "Each degree's scores",
        ["degree", "best fit", "LOO", "log evidence", "probability"],
        [
            [
                str(k),
                *(f"{found[name][k]:.1f}" for name in columns),
                f"{found['probability'][k]:.3f}",
            ]
            for k in DEGREES
        ],
        "The three scores are natural logarithms. Every degree has the same prior probability.",
    )
    lesson.verdict("The chosen degree, and its evidence", check)
    lesson.text(
        "Lindley's paradox",
        f"""
        Widen the prior sd to {VAGUE:,.0f}, as if to say nothing. The cubic's LOO moves by only
        {abs(vague["leave_one_out"][true] - found["leave_one_out"][true]):.1g}, but its log evidence
        falls by {-charge[0]:.0f}, and each further weight costs {charge[0] - charge[1]:.0f} more
        than it did. A vague prior is a prediction that the weights are huge, and they were not.

        The simplest case is one mean. {READINGS} readings of sd 1 have a mean that is {Z} standard
        errors from zero, so a test rejects “no effect” with p = {p_value:.3f}. Yet from even odds,
        the probability of no effect is never below {none.min():.2f}, whatever the effect's prior
        sd. At an sd of {widths[-1]:,.0f} it is {none[-1]:.3f}, on the very same data.
        """,
    )
    lesson.code("No effect, against some effect", chance_of_no_effect)
    lesson.figure(draw_paradox, "The data favour an effect only if its prior has about its size.")
    lesson.text(
        "Which to use",
        """
        Use the evidence when you would defend each prior as a prediction. A flat prior has no
        evidence at all, so `tb.compare` refuses it. When the priors are only there to be harmless,
        or the aim is to predict, use LOO.
        """,
    )
    lesson.numbers.update(
        degrees={name: column.tolist() for name, column in found.items()},
        lindley={"prior_sd": widths.tolist(), "no_effect": none.tolist(), "p_value": p_value},
    )
    lesson.test("the best fit improves with every degree", (np.diff(found["best_fit"]) > 0).all())
    lesson.test("the evidence is highest at the true degree", chosen["log_evidence"] == true)
    fall = {name: found[name][true] - found[name][-1] for name in columns[1:]}
    lesson.test("LOO falls, but by less", 0 < fall["leave_one_out"] < fall["log_evidence"])
    lesson.test("a vague rival makes no effect near certain", p_value < 0.05 < 0.99 < none[-1])
