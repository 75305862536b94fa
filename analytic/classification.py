"""Classification with a Gaussian for each class.

    shares ~ Dirichlet(α)        yᵢ ~ Categorical(shares)        xᵢ ~ N(mu[yᵢ], Sigma[yᵢ])

Each (mu, Sigma) has the prior of `mean_and_covariance`. Labels are observed, so the posterior
splits into a Dirichlet and normal-inverse-Wisharts, and a new point has

    P(class k | x) ∝ (αₖ + nₖ) · Student t(x; class k's predictive)

`covariance` is "separate" for each class (QDA), "shared" (LDA), or "diagonal" (naive Bayes). In the
last, each variance has the law that the inverse Wishart gives its diagonal. The prior's scale
keeps every covariance invertible, however few or flat a class's rows are.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .conjugate.classifier import Classifier, by_class, require_covariance
from .conjugate.conditionals import given_sigma, given_variance
from .conjugate.normal import NormalInverseGamma, NormalInverseWishart, scatter_rows
from .distributions import Dirichlet, Gaussian, InverseGamma, Posterior
from .distributions.observed import Observed
from .distributions.stacked import MatrixT, Stacked
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .inputs.records import PerGroup, counts, per_label
from .numerics.linalg import Root, centred, row_norms
from .numerics.special import log_rising


def formula(
    X: np.ndarray,
    y: np.ndarray,
    prior_mean: np.ndarray,
    prior_count: float,
    prior_df: float,
    prior_scale: np.ndarray,
    prior_alpha: np.ndarray,
    covariance: str = "separate",
) -> tuple:
    """The shares' alpha, and each class's m, kappa, nu and Psi (one nu and Psi, if shared)."""
    classes = [X[y == k] for k in range(len(prior_alpha))]
    n = np.array([len(rows) for rows in classes])
    delta = np.array([rows.mean(axis=0) for rows in classes]) - prior_mean
    centred = [rows - rows.mean(axis=0) for rows in classes]
    Q = np.array([rows.T @ rows for rows in centred])
    kappa = prior_count + n
    m = prior_mean + (n / kappa)[:, None] * delta
    added = Q + np.einsum("k,ki,kj->kij", prior_count * n / kappa, delta, delta)
    nu, Psi = prior_df + n, prior_scale + added
    if covariance == "shared":
        nu, Psi = prior_df + n.sum(), prior_scale + added.sum(axis=0)
    if covariance == "diagonal":
        Psi = Psi * np.eye(X.shape[1])
    return prior_alpha + n, m, kappa, nu, Psi


def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    prior_mean: ArrayLike,
    prior_count: float,
    prior_df: float,
    prior_scale: ArrayLike,
    prior_alpha: PerGroup = 1.0,
    covariance: str = "separate",
    classes: ArrayLike | None = None,
) -> ClassPosterior:
    """The laws of `shares`, `mu` and `Sigma` (`variance` if diagonal), with a row for each class.

    Classes are the sorted labels of y, unless `classes` lists them; it may list some without rows.
    """
    require_covariance(covariance)
    labels, groups = by_class(X, y, classes)
    one = NormalInverseWishart.read(X, prior_mean, prior_count, prior_df, prior_scale)
    K, d = len(labels), len(one.lower)
    if covariance == "shared":
        parts: list[Any] = [replace(one, locs=one.locs.repeat(K, 0), counts=one.counts.repeat(K))]
    elif covariance == "separate":
        parts = [one] * K
    else:
        variance = InverseGamma((one.df - d + 1) / 2, scale=row_norms(one.lower) ** 2 / 2)
        parts = [NormalInverseGamma(one.locs[0], one.counts[0], variance)] * K
    alpha = per_label("prior_alpha", prior_alpha, labels)
    return ClassPosterior(
        _Belief(labels, one.labels, covariance, alpha, parts, 0.0).observe(groups)
    )


@dataclass(frozen=True, eq=False)
class _Belief:
    """`parts` are independent: one for each class, or a single one if the covariance is shared."""

    classes: tuple[Hashable, ...]
    columns: Labels
    covariance: str
    alpha: Array
    parts: list[Any]
    log_evidence: float
    observed: Observed = field(default_factory=lambda: Observed.of([]))

    def observe(self, groups: list[Array]) -> _Belief:
        sizes = np.array([len(rows) for rows in groups])
        data: Any = {"shared": [groups], "separate": [[g] for g in groups], "diagonal": groups}
        steps = [p.observe(rows) for p, rows in zip(self.parts, data[self.covariance], strict=True)]
        of_labels = log_rising(self.alpha, sizes).sum() - log_rising(self.alpha.sum(), sizes.sum())
        # Rows are observed with their class, in any order.
        marks = [Observed.of(rows).checksum * (2 * k + 3) for k, rows in enumerate(groups)]
        batch = Observed(sum(rows.size + len(rows) for rows in groups), b"", sum(marks))
        return replace(
            self,
            observed=self.observed.then(batch),
            alpha=self.alpha + sizes,
            parts=[after for after, _ in steps],
            log_evidence=self.log_evidence + float(of_labels + sum(more for _, more in steps)),
        )

    def students(self, noise: float) -> list[Any]:
        """The law of each class's mean; with `noise` 1, of a new row of that class."""
        if self.covariance == "shared":
            return [self.parts[0].student(k, noise) for k in range(len(self.classes))]
        return [part.student(noise=noise) for part in self.parts]

    def laws(self) -> tuple[dict[str, Any], Any]:
        """The marginals of the Gaussians' parameters, and the means' law given the rest."""
        parts = self.parts
        if self.covariance == "diagonal":
            shape = np.array([[part.variance.shape] for part in parts])
            joint = NormalInverseGamma(
                np.array([part.loc for part in parts]),
                np.array([[part.count] for part in parts]),
                InverseGamma(shape, scale=np.array([part.variance.scale for part in parts])),
            )
            laws = {"mu": joint.student(), "variance": joint.variance}
            return laws, given_variance(joint.loc, joint.count)
        given = given_sigma(
            np.vstack([p.locs for p in parts]), np.hstack([p.counts for p in parts])
        )
        if self.covariance == "shared":
            return {"mu": MatrixT(self.students(0)), "Sigma": parts[0].covariance}, given
        Sigma = Stacked([part.covariance for part in parts])
        return {"mu": Stacked(self.students(0)), "Sigma": Sigma}, given


