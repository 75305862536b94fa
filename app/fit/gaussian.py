"""`fit gaussian`: the mean and covariance of the numeric columns, and the rows that do not fit."""

from argparse import Namespace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from ..analytic import Gaussian, InverseGamma, mean_and_covariance
from ..topics.topic import Canvas, Draws
from . import adequacy, answer, design, normal_rows
from .answer import Answer
from .table import Table, unused

#: The chance that Gaussian data have any row flagged.
FALSE_ALARM = 0.05
#: Each correlation's exact law takes numerical integration, so only the strongest get one.
MOST_CORRELATIONS = 21


def fit(table: Table, options: Namespace) -> Answer:
    called = table.row_names()
    frame, plan = normal_rows.read(table, options)
    (n, d), names, prob = plan.X.shape, plan.names, options.interval
    if n < d + 4:
        raise ValueError(f"{d} columns need at least {d + 4} rows, not {n}; use fewer --columns")
    normal_rows.require_sampleable(d * d, options)
    # With df = d and a slight scale, the posterior mean is the usual unbiased covariance.
    R = design.triangle(plan.X)
    unexplained = 1 / (n * (linalg.inv(R) ** 2).sum(axis=1))
    keywords, priors = normal_rows.prior(plan, options, d, 0.01 * unexplained)
    keywords["X"] = pd.DataFrame(plan.X, columns=names, copy=False)
    exact = mean_and_covariance.posterior(**keywords)

    Sigma = exact["Sigma"]
    Psi = Sigma.parameters["scale"]
    variances = InverseGamma((Sigma.parameters["df"] - d + 1) / 2, scale=np.diag(Psi) / 2)
    corr = Psi / np.sqrt(np.outer(np.diag(Psi), np.diag(Psi)))
    pairs = sorted(combinations(range(d), 2), key=lambda pair: -round(abs(corr[pair]), 9))
    if len(pairs) > MOST_CORRELATIONS:
        table.notes.append(f"Intervals are given for the {MOST_CORRELATIONS} strongest pairs.")
    pairs = pairs[:MOST_CORRELATIONS]
    parts = [
        pd.DataFrame(answer.describe(exact["mu"], prob, plan.scale, plan.centre), names),
        pd.DataFrame(
            answer.describe(variances, prob, plan.scale**2),
            [unused(f"variance[{name}]", names) for name in names],
        ),
    ]
    for i, j in pairs:
        label = unused(f"correlation[{names[i]}, {names[j]}]", names)
        law = exact.correlation(names[i], names[j])
        parts.append(pd.DataFrame(answer.describe(law, prob), [label]))

    def estimates(draws: Draws) -> np.ndarray:
        S = draws["Sigma"]
        var = np.diagonal(S, axis1=1, axis2=2)
        r = [S[:, i, j] / np.sqrt(var[:, i] * var[:, j]) for i, j in pairs]
        return np.column_stack([draws["mu"] * plan.scale + plan.centre, var * plan.scale**2, *r])

    def predict(rows: pd.DataFrame) -> dict[str, Any]:
        """Hotelling's test of a new row."""
        u = _leverage(R, plan.of(rows)) * n / (n + 1)
        p = special.betainc((n - d) / 2, d / 2, 1 / (1 + u))
        return {"p_value": p, "anomalous": p < FALSE_ALARM / len(p)}

    # Wilks's test of each row against the others: its share of the scatter follows a beta law.
    share = (_leverage(R, plan.X) * n / (n - 1)).clip(0, 1)
    p = special.betaincc(d / 2, (n - d - 1) / 2, share)
    z = -special.ndtri(p.clip(1e-300) / 2)
    scored = pd.DataFrame({"p_value": p, "anomalous": p < FALSE_ALARM / n}, frame.index)
    scored = scored.rename_axis("row")
    flagged = scored[scored.anomalous].sort_values("p_value", kind="stable")
    table.notes.append(
        f"{len(flagged):,} of {n:,} rows are anomalous: against the other rows, their p-value is "
        f"below {FALSE_ALARM} / {n:,}. Several alike can hide each other."
    )

    def draw(canvas: Canvas) -> None:
        shown, far = answer.evenly(n), scored.anomalous.to_numpy()
        for pair in map(list, pairs[:2]):
            raw = plan.X[:, pair] * plan.scale[pair] + plan.centre[pair]
            fitted = Gaussian(exact["mu"].mean[pair], Sigma.mean[np.ix_(pair, pair)])
            ring = fitted.ellipse(prob) * plan.scale[pair] + plan.centre[pair]
            canvas.panel(names[pair[0]], names[pair[1]])
            canvas.points(raw[shown, 0], raw[shown, 1], "context")
            canvas.line(ring[:, 0], ring[:, 1], "exact", f"{100 * prob:g}%")
            if far.any():
                canvas.points(raw[far, 0], raw[far, 1], "data", "anomalous", group=1)
        adequacy.draw_coverage(canvas, z)

    covariance = Sigma.mean * np.outer(plan.scale, plan.scale)
    worst = flagged.index[:20]
    anomalies = frame.loc[worst, names].assign(**{unused("p_value", names): flagged.p_value[worst]})
    return Answer(
        "Means, covariances and anomalous rows",
        n,
        pd.concat(parts),
        priors,
        adequacy.Adequacy("leave-one-out", adequacy.coverage(z, "ellipsoids")),
        lambda: (answer.build_model("mean_and_covariance", **keywords), exact),
        estimates,
        answer.STANDARDISED,
        {"The most correlated pairs, and how often a row left out falls in the ellipsoids.": draw},
        {
            "covariance": pd.DataFrame(covariance, names, names),
            "correlation": pd.DataFrame(corr, names, names),
            "most anomalous rows": anomalies.rename(
                index=lambda row: f"row {row} {called[row]}".strip()
            ),
        },
        {"anomalies": scored.assign(name=called).reset_index()},
        frame,
        predict,
    )


def _leverage(R: np.ndarray, X: np.ndarray) -> np.ndarray:
    """xᵀ (Rᵀ R)⁻¹ x for each row."""
    return (linalg.solve_triangular(R, X.T, trans="T") ** 2).sum(axis=0)
