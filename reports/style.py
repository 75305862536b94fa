"""One look for every figure. The colours, mostly Okabe and Ito's, suit colour-blind readers."""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

COLOURS = {"exact": "#D55E00", "nuts": "#0072B2", "data": "#111111", "context": "#8A8F98"}
COLOURS["rival"] = "#009E73"  # a sampler other than NUTS
COLOURS["claim"] = "#4B1D7A"  # a law that was not proved; it is dashed as well
CHAINS = ["#0072B2", "#56B4E9", "#009E73", "#E69F00"]

#: Inches and points. Every figure has this width, at which its text is 12 pixels high on a phone.
WIDTH, FONT = 5.0, 12

_RC: Any = {
    "axes.prop_cycle": plt.cycler(color=CHAINS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": FONT,
    "axes.titley": 1.0,  # or each title is placed by measuring the whole axes, many times
    "axes.formatter.limits": (-3, 6),
    "axes.formatter.offset_threshold": 5,
    "date.converter": "concise",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": FONT,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "twinbayes",
    "text.parse_math": False,  # a label such as "cost in $" is text
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def styled() -> Iterator[None]:
    with plt.rc_context(_RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        yield


def wrapped(label: str, width: int) -> str:
    """A long name on up to three lines, broken after the bracket where that helps."""
    pieces = textwrap.wrap(label.replace("[", "[ ", 1), width + 1, max_lines=3, placeholder=" …")
    return "\n".join(pieces).replace("[ ", "[", 1)


def density_bins(values: ArrayLike, tail: float = 0.0005) -> tuple[np.ndarray, np.ndarray]:
    """A histogram's heights and edges. Far draws are left out of the bins, but not of the total.

    Whole numbers get bins that each hold the same count of them.
    """
    x = np.ravel(values).astype(float)
    low, high = np.quantile(x, [tail, 1 - tail] if len(x) > 2_000 else [0, 1])
    edges = np.linspace(low, high, min(int(len(x) ** 0.5) + 3, 51))
    if (x[:200] % 1 == 0).all():
        step = (high - low) // 60 + 1
        edges = np.arange(np.floor(low) - 0.5, high + step, step)
    return np.histogram(x, edges)[0] / len(x) / np.diff(edges), edges


def data_url(figure: Figure) -> str:
    """The figure as an inline SVG image, which is sharp at any size. It is closed."""
    plt.close(figure)
    text = io.StringIO()
    with styled():
        FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(_METADATA))
    svg = re.sub(r"(?<=>)\n +", "", _NOT_XML.sub(" ", text.getvalue()))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode(errors="replace")).decode()


_METADATA = ["Creator", "Date", "Format", "Type"]
