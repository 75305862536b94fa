"""`results.json`. docs/reports.md describes the format."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from twinbayes.checks.result import Result

from .plain import plain

FORMAT_VERSION = 1
LIBRARIES = ["twinbayes", "pymc", "pytensor", "nutpie", "arviz", "numpy", "scipy", "numba"]


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def record(result: Result) -> dict[str, Any]:
    density = result.density
    return {
        "verdict": result.verdict,
        "blame": result.blame,
        "explanation": str(result),
        "seed": result.seed,
        "log_evidence": result.claim.log_evidence,
        "density": density
        and {key: getattr(density, key) for key in ("verdict", "resolution", "log_evidence")},
        "draws": result.draws and asdict(result.draws),
        "sampling": result.sampling,
        "seconds": result.seconds,
        "moments": _rows(result),
    }


def _rows(result: Result) -> list[dict[str, Any]]:
    """No rows where the check found the draws too few, or not finite."""
    if result.trace is None or not (result.draws and result.draws.n_tests):
        return []
    return result.summary().rename_axis("entry").reset_index().to_dict("records")


def document(results: list[dict[str, Any]], lessons: list[dict[str, Any]], seed: int) -> str:
    content = {
        "format": "twinbayes results",
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "versions": versions(),
        "results": results,
        "lessons": lessons,
    }
    return json.dumps(plain(content), indent=1, allow_nan=False)
