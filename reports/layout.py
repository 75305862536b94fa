"""Margins, ticks and a legend for a grid of axes, from the lengths of their texts.

Matplotlib's own layouts draw a figure twice more to measure it, which triples a page's time.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from .style import FONT, WIDTH, wrapped

#: In inches: a line of text, a digit, an average letter, and a tick with its gap.
LINE, DIGIT, LETTER, TICK = (FONT / 72 * share for share in (1.25, 0.64, 0.56, 0.65))
LEGEND_KEY = 0.55


def arrange(figure: Figure, height: float, legend: Mapping[str, Any] | None = None) -> Figure:
    """Each row of axes gets `height` inches. `legend` maps labels to artists, and goes below."""
    grid: list[Any] = [axes for axes in figure.axes if axes.get_visible()]
    rows, columns = grid[0].get_gridspec().get_geometry()
    for axes in grid:
        _thin_ticks(axes.yaxis, height, LINE * 2.2)
        axes.set_ylabel(wrapped(axes.get_ylabel(), int((height + 0.4) / LETTER)))
    first = [axes for axes in grid if axes.get_subplotspec().is_first_col()]
    left = max(map(_left_margin, first))
    between = max([_left_margin(axes) for axes in grid if axes not in first], default=0) + 0.2
    right = 0.4 if grid[-1].get_xscale() == "log" else 0.25  # for half of the last tick
    width = (WIDTH - left - right - between * (columns - 1)) / columns
    for axes in grid:
        _thin_ticks(axes.xaxis, width)
        letters = int((width + 0.3) / LETTER)
        axes.set_xlabel(wrapped(axes.get_xlabel(), letters))
        over_offset = 1 + LINE / height * bool(_offset(axes.yaxis))
        axes.set_title(wrapped(axes.get_title(), letters), y=over_offset)
    above = max(_lines(a.get_title()) + bool(_offset(a.yaxis)) for a in grid) * LINE + 0.14
    below = max(1 + _lines(a.get_xlabel()) + bool(_offset(a.xaxis)) for a in grid) * LINE + TICK
    under = _add_legend(figure, legend) if legend else 0
    total = rows * (above + height + below) + under + 0.05
    figure.set_size_inches(WIDTH, total)
    figure.subplots_adjust(
        left / WIDTH,
        (below + under + 0.05) / total,
        1 - right / WIDTH,
        1 - above / total,
        wspace=between / width,
        hspace=(above + below) / height,
    )
    for axes in grid:  # or each label is placed by measuring the ticks
        box = axes.get_position()
        axes.xaxis.set_label_coords(0.5, -(TICK + LINE * (1 + bool(_offset(axes.xaxis)))) / height)
        axes.yaxis.set_label_coords(-(_tick_width(axes) + 0.05) / (box.width * WIDTH), 0.5)
    return figure


def _lines(text: str) -> int:
    return len(text.splitlines())


def _ticks(axis: Any) -> list[str]:
    """The labels in view. Formatting them also sets the axis's offset."""
    places, (low, high) = axis.get_majorticklocs(), sorted(axis.get_view_interval())
    labels = axis.get_major_formatter().format_ticks(places)
    return [label for place, label in zip(places, labels, strict=True) if low <= place <= high]


def _offset(axis: Any) -> str:
    return axis.get_major_formatter().get_offset()


def _thin_ticks(axis: Any, length: float, pitch: float | None = None) -> None:
    """As many as fit in `length` inches, each taking `pitch`, or else its own width."""
    locator = axis.get_major_locator()
    if isinstance(locator, AutoDateLocator):
        locator.minticks, locator.maxticks = 2, dict.fromkeys(locator.maxticks, 5)
    if not isinstance(locator, MaxNLocator):
        _ticks(axis)
        return
    for bins in (6, 4, 3, 2, 1):
        locator.set_params(nbins=bins, steps=[1, 2, 5, 10])
        labels, places = _ticks(axis), axis.get_majorticklocs()
        low, high = axis.get_view_interval()
        room = length * abs((places[1] - places[0]) / (high - low)) if len(places) > 1 else length
        if room >= (pitch or DIGIT * (max(map(len, labels), default=0) + 1)):
            return
    axis.set_ticks([place for place in places if min(low, high) <= place <= max(low, high)][::2])


def _tick_width(axes: Axes) -> float:
    axis: Any = axes.yaxis
    if isinstance(axis.get_major_locator(), NullLocator) or not axis.get_tick_params()["labelleft"]:
        return 0.02
    return TICK + DIGIT * max(map(len, _ticks(axis)), default=0)


def _left_margin(axes: Axes) -> float:
    return _tick_width(axes) + LINE * _lines(axes.get_ylabel()) + 0.08


def _add_legend(figure: Figure, legend: Mapping[str, Any]) -> float:
    """In as many columns as fit. Returns its height in inches."""
    labels = [wrapped(label, int((WIDTH - LEGEND_KEY - 0.2) / LETTER)) for label in legend]
    for rows in range(1, len(labels) + 1):
        columns = -(-len(labels) // rows)
        longer = len(labels) % columns or columns  # Matplotlib fills the first columns first
        ends = [k * rows - max(k - longer, 0) for k in range(columns + 1)]
        groups = [labels[a:b] for a, b in pairwise(ends)]
        widths = (max(map(len, "\n".join(group).split("\n"))) for group in groups)
        if sum(LEGEND_KEY + LETTER * letters for letters in widths) <= WIDTH - 0.1:
            break
    figure.legend(
        list(legend.values()),
        labels,
        loc="lower center",
        ncols=columns,
        handlelength=1.6,
        handletextpad=0.5,
        columnspacing=1.1,
        labelspacing=0.25,
        borderaxespad=0.1,
        borderpad=0.2,
    )
    return LINE * 1.04 * max(sum(map(_lines, group)) for group in groups) + 0.12
