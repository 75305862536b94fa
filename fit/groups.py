"""What `fit proportion` and `fit rate` share: counts by group, and which group's is higher."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from . import adequacy, answer, design, influence, new_rows
from .base import Draws, Fit
from .caller import option
from .table import Table, listed

MAX_GROUPS, MAX_SAMPLED_GROUPS = 10_000, 200
#: Up to this many groups every pair is compared; beyond it, each group with the highest.
ALL_PAIRS = 20
CHECKED_ROWS, REPLICAS, BATCHES = 2000, 2000, 40
#: Jeffreys's prior adds half an event to each group, and for a proportion half a failure too.
JEFFREYS = 0.5


@dataclass(frozen=True)
class Counts:
    """Events in each row, out of `size` trials or over `size` exposure."""

    events: np.ndarray
    size: np.ndarray
    group: np.ndarray
    labels: list[str]
    #: The columns of sizes and groups, where there are any, and what new rows need of them.
    size_name: str | None
    group_name: str | None
    inputs: pd.DataFrame

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, values, len(self.labels))


class GroupFit(Fit):
    #: The topic, and its variable, which is in multiples of `_unit`.
    _topic: str
    _variable: str
    _unit = 1.0
    _keywords: dict[str, Any]

    @abstractmethod
    def _law(self, groups: Any) -> Any:
        """The posterior of the groups at these positions."""

    @abstractmethod
    def _new_counts(self, law: Any, size: np.ndarray) -> Any:
        """The law of a new count, as a frozen SciPy law."""

    def _summarise(self, title: str, data: Counts) -> None:
        options, labels, law = self.options, data.labels, self.posterior[self._variable]
        self._limit_sampling(len(labels), MAX_SAMPLED_GROUPS, "groups for NUTS")
        self.title = f"{title}, by {options.group}" if options.group else title
        self.rows, self._inputs, self._data = len(data.events), data.inputs, data
        self._size_name, self._group_name = data.size_name, data.group_name
        self._summary = pd.DataFrame(answer.describe(law, options.interval, self._unit), labels)
        of_rates = self.kind == "rate"
        events, sizes = data.total(data.events), data.total(data.size)
        totals = {"events": events, "exposure" if of_rates else "trials": sizes}
        self.tables["totals"] = pd.DataFrame(totals, labels)
        if empty := [labels[k] for k in np.flatnonzero(sizes == 0)]:
            self.notes.append(f"There are no data on {listed(empty)}, only the prior.")
        alone = events / np.where(sizes > 0, sizes, np.nan)
        influence.report(self._summary, alone, self.notes, self.tables)
        if len(labels) > 1:
            everyone = np.arange(len(labels))
            rivals = everyone if len(labels) <= ALL_PAIRS else np.argmax(law.mean, keepdims=True)
            chances = self._law(everyone[:, None]).exceeds(self._law(rivals))
            chances[everyone[:, None] == rivals] = np.nan
            self.tables["probability that the row exceeds the column"] = pd.DataFrame(
                chances, labels, [labels[j] for j in rivals]
            )

    def _judge(self) -> adequacy.Adequacy:
        return _dispersion(self._data, self.kind == "rate", self.options.seed)

    def _build_model(self) -> Any:
        return answer.build_model(self._topic, **self._keywords)

    def _estimates(self, draws: Draws) -> np.ndarray:
        return draws[self._variable] * self._unit

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        """The count in each new row, and the mean of such counts."""
        size = rows[self._size_name].to_numpy() if self._size_name else np.ones(len(rows))
        groups = rows[self._group_name].cat.codes if self._group_name else np.zeros(len(rows))
        law, prob = self._law(np.asarray(groups, int)), self.options.interval
        count = self._new_counts(law, size)
        mean = answer.describe(law, prob, size * self._unit)
        low, high = count.interval(prob)
        found = {"mean": mean["mean"], "sd": count.std(), "low": low, "high": high}
        return found | {f"mean_{key}": mean[key] for key in ("sd", "low", "high")}

    def _pictured(self) -> dict[str, Any]:
        return {"what": self.kind, "groups": self._summary, "interval": self.options.interval}


def read_counts(
    table: Table, name: str, size: Any, group: Any, success: str | None, of_trials: bool
) -> Counts:
    size, group = (each and table.find(each) for each in (size, group))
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
    if of_trials:
        refuse(sizes % 1 != 0, size, "which is not a count")
        reason = (
            "more than its trials"
            if size
            else f"not 0 or 1; give {option('trials')} or {option('success')}"
        )
        refuse(events > sizes, name, reason)
    refuse((events > 0) & (sizes == 0), name, "where the exposure is zero")
    groups = frame[group] if group else pd.Series("all", frame.index, dtype="category")
    labels = list(groups.cat.categories)
    design.require_at_most(len(labels), MAX_GROUPS, "groups")
    columns = np.array(events), np.array(sizes), np.array(groups.cat.codes, int)
    return Counts(*columns, labels, size, group, new_rows.pattern(frame.drop(columns=name)))


def _dispersion(data: Counts, of_rates: bool, seed: int) -> adequacy.Adequacy:
    """Pearson's scatter of rows round their group's value, against data drawn from the model."""
    rng, usable = np.random.default_rng(seed), np.flatnonzero(data.size > 0)
    rows = rng.permutation(usable)[:CHECKED_ROWS]
    group = np.unique(data.group[rows], return_inverse=True)[1]
    size, events = data.size[rows], data.events[rows]
    if len(rows) - len(set(group)) < 2 or (not of_rates and size.max() <= 1):
        return adequacy.Adequacy("it takes several rows of counts in a group to show a misfit")

    members = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), group)))

    def pooled(counts: np.ndarray) -> np.ndarray:
        return (counts @ members / (size @ members))[..., group]

    def scatter(counts: np.ndarray) -> Any:
        value = pooled(counts)
        var = size * value * (1 if of_rates else 1 - value)
        squares = (counts - size * value) ** 2 / np.maximum(var, 1e-300)
        return squares.sum(axis=-1) / (len(rows) - group.max() - 1)

    value, shape = pooled(events), (REPLICAS // BATCHES, len(rows))
    replicas = [
        scatter(
            rng.poisson(size * value, shape)
            if of_rates
            else rng.binomial(size.astype(int), value, shape)
        )
        for _ in range(BATCHES)
    ]
    low, high = np.quantile(replicas, [adequacy.FALSE_ALARM / 2, 1 - adequacy.FALSE_ALARM / 2])
    advice = (
        "Rows of one group scatter more, or less, than chance allows. If more, the intervals are "
        "too narrow and the comparisons too sure."
    )
    name = "scatter within groups, relative to chance"
    check = adequacy.Check(name, float(scatter(events)), min(low, 0.8), max(high, 1.2), advice)
    return adequacy.Adequacy("against data simulated from the fit", [check])
