"""A derivation as a page: each law as a sum of what the terms of the density add to it."""

from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from .pages import write_page
from .rendering import render

#: A longer side of an array is shown by its ends.
MOST = 6


def number(value: float) -> Markup:
    digits, _, power = f"{value:.4g}".replace("-", "−").replace("inf", "∞").partition("e")
    if not power:
        return Markup("<mn>{}</mn>").format(digits)
    exponent = str(int(power.replace("−", "-"))).replace("-", "−")
    return Markup("<mn>{}</mn><mo>×</mo><msup><mn>10</mn><mn>{}</mn></msup>").format(
        digits, exponent
    )


def _kept(length: int) -> list[int | None]:
    return [*range(length)] if length <= MOST else [0, 1, 2, None, length - 1]


def array(value: ArrayLike) -> Markup:
    """A number, a column or a matrix, as MathML."""
    x = np.asarray(value, float)
    if x.size == 1:
        return number(x.item())
    x, rows = x.reshape(-1, x.shape[-1] if x.ndim > 1 else 1), Markup()
    for i in _kept(len(x)):
        cells = [
            Markup("<mo>⋮</mo>" if i is None else "<mo>⋯</mo>")
            if i is None or j is None
            else number(x[i, j])
            for j in _kept(x.shape[1])
        ]
        rows += Markup("<mtr><mtd>{}</mtd></mtr>").format(Markup("</mtd><mtd>").join(cells))
    return Markup('<mtable class="matrix">{}</mtable>').format(rows)


def write(sections: dict[str, Any], path: Path, title: str) -> Path:
    """Each section is a derivation, or the reason why there is none."""
    return write_page(render("derivation.html", sections=sections, array=array), path, title)
