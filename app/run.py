"""`twinbayes run`: verify topics and give lessons, write the report and print the verdicts."""

import os
import sys
import traceback
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from . import topics
from .lesson_run import LessonPage, run_lesson
from .lessons import LESSONS
from .reports.files import SCRIPT, is_own_trace, require_replaceable, staging
from .topic_run import Outcome, TopicPage, run_topic, trace_name
from .workers import side_by_side

type Page = TopicPage | LessonPage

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
    print(f"{_tally(pages)} Report: {out / 'index.html'}")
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
        return LessonPage(name, error=error)
    return TopicPage(name, [Outcome(name, error=error)])


def _split(pages: list[Page]) -> tuple[list[Outcome], list[LessonPage]]:
    outcomes = [each for page in pages if isinstance(page, TopicPage) for each in page.outcomes]
    return outcomes, [page for page in pages if isinstance(page, LessonPage)]


def write_site(folder: Path, pages: list[Page], seed: int) -> None:
    from .reports.records import document
    from .reports.rendering import render
    from .reports.sliders import script

    outcomes, lessons = _split(pages)
    texts = {
        "results.json": document(
            [
                {"topic": o.topic, "example": o.example, **o.record, "error": o.error}
                for o in outcomes
            ],
            [{"lesson": each.name, **each.record, "error": each.error} for each in lessons],
            seed,
        )
    }
    chapters: dict[str, list[Page]] = {}
    for before, page, after in zip([None, *pages[:-1]], pages, [*pages[1:], None], strict=True):
        chapters.setdefault(page.chapter, []).append(page)
        texts[f"{page.name}.html"] = render(
            page.template, title=page.title, page=page, before=before, after=after, script=SCRIPT
        )
    texts["index.html"] = render(
        "index.html",
        title="Closed forms against NUTS",
        chapters=chapters,
        tally=_tally(pages),
        seed=seed,
    )
    if any(page.interactive for page in pages):
        texts[SCRIPT] = script()
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _tally(pages: list[Page]) -> str:
    outcomes, lessons = _split(pages)
    words = {"Verdicts": [o.word for o in outcomes], "Lessons": [each.word for each in lessons]}
    return " ".join(
        f"{title}: " + ", ".join(f"{n} {word}" for word, n in Counter(found).items()) + "."
        for title, found in words.items()
        if found
    )


def _print_table(pages: list[Page]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("topic", "example", "verdict"):
        table.add_column(heading, no_wrap=True)
    for heading in ("draws", "sees (sd)", "time (s)"):
        table.add_column(heading, justify="right")
    outcomes, lessons = _split(pages)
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
