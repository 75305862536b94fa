"""The page of `twinbayes fit`, in the data's own names and units."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from twinbayes.checks.draws.batches import Batches
from twinbayes.checks.result import Result

from . import canvas, figures, fit_text, tables
from .images import Image
from .rendering import render
from .selection import Shown, View
from .style import COLOURS, styled

TONES = {"no misfit found": "agree", "misfit": "disagree", "not checked": "inconclusive"}


def page(
    record: Mapping[str, Any],
    pictures: Mapping[str, Callable[[Any], None]],
    result: Result | None,
    compared: tuple[pd.DataFrame, np.ndarray] | None,
) -> str:
    """`compared` is the closed form's estimates, and NUTS's (chain, draw, estimate) draws."""
    images: dict[str, Image] = {}
    numbers: list[tables.Table] = []
    if result is not None and compared is not None and len(compared[0]):
        with styled():
            images, numbers = _twins(View(result), *compared, record["interval"])
    closed_form = {  # NUTS's columns have a section of their own
        name: {key: value for key, value in row.items() if not key.startswith("nuts_")}
        for name, row in record["posterior"].items()
    }
    return render(
        "fit.html",
        title=record["title"],
        record=record,
        origin=fit_text.origin(record),
        twins=fit_text.twins(record).splitlines(),
        tone=TONES[record["fit"]["verdict"]],
        pictures=[Image.of(canvas.panels(draw), text) for text, draw in pictures.items()],
        estimates=fit_text.estimates({**record, "posterior": closed_form}),
        priors=fit_text.priors(record),
        checks=fit_text.checks(record),
        images=images,
        tables=numbers,
    )


def _twins(
    view: View, closed: pd.DataFrame, draws: np.ndarray, prob: float
) -> tuple[dict[str, Image], list[tables.Table]]:
    if not (kinds := figures.available(view)):
        return {}, []

    def some(most: int) -> list[Shown]:
        places = np.unique(np.linspace(0, len(closed) - 1, most).round().astype(int))
        return [Shown(str(closed.index[k]), "estimate", k, draws[..., k]) for k in places]

    def overlay(axes: Any, entry: Shown, _: Any) -> dict[str, Any]:
        row, colour = closed.iloc[entry.index], COLOURS[view.role]
        ends = [axes.axvline(end, color=colour, linestyle=":") for end in (row.low, row.high)]
        legend = {"closed form: mean": axes.axvline(row["mean"], color=colour, linewidth=2.2)}
        return legend | {f"closed form: {100 * prob:g}% interval": ends[0]}

    caption = "NUTS's draws, with the closed form's mean and interval."
    if len(closed) > 4:
        caption += f" 4 of {len(closed):,} estimates are shown."
    drawn = {"marginals": (figures.histograms(some(4), overlay, view.draws_name), caption)}
    if "rank" in kinds:
        drawn["rank"] = figures.chain_ranks(some(2))
    if "energy" in kinds:
        drawn["energy"] = figures.energy(view)
    batches = Batches(draws)
    means = {"claimed": closed["mean"], "sampled": batches.mean, "mcse": batches.mean_error}
    sds = {"claimed": closed.sd, "sampled": batches.sd, "mcse": batches.sd * batches.log_sd_error}
    numbers = [
        tables.comparison("Means", pd.DataFrame(means), "closed form"),
        tables.comparison("Standard deviations", pd.DataFrame(sds), "closed form"),
        tables.arviz_summary(some(tables.SUMMARY_ENTRIES)),
    ]
    return {kind: Image.of(*each, name=kind) for kind, each in drawn.items()}, numbers
