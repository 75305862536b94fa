"""Models ranked by their evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..analytic import Posterior
from ..analytic.inputs.records import per_label


def compare(
    posteriors: Mapping[Any, Posterior], prior: Mapping[Any, float] | None = None
) -> pd.DataFrame:
    """Each model's `log_evidence`, `bayes_factor` against the best, and `probability`, best first.

    `prior` gives the models' odds before the data, by name; by default they are equal. Evidences
    that cannot be compared are refused: of an improper prior, a lower bound, or of different data.
    """
    if not isinstance(posteriors, Mapping) or isinstance(posteriors, Posterior) or not posteriors:
        raise ValueError(
            "posteriors must map each model's name to its posterior, as in "
            "{'line': one, 'curve': other}"
        )
    names = tuple(posteriors)
    logs = np.array([_log_evidence(name, posteriors[name]) for name in names])
    for name in names[1:]:
        _require_same_data(names[0], name, posteriors)
    odds = per_label("prior", 1.0 if prior is None else prior, names)
    columns = {
        "log_evidence": logs,
        "bayes_factor": np.exp(logs - logs.max()),
        "probability": softmax(logs + np.log(odds)),
    }
    table = pd.DataFrame(columns, pd.Index(names, name="model", tupleize_cols=False))
    return table.iloc[np.argsort(-logs - np.log(odds), kind="stable")]


def _log_evidence(name: Any, posterior: Any) -> float:
    if not isinstance(posterior, Posterior):
        raise ValueError(
            f"{name!r} must be what a topic's `posterior` or tb.exact_posterior returns, but is a "
            f"{type(posterior).__name__}"
        )
    if posterior.log_evidence is None or not posterior.evidence_is_proper:
        raise ValueError(
            f"{name!r} has an improper prior or an unnormalised term, so it has no evidence. Give "
            "it a proper prior, or compare predictions with leave-one-out"
        )
    if posterior.evidence_is_bound:
        raise ValueError(
            f"{name!r} has only a lower bound on its evidence, which may be any distance below it. "
            "Use the exact model"
        )
    if not np.isfinite(posterior.log_evidence):
        raise ValueError(f"{name!r} has the log evidence {posterior.log_evidence}")
    return posterior.log_evidence


def _require_same_data(first: Any, second: Any, posteriors: Mapping[Any, Posterior]) -> None:
    one, other = posteriors[first].observed, posteriors[second].observed
    if one is None or other is None:
        raise ValueError(
            f"{first if one is None else second!r} does not say what data it observed. Set its "
            "`observed` to twinbayes.analytic.distributions.Observed.of(y)"
        )
    both = f"{first!r} and {second!r}"
    if one.count != other.count:
        raise ValueError(
            f"{both} observed different data: {one.count:,} and {other.count:,} values. Give both "
            "the same rows; an autoregression does not observe its first `order` rows"
        )
    if one.discrete != other.discrete:
        raise ValueError(
            f"{both} take the data differently: one evidence is a probability of whole numbers, "
            "and the other a density"
        )
    if one != other:
        raise ValueError(
            f"{both} observed different data. Give both the same values, in the same order and "
            "units; the evidence for log y is not an evidence for y"
        )
