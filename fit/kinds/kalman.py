"""`fit kalman`: a level that wanders, with a slope and a season if asked for."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...analytic import Gaussian, Normal, hyperparameters
from ...analytic import kalman as state_space
from ...analytic.inputs.structural import trend_and_season
from .. import adequacy, answer, design, steps
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import option
from ..keywords import Options
from ..table import Data, Table

MAX_STEPS, MAX_WORK, MAX_SAMPLED_STATES, MAX_FORECAST = 1e6, 2e7, 5000, 10_000
#: The twins are compared at this many times.
COMPARED = 8
#: An sd is set to zero if that costs less log evidence than this.
NEGLIGIBLE = 0.01


def kalman(
    data: Data,
    target: kw.Name = None,
    *,
    time: kw.Name = None,
    row_order: kw.Flag = False,
    trend: kw.Flag = False,
    season: kw.Count = None,
    forecast: kw.Count = None,
    noise_sd: kw.FromZero = None,
    level_sd: kw.FromZero = None,
    slope_sd: kw.FromZero = None,
    season_sd: kw.FromZero = None,
    prior_mean: kw.EachReal = None,
    prior_sd: kw.EachPositive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> "SeriesFit":
    """The level of the series `target`, with a slope (`trend`) and a cycle of `season` steps.

    Time is the column `time`, or else the one column or index of dates. The sds that are not given
    are estimated. `prior_mean` and `prior_sd` are of the first "level", "slope" and "season".
    `forecast` steps are shown in the tables and the picture; `predict` gives any number.
    """
    return SeriesFit(data, kw.read(kalman, locals()))


class SeriesFit(Fit):
    kind = "kalman"

    def _fit(self, table: Table, options: Options) -> None:
        if options.season is not None and options.season < 2:
            raise ValueError(f"{option('season')} is the number of steps in a cycle, from 2 up")
        if options.slope_sd is not None and not options.trend:
            raise ValueError(f"{option('slope_sd')} needs {option('trend', True)}")
        if options.season_sd is not None and not options.season:
            raise ValueError(f"{option('season_sd')} needs {option('season')}")
        parts = ["level"] + ["slope"] * options.trend + ["season"] * bool(options.season)
        k = 1 + options.trend + (options.season or 1) - 1
        name, self._axis, readings, self._clock = _series(table, options, k)
        n, seen = len(readings), np.flatnonzero(~np.isnan(readings))
        self._limit_sampling(n * k, MAX_SAMPLED_STATES, "values for NUTS (steps × states)")
        shift, unit = readings[seen[0]], design.spread(readings[seen], name)
        shifts = shift * (np.arange(len(parts)) == 0)
        self.title, self.rows, self.target = f"State-space model of {name}", len(seen), name
        self._parts, self._unit, self._shifts = parts, unit, shifts

        self._say("choosing the variances")
        y = (readings - shift) / unit
        self._keywords, self.priors = _system(y, parts, k, shifts, unit, options)
        if any(each["source"] == "estimated" for each in self.priors.values()):
            self.notes.append(answer.ESTIMATED.format(""))
        self.posterior = state_space.posterior(**self._keywords)
        self._summarise(readings)
        self._compared_at = answer.evenly(n, COMPARED)
        self._entries = (self._compared_at[:, None] * k + np.arange(len(parts))).ravel()
        self.compared = (
            f"The twins are compared on the states at {len(self._compared_at)} times, given the "
            f"whole series. {answer.STANDARDISED}"
        )
        rows, ahead = seen[k:], self.posterior.one_step_ahead()  # the first k only find the state
        mean = ahead.mean[rows, 0] * unit + shift
        z = (readings[rows] - mean) / (ahead.sd[rows, 0] * unit)
        self.adequacy = adequacy.of_predictions("one step ahead", readings[rows], mean, z)
        self.adequacy.checks += _memory(z, rows, n)

    def _summarise(self, readings: np.ndarray) -> None:
        states, last = self.posterior["states"], {}
        columns = {"time": self._clock(np.arange(len(readings))), "reading": readings}
        for j, part in enumerate(self._parts):
            law = Normal(states.mean[:, j], states.sd[:, j])
            path = answer.describe(law, self.options.interval, self._unit, self._shifts[j])
            last[f"last {part}"] = {key: values[-1] for key, values in path.items()}
            columns |= {f"{part}_{key}": values for key, values in path.items()}
        self._summary, self.details["states"] = pd.DataFrame(last).T, pd.DataFrame(columns)
        if self.options.forecast:
            self.details["predictions"] = ahead = self.predict(self.options.forecast)
            self.tables["forecast"] = ahead.set_index(ahead.time.astype(str)).iloc[:24, 1:5]

    def predict(self, new: Any) -> pd.DataFrame:
        """A forecast of the next `new` steps, with the `time` of each."""
        if not isinstance(new, int | np.integer) or isinstance(new, bool) or new < 1:
            raise ValueError(f"a series predicts a number of steps from 1 up, not {new!r:.60}")
        design.require_at_most(int(new), MAX_FORECAST, "steps of forecast")
        law = self.posterior.forecast(new)
        found = answer.predicted(law, self.options.interval, self._unit, self._shifts[0])
        times = self._clock(len(self.details["states"]) + np.arange(new))
        return pd.DataFrame({"time": times} | found)

    def _build_model(self) -> Any:
        import pymc as pm

        labels = [f"{part} at step {t + 1}" for t in self._compared_at for part in self._parts]
        with answer.build_model("kalman", **self._keywords) as model:
            model.add_coord("part", labels)
            pm.Deterministic("path", model["states"].ravel()[self._entries], dims="part")
        return model

    @property
    def claim(self) -> Any:
        states = self.posterior["states"]
        factor = states.factor[self._entries]
        return {"path": Gaussian(states.mean.ravel()[self._entries], factor @ factor.T)}

    def _estimates(self, draws: Draws) -> np.ndarray:
        return draws["path"][:, -len(self._parts) :] * self._unit + self._shifts

    def _pictured(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "axis": self._axis,
            "parts": self._parts,
            "states": self.details["states"],
            "forecast": self.details.get("predictions"),
            "interval": self.options.interval,
            "adequacy": self.adequacy,
        }


def _series(table: Table, options: Options, k: int) -> tuple[str, str, np.ndarray, steps.Clock]:
    """The target's and the time's names, a reading or NaN for each step, and the clock."""
    name = table.need(options.target, "target")
    values, time = table.numbers(name), options.time and table.find(options.time)
    if time and options.row_order:
        raise ValueError(f"give {option('time')} or {option('row_order', True)}, not both")
    if not time and not options.row_order:
        time = table.time_column(name)
    if (count := values.count()) < k + 5:
        raise ValueError(f"this model needs at least {k + 5} readings, but {name!r} has {count}")
    clock: steps.Clock
    if time:
        table.times(time)
        times = table.complete([time])[time]
        index, clock, size = steps.on_grid(times)
        values = values[times.index]
        table.notes.append(f"Time is {time!r}, in steps of {size}.")
    else:
        index, clock = np.arange(len(values)), partial(steps.regular, 1, 1)
        table.notes.append(
            f"Each row is taken as the next step; {option('time')} names a column of times."
        )
    n = index.max() + 1
    design.require_at_most(n, MAX_STEPS, "steps")
    design.require_at_most(n * k * k, MAX_WORK, "values (steps × states²)")
    design.require_at_most(options.forecast or 0, MAX_FORECAST, "steps of forecast")
    readings = np.full(n, np.nan)
    readings[index] = values
    if gaps := int(np.isnan(readings).sum()):
        table.notes.append(f"{gaps:,} of {n:,} steps have no reading; the model bridges them.")
    return name, time or "step", readings, clock


def _system(
    y: np.ndarray, parts: list[str], k: int, shifts: np.ndarray, unit: float, options: Options
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The twins' keywords, and the priors in the data's units."""
    part_of = np.minimum(np.arange(k), len(parts) - 1)
    means = answer.chosen(options.prior_mean, parts, shifts, "prior_mean")
    sds = answer.chosen(options.prior_sd, parts, 10 * unit, "prior_sd")
    priors = answer.priors_by_name("normal", [f"first {p}" for p in parts], mean=means, sd=sds)
    keywords = {
        "y": y,
        **trend_and_season(trend=options.trend, season=options.season),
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
            return state_space.posterior(**keywords, **shocks(var)).log_evidence or -np.inf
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
            f"The errors repeat themselves. Try {option('trend', True)}, or {option('season')} "
            "with the cycle's length.",
            tries=len(lags),
        )
    reach = max(adequacy.LIMIT / np.sqrt(len(z)), 0.1)
    drift = adequacy.Check(
        "mean error", z.mean(), -reach, reach, f"The series drifts. Try {option('trend', True)}."
    )
    return [*adequacy.worst(checks), drift]
