"""What a law may be claimed for, besides one variable: several, some entries, or a function."""

import ast
import difflib
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

_FUNCTIONS = ("log", "exp", "sqrt")
_ARITHMETIC = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.operator, ast.USub, ast.Load)


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    kind: Literal["joint", "entries", "function"]
    variables: tuple[str, ...]
    #: Takes the variables' values, NumPy or `pytensor.tensor`, and the number of leading axes.
    of: Callable[[Mapping[str, Any], Any, int], Any]


@dataclass(frozen=True)
class Sites:
    """A key such as "z[i]": a whole number fixes an axis, and a name runs along it."""

    variable: str
    index: tuple[int | str, ...]

    @property
    def counters(self) -> list[str]:
        return [each for each in self.index if isinstance(each, str) and each != ":"]

    def at(self, counters: Mapping[str, int]) -> Subject:
        fixed = [counters.get(str(each), each) for each in self.index]
        index = [slice(None) if each == ":" else each for each in fixed]
        return Subject(
            f"{self.variable}[{', '.join(map(str, fixed))}]",
            "entries",
            (self.variable,),
            lambda values, _, depth: values[self.variable][*[slice(None)] * depth, *index],
        )

    def every(self, shape: tuple[int, ...]) -> list[dict[str, int]]:
        sizes = dict(zip(self.index, shape, strict=False))
        if len(self.index) > len(shape) or any(
            isinstance(k, int) and not -n <= k < n for k, n in zip(self.index, shape, strict=False)
        ):
            raise ValueError(f"{self.at({}).name} is not in {self.variable}, of shape {shape}")
        each = np.ndindex(*(sizes[name] for name in self.counters))
        return [dict(zip(self.counters, at, strict=True)) for at in each]


def joined(variables: tuple[str, ...], name: str = "") -> Subject:
    """The variables' entries, flattened and laid end to end."""

    def of(values: Mapping[str, Any], xp: Any, depth: int) -> Any:
        parts = [values[each] for each in variables]
        flat = [x.reshape(*x.shape[:depth], -1) if depth else x.ravel() for x in parts]
        return xp.concatenate(flat, -1)

    return Subject(name or f"({', '.join(variables)})", "joint", variables, of)


def read_key(key: Any, known: Collection[str], says: str, source: str) -> Subject | Sites | None:
    """None for the name of a variable. `says` and `source` word the error for an unknown one."""
    if isinstance(key, tuple) and key:
        for name in key:
            require_known(name, known, says, source)
        return joined(key)
    if key in known:
        return None
    if found := re.fullmatch(r"(.+?)\[([-\w:, ]+)\]", str(key)):
        require_known(found[1], known, says, source)
        parts = [part.strip() for part in found[2].split(",")]
        if all(re.fullmatch(r"-?\d+|:", part) or part.isidentifier() for part in parts):
            index = (part if part == ":" or part.isidentifier() else int(part) for part in parts)
            return Sites(found[1], tuple(index))
    if function := _function(str(key), known, says, source):
        return function
    require_known(key, known, says, source)
    return None


def _function(text: str, known: Collection[str], says: str, source: str) -> Subject | None:
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval")
    except SyntaxError:
        return None
    nodes = list(ast.walk(tree))
    called = [n.func for n in nodes if isinstance(n, ast.Call)]
    names = {n.id for n in nodes if isinstance(n, ast.Name) and n not in called}
    plain = all(isinstance(n, (*_ARITHMETIC, ast.Name, ast.Call, ast.Constant)) for n in nodes)
    if not plain or len(names) != 1 or any(getattr(f, "id", "") not in _FUNCTIONS for f in called):
        return None
    (variable,) = names
    require_known(variable, known, says, source)
    code = compile(tree, text, "eval")

    def of(values: Mapping[str, Any], xp: Any, _: int) -> Any:
        functions = {name: getattr(xp, name) for name in _FUNCTIONS}
        return eval(code, {"__builtins__": {}}, functions | {variable: 1.0 * values[variable]})

    return Subject(text, "function", (variable,), of)


def require_known(name: Any, known: Collection[str], says: str, source: str) -> None:
    if name not in known:
        close = difflib.get_close_matches(str(name), list(known), n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(
            f"{says} {name!r}, which is not among the variables of {source}: "
            f"{', '.join(known)}.{hint}"
        )
