"""Autoregression, as the fast regression on its lags."""

from typing import Any

import pymc as pm

from ..autoregression import as_regression, read_inputs
from ..inputs.keywords import keywords_of
from .regression_unknown_noise import model


@keywords_of(read_inputs)
def build_model(**keywords: Any) -> pm.Model:
    return model(**as_regression(**read_inputs(**keywords)))
