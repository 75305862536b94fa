"""Draws a topic's own picture with Matplotlib."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .style import COLOURS, styled

#: NUTS is dashed and drawn last, so that the exact curve shows through it.
_LINES: dict[str, dict[str, Any]] = {
    "exact": {"linewidth": 2.2, "zorder": 3},
    "nuts": {"linewidth": 1.4, "linestyle": (0, (3, 3)), "zorder": 4},
    "data": {"linewidth": 1.2, "zorder": 2},
    "context": {"linewidth": 0.9, "zorder": 2},
}


class Canvas:
    def __init__(self) -> None:
        self.figure = plt.figure(figsize=(9.6, 4))

    @property
    def _axes(self) -> Axes:
        return self.figure.axes[-1]

    def panel(self, x_label: str, y_label: str, title: str = "") -> None:
        self.figure.add_subplot().set(xlabel=x_label, ylabel=y_label, title=title)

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
        edges = np.linspace(*np.quantile(values, [0.0005, 0.9995]), 51)
        heights = np.histogram(values, edges)[0] / np.size(values) / np.diff(edges)
        self._axes.stairs(heights, edges, fill=True, color=COLOURS[role], alpha=0.45, label=label)


def picture(draw: Callable[[Canvas], None]) -> Figure:
    with styled():
        canvas = Canvas()
        draw(canvas)
        panels = canvas.figure.axes
        grid = canvas.figure.add_gridspec(1, len(panels))
        for k, axes in enumerate(panels):
            axes.set_subplotspec(grid[k])
            if axes.get_legend_handles_labels()[0]:
                axes.legend(fontsize=9)
        return canvas.figure
