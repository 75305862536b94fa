"""`fit gp`: a Gaussian process on standardised columns, with the scales that the evidence picks."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...analytic import gaussian_process, hyperparameters, kernels, sparse_gaussian_process
from .. import adequacy, answer, design, new_rows
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import option
from ..keywords import Options
from ..table import Data, Table

MAX_ROWS, MAX_COLUMNS, MAX_INDUCING, MAX_SAMPLED_VALUES = 1_000_000, 30, 2000, 3e7
#: Above EXACT_ROWS the GP is sparse. Its scales are estimated from at most TUNING_ROWS.
EXACT_ROWS, TUNING_ROWS, INDUCING = 2000, 1000, 300
#: The function is reported, and the twins compared, at this many of the rows.
REPORTED = 12
#: Each kernel's class in the closed form, and its name in `pm.gp.cov`.
KERNELS: dict[str, tuple[Any, str]] = {
    "matern52": (kernels.Matern52, "Matern52"),
    "matern32": (kernels.Matern32, "Matern32"),
    "matern12": (kernels.Matern12, "Matern12"),
    "rbf": (kernels.RBF, "ExpQuad"),
}


@dataclass(frozen=True)
class _Process:
    """The keywords of an exact GP or, with X_inducing among them, of a sparse one."""

    keywords: dict[str, Any]

    @property
    def topic(self) -> Any:
        return sparse_gaussian_process if "X_inducing" in self.keywords else gaussian_process

    def given(self, X: np.ndarray, y: np.ndarray, X_new: Any) -> Any:
        return self.topic.posterior(X=X, y=y, X_new=X_new, **self.keywords)


type Kernel = Literal["matern52", "matern32", "matern12", "rbf"]


def gp(
    data: Data,
    target: kw.Name = None,
    *,
    columns: kw.Names = (),
    ignore: kw.Names = (),
    kernel: Kernel = "matern52",
    period: kw.Positive = None,
    inducing: kw.Count = None,
    noise_sd: kw.Positive = None,
    prior_mean: kw.Real = None,
    prior_sd: kw.Positive = None,
    length_scale: kw.EachPositive = None,
    cycle_sd: kw.Positive = None,
    cycle_smoothness: kw.Positive = None,
    cycle_decay: kw.Positive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> "ProcessFit":
    """`target` as a smooth function of the other columns.

    `period` adds a cycle (in days, for dates), and `inducing` asks for the sparse GP. Scales are in
    the data's units, and those that are not given are estimated.
    """
    return ProcessFit(data, kw.read(gp, locals()))


class ProcessFit(Fit):
    kind = "gp"

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        table.numbers(name)
        frame = table.complete([name, *table.others(options, name)])
        inputs, readings, notes = frame.drop(columns=name), frame[name].to_numpy(), self.notes
        code = design.code_plainly(inputs, MAX_COLUMNS, notes)
        plan = design.standardise(inputs, code, notes, prune=False)
        inducing = _size(plan, options, notes)
        what = "values for NUTS (rows × inducing points)"
        self._limit_sampling(len(frame) * inducing, MAX_SAMPLED_VALUES, what)
        shift = readings.mean() if options.prior_mean is None else options.prior_mean
        unit = design.spread(readings, name)
        X, y = plan.X, (readings - shift) / unit
        self.title, self.rows, self.target = f"Gaussian process for {name}", len(y), name
        self._plan, self._y, self._unit, self._shift = plan, y, unit, shift
        self._inputs = new_rows.pattern(inputs)

        self._say("choosing the kernel's scales")
        keywords, self.priors = _tune(plan, y, unit, options, notes)
        given = options.prior_mean is not None
        self.priors["function's mean"] = answer.prior("fixed", given, value=shift)
        if inducing:
            keywords["X_inducing"] = _inducing_points(X, inducing, **keywords)
        self._process = _Process(keywords)
        at = np.argsort(X[:, 0], kind="stable")[answer.evenly(len(X), REPORTED)]
        at = at[np.sort(np.unique(X[at], axis=0, return_index=True)[1])]
        self._X_new = pd.DataFrame(X[at], [f"row {row}" for row in frame.index[at]])
        self.posterior = self._process.given(X, y, self._X_new)
        self._summary = pd.DataFrame(
            answer.describe(self.posterior["f_new"], options.interval, unit, shift),
            [f"function at {row}" for row in self._X_new.index],
        )
        self.compared = (
            f"The twins are compared on the function at {len(at)} of the rows, given all of them. "
            + answer.STANDARDISED
        )
        self._say("cross-validating")
        rows, mean, z, method = _held_out(self._process, X, y, options.seed)
        self.adequacy = adequacy.of_predictions(method, readings[rows], mean * unit + shift, z)

    def _build_model(self) -> Any:
        X, keywords = self._plan.X, self._process.keywords
        kernel = _in_pymc(keywords["kernel"], self.options.kernel, X.shape[1])
        topic = self._process.topic.__name__.rpartition(".")[2]
        data = {"X": X, "y": self._y, "X_new": self._X_new}
        return answer.build_model(topic, **data, **keywords | {"kernel": kernel})

    @property
    def claim(self) -> Any:
        return {"f_new": self.posterior["f_new"]}

    def _estimates(self, draws: Draws) -> np.ndarray:
        return draws["f_new"] * self._unit + self._shift

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        return self._at(self._plan.of(rows))

    def _at(self, X: np.ndarray) -> dict[str, np.ndarray]:
        found = self.posterior.predict(X)
        return answer.predicted(found, self.options.interval, self._unit, self._shift)

    def _pictured(self) -> dict[str, Any]:
        """The function along the columns where it changes fastest."""
        plan, X, slices = self._plan, self._plan.X, {}
        shown = answer.evenly(len(X), 400)
        for k in np.argsort(_trend(self._process.keywords["kernel"]).length_scale)[:3]:
            grid = np.tile(np.median(X, axis=0), (600, 1))
            grid[:, k] = np.linspace(X[:, k].min(), X[:, k].max(), len(grid))
            x, seen = (_axis(z, plan, k, self._inputs) for z in (grid[:, k], X[shown, k]))
            slices[plan.names[k]] = self._at(grid) | {"x": x, "seen": seen}
        return {
            "target": self.target,
            "readings": self._y[shown] * self._unit + self._shift,
            "slices": slices,
            "interval": self.options.interval,
            "adequacy": self.adequacy,
        }


def _size(plan: design.Design, options: Options, notes: list[str]) -> int:
    """The number of inducing points, or 0 for the exact GP."""
    rows, columns = plan.X.shape
    if not columns or rows < 5:
        raise ValueError("a GP needs at least 5 rows, and a column that varies beside the target")
    design.require_at_most(rows, MAX_ROWS, "rows")
    inducing = options.inducing or INDUCING * (rows > EXACT_ROWS)
    design.require_at_most(inducing, MAX_INDUCING, "inducing points")
    if inducing:
        notes.append(
            f"This is the sparse GP, an approximation with up to {inducing} inducing points "
            f"({option('inducing')}). The exact one is the default up to {EXACT_ROWS:,} rows."
        )
    return inducing


def _tune(
    plan: design.Design, y: np.ndarray, unit: float, options: Options, notes: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The kernel and the noise, and a description of them in the data's units."""
    X, along = plan.X, plan.scale[0]
    scales, own = answer.chosen(options.length_scale, plan.names, plan.scale, "length_scale")
    family = KERNELS[options.kernel][0]
    kernel = family(scales / plan.scale, sd=(options.prior_sd or unit) / unit)
    cycle = {
        "1.sd": options.cycle_sd,
        "1.length_scale": options.cycle_decay,
        "2.length_scale": options.cycle_smoothness,
    }
    if options.period and X.shape[1] > 1:
        raise ValueError(
            f"{option('period')} needs a single input column; choose it with {option('columns')}"
        )
    if any(cycle.values()) and not options.period:
        raise ValueError(f"the cycle's scales need {option('period')}")
    first = "0." * bool(options.period)
    fixed = [f"{first}length_scale" + f"[{k}]" * (len(own) > 1) for k in np.flatnonzero(own)]
    given = {f"{first}sd": options.prior_sd, "noise_sd": options.noise_sd} | cycle
    fixed += [key for key, value in given.items() if value]
    if options.period:
        decay = kernels.RBF(
            (options.cycle_decay or 3 * along) / along, sd=(options.cycle_sd or unit / 3) / unit
        )
        shape = kernels.Periodic(options.cycle_smoothness or 1.0, period=options.period / along)
        kernel, fixed = kernel + decay * shape, [*fixed, "2.sd", "2.period"]
    # Sorted first, so that the order of the file's rows does not decide which are taken.
    some = np.random.default_rng(0).permutation(np.lexsort([y, *X.T]))[:TUNING_ROWS]
    noise = options.noise_sd and options.noise_sd / unit
    tuned = hyperparameters.gaussian_process(
        X=X[some], y=y[some], kernel=kernel, noise_sd=noise, fixed=fixed, restarts=2
    )
    kernel, trend = tuned.chosen["kernel"], _trend(tuned.chosen["kernel"])

    def scale(given: Any, value: float) -> dict[str, Any]:
        return answer.prior("fixed", given, "estimated", value=value)

    priors = {
        "kernel": answer.prior(options.kernel, options.kernel != "matern52"),
        "noise_sd": scale(options.noise_sd, tuned.chosen["noise_sd"] * unit),
        "function's sd": scale(options.prior_sd, trend.sd * unit),
    }
    for k, name in enumerate(plan.names):
        priors[f"length scale of {name}"] = scale(own[k], trend.length_scale[k] * plan.scale[k])
    if options.period:
        decay, shape = kernel.right.left, kernel.right.right
        priors["period"] = scale(True, options.period)
        priors["cycle's sd"] = scale(options.cycle_sd, decay.sd * unit)
        priors["cycle's decay"] = scale(options.cycle_decay, decay.length_scale * along)
        priors["cycle's smoothness"] = scale(options.cycle_smoothness, shape.length_scale)
    if any(each["source"] == "estimated" for each in priors.values()):
        source = f", from {len(some):,} rows taken at random" * (len(some) < len(X))
        notes.append(answer.ESTIMATED.format(source))
    if not tuned.converged:
        notes.append("The search for those values stopped before it converged.")
    return dict(tuned.chosen), priors


