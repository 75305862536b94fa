"""Whether a Gaussian process fits: cross-validation, and for a series a backtest in time order."""

from dataclasses import replace
from math import comb

import numpy as np
from scipy.special import ndtr, ndtri

from ...analytic.process import Averaged
from ...analytic.scales.target import Progress
from .. import adequacy, answer, backtest
from . import gp_scales

#: At most this many rows of each held-out part are scored.
MOST_SCORED = 10_000
FEWEST_PAST = 8
ADVICE = (
    "Forecasts from earlier rows missed by more than their intervals allow, so do not trust "
    "predictions beyond the last row. Look for a cycle, a change of regime, or growth that "
    "logarithms would straighten."
)


def cross_validated(fit: Averaged, unit: float, shift: float, seed: int) -> adequacy.Adequacy:
    y = fit.process.y
    folds = [fold[:MOST_SCORED] for fold in answer.folds(len(y), seed)]
    folds = folds[: 10 if len(y) <= 10_000 else 1]
    few = _few(fit)
    each = [_trial(fit, fit.on(np.delete(np.arange(len(y)), fold), few), fold) for fold in folds]
    readings, mean, z = map(np.concatenate, zip(*each, strict=True))
    method = f"{len(folds)}-fold cross-validation" if len(folds) > 1 else "rows held out at random"
    method += ", at the scales of the whole fit"
    return adequacy.of_predictions(method, readings * unit + shift, mean * unit + shift, z)


def forecasts(fit: Averaged, unit: float, shift: float, say: Progress) -> list[backtest.Trial]:
    """Each tenth of the later half, from the rows before it. The scales see none of them."""
    count = len(fit.process.y)
    if not (runs := backtest.stretches(count, count // 10, FEWEST_PAST)):
        return []
    scales, trials = gp_scales.again(fit, slice(runs[0].start), say).scales, []
    early = replace(fit, scales=scales)
    for run in runs:
        rows = run.start + answer.evenly(run.stop - run.start, MOST_SCORED)
        y, mean, z = _trial(fit, early.on(slice(run.start), fit.components), rows)
        trials.append(backtest.Trial(y * unit + shift, mean * unit + shift, z))
    return trials


def _few(fit: Averaged) -> int:
    """Nodes for each fold. A costly solve has many rows, so the scales matter less."""
    enough = comb(len(fit.priors) + 2, 2)
    return enough if enough * fit.process.cost < 0.05 else 1


def _trial(fit: Averaged, rest: Averaged, rows: np.ndarray) -> backtest.Trial:
    law, y = rest.predict(fit.process.X[rows]).noisy.marginals, fit.process.y[rows]
    below, above = (law.weights @ ndtr(sign * (y - law.means) / law.sds) for sign in (1, -1))
    z = ndtri(np.minimum(below, above).clip(1e-300)) * np.where(below < above, 1, -1)
    return backtest.Trial(y, law.mean, z)
