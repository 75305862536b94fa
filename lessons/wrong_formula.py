"""A term is dropped from the normal-inverse-gamma update. The check finds it and puts it back."""

from typing import Any

import numpy as np
from scipy import stats

from twinbayes.analytic.distributions import as_distribution
from twinbayes.analytic.mean_and_variance import posterior
from twinbayes.checks.draws import traces
from twinbayes.models.mean_and_variance import build_model
from twinbayes.topics.topic import Canvas, Inputs

from .lesson import Lesson

QUESTION = "The derivation looks right and the numbers look plausible. How would I find a slip?"
POINT = "The model's own density exposes a wrong formula, and supplies the right parameters."

INPUTS: Inputs = {
    "y": np.array([10.9, 12.1, 11.4, 10.2, 11.8, 12.6, 11.1, 11.5]),
    "prior_mean": 10.0,
    "prior_count": 2.0,
    "prior_shape": 3.0,
    "prior_scale": 2.0,
}


def derivation(
    y: np.ndarray, prior_mean: float, prior_count: float, prior_shape: float, prior_scale: float
) -> dict[str, Any]:
    count = prior_count + len(y)
    mean = (prior_count * prior_mean + y.sum()) / count
    shape = prior_shape + len(y) / 2
    scale = prior_scale + np.sum((y - y.mean()) ** 2) / 2
    return {
        "variance": stats.invgamma(shape, scale=scale),
        "mu": lambda variance: stats.norm(mean, np.sqrt(variance / count)),
    }


def teach(lesson: Lesson) -> None:
    model, claim = build_model(**INPUTS), derivation(**INPUTS)
    lesson.text(
        "A derivation with a slip",
        r"""
        Eight readings have an unknown mean and variance, with the conjugate prior.
            v \sim \text{InverseGamma}(a_0, b_0)
            \mu \sim \N(m_0, v / \kappa_0)
            y_i \sim \N(\mu, v)

        Here is an update for it, with a slip that is easy to make when completing the square. It
        runs, and its answer looks reasonable. Try to find the slip before you read on.
        """,
    )
    lesson.code("The claim", derivation)
    lesson.worked(derivation, INPUTS)
    slipped, given = as_distribution(claim["variance"]).parameters, claim["mu"](1.0)
    lesson.text(
        "",
        rf"""
        So the claim, with its slip, is
            v \sim \text{{InverseGamma}}({slipped["shape"]:.4g}, {slipped["scale"]:.4g})
            \mu \mid v \sim \N({given.mean():.4g}, v / {1 / given.var():.4g})
        """,
    )
    lesson.text(
        "Caught",
        r"""
        By Bayes' rule, the posterior is the joint density over a constant. So if a claim $q$ is
        the posterior, this difference is the same at every value of the unknowns $\theta$:
            \log p(\theta, y) - \log q(\theta) = \log p(y)

        The PyMC model supplies the first term, and the claim the second. If the difference moves
        by more than rounding, the claim is wrong, and no sampling is needed to know it.
        """,
    )
    caught = lesson.verify(model, claim)
    lesson.verdict("The derivation with the slip", caught, fault="claim")

    wrong, repaired = as_distribution(claim["variance"]), as_distribution(caught.repair["variance"])
    draws = traces.values(caught.require_trace(), "variance")
    exact, v = posterior(**INPUTS), np.linspace(0.25, 2.5, 150)
    logp, mu = model.compile_logp(jacobian=False), INPUTS["y"].mean()
    joint = np.array([logp({"variance_log__": np.log(each), "mu": mu}) for each in v])
    rest = joint - np.array([claim["mu"](each).logpdf(mu) for each in v])

    def draw(canvas: Canvas) -> None:
        canvas.panel("variance", "density", "The draws side with the repair")
        canvas.limits(x=(0, 3))
        canvas.histogram(draws, "nuts", "NUTS")
        x = np.linspace(0.05, 3, 300)
        canvas.line(x, np.exp(wrong.logpdf(x)), "claim", "with the slip")
        canvas.line(x, np.exp(repaired.logpdf(x)), "exact", "repaired")
        canvas.panel("variance", "log joint − log claim", "The difference must be flat")
        canvas.line(v, rest - wrong.logpdf(v), "claim", "with the slip")
        canvas.line(v, rest - repaired.logpdf(v), "exact", "repaired")

    lesson.figure(draw, "The slip makes the variance too small. The flat line is the log evidence.")
    before, after = wrong.parameters["scale"], repaired.parameters["scale"]
    n, count = len(INPUTS["y"]), INPUTS["prior_count"]
    term = count * n / (2 * (count + n)) * (mu - INPUTS["prior_mean"]) ** 2
    lesson.text(
        "Repaired",
        f"""
        The log density of an inverse gamma is linear in $\\log v$ and $1 / v$. Regressing the
        model's log density on those two gives the right parameters. The shape was right, but the
        scale should be {after:.4f} and not {before:.4f}, which is {after - before:.4f} more.
        """,
    )
    lesson.text(
        "",
        r"""
        Completing the square in $\mu$ leaves a remainder, and the derivation dropped it:
            \frac{\kappa_0 n}{2 (\kappa_0 + n)} (\bar{y} - m_0)^2
        """,
    )
    lesson.text(
        "",
        f"""
        Here that is {term:.4f}. A mean far from the prior's is itself evidence of a large
        variance. The term vanishes when the two means are equal, so a test on such data would
        have passed: check a formula on inputs with no special values.
        """,
    )
    lesson.verdict("The repaired derivation", lesson.verify(model, claim | caught.repair))
    lesson.numbers.update(claimed_scale=before, repaired_scale=after, missing_term=term)
    lesson.test("the repair adds just the missing term", np.isclose(after - before, term, 1e-7, 0))
    flat = np.allclose(rest - repaired.logpdf(v), exact.log_evidence, 1e-7, 0)
    lesson.test("after it, the difference is the closed form's log evidence everywhere", flat)
