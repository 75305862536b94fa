"""The types of the kinds' keywords. Each carries the rule that checks a value and tidies it."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from numbers import Integral
from numbers import Real as RealNumber
from types import SimpleNamespace
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np

from .caller import option


class Options(SimpleNamespace):
    """A kind's keywords, checked. Names are text, and an `Each...` is a dict of them."""


def read(function: Callable[..., Any], values: Mapping[str, Any]) -> Options:
    """Checks the value of each parameter of `function` but `data`, by its annotation."""
    options = Options()
    for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
        hint = getattr(parameter.annotation, "__value__", parameter.annotation)
        rule = partial(_choice, get_args(hint)) if get_origin(hint) is Literal else None
        value = parameter.default if values[name] is None else values[name]
        try:
            setattr(options, name, None if value is None else (rule or get_args(hint)[1])(value))
        except _Unwanted as wanted:
            raise ValueError(f"{option(name)} must be {wanted}, but is {value!r:.80}") from None
    if getattr(options, "columns", None) == [] and not isinstance(values["columns"], tuple | None):
        raise ValueError(f"{option('columns')} is empty; leave it out to use every column")
    return options


class _Unwanted(Exception):
    """Holds what the value should have been, in words."""


def _require(condition: Any, wanted: str) -> None:
    if not condition:
        raise _Unwanted(wanted)


def _number(wanted: str, allowed: Callable[[float], bool], value: Any) -> float:
    numeric = isinstance(value, RealNumber) and not isinstance(value, bool)
    _require(numeric and math.isfinite(value) and allowed(value), wanted)
    return float(value)


_real = partial(_number, "a finite number", math.isfinite)
_positive = partial(_number, "a number above 0", lambda value: value > 0)
_from_zero = partial(_number, "a number from 0 up", lambda value: value >= 0)
_probability = partial(_number, "a number between 0 and 1", lambda value: 0 < value < 1)


def _count(value: Any) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    _require(whole and value >= 0, "a whole number from 0 up")
    return int(value)


def _flag(value: Any) -> bool:
    _require(isinstance(value, bool | np.bool_), "True or False")
    return bool(value)


def _text(value: Any) -> str:
    _require(isinstance(value, str), "text")
    return value


def _choice(allowed: tuple[Any, ...], value: Any) -> str:
    shown = ", ".join(repr(each) for each in allowed if each is not None)
    _require(isinstance(value, str) and value in allowed, f"one of {shown}")
    return value


def _name(value: Any) -> str:
    _require(isinstance(value, Hashable), "one name")
    return str(value)


def _names(value: Any) -> list[str]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [_name(each) for each in (value if several else [value])]


def _each(rule: Callable[[Any], float], value: Any) -> dict[Any, float]:
    pairs = value.items() if hasattr(value, "items") else [(..., value)]
    try:
        return {name if name is ... else str(name): rule(number) for name, number in pairs}
    except _Unwanted as wanted:
        raise _Unwanted(f"{wanted}, or a dict of such numbers by name") from None


def _callable(value: Any) -> Any:
    _require(callable(value), "a function that takes a line of text, such as print")
    return value


type Real = Annotated[float | None, _real]
type Positive = Annotated[float | None, _positive]
type FromZero = Annotated[float | None, _from_zero]
type Probability = Annotated[float, _probability]
type Count = Annotated[int | None, _count]
type Flag = Annotated[bool, _flag]
#: None leaves the choice to the data.
type Either = Annotated[bool | None, _flag]
type Text = Annotated[str | None, _text]
#: A column's name or a category, which need not be text.
type Name = Annotated[Hashable, _name]
type Names = Annotated[Hashable | Iterable[Hashable], _names]
#: One number for every name, or a number for some names. The key `...` stands for the rest.
type EachReal = Annotated[float | Mapping[Any, float] | None, partial(_each, _real)]
type EachPositive = Annotated[float | Mapping[Any, float] | None, partial(_each, _positive)]
type Progress = Annotated[Callable[[str], None] | None, _callable]
type DecimalMark = Literal[".", ",", None]
type DateOrder = Literal["dmy", "mdy", None]
