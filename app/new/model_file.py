"""A topic's `model` as the user's own file, and the edits that grow it."""

import ast
import inspect
import textwrap
import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from ..topics.source import with_imports


def model_source(model: Callable[..., Any]) -> str:
    """Without type annotations, which take a line for each argument."""
    lines = inspect.getsource(model).splitlines()
    nodes: list[Any] = list(ast.walk(ast.parse("\n".join(lines))))
    functions: list[Any] = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    for function in sorted(functions, key=lambda node: -node.lineno):
        for argument in function.args.args:
            argument.annotation = None
        head = " " * function.col_offset + f"def {function.name}("
        text = f"{head}{ast.unparse(function.args)}):"
        signature = slice(function.lineno - 1, function.returns.end_lineno)
        lines[signature] = textwrap.wrap(text, 100, subsequent_indent=" " * len(head))
    return with_imports("\n".join(lines), model)


def edits(name: str, source: str) -> list[dict[str, str]]:
    """The topic's entries in edits.toml, each with its `diff` against `source`."""
    table = tomllib.loads((files(__package__) / "edits.toml").read_text(encoding="utf-8"))
    return [
        edit | {"diff": _diff(edit, source)} for edit in table["edit"] if name in edit["topics"]
    ]


def _diff(edit: dict[str, str], source: str) -> str:
    lines = source.splitlines()
    (at,) = (k for k, line in enumerate(lines) if edit["find"] in line)
    # A call that is spread over several lines is shown from its first.
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt))
    first = max(node.lineno - 1 for node in calls if node.lineno - 1 <= at)
    margin = lines[first].removesuffix(lines[first].lstrip())
    new = lines[at].replace(edit["find"], edit.get("put", edit["find"]))
    return "\n".join(
        [f"+{margin}{line}" for line in edit.get("above", "").splitlines()]
        + [f" {line}" for line in lines[first:at]]
        + ([f" {new}"] if new == lines[at] else [f"-{lines[at]}", f"+{new}"])
    )
