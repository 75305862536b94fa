"""ArviZ's figures of the draws, with the claim drawn over them."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from twinbayes.checks.result import Result

from . import laws
from .canvas import LINES, bars
from .layout import arrange
from .selection import Shown, View, as_tree, thinned, untied
from .style import CHAINS, COLOURS, density_bins, styled

NUTS = COLOURS["nuts"]
#: Draws one entry's laws over its histogram, given the bins' span. Returns legend entries.
type Overlay = Callable[[Axes, Shown, laws.Span], dict[str, Any]]


class Drawn(NamedTuple):
    """The caption is written with the figure, so that it promises only what was drawn."""

    figure: Figure
    caption: str


def plot(result: Result, kind: str = "marginals") -> Figure:
    """A Matplotlib figure: "marginals", "pairs", "moments", "rank" or "energy"."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, but is {kind!r}")
    if not hasattr(result, "verdict"):
        raise ValueError(f"result must come from a twinbayes check, not be {type(result).__name__}")
    if not isinstance(result, Result) or result.trace is None:
        raise ValueError("this result has no draws to plot; print it, or write it with tb.report")
    if not available(view := View(result)):
        raise ValueError("this result's draws are too few, constant or not finite to be plotted")
    with styled():
        return KINDS[kind](view).figure


def available(view: View) -> list[str]:
    """The kinds of figure that this result has the draws for."""
    result = view.result
    if result.trace is None or not (result.draws and result.draws.n_tests) or not view.select(2):
        return []
    entries, trace = view.select(2), result.trace
    possible = {
        "moments": bool(result.claim.marginals) and np.isfinite(view.means.exact_mean).any(),
        "pairs": len(entries) > 1,
        "rank": 1 < len(entries[0].draws) <= 16,
        "energy": "sample_stats" in trace.children and "energy" in trace["sample_stats"],
    }
    return [kind for kind in KINDS if possible.get(kind, True)]


def _key(role: str) -> Line2D:
    return Line2D([], [], color=COLOURS[role], **LINES[role])


def _some(view: View, shown: int) -> str:
    total = len(view.entries)
    return f" {shown} of {total:,} distinct entries are shown." if shown < total else ""


def histograms(entries: list[Shown], overlay: Overlay, draws_name: str) -> Figure:
    entries = [thinned(entry, 10_000) for entry in entries]
    # A few far draws from a heavy tail would squeeze the body into one bin.
    bins = {e.key: density_bins(e.draws, tail=0.002) for e in entries}
    counted = xr.Dataset(
        {
            key: (("plot_axis", f"{key} bin"), np.array([heights, edges[:-1], edges[1:]]))
            for key, (heights, edges) in bins.items()
        },
        coords={"plot_axis": ["histogram", "left_edges", "right_edges"]},
    )
    for array in counted.values():
        array.attrs["kind"] = "hist"
    hidden = ["dist", "credible_interval", "point_estimate", "point_estimate_text", "title"]
    collection = az.plot_dist(
        as_tree(entries),
        kind="hist",
        stats={"dist": counted},
        visuals=dict.fromkeys(hidden, False) | {"face": {"color": NUTS, "alpha": 0.45}},
        backend="matplotlib",
        col_wrap=2,
    )
    legend: dict[str, Any] = {draws_name: Patch(color=NUTS, alpha=0.45, linewidth=0)}
    height = "probability" if all(e.draws.dtype.kind in "iub" for e in entries) else "density"
    for entry in entries:
        axes, (heights, edges) = collection.get_target(entry.key, {}), bins[entry.key]
        legend |= overlay(axes, entry, (edges[0], edges[-1]))
        axes.set_ylim(0, min(axes.get_ylim()[1], 3 * heights.max()))
        axes.set_xlabel(entry.name)
        axes.set_ylabel(height if axes.get_subplotspec().is_first_col() else "")
    return arrange(collection.get_viz("figure"), 2.4 if len(entries) < 3 else 1.25, legend)


