"""What `fit regression` does with or without groups: its columns, its units and its pictures.

The twins see standardised columns, and the intercept's prior is for the target at the columns'
means. So neither units nor offsets reach the answer. Strongly correlated columns are orthogonalised
as well: their weights lie on a ridge too thin for NUTS, or for comparing two densities.
"""

from typing import Any

import numpy as np
import pandas as pd

from .. import adequacy, design, new_rows, regression_prior
from ..base import Fit
from ..caller import kind, option
from ..keywords import Options
from ..table import Table, unused

MAX_COLUMNS = 2000
ORTHOGONALISED = (
    "The columns are strongly correlated, so both twins work on orthogonalised ones, which are "
    "made without the target. The comparison is of their weights, and does not cover that step."
)


class LinearFit(Fit):
    kind = "regression"
    #: The twins' keywords.
    _keywords: dict[str, Any]

    def _standardise(
        self, table: Table, options: Options, group: list[str]
    ) -> tuple[regression_prior.Problem, pd.DataFrame]:
        """The standardised problem, and the `group` column of its rows."""
        inputs, target, code, intercept = _columns(table, options, group)
        plan = design.standardise(inputs, code, self.notes, centred=intercept)
        name, readings = str(target.name), target.to_numpy(float)
        shift, unit = readings.mean() * intercept, design.spread(readings, name)
        names = [unused("intercept", plan.names)] * intercept + plan.names
        if not names:
            raise ValueError("there is neither a column nor an intercept to fit")
        self.title, self.rows, self.target = f"Regression of {name}", len(readings), name
        self._plan, self._intercept, self._unit, self._shift = plan, intercept, unit, shift

        X, y = self._with_ones(plan.X), (readings - shift) / unit
        plan.X = plan.X[:0].copy()  # the rest is large
        self._inputs = new_rows.pattern(inputs.drop(columns=group))
        size = unit / np.r_[[1.0] * intercept, plan.scale]
        self._start, self._to_units = shift * (np.arange(len(names)) == 0), np.diag(size)
        if intercept:
            self._to_units[0, 1:] = -plan.centre * size[1:]
        offsets = np.r_[[0.0] * intercept, plan.centre / plan.scale, shift / unit]
        rounding = design.EPS * (1 + np.abs(offsets))
        problem = regression_prior.Problem(X, y, names, self._start, size, unit, rounding)
        #: Before any orthogonalising.
        self._columns = X
        return problem, inputs[group]

    def _for_twins(self, problem: regression_prior.Problem, flat: np.ndarray) -> pd.DataFrame:
        """The columns, with those that have a `flat` prior orthogonalised if they need it."""
        X, labels = problem.X, problem.names
        if self._intercept and self._plan.names and not flat[0]:
            self.notes.append("The intercept's prior is for the target at the columns' means.")
        self._basis = basis = design.orthogonalising(problem.reduced[0], len(X), flat)
        if basis is not None:
            X, self._to_units, self.compared = X @ basis, self._to_units @ basis, ORTHOGONALISED
            labels = [f"orthogonalised {name}" for name in labels]
        return pd.DataFrame(X, columns=labels, copy=False)

    def _with_ones(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones((len(X), int(self._intercept))), X])

    def _in_basis(self, X: np.ndarray) -> np.ndarray:
        return X if self._basis is None else X @ self._basis

    def _left_out(
        self, rows: np.ndarray, predicted: np.ndarray, z: np.ndarray, fitted: np.ndarray
    ) -> adequacy.Adequacy:
        """From the standardised predictions of `rows` that were left out, and their scores."""
        y, mean = (v * self._unit + self._shift for v in (self._keywords["y"][rows], predicted))
        found = adequacy.of_predictions("leave-one-out", y, mean, z)
        found.checks += _curvature(z, [fitted, *self._columns.T], rows)
        return found

    def _against(self, fitted: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
        """What is pictured, from the standardised fit at the rows that are `shown`."""
        return {
            "target": self.target,
            "fitted": fitted * self._unit + self._shift,
            "readings": self._keywords["y"][shown] * self._unit + self._shift,
            "adequacy": self.adequacy,
        }


def _columns(
    table: Table, options: Options, group: list[str]
) -> tuple[pd.DataFrame, pd.Series, design.Coder, bool]:
    """The inputs end with the `group` column, which the coder does not read."""
    if text := options.formula:
        if options.columns or options.ignore:
            raise ValueError(
                f"{option('formula')} chooses the columns, so leave out {option('columns')} and "
                f"{option('ignore')}"
            )
        if options.target and not text.rpartition("~")[0].strip():
            text = f"`{table.find(options.target)}` ~ {text.rpartition('~')[2]}"
        elif options.target and options.target.casefold() not in text.split("~")[0].casefold():
            raise ValueError(
                f"{option('formula')} has another target than {option('target')}; leave "
                f"{option('target')} out"
            )
        return design.code_by_formula(text, table, MAX_COLUMNS, group)
    target = table.need(options.target, "target")
    table.numbers(target)
    if target in group:
        raise ValueError(f"{target!r} cannot be both the target and the group")
    others = table.others(Options(**vars(options) | {"ignore": [*options.ignore, *group]}), target)
    frame = table.complete([target, *others, *group])
    code = design.code_plainly(frame[others], MAX_COLUMNS, table.notes)
    return frame.drop(columns=target), frame[target], code, True


def _curvature(z: np.ndarray, columns: list[np.ndarray], rows: np.ndarray) -> list[adequacy.Check]:
    """The square of the fit, and of each column, is what a straight line would miss first."""
    curves = []
    for column in columns:
        x = column[rows] - column[rows].mean()
        if x.std() > 1e-9:
            x /= x.std()
            curves += adequacy.unrelated(
                "largest correlation of errors with a square",
                z,
                x * (x - np.mean(x * x * x)),
                f"The relation is curved. Add terms with {option('formula')}, or try {kind('gp')}.",
                tries=len(columns),
            )
    return adequacy.worst(curves)
