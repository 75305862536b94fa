"""`fit regression`.

The twins see standardised columns, and the intercept's prior is for the target at the columns'
means. So neither units nor offsets reach the answer.
"""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..analytic import Gaussian, MultivariateT, linear_regression, regression_unknown_noise
from ..topics.topic import Canvas, Draws
from . import adequacy, answer, design
from .answer import Answer
from .table import Table, is_category, unused

MAX_COLUMNS, MAX_SAMPLED_COLUMNS = 2000, 300
#: A coefficient's prior sd, in sds of the target for each sd of its column.
VAGUE = 100.0


def fit(table: Table, options: Namespace) -> Answer:
    inputs, target, code, intercept = _columns(table, options)
    plan = design.standardise(inputs, code, table.notes, centred=intercept)
    name, readings = str(target.name), target.to_numpy(float)
    shift, unit = readings.mean() * intercept, design.spread(readings, name)
    names = [unused("intercept", plan.names)] * intercept + plan.names
    if not names:
        raise ValueError("there is neither a column nor an intercept to fit")

    def with_ones(X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones((len(X), int(intercept))), X])

    X, y = with_ones(plan.X), (readings - shift) / unit
    plan.X, inputs = plan.X[:0].copy(), _extremes(inputs)  # the rest is large, and done with
    # A standardised weight w stands for the coefficient start + size · w.
    size = unit / np.r_[[1.0] * intercept, plan.scale]
    start = shift * (np.arange(len(names)) == 0)
    keywords, priors = _priors(X, y, names, start, size, unit, options)
    if intercept and plan.names and not options.reference_prior:
        table.notes.append("The intercept's prior is for the target at the columns' means.")
    known = options.noise_sd is not None
    topic: Any = linear_regression if known else regression_unknown_noise
    keywords |= {"X": pd.DataFrame(X, columns=names, copy=False), "y": y}
    exact = topic.posterior(**keywords)

    to_units = np.diag(size)
    if intercept:
        to_units[0, 1:] = -plan.centre * size[1:]
    weights = exact["weights"]
    law = (weights if known else weights.core).affine(to_units, start)
    law = law if known else MultivariateT(weights.df, core=law)
    posterior = pd.DataFrame(answer.describe(law, options.interval), names)
    if not known:
        posterior.loc[unused("noise_sd", names)] = _noise_sd(exact, options.interval) * unit

    def estimates(draws: Draws) -> np.ndarray:
        noise = [] if known else [np.sqrt(draws["noise_var"]) * unit]
        return np.column_stack([draws["weights"] @ to_units.T + start, *noise])

    def predict(rows: pd.DataFrame) -> dict[str, Any]:
        found = exact.predict(with_ones(plan.of(rows)))
        return answer.predicted(found, options.interval, unit, shift)

    def draw_effects(canvas: Canvas) -> None:
        fitted = X[shown] @ weights.mean * unit + shift
        canvas.panel(f"fitted {name}", name)
        canvas.line([fitted.min(), fitted.max()], [fitted.min(), fitted.max()], "exact", "equal")
        canvas.points(fitted, readings[shown], "data")

    shown = answer.evenly(len(y))
    fits, pictures = _check(X, y, exact, keywords.get("noise_sd"), name, unit, shift)
    return Answer(
        f"Regression of {name}",
        len(y),
        posterior,
        priors,
        fits,
        lambda: (answer.build_model(topic.__name__.rpartition(".")[2], **keywords), exact),
        estimates,
        answer.STANDARDISED,
        {"The readings against the fit.": draw_effects} | pictures,
        inputs=inputs,
        predict=predict,
    )


