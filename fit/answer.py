"""What the kinds share in putting an answer into the data's own units and names."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from ..topics import fast_form
from .caller import option
from .table import match

#: The page draws at most this many points in a panel.
MOST_POINTS = 1500
STANDARDISED = "Both twins work on standardised columns."


def build_model(topic: str, **inputs: Any) -> Any:
    """The topic's fast form where it has one, since a user's table can be long."""
    module = fast_form(topic) or import_module(f"twinbayes.models.{topic}")
    return module.build_model(**inputs)


def describe(law: Any, prob: float, scale: Any = 1.0, shift: Any = 0.0) -> dict[str, np.ndarray]:
    """The mean, sd and interval of each entry of shift + scale · law."""
    low, high = law.interval(prob)
    found = {"mean": law.mean, "sd": law.sd, "low": low, "high": high}
    return {key: np.ravel(value * scale + shift * (key != "sd")) for key, value in found.items()}


def predicted(prediction: Any, prob: float, scale: float, shift: float) -> dict[str, np.ndarray]:
    """For a new reading, and for the mean of such readings."""
    latent = describe(prediction.latent, prob, scale, shift)
    of_mean = {f"mean_{key}": latent[key] for key in ("sd", "low", "high")}
    return describe(prediction.noisy, prob, scale, shift) | of_mean


def chosen(
    given: Mapping[Any, float] | None, names: list[str], default: Any, keyword: str
) -> tuple[np.ndarray, np.ndarray]:
    """A value for each name from a keyword such as `prior_sd`, and which of them the user gave."""
    values, own = np.full(len(names), default, float), np.zeros(len(names), bool)
    what = f"name for {option(keyword)} called"
    for name, value in sorted((given or {}).items(), key=lambda pair: pair[0] is not ...):
        at = slice(None) if name is ... else names.index(match(name, names, what))
        values[at], own[at] = value, True
    return values, own


def prior(law: str, given: Any, otherwise: str = "default", **numbers: float) -> dict[str, Any]:
    values = {key: float(value) for key, value in numbers.items()}
    return {"law": law, **values, "source": "given" if given else otherwise}


def priors_by_name(
    law: str, names: list[str], **columns: tuple[np.ndarray, np.ndarray]
) -> dict[str, dict[str, Any]]:
    """From the results of `chosen`, one for each of the law's parameters."""
    found = {}
    for k, name in enumerate(names):
        own = [key for key, (_, given) in columns.items() if given[k]]
        source = f"{' and '.join(own)} given" if own else "default"
        numbers: Mapping[str, Any] = {key: values[k] for key, (values, _) in columns.items()}
        found[name] = prior(law, len(own) == len(columns), source, **numbers)
    return found


def evenly(count: int, most: int = MOST_POINTS) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def folds(count: int, seed: int, most: int = 10) -> list[np.ndarray]:
    """Rows to hold out in turn."""
    return np.array_split(np.random.default_rng(seed).permutation(count), min(most, count))
