"""The report's tables, as text. Numbers carry the digits that their Monte Carlo error supports."""

from dataclasses import dataclass

import arviz as az
import numpy as np
import pandas as pd

from twinbayes.checks.result import Result

from .selection import as_tree, select

MOST_ROWS = 40
SUMMARY_DRAWS = 2_500


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def tables(result: Result) -> list[Table]:
    means, covariances = result.summary(), result.covariances()
    covariances.index = [f"{a}, {b}" if a != b else f"{a} (variance)" for a, b in covariances.index]
    return [
        _comparison("Means", means[["exact_mean", "sampled_mean", "mcse_mean"]]),
        _comparison("Covariances", covariances),
        _arviz_summary(result),
    ]


def _comparison(title: str, table: pd.DataFrame) -> Table:
    shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, MOST_ROWS).round().astype(int))]
    rows = []
    for name, (exact, sampled, mcse) in zip(shown.index, shown.to_numpy(), strict=True):
        moves = mcse > 1e-13 * abs(sampled) and np.isfinite(exact)
        gap = f"{(sampled - exact) / mcse:+.1f}" if moves else "–"
        rows.append([name, _number(exact, mcse), _number(sampled, mcse), f"{mcse:.2g}", gap])
    note = "MCSE is the Monte Carlo standard error."
    if len(shown) < len(table):
        note += f" {len(shown)} of {len(table):,} rows are shown, evenly spaced."
    return Table(title, note, ["", "exact", "sampled", "MCSE", "difference / MCSE"], rows)


def _number(value: float, error: float) -> str:
    if not np.isfinite(value):
        return "∞" if np.isinf(value) else "–"
    digits = np.log10(abs(value) / error) + 2 if value and error > 0 else 6
    return f"{value:.{int(np.clip(np.ceil(digits), 2, 12))}g}"


def _arviz_summary(result: Result) -> Table:
    entries = select(result, 8, SUMMARY_DRAWS, thin=False)
    summary = az.summary(as_tree(entries), round_to="none")
    formats = {"ess_bulk": "{:,.0f}", "ess_tail": "{:,.0f}", "r_hat": "{:.3f}"}
    formats |= dict.fromkeys(["mcse_mean", "mcse_sd"], "{:.2g}")
    rows = [
        [entry.name, *(formats.get(key, "{:.5g}").format(value) for key, value in row.items())]
        for entry, (_, row) in zip(entries, summary.iterrows(), strict=True)
    ]
    length = entries[0].draws.shape[1]
    note = f"Up to 8 entries, from the first {length:,} draws of each chain."
    return Table("ArviZ summary", note, ["", *summary.columns], rows)
