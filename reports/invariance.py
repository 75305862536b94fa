"""What a sampler's steps did to exact draws."""

from typing import Any

import numpy as np

from . import canvas
from .images import Image

MOST_PANELS, BINS = 2, 10


def figure(result: Any) -> Image | None:
    """The entries whose law moved most, by the share of draws in each tenth of their old law.

    The starts come from many data sets, so their own scale may be too wide to show a drift.
    """
    moved = {}
    for name, after in result.after.items():
        before = np.asarray(result.before[name], float)
        after = np.asarray(after, float)
        for index in list(np.ndindex(before.shape[1:]))[:50]:
            old, new = before[:, *index], after[:, *index]
            if np.isfinite(new).all() and not np.array_equal(old, new):
                label = f"{name}[{', '.join(map(str, index))}]" if index else name
                moved[label] = _shares(old, new)
    if not moved:
        return None
    shown = sorted(moved, key=lambda label: -np.abs(np.subtract(*moved[label][1:])).sum())

    def draw(on: canvas.Canvas) -> None:
        for label in shown[:MOST_PANELS]:
            names, old, new = moved[label]
            on.panel("share of the draws", "", label)
            on.points(old, names, "exact", "exact draws, before")
            on.points(new, names, "nuts", "your draws, after", group=2)
            on.limits(x=(0, 1.15 * max(old.max(), new.max())))

    caption = (
        "Where the draws lie, before and after your steps, for the entries that moved most. A "
        "right step leaves the shares alike, to within chance. A wrong one may too, if it spoils "
        "only how the variables go with each other or with the data."
    )
    return Image.of(canvas.panels(draw), caption, name="steps")


def _shares(old: np.ndarray, new: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    cuts = np.unique(np.quantile(old, np.arange(1, BINS) / BINS, method="lower"))
    texts = next(
        found
        for digits in range(3, 18)
        if len(set(found := [f"{cut:.{digits}g}" for cut in cuts])) == len(cuts)
    )
    names = [f"up to {text}" for text in texts] + [f"above {texts[-1]}"]
    before, after = (
        np.bincount(np.searchsorted(cuts, x), minlength=len(names)) / len(x) for x in (old, new)
    )
    return names, before, after
