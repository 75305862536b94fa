"""`fit classifier`: a Gaussian for each class."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...analytic import classification
from ...checks.threads import one_blas_thread
from .. import adequacy, answer, design, influence, new_rows, normal_rows
from .. import keywords as kw
from ..base import Draws, Fit
from ..caller import kind, option
from ..keywords import Options
from ..table import Data, Table

MAX_CLASSES = 50
#: Cross-validation uses at most this many rows.
CHECKED_ROWS = 20_000
#: A covariance matrix is left to the data if they have this many spare rows for each column.
ROWS_A_COLUMN = 2
#: From this many spare rows, a class's scatter is ten times the most that the prior adds to it.
AMPLE = 20
#: A standardised variance below the first is taken for none, and replaced by the second.
NO_VARIANCE, SOME_VARIANCE = 1e-20, 1e-6


COVARIANCES = ["shared", "separate", "diagonal"]

type Covariance = Literal["shared", "separate", "diagonal", None]


def classifier(
    data: Data,
    target: kw.Name = None,
    *,
    columns: kw.Names = (),
    ignore: kw.Names = (),
    covariance: Covariance = None,
    prior_mean: kw.EachReal = None,
    prior_count: kw.Positive = None,
    prior_df: kw.Positive = None,
    prior_scale: kw.EachPositive = None,
    prior_alpha: kw.EachPositive = None,
    categorical: kw.Names = (),
    missing: kw.Names = (),
    keep_case: kw.Flag = False,
    decimal: kw.DecimalMark = None,
    date_order: kw.DateOrder = None,
    interval: kw.Probability = 0.95,
    seed: kw.Count = 0,
    progress: kw.Progress = None,
) -> ClassifierFit:
    """The class in `target`, from the numeric columns. By default, classes share a `covariance`.

    The priors are those of `gaussian`, with `prior_alpha` for the Dirichlet of the class shares.
    """
    return ClassifierFit(data, kw.read(classifier, locals()))


class ClassifierFit(Fit):
    kind = "classifier"

    def _fit(self, table: Table, options: Options) -> None:
        name = table.need(options.target, "target")
        found = len(table.labels(name).cat.categories)
        advice = f"; try {kind('regression')}"
        design.require_at_most(found, MAX_CLASSES, f"classes in {name!r}", advice)
        frame, plan = normal_rows.read(table, options, name)
        classes, codes = list(frame[name].cat.categories), np.array(frame[name].cat.codes)
        (n, d), K, X = plan.X.shape, len(classes), plan.X
        if K < 2 or n <= K:
            raise ValueError(f"{name!r} needs two classes or more, and more rows than classes")
        covariance = options.covariance or COVARIANCES[0]
        entries = {"shared": d * d, "separate": K * d * d, "diagonal": K * d}[covariance]
        self._limit_sampling(entries, normal_rows.MAX_SAMPLED_COVARIANCES, "covariances for NUTS")
        sizes = np.bincount(codes)
        if sizes.min() < 3:
            rare = classes[sizes.argmin()]
            self.notes.append(f"The class {rare!r} has only {sizes.min()} rows. Is it a slip?")
        self.title, self.rows, self.target = f"Classifier for {name}", n, name
        self.classes, self._codes, self._plan = classes, codes, plan
        self._inputs = new_rows.pattern(frame.drop(columns=name))

        centres = np.array([X[codes == k].mean(axis=0) for k in range(K)])
        self._within = within = ((X - centres[codes]) ** 2).sum(axis=0) / (n - K)
        if (flat := within < NO_VARIANCE).any():
            self.notes.append(f"{plan.names[flat.argmax()]!r} is constant within each class.")
        if covariance != "diagonal" and n - K < ROWS_A_COLUMN * d:
            self.notes.append(
                f"{n} rows are few for {d} columns, so the prior shrinks their correlations."
            )
        keywords, self.priors = _prior(plan, options, X, codes, covariance)
        alpha = answer.chosen(options.prior_alpha, classes, 1 / K, "prior_alpha")
        shares = [f"share[{label}]" for label in classes]
        self.priors |= answer.priors_by_name("Dirichlet", shares, alpha=alpha)
        self.priors["covariance"] = answer.prior(covariance, options.covariance)
        of_classes = {"prior_alpha": alpha[0], "classes": classes, "covariance": covariance}
        labels = np.array(classes, object)[codes]
        data = {"X": pd.DataFrame(X, columns=plan.names, copy=False), "y": labels}
        self._keywords: dict[str, Any] = keywords | of_classes | data
        self.posterior = exact = classification.posterior(**self._keywords)
        means = [f"{column}[{label}]" for label in classes for column in plan.names]
        of_shares = answer.describe(exact["shares"], options.interval)
        of_means = answer.describe(exact["mu"], options.interval, plan.scale, plan.centre)
        self._summary = pd.concat([pd.DataFrame(of_shares, shares), pd.DataFrame(of_means, means)])
        alone = np.r_[sizes / n, np.ravel(centres * plan.scale + plan.centre)]
        self._influence: dict[str, pd.DataFrame] = {}
        influence.report(self._summary, alone, self.notes, self._influence)

    def _held_out(self, rows: np.ndarray, covariance: str, seed: int) -> np.ndarray:
        """Each row's log probabilities. The other folds give the default prior as well."""
        X, codes, K = self._plan.X[rows], self._codes[rows], len(self.classes)
        logs = np.empty((len(X), K))
        for fold in answer.folds(len(X), seed):
            X_rest, y_rest = np.delete(X, fold, 0), np.delete(codes, fold)
            rest = classification.posterior(
                X=X_rest,
                y=y_rest,
                **_prior(self._plan, self.options, X_rest, y_rest, covariance)[0],
                prior_alpha=self._keywords["prior_alpha"],
                classes=range(K),
                covariance=covariance,
            )
            logs[fold] = rest.classifier.log_probabilities(X[fold])
        return logs

    @cached_property
    def _cross_validated(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The classes of some rows, and their held-out log probabilities under each covariance."""
        self._say("cross-validating")
        seed = self.options.seed
        some = np.sort(np.random.default_rng(seed).permutation(self.rows)[:CHECKED_ROWS])
        with one_blas_thread():
            logs = {each: self._held_out(some, each, seed) for each in COVARIANCES}
        return self._codes[some], logs

    def _calls(self) -> tuple[np.ndarray, np.ndarray]:
        """How sure each held-out call was, and whether it was right."""
        truth, logs = self._cross_validated
        own = logs[self._keywords["covariance"]]
        return np.exp(own.max(axis=1)), own.argmax(axis=1) == truth

    def _judge(self) -> adequacy.Adequacy:
        truth, logs = self._cross_validated
        scores = _scores(logs[self._keywords["covariance"]], truth)
        scores["accuracy of the commonest class"] = np.bincount(self._codes).max() / self.rows
        return adequacy.Adequacy("10-fold cross-validation", _calibration(*self._calls()), scores)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        (truth, logs), classes, K = self._cross_validated, self.classes, len(self.classes)
        guess = logs[self._keywords["covariance"]].argmax(axis=1)
        confusion = np.bincount(truth.astype(int) * K + guess, minlength=K * K).reshape(K, K)
        called = [f"called {label}" for label in classes]
        rivals = pd.DataFrame({each: _scores(found, truth) for each, found in logs.items()}).T
        return self._influence | {
            "held-out rows by true class": pd.DataFrame(confusion, classes, called),
            f"held-out scores by {option('covariance').rstrip('=')}": rivals,
        }

    def _build_model(self) -> Any:
        return answer.build_model("classification", **self._keywords)

    def _estimates(self, draws: Draws) -> np.ndarray:
        mu = draws["mu"] * self._plan.scale + self._plan.centre
        return np.column_stack([draws["shares"], mu.reshape(len(mu), -1)])

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        p = self.posterior.predict(self._plan.of(rows))
        chances = {f"probability[{label}]": p[:, k] for k, label in enumerate(self.classes)}
        return {"class": np.array(self.classes, object)[p.argmax(axis=1)]} | chances

    def _pictured(self) -> dict[str, Any]:
        plan, shown, (confidence, right) = self._plan, answer.evenly(self.rows), self._calls()
        raw = pd.DataFrame(plan.X[shown] * plan.scale + plan.centre, columns=plan.names)
        return {
            "target": self.target,
            "columns": raw.iloc[:, np.argsort(self._within)[:2]],
            "classes": self.classes,
            "codes": self._codes[shown],
            "confidence": confidence,
            "right": right,
        }


def _prior(
    plan: design.Design, options: Options, X: np.ndarray, codes: np.ndarray, covariance: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A default that leaves each class its own mean, however small or far off the class is."""
    groups, d = [X[codes == k] for k in np.unique(codes)], X.shape[1]
    centres = np.array([rows.mean(axis=0) for rows in groups])
    gaps = [rows - centre for rows, centre in zip(groups, centres, strict=True)]
    scatters, spare = np.array([g.T @ g for g in gaps]), np.array([len(g) - 1 for g in gaps])
    typical = scatters.sum(axis=0) / max(spare.sum(), 1)
    variances = np.where(np.diag(typical) < NO_VARIANCE, SOME_VARIANCE, np.diag(typical))
    if covariance == "diagonal" or spare.sum() < ROWS_A_COLUMN * d:
        typical = np.zeros((d, d))
    np.fill_diagonal(typical, variances)
    # The posterior counts a row for df = d, and one for each mean under a covariance, although
    # they add no scatter. As many rows in the prior's scale make up for them.
    rows = 1 + len(groups) if covariance == "shared" else 2
    if covariance != "shared":  # the classes have one prior, which must not swamp the tightest
        known = spare >= ROWS_A_COLUMN * (d if covariance == "separate" else 1)
        own = np.diagonal(scatters[known], axis1=1, axis2=2) / spare[known, None].clip(max=AMPLE)
        least = np.where(own < NO_VARIANCE, np.inf, own).min(axis=0, initial=np.inf)
        shrink = np.sqrt(np.minimum(least / variances, 1))
        typical *= np.outer(shrink, shrink)
    # The prior mean adds count · gap² to the scatter, so the farthest class sets the count.
    definite = typical + normal_rows.RIDGE * np.diag(np.diag(typical))
    farthest = np.max(np.sum(centres.T * np.linalg.solve(definite, centres.T), axis=0))
    return normal_rows.prior(plan, options, d, typical, rows, 1e-3 / (1 + farthest))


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
        f"The probabilities are too sure or not sure enough. Try another {option('covariance')}, "
        "or take "
        "logarithms of skewed columns."
    )
    name, top = "accuracy, against the confidence claimed", min(expected + reach, 1)
    return [adequacy.Check(name, right.mean(), expected - reach, top, advice)]
