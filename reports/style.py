"""One look for every figure. The colours are Okabe and Ito's, safe for colour-blind readers."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from PIL import Image

COLOURS = {"exact": "#D55E00", "nuts": "#0072B2", "data": "#111111", "context": "#8A8F98"}
COLOURS["rival"] = "#009E73"  # a sampler other than NUTS
CHAINS = ["#0072B2", "#56B4E9", "#009E73", "#CC79A7"]

#: Inches. Text in a figure this wide can still be read on a phone.
WIDTH = 7.2
DPI = 140

_RC: Any = {
    "axes.prop_cycle": plt.cycler(color=CHAINS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # or each title is placed by measuring the whole axes, many times
    "axes.formatter.limits": (-3, 5),
    "figure.constrained_layout.use": True,
    "font.size": 11,
    "legend.frameon": False,
    "text.parse_math": False,  # a label such as "cost in $" is text
}


@contextmanager
def styled() -> Iterator[None]:
    with plt.rc_context(_RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        yield


def twin_legend(figure: Figure, exact: str, nuts: str) -> None:
    handles = [Line2D([], [], color=COLOURS[role], linewidth=2) for role in ("exact", "nuts")]
    figure.legend(handles, [exact, nuts], loc="outside upper center", ncols=2, fontsize=10)


def wrapped(label: str, width: int) -> str:
    """A long entry name on up to three lines, broken after the bracket where that helps."""
    pieces = textwrap.wrap(label.replace("[", "[ ", 1), width, max_lines=3, placeholder=" …")
    return "\n".join(pieces).replace("[ ", "[", 1)


def density_bins(values: ArrayLike, tail: float = 0.0005) -> tuple[np.ndarray, np.ndarray]:
    """A histogram's heights and edges. Far draws are left out of the bins, but not of the total."""
    x = np.ravel(values)
    low, high = np.quantile(x, [tail, 1 - tail] if len(x) > 2_000 else [0, 1])
    edges = np.linspace(low, high, min(int(len(x) ** 0.5) + 3, 51))
    return np.histogram(x, edges)[0] / len(x) / np.diff(edges), edges


def data_url(figure: Figure) -> str:
    """The figure as an inline PNG. It is closed."""
    plt.close(figure)
    figure.set_dpi(DPI)
    canvas, buffer = FigureCanvasAgg(figure), io.BytesIO()
    with styled():
        canvas.draw()  # `savefig` would draw it twice
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    # A palette takes a third of the bytes. Its commonest colour is the paper, kept pure white.
    small = pixels.quantize(256, Image.Quantize.FASTOCTREE)
    palette, paper = small.getpalette() or [], int(np.argmax(small.histogram()))
    if min(palette[3 * paper : 3 * paper + 3]) > 250:
        palette[3 * paper : 3 * paper + 3] = [255] * 3
        small.putpalette(palette)
    small.save(buffer, "png")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
