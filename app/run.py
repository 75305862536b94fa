"""`twinbayes run`: verify topics and give lessons, write the report and print the verdicts."""

import os
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from . import topics
from .lesson_run import lesson_page, run_lesson
from .lessons import LESSONS
from .reports.course import Outcome, Page, split, tally, write_site
from .reports.files import SCRIPT, is_own_trace, require_replaceable, staging
from .topic_run import run_topic, topic_page, trace_name
from .workers import side_by_side

COLOURS = {"agree": "green", "shown": "green", "disagree": "red"}


def run_topics(
    names: list[str], out: Path, traces: bool, jobs: int, sampling: dict[str, Any]
) -> list[str]:
    """The verdicts that decide the exit code. `names` may hold lessons too."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file, not a folder")
    for name in ["index.html", "results.json", SCRIPT, *(f"{name}.html" for name in names)]:
        require_replaceable(out / name)
    if traces:
        _require_own_traces([name for name in names if name not in LESSONS], out)
    with staging(out) as scratch:
        work = partial(run_job, traces=scratch if traces else None, sampling=sampling)
        results = side_by_side(work, names, jobs or min(os.cpu_count() or 1, 8))
        pages = [
            _failed(name, result) if isinstance(result, BaseException) else result
            for name, result in zip(names, results, strict=True)
        ]
        _print_table(pages)
        write_site(scratch, pages, sampling["seed"])
    print(f"{tally(pages)} Report: {out / 'index.html'}")
    return [verdict for page in pages for verdict in page.verdicts]


def _require_own_traces(names: list[str], out: Path) -> None:
    for name in names:
        # Loading a topic takes seconds, so its examples are asked for only in case of doubt.
        for file in out.glob(trace_name(name, "*")):
            if is_own_trace(file):
                continue
            if file.name in [trace_name(name, key) for key in topics.load(name).examples]:
                raise ValueError(f"{file} is not a twinbayes trace; move it, or change --out")


def run_job(name: str, traces: Path | None, sampling: dict[str, Any]) -> Page:
    return run_lesson(name, sampling) if name in LESSONS else run_topic(name, traces, sampling)


def _failed(name: str, exception: BaseException) -> Page:
    error = "".join(traceback.format_exception(exception))
    if name in LESSONS:
        return lesson_page(name, error=error)
    return topic_page(name, [Outcome(name, error=error)])


def _print_table(pages: list[Page]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("topic", "example", "verdict"):
        table.add_column(heading, no_wrap=True)
    for heading in ("draws", "sees (sd)", "time (s)"):
        table.add_column(heading, justify="right")
    outcomes, lessons = split(pages)
    for outcome in outcomes:
        draws, seconds = outcome.record.get("draws"), outcome.record.get("seconds", {})
        numbers = [f"{draws['n_draws']:,}", f"{draws['resolution']:.3f}"] if draws else ["", ""]
        total = f"{sum(seconds.values()):.1f}"
        table.add_row(outcome.topic, outcome.example, _coloured(outcome.word), *numbers, total)
        if outcome.word != "agree":
            reason = outcome.error or outcome.record["explanation"]
            print(f"\n{outcome.topic}/{outcome.example}: {reason}", file=sys.stderr)
    for lesson in lessons:
        total = f"{lesson.record.get('seconds', 0):.1f}"
        table.add_row(lesson.name, "lesson", _coloured(lesson.word), "", "", total)
        if lesson.word != "shown":
            missed = (text for text, held in lesson.record.get("tests", {}).items() if not held)
            reason = lesson.error or "did not hold: " + "; ".join(missed)
            print(f"\n{lesson.name}: {reason}", file=sys.stderr)
    Console().print(table)


def _coloured(word: str) -> str:
    return f"[{COLOURS.get(word, 'yellow')}]{word}"
