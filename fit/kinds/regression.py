"""`fit regression`: its keywords, and the fit without groups."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...analytic import MultivariateT, linear_regression, regression_unknown_noise
from ...analytic.conjugate import partly_flat
from .. import adequacy, answer, influence, regression_prior
from .. import keywords as kw
from ..base import Draws
from ..caller import option
from ..keywords import Options
from ..table import Data, Table, unused
from .linear import LinearFit
from .multilevel import MultilevelFit

MAX_SAMPLED_COLUMNS = 300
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
    group: kw.Name = None,
    slopes: kw.Names = (),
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
) -> LinearFit:
    """`target` as a weighted sum of the other columns, or as a `formula` such as "y ~ x * g".

    Priors are in the data's units: `prior_sd=2` sets every coefficient's, and
    `prior_sd={"price": 0.5}` sets one. `prior_shape` and `prior_scale` are of the noise variance's
    inverse gamma, unless `noise_sd` is known. What has no prior gets a flat one, so the default is
    least squares; `reference_prior=True` insists on that.

    With `group`, each of that column's values has its own intercept, and its own coefficient for
    each of `slopes`. They are pulled towards the common ones by as much as the data call for.
    """
    options = kw.read(regression, locals())
    return (RegressionFit if options.group is None else MultilevelFit)(data, options)


class RegressionFit(LinearFit):
    def _fit(self, table: Table, options: Options) -> None:
        if options.slopes:
            raise ValueError(f"{option('slopes')} vary by group, so they need {option('group')}")
        problem, _ = self._standardise(table, options, [])
        self._limit_sampling(len(self._plan.names), MAX_SAMPLED_COLUMNS, "coded columns for NUTS")
        y, names, unit, to_units = problem.y, problem.names, self._unit, self._to_units
        alone, noise = problem.least_squares() or (None, np.nan)
        keywords, self.priors = regression_prior.choose(problem, noise, options, self.notes)
        self._known = options.noise_sd is not None
        keywords |= {"X": self._for_twins(problem, np.isinf(keywords["prior_sd"])), "y": y}
        self._topic, self._keywords = regression_prior.twins(keywords)
        self.posterior = _CLOSED_FORMS[self._topic].posterior(**self._keywords)
        self._summarise(names, options.interval)
        if alone is None:
            self.notes.append(
                f"{self.rows} rows cannot settle {len(names)} coefficients, so the prior decides "
                "the rest: the data alone give no answer."
            )
        else:
            without = np.r_[to_units @ alone + self._start, noise * unit][: len(self._summary)]
            influence.report(self._summary, without, self.notes, self.tables)

    def _judge(self) -> adequacy.Adequacy:
        X, y, exact = self._keywords["X"].to_numpy(), self._keywords["y"], self.posterior
        rows = np.flatnonzero(exact.leverage(X) < 0.999)  # the others cannot predict the rest
        no_spare_row = "noise_var" in exact and exact["noise_var"].shape <= 0.5
        if len(rows) < adequacy.FEWEST_ROWS or not y[rows].std() or no_spare_row:
            return adequacy.Adequacy("there are too few rows")
        law = exact.leave_one_out(X=X if len(rows) == len(X) else X[rows], y=y[rows])
        centre, z = law.loc if "noise_var" in exact else law.mean, law.to_scores(y[rows])
        return self._left_out(rows, centre, z, X @ _centre(exact["weights"]))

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

    def _build_model(self) -> Any:
        return answer.build_model(self._topic, **self._keywords)

    def _estimates(self, draws: Draws) -> np.ndarray:
        noise = [] if self._known else [np.sqrt(draws["noise_var"]) * self._unit]
        return np.column_stack([draws["weights"] @ self._to_units.T + self._start, *noise])

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        X = self._with_ones(self._plan.of(rows))
        found = self.posterior.predict(self._in_basis(X))
        columns = answer.predicted(found, self.options.interval, self._unit, self._shift)
        return columns | {"mean": _centre(found.latent) * self._unit + self._shift}

    def _pictured(self) -> dict[str, Any]:
        shown = answer.evenly(self.rows)
        fitted = self._keywords["X"].to_numpy()[shown] @ _centre(self.posterior["weights"])
        return self._against(fitted, shown)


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
