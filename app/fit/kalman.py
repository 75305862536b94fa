"""`fit kalman`: a level that wanders, with a slope and a season if asked for.

reading = level + season + noise          level′ = level + slope + shock
slope′ = slope + shock                    the last `--season` seasons sum to a shock
"""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from ..analytic import Gaussian, Normal, hyperparameters, kalman
from ..topics.topic import Canvas
from . import adequacy, answer, design, steps
from .answer import Answer
from .table import Table

MAX_STEPS, MAX_WORK, MAX_SAMPLED_STATES, MAX_FORECAST = 1e6, 2e7, 5000, 10_000
#: The twins are compared at this many times.
COMPARED = 8
#: An sd is set to zero if that costs less log evidence than this.
NEGLIGIBLE = 0.01


def fit(table: Table, options: Namespace) -> Answer:
    if options.season is not None and options.season < 2:
        raise ValueError("--season is the number of steps in a cycle, from 2 up")
    if options.slope_sd is not None and not options.trend:
        raise ValueError("--slope-sd needs --trend")
    if options.season_sd is not None and not options.season:
        raise ValueError("--season-sd needs --season")
    parts = ["level"] + ["slope"] * options.trend + ["season"] * bool(options.season)
    k, prob = 1 + options.trend + (options.season or 1) - 1, options.interval
    name, axis, readings, clock = _series(table, options, k)
    seen = np.flatnonzero(~np.isnan(readings))
    shift, unit = readings[seen[0]], design.spread(readings[seen], name)
    shifts = shift * (np.arange(len(parts)) == 0)
    keywords, priors = _system((readings - shift) / unit, parts, k, shifts, unit, options)
    if any(each["source"] == "estimated" for each in priors.values()):
        table.notes.append(answer.ESTIMATED.format(""))
    exact = kalman.posterior(**keywords)
    states, n = exact["states"], len(readings)
    times = clock(np.arange(n))

    paths = {
        part: answer.describe(Normal(states.mean[:, j], states.sd[:, j]), prob, unit, shifts[j])
        for j, part in enumerate(parts)
    }
    last = {f"last {part}": {key: v[-1] for key, v in path.items()} for part, path in paths.items()}
    columns = {f"{part}_{key}": v for part, path in paths.items() for key, v in path.items()}
    files = {"states": pd.DataFrame({"time": times, "reading": readings} | columns)}
    tables, ahead = {}, None
    if options.forecast:
        found = answer.predicted(exact.forecast(options.forecast), prob, unit, shift)
        ahead = pd.DataFrame({"time": clock(n + np.arange(options.forecast))} | found)
        files["predictions"] = ahead
        tables["forecast"] = ahead.set_index(ahead.time.astype(str)).iloc[:24, 1:5]
    at = answer.evenly(n, COMPARED)
    entries = (at[:, None] * k + np.arange(len(parts))).ravel()

    def twins() -> tuple[Any, Any]:
        import pymc as pm

        with answer.build_model("kalman", **keywords) as model:
            model.add_coord("part", [f"{part} at step {t + 1}" for t in at for part in parts])
            pm.Deterministic("path", model["states"].ravel()[entries], dims="part")
        factor = states.factor[entries]
        return model, {"path": Gaussian(states.mean.ravel()[entries], factor @ factor.T)}

    def draw_level(canvas: Canvas) -> None:
        shown = answer.evenly(n)
        canvas.panel(axis, name)
        canvas.points(times[shown], readings[shown], "context", "readings")
        _draw_path(canvas, times, paths["level"], "exact", "level")
        if ahead is not None:
            _draw_path(canvas, ahead.time.to_numpy(), found, "data", "forecast")

    def draw_parts(canvas: Canvas) -> None:
        for part in parts[1:]:
            canvas.panel(axis, part)
            _draw_path(canvas, times, paths[part], "exact", "")

    pictures = {f"The level given all the readings, with {100 * prob:g}% intervals.": draw_level}
    if parts[1:]:
        pictures["The other parts of the series."] = draw_parts
    rows = seen[k:]  # the first readings only find the starting state
    mean, sd = (each[rows - 1] * unit for each in one_step_ahead(exact, keywords))
    z = (readings[rows] - mean - shift) / sd
    fits = adequacy.of_predictions("one step ahead", readings[rows], mean + shift, z)
    fits.checks += _memory(z, rows, n)
    return Answer(
        f"State-space model of {name}",
        len(seen),
        pd.DataFrame(last).T,
        priors,
        fits,
        twins,
        lambda draws: draws["path"][:, -len(parts) :] * unit + shifts,
        f"The twins are compared on the states at {len(at)} times, given the whole series. "
        + answer.STANDARDISED,
        pictures | adequacy.residual_picture(name, mean + shift, z, answer.evenly(len(z))),
        tables,
        files,
    )


