"""Give one lesson, and keep what its page and results.json need."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from . import lessons
from .topic_run import say


@dataclass
class LessonPage:
    template: ClassVar[str] = "lesson.html"
    chapter: ClassVar[str] = "Lessons: MCMC against conjugacy"
    name: str
    question: str = ""
    point: str = ""
    #: An HTML fragment.
    body: str = ""
    picture: Any = None
    interactive: bool = False
    record: dict[str, Any] = field(default_factory=lambda: {"shown": False, "checks": []})
    error: str | None = None

    @property
    def title(self) -> str:
        return f"{list(lessons.LESSONS).index(self.name) + 1}. {lessons.LESSONS[self.name]}"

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
            ("intended", "", f"{check['subject']}: {check['verdict']}") for check in intended
        ]

    @property
    def verdicts(self) -> list[str]:
        """For the exit code, in which an intended disagreement plays no part."""
        unplanned = [check["verdict"] for check in self.record["checks"] if not check["intended"]]
        return ["agree" if self.word == "shown" else "inconclusive", *unplanned]


def run_lesson(name: str, sampling: dict[str, Any]) -> LessonPage:
    from .lessons.lesson import Lesson

    say(name, "computing")
    module, lesson = lessons.load(name), Lesson(sampling["seed"], sampling["timeout"])
    module.teach(lesson)
    page = LessonPage(name, module.QUESTION, module.POINT, "\n".join(lesson.fragments))
    page.picture, page.interactive, page.record = lesson.cover, lesson.interactive, lesson.record()
    say(name, page.word)
    return page
