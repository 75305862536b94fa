"""The templates, in which every value is escaped."""

from typing import Any

import jinja2

from twinbayes.checks.draws import wording
from twinbayes.checks.result import Result

from . import typeset
from .records import versions

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 0.1 else (1e3 * seconds, "ms")
    return f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f}\N{NO-BREAK SPACE}{unit}"


def statistics(result: Any) -> list[str]:
    """The lines of a result's explanation that a page folds away."""
    if not isinstance(result, Result):
        return []
    density, draws = result.density, result.draws
    routine = density.findings if density and result.is_exact and result.claim.factors else []
    return [*routine, *(wording.statistics(draws) if draws else [])]


_TEMPLATES.globals.update(code_style=typeset.code_style, statistics=statistics, versions=versions())
_TEMPLATES.filters.update(
    duration=duration, inline=typeset.inline, paragraphs=typeset.paragraphs, python=typeset.python
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
