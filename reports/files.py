"""Files are written whole or not at all."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

#: Plotly's JavaScript, written once beside the pages that need it.
SCRIPT = "twinbayes-plotly.js"


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose files move into `folder` if the block ends without an error."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        yield Path(scratch)
        try:
            _move(Path(scratch), folder)
        except KeyboardInterrupt:  # too late to stop: old and new files would be left mixed
            _move(Path(scratch), folder)


def _move(source: Path, target: Path) -> None:
    for file in sorted(source.iterdir()):
        os.replace(file, target / file.name)


def require_replaceable(file: Path) -> None:
    """A command replaces its own earlier reports, and nothing else."""
    if file.exists():
        with file.open("rb") as stream:
            start = stream.read(300)
        if b'"generator" content="twinbayes"' not in start and b'"twinbayes results"' not in start:
            raise ValueError(f"{file} exists and is not a twinbayes report; choose another place")


def write_trace(trace: xr.DataTree, path: Path) -> None:
    with staging(path.parent) as scratch:
        marked = trace.copy()
        marked.attrs["generator"] = "twinbayes"
        marked.to_netcdf(scratch / path.name, engine="h5netcdf")


def is_own_trace(file: Path) -> bool:
    """It has our mark, or, lacking that, is the trace that the results beside it describe."""
    import xarray as xr

    try:
        with xr.open_datatree(file, engine="h5netcdf") as trace:
            if trace.attrs.get("generator") == "twinbayes":
                return True
            draws = trace["posterior"].sizes["chain"] * trace["posterior"].sizes["draw"]
        document = json.loads(file.with_name("results.json").read_bytes())
        return document["format"] == "twinbayes results" and any(
            each.get("trace") == file.name and each["draws"]["n_draws"] == draws
            for each in document["results"]
        )
    except OSError, ValueError, LookupError, TypeError:
        return False
