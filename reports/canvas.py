"""Draws a topic's own picture with Matplotlib."""

import re
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.category import StrCategoryLocator
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .layout import arrange
from .style import COLOURS, density_bins, styled

#: NUTS is dashed and drawn last, so that the exact curve shows through it.
LINES: dict[str, dict[str, Any]] = {
    "exact": {"linewidth": 2.2, "zorder": 3},
    "claim": {"linewidth": 2.2, "linestyle": (0, (4, 1.5)), "zorder": 4},
    "nuts": {"linewidth": 1.4, "linestyle": (0, (3, 3)), "zorder": 4},
    "rival": {"linewidth": 1.4, "linestyle": (0, (1, 1)), "zorder": 4},
    "data": {"linewidth": 1.2, "zorder": 2},
    "context": {"linewidth": 1.2, "zorder": 2},
}


class Canvas:
    """With `unproved`, that name and a claim's look take the place of "exact"."""

    def __init__(self, unproved: str = "") -> None:
        self._unproved = unproved
        self.panels: list[Any] = []

    def _look(self, role: str, label: str) -> dict[str, Any]:
        if self._unproved and role == "exact":
            role, label = "claim", label.replace("exact", self._unproved)
        # Matplotlib leaves out of a legend whatever starts with an underscore.
        return {"color": COLOURS[role], "label": re.sub("^_", "\u200b_", label)}

    @property
    def _axes(self) -> Any:
        return self.panels[-1]

    def panel(self, x_label: str, y_label: str, title: str = "") -> None:
        self.panels.append(Figure().add_subplot())
        self._axes.set(xlabel=x_label, ylabel=y_label, title=title)

    def limits(self, x: ArrayLike | None = None, y: ArrayLike | None = None, log: str = "") -> None:
        for name, ends in [("x", x), ("y", y)]:
            if name in log:
                self._axes.set(**{f"{name}scale": "log"})
                axis = getattr(self._axes, f"{name}axis")
                axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
                axis.set_minor_locator(plt.NullLocator())
            if ends is not None:
                self._axes.set(**{f"{name}lim": ends})

    def line(self, x: ArrayLike, y: ArrayLike, role: str, label: str = "") -> None:
        self._axes.plot(x, y, **self._look(role, label), **LINES[role])

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, role: str, label: str = ""
    ) -> None:
        if role == "nuts":
            self.line(x, low, role, label)
            self.line(x, high, role)
        else:
            self._axes.fill_between(x, low, high, alpha=0.22, lw=0, **self._look(role, label))

    def points(
        self, x: ArrayLike, y: ArrayLike, role: str, label: str = "", group: int = 0
    ) -> None:
        crowded = np.size(x) > 60
        self._axes.plot(
            x,
            y,
            "osD^vP"[group % 6],
            fillstyle="none" if group % 2 else "full",
            markersize=3 if crowded else 4.5,
            alpha=0.5 if role == "nuts" else 0.9,
            zorder=1.5 if role == "context" else 5,
            **self._look(role, label),
        )

    def histogram(self, values: ArrayLike, role: str, label: str = "") -> None:
        heights, edges = density_bins(values)
        self._axes.stairs(heights, edges, fill=True, alpha=0.45, **self._look(role, label))

    def bars(self, x: Any, y: Any, role: str, label: str, place: int, count: int) -> None:
        bars(self._axes, x, y, place, count, **self._look(role, label))


def bars(axes: Axes, x: np.ndarray, y: np.ndarray, place: int, count: int, **look: Any) -> Any:
    """The probabilities of whole numbers, for one of `count` laws that stand side by side."""
    width = 0.3 * (np.diff(x).max() if len(x) > 1 else 1)
    axes.locator_params(axis="x", integer=True)
    return axes.bar(x + width * (place - (count - 1) / 2), y, width, zorder=3, **look)


def panels(draw: Callable[[Canvas], object], unproved: str = "") -> list[Figure]:
    """A figure for each panel, so that a narrow page can stack them."""
    with styled():
        draw(canvas := Canvas(unproved))
        for axes in canvas.panels:
            handles, labels = axes.get_legend_handles_labels()
            arrange(axes.figure, _height(axes), dict(zip(labels, handles, strict=True)))
    return [axes.figure for axes in canvas.panels]


def _height(axes: Axes) -> float:
    """An axis of names needs a line for each. Long ones lose their middles."""
    if not isinstance(axes.yaxis.get_major_locator(), StrCategoryLocator):
        return 2.5
    places = list(axes.get_yticks())
    names = (
        " ".join(name.split()) for name in axes.yaxis.get_major_formatter().format_ticks(places)
    )
    axes.set_yticks(places, [x if len(x) <= 22 else f"{x[:12]}…{x[-9:]}" for x in names])
    axes.set_ylim(-0.6, len(places) - 0.4)
    return 0.3 + 0.24 * len(places)
