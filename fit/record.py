"""A fit as plain dicts: all that is printed, shown and saved. docs/own-data.md lists the keys."""

from typing import Any

import pandas as pd

from .table import unused

FORMAT, FORMAT_VERSION = "twinbayes fit", 1


def record(fit: Any) -> dict[str, Any]:
    fits, result, twins = fit.adequacy, fit.result, None
    if result is not None:
        from ..reports import records

        twins = records.record(result) | {"compared": fit.compared}
    checks = {
        c.name: {"value": c.value, "low": c.low, "high": c.high, "passed": c.passed}
        for c in fits.checks
    }
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": fit.kind,
        "title": fit.title,
        "file": fit.source,
        "rows": {"used": fit.rows, "dropped": fit.dropped},
        "notes": list(fit.notes),
        "interval": fit.options.interval,
        "priors": fit.priors,
        "posterior": _by_row(fit.summary()),
        "tables": {title: _by_row(frame) for title, frame in fit.tables.items()},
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
