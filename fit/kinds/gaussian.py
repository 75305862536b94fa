"""`fit gaussian`: the mean and covariance of the numeric columns, and the rows that do not fit."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...analytic import Gaussian, InverseGamma, mean_and_covariance
from .. import adequacy, answer, influence, new_rows, normal_rows
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import option
from ..keywords import Options
from ..table import Data, Table, unused

#: The chance that Gaussian data have any row flagged.
FALSE_ALARM = 0.05
#: Each correlation's exact law takes numerical integration, so only the strongest get one.
MOST_CORRELATIONS = 21
#: The default prior on the covariance is worth this many rows.
SLIGHT = 0.01


def gaussian(
    data: Data,
    *,
    columns: kw.Names = (),
    ignore: kw.Names = (),
    prior_mean: kw.EachReal = None,
    prior_count: kw.Positive = None,
    prior_df: kw.Positive = None,
    prior_scale: kw.EachPositive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> GaussianFit:
    """The means, covariances and correlations of the numeric columns, and the anomalous rows.

    The prior is normal-inverse-Wishart: `prior_mean` is worth `prior_count` rows, and `prior_scale`
    is the diagonal of the inverse Wishart's scale. By default, means and variances get their
    classical intervals.
    """
    return GaussianFit(data, kw.read(gaussian, locals()))


class GaussianFit(Fit):
    kind = "gaussian"
    title = "Means, covariances and anomalous rows"

    def _fit(self, table: Table, options: Options) -> None:
        called = table.row_names()
        frame, plan = normal_rows.read(table, options)
        (n, d), names = plan.X.shape, plan.names
        if n < d + 4:
            raise ValueError(
                f"{d} columns need at least {d + 4} rows, not {n}; use fewer {option('columns')}"
            )
        self._limit_sampling(d * d, normal_rows.MAX_SAMPLED_COVARIANCES, "covariances for NUTS")
        self.rows, self._plan, self._inputs = n, plan, new_rows.pattern(frame)
        usual, X = plan.X.T @ plan.X / (n - 1), plan.X
        keywords, self.priors = normal_rows.prior(plan, options, d - 1 + SLIGHT, usual, SLIGHT, 0)
        if not options.prior_count:
            # After one row, a flat prior on the mean has become N(that row, Sigma).
            keywords, X = keywords | {"prior_mean": X[0], "prior_count": 1.0}, X[1:]
        self._keywords = keywords | {"X": pd.DataFrame(X, columns=names, copy=False)}
        self.posterior = mean_and_covariance.posterior(**self._keywords)
        self._summarise(options.interval)
        correlations = [usual[pair] * (n - 1) / n for pair in self._pairs]
        alone = np.r_[plan.centre, np.diag(usual) * plan.scale**2, correlations]
        influence.report(self._summary, alone, self.notes, self.tables)
        self._find_anomalies(frame, called)

    def _summarise(self, prob: float) -> None:
        plan, names, exact = self._plan, self._plan.names, self.posterior
        Sigma, d = exact["Sigma"], len(names)
        Psi = Sigma.parameters["scale"]
        df = Sigma.parameters["df"] - d + 1
        variances = InverseGamma(df / 2, scale=np.diag(Psi) / 2)
        corr = Psi / np.sqrt(np.outer(np.diag(Psi), np.diag(Psi)))
        pairs = sorted(combinations(range(d), 2), key=lambda pair: -round(abs(corr[pair]), 9))
        if len(pairs) > MOST_CORRELATIONS:
            self.notes.append(f"Intervals are given for the {MOST_CORRELATIONS} strongest pairs.")
        self._pairs = pairs[:MOST_CORRELATIONS]
        parts = [
            pd.DataFrame(answer.describe(exact["mu"], prob, plan.scale, plan.centre), names),
            pd.DataFrame(
                answer.describe(variances, prob, plan.scale**2),
                [unused(f"variance[{name}]", names) for name in names],
            ),
        ]
        for i, j in self._pairs:
            label = unused(f"correlation[{names[i]}, {names[j]}]", names)
            law = exact.correlation(names[i], names[j])
            parts.append(pd.DataFrame(answer.describe(law, prob), [label]))
        self._summary = pd.concat(parts)
        covariance = Psi / df * np.outer(plan.scale, plan.scale)
        self.tables["covariance"] = pd.DataFrame(covariance, names, names)
        self.tables["correlation"] = pd.DataFrame(corr, names, names)

    def _find_anomalies(self, frame: pd.DataFrame, called: pd.Series) -> None:
        n, names = self.rows, self._plan.names
        p = mean_and_covariance.anomaly_p_values(X=self._plan.X)
        scored = pd.DataFrame({"p_value": p, "anomalous": p < FALSE_ALARM / n}, frame.index)
        flagged = scored[scored.anomalous].sort_values("p_value", kind="stable")
        self.notes.append(
            f"{len(flagged):,} of {n:,} rows are anomalous: against the other rows, their p-value "
            f"is below {FALSE_ALARM} / {n:,}. Several alike can hide each other."
        )
        worst = flagged.p_value.iloc[:20]
        shown = frame.loc[worst.index, names].assign(**{unused("p_value", names): worst})
        self.tables["most anomalous rows"] = shown.rename(
            index=lambda row: f"row {row} {called[row]}".strip()
        )
        named = scored.assign(name=called.reindex(scored.index))
        self.details["anomalies"] = named.rename_axis("row").reset_index()

    def _judge(self) -> adequacy.Adequacy:
        z = -special.ndtri(self.details["anomalies"].p_value.to_numpy().clip(1e-300) / 2)
        return adequacy.Adequacy("leave-one-out", adequacy.coverage(z, "ellipsoids"), z=z)

    def _build_model(self) -> Any:
        return answer.build_model("mean_and_covariance", **self._keywords)

    def _estimates(self, draws: Draws) -> np.ndarray:
        S, plan = draws["Sigma"], self._plan
        var = np.diagonal(S, axis1=1, axis2=2)
        r = [S[:, i, j] / np.sqrt(var[:, i] * var[:, j]) for i, j in self._pairs]
        return np.column_stack([draws["mu"] * plan.scale + plan.centre, var * plan.scale**2, *r])

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        p = mean_and_covariance.anomaly_p_values(X=self._plan.X, X_new=self._plan.of(rows))
        return {"p_value": p, "anomalous": p < FALSE_ALARM / len(p)}

    def _pictured(self) -> dict[str, Any]:
        plan, exact, prob, pairs = self._plan, self.posterior, self.options.interval, {}
        shown, far = answer.evenly(self.rows), self.details["anomalies"].anomalous.to_numpy()
        for pair in map(list, self._pairs[:2]):
            fitted = Gaussian(exact["mu"].mean[pair], exact["Sigma"].mean[np.ix_(pair, pair)])
            marks = plan.X[shown][:, pair], fitted.ellipse(prob), plan.X[far][:, pair]
            names = plan.names[pair[0]], plan.names[pair[1]]
            pairs[names] = [each * plan.scale[pair] + plan.centre[pair] for each in marks]
        return {"pairs": pairs, "interval": prob, "adequacy": self.adequacy}
