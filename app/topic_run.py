"""Verify one topic's examples and draw them. A failure becomes an outcome, never an exception."""

import sys
import time
import traceback
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from . import topics
from .topics.topic import Topic, for_side


@dataclass
class Outcome:
    topic: str
    example: str = "all"
    title: str = "This topic could not be run"
    question: str = ""
    story: str = ""
    credit: str = ""
    record: dict[str, Any] = field(default_factory=lambda: {"verdict": "inconclusive"})
    section: str = ""
    picture: Any = None
    error: str | None = None

    @property
    def verdict(self) -> str:
        return self.record["verdict"]


def run_topic(name: str, traces: Path | None, sampling: dict[str, Any]) -> list[Outcome]:
    topic, outcomes = topics.load(name), []
    for key, example in topic.examples.items():
        outcome = Outcome(name, key, example.title, topic.question, example.story, example.credit)
        try:
            _fill(outcome, topic, traces, sampling)
        except Exception:
            outcome.error = traceback.format_exc()
        _say(outcome, "failed" if outcome.error else outcome.verdict)
        outcomes.append(outcome)
    return outcomes


def _fill(outcome: Outcome, topic: Topic, traces: Path | None, sampling: dict[str, Any]) -> None:
    from .checks.verify import verify
    from .reports import canvas, files, pages, records

    example = topic.examples[outcome.example]
    inputs = example.inputs()
    start = time.perf_counter()
    exact = topic.posterior(**for_side(inputs, "analytic"))
    seconds = time.perf_counter() - start
    model = topic.build_model(**for_side(inputs, "model"))
    result = verify(model, exact, progress=partial(_say, outcome), **sampling)
    result.seconds["closed_form"] = seconds
    outcome.record = records.record(result)

    if result.trace is not None:
        if traces:
            outcome.record["trace"] = f"{outcome.topic}.{outcome.example}.nc"
            files.write_trace(result.trace, traces / outcome.record["trace"])
        draws = {
            str(name): array.to_numpy().reshape(-1, *array.shape[2:])
            for name, array in result.trace["posterior"].data_vars.items()
        }
        seen = for_side(inputs, "analytic")
        figure = canvas.picture(lambda on: example.picture(on, seen, exact, draws))
        outcome.picture = pages.Image.of(figure, example.caption)
    outcome.section = pages.result_section(result, outcome.picture)


def _say(outcome: Outcome, text: str) -> None:
    sys.stderr.write(f"{outcome.topic}/{outcome.example}: {text}\n")
    sys.stderr.flush()
