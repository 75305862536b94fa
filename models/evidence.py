"""Saying that a model's density integrates to its evidence."""

from typing import Any


def normalised(variable: Any) -> Any:
    """Mark a potential that keeps all its constants, or a flat variable whose law is such a one.

    PyMC ignores the mark. A check can hold a log evidence only to a model in which all have it.
    """
    variable.tag.normalised = True
    return variable
