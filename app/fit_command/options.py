"""The options of `twinbayes fit`. Nothing heavy is imported here, so `--help` answers at once."""

import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any

KINDS = {
    "regression": "a number, as a weighted sum of the other columns",
    "gp": "a number, as a smooth function of the other columns",
    "gaussian": "means, covariances, correlations and anomalous rows",
    "classifier": "a class, from numeric columns",
    "kalman": "the level, trend and season of a series",
    "proportion": "the share of successes, by group",
    "rate": "the rate of events, by group",
}
KERNELS = ["matern52", "matern32", "matern12", "rbf"]
COVARIANCES = ["shared", "separate", "diagonal"]


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _number(wanted: str, allowed: Callable[[float], bool]) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and allowed(value)):
            raise ArgumentTypeError(f"{text!r} is not {wanted}")
        return value

    return read


_real = _number("a number", lambda _: True)
_positive = _number("a number above 0", lambda value: value > 0)
_from_zero = _number("a number from 0 up", lambda value: value >= 0)
_probability = _number("a number between 0 and 1", lambda value: 0 < value < 1)


def _each(read: Callable[[str], float]) -> dict[str, Any]:
    """An option that gives one value to all names, or a value to one of them, and may repeat."""

    def named(text: str) -> tuple[Any, float]:
        name, _, value = text.rpartition("=")
        return name or ..., read(value)

    return {"type": named, "action": "append", "default": [], "metavar": "[NAME=]X"}


def _one(read: Callable[[str], float], default: float | None = None) -> dict[str, Any]:
    return {"type": read, "default": default, "metavar": "X"}


_COLUMN = {"metavar": "COLUMN"}
_COLUMNS = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
_COUNT = {"type": count, "metavar": "N"}
_FLAG = {"action": "store_true"}
_EITHER = {"action": BooleanOptionalAction}
_TABULAR = "regression gp gaussian classifier"
_NORMAL = "gaussian classifier"

