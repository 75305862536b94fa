"""The page of `twinbayes fit`."""

from collections.abc import Callable, Mapping
from typing import Any

from twinbayes.checks.result import Result

from . import canvas, fit_text, pages

TONES = {"no misfit found": "agree", "misfit": "disagree", "not checked": "inconclusive"}


def page(
    record: Mapping[str, Any], pictures: Mapping[str, Callable[[Any], None]], result: Result | None
) -> str:
    return pages.render(
        "fit.html",
        title=record["title"],
        record=record,
        origin=fit_text.origin(record),
        twins=fit_text.twins(record),
        tone=TONES[record["fit"]["verdict"]],
        images=[pages.Image.of(canvas.picture(draw), text) for text, draw in pictures.items()],
        estimates=fit_text.estimates(record),
        priors=fit_text.priors(record),
        checks=fit_text.checks(record),
        result=result,
        section="" if result is None else pages.result_section(result),
    )
