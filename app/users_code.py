"""Run a user's Python file."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def defined_in(file: Path) -> Iterator[dict[str, Any]]:
    """The file can import its neighbours, and an error in it is bad input, with its line."""
    sys.path.insert(0, folder := str(file.resolve().parent))
    before = set(sys.modules)
    try:
        yield runpy.run_path(str(file), run_name="derivation")
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        if not lines and not isinstance(error, SyntaxError):
            raise
        where = f"{file}, line {lines[-1]}: " if lines else ""
        raise ValueError(f"{where}{type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
        for name in set(sys.modules) - before:  # the next file may have neighbours of these names
            if Path(getattr(sys.modules[name], "__file__", None) or "/").parent == Path(folder):
                del sys.modules[name]