#: The kinds that take each option, its flag, its help and the rest of its settings.
_MODEL: list[tuple[str, str, str, dict[str, Any]]] = [
    ("regression gp classifier kalman", "--target", "the column to explain", _COLUMN),
    ("proportion", "--target", "a yes/no column, or counts of successes", _COLUMN),
    ("rate", "--target", "counts of events", _COLUMN),
    (_TABULAR, "--columns", "use only these; default: all the others", _COLUMNS),
    (_TABULAR, "--ignore", "leave these out", _COLUMNS),
    ("regression", "--formula", "such as 'log(y) ~ x * group + `odd name`'", {}),
    ("regression", "--group", "give each of its values its own intercept, partly pooled", _COLUMN),
    ("regression", "--slopes", "with --group: their coefficients vary by group too", _COLUMNS),
    (_TABULAR, "--predict", "rows to predict", {"type": Path, "metavar": "NEW"}),
    ("proportion rate", "--group", "one answer for each of its values", _COLUMN),
    ("proportion", "--trials", "the number of trials in each row", _COLUMN),
    ("proportion", "--success", "the value that counts as a success", {"metavar": "VALUE"}),
    ("rate", "--exposure", "the time or size that each count covers", _COLUMN),
    ("classifier", "--covariance", "default: shared", {"choices": COVARIANCES}),
    ("gp", "--kernel", "default: matern52", {"choices": KERNELS, "default": KERNELS[0]}),
    ("gp", "--period", "add a cycle this long (in days, for dates)", _one(_positive)),
    ("gp", "--inducing", "use the sparse GP, with this many points", _COUNT),
    ("kalman", "--time", "dates or numbers; default: the one date column", _COLUMN),
    ("kalman", "--row-order", "take each row as the next step, whatever its date", _FLAG),
    ("kalman", "--trend", "give the level a slope; default: as the evidence says", _EITHER),
    ("kalman", "--season", "add a cycle of this many steps", _COUNT),
    ("kalman", "--forecast", "predict this many steps", _COUNT),
]
_PRIORS: list[tuple[str, str, str, dict[str, Any]]] = [
    ("regression gp", "--noise-sd", "the noise, if it is known", _one(_positive)),
    ("regression", "--prior-mean", "of the coefficients", _each(_real)),
    ("regression", "--prior-sd", "of the coefficients", _each(_positive)),
    ("regression", "--prior-shape", "of the noise variance's inverse gamma", _one(_positive)),
    ("regression", "--prior-scale", "of the noise variance's inverse gamma", _one(_positive)),
    ("regression", "--reference-prior", "flat priors: least squares and its intervals", _FLAG),
    ("gp", "--prior-mean", "of the function", _one(_real)),
    ("gp", "--prior-sd", "of the function", _one(_positive)),
    ("gp", "--length-scale", "in each column's units", _each(_positive)),
    ("gp", "--cycle-sd", "the size of the cycle", _one(_positive)),
    ("gp", "--cycle-smoothness", "the periodic kernel's length scale", _one(_positive)),
    ("gp", "--cycle-decay", "how far the cycle keeps its shape", _one(_positive)),
    (_NORMAL, "--prior-mean", "of each column", _each(_real)),
    (_NORMAL, "--prior-count", "the rows that the prior mean is worth", _one(_positive)),
    (_NORMAL, "--prior-df", "of the inverse Wishart", _one(_positive)),
    (_NORMAL, "--prior-scale", "the inverse Wishart's diagonal", _each(_positive)),
    ("classifier", "--prior-alpha", "of the class shares' Dirichlet", _each(_positive)),
    ("kalman", "--noise-sd", "of a reading", _one(_from_zero)),
    ("kalman", "--level-sd", "of the level's change in a step", _one(_from_zero)),
    ("kalman", "--slope-sd", "of the slope's change in a step", _one(_from_zero)),
    ("kalman", "--season-sd", "of the season's change in a step", _one(_from_zero)),
    ("kalman", "--prior-mean", "of the first level, slope or season", _each(_real)),
    ("kalman", "--prior-sd", "of the first level, slope or season", _each(_positive)),
    ("proportion", "--prior-alpha", "of each group's beta", _each(_positive)),
    ("proportion", "--prior-beta", "of each group's beta", _each(_positive)),
    ("rate", "--prior-shape", "of each group's gamma", _each(_positive)),
    ("rate", "--prior-rate", "of each group's gamma", _each(_positive)),
]
_READING: list[tuple[str, str, dict[str, Any]]] = [
    ("--separator", "between cells, such as ';' or tab", {"metavar": "CHAR"}),
    ("--decimal", "the decimal mark", {"choices": [".", ","], "metavar": "MARK"}),
    ("--date-order", "for dates such as 01/02/2024", {"choices": ["dmy", "mdy"]}),
    ("--encoding", "default: utf-8", {"default": "utf-8-sig", "metavar": "NAME"}),
    ("--sheet", "of a workbook; default: the first", {"metavar": "NAME"}),
    ("--header-row", "the row with the column names; 0 for none", _COUNT),
    ("--last-row", "the last row of data", _COUNT),
    ("--missing", "values that mean 'no value'", _COLUMNS | {"metavar": "TEXT"}),
    ("--categorical", "read these as categories", _COLUMNS),
    ("--keep-case", "keep categories apart that differ only in letter case", _FLAG),
]
_OUTPUT: list[tuple[str, str, dict[str, Any]]] = [
    (
        "--out",
        "default: %(default)s",
        {"type": Path, "default": Path("twinbayes-fit"), "metavar": "DIR"},
    ),
    ("--json", "print the result as JSON", _FLAG),
    ("--no-report", "write no HTML page", _FLAG),
    ("--interval", "the probability of intervals; default: 0.95", _one(_probability, 0.95)),
    ("--exact-only", "the closed form alone, without NUTS", _FLAG),
]


def add_kinds(fit: ArgumentParser) -> list[ArgumentParser]:
    """A parser for each kind, with only the options that it uses."""
    kinds, parsers = fit.add_subparsers(required=True, dest="kind", metavar="KIND"), []
    for kind, purpose in KINDS.items():
        parser = kinds.add_parser(kind, help=purpose, description=f"Estimates {purpose}.")
        parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, Excel or Parquet")
        groups = {
            "model": [row[1:] for row in _MODEL if kind in row[0].split()],
            "priors, in the data's units (by default, from the data)": [
                row[1:] for row in _PRIORS if kind in row[0].split()
            ],
            "reading the file": _READING,
            "output": _OUTPUT,
        }
        for title, rows in groups.items():
            group = parser.add_argument_group(title)
            for flag, text, settings in rows:
                group.add_argument(flag, help=text, **settings)
        parsers.append(parser)
    return parsers
