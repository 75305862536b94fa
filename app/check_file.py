"""`twinbayes check`: run a user's file, and check what it defines."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from .checks.any_draws import check_draws
from .checks.density.check import check_conditionals, check_density
from .checks.result import Conditionals, Result
from .reports.files import require_replaceable


def check_file(file: Path, sample: bool, page: Path | None, sampling: dict[str, Any]) -> list[str]:
    if page:
        require_replaceable(page)
    with _users_code(file):
        names = runpy.run_path(str(file), run_name="derivation")
        if "model" not in names or not {"claim", "conditionals"} & set(names):
            raise ValueError(
                f"{file} must define `model` (a pm.Model) and `claim` (or `conditionals`) at its "
                'top level, outside any `if __name__ == "__main__"`'
            )
        results: list[Result | Conditionals] = []
        if "claim" in names:
            results.append(_check_claim(names, sample, sampling))
        if "conditionals" in names:
            results.append(check_conditionals(names["model"], names["conditionals"]))
    print(*results, sep="\n")
    if page:
        from .reports.pages import report

        print(f"Report: {report(min(results, key=bool), page, title=file.name)}")
    return [result.verdict for result in results]


def _check_claim(names: dict[str, Any], sample: bool, sampling: dict[str, Any]) -> Result:
    model, claim, log_evidence = names["model"], names["claim"], names.get("log_evidence")
    # `draws = 1000` is a common name for a count.
    own_draws = not isinstance(names.get("draws", 0), int)
    if sample and not own_draws:
        from .checks.verify import verify  # the sampler takes a second to import

        return verify(model, claim, log_evidence=log_evidence, progress=_say, **sampling)
    result = check_density(model, claim, log_evidence)
    if not sample:
        return result
    return replace(check_draws(names["draws"], claim), density=result.density)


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
