"""What `fit gaussian` and `fit classifier` share: numeric columns, and the prior on their law."""

from typing import Any

import numpy as np
import pandas as pd

from . import answer, design
from .caller import option
from .keywords import Options
from .table import Table

MAX_COLUMNS, MAX_SAMPLED_COVARIANCES = 100, 900


def read(
    table: Table, options: Options, target: str | None = None
) -> tuple[pd.DataFrame, design.Design]:
    """The complete rows, with the target's labels, and their standardised columns."""
    names = table.others(options, target, numeric=True)
    frame = table.complete([target, *names] if target else names)
    code = design.code_plainly(frame[names], MAX_COLUMNS, table.notes)
    plan = design.standardise(frame[names], code, table.notes) if len(frame) else None
    if plan is None or not plan.names:
        raise ValueError("there is no column of numbers that vary")
    return frame, plan


def prior(
    plan: design.Design, options: Options, df: float, scale: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The twins' keywords and their description. The default `scale` is in standardised units."""
    names = plan.names
    if options.prior_df is not None and options.prior_df <= len(names) - 1:
        raise ValueError(
            f"{option('prior_df')} must exceed {len(names) - 1}, one less than the columns"
        )
    means = answer.chosen(options.prior_mean, names, plan.centre, "prior_mean")
    scales = answer.chosen(options.prior_scale, names, scale * plan.scale**2, "prior_scale")
    keywords = {
        "prior_mean": (means[0] - plan.centre) / plan.scale,
        "prior_count": options.prior_count or 0.01,
        "prior_df": options.prior_df or df,
        "prior_scale": np.diag(scales[0] / plan.scale**2),
    }
    law = "normal-inverse-Wishart"
    weights = {
        "weight of the means": answer.prior(
            law, options.prior_count, count=keywords["prior_count"]
        ),
        "weight of the scales": answer.prior(law, options.prior_df, df=keywords["prior_df"]),
    }
    return keywords, answer.priors_by_name(law, names, mean=means, scale=scales) | weights
