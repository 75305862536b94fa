"""HTML pages. Each is one file that needs no network, and every value in it is escaped."""

import os
from pathlib import Path
from typing import Any

from twinbayes.checks.result import Conditionals, Finding, Result

from . import diagnosis, figures, invariance
from .files import staging
from .images import Image
from .rendering import render
from .selection import Names, View
from .style import styled
from .tables import tables

#: A Gibbs sampler may have a block for each row. The wrong ones come first.
MOST_BLOCKS = 12
BEST_FACTOR = Names(proved="the best factor", right="the best factor")


def result_section(result: Any, picture: Image | None = None, names: Names | None = None) -> str:
    """The verdict, figures and tables of any check, as an HTML fragment.

    The other kinds of result are known by their fields, as their modules would import PyMC.
    """
    if isinstance(result, Result):
        stated = picture is None or result.verdict != "agree"  # a topic has derived its laws
        view = View(result, names or Names())
        return render("result.html", picture=picture, **_parts(view, stated))
    if isinstance(result, Conditionals):
        names = BEST_FACTOR if hasattr(result, "elbo") else Names()
        shown = sorted(result, key=lambda name: bool(result[name]))[:MOST_BLOCKS]
        blocks = {name: _parts(View(result[name], names)) for name in shown}
        remarks = result.explanation()[len(result) :]
        return render("blocks.html", result=result, blocks=blocks, remarks=remarks)
    if hasattr(result, "inputs"):
        inputs = diagnosis.inputs_table(result.inputs, result.changed)
        section = result_section(result.result)
        return render("formula.html", result=result, inputs=inputs, section=section)
    image = invariance.figure(result) if hasattr(result, "after") else None
    return render("finding.html", result=result, image=image)


def _parts(view: View, stated: bool = True) -> dict[str, Any]:
    with styled():
        images = {
            kind: Image.of(*figures.KINDS[kind](view), name=kind)
            for kind in figures.available(view)
        }
    shown = tables(view) if images else []
    laws = diagnosis.parts(view, bool(images)) if stated else []
    return {"view": view, "laws": laws, "images": images, "tables": shown}


def report(result: Any, path: str | os.PathLike[str], title: str = "Posterior check") -> Path:
    """Write one result as a self-contained HTML page, and return its path."""
    if not isinstance(result, Finding):
        raise ValueError(f"result must come from a twinbayes check, not be {type(result).__name__}")
    return write_page(result_section(result), Path(path), title)


def write_page(section: str, file: Path, title: str) -> Path:
    if file.is_dir():
        raise ValueError(f"path {file} is a folder; name a file, such as {file / 'report.html'}")
    page = render("single.html", title=title, section=section)
    with staging(file.parent) as scratch:
        (scratch / file.name).write_text(page, encoding="utf-8")
    return file
