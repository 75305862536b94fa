"""Files are written whole or not at all."""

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
        for file in sorted(Path(scratch).iterdir()):
            os.replace(file, folder / file.name)


def require_replaceable(file: Path) -> None:
    """A command replaces its own earlier reports, and nothing else."""
    if file.exists():
        with file.open("rb") as stream:
            start = stream.read(300)
        if b'"generator" content="twinbayes"' not in start and b'"twinbayes results"' not in start:
            raise ValueError(f"{file} exists and is not a twinbayes report; choose another place")


def write_trace(trace: "xr.DataTree", path: Path) -> None:
    with staging(path.parent) as scratch:
        trace.to_netcdf(scratch / path.name, engine="h5netcdf")
