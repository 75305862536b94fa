"""Marks that many topics' pictures share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .topic import Canvas, Draws, Role


def twin_bands(canvas: Canvas, x: ArrayLike, law: Any, draws: np.ndarray) -> None:
    """The mean and 95% interval of a curve: exact, and from its (draw, point) draws."""
    exact_band(canvas, x, law)
    sampled_band(canvas, x, draws)


def exact_band(canvas: Canvas, x: ArrayLike, law: Any, label: str = "exact, 95%") -> None:
    low, high = law.interval(0.95)
    canvas.band(x, low, high, "exact", label)
    canvas.line(x, law.mean, "exact")


def sampled_band(canvas: Canvas, x: ArrayLike, draws: np.ndarray, label: str = "NUTS, 95%") -> None:
    some = draws[:: max(len(draws) // 20_000, 1)]
    low, high = np.quantile(some, [0.025, 0.975], axis=0)
    canvas.band(x, low, high, "nuts", label)
    canvas.line(x, draws.mean(axis=0), "nuts")


def twin_densities(canvas: Canvas, law: Any, draws: np.ndarray) -> None:
    """A scalar law's density over the histogram of its draws."""
    canvas.histogram(draws.ravel(), "nuts", "NUTS")
    low, high = np.ravel(law.interval(0.999))
    x = np.linspace(low, high, 300)
    canvas.line(x, np.exp(law.logpdf(x)), "exact", "exact")


def scale_densities(canvas: Canvas, exact: Any, draws: Draws) -> None:
    """A panel for each scale that was integrated out."""
    for name, law in exact.scales.marginals.items():
        canvas.panel(name, "density")
        twin_densities(canvas, law, draws[name])


def twin_ellipse(canvas: Canvas, law: Any, draws: np.ndarray, prob: float = 0.95) -> None:
    """A two-dimensional Gaussian's contour over some of its (draw, 2) draws."""
    some, contour = draws[:: max(len(draws) // 300, 1)], law.ellipse(prob)
    canvas.points(some[:, 0], some[:, 1], "nuts", "NUTS draws")
    outline(canvas, contour, "exact", f"exact, {prob:.0%}")


def outline(canvas: Canvas, points: np.ndarray, role: Role, label: str = "") -> None:
    canvas.line(points[:, 0], points[:, 1], role, label)
