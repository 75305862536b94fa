"""What `fit gaussian` and `fit classifier` share: numeric columns, and the prior on their law."""

from typing import Any

import numpy as np
import pandas as pd

from . import answer, design
from .caller import option
from .keywords import Options
from .table import Table

MAX_COLUMNS, MAX_SAMPLED_COVARIANCES = 100, 900
#: This share is added to the diagonal of a default scale, so that rounding leaves it definite.
RIDGE = 1e-11


def read(
    table: Table, options: Options, target: str | None = None
) -> tuple[pd.DataFrame, design.Design]:
    """The complete rows, with the target's labels, and their standardised columns."""
    names = table.others(options, target, numeric=True)
    frame = table.complete([target, *names] if target else names)
    code = design.code_plainly(frame[names], MAX_COLUMNS, table.notes)
    plan = None
    if len(frame):
        plan = design.standardise(frame[names], code, table.notes, finest=design.NEARLY)
    if plan is None or not plan.names:
        raise ValueError("there is no column of numbers that vary")
    if options.prior_df is not None and options.prior_df <= len(plan.names) - 1:
        raise ValueError(
            f"{option('prior_df')} must exceed {len(plan.names) - 1}, one less than the columns"
        )
    if options.prior_mean and not options.prior_count:
        table.notes.append(f"{option('prior_mean')} has no effect without {option('prior_count')}.")
    return frame, plan


def prior(
    plan: design.Design, options: Options, df: float, typical: np.ndarray, rows: float, count: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The twins' keywords and their description. The arguments are defaults, in standardised units.

    The scale is `rows` rows of the `typical` covariance. It has that covariance's correlations,
    since a diagonal scale would swamp the narrow directions of correlated columns. It grows with a
    given df, which would otherwise pull every variance towards zero.
    """
    names, given_df = plan.names, options.prior_df or df
    scale = (typical + RIDGE * np.diag(np.diag(typical))) * max(rows + given_df - df, rows / 100)
    means = answer.chosen(options.prior_mean, names, plan.centre, "prior_mean")
    if not options.prior_count:
        means = plan.centre, np.zeros(len(names), bool)
    scales = answer.chosen(
        options.prior_scale, names, np.diag(scale) * plan.scale**2, "prior_scale"
    )
    scale[scales[1]], scale[:, scales[1]] = 0, 0
    np.fill_diagonal(scale, scales[0] / plan.scale**2)
    keywords = {
        "prior_mean": (means[0] - plan.centre) / plan.scale,
        "prior_count": options.prior_count or count,
        "prior_df": given_df,
        "prior_scale": scale,
    }
    law = "normal-inverse-Wishart"
    weights = {
        "weight of the means": answer.prior(
            law, options.prior_count, count=options.prior_count or count
        ),
        "weight of the scales": answer.prior(law, options.prior_df, df=given_df),
    }
    return keywords, answer.priors_by_name(law, names, mean=means, scale=scales) | weights
