"""A figure as a page holds it."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from .style import data_url


@dataclass(frozen=True)
class Panel:
    url: str
    #: What is plotted against what, for those who cannot see it.
    axes: str


@dataclass(frozen=True)
class Image:
    panels: list[Panel]
    caption: str
    #: Ends the name of the saved file. Figures without one are numbered.
    name: str = ""

    @classmethod
    def of(cls, figure: Figure | list[Figure], caption: str, name: str = "") -> Image:
        each = figure if isinstance(figure, list) else [figure]
        return cls([Panel(data_url(one), _describe(one)) for one in each], caption, name)

    @property
    def url(self) -> str:
        return self.panels[0].url


def _describe(figure: Figure) -> str:
    if len(figure.axes) != 1:
        return "Several panels."
    (axes,) = figure.axes
    words = [axes.get_title(), f"{axes.get_ylabel()} against {axes.get_xlabel()}."]
    return ": ".join(filter(None, words)).replace("\n", " ")
