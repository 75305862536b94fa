"""One look for every figure. The colours are Okabe and Ito's, safe for colour-blind readers."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

COLOURS = {"exact": "#D55E00", "nuts": "#0072B2", "data": "#111111", "context": "#8A8F98"}
CHAINS = ["#0072B2", "#56B4E9", "#009E73", "#CC79A7"]

_RC: Any = {
    "axes.prop_cycle": plt.cycler(color=CHAINS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "axes.formatter.limits": (-3, 5),
    "figure.constrained_layout.use": True,
    "font.size": 10,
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
    figure.legend(handles, [exact, nuts], loc="outside upper center", ncols=2)


def data_url(figure: Figure) -> str:
    """The figure as an inline PNG. It is closed."""
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    plt.close(figure)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
