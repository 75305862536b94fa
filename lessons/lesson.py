"""What a lesson works with: seeded samplers, a page to fill, and the tests of its point."""

import inspect
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm

from twinbayes import topics
from twinbayes.checks.result import Result
from twinbayes.checks.sampler.nuts import Sampler
from twinbayes.checks.verify import verify
from twinbayes.reports import canvas, sliders
from twinbayes.reports.images import Image
from twinbayes.reports.rendering import render
from twinbayes.reports.tables import Table
from twinbayes.topics.topic import Canvas, Explorer, Inputs
from twinbayes.topics.worked import Worked

#: Twice a topic's, which takes a quarter of the draws. A lesson's errors are far larger.
TOLERANCE = 0.1


def example(topic: str, key: str) -> Inputs:
    return topics.load(topic).examples[key].inputs()


class Lesson:
    """`timeout` is in seconds for each model. Samplers are nutpie's."""

    def __init__(self, seed: int, timeout: float | None = None) -> None:
        self._seeds, self._timeout = np.random.default_rng(seed), timeout
        self._start = time.perf_counter()
        #: The page's parts, as HTML.
        self.fragments: list[str] = []
        #: The figure for the index: the first, unless the lesson sets another.
        self.cover: Image | None = None
        self.interactive = False
        #: What was measured, for results.json.
        self.numbers: dict[str, Any] = {}
        self._tests: dict[str, bool] = {}
        self._checks: list[dict[str, Any]] = []

    def seed(self) -> int:
        return int(self._seeds.integers(2**31))

    def sampler(self, model: pm.Model, keep: Sequence[str] = ()) -> Sampler:
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        return Sampler(model, list(keep), "nutpie", None, deadline)

    def verify(self, model: pm.Model, claim: Any, **settings: Any) -> Result:
        return verify(model, claim, self.seed(), TOLERANCE, self._timeout, **settings)

    def _add(self, kind: str, **values: Any) -> None:
        self.fragments.append(render("lesson_part.html", kind=kind, **values))

    def text(self, heading: str, passage: str) -> None:
        self._add("text", heading=heading, passage=inspect.cleandoc(passage))

    def code(self, title: str, function: Callable[..., Any]) -> None:
        self._add("code", title=title, source=inspect.getsource(function))

    def worked(self, formula: Callable[..., Any], inputs: Inputs) -> None:
        self._add("worked", worked=Worked.of(formula, inputs))

    def table(self, title: str, header: list[str], rows: list[list[str]], note: str) -> None:
        self._add("table", table=Table(title, note, header, rows))

    def figure(self, draw: Callable[[Canvas], object], caption: str) -> None:
        image = Image.of(canvas.panels(draw), caption)
        self.cover = self.cover or image
        self._add("figure", image=image)

    def explore(self, explorer: Explorer) -> None:
        self.interactive = True
        self.fragments.append(sliders.section(explorer))

    def verdict(self, subject: str, result: Result, fault: str | None = None) -> None:
        """Show a check. It should agree, unless `fault` names who it is meant to blame."""
        intended = fault is not None and result.blame == fault
        found = {"verdict": result.verdict, "blame": result.blame, "explanation": str(result)}
        self._checks.append({"subject": subject, "intended": intended, **found})
        self._add("verdict", subject=subject, result=result, intended=intended)
        wanted = f"blames the {fault}" if fault else "agrees"
        self.test(f"the check of “{subject}” {wanted}", intended if fault else bool(result))

    def test(self, statement: str, held: Any) -> None:
        self._tests[statement] = bool(held)

    def record(self) -> dict[str, Any]:
        return {
            "shown": bool(self._tests) and all(self._tests.values()),
            "tests": self._tests,
            "checks": self._checks,
            "numbers": self.numbers,
            "seconds": time.perf_counter() - self._start,
        }
