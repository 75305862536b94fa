"""A topic's keywords are written once, on the function that reads them."""

import inspect
from collections.abc import Callable
from typing import Any

import pymc as pm

#: The checked arguments of a topic's `model`: plain arrays, and the labels in `coords`.
type Arguments = dict[str, Any]


def keywords_of[**P](
    read_inputs: Callable[P, Arguments],
) -> Callable[[Callable[..., pm.Model]], Callable[P, pm.Model]]:
    """Show `help` and type checkers which keywords a `build_model(**keywords)` passes on."""

    def sign(build_model: Any) -> Any:
        signature = inspect.signature(read_inputs)
        build_model.__signature__ = signature.replace(return_annotation=pm.Model)
        return build_model

    return sign
