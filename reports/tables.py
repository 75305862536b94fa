"""The report's tables, as text. Numbers carry the digits that their Monte Carlo error supports."""

from dataclasses import dataclass, replace

import arviz as az
import numpy as np
import pandas as pd

from .selection import Shown, View, as_tree

MOST_ROWS = 16
SUMMARY_DRAWS, SUMMARY_ENTRIES = 2_500, 4


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def tables(view: View) -> list[Table]:
    means, covariances = view.means, view.covariances.copy()
    covariances.index = [f"{a}, {b}" if a != b else f"{a} (variance)" for a, b in covariances.index]
    return [
        comparison("Means", means[["exact_mean", "sampled_mean", "mcse_mean"]], view.claim_name),
        comparison("Covariances", covariances, view.claim_name),
        arviz_summary(view.select(SUMMARY_ENTRIES)),
    ]


def comparison(title: str, table: pd.DataFrame, claim_name: str) -> Table:
    """The columns of `table` are the claimed value, the sampled one and its standard error."""
    spaced = np.linspace(0, len(table) - 1, MOST_ROWS).round().astype(int)
    scalars = [k for k, name in enumerate(table.index) if "[" not in str(name)]
    shown = table.iloc[np.union1d(spaced, scalars[:4]).astype(int)]
    rows = []
    for name, (claimed, sampled, mcse) in zip(shown.index, shown.to_numpy(), strict=True):
        moves = mcse > 1e-13 * abs(sampled) and np.isfinite(claimed)
        gap = f"{(sampled - claimed) / mcse:+.1f}" if moves else "–"
        rows.append([name, _number(claimed, mcse), _number(sampled, mcse), gap, f"{mcse:.2g}"])
    note = "MCSE is the Monte Carlo standard error. Chance seldom makes a gap of over 3 of them."
    if len(shown) < len(table):
        note += f" {len(shown)} of {len(table):,} rows are shown."
    return Table(title, note, ["", claim_name, "sampled", "gap in MCSEs", "MCSE"], rows)


def _number(value: float, error: float) -> str:
    if not np.isfinite(value):
        return "∞" if np.isinf(value) else "–"
    digits = np.log10(abs(value) / error) + 2 if value and error > 0 else 6
    return f"{value:.{int(np.clip(np.ceil(digits), 2, 12))}g}"


def arviz_summary(entries: list[Shown]) -> Table:
    entries = [replace(entry, draws=entry.draws[:, :SUMMARY_DRAWS]) for entry in entries]
    summary = az.summary(as_tree(entries), round_to="none")
    chains, length = entries[0].draws.shape
    note = f"From the first {length:,} draws of each chain, for up to {SUMMARY_ENTRIES} entries."
    if chains == 1:
        summary = summary.drop(columns="r_hat")
        note += " ArviZ's R-hat needs two chains; the verdict's compares this one's halves."
    formats = {"ess_bulk": "{:,.0f}", "ess_tail": "{:,.0f}", "r_hat": "{:.3f}"}
    formats |= dict.fromkeys(["mcse_mean", "mcse_sd"], "{:.2g}")
    rows = [
        [entry.name, *(formats.get(key, "{:.5g}").format(value) for key, value in row.items())]
        for entry, (_, row) in zip(entries, summary.iterrows(), strict=True)
    ]
    if summary.ess_bulk.max() > chains * length:
        note += " An ESS above the number of draws means that successive draws tend to alternate."
    return Table("ArviZ summary", note, ["", *summary.columns], rows)
