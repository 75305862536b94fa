"""`fit regression`.

The twins see standardised columns, and the intercept's prior is for the target at the columns'
means. So neither units nor offsets reach the answer.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...analytic import MultivariateT, linear_regression, regression_unknown_noise
from .. import adequacy, answer, design, new_rows
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import kind, option
from ..keywords import Options
from ..table import Data, Table, unused

MAX_COLUMNS, MAX_SAMPLED_COLUMNS = 2000, 300
#: A coefficient's prior sd, in sds of the target for each sd of its column.
VAGUE = 100.0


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
    inverse gamma, unless `noise_sd` is known. `reference_prior=True` gives least squares.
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
        # A standardised weight w stands for the coefficient start + size · w.
        size = unit / np.r_[[1.0] * intercept, plan.scale]
        start = shift * (np.arange(len(names)) == 0)
        keywords, self.priors = _priors(X, y, names, start, size, unit, options)
        if intercept and plan.names and not options.reference_prior:
            self.notes.append("The intercept's prior is for the target at the columns' means.")
        self._known = known = options.noise_sd is not None
        topic: Any = linear_regression if known else regression_unknown_noise
        self._keywords = keywords | {"X": pd.DataFrame(X, columns=names, copy=False), "y": y}
        self.posterior = exact = topic.posterior(**self._keywords)

        self._inputs, self._to_units, self._start = inputs, np.diag(size), start
        if intercept:
            self._to_units[0, 1:] = -plan.centre * size[1:]
        weights = exact["weights"]
        law = (weights if known else weights.core).affine(self._to_units, start)
        law = law if known else MultivariateT(weights.df, core=law)
        self._summary = pd.DataFrame(answer.describe(law, options.interval), names)
        if not known:
            self._summary.loc[unused("noise_sd", names)] = _noise_sd(exact, options.interval) * unit
        self.adequacy = _check(X, y, exact, unit, shift)

    def _with_ones(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones((len(X), int(self._intercept))), X])

    def _build_model(self) -> Any:
        topic = "linear_regression" if self._known else "regression_unknown_noise"
        return answer.build_model(topic, **self._keywords)

    def _estimates(self, draws: Draws) -> np.ndarray:
        noise = [] if self._known else [np.sqrt(draws["noise_var"]) * self._unit]
        return np.column_stack([draws["weights"] @ self._to_units.T + self._start, *noise])

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        found = self.posterior.predict(self._with_ones(self._plan.of(rows)))
        return answer.predicted(found, self.options.interval, self._unit, self._shift)

    def _pictured(self) -> dict[str, Any]:
        shown = answer.evenly(self.rows)
        fitted = self._keywords["X"].to_numpy()[shown] @ self.posterior["weights"].mean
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


def _priors(
    X: np.ndarray,
    y: np.ndarray,
    names: list[str],
    start: np.ndarray,
    size: np.ndarray,
    unit: float,
    options: Options,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The twins' keywords, and the same priors in the data's units."""
    (n, p), of_noise = X.shape, [options.prior_shape, options.prior_scale]
    noise_name = unused("noise variance", names)
    if options.reference_prior:
        if options.prior_mean or options.prior_sd or options.noise_sd or any(of_noise):
            raise ValueError(
                f"{option('reference_prior', True)} takes no other prior, and no "
                f"{option('noise_sd')}"
            )
        flat = {"coefficients": answer.prior("flat", True)}
        return {"reference_prior": True}, flat | {noise_name: answer.prior("flat in its log", True)}
    means = answer.chosen(options.prior_mean, names, start, "prior_mean")
    reach = VAGUE * size * np.sqrt(np.mean(y**2))
    sds = answer.chosen(options.prior_sd, names, reach, "prior_sd")
    priors = answer.priors_by_name("normal", names, mean=means, sd=sds)
    keywords = {"prior_mean": (means[0] - start) / size}
    if options.noise_sd is not None:
        if any(of_noise):
            raise ValueError(
                f"{option('noise_sd')} fixes the noise, so it takes no {option('prior_shape')} or "
                f"{option('prior_scale')}"
            )
        priors[unused("noise", names)] = answer.prior("known", True, sd=options.noise_sd)
        return keywords | {"prior_sd": sds[0] / size, "noise_sd": options.noise_sd / unit}, priors

    # A vague conjugate prior forgets that p weights were fitted, and its intervals come out too
    # narrow. This scale gives the noise variance the mean that it has under flat priors.
    shape = options.prior_shape or 1.0
    if options.prior_scale:
        scale = options.prior_scale / unit**2
        typical = scale / shape
    elif n < p + 3:
        raise ValueError(
            f"{n} rows are too few to estimate {p} coefficients and the noise. Use fewer "
            f"{option('columns')}, or give {option('prior_sd')} with {option('noise_sd')} or "
            f"{option('prior_scale')}"
        )
    elif (typical := design.triangle(X, y)[-1, -1] ** 2 / (n - p - 2)) < 1e-22:
        raise ValueError(
            "the columns give the target exactly, so there is no noise to estimate. If one of "
            f"them is derived from it, {option('ignore')} that one; or give {option('noise_sd')}"
        )
    else:
        scale = (shape + p / 2) * typical
    source = "partly given" if any(of_noise) else "default"
    priors[noise_name] = answer.prior(
        "inverse gamma", all(of_noise), source, shape=shape, scale=scale * unit**2
    )
    at = answer.prior("fixed", False, "derived", value=np.sqrt(typical) * unit)
    priors[unused("noise sd at which those sds hold", names)] = at
    cov = np.diag((sds[0] / size) ** 2 / typical)
    return keywords | {"prior_cov": cov, "prior_shape": shape, "prior_scale": scale}, priors


def _noise_sd(exact: Any, prob: float) -> np.ndarray:
    """The mean, sd and interval of √noise_var. Its mean is √b Γ(a − ½) / Γ(a)."""
    law = exact["noise_var"]
    a = float(law.shape)
    mean = np.sqrt(law.scale) / special.poch(a - 0.5, 0.5) if a > 0.5 else np.inf
    sd = np.sqrt(law.mean - mean**2) if a > 1 else np.inf
    return np.array([mean, sd, *np.sqrt(law.interval(prob))], float)


def _check(
    X: np.ndarray, y: np.ndarray, exact: Any, unit: float, shift: float
) -> adequacy.Adequacy:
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
    for column in [X @ exact["weights"].mean, *X.T]:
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