def _extremes(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold each column's least and greatest value."""
    ordered = [column for _, column in frame.items() if not is_category(column)]
    return frame.loc[[row for column in ordered for row in (column.idxmin(), column.idxmax())]]


def _columns(
    table: Table, options: Namespace
) -> tuple[pd.DataFrame, pd.Series, design.Coder, bool]:
    most = MAX_COLUMNS if options.exact_only else MAX_SAMPLED_COLUMNS
    if text := options.formula:
        if options.columns or options.ignore:
            raise ValueError("--formula chooses the columns, so leave out --columns and --ignore")
        if options.target and not text.rpartition("~")[0].strip():
            text = f"`{table.find(options.target)}` ~ {text.rpartition('~')[2]}"
        elif options.target and options.target.casefold() not in text.split("~")[0].casefold():
            raise ValueError("--formula has another target than --target; leave --target out")
        return design.code_by_formula(text, table, most)
    target = table.need(options.target, "--target")
    table.numbers(target)
    frame = table.complete([target, *table.others(options, target)])
    inputs = frame.drop(columns=target)
    return inputs, frame[target], design.code_plainly(inputs, most, table.notes), True


def _priors(
    X: np.ndarray,
    y: np.ndarray,
    names: list[str],
    start: np.ndarray,
    size: np.ndarray,
    unit: float,
    options: Namespace,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The twins' keywords, and the same priors in the data's units."""
    (n, p), of_noise = X.shape, [options.prior_shape, options.prior_scale]
    noise_name = unused("noise variance", names)
    if options.reference_prior:
        if options.prior_mean or options.prior_sd or options.noise_sd or any(of_noise):
            raise ValueError("--reference-prior takes no other prior, and no --noise-sd")
        flat = {"coefficients": answer.prior("flat", True)}
        return {"reference_prior": True}, flat | {noise_name: answer.prior("flat in its log", True)}
    means = answer.chosen(options.prior_mean, names, start, "--prior-mean")
    reach = VAGUE * size * np.sqrt(np.mean(y**2))
    sds = answer.chosen(options.prior_sd, names, reach, "--prior-sd")
    priors = answer.priors_by_name("normal", names, mean=means, sd=sds)
    keywords = {"prior_mean": (means[0] - start) / size}
    if options.noise_sd is not None:
        if any(of_noise):
            raise ValueError("--noise-sd fixes the noise, so it takes no --prior-shape or -scale")
        priors[unused("noise", names)] = answer.prior("known", True, sd=options.noise_sd)
        return keywords | {"prior_sd": sds[0] / size, "noise_sd": options.noise_sd / unit}, priors

    # A vague conjugate prior forgets that p weights were fitted, and its intervals come out too
    # narrow. This scale gives the noise variance the mean that it has under flat priors.
    shape = options.prior_shape or 1.0
    if options.prior_scale:
        scale = options.prior_scale / unit**2
        typical = scale / shape
    elif n < p + 3:
        raise ValueError(
            f"{n} rows are too few to estimate {p} coefficients and the noise. Use fewer "
            "--columns, or give --prior-sd with --noise-sd or --prior-scale"
        )
    elif (typical := design.triangle(X, y)[-1, -1] ** 2 / (n - p - 2)) < 1e-22:
        raise ValueError(
            "the columns give the target exactly, so there is no noise to estimate. If one of "
            "them is derived from it, --ignore that one; or give --noise-sd"
        )
    else:
        scale = (shape + p / 2) * typical
    source = "partly given" if any(of_noise) else "default"
    priors[noise_name] = answer.prior(
        "inverse gamma", all(of_noise), source, shape=shape, scale=scale * unit**2
    )
    at = answer.prior("fixed", False, "derived", value=np.sqrt(typical) * unit)
    priors[unused("noise sd at which those sds hold", names)] = at
    cov = np.diag((sds[0] / size) ** 2 / typical)
    return keywords | {"prior_cov": cov, "prior_shape": shape, "prior_scale": scale}, priors


def _noise_sd(exact: Any, prob: float) -> np.ndarray:
    """The mean, sd and interval of √noise_var. Its mean is √b Γ(a − ½) / Γ(a)."""
    law = exact["noise_var"]
    a = float(law.shape)
    mean = np.sqrt(law.scale) / special.poch(a - 0.5, 0.5) if a > 0.5 else np.inf
    sd = np.sqrt(law.mean - mean**2) if a > 1 else np.inf
    return np.array([mean, sd, *np.sqrt(law.interval(prob))], float)


def leave_one_out(
    X: np.ndarray, y: np.ndarray, exact: Any, noise_sd: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows the others can predict, those predictions, and the rows' normal scores.

    A row with leverage h and residual e has the error e / (1 − h) when it is left out, and takes
    e² / 2(1 − h) from the scale of the noise variance.
    """
    unit: Gaussian = exact["weights"] if noise_sd else exact.unit
    blocks = np.array_split(X, len(X) // 8192 + 1)
    h = np.concatenate([((b @ unit.factor) ** 2).sum(axis=1) for b in blocks])
    h /= (noise_sd or 1) ** 2
    rows = np.flatnonzero(h < 0.999)
    e, free = (y - X @ unit.mean)[rows], 1 - h[rows]
    if noise_sd:
        return rows, y[rows] - e / free, e / np.sqrt(free) / noise_sd
    df = 2 * float(exact["noise_var"].shape) - 1
    var = (2 * exact["noise_var"].scale - e**2 / free).clip(1e-300) / max(df, 1e-9)
    tail = special.stdtr(df, -np.abs(e) / np.sqrt(free * var))
    return rows, y[rows] - e / free, -np.sign(e) * special.ndtri(tail.clip(1e-300))


def _check(
    X: np.ndarray, y: np.ndarray, exact: Any, noise: Any, name: str, unit: float, shift: float
) -> tuple[adequacy.Adequacy, dict[str, Any]]:
    rows, mean, z = leave_one_out(X, y, exact, noise)
    if len(rows) < adequacy.FEWEST_ROWS or not y[rows].std():
        return adequacy.Adequacy("there are too few rows"), {}
    mean = mean * unit + shift
    fits = adequacy.of_predictions("leave-one-out", y[rows] * unit + shift, mean, z)
    # The square of the fit, and of each column, is what a straight line would miss first.
    curves = []
    for column in [X @ exact["weights"].mean, *X.T]:
        x = column[rows] - column[rows].mean()
        if x.std() > 1e-9:
            x /= x.std()
            curves += adequacy.unrelated(
                "largest correlation of errors with a square",
                z,
                x * (x - np.mean(x * x * x)),
                "The relation is curved. Add terms with --formula, or try `fit gp`.",
                tries=X.shape[1] + 1,
            )
    fits.checks += adequacy.worst(curves)
    return fits, adequacy.residual_picture(name, mean, z, answer.evenly(len(z)))
