"""`fit classifier`: a Gaussian for each class."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from ..analytic import classification
from ..topics.topic import Canvas, Draws
from . import adequacy, answer, design, normal_rows
from .answer import Answer
from .options import COVARIANCES
from .table import Table

MAX_CLASSES = 50
#: Cross-validation uses at most this many rows.
CHECKED_ROWS = 20_000


def fit(table: Table, options: Namespace) -> Answer:
    name = table.need(options.target, "--target")
    found = len(table.labels(name).cat.categories)
    design.require_at_most(found, MAX_CLASSES, f"classes in {name!r}", "; try `fit regression`")
    frame, plan = normal_rows.read(table, options, name)
    classes, codes = list(frame[name].cat.categories), frame[name].cat.codes.to_numpy()
    (n, d), K, X = plan.X.shape, len(classes), plan.X
    if K < 2 or n <= K:
        raise ValueError(f"{name!r} needs two classes or more, and more rows than classes")
    covariance = options.covariance or COVARIANCES[0]
    entries = {"shared": d * d, "separate": K * d * d, "diagonal": K * d}[covariance]
    normal_rows.require_sampleable(entries, options)
    sizes = np.bincount(codes)
    if sizes.min() < 3:
        rare = classes[sizes.argmin()]
        table.notes.append(f"The class {rare!r} has only {sizes.min()} rows. Is it a slip?")

    centres = np.array([X[codes == k].mean(axis=0) for k in range(K)])
    within = ((X - centres[codes]) ** 2).sum(axis=0) / (n - K)
    if (flat := within < 1e-12).any():
        table.notes.append(f"{plan.names[flat.argmax()]!r} is constant within each class.")
    keywords, priors = normal_rows.prior(plan, options, d + 2, within.clip(1e-6))
    alpha = answer.chosen(options.prior_alpha, classes, 1.0, "--prior-alpha")
    shares = [f"share[{label}]" for label in classes]
    priors |= answer.priors_by_name("Dirichlet", shares, alpha=alpha)
    priors["covariance"] = answer.prior(covariance, options.covariance)
    keywords |= {"prior_alpha": alpha[0], "classes": classes, "covariance": covariance}
    labels = np.array(classes, object)[codes]
    data = {"X": pd.DataFrame(X, columns=plan.names, copy=False), "y": labels}
    exact = classification.posterior(**data, **keywords)
    means = [f"{column}[{label}]" for label in classes for column in plan.names]
    parts = [
        pd.DataFrame(answer.describe(exact["shares"], options.interval), shares),
        pd.DataFrame(
            answer.describe(exact["mu"], options.interval, plan.scale, plan.centre), means
        ),
    ]

    def estimates(draws: Draws) -> np.ndarray:
        mu = draws["mu"] * plan.scale + plan.centre
        return np.column_stack([draws["shares"], mu.reshape(len(mu), -1)])

    def predict(rows: pd.DataFrame) -> dict[str, Any]:
        p = exact.predict(plan.of(rows))
        chances = {f"probability[{label}]": p[:, k] for k, label in enumerate(classes)}
        return {"class": np.array(classes, object)[p.argmax(axis=1)]} | chances

    some = np.sort(np.random.default_rng(options.seed).permutation(n)[:CHECKED_ROWS])
    truth, rest = codes[some], (X[some], labels[some], options.seed)
    logs = {each: _held_out(keywords | {"covariance": each}, *rest) for each in COVARIANCES}
    guess, confidence = logs[covariance].argmax(axis=1), np.exp(logs[covariance].max(axis=1))
    rivals = pd.DataFrame({each: _scores(found, truth) for each, found in logs.items()}).T
    confusion = np.bincount(truth.astype(int) * K + guess, minlength=K * K).reshape(K, K)
    fits = adequacy.Adequacy(
        "10-fold cross-validation",
        _calibration(confidence, guess == truth),
        _scores(logs[covariance], truth) | {"accuracy of the commonest class": sizes.max() / n},
    )

    def draw(canvas: Canvas) -> None:
        shown, raw = answer.evenly(n), frame[plan.names].to_numpy()
        first, *second = np.argsort(within)[:2]
        canvas.panel(plan.names[first], plan.names[second[0]] if second else name)
        for k, label in enumerate(classes[:6]):
            rows = raw[shown[codes[shown] == k]]
            height = rows[:, second[0]] if second else np.full(len(rows), k)
            canvas.points(rows[:, first], height, "context" if k % 2 else "data", label, group=k)
        bins = np.array_split(np.argsort(confidence), int(np.clip(len(some) // 20, 1, 10)))
        canvas.panel("probability given to the chosen class", "share right, held out")
        canvas.line([1 / K, 1], [1 / K, 1], "context")
        right = [(guess == truth)[rows].mean() for rows in bins]
        canvas.points([confidence[rows].mean() for rows in bins], right, "exact")

    return Answer(
        f"Classifier for {name}",
        n,
        pd.concat(parts),
        priors,
        fits,
        lambda: (answer.build_model("classification", **data, **keywords), exact),
        estimates,
        answer.STANDARDISED,
        {"Up to six classes, on the columns that part them best; and calibration.": draw},
        {
            "held-out rows by true class": pd.DataFrame(
                confusion, classes, [f"called {label}" for label in classes]
            ),
            "held-out scores by --covariance": rivals,
        },
        inputs=frame.drop(columns=name),
        predict=predict,
    )


def _held_out(keywords: dict[str, Any], X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Each row's log probabilities, from the other folds."""
    logs = np.empty((len(X), len(keywords["classes"])))
    for fold in answer.folds(len(X), seed):
        rest = classification.posterior(X=np.delete(X, fold, 0), y=np.delete(y, fold), **keywords)
        logs[fold] = rest.classifier.log_probabilities(X[fold])
    return logs


def _scores(logs: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": float(np.mean(logs.argmax(axis=1) == truth)),
        "log loss": -float(logs[np.arange(len(truth)), truth].mean()),
    }


def _calibration(confidence: np.ndarray, right: np.ndarray) -> list[adequacy.Check]:
    """The accuracy, against the range that the classifier's own probabilities predict for it."""
    if (n := len(right)) < adequacy.FEWEST_ROWS:
        return []
    chance = (adequacy.LIMIT * np.sqrt(np.sum(confidence * (1 - confidence))) + 1) / n
    reach, expected = max(chance, 0.02), confidence.mean()
    advice = (
        "The probabilities are too sure or not sure enough. Try another --covariance, or take "
        "logarithms of skewed columns."
    )
    name, top = "accuracy, against the confidence claimed", min(expected + reach, 1)
    return [adequacy.Check(name, right.mean(), expected - reach, top, advice)]
