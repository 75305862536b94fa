"""HTML pages. Each is one file that needs no network, and every value in it is escaped."""

import os
from pathlib import Path
from typing import Any

from twinbayes.checks.result import Finding, Result

from . import diagnosis, figures
from .files import staging
from .images import Image
from .rendering import render
from .selection import YOURS, View
from .style import styled
from .tables import tables


def result_section(result: Any, picture: Image | None = None, unproved: str = YOURS) -> str:
    """The verdict, figures and tables of a result, or of a mapping of them, as HTML."""
    if not isinstance(result, Result):
        blocks = {name: _parts(View(each, unproved)) for name, each in result.items()}
        return render("blocks.html", result=result, blocks=blocks)
    stated = picture is None or result.verdict != "agree"  # a topic's page has derived its laws
    return render("result.html", picture=picture, **_parts(View(result, unproved), stated))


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
