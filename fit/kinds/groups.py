"""`fit proportion` and `fit rate`: one number for each group, and which group's is higher."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...analytic import Beta, Gamma, beta_binomial, gamma_poisson
from ...analytic.distributions import counts as count_laws
from .. import adequacy, answer, design, influence, new_rows
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import option
from ..keywords import Options
from ..table import Data, Table, is_category, listed, match

MAX_GROUPS, MAX_SAMPLED_GROUPS = 10_000, 200
#: Up to this many groups every pair is compared; beyond it, each group with the highest.
ALL_PAIRS = 20
CHECKED_ROWS, REPLICAS, BATCHES = 2000, 2000, 40
#: Jeffreys's prior adds half an event to each group, and for a proportion half a failure too.
JEFFREYS = 0.5
YES_NO = [
    ("yes", "no"),
    ("y", "n"),
    ("true", "false"),
    ("t", "f"),
    ("success", "failure"),
    ("1", "0"),
]


@dataclass(frozen=True)
class _Counts:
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


def proportion(
    data: Data,
    target: kw.Name = None,
    *,
    group: kw.Name = None,
    trials: kw.Name = None,
    success: kw.Name = None,
    prior_alpha: kw.EachPositive = None,
    prior_beta: kw.EachPositive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> "ProportionFit":
    """The share of successes in each `group`, under a beta prior.

    `target` is a yes/no column, one whose value `success` counts, or counts out of `trials`.
    """
    return ProportionFit(data, kw.read(proportion, locals()))


def rate(
    data: Data,
    target: kw.Name = None,
    *,
    group: kw.Name = None,
    exposure: kw.Name = None,
    prior_shape: kw.EachPositive = None,
    prior_rate: kw.EachPositive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> "RateFit":
    """The rate of events in each `group`, under a gamma prior.

    `target` holds counts, and `exposure` the time or size that each covers.
    """
    return RateFit(data, kw.read(rate, locals()))


class _GroupFit(Fit):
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

    def _summarise(self, title: str, data: _Counts) -> None:
        options, labels, law = self.options, data.labels, self.posterior[self._variable]
        self._limit_sampling(len(labels), MAX_SAMPLED_GROUPS, "groups for NUTS")
        self.title = f"{title}, by {options.group}" if options.group else title
        self.rows, self._inputs = len(data.events), data.inputs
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
        self.adequacy = _dispersion(data, of_rates, options.seed)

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


class ProportionFit(_GroupFit):
    kind, _topic, _variable = "proportion", "beta_binomial", "probability"
    compared = "The twins take each group's totals."

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        success = _success(table, options, name)
        data = _read(table, name, options.trials, options.group, success, of_trials=True)
        alpha = answer.chosen(options.prior_alpha, data.labels, JEFFREYS, "prior_alpha")
        beta = answer.chosen(options.prior_beta, data.labels, JEFFREYS, "prior_beta")
        self.priors = answer.priors_by_name("beta", data.labels, alpha=alpha, beta=beta)
        self._keywords = {
            "successes": data.total(data.events),
            "trials": data.total(data.size),
            "groups": data.labels,
            "prior_alpha": dict(zip(data.labels, alpha[0], strict=True)),
            "prior_beta": dict(zip(data.labels, beta[0], strict=True)),
        }
        self.posterior = beta_binomial.posterior(**self._keywords)
        counted = name if success is None else f"{name} = {success}"
        self._summarise(f"Proportion of {counted}", data)

    def _law(self, groups: Any) -> Beta:
        law = self.posterior["probability"]
        return Beta(law.alpha[groups], law.beta[groups])

    def _new_counts(self, law: Any, size: np.ndarray) -> Any:
        if (size < 0).any() or (size % 1).any():
            raise ValueError(f"{self._size_name!r} must hold counts in the new rows too")
        return count_laws.beta_binomial(size.astype(int), law.alpha, law.beta)


class RateFit(_GroupFit):
    kind, _topic, _variable = "rate", "gamma_poisson", "rate"
    compared = (
        "The twins take each group's totals, and are compared on rates relative to the overall one."
    )

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        data = _read(table, name, options.exposure, options.group, None, of_trials=False)
        if not data.size.any():
            raise ValueError("the exposure is zero in every row")
        events, exposure = data.total(data.events), data.total(data.size)
        self._unit = unit = max(events.sum(), JEFFREYS) / exposure.sum()
        shape = answer.chosen(options.prior_shape, data.labels, JEFFREYS, "prior_shape")
        # Jeffreys's prior has no exposure. A proper one needs some, so it gets enough for a
        # thousandth of an event in its own group. A given shape, or a group with no data, is
        # centred on the overall rate instead.
        slight = 1e-3 * exposure / (events + 1)
        default = np.where(shape[1] | (exposure == 0), shape[0] / unit, slight)
        rate = answer.chosen(options.prior_rate, data.labels, default, "prior_rate")
        self.priors = answer.priors_by_name("gamma", data.labels, shape=shape, rate=rate)
        self._keywords = {
            "counts": events,
            "exposure": exposure * unit,
            "groups": data.labels,
            "prior_shape": dict(zip(data.labels, shape[0], strict=True)),
            "prior_rate": dict(zip(data.labels, rate[0] * unit, strict=True)),
        }
        self.posterior = gamma_poisson.posterior(**self._keywords)
        each = f"unit of {options.exposure}" if options.exposure else "row"
        self._summarise(f"Rate of {name} for each {each}", data)

    def _law(self, groups: Any) -> Gamma:
        law = self.posterior["rate"]
        return Gamma(law.shape[groups], rate=law.rate[groups])

    def _new_counts(self, law: Any, size: np.ndarray) -> Any:
        if (size <= 0).any():
            raise ValueError(f"{self._size_name!r} must be above 0 in the new rows")
        return count_laws.gamma_poisson(law.shape, size * self._unit / law.rate)


def _success(table: Table, options: Options, name: str) -> str | None:
    """The label that counts as a success, or None if the column holds counts."""
    if options.success is None and not is_category(table[name]):
        return None
    if options.trials:
        raise ValueError(
            f"with {option('trials')}, {name!r} must hold counts, and {option('success')} has no "
            "use"
        )
    labels = list(table.labels(name).cat.categories)
    if options.success is not None:
        success = match(options.success, labels, f"value of {name!r} called")
        others = [label for label in labels if label != success]
        table.notes.append(f"{success!r} is a success, against {listed(others) or 'nothing'}.")
        return success
    for pair in YES_NO:
        if {label.casefold() for label in labels} <= set(pair):
            return next((label for label in labels if label.casefold() == pair[0]), pair[0])
    raise ValueError(
        f"{name!r} has {listed(labels)}; say which is a success with {option('success')}"
    )


def _read(
    table: Table, name: str, size: Any, group: Any, success: str | None, of_trials: bool
) -> _Counts:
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
    codes, inputs = groups.cat.codes.to_numpy(int), new_rows.pattern(frame.drop(columns=name))
    return _Counts(events.to_numpy(), sizes.to_numpy(), codes, labels, size, group, inputs)


def _dispersion(data: _Counts, of_rates: bool, seed: int) -> adequacy.Adequacy:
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
