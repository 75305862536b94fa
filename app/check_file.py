"""`twinbayes check`: run a user's file, and check what it defines."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from .analytic.distributions.posterior import parameters_of
from .checks.density.check import check_conditionals, check_density
from .checks.density.findings import worst
from .checks.draws.check import check_draws
from .checks.formulas.check import check_formula
from .checks.invariance.check import check_sampler
from .checks.result import Finding, Result
from .checks.variational.check import check_variational
from .reports.files import require_replaceable
from .users_code import defined_in


@dataclass(frozen=True)
class Options:
    sample: bool
    hint: bool
    digits: int | None
    sampling: dict[str, Any]


def check_file(file: Path, page: Path | None, options: Options) -> list[str]:
    if page:
        require_replaceable(page)
    with defined_in(file) as names:
        results = list(_check_everything(names, options))
    if not results:
        raise ValueError(
            f"{file} must define `model` (a pm.Model) and `claim`, `conditionals`, `step` or `q`, "
            "or else `build_model`, `formula` and `inputs`. They go at its top level, outside any "
            '`if __name__ == "__main__"`'
        )
    if options.hint:
        results = [result.hinted() for result in results]
    print(*results, sep="\n", flush=True)
    verdicts = [result.verdict for result in results]
    if page:
        from .reports.pages import report

        shown = results[verdicts.index(worst(verdicts))]
        print(f"Report: {report(shown, page, title=file.name)}")
    return list(verdicts)


def _check_everything(names: dict[str, Any], options: Options) -> Iterator[Finding]:
    seed, digits = options.sampling["seed"], options.digits
    if {"build_model", "formula", "inputs"} <= set(names):
        yield check_formula(names["build_model"], names["formula"], names["inputs"], seed=seed)
    if "model" not in names:
        return
    model, log_evidence, draws = names["model"], names.get("log_evidence"), names.get("draws")
    if isinstance(draws, Integral):  # `draws = 1000` is a common name for a count
        draws = None
    if "claim" in names:
        yield _of_claim(model, names["claim"], log_evidence, draws, options)
    if "conditionals" in names:
        yield check_conditionals(model, names["conditionals"], digits=digits)
        if draws is not None:
            yield check_draws(draws, names["conditionals"])
    if _is_step(names.get("step")):
        yield check_sampler(model, names["step"], seed)
    if isinstance(q := names.get("q"), Mapping):
        update = names["update"] if isinstance(names.get("update"), Mapping) else None
        elbo = names.get("elbo")
        yield check_variational(model, q, update, elbo, digits=digits)
    if "claim" not in names and log_evidence is not None:
        text = "Checking log_evidence takes a `claim` about the whole posterior."
        yield Result.saying("inconclusive", text)


def _is_step(step: Any) -> bool:
    """`step` is also a common name for a step size, and for one of PyMC's samplers."""
    if not inspect.isroutine(step) and not hasattr(step, "func"):
        return False
    parameters = parameters_of(step).values()
    return sum(p.default is p.empty for p in parameters) == 3


def _of_claim(model: Any, claim: Any, log_evidence: Any, draws: Any, options: Options) -> Result:
    if draws is None and options.sample and not options.hint and options.digits is None:
        from .checks.verify import verify  # the sampler takes a second to import

        return verify(model, claim, log_evidence=log_evidence, progress=_say, **options.sampling)
    result = check_density(model, claim, log_evidence, digits=options.digits)
    if draws is None:
        return result
    drawn = check_draws(draws, claim)
    return replace(result, claim=drawn.claim, draws=drawn.draws, trace=drawn.trace)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
