"""`fit regression`.

The twins see standardised columns, and the intercept's prior is for the target at the columns'
means. So neither units nor offsets reach the answer. Strongly correlated columns are orthogonalised
as well: their weights lie on a ridge too thin for NUTS, or for comparing two densities.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...analytic import MultivariateT, linear_regression, regression_unknown_noise
from ...analytic.conjugate import partly_flat
from .. import adequacy, answer, design, influence, new_rows, regression_prior
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import kind, option
from ..keywords import Options
from ..table import Data, Table, unused

MAX_COLUMNS, MAX_SAMPLED_COLUMNS = 2000, 300
ORTHOGONALISED = (
    "The columns are strongly correlated, so both twins work on orthogonalised ones, which are "
    "made without the target. The comparison is of their weights, and does not cover that step."
)
_CLOSED_FORMS: dict[str, Any] = {
    "partly_flat": partly_flat,
    "linear_regression": linear_regression,
    "regression_unknown_noise": regression_unknown_noise,
}


def regression(
    data: Data,
    target: kw.Name = None,
    *,
    columns: kw.Names = (),
    ignore: kw.Names = (),
    formula: kw.Text = None,
    noise_sd: kw.Positive = None,
    prior_mean: kw.EachReal = None,
    prior_sd: kw.EachPositive = None,
    prior_shape: kw.Positive = None,
    prior_scale: kw.Positive = None,
    reference_prior: kw.Flag = False,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> "RegressionFit":
    """`target` as a weighted sum of the other columns, or as a `formula` such as "y ~ x * g".

    Priors are in the data's units: `prior_sd=2` sets every coefficient's, and
    `prior_sd={"price": 0.5}` sets one. `prior_shape` and `prior_scale` are of the noise variance's
    inverse gamma, unless `noise_sd` is known. What has no prior gets a flat one, so the default is
    least squares; `reference_prior=True` insists on that.
    """
    return RegressionFit(data, kw.read(regression, locals()))


class RegressionFit(Fit):
    kind = "regression"

    def _fit(self, table: Table, options: Options) -> None:
        inputs, target, code, intercept = _columns(table, options)
        plan = design.standardise(inputs, code, self.notes, centred=intercept)
        self._limit_sampling(len(plan.names), MAX_SAMPLED_COLUMNS, "coded columns for NUTS")
        name, readings = str(target.name), target.to_numpy(float)
        shift, unit = readings.mean() * intercept, design.spread(readings, name)
        names = [unused("intercept", plan.names)] * intercept + plan.names
        if not names:
            raise ValueError("there is neither a column nor an intercept to fit")
        self.title, self.rows, self.target = f"Regression of {name}", len(readings), name
        self._plan, self._intercept, self._unit, self._shift = plan, intercept, unit, shift

        X, y = self._with_ones(plan.X), (readings - shift) / unit
        plan.X, inputs = plan.X[:0].copy(), new_rows.pattern(inputs)  # the rest is large
        size = unit / np.r_[[1.0] * intercept, plan.scale]
        start = shift * (np.arange(len(names)) == 0)
        offsets = np.r_[[0.0] * intercept, plan.centre / plan.scale, shift / unit]
        rounding = design.EPS * (1 + np.abs(offsets))
        problem = regression_prior.Problem(X, y, names, start, size, unit, rounding)
        alone, noise = problem.least_squares() or (None, np.nan)
        keywords, self.priors = regression_prior.choose(problem, noise, options, self.notes)
        if intercept and plan.names and np.isfinite(keywords["prior_sd"][0]):
            self.notes.append("The intercept's prior is for the target at the columns' means.")
        self._known = options.noise_sd is not None
        self._inputs, self._start, to_units = inputs, start, np.diag(size)
        if intercept:
            to_units[0, 1:] = -plan.centre * size[1:]

        flat = np.isinf(keywords["prior_sd"])
        self._basis = basis = design.orthogonalising(problem.reduced[0], len(X), flat)
        Z, labels, self._to_units = X, names, to_units
        if basis is not None:
            Z, self._to_units, self.compared = X @ basis, to_units @ basis, ORTHOGONALISED
            labels = [f"orthogonalised {name}" for name in names]
        keywords |= {"X": pd.DataFrame(Z, columns=labels, copy=False), "y": y}
        self._topic, self._keywords = regression_prior.twins(keywords)
        self.posterior = _CLOSED_FORMS[self._topic].posterior(**self._keywords)
        self._summarise(names, options.interval)
        if alone is None:
            self.notes.append(
                f"{self.rows} rows cannot settle {len(names)} coefficients, so the prior decides "
                "the rest: the data alone give no answer."
            )
        else:
            without = np.r_[to_units @ alone + start, noise * unit][: len(self._summary)]
            influence.report(self._summary, without, self.notes, self.tables)
        self.adequacy = _check(Z, X, y, self.posterior, unit, shift)

    def _summarise(self, names: list[str], prob: float) -> None:
        exact, weights = self.posterior, self.posterior["weights"]
        core = (weights if self._known else weights.core).affine(self._to_units, self._start)
        law = core if self._known else MultivariateT(weights.df, core=core)
        self._summary = pd.DataFrame(answer.describe(law, prob), names)
        if not self._known and weights.df <= 1:
            self._summary["mean"] = core.mean
            self.notes.append("One spare row gives a posterior with no mean; its centre is shown.")
        if not self._known:
            self._summary.loc[unused("noise_sd", names)] = _noise_sd(exact, prob) * self._unit

    def _with_ones(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones((len(X), int(self._intercept))), X])

    def _build_model(self) -> Any:
        return answer.build_model(self._topic, **self._keywords)

    def _estimates(self, draws: Draws) -> np.ndarray:
        noise = [] if self._known else [np.sqrt(draws["noise_var"]) * self._unit]
        return np.column_stack([draws["weights"] @ self._to_units.T + self._start, *noise])

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        X = self._with_ones(self._plan.of(rows))
        found = self.posterior.predict(X if self._basis is None else X @ self._basis)
        columns = answer.predicted(found, self.options.interval, self._unit, self._shift)
        return columns | {"mean": _centre(found.latent) * self._unit + self._shift}

    def _pictured(self) -> dict[str, Any]:
        shown = answer.evenly(self.rows)
        fitted = self._keywords["X"].to_numpy()[shown] @ _centre(self.posterior["weights"])
        return {
            "target": self.target,
            "fitted": fitted * self._unit + self._shift,
            "readings": self._keywords["y"][shown] * self._unit + self._shift,
            "adequacy": self.adequacy,
        }


def _columns(table: Table, options: Options) -> tuple[pd.DataFrame, pd.Series, design.Coder, bool]:
    if text := options.formula:
        if options.columns or options.ignore:
            raise ValueError(
                f"{option('formula')} chooses the columns, so leave out {option('columns')} and "
                f"{option('ignore')}"
            )
        if options.target and not text.rpartition("~")[0].strip():
            text = f"`{table.find(options.target)}` ~ {text.rpartition('~')[2]}"
        elif options.target and options.target.casefold() not in text.split("~")[0].casefold():
            raise ValueError(
                f"{option('formula')} has another target than {option('target')}; leave "
                f"{option('target')} out"
            )
        return design.code_by_formula(text, table, MAX_COLUMNS)
    target = table.need(options.target, "target")
    table.numbers(target)
    frame = table.complete([target, *table.others(options, target)])
    inputs = frame.drop(columns=target)
    return inputs, frame[target], design.code_plainly(inputs, MAX_COLUMNS, table.notes), True


def _centre(law: Any) -> np.ndarray:
    """The mean, or the centre of a Student t that has none."""
    return (law.core if isinstance(law, MultivariateT) else law).mean


def _noise_sd(exact: Any, prob: float) -> np.ndarray:
    """The mean, sd and interval of √noise_var. Its mean is √b Γ(a − ½) / Γ(a)."""
    law = exact["noise_var"]
    a = float(law.shape)
    mean = np.sqrt(law.scale) / special.poch(a - 0.5, 0.5) if a > 0.5 else np.inf
    sd = np.sqrt(law.mean - mean**2) if a > 1 else np.inf
    return np.array([mean, sd, *np.sqrt(law.interval(prob))], float)


def _check(
    X: np.ndarray, columns: np.ndarray, y: np.ndarray, exact: Any, unit: float, shift: float
) -> adequacy.Adequacy:
    """`X` is what the twins see, and `columns` the same before any orthogonalising."""
    rows = np.flatnonzero(exact.leverage(X) < 0.999)  # the others cannot predict the rest
    no_spare_row = "noise_var" in exact and exact["noise_var"].shape <= 0.5
    if len(rows) < adequacy.FEWEST_ROWS or not y[rows].std() or no_spare_row:
        return adequacy.Adequacy("there are too few rows")
    law = exact.leave_one_out(X=X if len(rows) == len(X) else X[rows], y=y[rows])
    centre = law.loc if "noise_var" in exact else law.mean
    z, mean = law.to_scores(y[rows]), centre * unit + shift
    fits = adequacy.of_predictions("leave-one-out", y[rows] * unit + shift, mean, z)
    # The square of the fit, and of each column, is what a straight line would miss first.
    curves = []
    for column in [X @ _centre(exact["weights"]), *columns.T]:
        x = column[rows] - column[rows].mean()
        if x.std() > 1e-9:
            x /= x.std()
            curves += adequacy.unrelated(
                "largest correlation of errors with a square",
                z,
                x * (x - np.mean(x * x * x)),
                f"The relation is curved. Add terms with {option('formula')}, or try {kind('gp')}.",
                tries=X.shape[1] + 1,
            )
    fits.checks += adequacy.worst(curves)
    return fits
