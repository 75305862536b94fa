"""Put a project's files together, and write them where nothing is in their way."""

import os
from importlib.metadata import requires
from pathlib import Path

import jinja2

from .. import topics
from ..reports.files import staging
from ..topics.topic import for_side
from .flatten import flatten
from .inputs import as_source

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
    topic = topics.load(name)
    if key is not None and key not in topic.examples:
        raise ValueError(f"{name} has no example {key!r}; choose from {', '.join(topic.examples)}")
    example = topic.examples[key or next(iter(topic.examples))]
    source = as_source(example)
    values = dict(zip(["docstring", "imports", "model", "helpers"], flatten(name), strict=True)) | {
        "name": name,
        "title": topics.CATALOGUE[name],
        "example": example,
        "source": source,
        "variables": list(topic.posterior(**for_side(example.inputs(), "analytic"))),
        "requirements": [r for r in requires("twinbayes") or [] if r.startswith(_LIBRARIES)],
        "notebook": notebook,
    }

    def render(file: str) -> str:
        return _TEMPLATES.get_template(f"{file}.jinja").render(values)

    files = {file: render(file) for file in _FILES}
    files |= {f"data/{file}": text for file, text in source.files.items()}
    if notebook:
        files["notebook.ipynb"] = _notebook(render("notebook"))
    return files


def _notebook(text: str) -> str:
    """From cells that each begin with `# %%`, or with `# %% [markdown]`."""
    import nbformat
    from nbformat import v4

    cells = []
    for k, cell in enumerate(f"\n{text}".split("\n# %%")[1:]):
        kind, _, body = cell.partition("\n")
        make = v4.new_markdown_cell if "markdown" in kind else v4.new_code_cell
        cells.append(make(body.strip(), id=f"cell-{k}"))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n"