class ClassPosterior(Posterior):
    def __init__(self, belief: _Belief) -> None:
        self._belief, self.classes, self.observed = belief, belief.classes, belief.observed
        shares = Dirichlet(belief.alpha, labels=belief.classes)
        laws, mu = belief.laws()
        super().__init__({"shares": shares} | laws, belief.log_evidence, {"mu": mu})
        self.classifier = Classifier(self.classes, shares.mean, belief.students(1), belief.columns)

    def update(self, *, X: ArrayLike, y: ArrayLike) -> ClassPosterior:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        size = self.classifier.laws[0].size
        _, groups = by_class(X, y, self.classes, size, self._belief.columns)
        return ClassPosterior(self._belief.observe(groups))

    def predict(self, X_new: ArrayLike) -> Array:
        """The probability of each class (columns) for each row of X_new, taken alone."""
        return self.classifier.probabilities(X_new)


def plug_in(
    *, X: ArrayLike, y: ArrayLike, covariance: str = "separate", ddof: int = 0
) -> Classifier:
    """Classical QDA, LDA or naive Bayes: estimates are taken for the truth.

    Scatter is divided by the rows less `ddof` for each mean; 0 gives maximum likelihood.
    """
    require_covariance(covariance)
    lost = check.scalar("ddof", counts("ddof", ddof))
    labels, groups = by_class(X, y, None)
    sizes = np.array([len(rows) for rows in groups])
    means, _, deviations = zip(*(centred(rows, 0.0) for rows in groups), strict=True)
    scatters, spare = [scatter_rows(each) for each in deviations], sizes - lost
    if covariance == "shared":
        scatters, spare = [np.vstack(scatters)] * len(labels), np.full(len(labels), spare.sum())
    elif covariance == "diagonal":
        scatters = [np.diag(row_norms(scatter.T)) for scatter in scatters]

    laws = []
    for label, mean, scatter, n in zip(labels, means, scatters, spare, strict=True):
        factor = scatter.T / np.sqrt(max(n, 1))
        # The rows themselves are rounded in proportion to their mean, not their spread.
        root = Root.of_factor(factor, row_norms(factor) + np.abs(mean) / max(factor.shape))
        if n < 1 or root.rank < len(mean):
            raise ValueError(
                f"X gives class {label!r} a singular covariance, so it has no plug-in density. "
                "`posterior` handles that case."
            )
        laws.append(Gaussian.of_root(mean, root))
    return Classifier(labels, sizes / sizes.sum(), laws, check.column_labels(X))