def _trend(kernel: Any) -> Any:
    return kernel.left if isinstance(kernel, kernels.Sum) else kernel


def _in_pymc(kernel: Any, family: str, columns: int) -> Any:
    from pymc.gp import cov

    trend = _trend(kernel)
    made = trend.sd**2 * getattr(cov, KERNELS[family][1])(columns, ls=np.array(trend.length_scale))
    if kernel is trend:
        return made
    decay, shape = kernel.right.left, kernel.right.right
    cycle = cov.Periodic(1, period=shape.period, ls=shape.length_scale / 2)
    return made + decay.sd**2 * cov.ExpQuad(1, ls=decay.length_scale) * cycle


def _inducing_points(X: np.ndarray, count: int, kernel: Any, noise_sd: float) -> np.ndarray:
    """Rows of X, each where those before it leave the most variance: a pivoted Cholesky."""
    pool = np.vstack([X[X.argmin(axis=0)], X[X.argmax(axis=0)], X[answer.evenly(len(X), 10_000)]])
    left, factor, taken = kernel.diag(pool), np.empty((count, len(pool))), []
    enough = max(1e-9 * left.max(), 1e-5 * noise_sd**2)
    for k in range(count):
        taken.append(at := left.argmax())
        factor[k] = (kernel(pool[[at]], pool)[0] - factor[:k, at] @ factor[:k]) / left[at] ** 0.5
        left = left - factor[k] ** 2
        if left.max() < enough:
            break
    return pool[taken]


def _held_out(
    process: _Process, X: np.ndarray, y: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, str]:
    """Rows, their predictions from the other folds, their normal scores, and the method."""
    folds = answer.folds(len(y), seed)[: 10 if len(y) <= 10_000 else 1]
    means, sds = [], []
    for fold in folds:
        rest = process.given(np.delete(X, fold, axis=0), np.delete(y, fold), X[:1])
        law = rest.predict(X[fold]).noisy
        means.append(law.mean)
        sds.append(law.sd)
    rows, mean = np.concatenate(folds), np.concatenate(means)
    method = f"{len(folds)}-fold cross-validation" if len(folds) > 1 else "a tenth held out"
    return rows, mean, (y[rows] - mean) / np.concatenate(sds), f"{method}, at the same scales"


def _axis(z: np.ndarray, plan: design.Design, k: int, inputs: pd.DataFrame) -> Any:
    values, name = z * plan.scale[k] + plan.centre[k], plan.names[k]
    dated = name in inputs and inputs[name].dtype.kind == "M"
    return (values * 86400).astype("datetime64[s]") if dated else values
