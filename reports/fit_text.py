"""The record of `twinbayes fit` as tables of text, for the terminal and for the page."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

#: The terminal shows this many rows and columns of a table; the page and the JSON show more.
MOST_ROWS, MOST_COLUMNS = 40, 8


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def number(value: Any, sd: float = math.nan) -> str:
    """Four digits, or as many more as it takes to show a hundredth of `sd`."""
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞"
    if value == round(value) and abs(value) < 1e12:
        return f"{value:.0f}"
    wanted = math.log10(abs(value) / sd) + 2 if 0 < sd < math.inf else 0
    whole = math.log10(abs(value)) + 1e-4 if abs(value) < 1e9 else 0
    return f"{value:.{min(math.ceil(max(wanted, whole, 4)), 15)}g}"


def _grid(title: str, rows: Mapping[str, Mapping[str, Any]], names: dict[str, str]) -> Grid:
    keys = list(next(iter(rows.values()), {}))
    body = [
        [name, *(number(row[key], row.get("sd", math.nan)) for key in keys)]
        for name, row in rows.items()
    ]
    return Grid(title, ["", *(names.get(key, key) for key in keys)], body)


def estimates(record: Mapping[str, Any]) -> list[Grid]:
    tail = 50 * (1 - record["interval"])
    names = {"low": f"{tail:g}%", "high": f"{100 - tail:g}%"}
    names |= {"nuts_mean": "NUTS mean", "nuts_sd": "NUTS sd"}
    tables = [
        _grid(title[0].upper() + title[1:], rows, names if title == "forecast" else {})
        for title, rows in record["tables"].items()
        if rows
    ]
    return [_grid("Posterior", record["posterior"], names), *tables]


def priors(record: Mapping[str, Any]) -> Grid:
    rows = []
    for name, prior in record["priors"].items():
        numbers = {key: value for key, value in prior.items() if key not in ("law", "source")}
        values = [f"{key} {number(value)}" for key, value in numbers.items()]
        law = number(prior["value"]) if "value" in prior else ", ".join([prior["law"], *values])
        rows.append([name, law, prior["source"]])
    return Grid("Priors", ["", "law or value", "source"], rows)


def checks(record: Mapping[str, Any]) -> Grid:
    fit = record["fit"]
    rows = [
        [
            name,
            f"{check['value']:.3g}",
            f"{check['low']:.3g} to {check['high']:.3g}",
            "ok" if check["passed"] else "FAILS",
        ]
        for name, check in fit["checks"].items()
    ]
    rows += [[name, number(value), "", ""] for name, value in fit["scores"].items()]
    title = f"Does the model fit? {fit['verdict'].capitalize()} ({fit['method']})."
    return Grid(title, ["", "found", "allowed", ""], rows)


def text(record: Mapping[str, Any]) -> str:
    lines = [f"{record['title']}, from {record['rows']['used']:,} rows of {record['file']}"]
    lines += [f"  {note}" for note in record["notes"]]
    for grid in [priors(record), *estimates(record), checks(record)]:
        lines += [
            "",
            grid.title,
            *_aligned(grid, str.ljust if grid.title == "Priors" else str.rjust),
        ]
    lines += [f"  {advice}" for advice in record["fit"]["advice"]]
    twins = record["twins"]
    verdict = twins["explanation"] if twins else "Not checked: --exact-only skips NUTS."
    lines += ["", *f"Do the twins agree? {verdict}".splitlines(), ""]
    # A name from the file must not be able to steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _aligned(grid: Grid, justify: Any) -> list[str]:
    if len(grid.header) > MOST_COLUMNS + 1:
        return ["  Too wide to print; it is in the report and the JSON."]
    rows = [grid.header, *grid.rows[:MOST_ROWS]] if grid.rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(["", row[0].ljust(widths[0]), *map(justify, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    more = len(grid.rows) - MOST_ROWS
    return lines + [f"  and {more:,} more rows, in the report and the JSON"] * (more > 0)
