"""The closed forms' machine code survives damage to its files."""

import runpy

SOURCE = """
from twinbayes.analytic.numerics.code_cache import cached_njit

@cached_njit()
def twice(x):
    return 2 * x
"""


def test_damaged_code_is_compiled_again_and_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (source := tmp_path / "kernel.py").write_text(SOURCE)

    def is_loaded():
        twice = runpy.run_path(str(source), run_name=__name__)["twice"]
        assert twice(3) == 6
        return bool(twice.stats.cache_hits)

    assert [is_loaded(), is_loaded()] == [False, True]
    (file,) = tmp_path.rglob("*.nb?")
    for damage in (lambda b: b[:100], lambda b: b[:900] + bytes(range(99)) + b[999:]):
        file.write_bytes(damage(file.read_bytes()))
        assert [is_loaded(), is_loaded()] == [False, True]
