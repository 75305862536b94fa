"""Read the file, call `tb.fit`, print, and write the results."""

import inspect
import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

import pandas as pd

from .. import fit as kinds
from ..files import tables
from ..files.layout import Layout
from ..fit import caller
from ..fit.source import unused
from ..reports import fit_text
from . import output


def run(options: Namespace, sampling: dict[str, Any]) -> str | None:
    """The twins' verdict, or None if only the closed form was asked for."""
    new_file = getattr(options, "predict", None)
    folder = output.Folder(options.out, [options.file, new_file])
    folder.require_free(_planned_files(options))
    with caller.command_line(will_sample=not options.exact_only):
        fit = _fitted(options)
        if not options.exact_only:
            fit.verify(**sampling)
        texts: dict[str, Any] = {f"{name}.csv": frame for name, frame in fit.details.items()}
        if not options.no_report:
            texts[output.PAGE] = fit.to_html()
        record = fit.to_dict()
    document = folder.write(texts, record)
    if options.json:
        print(document)
        for note in fit.notes:
            _say(note)
    else:
        print(fit_text.text(record))
    written = ", ".join(str(options.out / name) for name in [*texts, output.RECORD])
    print(f"Wrote {written}", file=sys.stderr if options.json else sys.stdout)
    return record["verdict"]


def _fitted(options: Namespace) -> kinds.Fit:
    layout, new = Layout(options.separator, options.encoding), None
    if new_file := getattr(options, "predict", None):
        headless = replace(layout, header_row=0 if options.header_row == 0 else None)
        new = tables.read(new_file, headless, may_sum_up=False)
    place = {key: getattr(options, key) for key in ("sheet", "header_row", "last_row")}
    function = getattr(kinds, options.kind)
    data = tables.read(options.file, replace(layout, **place))
    fit = function(data, progress=_say, **_keywords(function, options))
    if new:
        given, found = pd.DataFrame(new.columns), fit.predict(new)
        names = [
            each if each not in given else unused(f"predicted_{each}", given) for each in found
        ]
        fit.details["predictions"] = given.join(found.set_axis(names, axis=1))
        fit.notes += [f"In {new.name}: {note}" for note in found.attrs["notes"]]
    return fit


def _keywords(function: Any, options: Namespace) -> dict[str, Any]:
    """The options that were given, and that the kind takes. [NAME=]X pairs become a dict."""
    taken, found = inspect.signature(function).parameters, {}
    for name, value in vars(options).items():
        if name in taken and value is not None and value != []:
            pairs = isinstance(value, list) and isinstance(value[0], tuple)
            found[name] = dict(value) if pairs else value
    return found


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _planned_files(options: Namespace) -> list[str]:
    wanted = {
        output.PAGE: not options.no_report,
        "predictions.csv": getattr(options, "predict", None) or getattr(options, "forecast", None),
        "states.csv": options.kind == "kalman",
        "groups.csv": options.kind == "regression" and options.group,
        "anomalies.csv": options.kind == "gaussian",
    }
    return [name for name, written in wanted.items() if written]
