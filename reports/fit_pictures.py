"""The pictures of each kind of fit: captions, and how to draw them. A fit supplies the numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from .canvas import Canvas

type Pictures = dict[str, Callable[[Canvas], None]]

MOST_POINTS, MOST_GROUPS = 1500, 20


def regression(target: str, fitted: np.ndarray, readings: np.ndarray, adequacy: Any) -> Pictures:
    def draw(canvas: Canvas) -> None:
        ends = [fitted.min(), fitted.max()]
        canvas.panel(f"fitted {target}", target)
        canvas.line(ends, ends, "exact", "a perfect fit")
        canvas.points(fitted, readings, "data", "readings")

    return {f"Each reading of {target} against the value that the fit gives it.": draw} | _errors(
        target, adequacy
    )


def gp(
    target: str,
    readings: np.ndarray,
    slices: dict[str, Any],
    predictions: dict[str, np.ndarray] | None,
    interval: float,
    adequacy: Any,
) -> Pictures:
    def draw(canvas: Canvas) -> None:
        for name, along in slices.items():
            canvas.panel(name, target)
            canvas.points(along["seen"], readings, "context", "readings")
            canvas.band(along["x"], along["mean_low"], along["mean_high"], "exact")
            canvas.line(along["x"], along["mean"], "exact", "the function")
            if predictions and len(slices) == 1 and len(along["new"]) > 20:
                canvas.band(along["new"], predictions["low"], predictions["high"], "data")
                canvas.line(along["new"], predictions["mean"], "data", "predicted")
            elif predictions:
                if len(slices) == 1:
                    for x, *ends in zip(
                        along["new"], predictions["low"], predictions["high"], strict=True
                    ):
                        canvas.line([x, x], ends, "data")
                canvas.points(along["new"], predictions["mean"], "data", "predicted")

    caption = f"The function and its {100 * interval:g}% interval"
    if len(slices) > 1:
        caption += ", along the columns where it changes fastest, with the others at their medians"
    elif predictions:
        caption += "; and the predicted rows, with intervals for new readings"
    return {f"{caption}.": draw} | _errors(target, adequacy)


def gaussian(pairs: dict[tuple[str, str], Any], interval: float, adequacy: Any) -> Pictures:
    def draw(canvas: Canvas) -> None:
        for names, (rows, ring, anomalous) in pairs.items():
            canvas.panel(*names)
            canvas.points(rows[:, 0], rows[:, 1], "context", "rows")
            canvas.line(ring[:, 0], ring[:, 1], "exact", f"{100 * interval:g}% ellipse")
            if len(anomalous):
                canvas.points(anomalous[:, 0], anomalous[:, 1], "data", "anomalous", group=1)
        _draw_coverage(canvas, adequacy.z)

    return {
        "The most correlated pairs, and how often a row left out falls in the ellipsoids.": draw
    }


def classifier(
    target: str,
    columns: pd.DataFrame,
    classes: list[str],
    codes: np.ndarray,
    confidence: np.ndarray,
    right: np.ndarray,
) -> Pictures:
    def draw(canvas: Canvas) -> None:
        first, *second = columns
        height = columns[second[0]].to_numpy() if second else codes
        canvas.panel(first, second[0] if second else target)
        for k, label in enumerate(classes[:6]):
            role = "context" if k % 2 else "data"
            canvas.points(columns[first][codes == k], height[codes == k], role, label, group=k)
        bins = np.array_split(np.argsort(confidence), int(np.clip(len(right) // 20, 1, 10)))
        canvas.panel("probability given to the chosen class", "share right, held out")
        canvas.line([1 / len(classes), 1], [1 / len(classes), 1], "context", "calibrated")
        claimed, found = ([each[rows].mean() for rows in bins] for each in (confidence, right))
        canvas.points(claimed, found, "exact", "groups of rows")

    shown = "The classes" if len(classes) <= 6 else "The first six classes"
    caption = f"{shown}, on the columns that part them best; and how often the fit is right."
    return {caption: draw}


def kalman(
    target: str,
    axis: str,
    parts: list[str],
    states: pd.DataFrame,
    forecast: pd.DataFrame | None,
    interval: float,
    adequacy: Any,
) -> Pictures:
    def draw_level(canvas: Canvas) -> None:
        shown = states.iloc[_evenly(len(states))]
        canvas.panel(axis, target)
        canvas.points(shown.time.to_numpy(), shown.reading, "context", "readings")
        _draw_path(canvas, states, "level_", "exact", "level")
        if forecast is not None:
            _draw_path(canvas, forecast, "", "data", "forecast")

    def draw_parts(canvas: Canvas) -> None:
        for part in parts[1:]:
            canvas.panel(axis, part)
            _draw_path(canvas, states, f"{part}_", "exact", "")

    caption = f"The level given all the readings, with {100 * interval:g}% intervals."
    if forecast is not None:
        caption += " The forecast is of new readings, so it includes their noise."
    pictures: Pictures = {caption: draw_level}
    if parts[1:]:
        pictures[f"The other parts of the series, with {100 * interval:g}% intervals."] = draw_parts
    return pictures | _errors(target, adequacy)


def proportion(what: str, groups: pd.DataFrame, interval: float) -> Pictures:
    def draw(canvas: Canvas) -> None:
        canvas.panel(what, "")
        for label, row in groups.nlargest(MOST_GROUPS, "mean").iloc[::-1].iterrows():
            canvas.line([row.low, row.high], [label, label], "exact")
            canvas.points([row["mean"]], [label], "data")

    caption = f"The {what}: means and {100 * interval:g}% intervals"
    if len(groups) > MOST_GROUPS:
        caption += f", for the highest {MOST_GROUPS}"
    return {f"{caption}.": draw}


rate = proportion


def _errors(target: str, adequacy: Any) -> Pictures:
    mean, z = adequacy.predicted, adequacy.z

    def draw(canvas: Canvas) -> None:
        shown = _evenly(len(z))
        canvas.panel(f"predicted {target}", "error, as a normal score")
        canvas.band([mean.min(), mean.max()], [-1.96] * 2, [1.96] * 2, "context", "95% belong here")
        canvas.points(mean[shown], z[shown], "data", "rows")
        _draw_coverage(canvas, z)

    caption = (
        "Each row against a prediction made without it. If the model fits, the errors form a "
        "level band and the coverage follows the diagonal."
    )
    return {} if z is None else {caption: draw}


def _draw_coverage(canvas: Canvas, z: np.ndarray) -> None:
    levels = np.linspace(0, 1, 101)
    inside = np.searchsorted(np.sort(2 * ndtr(np.abs(z)) - 1), levels, "right") / len(z)
    reach = 1.36 / np.sqrt(len(z))  # Kolmogorov's 95% band
    canvas.panel("probability claimed", "share of held-out rows inside")
    canvas.band(levels, (levels - reach).clip(0), (levels + reach).clip(0, 1), "context", "chance")
    canvas.line([0, 1], [0, 1], "context")
    canvas.line(levels, inside, "exact", "found")


def _draw_path(canvas: Canvas, path: pd.DataFrame, prefix: str, role: str, label: str) -> None:
    shown = path.iloc[_evenly(len(path))]
    times = shown.time.to_numpy()
    canvas.band(times, shown[f"{prefix}low"], shown[f"{prefix}high"], role)
    canvas.line(times, shown[f"{prefix}mean"], role, label)


def _evenly(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int)
