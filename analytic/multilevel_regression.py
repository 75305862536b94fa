"""Regression in which some coefficients vary from group to group.

    weights ~ N(prior_mean, prior_sd²)        effectsⱼ ~ N(0, D), for each group j
    yᵢ ~ N(xᵢ · weights + zᵢ · effects[groupᵢ], noise_sd²)

The sds in D and the noise sd are half-normal, and D's correlations are LKJ(η), or zero. Given those
scales, this is one large regression, whose normal equations are Henderson's. The scales are then
summed out. `posterior` solves group by group, so its time is linear in the rows and in the groups.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import beta

from .conjugate.grouped_laws import EffectsGiven, WeightsGiven, components
from .conjugate.grouped_rows import GroupedRows, pairs
from .distributions import Conditional, Entrywise, NormalMixture, Posterior, Prediction
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs import records
from .inputs.arrays import Array, Labels
from .scales import Scales, ScalesPosterior, half_normal, integrate, prediction
from .scales.correlations import FromOdds, OddsPrior, from_odds, in_correlations


def formula(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    Z: np.ndarray,
    prior_mean: np.ndarray,
    prior_sd: np.ndarray,
    group_scale: np.ndarray,
    noise_scale: float,
    correlated: bool = True,
    eta: float = 2.0,
) -> tuple:
    """The means of the variances, weights and effects, and the log evidence, for Z of 1 or 2."""
    (n, p), q, J = X.shape, Z.shape[1], groups.max() + 1
    A = np.c_[X, (np.eye(J)[groups][:, :, None] * Z[:, None]).reshape(n, J * q)]
    r, scale = y - X @ prior_mean, np.r_[noise_scale, group_scale]
    # A grid over the sds and, with two effects, over the angle whose cosine is their correlation.
    d = 2 * q if correlated else q + 1
    low, high, cells = (
        np.zeros(d),
        np.r_[6 * scale, np.pi][:d],
        [60, 60] if q == 1 else [24, 24, 24, 8][:d],
    )
    for _ in range(3):  # each grid closes in on the mass that the one before it found
        step = (high - low) / cells
        s = low + step * (np.indices(cells).reshape(d, -1).T + 0.5)
        sds, noise_var = s[:, : q + 1], s[:, 0] ** 2
        prior = np.prod(np.sqrt(2 / np.pi) / scale * np.exp(-((sds / scale) ** 2) / 2), axis=1)
        D = sds[:, 1:, None] ** 2 * np.eye(q)
        if d > q + 1:
            D[:, 0, 1] = D[:, 1, 0] = s[:, 1] * s[:, 2] * np.cos(s[:, 3])
            prior *= np.sin(s[:, 3]) ** (2 * eta - 1) / beta(0.5, eta)

        P0 = np.zeros((len(s), p + J * q, p + J * q))
        P0[:, :p, :p], P0[:, p:, p:] = np.diag(prior_sd**-2.0), np.kron(np.eye(J), np.linalg.inv(D))
        P, h = P0 + A.T @ A / noise_var[:, None, None], A.T @ r / noise_var[:, None]
        m = np.linalg.solve(P, h[..., None])[..., 0]
        log_dets = n * np.log(2 * np.pi * noise_var) + np.linalg.slogdet(P)[1]
        log_dets += 2 * np.log(prior_sd).sum() + J * np.linalg.slogdet(D)[1]
        misfit = r @ r / noise_var - np.sum(m * h, axis=1)
        log_joint = np.log(prior * step.prod()) - (log_dets + misfit) / 2

        kept = s[log_joint > log_joint.max() - 14]
        low, high = np.maximum(kept.min(0) - step, low), np.minimum(kept.max(0) + step, high)
    log_evidence = np.logaddexp.reduce(log_joint)
    share = np.exp(log_joint - log_evidence)
    mean = share @ m
    return share @ sds**2, prior_mean + mean[:p], mean[p:].reshape(J, q), log_evidence


MAX_COLUMNS, MAX_EFFECTS = 200, 4
#: Bounds on the evaluations of the evidence. Between them, they get about this many products.
FEWEST_EVALUATIONS, MOST_EVALUATIONS, WORK = 6_000, 1_000_000, 1e11


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike,
    prior_sd: ArrayLike,
    group_scale: ArrayLike,
    noise_scale: float,
    Z: ArrayLike | None = None,
    correlated: bool = True,
    eta: float = 2.0,
    prior_mean: ArrayLike = 0.0,
) -> MultilevelPosterior:
    """The laws of `weights`, of each group's `effects` on the columns of Z, and of the scales.

    Z is by default a column of ones, which gives each group its own intercept. None is added to X.
    """
    records.same_rows(X=X, y=y, groups=groups, Z=Z)
    inputs, targets = check.observations(X, y)
    (n, p), columns = inputs.shape, check.column_labels(X)
    if not n or p > MAX_COLUMNS:
        raise ValueError(f"X needs a row, and at most {MAX_COLUMNS} columns, but is {n} × {p}")
    varying, names = _varying(Z, n), ("intercept",) if Z is None else check.column_labels(Z)
    if (q := varying.shape[1]) > MAX_EFFECTS:
        raise ValueError(f"Z may have at most {MAX_EFFECTS} columns, but has {q}")
    labels, index = records.categories("groups", groups, n)
    priors: dict[str, Any] = {"noise_sd": half_normal("noise_scale", noise_scale)}
    for k, scale in enumerate(check.vector("group_scale", group_scale, q, names)):
        priors[f"group_sd_{k}"] = half_normal("group_scale", scale)
    linked = pairs(q) if records.switch("correlated", correlated) else []
    if (eta := check.scalar("eta", eta)) < 1:
        raise ValueError(f"eta must be at least 1, but is {eta:g}")
    priors |= {f"correlation_{j}{k}": OddsPrior(eta + (q - 2 - j) / 2) for j, k in linked}
    mean = check.vector("prior_mean", prior_mean, p, columns)
    sd = check.positive("prior_sd", check.vector("prior_sd", prior_sd, p, columns))
    rows = GroupedRows(inputs, targets, varying, index, mean, sd)
    if rows.is_exact:
        raise ValueError("X and the groups fit y exactly, so noise_sd has no posterior")

    affordable = WORK / (len(labels) * q * (p + q + 4) ** 2 + p**3)
    scales = integrate(
        rows.log_evidence,
        priors,
        vectorised=True,
        max_evaluations=int(np.clip(affordable, FEWEST_EVALUATIONS, MOST_EVALUATIONS)),
        starts=[np.r_[rows.guess, np.ones(len(linked))]],
    )
    return MultilevelPosterior(rows, scales, columns, labels, names, Z is None)


def _varying(Z: ArrayLike | None, rows: int, *like: Any, name: str = "Z") -> Array:
    found = np.ones((rows, 1)) if Z is None else check.matrix(name, Z, *like)
    if len(found) != rows:
        raise ValueError(f"{name} must have {rows} rows, but has {len(found)}")
    return found


class MultilevelPosterior(ScalesPosterior):
    def __init__(
        self,
        rows: GroupedRows,
        scales: Scales,
        columns: Labels,
        groups: tuple[Any, ...],
        varying: Labels,
        intercepts_only: bool,
    ) -> None:
        self.rows, self.groups = rows, groups
        self._columns, self._varying, self._intercepts_only = columns, varying, intercepts_only
        weights, effects = WeightsGiven(rows, columns), EffectsGiven(rows)
        of_weights = Entrywise(
            partial(weights.marginals, scales, np.eye(rows.p)), (rows.p,), columns
        )
        of_effects = Entrywise(partial(effects.marginals, scales), effects.shape)
        of_effects.labels_by_axis = groups, varying
        super().__init__(
            scales, {"weights": (of_weights, weights), "effects": (of_effects, effects)}
        )
        self._correlations = list(scales.marginals)[rows.q + 1 :]
        for name in self._correlations:
            self._marginals[name] = FromOdds(scales.marginals[name])
        for name, law in self.conditionals.items():
            assert isinstance(law, Conditional)
            self.conditionals[name] = in_correlations(law, name, self._correlations)

    def sample(self, size: int, seed: Any = None) -> dict[str, Array]:
        draws = super().sample(size, seed)
        if self.scales.lattice:
            return draws
        return draws | {name: from_odds(draws[name]) for name in self._correlations}

    @property
    def population(self) -> Posterior:
        """Without the effects: the posterior of the model that has them summed out."""
        laws, conditionals = dict(self), dict(self.conditionals)
        del laws["effects"], conditionals["effects"]
        found: Any = Posterior(laws, self.log_evidence, conditionals)
        found.evidence_rounding, found.observed = self.evidence_rounding, self.observed
        return found

    def combinations(self, B: ArrayLike, b: ArrayLike = 0.0) -> NormalMixture:
        """The law of each entry of B · weights + b, such as a difference of two weights."""
        rows = check.matrix("B", B, self.rows.p, self._columns)
        shift = check.vector("b", b, len(rows))
        return WeightsGiven(self.rows, None).marginals(self.scales, rows, shift)

    @cached_property
    def shrinkage(self) -> Array:
        """The share of each effect's prior variance that its group's rows leave, given the weights.

        It is 1 for a group that is wholly pooled with the rest, and 0 for one that stands alone.
        """
        total = np.zeros((self.rows.q, self.rows.groups))
        for node, share in zip(*components(self.scales), strict=True):
            factor = self.rows.effects(node[None], slice(-1)).factor[:, :, 0]
            total += share * np.sum(factor**2, axis=1) / node[1 : self.rows.q + 1, None] ** 2
        return total.T

    def predict(
        self, X_new: ArrayLike, groups: ArrayLike | None = None, Z_new: ArrayLike | None = None
    ) -> Prediction[Entrywise]:
        """Each new row's law. Without `groups`, or for a label not seen, its group is a new one."""
        records.same_rows(X_new=X_new, groups=groups, Z_new=Z_new)
        X = check.matrix("X_new", X_new, self.rows.p, self._columns)
        if Z_new is None and not self._intercepts_only:
            raise ValueError("Z was given, so Z_new must be too")
        Z = _varying(Z_new, len(X), self.rows.q, self._varying, name="Z_new")
        index = np.full(len(X), self.rows.groups)
        if groups is not None:
            labels, codes = records.categories("groups", groups, len(X))
            place = {label: k for k, label in enumerate(self.groups)}
            index = np.array([place.get(label, self.rows.groups) for label in labels])[codes]
        nodes, shares = components(self.scales)
        means, sds = self.rows.fitted(nodes, X, Z, index)
        return prediction(shares, means, sds, nodes[:, 0], check.row_labels(X_new))
