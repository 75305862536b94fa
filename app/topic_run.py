"""Verify one topic's examples and draw them. A failure becomes an outcome, never an exception."""

import inspect
import sys
import time
import traceback
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from . import topics
from .topics.topic import Inputs, Topic, for_side

if TYPE_CHECKING:
    from .checks.result import Result


@dataclass
class Outcome:
    topic: str
    example: str = "all"
    title: str = "This topic could not be run"
    story: str = ""
    credit: str = ""
    record: dict[str, Any] = field(default_factory=lambda: {"verdict": "inconclusive"})
    #: HTML fragments.
    section: str = ""
    explorer: str = ""
    picture: Any = None
    error: str | None = None

    @property
    def verdict(self) -> str:
        return self.record["verdict"]

    @property
    def word(self) -> str:
        return "failed" if self.error else self.verdict


@dataclass
class TopicPage:
    template: ClassVar[str] = "topic.html"
    name: str
    outcomes: list[Outcome]
    question: str = ""
    #: The model, the derivation and the sources, as an HTML fragment.
    theory: str = ""

    @property
    def title(self) -> str:
        return topics.CATALOGUE[self.name]

    @property
    def chapter(self) -> str:
        return topics.chapter(self.name)

    @property
    def picture(self) -> Any:
        return self.outcomes[0].picture

    @property
    def interactive(self) -> bool:
        return any(outcome.explorer for outcome in self.outcomes)

    @property
    def glance(self) -> list[tuple[str, str, str]]:
        """The index's lines: a badge, an anchor and a text."""
        return [(each.word, f"#{each.example}", each.title) for each in self.outcomes]

    @property
    def verdicts(self) -> list[str]:
        return [word for each in self.outcomes for word in (each.verdict, each.word)]


def run_topic(name: str, traces: Path | None, sampling: dict[str, Any]) -> TopicPage:
    topic = topics.load(name)
    page = TopicPage(name, [], topic.question, _theory(name, topic))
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


def _theory(name: str, topic: Topic) -> str:
    from .reports.rendering import render

    twins = {"Closed form": "analytic", "PyMC model": "models"}
    sources = {
        f"{title}: `{folder}/{name}.py`": inspect.getsource(
            sys.modules[f"{__package__}.{folder}.{name}"]
        )
        for title, folder in twins.items()
    }
    return render("theory.html", model=topic.model, derivation=topic.derivation, sources=sources)


def compare_twins(topic: Topic, inputs: Inputs, **options: Any) -> tuple[Any, "Result"]:
    from .checks.verify import verify

    start = time.perf_counter()
    exact = topic.posterior(**for_side(inputs, "analytic"))
    seconds = time.perf_counter() - start
    result = verify(topic.build_model(**for_side(inputs, "model")), exact, **options)
    result.seconds["closed_form"] = seconds
    return exact, result


def _fill(outcome: Outcome, topic: Topic, traces: Path | None, sampling: dict[str, Any]) -> None:
    from .reports import canvas, files, pages, records, sliders

    example = topic.examples[outcome.example]
    inputs = example.inputs()
    progress = partial(say, f"{outcome.topic}/{outcome.example}")
    exact, result = compare_twins(topic, inputs, progress=progress, **sampling)
    outcome.record = records.record(result)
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
        figures = canvas.panels(lambda on: example.picture(on, seen, exact, draws))
        outcome.picture = pages.Image.of(figures, example.caption)
        if example.explorer:
            outcome.explorer = sliders.section(example.explorer(seen, draws))
    outcome.section = pages.result_section(result, outcome.picture)
    outcome.record["seconds"] = result.seconds | {"page": time.perf_counter() - start}


def say(subject: str, text: str) -> None:
    sys.stderr.write(f"{subject}: {text}\n")
    sys.stderr.flush()
