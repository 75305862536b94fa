"""The sparse GP on a QR factor of its design: a row for each inducing point."""

from typing import Any

import pymc as pm

from ..inputs.keywords import keywords_of
from ..sparse_gaussian_process import read_inputs
from . import singular
from .gaussian import (
    reduced,
)


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return singular.sparse_gaussian_process(reduced, **read_inputs(**keywords))
