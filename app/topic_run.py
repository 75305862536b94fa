"""Verify one topic's examples and draw them. A failure becomes an outcome, never an exception."""

import inspect
import sys
import time
import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import topics
from .reports.course import Outcome, TopicPage
from .topics.topic import Inputs, Topic, for_side

if TYPE_CHECKING:
    from .checks.result import Result

#: What a topic's formula is called on a run that did not prove it.
CLOSED_FORM = "closed form"


def topic_page(name: str, *parts: Any) -> TopicPage:
    return TopicPage(name, topics.CATALOGUE[name], topics.chapter(name), *parts)


def run_topic(name: str, traces: Path | None, sampling: dict[str, Any]) -> TopicPage:
    topic = topics.load(name)
    page = topic_page(name, [], topic.question, theory(name, topic))
    for key, example in topic.examples.items():
        outcome = Outcome(name, key, example.title, example.story, example.credit)
        try:
            _fill(outcome, topic, traces, sampling)
        except Exception:
            outcome.error = traceback.format_exc()
        say(f"{name}/{key}", outcome.word)
        page.outcomes.append(outcome)
    return page


def trace_name(topic: str, example: str) -> str:
    return f"{topic}.{example}.nc"


def theory(name: str, topic: Topic) -> str:
    from .by_hand import by_hand
    from .reports.rendering import render
    from .topics import source

    example = next(iter(topic.examples.values()))
    inputs = for_side(source.plain_inputs(name, example.inputs())[0], "analytic")
    formula, model, run = source.notebook_cells(name, example, list(topic.posterior(**inputs)))
    files = {
        f"{folder}/{name}.py": inspect.getsource(sys.modules[f"{__package__}.{folder}.{name}"])
        for folder in ("analytic", "models")
    }
    cells = {"formula": formula, "model": model, "run": run}
    page = render("theory.html", topic=topic, example=example, cells=cells, files=files)
    return page + by_hand(name, topic)


def compare_twins(topic: Topic, inputs: Inputs, **options: Any) -> tuple[Any, Result]:
    from .checks.verify import verify

    exact = topic.posterior(**for_side(inputs, "analytic"))
    return exact, verify(topic.build_model(**for_side(inputs, "model")), exact, **options)


def time_closed_form(topic: Topic, inputs: Inputs) -> float:
    """Seconds to every mean and sd. Call it after the check, which has compiled what is needed."""
    start = time.perf_counter()
    for law in topic.posterior(**for_side(inputs, "analytic")).values():
        _ = law.mean, law.sd
    return time.perf_counter() - start


def _fill(outcome: Outcome, topic: Topic, traces: Path | None, sampling: dict[str, Any]) -> None:
    from .reports import canvas, files, images, pages, records, rendering, sliders
    from .reports.selection import Names

    example = topic.examples[outcome.example]
    inputs = example.inputs()
    progress = partial(say, f"{outcome.topic}/{outcome.example}")
    if example.fast:
        fast: Any = topics.fast_form(outcome.topic)
        topic = replace(topic, build_model=fast.build_model)
        cost = fast.__doc__.strip().split("\n\n")
        source = {f"models/fast/{outcome.topic}.py": inspect.getsource(fast)}
        outcome.form = rendering.render("fast_form.html", paragraphs=cost, files=source)
    exact, result = compare_twins(topic, inputs, progress=progress, **sampling)
    result.seconds["closed_form"] = time_closed_form(topic, inputs)
    outcome.record = records.record(result) | {"model": "fast" if example.fast else "textbook"}
    if traces and result.trace is not None:
        name = trace_name(outcome.topic, outcome.example)
        files.write_trace(result.trace, traces / name)
        outcome.record["trace"] = name

    start = time.perf_counter()
    if outcome.record["moments"]:
        draws = {
            str(name): array.to_numpy().reshape(-1, *array.shape[2:])
            for name, array in result.require_trace()["posterior"].data_vars.items()
        }
        seen = for_side(inputs, "analytic")
        unproved = "" if result.is_exact else CLOSED_FORM
        figures = canvas.panels(lambda on: example.picture(on, seen, exact, draws), unproved)
        outcome.picture = images.Image.of(figures, example.caption, name="picture")
        if example.explorer:
            outcome.explorer = sliders.section(example.explorer(seen, draws))
    outcome.section = pages.result_section(result, outcome.picture, Names(unproved=CLOSED_FORM))
    outcome.record["seconds"] = result.seconds | {"page": time.perf_counter() - start}


def say(subject: str, text: str) -> None:
    sys.stderr.write(f"{subject}: {text}\n")
    sys.stderr.flush()
