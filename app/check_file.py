"""`twinbayes check`: run a user's file, and check what it defines."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from .checks.claims import Claim
from .checks.density.check import check_conditionals, check_density
from .checks.density.findings import DensityCheck, worst
from .checks.draws.check import check_draws
from .checks.result import Conditionals, Result
from .reports.files import require_replaceable


def check_file(
    file: Path, sample: bool, hint: bool, page: Path | None, sampling: dict[str, Any]
) -> list[str]:
    if page:
        require_replaceable(page)
    with _users_code(file):
        names = runpy.run_path(str(file), run_name="derivation")
        if "model" not in names or not {"claim", "conditionals"} & set(names):
            raise ValueError(
                f"{file} must define `model` (a pm.Model) and `claim` (or `conditionals`) at its "
                'top level, outside any `if __name__ == "__main__"`'
            )
        results = list(_check_everything(names, sample and not hint, sampling))
    if hint:
        results = [result.hinted() for result in results]
    print(*results, sep="\n")
    verdicts = [result.verdict for result in results]
    if page:
        from .reports.pages import report

        shown = results[verdicts.index(worst(verdicts))]
        print(f"Report: {report(shown, page, title=file.name)}")
    return list(verdicts)


def _check_everything(
    names: dict[str, Any], sample: bool, sampling: dict[str, Any]
) -> Iterator[Result | Conditionals]:
    model, log_evidence, draws = names["model"], names.get("log_evidence"), names.get("draws")
    if isinstance(draws, Integral):  # `draws = 1000` is a common name for a count
        draws = None
    if "claim" in names and sample and draws is None:
        from .checks.verify import verify  # the sampler takes a second to import

        yield verify(model, names["claim"], log_evidence=log_evidence, progress=_say, **sampling)
    elif "claim" in names:
        result = check_density(model, names["claim"], log_evidence)
        yield result if draws is None else _with_draws(result, draws, names["claim"])
    if "conditionals" in names:
        yield (blocks := check_conditionals(model, names["conditionals"]))
        for name, law in names["conditionals"].items() if draws is not None else ():
            yield _with_draws(blocks[name], draws, {name: law})
    if "claim" not in names and log_evidence is not None:
        unchecked = "Checking log_evidence takes a `claim` about the whole posterior."
        nothing = Claim({}, {}, None)
        check = DensityCheck(
            "inconclusive", nothing.scope, [unchecked], evidence_verdict="inconclusive"
        )
        yield Result(nothing, density=check)


def _with_draws(result: Result, draws: Any, claim: Any) -> Result:
    drawn = check_draws(draws, claim)
    return replace(result, claim=drawn.claim, draws=drawn.draws, trace=drawn.trace)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def _users_code(file: Path) -> Iterator[None]:
    """The file can import its neighbours, and an error in it is bad input, with its line."""
    sys.path.insert(0, folder := str(file.resolve().parent))
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        if not lines and not isinstance(error, SyntaxError):
            raise
        where = f"{file}, line {lines[-1]}: " if lines else ""
        raise ValueError(f"{where}{type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
