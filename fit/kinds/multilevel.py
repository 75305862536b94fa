"""`fit regression` with `group`: each group has its own intercept, and perhaps its own slopes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...analytic import multilevel_regression
from ...analytic.conjugate.grouped_rows import effects_factor, pairs
from ...analytic.scales.correlations import to_odds
from .. import adequacy, answer, design, regression_prior
from ..base import Draws
from ..caller import option
from ..cells import MISSING
from ..keywords import Options
from ..table import Table, listed, loose, match, unused
from .linear import LinearFit

#: A coefficient's default prior sd, in sds of the target for each sd of its column.
NEARLY_FLAT = 1000.0
#: The scale of each sd's half-normal prior, in sds of what least squares leaves without groups.
REACH = 2.0
#: Of the LKJ prior. At the usual 2, a few groups would rule out a correlation of 0.85.
ETA = 1.7
MAX_SAMPLED, MOST_SHOWN, ROWS_AT_ONCE = 30_000, 24, 50_000
SUMMED_OUT = " NUTS samples the coefficients and the sds, with the groups' own effects summed out."
GIVEN_SCALES = (
    " The sds were integrated out by importance sampling, which has no density to compare. So only "
    "the coefficients' law given the sds is compared, and not the sds or the groups' own effects."
)


class MultilevelFit(LinearFit):
    def _fit(self, table: Table, options: Options) -> None:
        for name in ("noise_sd", "prior_shape", "prior_scale", "reference_prior"):
            if getattr(options, name):
                raise ValueError(
                    f"{option(name)} does not go with {option('group')}, where the noise sd and "
                    "the groups' sds have half-normal priors"
                )
        self._group = group = table.find(options.group)
        table.labels(group)
        problem, frame = self._standardise(table, options, [group])
        self.title += f", by {group}"
        self._labels, codes = list(frame[group].cat.categories), np.array(frame[group].cat.codes)
        self._slopes = self._find_slopes(options.slopes)
        spread = self._require_estimable(problem, codes)

        mean, sd, self.priors = regression_prior.of_coefficients(
            problem, np.inf, "nearly flat", options, self.notes
        )
        Z = self._varying(problem.X)
        self._effects = [unused("intercept", self._plan.names)]
        self._effects += [problem.names[k] for k in self._slopes]
        #: From a standardised effect to the data's units.
        self._sizes = np.r_[self._unit, problem.size[self._slopes]]
        self._keywords = {
            "X": self._for_twins(problem, np.isinf(sd)),
            "y": problem.y,
            "groups": codes,
            "Z": Z,
            "prior_mean": np.where(np.isinf(sd), 0, mean),
            "prior_sd": np.where(np.isinf(sd), NEARLY_FLAT, sd),
            "group_scale": REACH * spread,
            "noise_scale": REACH * spread,
            "eta": ETA,
        }
        if self._slopes and self._intercept:
            self.notes.append("Each group's intercept is for its slopes' columns at their means.")
        self.posterior = exact = multilevel_regression.posterior(**self._keywords)
        self.compared += SUMMED_OUT if exact.scales.lattice else GIVEN_SCALES
        self._summarise(problem.names, REACH * spread, options.interval)
        self._tabulate(np.bincount(codes), options.interval)

    def _find_slopes(self, wanted: list[str]) -> list[int]:
        """A category stands for all its coded columns."""
        names, found = self._plan.names, []
        for name in wanted:
            coded = [k for k, each in enumerate(names) if loose(each).startswith(f"{loose(name)}[")]
            what = f"coefficient for {option('slopes')} called"
            found += coded or [names.index(match(name, names, what))]
        found = sorted(set(found))
        design.require_at_most(len(found), multilevel_regression.MAX_EFFECTS - 1, "varying slopes")
        return [k + self._intercept for k in found]

    def _require_estimable(self, problem: regression_prior.Problem, codes: np.ndarray) -> float:
        """Returns the sd that least squares leaves when it ignores the groups."""
        (n, p), count = problem.X.shape, len(self._labels)
        most = multilevel_regression.MAX_COLUMNS
        design.require_at_most(p, most, f"coefficients with {option('group')}")
        work = count * (1 + len(self._slopes)) * p
        self._limit_sampling(work, MAX_SAMPLED, "group effects × coefficients for NUTS")
        if count < 2:
            raise ValueError(f"{self._group!r} has one value, so there are no groups to compare")
        if count == n:
            raise ValueError(
                f"each value of {self._group!r} is in one row, so a group's effect cannot be told "
                "from the noise"
            )
        if n <= p + 1:
            raise ValueError(f"{n} rows are too few for {p} coefficients, the groups and the noise")
        for k in self._slopes:
            within = pd.Series(problem.X[:, k]).groupby(codes)
            if (within.max() == within.min()).all():
                raise ValueError(
                    f"{problem.names[k]!r} never changes within a group, so a group has no slope "
                    f"of its own for it; leave it out of {option('slopes')}"
                )
        _, spread = problem.least_squares() or (None, np.nan)
        if np.isnan(spread):
            raise ValueError(
                "the columns give the target exactly, so there is no noise to estimate. If one of "
                f"them is derived from it, {option('ignore')} that one"
            )
        return spread

    def _varying(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(X)), X[:, self._slopes]])

    def _summarise(self, names: list[str], scale: float, prob: float) -> None:
        exact, effects = self.posterior, self._effects
        law = exact.combinations(self._to_units, self._start)
        self._summary = table = pd.DataFrame(answer.describe(law, prob), names)
        sds = {"noise_sd": ("noise_sd", self._unit)}
        for k, (effect, size) in enumerate(zip(effects, self._sizes, strict=True)):
            sds[f"group_sd_{k}"] = f"group_sd[{effect}]", size
        for name, (label, size) in sds.items():
            label = unused(label, table.index)
            table.loc[label] = np.hstack([*answer.describe(exact[name], prob, size).values()])
            self.priors[label] = answer.prior("half-normal", False, scale=scale * size)
        shares, sampled = exact.scales.weights, _correlations(exact.scales.nodes, len(effects))
        for (j, k), r in zip(pairs(len(effects)), sampled, strict=True):
            label = unused(f"correlation[{effects[j]}, {effects[k]}]", table.index)
            if j:  # the topic's own variable is then a partial correlation
                ends = [(1 - prob) / 2, (1 + prob) / 2]
                found = np.quantile(r, ends, weights=shares, method="inverted_cdf")
                table.loc[label] = [shares @ r, np.sqrt(shares @ (r - shares @ r) ** 2), *found]
            else:
                law = exact[f"correlation_0{k}"]
                table.loc[label] = np.hstack([*answer.describe(law, prob).values()])
            self.priors[label] = answer.prior("LKJ", False, eta=ETA)

    def _tabulate(self, rows: np.ndarray, prob: float) -> None:
        """How far each group's intercept and slopes are from the common ones."""
        exact, q = self.posterior, len(self._effects)
        table = pd.DataFrame(
            {
                "group": np.repeat(np.array(self._labels, object), q),
                "effect": self._effects * len(rows),
                "rows": rows.repeat(q),
                **answer.describe(exact["effects"], prob, self._sizes),
                "shrinkage": exact.shrinkage.ravel(),
            }
        )
        self.details["groups"], title = table, "Each group, less the common coefficient"
        if len(table) > MOST_SHOWN:
            title = f"The {MOST_SHOWN} clearest differences of a group from the common coefficient"
            table = table.loc[(table["mean"] / table.sd).abs().nlargest(MOST_SHOWN).index]
        shown = table.set_axis(table.group + ": " + table.effect)
        self.tables[title] = shown.drop(columns=["group", "effect"])

    @cached_property
    def _likeliest(self) -> tuple[float, np.ndarray, np.ndarray]:
        """With the sds at their likeliest values: the noise sd, and each row's fit and its sd."""
        scales, given = self.posterior.scales, self._keywords
        node = scales.nodes[scales.weights.argmax()]
        found = self.posterior.rows.fitted(
            node[None], given["X"].to_numpy(), given["Z"], given["groups"]
        )
        return node[0], found[0][0], found[1][0]

    def _judge(self) -> adequacy.Adequacy:
        (noise_sd, fitted, sd), y = self._likeliest, self._keywords["y"]
        free = 1 - (sd / noise_sd) ** 2
        rows = np.flatnonzero(free > 1e-9)
        if len(rows) < adequacy.FEWEST_ROWS or not y[rows].std():
            return adequacy.Adequacy("there are too few rows")
        error = (y - fitted)[rows] / free[rows]
        return self._left_out(rows, y[rows] - error, error * np.sqrt(free[rows]) / noise_sd, fitted)

    def _build_model(self) -> Any:
        return answer.build_model("multilevel_regression", **self._keywords)

    @property
    def claim(self) -> Any:
        exact = self.posterior
        return (
            exact.population if exact.scales.lattice else {"weights": exact.conditionals["weights"]}
        )

    def _estimates(self, draws: Draws) -> np.ndarray:
        q = len(self._effects)
        sds = np.column_stack([draws["noise_sd"], *(draws[f"group_sd_{k}"] for k in range(q))])
        odds = [to_odds(draws[f"correlation_{j}{k}"]) for j, k in pairs(q)]
        return np.column_stack(
            [
                draws["weights"] @ self._to_units.T + self._start,
                sds * np.r_[self._unit, self._sizes],
                *_correlations(np.column_stack([sds, *odds]), q),
            ]
        )

    def _new_rows(self, table: Table) -> pd.DataFrame:
        """With each row's place among the fitted groups, or −1 for a new group."""
        rows = super()._new_rows(table)
        if loose(self._group) not in map(loose, table.names):
            table.notes.append(f"There is no {self._group!r}, so each row is in a new group.")
            return rows.assign(**{self._group: -1})
        literal = any(label.lower() in MISSING for label in self._labels)
        column = table.labels(table.find(self._group), literal, keep_case=True).loc[rows.index]
        exactly = {label: k for k, label in enumerate(self._labels)}
        loosely = {} if self.options.keep_case else {loose(key): k for key, k in exactly.items()}
        seen = column.cat.remove_unused_categories().cat
        places = [exactly.get(each, loosely.get(loose(each), -1)) for each in seen.categories]
        codes = np.array([*places, -1])[seen.codes]
        if count := np.sum(codes < 0):
            unseen = [each for each, k in zip(seen.categories, places, strict=True) if k < 0]
            which = listed(unseen, 5) or "no value"
            table.notes.append(f"{count:,} rows are predicted as in a new group ({which}).")
        return rows.assign(**{self._group: codes})

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        X, groups, parts = self._with_ones(self._plan.of(rows)), rows[self._group].to_numpy(), []
        for some in (slice(k, k + ROWS_AT_ONCE) for k in range(0, len(X), ROWS_AT_ONCE)):
            found = self.posterior.predict(
                self._in_basis(X[some]), groups[some], self._varying(X[some])
            )
            parts.append(answer.predicted(found, self.options.interval, self._unit, self._shift))
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def _pictured(self) -> dict[str, Any]:
        shown = answer.evenly(self.rows)
        return self._against(self._likeliest[1][shown], shown)


def _correlations(scales: np.ndarray, q: int) -> list[np.ndarray]:
    """Between each pair of a group's effects, for each row of the topic's scales."""
    L = effects_factor(scales, q) / scales[:, 1 : q + 1, None]
    return [np.vecdot(L[:, j], L[:, k]) for j, k in pairs(q)]
