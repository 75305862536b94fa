"""The record of `twinbayes fit` as tables of text, for the terminal and for the page."""

import math
from collections.abc import Mapping
from html import escape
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


def origin(record: Mapping[str, Any]) -> str:
    rows = f"{record['rows']['used']:,} rows"
    return f"{rows} of {record['file']}" if record["file"] else rows


def twins(record: Mapping[str, Any]) -> str:
    """The check names the model's own variables, so its details are given only if it failed."""
    if record["verdict"] == "agree":
        draws = record["twins"]["draws"]
        return (
            "AGREE: NUTS, run on the same model, matches the closed form on what was compared.\n"
            f"  A mean off by {draws['resolution']:.2g} sd would have shown in the draws.\n"
            f"  {draws['n_draws']:,} draws ({draws['ess']:,.0f} effective), "
            f"R-hat {draws['r_hat']:.3f}, {draws['divergences']:,} divergences."
        )
    if record["twins"]:
        units = "Names and numbers in these lines are the model's, and may be standardised."
        return f"{record['twins']['explanation']}\n  {units}"
    how = "--exact-only skips NUTS" if record["file"] else "verify() runs NUTS"
    return f"Not checked: {how}."


def _compared(record: Mapping[str, Any]) -> list[str]:
    return [f"  {record['twins']['compared']}"] if record["twins"] else []


def html(record: Mapping[str, Any]) -> str:
    """For a notebook, in its own style. Every piece of text is escaped."""

    def tagged(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{escape(each)}</{tag}>" for each in texts)

    def table(grid: Grid) -> str:
        shown = [row[: MOST_COLUMNS + 1] for row in [grid.header, *grid.rows[:MOST_ROWS]]]
        body = "".join(f"<tr>{tagged('th', r[:1])}{tagged('td', r[1:])}</tr>" for r in shown[1:])
        head = f"<thead><tr>{tagged('th', shown[0])}</tr></thead>"
        cut = len(grid.rows) > MOST_ROWS or len(grid.header) > MOST_COLUMNS + 1
        size = [f"Part of {len(grid.rows):,} rows × {len(grid.header) - 1} columns."] if cut else []
        return f"<table>{head}<tbody>{body}</tbody></table>{tagged('p', size)}" if body else ""

    parts = [tagged("h4", [f"{record['title']}, from {origin(record)}"])]
    parts.append(f"<ul>{tagged('li', record['notes'])}</ul>")
    parts += [
        tagged("h5", [grid.title]) + table(grid) for grid in [*estimates(record), checks(record)]
    ]
    parts.append(tagged("p", record["fit"]["advice"]))
    parts.append(f"<details><summary>Priors</summary>{table(priors(record))}</details>")
    parts.append(tagged("p", f"Do the twins agree? {twins(record)}".splitlines()))
    parts.append(tagged("p", _compared(record)))
    return f"<div>{''.join(parts)}</div>"


def text(record: Mapping[str, Any]) -> str:
    lines = [f"{record['title']}, from {origin(record)}"]
    lines += [f"  {note}" for note in record["notes"]]
    for grid in [priors(record), *estimates(record), checks(record)]:
        lines += [
            "",
            grid.title,
            *_aligned(grid, str.ljust if grid.title == "Priors" else str.rjust),
        ]
    lines += [f"  {advice}" for advice in record["fit"]["advice"]]
    lines += ["", *f"Do the twins agree? {twins(record)}".splitlines(), *_compared(record), ""]
    # A name from the file must not be able to steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _aligned(grid: Grid, justify: Any) -> list[str]:
    if len(grid.header) > MOST_COLUMNS + 1:
        return ["  Too wide to print; it is in the report and the JSON."]
    rows = [grid.header, *grid.rows[:MOST_ROWS]] if grid.rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            ["", row[0].ljust(widths[0]), *map(justify, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in rows
    ]
    more = len(grid.rows) - MOST_ROWS
    return lines + [f"  and {more:,} more rows, in the report and the JSON"] * (more > 0)
