"""Give one lesson, and keep what its page and results.json need."""

from typing import Any

from . import lessons
from .reports.course import LessonPage
from .topic_run import say


def lesson_page(name: str, *parts: Any, **named: Any) -> LessonPage:
    return LessonPage(name, lessons.LESSONS[name], *parts, **named)


def run_lesson(name: str, sampling: dict[str, Any]) -> LessonPage:
    from .lessons.lesson import Lesson

    say(name, "computing")
    module, lesson = lessons.load(name), Lesson(sampling["seed"], sampling["timeout"])
    module.teach(lesson)
    page = lesson_page(name, module.QUESTION, module.POINT, "\n".join(lesson.fragments))
    page.picture, page.interactive, page.record = lesson.cover, lesson.interactive, lesson.record()
    say(name, page.word)
    return page
