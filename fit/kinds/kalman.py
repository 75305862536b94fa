"""`fit kalman`: a level that wanders, with a slope if the evidence wants one, and a season."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ...analytic import Gaussian
from ...analytic import kalman as state_space
from ...analytic.kalman_unknown_scales import MAX_VALUES, SeriesScalesPosterior
from ...analytic.scales import ScalesPosterior
from ...reports.fit_text import number
from .. import answer, design, influence, series, series_checks, steps
from .. import keywords as kw
from ..adequacy import Adequacy
from ..base import Draws, Fit
from ..caller import option
from ..keywords import Options
from ..table import Data, Table

MAX_STEPS, MAX_SAMPLED_STATES, MAX_FORECAST = 1e6, 5000, 10_000
#: NUTS samples the sds of a level alone, up to this many readings. With a slope or a season, a
#: gradient is cubic in the readings.
SAMPLED_LEVEL = 1000
#: Otherwise the twins are compared at this many times.
COMPARED = 8


def kalman(
    data: Data,
    target: kw.Name = None,
    *,
    time: kw.Name = None,
    row_order: kw.Flag = False,
    trend: kw.Either = None,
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
) -> SeriesFit:
    """The level of the series `target`, with a slope (`trend`) and a cycle of `season` steps.

    Time is the column `time`, or else the one column or index of dates. Unless `trend` is True or
    False, the evidence decides on the slope. The sds that are not given are integrated out.
    `prior_mean` and `prior_sd` are of the first "level", "slope" and "season".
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
        k = series.states(bool(options.trend), options.season)
        name, self._axis, readings, self._clock = _series(table, options, k)
        n, seen = len(readings), readings[~np.isnan(readings)]
        sampled = MAX_SAMPLED_STATES, "values for NUTS (steps × states)"
        self._limit_sampling(n * k, *sampled)
        design.spread(seen, name)
        self.title, self.rows, self.target = f"State-space model of {name}", len(seen), name

        self._series = found = series.solve(readings, options, self._say)
        self._limit_sampling(n * found.structure.states, *sampled)
        self.priors = found.priors
        self.notes += found.notes
        self._say("smoothing")
        self._summarise(readings)
        self._weigh_priors(readings)
        self._compared_at = answer.evenly(n, COMPARED)
        self.compared = f"{self._what_is_compared()} {answer.STANDARDISED}"

    @cached_property
    def posterior(self) -> Any:
        found = self._series
        if found.scales is None:
            return self._at_mode
        return SeriesScalesPosterior(found.structure, found.scales, found.components)

    def _judge(self) -> Adequacy:
        readings = self.details["states"].reading.to_numpy()
        return series_checks.judge(readings, self._series, self.options, self._say)

    def _summarise(self, readings: np.ndarray) -> None:
        found, prob, rows = self._series, self.options.interval, {}
        states = answer.describe(found.averaged.states(), prob, found.unit, found.shifts)
        columns = {"time": self._clock(np.arange(len(readings))), "reading": readings}
        for j, part in enumerate(found.parts):
            path = {key: values[j :: len(found.parts)] for key, values in states.items()}
            rows[f"last {part}"] = {key: values[-1] for key, values in path.items()}
            columns |= {f"{part}_{key}": values for key, values in path.items()}
        for name, law in found.sds.items():
            values = found.unit * np.array([law.mean, law.sd, *_shortest(law, prob)])
            rows[name] = dict(zip(states, values, strict=True))
        self._summary, self.details["states"] = pd.DataFrame(rows).T, pd.DataFrame(columns)
        if self.options.forecast:
            self.details["predictions"] = ahead = self.predict(self.options.forecast)
            self.tables["forecast"] = ahead.set_index(ahead.time.astype(str)).iloc[:24, 1:5]

    def _weigh_priors(self, readings: np.ndarray) -> None:
        """Against a fit with the default priors, where the user gave any. A fixed sd is a prior."""
        if all(each["source"] == "default" for each in self.priors.values()):
            return
        self._say("fitting again with the default priors")
        defaults = Options(**vars(self.options) | dict.fromkeys(series.PRIOR_OPTIONS))
        try:
            other = series.solve(readings, defaults, self._say, rough=True)
        except series.Noiseless:
            return
        if other.parts != self._series.parts:
            verb = "keep" if "slope" in other.parts else "leave out"
            self.notes.append(f"The prior decides on the slope: the default priors {verb} one.")
        means = other.averaged.states().mean[[0, -1]] * other.unit + other.shifts
        without = {name: law.mean * other.unit for name, law in other.sds.items()}
        for part, (first, last) in zip(other.parts, means.T, strict=True):
            without |= {f"first {part}": first, f"last {part}": last}
        ours, start = self._summary[["mean", "sd"]].copy(), self.details["states"].iloc[0]
        for part in self._series.parts:
            ours.loc[f"first {part}"] = start[f"{part}_mean"], start[f"{part}_sd"]
        others = pd.Series(without).reindex(ours.index)
        influence.report(ours, others, self.notes, self.tables, "the default priors give")

    def predict(self, new: Any) -> pd.DataFrame:
        """A forecast of the next `new` steps, with the `time` of each."""
        if not isinstance(new, int | np.integer) or isinstance(new, bool) or new < 1:
            raise ValueError(f"a series predicts a number of steps from 1 up, not {new!r:.60}")
        design.require_at_most(int(new), MAX_FORECAST, "steps of forecast")
        law = self._series.averaged.forecast(int(new))
        found = answer.predicted(law, self.options.interval, self._series.unit, self._series.shift)
        times = self._clock(len(self.details["states"]) + np.arange(new))
        return pd.DataFrame({"time": times} | found)

    @property
    def _samples_sds(self) -> bool:
        """Only a lattice gives the joint law that the density check needs."""
        found = self._series
        affordable = len(found.parts) == 1 and self.rows <= SAMPLED_LEVEL
        return bool(affordable and found.sizes[-1] and found.scales and found.scales.lattice)

    def _what_is_compared(self) -> str:
        found = self._series
        states = f"the states at {len(self._compared_at)} times, given the whole series"
        if not found.sds:
            return f"The twins are compared on {states}."
        if self._samples_sds:
            text = (
                f"The twins are compared on {', '.join(found.sds)}, with the states summed out. "
                "Not verified: the states and the forecasts"
            )
        else:
            values = zip(found.names, found.mode * found.unit, strict=True)
            text = (
                f"The twins are compared on {states} and the sds at their mode "
                f"({', '.join(f'{name} {number(sd)}' for name, sd in values)}), as are NUTS's "
                "means and sds. Not verified: the sds' posterior, the average over it, and the "
                "forecasts"
            )
        return text + ("; nor the choice of a slope." if self.options.trend is None else ".")

    @cached_property
    def _at_mode(self) -> Any:
        return state_space.posterior(**self._series.structure.system(self._series.mode))

    @property
    def _entries(self) -> np.ndarray:
        """In the flattened states. A level that is read without noise has only rounding to show."""
        k, parts = self._series.structure.states, self._series.parts
        entries = (self._compared_at[:, None] * k + np.arange(len(parts))).ravel()
        if self._series.mode[-1] > 0:
            return entries
        unknown = self._at_mode["states"].sd.ravel()[entries] > 0
        return entries[unknown] if unknown.any() else entries

    def _build_model(self) -> Any:
        import pymc as pm

        from ...models.fast.kalman_unknown_scales import given_sds, observe

        found, given = self._series, self._series.structure
        start = given.initial_mean, given.initial_sd, given.period
        if self._samples_sds:
            with pm.Model() as model:
                *shocks, noise = (
                    pm.HalfCauchy(name, size) if name in found.sds else size
                    for name, size in zip(found.names, found.sizes, strict=True)
                )
                sd = dict(zip(found.parts, shocks, strict=True))
                observe(given.y, sd, noise, *start)
            return model
        if found.mode[-1] > 0:
            known = dict(zip(found.parts, found.mode[:-1], strict=True))
            return given_sds(given.y, known, found.mode[-1], *start, self._compared_at)
        places = zip(*np.divmod(self._entries, given.states), strict=True)
        labels = [f"{found.parts[j]} at step {t + 1}" for t, j in places]
        with answer.build_model("kalman", **given.system(found.mode)) as model:
            model.add_coord("part", labels)
            pm.Deterministic("path", model["states"].ravel()[self._entries], dims="part")
        return model

    @property
    def claim(self) -> Any:
        if self._samples_sds:
            return ScalesPosterior(self.posterior.scales)
        states = self._at_mode["states"]
        factor = states.factor[self._entries]
        return {"path": Gaussian(states.mean.ravel()[self._entries], factor @ factor.T)}

    def _estimates(self, draws: Draws) -> np.ndarray:
        """NaN for the rows that NUTS does not sample."""
        found, parts = self._series, len(self._series.parts)
        every = np.full((len(next(iter(draws.values()))), len(self._summary)), np.nan)
        if self._samples_sds:
            every[:, parts:] = np.column_stack([draws[name] for name in found.sds]) * found.unit
        else:
            step, part = np.divmod(self._entries, found.structure.states)
            last = step == self._compared_at[-1]
            every[:, part[last]] = draws["path"][:, last] * found.unit + found.shifts[part[last]]
        return every

    def _compared(self, draws: Draws) -> tuple[pd.DataFrame, np.ndarray]:
        if self._samples_sds:
            return super()._compared(draws)
        found, times = self._series, self.details["states"].time.astype(str).to_numpy()
        step, part = np.divmod(self._entries, found.structure.states)
        names = [f"{found.parts[j]} at {times[t]}" for t, j in zip(step, part, strict=True)]
        shifts = found.shifts[part]
        closed = answer.describe(self.claim["path"], self.options.interval, found.unit, shifts)
        return pd.DataFrame(closed, names), draws["path"] * found.unit + shifts

    def _pictured(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "axis": self._axis,
            "parts": self._series.parts,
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
    if (count := values.count()) < k + series.SPARE:
        least = k + series.SPARE
        raise ValueError(f"this model needs at least {least} readings, but {name!r} has {count}")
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
    design.require_at_most(n * k * k, MAX_VALUES, "values (steps × states²)")
    design.require_at_most(options.forecast or 0, MAX_FORECAST, "steps of forecast")
    readings = np.full(n, np.nan)
    readings[index] = values
    if gaps := int(np.isnan(readings).sum()):
        table.notes.append(f"{gaps:,} of {n:,} steps have no reading; the model bridges them.")
    return name, time or "step", readings, clock


def _shortest(law: Any, prob: float) -> tuple[float, float]:
    """An interval for an sd. Equal tails would leave out zero, even where that fits best."""
    below = np.linspace(0, 1 - prob, 100, endpoint=False)
    low, high = np.r_[0, law.quantile(below[1:])], law.quantile(below + prob)
    # Where the density is flat near zero, the integral's own error would pick a start just above.
    best = 0 if high[0] <= 1.05 * np.min(high - low) else np.argmin(high - low)
    return low[best], high[best]