def marginals(view: View) -> Drawn:
    notes = []

    def overlay(axes: Axes, entry: Shown, bins: laws.Span) -> dict[str, Any]:
        if entry.law is None:
            notes.append(f"{entry.variable} is claimed only given others, so it has no curve.")
            return {}
        within, legend = bins, {}
        curves = {view.claim_name: (view.role, entry.law)}
        curves |= {view.names.right: ("exact", entry.right)} if entry.right else {}
        for label, (_, law) in list(curves.items()):
            if laws.fits(bins, ends := laws.span(law, entry.index)):
                within = laws.union(within, ends)
            elif ends[0] > bins[1] or ends[1] < bins[0]:
                low, high = laws.span(curves.pop(label)[1], entry.index, 0.95)
                notes.append(
                    f"For {entry.name}, {label} is off the chart: 95% of it lies between "
                    f"{low:.4g} and {high:.4g}."
                )
        for place, (label, (role, law)) in enumerate(curves.items()):
            x, y = laws.curve(law, entry.index, within)
            if law.is_discrete:
                legend[label] = bars(axes, x, y, place, len(curves), color=COLOURS[role])
            else:
                (legend[label],) = axes.plot(x, y, color=COLOURS[role], **LINES[role])
        return legend

    entries = view.select(4)
    figure = histograms(entries, overlay, view.draws_name)
    what = "each entry" if len(entries) > 1 else entries[0].name
    caption = f"The law of {what}, with a histogram of {view.draws_name}."
    return Drawn(figure, " ".join([caption + _some(view, len(entries)), *dict.fromkeys(notes)]))


