"""Messages name an option as their reader would type it: `prior_sd=` or `--prior-sd`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Caller:
    command_line: bool = False
    #: Whether NUTS is sure to follow, so that its limits can be enforced before any fitting.
    will_sample: bool = False


_CALLER = ContextVar[Caller | None]("caller", default=None)


def current() -> Caller:
    return _CALLER.get() or Caller()


@contextmanager
def command_line(will_sample: bool) -> Iterator[None]:
    token = _CALLER.set(Caller(True, will_sample))
    try:
        yield
    finally:
        _CALLER.reset(token)


def option(keyword: str, value: Any = None) -> str:
    """option("date_order", "dmy") is `date_order='dmy'`, or `--date-order dmy`. True is a flag."""
    if not current().command_line:
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = "--" + keyword.replace("_", "-")
    if value is False:
        return f"--no-{flag[2:]}"
    if value is None or value is True:
        return flag
    return flag + ("=" if str(value).startswith("-") else " ") + shlex.quote(str(value))


def kind(name: str) -> str:
    return f"`fit {name}`" if current().command_line else f"`tb.fit.{name}`"
