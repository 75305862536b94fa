"""Numba's disk cache, made safe against damage.

Numba runs whatever it finds in its files, so a truncated one raises on every run and a changed
byte can end the process. Two processes that save at once can also leave its index pointing at each
other's code. Here each piece of code has a file of its own, named by its key and sealed with a
checksum. A file that fails the checksum counts as missing, and is written again.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core import caching


@dataclass
class Cache:
    #: Without reuse, everything is compiled again and replaces what was saved.
    reuse: bool
    #: Whatever else the code depends on, such as a library's version.
    salt: str
    loads: int = 0


_current: ContextVar[Cache | None] = ContextVar("cache", default=None)


@contextmanager
def sealed_cache(reuse: bool = True, salt: str = "") -> Iterator[Cache]:
    """Functions that are decorated inside the block use sealed files. Others keep Numba's."""
    token = _current.set(cache := Cache(reuse, salt))
    try:
        yield cache
    finally:
        _current.reset(token)


def cached_njit(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        with sealed_cache():
            return numba.njit(cache=True, **options)(function)

    return decorate


class _Files(caching.IndexDataCacheFile):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cache = _current.get()

    def load(self, key: Any) -> Any:
        if self.cache is None:
            return super().load(key)
        if not self.cache.reuse:
            return None
        try:
            content = self._file(key).read_bytes()
        except OSError:
            return None
        seal, payload = content[:32], content[32:]
        if seal != self._seal(key, payload, self.cache.salt):
            return None
        saved_key, code = pickle.loads(payload)
        if saved_key != key:
            return None
        self.cache.loads += 1
        return code

    def save(self, key: Any, data: Any) -> None:
        if self.cache is None:
            super().save(key, data)
            return
        payload = self._dump((key, data))
        # A full or read-only disk costs only the next run's time.
        with suppress(OSError), self._open_for_write(self._file(key)) as stream:
            stream.write(self._seal(key, payload, self.cache.salt) + payload)

    def _file(self, key: Any) -> Path:
        name = sha256(f"{self._index_name}{key}".encode()).hexdigest()
        return Path(self._cache_path, f"twinbayes-{name}.nbc")

    def _seal(self, key: Any, payload: bytes, salt: str) -> bytes:
        origin = f"{self._file(key).name}{self._version}{self._source_stamp}{salt}"
        return sha256(origin.encode() + payload).digest()


caching.IndexDataCacheFile = _Files
