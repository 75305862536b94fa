"""`check_formula`: a formula on many data sets and priors, and the simplest on which it fails."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pymc as pm

from ..claims import listed
from ..density.check import DensityJudge, probing
from ..density.states import States
from ..draws.verdict import Verdict
from ..reading import Circular
from ..result import Conditionals, Finding, Result
from .inputs import Inputs, as_numbers, roundings, row_count, varied, with_rows

#: After the inputs as given: each trial's rows, as a number or as a multiple of the given ones.
TRIALS: list[Callable[[int], int]] = [
    lambda n: n,
    lambda n: n + 1,
    lambda n: 1,
    lambda n: 2,
    lambda n: n - 1,
    lambda n: 3 * n + 1,
    lambda n: n,
]


@dataclass(frozen=True, repr=False, eq=False)
class Formula(Finding):
    """`result` is the check on `inputs`: the simplest that failed, or else those given."""

    result: Result | Conditionals
    inputs: Inputs
    given: Inputs
    #: How many sets of inputs were checked, and the names that were the same in them all.
    tried: int
    unvaried: list[str]

    @property
    def verdict(self) -> Verdict:
        lonely = self.tried == 1 and self.result.verdict == "agree"
        return "inconclusive" if lonely else self.result.verdict

    @property
    def blame(self) -> str | None:
        return self.result.blame

    @property
    def repair(self) -> dict[str, Any]:
        return self.result.repair

    @property
    def changed(self) -> Inputs:
        return {k: x for k, x in self.inputs.items() if not _equal(x, self.given[k])}

    @property
    def headline(self) -> str:
        if self.result.verdict == "agree":
            if self.tried == 1:
                return "the formula is right for the inputs given, but no others could be tried"
            return f"the formula is right on all {self.tried} sets of inputs"
        where = "the inputs given"
        if self.changed:
            where = listed(f"{name} = {_shown(x)}" for name, x in self.changed.items())
        return (
            f"the formula {'fails' if self.verdict == 'disagree' else 'is undecided'} for {where}"
        )

    def explanation(self) -> list[str]:
        if self.result.verdict == "agree":
            kept = [f"Never varied: {listed(self.unvaried)}."] if self.unvaried else []
            return [f"In each, {self.result.headline}.", *kept]
        rest = ["The other inputs are as given."] if 0 < len(self.changed) < len(self.given) else []
        return [*rest, *self.result.explanation()]

    def hinted(self) -> Self:
        return replace(self, result=self.result.hinted())


def check_formula(
    build_model: Callable[..., pm.Model],
    formula: Callable[..., Any],
    inputs: Mapping[str, Any],
    *,
    seed: int = 0,
) -> Formula:
    """Whether `formula(**inputs)` is right about `build_model(**inputs)`, on inputs like these.

    It is true only if all agree, so `assert tb.check_formula(...)` is a whole test.
    """
    if not (callable(build_model) and callable(formula) and isinstance(inputs, Mapping)):
        raise ValueError("build_model and formula must be functions, and inputs their keywords")
    given, rng = dict(inputs), np.random.default_rng(seed)
    trial, moved = _Trial(build_model, formula), set[str]()
    first = trial.check(DensityJudge(build_model(**given)), given)
    if first.verdict != "agree":
        return Formula(first, given, given, 1, [])
    undecided, tried = None, 1
    for k, rows in enumerate(TRIALS):
        for other, judge in trial.others(given, rows(row_count(given)), bool(k % 2), rng):
            verdict = trial.verdict(judge, other)
            if verdict == "disagree":
                simplest = trial.simplest(other, given)
                return Formula(trial.explained(simplest), simplest, given, tried + 1, [])
            changed = {name for name in given if not _equal(other[name], given[name])}
            if verdict == "agree" and changed:
                tried, moved = tried + 1, moved | changed
            undecided = other if verdict == "inconclusive" else undecided
    if undecided:
        return Formula(trial.explained(undecided), undecided, given, tried + 1, [])
    return Formula(first, given, given, tried, [name for name in given if name not in moved])


class _Trial:
    def __init__(self, build_model: Callable[..., pm.Model], formula: Callable[..., Any]) -> None:
        self.build_model, self.formula = build_model, formula
        #: The inputs that the model has refused to have changed.
        self.fixed: set[str] = set()

    def check(self, judge: DensityJudge, inputs: Inputs) -> Result | Conditionals:
        claim = self.formula(**inputs)
        try:
            return judge.result(claim)
        except Circular:
            return judge.conditionals(claim)

    def judge(self, inputs: Inputs, explain: bool = False) -> DensityJudge | None:
        """None if these inputs make no model."""
        try:
            with probing():
                judge = DensityJudge(self.build_model(**inputs), explain)
                return judge if States(judge.joint, [], set(), True, patience=30).start else None
        except Exception:  # the user's function, on inputs that it may never have been meant for
            return None

    def verdict(self, judge: DensityJudge, inputs: Inputs) -> Verdict:
        try:
            with probing():
                return self.check(judge, inputs).verdict
        except Exception:
            return "disagree"

    def explained(self, inputs: Inputs) -> Result | Conditionals:
        judge = DensityJudge(self.build_model(**inputs))
        try:
            with probing():
                return self.check(judge, inputs)
        except Exception as error:
            return Result.saying("disagree", f"It gives no law: {type(error).__name__}: {error}")

    def others(
        self, given: Inputs, count: int, signed: bool, rng: np.random.Generator
    ) -> Iterator[tuple[Inputs, DensityJudge]]:
        """Every input changed at once, or else as many as the model takes."""
        own = row_count(given)
        rows = np.resize(rng.permutation(own), count) if 0 < count != own > 0 else np.arange(own)
        new = given | {n: varied(given, n, rng, signed) for n in given if n not in self.fixed}
        if judge := self.judge(other := with_rows(new, rows)):
            yield other, judge
            return
        other, found = given, None
        for name in (name for name in given if not _equal(new[name], given[name])):
            if judge := self.judge(other | {name: new[name]}):
                other, found = other | {name: new[name]}, judge
            elif not signed and np.ndim(given[name]) == 0:
                self.fixed.add(name)
        if len(rows) != own and (judge := self.judge(cut := with_rows(other, rows))):
            other, found = cut, judge
        if found:
            yield other, found

    def simplest(self, inputs: Inputs, given: Inputs) -> Inputs:
        """As much as possible goes back to what was given, and the rest loses rows and digits."""

        def fails(other: Inputs) -> bool:
            judge = self.judge(other)
            return judge is not None and self.verdict(judge, other) == "disagree"

        own, count = row_count(given), row_count(inputs)
        base = given if count == own else with_rows(given, np.arange(count) % own)
        for name in given:
            if not _equal(inputs[name], base[name]) and fails(other := inputs | {name: base[name]}):
                inputs = other
        if count != own:
            sized = {n for n in given if not _equal(base[n], given[n])}
            if fails(other := inputs | {name: given[name] for name in sized}):
                inputs, count = other, own
        if any(
            np.ndim(x) and len(x) == count and not _equal(x, given[n])
            for n, x in inputs.items()
            if as_numbers(x) is not None
        ):
            shorter = (with_rows(inputs, np.arange(n)) for n in (1, 2, 3) if n < count)
            inputs = next(filter(fails, shorter), inputs)
        for name in (name for name in given if not _equal(inputs[name], given[name])):
            rounder = (inputs | {name: value} for value in roundings(inputs[name]))
            inputs = next(filter(fails, rounder), inputs)
        return inputs


def _equal(first: Any, second: Any) -> bool:
    return first is second or (
        np.shape(first) == np.shape(second) and np.array_equal(first, second)
    )


def _shown(value: Any) -> str:
    if as_numbers(value) is None:
        return f"{value!r:.60}"
    formats: Any = {"all": lambda number: f"{number:.6g}"}
    text = np.array2string(np.asarray(value), separator=", ", threshold=12, formatter=formats)
    return " ".join(text.split())
