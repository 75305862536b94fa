"""Lessons on MCMC against conjugacy, each computed afresh. Listing them imports nothing heavy.

A lesson's module has a `QUESTION`, a `POINT` and `teach(lesson)`, which fills in a `Lesson`.
"""

from importlib import import_module
from types import ModuleType

#: The name of each lesson's module, and its title.
LESSONS = {
    "monte_carlo_error": "MCMC error is not posterior uncertainty",
    "wrong_sampler": "When the sampler is wrong",
    "geometry": "Geometry sets the pace",
    "wrong_formula": "When the formula is wrong",
    "beyond_conjugacy": "Where conjugacy ends",
    "occams_razor": "Occam’s razor and Lindley’s paradox",
    "cost": "What each twin costs",
}


def load(name: str) -> ModuleType:
    if name not in LESSONS:
        raise ValueError(f"there is no lesson {name!r}; choose from {', '.join(LESSONS)}")
    return import_module(f".{name}", __name__)
