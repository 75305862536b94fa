"""A line with outliers: the Gaussian closed form, and a Student-t model that has none."""

import numpy as np
import pymc as pm
from scipy import stats

from twinbayes.analytic.linear_regression import posterior
from twinbayes.checks.draws import traces
from twinbayes.models.linear_regression import build_model
from twinbayes.topics._pictures import exact_band, sampled_band
from twinbayes.topics.topic import Canvas, Inputs

from ._efficiency import effective_draws
from .lesson import Lesson

QUESTION = "If a formula is exact and instant, why would I ever sample?"
POINT = (
    "With outliers the closed form exactly answers the wrong question. MCMC answers the right one."
)

INTERCEPT, SLOPE, DF = 1.0, 0.5, 3
OUTLIERS = [25, 27, 28]


def with_outliers() -> Inputs:
    x = np.linspace(0, 10, 30)
    y = INTERCEPT + SLOPE * x + np.random.default_rng(5).normal(0, 0.5, len(x))
    y[OUTLIERS] -= [6, 7, 8]
    return {"X": np.vander(x, 2, increasing=True), "y": y, "noise_sd": 0.5, "prior_sd": 5.0}


def robust_model(X: np.ndarray, y: np.ndarray, noise_sd: float, prior_sd: float) -> pm.Model:
    with pm.Model() as model:
        weights = pm.Normal("weights", 0, prior_sd, shape=2)
        pm.StudentT("y", nu=DF, mu=X @ weights, sigma=noise_sd, observed=y)
    return model


def slope_on_a_grid(
    X: np.ndarray, y: np.ndarray, noise_sd: float, prior_sd: float
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and their posterior probabilities under the Student-t model, by brute force."""
    intercepts, slopes = np.linspace(-1, 4, 126), np.linspace(-0.2, 1, 241)
    w = np.stack(np.meshgrid(intercepts, slopes), axis=-1)
    log_joint = stats.t.logpdf(y, DF, w @ X.T, noise_sd).sum(axis=-1)
    log_joint += stats.norm.logpdf(w, 0, prior_sd).sum(axis=-1)
    mass = np.exp(log_joint - log_joint.max()).sum(axis=1)
    return slopes, mass / mass.sum()


def teach(lesson: Lesson) -> None:
    inputs = with_outliers()
    X, y, exact = inputs["X"], inputs["y"], posterior(**inputs)
    gaussian = lesson.verify(build_model(**inputs), exact)
    robust = lesson.verify(robust_model(**inputs), {"weights": exact["weights"]})
    weights = traces.values(robust.require_trace(), "weights")
    sampled, closed = weights[..., 1], exact["weights"].entries([1])
    slopes, mass = slope_on_a_grid(**inputs)
    means = {"closed_form": closed.mean[0], "nuts": sampled.mean(), "grid": mass @ slopes}
    sds = {"closed_form": closed.sd[0], "nuts": sampled.std()}
    misses = {name: abs(means[name] - SLOPE) / sd for name, sd in sds.items()}
    mcse = sds["nuts"] / np.sqrt(effective_draws(sampled))

    def draw(canvas: Canvas) -> None:
        x, line = X[:, 1], exact.predict(X).latent
        canvas.panel("x", "y", "Two models, two lines")
        exact_band(canvas, x, line, "Gaussian, exact")
        sampled_band(canvas, x, weights.reshape(-1, 2) @ X.T, "Student t, NUTS")
        canvas.points(x, y, "data", "data")
        canvas.panel("slope", "density", "The slope")
        density = np.exp(closed.logpdf(slopes[:, None]))
        canvas.limits(x=(0, 0.7), y=(0, 1.55 * density.max()))
        canvas.line(slopes, density, "exact", "Gaussian, exact")
        canvas.histogram(sampled, "nuts", "Student t, NUTS")
        canvas.line(slopes, mass / (slopes[1] - slopes[0]), "data", "Student t, on a grid")

    lesson.text(
        "Three bad readings",
        f"""
        Thirty points follow a line of slope {SLOPE}, but three were recorded far too low. Gaussian
        noise cannot explain them, so the line bends towards them. The closed form gives a slope of
        {means["closed_form"]:.3f} ± {sds["closed_form"]:.3f}, which is
        {misses["closed_form"]:.0f} standard deviations from the truth.

        Nothing is wrong with the algebra, and NUTS on the same model agrees with it. “Agree” says
        that a formula is a model's posterior, not that the model suits the data.
        """,
    )
    lesson.verdict("The Gaussian formula, against the Gaussian model", gaussian)
    lesson.text(
        "Heavier tails",
        r"""
        Student-t noise expects an occasional wild value. A residual $r$, in units of the noise's
        scale, then costs only a logarithm, where the Gaussian charges its square. With $\nu$
        degrees of freedom and up to constants,
            \text{Gaussian:} \quad \log p = -\half r^2
            \text{Student t:} \quad \log p = -\tfrac{\nu + 1}{2} \log(1 + r^2 / \nu)

        A sum of such terms is not quadratic in the weights. There is no square to complete, and
        no fixed set of statistics that sums up the data: conjugacy has ended. For the sampler,
        one line changes.
        """,
    )
    lesson.code(f"The robust model, with {DF} degrees of freedom", robust_model)
    lesson.figure(draw, "Bands hold 95%. The outliers drag the Gaussian line, and not the other.")
    lesson.verdict("The Gaussian formula, against the Student-t model", robust, fault="claim")
    lesson.text(
        "Can the draws be trusted?",
        f"""
        NUTS gives a slope of {means["nuts"]:.3f} ± {sds["nuts"]:.3f}. With only two unknowns, the
        posterior can also be summed over a grid, which gives a mean of {means["grid"]:.4f} against
        NUTS's {means["nuts"]:.4f} (MCSE {mcse:.4f}). With twenty unknowns no grid would fit in a
        computer, and NUTS would go on as before. That is the use of the exact twins: they earn
        the sampler your trust where it can be checked, before you need it where it cannot.
        """,
    )
    lesson.numbers.update(true_slope=SLOPE, mean=means, sd=sds, mcse=mcse)
    lesson.test("the closed form misses the true slope by over 5 sds", misses["closed_form"] > 5)
    lesson.test("the Student-t model has it within 3 sds", misses["nuts"] < 3)
    lesson.test("NUTS is within 5 MCSEs of the grid", abs(means["nuts"] - means["grid"]) < 5 * mcse)
