"""Figures with sliders. Python computes every frame; the page only hands one to Plotly."""

import html
import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .rendering import render
from .style import COLOURS, density_bins

_LOG_TICKS = [float(f"{digit}e{power}") for power in range(-6, 7) for digit in (1, 3)]


class Explorable(Protocol):
    """What `topics.topic.Explorer` offers."""

    @property
    def sliders(self) -> Sequence[Any]: ...

    @property
    def frame(self) -> Callable[..., str]: ...


def script() -> str:
    from plotly.offline import get_plotlyjs

    return '/* "generator" content="twinbayes" */\n' + get_plotlyjs()


class Recorder:
    """A canvas that keeps its marks as Plotly traces."""

    def __init__(self) -> None:
        self.panels: list[dict[str, Any]] = []

    def panel(self, x_label: str, y_label: str, title: str = "") -> None:
        axes = {
            name: {
                "title": {"text": html.escape(label, False)},
                "showline": True,
                "ticks": "outside",
            }
            | {"showgrid": False, "zeroline": False, "fixedrange": True, "automargin": True}
            for name, label in [("xaxis", x_label), ("yaxis", y_label)]
        }
        heading = {"text": html.escape(title, False)}
        self.panels.append({"layout": axes | {"title": heading}, "traces": []})

    def limits(self, x: ArrayLike | None = None, y: ArrayLike | None = None, log: str = "") -> None:
        for name, ends in [("x", x), ("y", y)]:
            axis = self.panels[-1]["layout"][f"{name}axis"]
            if name in log:
                axis.update(type="log", tickvals=_LOG_TICKS, tickformat=",~g")
            if ends is not None:
                axis["range"] = _rounded(np.log10(ends) if name in log else ends)

    def _add(self, x: ArrayLike, y: ArrayLike, label: str, **look: Any) -> None:
        trace = {"x": _rounded(x), "y": _rounded(y), "name": html.escape(label, False)}
        self.panels[-1]["traces"].append(trace | {"showlegend": bool(label)} | look)

    def _area(self, x: ArrayLike, y: ArrayLike, role: str, label: str, opacity: float) -> None:
        colour = f"{COLOURS[role]}{round(255 * opacity):02x}"
        self._add(x, y, label, mode="none", fill="toself", fillcolor=colour, hoverinfo="skip")

    def line(self, x: ArrayLike, y: ArrayLike, role: str, label: str = "") -> None:
        width, dash = 1.3 if role == "context" else 2.5, "dash" if role == "nuts" else "solid"
        line = {"color": COLOURS[role], "width": width, "dash": dash}
        self._add(x, y, label, mode="lines", line=line)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, role: str, label: str = ""
    ) -> None:
        if role == "nuts":
            self.line(x, low, role, label)
            self.line(x, high, role)
        else:
            self._area(np.append(x, np.flip(x)), np.append(low, np.flip(high)), role, label, 0.25)

    def points(
        self, x: ArrayLike, y: ArrayLike, role: str, label: str = "", group: int = 0
    ) -> None:
        crowded = np.size(x) > 60
        marker = {"color": COLOURS[role], "size": 4 if crowded else 8, "symbol": group}
        self._add(x, y, label, mode="markers", marker=marker, opacity=0.45 if crowded else 1)

    def histogram(self, values: ArrayLike, role: str, label: str = "") -> None:
        heights, edges = density_bins(values)
        self._area(edges.repeat(2), np.pad(heights.repeat(2), 1), role, label, 0.45)


def _rounded(values: ArrayLike) -> list[float]:
    return [float(f"{value:.5g}") for value in np.ravel(values)]


def frames(explorer: Explorable) -> dict[str, Any]:
    """A frame for each setting, the last slider moving fastest. Frames share repeated parts."""
    parts: dict[str, int] = {}

    def shared(part: dict[str, Any]) -> int:
        return parts.setdefault(json.dumps(part, allow_nan=False), len(parts))

    found = []
    for setting in itertools.product(*(slider.values for slider in explorer.sliders)):
        canvas = Recorder()
        readout = explorer.frame(canvas, *setting)
        panels = [[shared(p["layout"]), *map(shared, p["traces"])] for p in canvas.panels]
        found.append({"readout": readout, "panels": panels})
    labels = [[f"{value:,g}" for value in slider.values] for slider in explorer.sliders]
    return {"labels": labels, "frames": found, "parts": [json.loads(part) for part in parts]}


def section(explorer: Explorable) -> str:
    """An HTML fragment, for a page that loads `script()`."""
    return render("explorer.html", explorer=explorer, data=frames(explorer))
