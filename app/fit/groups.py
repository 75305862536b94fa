"""`fit proportion` and `fit rate`: one number for each group, and which group's is higher."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..analytic import beta_binomial, gamma_poisson
from ..topics.topic import Canvas
from . import adequacy, answer, design
from .answer import Answer
from .table import Table, is_category, listed, match

MAX_GROUPS, MAX_SAMPLED_GROUPS = 10_000, 200
#: Up to this many groups every pair is compared; beyond it, each group with the highest.
ALL_PAIRS = 20
CHECKED_ROWS, REPLICAS = 2000, 2000
YES_NO = [("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("success", "failure")]


@dataclass(frozen=True)
class _Counts:
    """Events in each row, out of `size` trials or over `size` exposure."""

    events: np.ndarray
    size: np.ndarray
    group: np.ndarray
    labels: list[str]

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, values, len(self.labels))


def fit(table: Table, options: Namespace) -> Answer:
    name = table.need(options.target, "--target")
    return (_proportion if options.kind == "proportion" else _rate)(table, options, name)


def _proportion(table: Table, options: Namespace, name: str) -> Answer:
    success = _success(table, options, name)
    data = _read(table, options, name, options.trials, success)
    alpha = answer.chosen(options.prior_alpha, data.labels, 1.0, "--prior-alpha")
    beta = answer.chosen(options.prior_beta, data.labels, 1.0, "--prior-beta")
    keywords: dict[str, Any] = {
        "successes": data.total(data.events),
        "trials": data.total(data.size),
        "groups": data.labels,
        "prior_alpha": dict(zip(data.labels, alpha[0], strict=True)),
        "prior_beta": dict(zip(data.labels, beta[0], strict=True)),
    }
    exact = beta_binomial.posterior(**keywords)
    law = exact["probability"]
    return _answer(
        f"Proportion of {name}" + f" = {success}" * (success is not None),
        data,
        (law, 1.0, options),
        answer.priors_by_name("beta", data.labels, alpha=alpha, beta=beta),
        lambda: (answer.build_model("beta_binomial", **keywords), exact),
        lambda i, j: beta_exceeds(law.alpha[i], law.beta[i], law.alpha[j], law.beta[j]),
    )


def _rate(table: Table, options: Namespace, name: str) -> Answer:
    data = _read(table, options, name, options.exposure, None)
    if not data.size.any():
        raise ValueError("the exposure is zero in every row")
    # The prior is worth half an event at the overall rate, whatever the unit of exposure.
    unit = max(data.events.sum(), 0.5) / data.size.sum()
    shape = answer.chosen(options.prior_shape, data.labels, 0.5, "--prior-shape")
    rate = answer.chosen(options.prior_rate, data.labels, shape[0] / unit, "--prior-rate")
    keywords = {
        "counts": data.total(data.events),
        "exposure": data.total(data.size) * unit,
        "groups": data.labels,
        "prior_shape": dict(zip(data.labels, shape[0], strict=True)),
        "prior_rate": dict(zip(data.labels, rate[0] * unit, strict=True)),
    }
    exact = gamma_poisson.posterior(**keywords)
    law = exact["rate"]
    a, b = law.shape, law.rate
    return _answer(
        f"Rate of {name} for each "
        + (f"unit of {options.exposure}" if options.exposure else "row"),
        data,
        (law, unit, options),
        answer.priors_by_name("gamma", data.labels, shape=shape, rate=rate),
        lambda: (answer.build_model("gamma_poisson", **keywords), exact),
        lambda i, j: special.betainc(a[j], a[i], b[j] / (b[i] + b[j])),
    )


def _success(table: Table, options: Namespace, name: str) -> str | None:
    """The label that counts as a success, or None if the column holds counts."""
    if options.success is None and not is_category(table[name]):
        return None
    if options.trials:
        raise ValueError(f"with --trials, {name!r} must hold counts, and --success has no use")
    labels = list(table.labels(name).cat.categories)
    if options.success is not None:
        success = match(options.success, labels, f"value of {name!r} called")
        others = [label for label in labels if label != success]
        table.notes.append(f"{success!r} is a success, against {listed(others) or 'nothing'}.")
        return success
    for pair in YES_NO:
        if {label.casefold() for label in labels} <= set(pair):
            return next((label for label in labels if label.casefold() == pair[0]), pair[0])
    raise ValueError(f"{name!r} has {listed(labels)}; say which is a success with --success")


def _read(table: Table, options: Namespace, name: str, size: Any, success: str | None) -> _Counts:
    size, group = (each and table.find(each) for each in (size, options.group))
    names = [each for each in (name, size, group) if each]
    if len(set(names)) < len(names):
        raise ValueError("the same column is named twice")
    for each in names[success is not None :]:
        (table.labels if each == group else table.numbers)(each)
    frame = table.complete(names)
    events = frame[name] if success is None else (frame[name] == success).astype(float)
    sizes = frame[size] if size else pd.Series(1.0, frame.index)

    def refuse(wrong: pd.Series, column: str, reason: str) -> None:
        if wrong.any():
            row = wrong.idxmax()
            raise ValueError(f"{column!r} has {frame[column][row]:g} in row {row}, {reason}")

    refuse((events < 0) | (events % 1 != 0), name, "which is not a count")
    refuse(sizes < 0, size, "which is negative")
    if options.kind == "proportion":
        refuse(sizes % 1 != 0, size, "which is not a count")
        reason = "more than its trials" if size else "not 0 or 1; give --trials or --success"
        refuse(events > sizes, name, reason)
    refuse((events > 0) & (sizes == 0), name, "where the exposure is zero")
    groups = frame[group] if group else pd.Series("all", frame.index, dtype="category")
    labels = list(groups.cat.categories)
    design.require_at_most(len(labels), MAX_GROUPS, "groups")
    if not options.exact_only:
        advice = "; give --exact-only"
        design.require_at_most(len(labels), MAX_SAMPLED_GROUPS, "groups for NUTS", advice)
    return _Counts(events.to_numpy(), sizes.to_numpy(), groups.cat.codes.to_numpy(int), labels)


def _answer(
    title: str,
    data: _Counts,
    estimate: tuple[Any, float, Namespace],
    priors: dict[str, Any],
    twins: Callable[[], tuple[Any, Any]],
    exceeds: Callable[[int, int], float],
) -> Answer:
    (law, unit, options), labels = estimate, data.labels
    found = pd.DataFrame(answer.describe(law, options.interval, unit), labels)
    order = np.argsort(-law.mean, kind="stable")
    rivals = range(len(labels)) if len(labels) <= ALL_PAIRS else order[:1]
    chances = {
        labels[j]: [np.nan if i == j else exceeds(i, j) for i in range(len(labels))] for j in rivals
    }
    of_rates = options.kind == "rate"
    totals = {"events": data.events, "exposure" if of_rates else "trials": data.size}
    tables = {"totals": pd.DataFrame({key: data.total(v) for key, v in totals.items()}, labels)}
    if len(labels) > 1:
        tables["probability that the row exceeds the column"] = pd.DataFrame(chances, labels)

    def draw(canvas: Canvas) -> None:
        canvas.panel(options.kind, "")
        for label, row in found.iloc[order[:ALL_PAIRS][::-1]].iterrows():
            canvas.line([row.low, row.high], [label, label], "exact")
            canvas.points([row["mean"]], [label], "data")

    caption = f"Means and {100 * options.interval:g}% intervals"
    return Answer(
        title + f", by {options.group}" * bool(options.group),
        len(data.events),
        found,
        priors,
        _dispersion(data, of_rates, options.seed),
        twins,
        lambda draws: draws["rate" if of_rates else "probability"] * unit,
        "The twins take each group's totals"
        + ", and are compared on rates relative to the overall one" * of_rates
        + ".",
        {caption + f", for the highest {ALL_PAIRS}" * (len(labels) > ALL_PAIRS) + ".": draw},
        tables,
    )


def beta_exceeds(a: float, b: float, c: float, d: float) -> float:
    """P(Beta(a, b) > Beta(c, d)): the wider law's tail, averaged over the narrower law."""
    if 1 / a + 1 / b > 1 / c + 1 / d:
        return beta_exceeds(d, c, b, a)  # 1 − second > 1 − first
    z = np.linspace(-8, 8, 321)
    weights, tail = np.exp(-(z**2) / 2), special.ndtr(-np.abs(z))
    # x and 1 − x are found apart, as either may be too near 1 to give the other.
    x = np.where(z < 0, special.betaincinv(a, b, tail), special.betainccinv(a, b, tail))
    rest = np.where(z < 0, special.betainccinv(b, a, tail), special.betaincinv(b, a, tail))
    below = np.where(x < 0.5, special.betainc(c, d, x), special.betaincc(d, c, rest))
    return float(below @ weights / weights.sum())


