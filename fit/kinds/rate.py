"""`fit rate`: a rate of events for each group."""

from typing import Any

import numpy as np

from ...analytic import Gamma, gamma_poisson
from ...analytic.distributions import counts as count_laws
from .. import answer
from .. import keywords as kw
from ..groups import JEFFREYS, GroupFit, read_counts
from ..keywords import Options
from ..table import Data, Table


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
) -> RateFit:
    """The rate of events in each `group`, under a gamma prior.

    `target` holds counts, and `exposure` the time or size that each covers.
    """
    return RateFit(data, kw.read(rate, locals()))


class RateFit(GroupFit):
    kind, _topic, _variable = "rate", "gamma_poisson", "rate"
    compared = (
        "The twins take each group's totals, and are compared on rates relative to the overall one."
    )

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        data = read_counts(table, name, options.exposure, options.group, None, of_trials=False)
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
