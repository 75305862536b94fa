"""The folder of results. A fit replaces what an earlier fit wrote there, and nothing else."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from ..reports.files import staging
from ..reports.plain import plain

PAGE, RECORD = "report.html", "fit.json"
_NUMBER = r"[-+]?[\d.,]+([eE][-+]?\d+)?"


class Folder:
    """`fit.json` keeps a digest of each file, so one that the user has edited is theirs."""

    def __init__(self, path: Path, inputs: list[Path | None]) -> None:
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
        if not nearest.is_dir():
            raise ValueError(f"--out {path}: {nearest} is a file, not a folder")
        if not os.access(nearest, os.W_OK):
            raise ValueError(f"--out {path}: there is no permission to write in {nearest}")
        self.path, self._inputs = path, [file.resolve() for file in inputs if file]

    def _own_files(self) -> list[str]:
        try:
            record = json.loads((self.path / RECORD).read_bytes())
            digests = dict(record["files"]) if record["format"] == "twinbayes fit" else None
        except OSError, ValueError, KeyError, TypeError:
            return []
        if digests is None:
            return []
        listed = [file for file in self.path.iterdir() if file.name in digests and file.is_file()]
        unused = [file for file in listed if file.resolve() not in self._inputs]
        return [RECORD, *(file.name for file in unused if _digest(file) == digests[file.name])]

    def require_free(self, names: list[str]) -> list[str]:
        """Returns the files of an earlier fit."""
        own = self._own_files()
        for name in [*names, RECORD]:
            if os.path.lexists(self.path / name) and name not in own:
                raise ValueError(
                    f"{self.path / name} is an input, was edited, or is not from `twinbayes fit`, "
                    "so it is kept; move it, or choose another --out"
                )
        return own

    def write(self, contents: dict[str, str | pd.DataFrame], record: dict[str, Any]) -> str:
        """Returns the record as JSON."""
        with staging(self.path) as scratch:
            for name, content in contents.items():
                if isinstance(content, str):
                    (scratch / name).write_text(content, encoding="utf-8")
                else:
                    inert(content).to_csv(scratch / name, index=False)
            digests = {name: _digest(scratch / name) for name in contents}
            document = json.dumps(plain(record | {"files": digests}), indent=1, allow_nan=False)
            (scratch / RECORD).write_text(document, encoding="utf-8")
            earlier = self.require_free(list(contents))
        for name in set(earlier) - {RECORD, *contents}:
            (self.path / name).unlink()  # beside a new report, old predictions would mislead
        return document


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def inert(frame: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""

    def quoted(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind != "O":
            return cells
        text = cells.astype("str")
        live = text.str.match(r"\s*[=+@-].|[\t\r]") & ~text.str.strip().str.fullmatch(_NUMBER)
        return text.mask(live, "'" + text)

    safe = pd.concat([quoted(cells) for _, cells in frame.items()], axis=1)
    return safe.set_axis(quoted(pd.Series(frame.columns)).tolist(), axis=1)
