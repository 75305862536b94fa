"""ArviZ's figures of the draws, with the claim drawn over them."""

from collections.abc import Callable
from typing import Any

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinbayes.analytic.distributions import Gaussian, MultivariateT
from twinbayes.checks.result import Conditionals, Result

from .selection import Shown, as_tree, select
from .style import COLOURS, WIDTH, density_bins, styled, twin_legend, wrapped

EXACT, NUTS = COLOURS["exact"], COLOURS["nuts"]


def plot(result: Result, kind: str = "marginals") -> Figure:
    """A Matplotlib figure: "marginals", "pairs", "moments", "rank" or "energy"."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, but is {kind!r}")
    if not isinstance(result, Result | Conditionals):
        raise ValueError(f"result must come from a twinbayes check, not be {type(result).__name__}")
    if isinstance(result, Conditionals) or result.trace is None:
        raise ValueError("this result has no draws to plot; print it, or write it with tb.report")
    if not available(result):
        raise ValueError("this result's draws are too few, constant or not finite to be plotted")
    with styled():
        return KINDS[kind](result)


def available(result: Result) -> list[str]:
    """The kinds of figure that this result has the draws for."""
    if result.trace is None or not (result.draws and result.draws.n_tests):
        return []
    entries, trace = select(result, 2, 100), result.trace
    if not entries:
        return []
    possible = {
        "moments": bool(result.claim.marginals),
        "pairs": len(entries) > 1,
        "rank": 1 < len(entries[0].draws) <= 16,
        "energy": "sample_stats" in trace.children and "energy" in trace["sample_stats"],
    }
    return [kind for kind in KINDS if possible.get(kind, True)]


def _grid(panels: int, height: float) -> dict[str, Any]:
    columns = min(panels, 3) if panels != 4 else 2
    size = (WIDTH, height * -(-panels // columns) + 0.8)
    return {"backend": "matplotlib", "col_wrap": columns, "figure_kwargs": {"figsize": size}}


def marginals(result: Result) -> Figure:
    entries = select(result, 6, 10_000)
    # A few far draws from a heavy tail would squeeze the body into one bin.
    edges = {e.name: density_bins(e.draws, tail=0.002)[1] for e in entries}
    histograms = xr.Dataset(
        {e.key: (("plot_axis", "bin"), _histogram(e.draws, edges[e.name])) for e in entries},
        coords={"plot_axis": ["histogram", "left_edges", "right_edges"]},
    )
    for array in histograms.values():
        array.attrs["kind"] = "hist"
    hidden = ["dist", "credible_interval", "point_estimate", "point_estimate_text"]
    collection = az.plot_dist(
        as_tree(entries),
        kind="hist",
        stats={"dist": histograms},
        visuals=dict.fromkeys([*hidden, "title"], False) | {"face": {"color": NUTS, "alpha": 0.45}},
        **_grid(len(entries), 2.0),
    )
    for entry in entries:
        axes = collection.get_target(entry.key, {})
        _exact_density(axes, entry, edges[entry.name])
        axes.set_xlabel(wrapped(entry.name, 22))
        axes.set_ylabel("density" if axes.get_subplotspec().is_first_col() else "")
    figure = collection.get_viz("figure")
    twin_legend(figure, "exact density", "draws")
    return figure


def _histogram(draws: np.ndarray, edges: np.ndarray) -> np.ndarray:
    heights = np.histogram(draws, edges)[0] / draws.size / np.diff(edges)
    return np.array([heights, edges[:-1], edges[1:]])


def _exact_density(axes: Axes, entry: Shown, edges: np.ndarray) -> None:
    law = entry.law
    if law is None:
        axes.set_title("claimed only given others", fontsize=9)
    elif (each := law.marginals) is None:
        exact = law.sample(20_000, seed=0).reshape(20_000, -1)[:, entry.index]
        axes.stairs(_histogram(exact, edges)[0], edges, color=EXACT, linewidth=1.6)
    else:
        low, high = (np.ravel(bound)[entry.index] for bound in each.interval(0.996))
        x = np.union1d(np.linspace(low, high, 200), np.linspace(edges[0], edges[-1], 200))
        densities = each.log_densities(x.reshape(-1, *[1] * len(each.event_shape)))
        y = np.exp(densities.reshape(len(x), -1)[:, entry.index])
        top = axes.get_ylim()[1]
        axes.plot(x, y, color=EXACT, linewidth=1.8)
        axes.set_ylim(0, min(axes.get_ylim()[1], 3 * top))
    axes.locator_params(axis="x", nbins=3)


def pairs(result: Result) -> Figure:
    entries = select(result, 3, 400)
    if len(entries) < 2:
        raise ValueError("a pair plot needs two entries that vary")
    matrix = az.plot_pair(
        as_tree(entries),
        backend="matplotlib",
        visuals={"scatter": {"color": NUTS, "alpha": 0.3, "size": 7}, "dist": {"color": NUTS}},
        figure_kwargs={"figsize": (WIDTH, 1.6 * len(entries) + 1.4)},
    )
    grid = matrix.viz["plot"].to_numpy()
    for row, entry in enumerate(entries):
        low, high = grid[row, row].get_xlim()
        _exact_density(grid[row, row], entry, np.linspace(low, high, 41))
        grid[-1, row].set_xlabel(wrapped(entry.name, 20))
        grid[row, 0].set_ylabel(wrapped(entry.name, 16) if row else "density")
        grid[row, 0].locator_params(axis="y", nbins=3)
        grid[-1, row].tick_params(axis="x", labelrotation=30)
        for unused in grid[row, row + 1 :]:
            unused.set_visible(False)
        for column in range(row):
            for contour in _contours(entries[column], entry):
                grid[row, column].plot(*contour.T, color=EXACT, linewidth=1.6)
    figure = matrix.get_viz("figure")
    twin_legend(figure, "exact density, and 50% and 95% ellipses", "draws")
    return figure


def _contours(x: Shown, y: Shown) -> list[np.ndarray]:
    """Only where the claim gives the pair's joint law, and that law is elliptical."""
    law, pair = x.law, [x.index, y.index]
    if x.variable != y.variable or law is None:
        return []
    if isinstance(law, MultivariateT):
        # In two dimensions, P(distance² > r²) = (1 + r²/df)^(−df/2).
        core = law.core.entries(pair)
        radii = np.sqrt(law.df * (np.array([0.5, 0.05]) ** (-2 / law.df) - 1))
        unit = (core.ellipse(0.5) - core.mean) / core.alarm_threshold(0.5)
        return [core.mean + radius * unit for radius in radii]
    if law.is_gaussian:
        both = Gaussian(np.ravel(law.mean)[pair], law.cov[np.ix_(pair, pair)])
        return [both.ellipse(0.5), both.ellipse(0.95)]
    return []


