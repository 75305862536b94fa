"""`fit proportion`: a share of successes for each group."""

from typing import Any

import numpy as np

from ...analytic import Beta, beta_binomial
from ...analytic.distributions import counts as count_laws
from .. import answer
from .. import keywords as kw
from ..caller import option
from ..groups import JEFFREYS, GroupFit, read_counts
from ..keywords import Options
from ..table import Data, Table, is_category, listed, match

YES_NO = [
    ("yes", "no"),
    ("y", "n"),
    ("true", "false"),
    ("t", "f"),
    ("success", "failure"),
    ("1", "0"),
]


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
) -> ProportionFit:
    """The share of successes in each `group`, under a beta prior.

    `target` is a yes/no column, one whose value `success` counts, or counts out of `trials`.
    """
    return ProportionFit(data, kw.read(proportion, locals()))


class ProportionFit(GroupFit):
    kind, _topic, _variable = "proportion", "beta_binomial", "probability"
    compared = "The twins take each group's totals."

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        success = _success(table, options, name)
        data = read_counts(table, name, options.trials, options.group, success, of_trials=True)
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
