"""A topic as Python that runs without twinbayes: its two functions, and an example's inputs."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .topic import Example, Inputs, Sides, for_side


def formula_and_model(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    analytic, models = (
        import_module(f"twinbayes.{side}.{name}") for side in ("analytic", "models")
    )
    return analytic.formula, models.model


def with_imports(source: str, function: Callable[..., Any]) -> str:
    """`source`, below those of the libraries' imports in the function's file that it uses."""
    used = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    lines = []
    for node in ast.parse(inspect.getsource(import_module(function.__module__))).body:
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            node.names = [each for each in node.names if (each.asname or each.name) in used]
            lines += [ast.unparse(node)] if node.names else []
    return "\n".join([*lines, "", "", source]).lstrip()


def plain_inputs(name: str, inputs: Inputs) -> tuple[Inputs, Inputs, Inputs]:
    """The arguments of both `formula` and `model`, those of `model` alone, and the rest."""
    given = import_module(f"twinbayes.models.{name}").read_inputs(**for_side(inputs, "model"))
    given |= {key: value for key, value in inputs.items() if isinstance(value, Sides)}
    given = {key: value for key, value in given.items() if value is not None}
    shared, sampled = (inspect.signature(f).parameters for f in formula_and_model(name))
    return (
        {key: given[key] for key in sampled if key in given and key in shared},
        {key: given[key] for key in sampled if key in given and key not in shared},
        {key: value for key, value in given.items() if key not in sampled},
    )


def kernels(example: Example) -> Sides:
    """A PyMC kernel does not print as code, so both kernels are taken from the topic's source."""
    function = getattr(example.inputs, "func", example.inputs)
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    (call,) = (call for call in calls if ast.unparse(call.func) == Sides.__name__)
    named: dict[Any, str] = {each.arg: ast.unparse(each.value) for each in call.keywords}
    return Sides(*map(ast.unparse, call.args), **named)


def literal(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        text = repr(value.tolist()).replace("nan", "np.nan").replace("inf", "np.inf")
        return f"np.array({text})" if value.ndim else text
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        counts = len(value) > 3 and isinstance(value[0], int)
        run = range(value[0], value[0] + len(value)) if counts else None
        return repr(run) if run and list(run) == value else f"[{', '.join(map(literal, value))}]"
    return repr(value)


def dictionary(
    name: str,
    values: Inputs,
    example: Example,
    write: Callable[[str, Any], str | None] | None = None,
) -> str:
    """An assignment, with the model's side of a kernel. `write` may give a value's text."""
    lines = []
    for key, value in values.items():
        text = kernels(example).model if isinstance(value, Sides) else write and write(key, value)
        line = f'    "{key}": {text or literal(value)},'
        is_array = isinstance(value, np.ndarray)  # other values may hold text, which must not break
        lines += textwrap.wrap(line, 96, subsequent_indent=" " * 8) if is_array else [line]
    return "\n".join([f"{name} = {{", *lines, "}"]) if lines else f"{name} = {{}}"


def notebook_cells(name: str, example: Example, variables: list[str]) -> list[str]:
    """The formula, the model, and a cell that runs both on the example."""
    inputs, options, _ = plain_inputs(name, example.inputs())
    imports = ["import arviz as az", "import numpy as np", "import pymc as pm"]
    for_formula = "**inputs"
    if isinstance(inputs.get("kernel"), Sides):
        imports.append("from pymc.gp import cov")
        for_formula += ' | {"kernel": lambda A, B: inputs["kernel"](A, B).eval()}'
    run = [
        *imports,
        "",
        dictionary("inputs", inputs, example),
        dictionary("options", options, example),
        "",
        f"exact = formula({for_formula})",
        "trace = pm.sample(model=model(**inputs, **options))",
        "print(exact)",
        f"print(az.summary(trace, var_names={variables}))",
    ]
    panes = [with_imports(inspect.getsource(f), f) for f in formula_and_model(name)]
    return [*panes, "\n".join(run)]
