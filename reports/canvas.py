"""Draws a topic's own picture with Matplotlib."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .style import COLOURS, WIDTH, density_bins, styled

#: NUTS is dashed and drawn last, so that the exact curve shows through it.
_LINES: dict[str, dict[str, Any]] = {
    "exact": {"linewidth": 2.2, "zorder": 3},
    "nuts": {"linewidth": 1.4, "linestyle": (0, (3, 3)), "zorder": 4},
    "rival": {"linewidth": 1.4, "linestyle": (0, (1, 1)), "zorder": 4},
    "data": {"linewidth": 1.2, "zorder": 2},
    "context": {"linewidth": 0.9, "zorder": 2},
}


class Canvas:
    """`new_axes` supplies each panel's axes."""

    def __init__(self, new_axes: Callable[[], Axes]) -> None:
        self._new_axes = new_axes
        self.panels: list[Axes] = []

    @property
    def _axes(self) -> Any:
        return self.panels[-1]

    def panel(self, x_label: str, y_label: str, title: str = "") -> None:
        self.panels.append(self._new_axes())
        self._axes.set(xlabel=x_label, ylabel=y_label, title=title)
        self._axes.locator_params(nbins=5)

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
        self._axes.plot(x, y, color=COLOURS[role], label=label, **_LINES[role])

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, role: str, label: str = ""
    ) -> None:
        if role == "nuts":
            self.line(x, low, role, label)
            self.line(x, high, role)
        else:
            colour = COLOURS[role]
            self._axes.fill_between(x, low, high, color=colour, alpha=0.22, lw=0, label=label)

    def points(
        self, x: ArrayLike, y: ArrayLike, role: str, label: str = "", group: int = 0
    ) -> None:
        crowded = np.size(x) > 60
        self._axes.plot(
            x,
            y,
            "osD^vP"[group % 6],
            color=COLOURS[role],
            fillstyle="none" if group % 2 else "full",
            markersize=3 if crowded else 4.5,
            alpha=0.5 if role == "nuts" else 0.9,
            label=label,
            zorder=5,
        )

    def histogram(self, values: ArrayLike, role: str, label: str = "") -> None:
        heights, edges = density_bins(values)
        self._axes.stairs(heights, edges, fill=True, color=COLOURS[role], alpha=0.45, label=label)


def _drawn(draw: Callable[[Canvas], object], new_axes: Callable[[], Axes]) -> list[Axes]:
    canvas = Canvas(new_axes)
    draw(canvas)
    for axes in canvas.panels:
        entries = len(axes.get_legend_handles_labels()[0])
        if entries > 3:  # too long to find a gap among the marks
            axes.legend(fontsize=9.5, ncols=2, loc="upper center", bbox_to_anchor=(0.45, -0.2))
        elif entries:
            axes.legend(fontsize=9.5)
    return canvas.panels


def picture(draw: Callable[[Canvas], object]) -> Figure:
    """All panels in one row."""
    with styled():
        figure = plt.figure(figsize=(9.6, 4))
        row = _drawn(draw, figure.add_subplot)
        grid = figure.add_gridspec(1, len(row))
        for k, axes in enumerate(row):
            axes.set_subplotspec(grid[k])
        return figure


def panels(draw: Callable[[Canvas], object]) -> list[Figure]:
    """A figure for each panel, so that a narrow page can stack them."""
    figures: list[Figure] = []

    def new_axes() -> Axes:
        figures.append(Figure())
        return figures[-1].add_subplot()

    with styled():
        _drawn(draw, new_axes)
    for figure in figures:
        figure.set_size_inches({1: (WIDTH, 4.4), 2: (4.8, 4.1)}.get(len(figures), (3.9, 3.5)))
    return figures
