"""An example's inputs as Python source, with its tables and long arrays as CSV files."""

import ast
import inspect
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..topics.topic import Example, Sides

#: An array with more values than this goes to a file.
MOST_INLINE = 12


@dataclass
class Source:
    #: An expression for each keyword, and for those that the closed form takes in its own form.
    model: dict[str, str] = field(default_factory=dict)
    analytic: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


def as_source(example: Example) -> Source:
    source = Source()
    for name, value in example.inputs().items():
        if isinstance(value, Sides):
            source.analytic[name], source.model[name] = _both_sides(example)
        else:
            source.model[name] = _expression(name, value, source.files)
    return source


def _expression(name: str, value: Any, files: dict[str, str]) -> str:
    file = f"{name}.csv"
    if isinstance(value, pd.DataFrame | pd.Series):
        labelled = not value.index.equals(pd.RangeIndex(len(value)))
        table = value if value.ndim == 2 else value.to_frame(value.name or name)
        table = table.rename_axis(None) if table.index.name in table else table
        files[file] = table.to_csv(index=labelled, lineterminator="\n")
        read = f'read("{file}"{", index_col=0" * labelled})'
        return read if value.ndim == 2 else f"{read}.iloc[:, 0]"
    if isinstance(value, np.ndarray) and value.size > MOST_INLINE and value.ndim <= 2:
        files[file] = pd.DataFrame(value).to_csv(index=False, header=False, lineterminator="\n")
        return f'read("{file}", header=None){"[0]" * (value.ndim == 1)}.to_numpy()'
    return f"np.array({value.tolist()})" if isinstance(value, np.ndarray) else repr(_plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def _both_sides(example: Example) -> tuple[str, str]:
    """A PyMC kernel does not print as code, so both kernels are taken from the topic's source."""
    function = getattr(example.inputs, "func", example.inputs)
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    (call,) = (call for call in calls if ast.unparse(call.func) == Sides.__name__)
    sides = inspect.signature(Sides).bind(
        *call.args, **{k.arg or "": k.value for k in call.keywords}
    )
    return ast.unparse(sides.arguments["analytic"]), ast.unparse(sides.arguments["model"])
