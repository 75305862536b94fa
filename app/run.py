"""`twinbayes run`: verify topics side by side, write the report and print the verdicts."""

import os
import sys
import traceback
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from .reports.files import require_replaceable, staging
from .topic_run import Outcome, run_topic
from .topics import CATALOGUE
from .workers import side_by_side

COLOURS = {"agree": "green", "disagree": "red", "inconclusive": "yellow"}


def run_topics(
    names: list[str], out: Path, traces: bool, jobs: int, sampling: dict[str, Any]
) -> list[str]:
    """The verdicts, with "failed" added for each example that raised."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file, not a folder")
    for name in ["index.html", "results.json", *(f"{name}.html" for name in names)]:
        require_replaceable(out / name)
    with staging(out) as scratch:
        work = partial(run_topic, traces=scratch if traces else None, sampling=sampling)
        results = side_by_side(work, names, jobs or min(os.cpu_count() or 1, 8))
        by_topic = {
            name: [Outcome(name, error="".join(traceback.format_exception(result)))]
            if isinstance(result, BaseException)
            else result
            for name, result in zip(names, results, strict=True)
        }
        outcomes = [outcome for group in by_topic.values() for outcome in group]
        _print_table(outcomes)
        _write(scratch, by_topic, outcomes, sampling["seed"])
    print(f"{_tally(outcomes)} Report: {out / 'index.html'}")
    return [o.verdict for o in outcomes] + ["failed" for o in outcomes if o.error]


def _write(
    folder: Path, by_topic: dict[str, list[Outcome]], outcomes: list[Outcome], seed: int
) -> None:
    from .reports.pages import render
    from .reports.records import document

    records = [
        {"topic": o.topic, "example": o.example, **o.record, "error": o.error} for o in outcomes
    ]
    texts = {
        f"{name}.html": render("topic.html", title=CATALOGUE[name], outcomes=group)
        for name, group in by_topic.items()
    }
    texts["results.json"] = document(records, seed)
    texts["index.html"] = render(
        "index.html",
        title="Closed forms against NUTS",
        topics=by_topic,
        titles=CATALOGUE,
        tally=_tally(outcomes),
        seed=seed,
    )
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _tally(outcomes: list[Outcome]) -> str:
    counts = Counter("failed" if outcome.error else outcome.verdict for outcome in outcomes)
    return "Verdicts: " + ", ".join(f"{count} {word}" for word, count in counts.items()) + "."


def _print_table(outcomes: list[Outcome]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("topic", "example", "verdict"):
        table.add_column(heading, no_wrap=True)
    for heading in ("draws", "sees (sd)", "time (s)"):
        table.add_column(heading, justify="right")
    for outcome in outcomes:
        draws, seconds = outcome.record.get("draws"), outcome.record.get("seconds", {})
        numbers = [f"{draws['n_draws']:,}", f"{draws['resolution']:.3f}"] if draws else ["", ""]
        verdict = f"[{COLOURS[outcome.verdict]}]{outcome.verdict}"
        table.add_row(
            outcome.topic, outcome.example, verdict, *numbers, f"{sum(seconds.values()):.1f}"
        )
        if outcome.error or outcome.verdict != "agree":
            reason = outcome.error or outcome.record["explanation"]
            print(f"\n{outcome.topic}/{outcome.example}: {reason}", file=sys.stderr)
    Console().print(table)
