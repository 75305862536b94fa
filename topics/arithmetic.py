"""A formula run one line at a time, so that a page can show its numbers going through it."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

#: Larger arrays are described, not printed. Only small ones are written into a line.
MOST_SHOWN, MOST_INLINE, MOST_PASSES = 18, 8, 4

type Names = dict[str, Any]


@dataclass(frozen=True)
class Step:
    """`target = code = filled = value`, of which any but the code may be empty."""

    target: str
    code: str
    #: The code with numbers in place of its names.
    filled: str = ""
    value: str = ""
    #: Whether the value was too large to print.
    large: bool = False


def show(value: Any) -> str:
    """Numbers to four digits, and a matrix with a line for each row."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        return repr(value)
    if (array := _numbers(value)) is None:
        return ""
    if array.size > MOST_SHOWN:
        return " × ".join(f"{n:,}" for n in array.shape) + " numbers"
    if array.dtype.kind == "f":  # rounding would show as 1e-17
        array = np.where(abs(array) < 1e-13 * np.nanmax(abs(array), initial=0), 0, array)
    formats: Any = {"all": lambda x: str(x) if array.dtype == bool else f"{x:.4g}"}
    return np.array2string(array, 200, separator=", ", formatter=formats).replace("\n\n", "\n")


def _numbers(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except ValueError:  # a list of arrays of different sizes
        return None
    return array if array.dtype.kind in "biufc" else None


def steps(function: Callable[..., Any], inputs: Names) -> tuple[list[Step], list[Step]]:
    """The function's working on these inputs, and then each value that it returns."""
    bound = inspect.signature(function).bind(**inputs)
    bound.apply_defaults()
    names = function.__globals__ | bound.arguments
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    *body, last = definition.body
    working = list(_run(body, names))
    returned = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
    results = [_step("", node, _evaluate(node, names), names) for node in returned]
    return working, [Step(s.code, s.value) if s.code.isidentifier() else s for s in results]


def _evaluate(node: ast.expr, names: Names) -> Any:
    return eval(ast.unparse(node), names)


def _run(body: list[ast.stmt], names: Names) -> Iterator[Step]:
    for node in body:
        if isinstance(node, ast.If):
            yield from _run(node.body if _evaluate(node.test, names) else node.orelse, names)
        elif isinstance(node, ast.For):
            yield from _loop(node, names)
        else:
            if isinstance(node, ast.AugAssign):
                total = ast.BinOp(node.target, node.op, node.value)
                node = ast.Assign([node.target], total, lineno=0)
            before = names.copy()
            exec(ast.unparse(node), names)
            for target, source in _assigned(node, names):
                yield _step(target, source, eval(target, names), before)


def _assigned(node: ast.stmt, names: Names) -> list[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
            return list(zip(map(ast.unparse, targets), sources, strict=True))
        case ast.Assign([target], source):
            return [(ast.unparse(target).strip("()"), source)]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [source])):
            return [(f"{name}[{len(names[name]) - 1}]", source)]
    return []


def _loop(node: ast.For, names: Names) -> Iterator[Step]:
    target, items = ast.unparse(node.target).strip("()"), list(_evaluate(node.iter, names))
    found: list[Step] = []
    if len(items) > MOST_PASSES:
        exec(ast.unparse(node), names)
    else:
        for item in items:
            exec(f"{target} = item", {"item": item}, names)
            values = ", ".join(map(show, item if isinstance(item, tuple) else [item]))
            found += [Step("", f"# with {target} = {values}"), *_run(node.body, names)]
    if items and (not found or any(step.large for step in found)):
        found = [Step("", f"# {len(items):,} passes of the loop over {target}, too long to show")]
    yield from found


def _step(target: str, node: ast.expr, value: Any, names: Names) -> Step:
    code = ast.unparse(node)
    parts = value if isinstance(value, tuple) else (value,)
    text = ", ".join(map(show, parts))
    if any(getattr(_numbers(part), "size", 0) > MOST_SHOWN for part in parts):
        return Step(target, code, value=text, large=True)
    filled = ast.unparse(_filled(ast.parse(code, mode="eval").body, names, whole=True))
    if not text or filled in (code, text, f"({text})"):
        filled = ""
    return Step(target, code, filled, "" if text == code else text)


def _filled(node: ast.expr, names: Names, whole: bool = False) -> ast.expr:
    """Arithmetic is kept. Within it, whatever comes to a number or a small array is written so."""
    if isinstance(node, ast.BinOp):
        return ast.BinOp(_filled(node.left, names), node.op, _filled(node.right, names))
    if isinstance(node, ast.UnaryOp):
        return ast.UnaryOp(node.op, _filled(node.operand, names))
    arguments = node.args if isinstance(node, ast.Call) else []
    whole |= any(isinstance(each, ast.BinOp) for each in arguments)
    if not whole and not isinstance(node, ast.Constant | ast.Starred):
        array = _numbers(_evaluate(node, names))
        if array is not None and array.size <= MOST_INLINE:
            text = " ".join(show(array).split())
            signed = array.ndim == 0 and (text[0] == "-" or array.dtype.kind == "c")
            return ast.Name(f"({text})" if signed else text)
    if isinstance(node, ast.Call):
        keywords = [ast.keyword(each.arg, _filled(each.value, names)) for each in node.keywords]
        return ast.Call(node.func, [_filled(each, names) for each in node.args], keywords)
    return node