def _dispersion(data: _Counts, of_rates: bool, seed: int) -> adequacy.Adequacy:
    """Pearson's scatter of rows round their group's value, against data drawn from the model."""
    rng, usable = np.random.default_rng(seed), np.flatnonzero(data.size > 0)
    rows = rng.permutation(usable)[:CHECKED_ROWS]
    group = np.unique(data.group[rows], return_inverse=True)[1]
    size, events = data.size[rows], data.events[rows]
    if len(rows) - len(set(group)) < 2 or (not of_rates and size.max() <= 1):
        return adequacy.Adequacy("it takes several rows of counts in a group to show a misfit")

    def pooled(counts: np.ndarray) -> np.ndarray:
        return (np.bincount(group, counts) / np.bincount(group, size))[group]

    def scatter(counts: np.ndarray) -> float:
        value = pooled(counts)
        var = size * value * (1 if of_rates else 1 - value)
        squares = (counts - size * value) ** 2 / np.maximum(var, 1e-300)
        return float(squares.sum() / (len(rows) - group.max() - 1))

    value = pooled(events)
    replicas = [
        scatter(rng.poisson(size * value) if of_rates else rng.binomial(size.astype(int), value))
        for _ in range(REPLICAS)
    ]
    low, high = np.quantile(replicas, [adequacy.FALSE_ALARM / 2, 1 - adequacy.FALSE_ALARM / 2])
    advice = (
        "Rows of one group scatter more, or less, than chance allows. If more, the intervals are "
        "too narrow and the comparisons too sure."
    )
    name = "scatter within groups, relative to chance"
    check = adequacy.Check(name, scatter(events), min(low, 0.8), max(high, 1.2), advice)
    return adequacy.Adequacy("against data simulated from the fit", [check])
