import json

import pandas as pd
import pytest

from twinbayes import cli


class Fits:
    """Runs `twinbayes fit` in a scratch folder, on a DataFrame, a file's text or a file's name."""

    def __init__(self, folder, capsys):
        self.folder, self.capsys = folder, capsys

    def run(self, kind, data, *options):
        if isinstance(data, pd.DataFrame):
            data = data.to_csv(index=False)
        if "\n" in data:
            (self.folder / "data.csv").write_bytes(data.encode())
            data = "data.csv"
        code = cli.main(["fit", kind, data, *map(str, options)])
        return code, *self.capsys.readouterr()

    def __call__(self, kind, data, *options):
        code, out, err = self.run(kind, data, "--exact-only", "--no-report", "--json", *options)
        assert code == 0, err
        return json.loads(out)

    def refusal(self, kind, data, *options):
        code, out, err = self.run(kind, data, "--exact-only", "--no-report", *options)
        assert (code, out) == (2, ""), err
        return err

    def table(self, kind, data, *options):
        return pd.DataFrame(self(kind, data, *options)["posterior"]).T

    def written(self, name="predictions"):
        return pd.read_csv(self.folder / "twinbayes-fit" / f"{name}.csv")


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Fits(tmp_path, capsys)
