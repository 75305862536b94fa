"""Put a project's files together, and write them where nothing is in their way."""

import inspect
import os
import warnings
from importlib.metadata import requires
from pathlib import Path
from typing import Any

import jinja2

from .. import topics
from ..reports.files import staging
from ..topics import source
from ..topics.topic import Example, Sides, for_side
from .inputs import DataFolder, new_rows
from .model_file import edits, model_source

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_FILES = ["README.md", "model.py", "inputs.py", "run.py", "test_model.py", "requirements.txt"]
_LIBRARIES = ("arviz", "matplotlib", "numba", "numpy", "nutpie", "pandas", "pymc")


def write_project(name: str, folder: Path, example: str | None, notebook: bool) -> list[str]:
    """Returns the names of the files and folders that were written."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    files = project_files(name, example, notebook)
    entries = list(dict.fromkeys(file.partition("/")[0] for file in files))
    if taken := [entry for entry in entries if os.path.lexists(folder / entry)]:
        raise ValueError(f"{folder / taken[0]} exists, and is kept; choose another folder")
    with staging(folder) as scratch:
        for file, text in files.items():
            (scratch / file).parent.mkdir(exist_ok=True)
            (scratch / file).write_text(text, encoding="utf-8")
    return entries


def project_files(name: str, key: str | None = None, notebook: bool = False) -> dict[str, str]:
    example = topics.find_example(name, key)
    values: dict[str, Any] = _values(name, example) | {"notebook": notebook}

    def render(file: str) -> str:
        return _TEMPLATES.get_template(f"{file}.jinja").render(values)

    cells = [body for _, body in _cells(render("workflow"))]
    values["steps"] = list(zip(cells[::2], cells[1::2], strict=True))
    files = {file: render(file) for file in _FILES} | values["files"]
    if notebook:
        files["notebook.ipynb"] = _notebook(render("notebook"))
    return files


def _values(name: str, example: Example) -> dict[str, Any]:
    model = source.formula_and_model(name)[1]
    inputs, options, rest = source.plain_inputs(name, example.inputs())
    if "X_new" in inspect.signature(model).parameters and "X_new" not in inputs:
        options["X_new"] = inputs["X"][-3:]  # its z belongs to the rows of X, so X cannot be set
    with warnings.catch_warnings(action="ignore"):  # of imputation, which the user will see in time
        built = model(**for_side(inputs, "model"), **options)
    text = model_source(model)
    rows, folder = new_rows(built, rest), DataFolder(options.get("coords", {}))
    observed = built.observed_RVs[-1].name if rows else None
    return {
        "name": name,
        "title": topics.CATALOGUE[name],
        "example": example,
        "docstring": inspect.getdoc(inspect.getmodule(model)),
        "model": text,
        "edits": edits(name, text),
        "assignments": [
            source.dictionary("INPUTS", inputs, example, folder.write),
            source.dictionary("OPTIONS", options, example),
            source.dictionary("NEW_ROWS", rows, example),
        ],
        "files": folder.files,
        "kernel": isinstance(inputs.get("kernel"), Sides) and source.kernels(example).analytic,
        "variables": list(topics.load(name).posterior(**for_side(inputs, "analytic"))),
        "tested": 'OPTIONS | {"X_new": None}' if "X_new" in options else "OPTIONS",
        "new_rows": rows,
        "observed": observed,
        "predicted": ["z_new", "f_new"]
        if "X_new" in rows
        else [rv.name for rv in built.observed_RVs],
        "requirements": [r for r in requires("twinbayes") or [] if r.startswith(_LIBRARIES)],
    }


def _cells(text: str) -> list[tuple[bool, str]]:
    """Each begins with `# %%`, or with `# %% [markdown]` if it is prose."""
    parts = (cell.partition("\n") for cell in f"\n{text}".split("\n# %%")[1:])
    return [("markdown" in kind, body.strip()) for kind, _, body in parts]


def _notebook(text: str) -> str:
    import nbformat
    from nbformat import v4

    cells = [
        (v4.new_markdown_cell if prose else v4.new_code_cell)(body, id=f"cell-{k}")
        for k, (prose, body) in enumerate(_cells(text))
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n"