def _series(table: Table, options: Namespace, k: int) -> tuple[str, str, np.ndarray, steps.Clock]:
    """The target's and the time's names, a reading or NaN for each step, and the clock."""
    name = table.need(options.target, "--target")
    values, time = table.numbers(name), options.time and table.find(options.time)
    if time and options.row_order:
        raise ValueError("give --time or --row-order, not both")
    if not time and not options.row_order:
        time = table.time_column(name)
    if (count := values.count()) < k + 5:
        raise ValueError(f"this model needs at least {k + 5} readings, but {name!r} has {count}")
    clock: steps.Clock
    if time:
        times = table.complete([time])[time]
        index, clock, size = steps.on_grid(times)
        values = values[times.index]
        table.notes.append(f"Time is {time!r}, in steps of {size}.")
    else:
        index, clock = np.arange(len(values)), lambda at: at + 1
        table.notes.append("Each row is taken as the next step; --time names a column of times.")
    n = index.max() + 1
    design.require_at_most(n, MAX_STEPS, "steps")
    design.require_at_most(n * k * k, MAX_WORK, "values (steps × states²)")
    design.require_at_most(options.forecast or 0, MAX_FORECAST, "steps of forecast")
    if not options.exact_only:
        what = "values for NUTS (steps × states)"
        design.require_at_most(n * k, MAX_SAMPLED_STATES, what, "; give --exact-only")
    readings = np.full(n, np.nan)
    readings[index] = values
    if gaps := int(np.isnan(readings).sum()):
        table.notes.append(f"{gaps:,} of {n:,} steps have no reading; the model bridges them.")
    return name, time or "step", readings, clock


def _system(
    y: np.ndarray, parts: list[str], k: int, shifts: np.ndarray, unit: float, options: Namespace
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The twins' keywords, and the priors in the data's units."""
    A, H, s = np.eye(k), np.eye(k)[0], 1 + options.trend
    A[0, :s] = 1
    if options.season:
        A[s:, s:] = np.eye(k - s, k=-1)
        A[s, s:], H[s] = -1, 1
    part_of = np.minimum(np.arange(k), len(parts) - 1)
    means = answer.chosen(options.prior_mean, parts, shifts, "--prior-mean")
    sds = answer.chosen(options.prior_sd, parts, 10 * unit, "--prior-sd")
    priors = answer.priors_by_name("normal", [f"first {p}" for p in parts], mean=means, sd=sds)
    keywords = {
        "y": y,
        "transition_matrix": A,
        "observation_matrix": H,
        "initial_mean": ((means[0] - shifts) / unit)[part_of],
        "initial_cov": np.diag((sds[0] / unit)[part_of] ** 2),
    }

    def shocks(var: np.ndarray) -> dict[str, Any]:
        return {
            "process_cov": np.diag(np.r_[var[:-1], [0] * (k - len(parts))]),
            "noise_cov": var[-1],
        }

    def evidence(var: np.ndarray) -> float:
        try:
            return kalman.posterior(**keywords, **shocks(var)).log_evidence or -np.inf
        except ValueError:  # without that variance, the readings are impossible
            return -np.inf

    names = [f"{part}_sd" for part in [*parts, "noise"]]
    given = [getattr(options, name) for name in names]
    knobs = [*(f"process_cov[{j}]" for j in range(len(parts))), "noise_cov[0]"]
    guess = np.var(np.diff(y[~np.isnan(y)])) / 4
    if guess < 1e-20 and None in given:
        raise ValueError("the series is a straight line, so there is no noise to estimate")
    var = np.array([guess if sd is None else (sd / unit) ** 2 for sd in given])
    if None in given:
        fixed = [knob for knob, sd in zip(knobs, given, strict=True) if sd is not None]
        best = hyperparameters.kalman(**keywords, **shocks(var), fixed=fixed).chosen
        var = np.r_[np.diag(best["process_cov"])[: len(parts)], np.ravel(best["noise_cov"])]
        # The search only creeps towards zero, and NUTS cannot cross so narrow a ridge.
        top = evidence(var)
        for j in (j for j, sd in enumerate(given) if sd is None):
            if evidence(without := var * (np.arange(len(var)) != j)) > top - NEGLIGIBLE:
                var = without
    for name, own, sd in zip(names, given, np.sqrt(var) * unit, strict=True):
        priors[name] = answer.prior("fixed", own is not None, "estimated", value=sd)
    return keywords | shocks(var), priors


def one_step_ahead(exact: Any, keywords: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Entry t is the mean and sd of reading t + 1, given those up to t."""
    H = keywords["observation_matrix"]
    ahead = H @ keywords["transition_matrix"]
    fresh = H @ keywords["process_cov"] @ H + keywords["noise_cov"]
    return exact.filtered.mean @ ahead, np.sqrt(exact.filtered_cov @ ahead @ ahead + fresh)


def _memory(z: np.ndarray, rows: np.ndarray, n: int) -> list[adequacy.Check]:
    """The errors of a right model have mean zero, and say nothing of each other."""
    errors, checks = np.full(n, np.nan), []
    errors[rows] = z
    lags = range(1, min(len(z) // 4, 24) + 1)
    for lag in lags:
        both = ~np.isnan(errors[lag:] + errors[:-lag])
        checks += adequacy.unrelated(
            f"largest autocorrelation of errors (lag {lag})",
            errors[lag:][both],
            errors[:-lag][both],
            "The errors repeat themselves. Try --trend, or --season with the cycle's length.",
            tries=len(lags),
        )
    reach = max(adequacy.LIMIT / np.sqrt(len(z)), 0.1)
    drift = adequacy.Check("mean error", z.mean(), -reach, reach, "The series drifts. Try --trend.")
    return [*adequacy.worst(checks), drift]


def _draw_path(canvas: Canvas, times: np.ndarray, path: dict, role: Any, label: str) -> None:
    shown = answer.evenly(len(times))
    canvas.band(times[shown], path["low"][shown], path["high"][shown], role)
    canvas.line(times[shown], path["mean"][shown], role, label)