def moments(result: Result) -> Figure:
    table, pairwise = result.summary(), result.covariances()
    sd = table.sampled_sd.where(table.sampled_sd > 1e-12 * table.sampled_mean.abs())
    first, second = (sd[pairwise.index.get_level_values(k)].to_numpy() for k in (0, 1))
    scaled = pairwise.div(first * second, axis=0).replace([np.inf, -np.inf], np.nan).dropna()
    scaled = scaled.iloc[:: max(len(scaled) // 3_000, 1)]

    figure, ((means, sds), (line, errors)) = plt.subplots(2, 2, figsize=(WIDTH, 5.6))
    for axes, key, label in [(means, "mean", "in sds"), (sds, "sd", "relative")]:
        gap = (table[f"sampled_{key}"] - table[f"exact_{key}"]) / sd
        _errors(axes, np.arange(len(table)), gap, table[f"mcse_{key}"] / sd)
        axes.set(title=f"Each {key}", ylabel=f"sampled − exact, {label}")
        if len(table) <= 3:
            names = [wrapped(name, 36 // len(table)) for name in table.index]
            axes.set_xticks(range(len(table)), names, fontsize=9)
            axes.set_xlim(-0.5, len(table) - 0.5)
        else:
            axes.set_xlabel("entry, in the order of the table")
            axes.locator_params(axis="x", integer=True)
    line.axline((0, 0), slope=1, color=EXACT, linewidth=1.4)
    line.plot(scaled.exact, scaled.sampled, ".", color=NUTS, markersize=6)
    exact_label = "exact covariance / (sd · sd)"
    line.set(title="Each covariance", xlabel=exact_label, ylabel="sampled, likewise")
    _errors(errors, scaled.exact, scaled.sampled - scaled.exact, scaled.mcse)
    errors.set(title="The same, magnified", xlabel=exact_label, ylabel="sampled − exact")
    for axes in figure.axes:
        axes.locator_params(axis="y", nbins=4)
    for axes in (line, errors):
        axes.locator_params(axis="x", nbins=4)
    twin_legend(figure, "exact", "sampled ± 2 Monte Carlo standard errors")
    return figure


def _errors(axes: Axes, x: Any, gap: Any, mcse: Any) -> None:
    axes.axhline(0, color=EXACT, linewidth=1.4, zorder=3)
    faint = min(1, max(0.08, 30 / max(len(gap), 1)))
    axes.vlines(x, gap - 2 * mcse, gap + 2 * mcse, color=NUTS, alpha=faint, linewidth=1)
    axes.plot(x, gap, ".", color=NUTS, markersize=3 + 4 * faint)


def rank(result: Result) -> Figure:
    entries = select(result, 3, 500)
    collection = az.plot_rank(as_tree(entries), **_grid(len(entries), 2.2))
    for entry in entries:
        axes = collection.get_target(entry.key, {})
        axes.set_title(wrapped(entry.name, 22))
        axes.set_xlabel("fractional rank")
        axes.locator_params(nbins=3)
    collection.get_target(entries[0].key, {}).set_ylabel("ECDF − uniform")
    return collection.get_viz("figure")


def energy(result: Result) -> Figure:
    if "energy" not in available(result):
        raise ValueError("these draws have no energy statistic; only Hamiltonian samplers save one")
    stats = result.require_trace()["sample_stats"].to_dataset()[["energy"]]
    tree = xr.DataTree.from_dict({"sample_stats": stats.isel(draw=slice(2_500))})
    collection = az.plot_energy(
        tree,
        backend="matplotlib",
        color=[NUTS, COLOURS["context"]],
        figure_kwargs={"figsize": (WIDTH, 2.6)},
    )
    collection.get_viz("figure").axes[1].set_xlabel("energy, less its mean")
    return collection.get_viz("figure")


KINDS: dict[str, Callable[[Result], Figure]] = {
    "marginals": marginals,
    "pairs": pairs,
    "moments": moments,
    "rank": rank,
    "energy": energy,
}
