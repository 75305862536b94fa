"""The course: a record for each page, and the site that is written from them."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from .files import SCRIPT

#: A short way in, from one unknown to many, for a reader who is new to the subject.
FIRST_STEPS = ["beta_binomial", "normal_mean", "linear_regression", "monte_carlo_error"]


@dataclass
class Outcome:
    topic: str
    example: str = "all"
    title: str = "This topic could not be run"
    story: str = ""
    credit: str = ""
    record: dict[str, Any] = field(default_factory=lambda: {"verdict": "inconclusive"})
    #: HTML fragments.
    form: str = ""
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
    title: str
    chapter: str
    outcomes: list[Outcome]
    question: str = ""
    #: The model, the derivation and the sources, as an HTML fragment.
    theory: str = ""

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


@dataclass
class LessonPage:
    template: ClassVar[str] = "lesson.html"
    chapter: ClassVar[str] = "Lessons: MCMC against conjugacy"
    name: str
    title: str
    question: str = ""
    point: str = ""
    #: An HTML fragment.
    body: str = ""
    picture: Any = None
    interactive: bool = False
    record: dict[str, Any] = field(default_factory=lambda: {"shown": False, "checks": []})
    error: str | None = None

    @property
    def word(self) -> str:
        return "failed" if self.error else "shown" if self.record["shown"] else "not shown"

    @property
    def glance(self) -> list[tuple[str, str, str]]:
        """The index's lines: a badge, an anchor and a text."""
        if self.error:
            return [(self.word, "", "This lesson could not be run")]
        intended = [check for check in self.record["checks"] if check["intended"]]
        return [(self.word, "#point", self.point)] + [
            ("intended", "", f"Made to fail: {_uncapitalised(check['subject'])}")
            for check in intended
        ]

    @property
    def verdicts(self) -> list[str]:
        """For the exit code, in which an intended disagreement plays no part."""
        unplanned = [check["verdict"] for check in self.record["checks"] if not check["intended"]]
        return ["agree" if self.word == "shown" else "inconclusive", *unplanned]


def _uncapitalised(text: str) -> str:
    return text[0].lower() + text[1:]


type Page = TopicPage | LessonPage


def split(pages: list[Page]) -> tuple[list[Outcome], list[LessonPage]]:
    outcomes = [each for page in pages if isinstance(page, TopicPage) for each in page.outcomes]
    return outcomes, [page for page in pages if isinstance(page, LessonPage)]


def write_site(folder: Path, pages: list[Page], seed: int) -> None:
    from .records import document
    from .rendering import render
    from .sliders import script

    outcomes, lessons = split(pages)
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
    for page in pages:
        chapters.setdefault(page.chapter, []).append(page)
    course = {page.name: page for chapter in chapters.values() for page in chapter}
    shared = {"chapters": chapters, "course": course, "script": SCRIPT}
    for page in pages:
        texts[f"{page.name}.html"] = render(page.template, title=page.title, page=page, **shared)
    texts["index.html"] = render(
        "index.html",
        title="Bayesian inference, done twice",
        examples=Counter(each.word for each in outcomes),
        lessons=Counter(each.word for each in lessons),
        first_steps=[course[name] for name in FIRST_STEPS if name in course],
        seed=seed,
        **shared,
    )
    if any(page.interactive for page in pages):
        texts[SCRIPT] = script()
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def tally(pages: list[Page]) -> str:
    outcomes, lessons = split(pages)
    words = {"Verdicts": [o.word for o in outcomes], "Lessons": [each.word for each in lessons]}
    return " ".join(
        f"{title}: " + ", ".join(f"{n} {word}" for word, n in Counter(found).items()) + "."
        for title, found in words.items()
        if found
    )
