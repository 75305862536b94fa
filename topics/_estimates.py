"""Panels that the estimation and conjugate topics share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twinbayes.analytic import Gaussian

from ._pictures import outline, twin_densities
from .topic import Canvas


def belief(canvas: Canvas, label: str, prior: Any, law: Any, draws: np.ndarray) -> None:
    """A scalar's prior, and its posterior both ways."""
    canvas.panel(label, "density", "Prior and posterior")
    twin_densities(canvas, law, draws)
    ends = [*prior.interval(0.95), *law.interval(0.999)]
    x = np.linspace(min(ends), max(ends), 300)
    canvas.line(x, np.exp(prior.logpdf(x)), "context", "prior")


def twin_entries(
    canvas: Canvas, label: str, law: Any, draws: np.ndarray, prior: Any = None
) -> None:
    """A panel for each labelled entry, all over one range."""
    low, high = law.interval(0.999)
    x = np.linspace(low.min(), high.max(), 400)
    densities = np.exp(law.marginals.log_densities(x[:, None]))
    for k, name in enumerate(law.labels):
        canvas.panel(label, "density", str(name))
        canvas.histogram(draws[:, k], "nuts", "NUTS")
        canvas.line(x, densities[:, k], "exact", "exact")
        if prior:
            canvas.line(x, np.exp(prior.logpdf(x)), "context", "prior")


def twin_predictive(
    canvas: Canvas, label: str, law: Any, new: np.ndarray, data: ArrayLike = ()
) -> None:
    """A new observation's density, over values simulated from the NUTS draws."""
    canvas.panel(label, "density", "A new observation")
    twin_densities(canvas, law, new)
    if np.size(data):
        canvas.points(data, np.zeros(np.size(data)), "data", "data")


def twin_counts(canvas: Canvas, label: str, law: Any, new: np.ndarray) -> None:
    canvas.panel(label, "probability", "A new count")
    k = np.arange(int(law.ppf(0.99)) + 1)
    canvas.points(k, (new[:, None] == k).mean(axis=0), "nuts", "NUTS")
    canvas.line(k, law.pmf(k), "exact", "exact")


def twin_survival(canvas: Canvas, label: str, law: Any, new: np.ndarray) -> None:
    canvas.panel(label, "chance of exceeding", "A new observation")
    x = np.linspace(law.quantile(0), law.quantile(0.97), 200)
    canvas.line(x, law.sf(x), "exact", "exact")
    canvas.line(x, 1 - np.searchsorted(np.sort(new), x) / len(new), "nuts", "NUTS")


def twin_ellipses(canvas: Canvas, law: Any, draws: np.ndarray) -> None:
    """The first two entries' mean and covariance, as the ellipse that holds 95% of a Gaussian."""
    exact, sampled = Gaussian(law.mean[:2], law.cov[:2, :2]), Gaussian.fit(draws[:, :2])
    outline(canvas, exact.ellipse(0.95), "exact", "exact, 2.45 sds")
    outline(canvas, sampled.ellipse(0.95), "nuts", "NUTS, 2.45 sds")
