"""Files are written whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose files move into `folder` if the block ends without an error."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        yield Path(scratch)
        for file in sorted(Path(scratch).iterdir()):
            os.replace(file, folder / file.name)


def write_trace(trace: xr.DataTree, path: Path) -> None:
    trace.to_netcdf(path, engine="h5netcdf")