def pairs(view: View) -> Drawn:
    if len(view.entries) < 2:
        raise ValueError("a pair plot needs two entries that vary")
    elliptical = [e.variable for e in view.entries if laws.is_elliptical(e.law)]
    variable = next((name for name in elliptical if elliptical.count(name) > 1), None)
    focus, *others = (thinned(e, 600 // len(e.draws) + 1) for e in view.select(3, variable))
    tree = as_tree([focus, *others], pooled=True)
    collection = az.plot_pair_focus(
        tree,
        focus.key,
        var_names=[entry.key for entry in others],
        backend="matplotlib",
        visuals={"scatter": {"color": NUTS, "alpha": 0.4, "size": 9}, "xlabel": False},
    )
    dot = Line2D([], [], color=NUTS, alpha=0.6, marker="o", markersize=4, linestyle="")
    legend = {f"{focus.draws.size:,} of {view.draws_name}": dot}
    curves = {view.claim_name: (view.role, focus.law), view.names.right: ("exact", focus.right)}
    for entry in others:
        axes = collection.get_target(entry.key, {})
        axes.set(xlabel=entry.name, ylabel=focus.name if entry is others[0] else "")
        body = [(e.draws.min(), e.draws.max()) for e in (entry, focus)]
        for label, (role, law) in curves.items() if variable else ():
            if not (rings := laws.ellipses(law, [entry.index, focus.index])):
                continue
            ends = [(side.min(), side.max()) for side in rings[-1].T]
            for ring in rings if all(map(laws.fits, body, ends, strict=True)) else []:
                axes.plot(*ring.T, color=COLOURS[role], **LINES[role])
                legend[f"{label}, 50% and 95%"] = _key(role)
    caption = f"How {focus.name} varies with {' and with '.join(e.name for e in others)}."
    if len(legend) > 1:
        caption += " A law's two ellipses hold 50% and 95% of it."
    return Drawn(arrange(collection.get_viz("figure"), 2.3, legend), caption)


def moments(view: View) -> Drawn:
    table, pairwise = view.means, view.covariances
    sd = table.sampled_sd.where(table.sampled_sd > 1e-12 * table.sampled_mean.abs())
    table = table.assign(sampled_sd=sd).dropna(subset="exact_mean")
    first, second = (pairwise.index.get_level_values(k) for k in (0, 1))
    scaled = pairwise.div(sd[first].to_numpy() * sd[second].to_numpy(), axis=0)[first != second]
    scaled = scaled.replace([np.inf, -np.inf], np.nan).dropna()
    count, scaled = len(scaled), scaled.iloc[:: len(scaled) // 400 + 1]

    figure, grid = plt.subplots(2 if count else 1, squeeze=False)
    top, legend = grid[0, 0], {view.claim_name: _key(view.role)}
    for key, shift, marker, colour in [("mean", -0.1, "o", NUTS), ("sd", 0.1, "s", CHAINS[2])]:
        gap = (table[f"sampled_{key}"] - table[f"exact_{key}"]) / table.sampled_sd
        x, mcse = np.arange(len(table)) + shift, table[f"mcse_{key}"] / table.sampled_sd
        legend[f"sampled {key}"] = _errors(top, x, gap, mcse, marker, colour)
    top.set(title=f"Means and sds: sampled less {view.claim_name}", ylabel="in sds")
    if len(table) <= 3 and max(map(len, table.index)) <= 38 // len(table):
        top.set(xticks=range(len(table)), xticklabels=table.index, xlim=(-0.5, len(table) - 0.5))
    else:
        top.set_xlabel(f"each of the {len(table):,} entries, in order")
        top.locator_params(axis="x", integer=True)
    if count:
        gap = scaled.sampled - scaled.exact
        legend["sampled covariance"] = _errors(grid[1, 0], scaled.exact, gap, scaled.mcse, "D", "k")
        grid[1, 0].set(
            title="Covariances, likewise",
            xlabel=f"covariance / (sd · sd), {view.claim_name}",
            ylabel="in sd · sd",
        )
    for axes in grid[:, 0]:
        axes.axhline(0, color=COLOURS[view.role], **LINES[view.role])
    caption = (
        "Each bar reaches two Monte Carlo standard errors either way. Where the draws follow the "
        "law, about one bar in twenty misses the line."
    )
    if len(scaled) < count:
        caption += f" {len(scaled)} of {count:,} covariances are shown."
    return Drawn(arrange(figure, 1.3 if count else 2.2, legend), caption)


def _errors(axes: Axes, x: Any, gap: Any, mcse: Any, marker: str, colour: str) -> Line2D:
    faint = min(1, max(0.2, 30 / max(len(gap), 1)))
    breaks = np.full(len(gap), np.nan)
    ends = np.column_stack([gap - 2 * mcse, gap + 2 * mcse, breaks]).ravel()
    axes.plot(np.repeat(x, 3), ends, color=colour, alpha=faint, linewidth=1)
    return axes.plot(x, gap, marker, color=colour, markersize=1.5 + 3.5 * faint)[0]


def chain_ranks(entries: list[Shown]) -> Drawn:
    entries = [untied(thinned(entry, 300)) for entry in entries]
    hidden = dict.fromkeys(["title", "xlabel", "remove_axis", "ref_line"], False)
    with warnings.catch_warnings():  # it would be the ESS of the thinned draws
        warnings.filterwarnings("ignore", "At least one parameter has an ESS below")
        collection = az.plot_rank(as_tree(entries), backend="matplotlib", visuals=hidden)
    for entry in entries:
        axes, first = collection.get_target(entry.key, {}), entry is entries[0]
        axes.set(title=entry.name, xlabel="rank, in all chains")
        axes.set_ylabel("ECDF − uniform" if first else "")
        axes.tick_params(labelleft=first)
        for text in axes.texts:  # the level that follows the p-value is too long for the panel
            text.set_text(" " + text.get_text().partition("(")[0])
    legend = {f"chain {k + 1}": line for k, line in enumerate(axes.lines)}
    return Drawn(
        arrange(collection.get_viz("figure"), 1.9, legend if len(legend) <= len(CHAINS) else None),
        f"Ranks of {entries[0].draws.shape[1]:,} draws of each chain. Chains that sample the same "
        "law wander near zero; p below 0.01 means that they differ.",
    )


def rank(view: View) -> Drawn:
    return chain_ranks(view.select(2))


def energy(view: View) -> Drawn:
    if "energy" not in available(view):
        raise ValueError("these draws have no energy statistic; only Hamiltonian samplers save one")
    stats = view.result.require_trace()["sample_stats"].to_dataset()[["energy"]]
    tree = xr.DataTree.from_dict({"sample_stats": stats.isel(draw=slice(2_500))})
    colours = {"over all draws": NUTS, "from draw to draw": COLOURS["context"]}
    collection = az.plot_energy(
        tree,
        backend="matplotlib",
        color=list(colours.values()),
        show_bfmi=False,
        visuals={"legend": False, "title": False},
    )
    figure = collection.get_viz("figure")
    figure.axes[0].set(xlabel="energy, less its mean", ylabel="density", title="Energy")
    energies = tree["sample_stats"]["energy"].transpose("chain", "draw").to_numpy()
    bfmi = np.min(az.bfmi(energies))
    legend = {label: Patch(color=colour, alpha=0.5) for label, colour in colours.items()}
    return Drawn(
        arrange(figure, 1.9, legend),
        "If the two curves are about as wide, the sampler reaches the tails. The ratio of their "
        f"variances (BFMI) is {bfmi:.2f} in the worst chain; below 0.3 is a warning.",
    )


KINDS: dict[str, Callable[[View], Drawn]] = {
    "marginals": marginals,
    "pairs": pairs,
    "moments": moments,
    "rank": rank,
    "energy": energy,
}
