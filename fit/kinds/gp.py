"""`fit gp`: a Gaussian process on standardised columns, averaged over its scales and its trend."""

import time
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...analytic.numerics.linalg import blocks
from ...analytic.process import Averaged, Process
from ...analytic.process.model import TRENDS
from .. import answer, backtest, design, influence, new_rows
from .. import keywords as kw
from ..adequacy import Adequacy
from ..base import Draws, Fit
from ..keywords import Options
from ..table import TIME_NAME, Data, Table
from . import gp_checks, gp_scales
from .gp_twins import Twins

MAX_ROWS, MAX_COLUMNS, MAX_SAMPLED_VALUES = 1_000_000, 30, 3e7
#: The function is reported, and the twins compared, at this many of the rows.
REPORTED = 12
#: An integration reports its progress after about this many seconds of work.
QUIET = 2.0

type Kernel = Literal["matern52", "matern32", "matern12", "rbf"]


def gp(
    data: Data,
    target: kw.Name = None,
    *,
    columns: kw.Names = (),
    ignore: kw.Names = (),
    kernel: Kernel = "matern52",
    period: kw.Positive = None,
    inducing: kw.Count = None,
    noise_sd: kw.Positive = None,
    prior_mean: kw.Real = None,
    prior_sd: kw.Positive = None,
    length_scale: kw.EachPositive = None,
    cycle_sd: kw.Positive = None,
    cycle_smoothness: kw.Positive = None,
    cycle_decay: kw.Positive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> ProcessFit:
    """`target` as a smooth function of the other columns.

    `period` adds a cycle (in days, for dates), and `inducing` asks for the sparse GP. Scales are in
    the data's units, and those that are not given are integrated out. So is a trend, unless
    `prior_mean` fixes the function's mean.
    """
    return ProcessFit(data, kw.read(gp, locals()))


class ProcessFit(Fit):
    kind = "gp"
    posterior: Averaged

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        table.numbers(name)
        frame = table.complete([name, *table.others(options, name)])
        inputs, readings = frame.drop(columns=name), frame[name].to_numpy()
        code = design.code_plainly(inputs, MAX_COLUMNS, self.notes)
        plan = design.standardise(inputs, code, self.notes, prune=False)
        if not plan.names or len(frame) < 5:
            raise ValueError(
                "a GP needs at least 5 rows, and a column that varies beside the target"
            )
        design.require_at_most(len(frame), MAX_ROWS, "rows")
        trend = options.prior_mean is None
        shift = readings.mean() if trend else options.prior_mean
        self.title, self.rows, self.target = f"Gaussian process for {name}", len(frame), name
        self._plan, self._unit, self._shift = plan, design.spread(readings, name), shift
        self._inputs, self._asked = new_rows.pattern(inputs), np.empty((0, len(plan.names)))
        self._scales = gp_scales.scales(plan, self._unit, options)
        self._limit_inducing(options.inducing or 0)

        # Sorted, for the filter and the backtest, and so that the file's order decides nothing.
        order = np.lexsort([readings, *plan.X.T[::-1]])
        X, y = plan.X[order], (readings[order] - shift) / self._unit
        period = options.period and options.period / plan.scale[0]
        self.posterior = gp_scales.integrated(
            Process(X, y, options.kernel, period, trend),
            gp_scales.priors(self._scales),
            options.inducing,
            self.notes,
            _Occasional(self._say),
        )
        if self.posterior.process.Z is not None:
            self._limit_inducing(len(self.posterior.process.Z))
        at = answer.evenly(len(X), REPORTED)
        at = at[np.sort(np.unique(X[at], axis=0, return_index=True)[1])]
        names = [f"row {row}" for row in frame.index[order[at]]]
        self._twins = Twins(self.posterior, self._scales, at, names)
        self.compared = self._twins.describe()
        self._summarise(X[at], names)
        self._describe_priors()

    def _limit_inducing(self, count: int) -> None:
        what = "values for NUTS (rows × inducing points)"
        self._limit_sampling(self.rows * count, MAX_SAMPLED_VALUES, what)

    def _summarise(self, X: np.ndarray, names: list[str]) -> None:
        fit, prob, unit, shift = self.posterior, self.options.interval, self._unit, self._shift
        function = answer.describe(fit.predict(X).latent.marginals, prob, unit, shift)
        parts = [pd.DataFrame(function, [f"function at {name}" for name in names])]
        for scale in self._unknown:
            assert fit.scales
            law = fit.scales.marginals[scale.variable]
            parts.append(pd.DataFrame(answer.describe(law, prob, scale.unit), [scale.label]))
        self._summary = pd.concat(parts)
        if fit.process.trend:
            shares = fit.trends()
            self.tables["trend"] = pd.DataFrame({"probability": shares}, TRENDS[: len(shares)])
        if not fit.process.trend or len(self._unknown) < len(self._scales):
            say = _Occasional(self._say, "comparing with the default priors, ")
            free = Options(**vars(self.options) | {"prior_mean": None})
            other = gp_scales.with_defaults(fit, gp_scales.scales(self._plan, unit, free), say)
            assert other.scales
            scales = [other.scales.marginals[s.variable].mean * s.unit for s in self._unknown]
            without = np.r_[other.predict(X).latent.mean * unit + shift, scales]
            influence.report(self._summary, without, self.notes, self.tables, "the defaults give")

    @property
    def _unknown(self) -> list[gp_scales.Scale]:
        return [scale for scale in self._scales if not scale.given]

    def _describe_priors(self) -> None:
        options = self.options
        self.priors = {"kernel": answer.prior(options.kernel, options.kernel != "matern52")}
        self.priors |= {scale.label: scale.describe() for scale in self._scales}
        if options.period:
            self.priors["period"] = answer.prior("fixed", True, value=options.period)
        if "trend" in self.tables:
            law = f"a {' or a '.join(self.tables['trend'].index)}"
            self.priors["function's mean"] = answer.prior(law, False, centre=self._shift)
        else:
            self.priors["function's mean"] = answer.prior("fixed", True, value=self._shift)

    def _judge(self) -> Adequacy:
        fit, unit, shift = self.posterior, self._unit, self._shift
        first, *others = self._plan.names
        self._say("cross-validating")
        found = gp_checks.cross_validated(fit, unit, shift, self.options.seed)
        timed = first in self._inputs and (
            self._inputs[first].dtype.kind in "mM" or TIME_NAME.fullmatch(first)
        )
        if self.options.period or (timed and not others):
            trials = gp_checks.forecasts(fit, unit, shift, _Occasional(self._say, "backtest, "))
            backtest.add(found, trials, gp_checks.ADVICE, self.options.interval)
        return found

    def _build_model(self) -> Any:
        return self._twins.model()

    @property
    def claim(self) -> Any:
        return self._twins.claim()

    def _estimates(self, draws: Draws) -> np.ndarray:
        """NaN for what is not sampled. A function at fixed scales is not the averaged one."""
        function = draws["f_new"] * self._unit + self._shift
        absent = np.full(len(function), np.nan)
        scales = [draws.get(scale.variable, absent) * scale.unit for scale in self._unknown]
        return np.column_stack([function if self._twins.is_whole else function * np.nan, *scales])

    def _compared(self, draws: Draws) -> tuple[pd.DataFrame, np.ndarray]:
        closed, sampled = super()._compared(draws)
        if self._twins.is_whole:
            return closed, sampled
        law = self.claim["f_new"]
        function = answer.describe(law, self.options.interval, self._unit, self._shift)
        closed = pd.concat([pd.DataFrame(function, self._summary.index[: law.size]), closed])
        return closed, np.hstack([draws["f_new"] * self._unit + self._shift, sampled])

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        X = self._plan.of(rows)
        self._asked = X[np.argsort(X[:, 0])[answer.evenly(len(X), 400)]]
        return self._at(X)

    def _at(self, X: np.ndarray) -> dict[str, np.ndarray]:
        each = [
            answer.predicted(
                self.posterior.predict(X[rows]), self.options.interval, self._unit, self._shift
            )
            for rows in blocks(len(X), 3 * self.posterior.components, values=2**23)
        ]
        return {key: np.concatenate([part[key] for part in each]) for key in each[0]}

    def _pictured(self) -> dict[str, Any]:
        """The function along the columns where it changes fastest, and the latest predictions."""
        plan, process, slices = self._plan, self.posterior.process, {}
        X, shown = process.X, answer.evenly(self.rows)
        for k in np.argsort(self.posterior.medians[2 : 2 + X.shape[1]])[:3]:
            grid = np.tile(np.median(X, axis=0), (1000 if X.shape[1] == 1 else 100, 1))
            grid[:, k] = np.linspace(X[:, k].min(), X[:, k].max(), len(grid))
            along = {"x": grid[:, k], "seen": X[shown, k], "new": self._asked[:, k]}
            axes = {key: _axis(z, plan, k, self._inputs) for key, z in along.items()}
            slices[plan.names[k]] = self._at(grid) | axes
        return {
            "target": self.target,
            "readings": process.y[shown] * self._unit + self._shift,
            "slices": slices,
            "predictions": self._at(self._asked) if len(self._asked) else None,
            "interval": self.options.interval,
            "adequacy": self.adequacy,
        }


class _Occasional:
    """Passes on a line of progress only if the one before is some seconds old."""

    def __init__(self, say: Callable[[str], None], prefix: str = "") -> None:
        self._say, self._prefix, self._last = say, prefix, time.monotonic()

    def __call__(self, text: str) -> None:
        if time.monotonic() - self._last > QUIET:
            self._last = time.monotonic()
            self._say(self._prefix + text)


def _axis(z: np.ndarray, plan: design.Design, k: int, inputs: pd.DataFrame) -> Any:
    values, name = z * plan.scale[k] + plan.centre[k], plan.names[k]
    dated = name in inputs and inputs[name].dtype.kind == "M"
    return (values * 86400).astype("datetime64[s]") if dated else values
