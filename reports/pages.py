"""HTML pages. Each is one file that needs no network, and every value in it is escaped."""

import os
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from twinbayes.checks.result import Conditionals, Result

from . import figures
from .files import staging
from .rendering import render as render
from .style import data_url
from .tables import tables

CAPTIONS = {
    "marginals": "Single entries: the histogram of the draws, under the exact density.",
    "pairs": "Pairs of entries. Ellipses are drawn where the claim gives an elliptical joint law.",
    "moments": "Sampled against exact moments. By chance, about one bar in twenty misses the line.",
    "rank": "Ranks. Each line is one chain; chains that sample the same law stay near zero.",
    "energy": "Energy. Similar curves, and BFMI above 0.3, show that the tails are reached.",
}


@dataclass(frozen=True)
class Panel:
    url: str
    #: What is plotted against what, for those who cannot see it.
    axes: str


@dataclass(frozen=True)
class Image:
    panels: list[Panel]
    caption: str

    @classmethod
    def of(cls, figure: Figure | list[Figure], caption: str) -> "Image":
        each = figure if isinstance(figure, list) else [figure]
        return cls([Panel(data_url(one), _describe(one)) for one in each], caption)

    @property
    def url(self) -> str:
        return self.panels[0].url


def _describe(figure: Figure) -> str:
    if len(figure.axes) != 1:
        return "Several panels."
    (axes,) = figure.axes
    words = [axes.get_title(), f"{axes.get_ylabel()} against {axes.get_xlabel()}."]
    return ": ".join(filter(None, words))


def result_section(result: Result | Conditionals, picture: Image | None = None) -> str:
    """The verdict, figures and tables of one result, as an HTML fragment."""
    if isinstance(result, Conditionals):
        return render("result.html", result=result, picture=None, images={}, tables=[])
    images = {
        kind: Image.of(figures.plot(result, kind), CAPTIONS[kind])
        for kind in figures.available(result)
    }
    shown = tables(result) if images else []
    return render("result.html", result=result, picture=picture, images=images, tables=shown)


def report(
    result: Result | Conditionals, path: str | os.PathLike[str], title: str = "Posterior check"
) -> Path:
    """Write one result as a self-contained HTML page, and return its path."""
    file = Path(path)
    if not isinstance(result, Result | Conditionals):
        raise ValueError(f"result must come from a twinbayes check, not be {type(result).__name__}")
    if file.is_dir():
        raise ValueError(f"path {file} is a folder; name a file, such as {file / 'report.html'}")
    page = render("single.html", title=title, section=result_section(result))
    with staging(file.parent) as scratch:
        (scratch / file.name).write_text(page, encoding="utf-8")
    return file
