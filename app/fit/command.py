"""Read the file, fit, verify, and write the results."""

import sys
from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from ..checks.threads import one_blas_thread
from ..reports import fit_text
from . import new_rows, output
from .answer import Answer
from .table import Table, unused

FORMAT, FORMAT_VERSION = "twinbayes fit", 1


def run(options: Namespace, sampling: dict[str, Any]) -> str | None:
    """The twins' verdict, or None if only the closed form was asked for."""
    module = "groups" if options.kind in ("proportion", "rate") else options.kind
    fit = import_module(f".{module}", __package__).fit
    with one_blas_thread():  # most of the work is small factorisations, which threads only slow
        return _run(fit, options, sampling)


def _run(
    fit: Callable[[Table, Namespace], Answer], options: Namespace, sampling: dict[str, Any]
) -> str | None:
    new_file = getattr(options, "predict", None)
    folder = output.Folder(options.out, [options.file, new_file])
    folder.require_free(_planned_files(options))
    new = Table(new_file, options, main=False) if new_file else None
    table = Table(options.file, options)
    notes = table.notes
    try:
        answer = fit(table, options)
    except np.linalg.LinAlgError:  # our failure, not the input's
        raise
    except ValueError as error:  # what was left out is often the cause
        raise ValueError("\n  ".join([str(error), *notes])) from None
    if new:
        answer.files["predictions"] = new_rows.predictions(answer, new)
        notes = notes + [f"In {new.path.name}: {note}" for note in new.notes]

    result = None
    if not options.exact_only:
        result = _verified(answer, sampling)
        _add_sampled(answer, result.trace)
    record = _record(answer, options, table.dropped, notes, result)
    texts: dict[str, Any] = {f"{name}.csv": frame for name, frame in answer.files.items()}
    if not options.no_report:
        from ..reports.fit_page import page

        texts[output.PAGE] = page(record, answer.pictures, result)
    document = folder.write(texts, record)
    if options.json:
        print(document)
        for note in notes:
            _say(note)
    else:
        print(fit_text.text(record))
    written = ", ".join(str(options.out / name) for name in [*texts, output.RECORD])
    print(f"Wrote {written}", file=sys.stderr if options.json else sys.stdout)
    return None if result is None else result.verdict


def _verified(answer: Answer, sampling: dict[str, Any]) -> Any:
    """Where the sampled twin cannot be built, the answer stands, and is marked as unconfirmed."""
    from ..checks.claims import Claim
    from ..checks.draws.verdict import DrawsCheck
    from ..checks.result import Result
    from ..checks.verify import verify

    try:
        twins = answer.twins()
    except ValueError as refusal:
        reason = f"the sampled twin cannot be built, as {str(refusal).rstrip('.')}"
        return Result(Claim({}, {}, None), DrawsCheck("inconclusive", np.nan, problems=[reason]))
    return verify(*twins, progress=_say, **sampling)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _planned_files(options: Namespace) -> list[str]:
    wanted = {
        output.PAGE: not options.no_report,
        "predictions.csv": getattr(options, "predict", None) or getattr(options, "forecast", None),
        "states.csv": options.kind == "kalman",
        "anomalies.csv": options.kind == "gaussian",
    }
    return [name for name, written in wanted.items() if written]


def _add_sampled(answer: Answer, trace: Any) -> None:
    if trace is not None:
        arrays = trace["posterior"].data_vars.items()
        draws = answer.estimates({k: np.reshape(v.values, (-1, *v.shape[2:])) for k, v in arrays})
        answer.posterior["nuts_mean"] = draws.mean(axis=0)
        answer.posterior["nuts_sd"] = draws.std(axis=0, ddof=1)


def _record(
    answer: Answer, options: Namespace, dropped: int, notes: list[str], result: Any
) -> dict[str, Any]:
    """All that is printed, shown and saved. docs/own-data.md describes it."""
    fits, twins = answer.adequacy, None
    if result is not None:
        from ..reports.records import record

        twins = record(result) | {"compared": answer.compared}
    checks = {
        c.name: {"value": c.value, "low": c.low, "high": c.high, "passed": c.passed}
        for c in fits.checks
    }
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": options.kind,
        "title": answer.title,
        "file": options.file.name,
        "rows": {"used": answer.rows, "dropped": dropped},
        "notes": notes,
        "interval": options.interval,
        "priors": answer.priors,
        "posterior": _by_row(answer.posterior),
        "tables": {title: _by_row(frame) for title, frame in answer.tables.items()},
        "fit": {
            "verdict": fits.verdict,
            "method": fits.method,
            "checks": checks,
            "scores": fits.scores,
            "advice": fits.advice,
        },
        "verdict": None if result is None else result.verdict,
        "twins": twins,
    }


def _by_row(frame: pd.DataFrame) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for name, row in zip(frame.index, frame.to_dict("records"), strict=True):
        rows[unused(str(name), rows)] = row
    return rows
