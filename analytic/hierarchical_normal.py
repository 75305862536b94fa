"""Noisy estimates of many groups' means, which are themselves drawn from one normal.

    mu ~ N(prior_mean, prior_sd²)      thetaⱼ ~ N(mu, tau²)      yⱼ ~ N(thetaⱼ, noise_sdⱼ²)

Given tau all is Gaussian: mu ~ N(m, V), and each theta is pulled towards mu by the share B. Bayes'
rule at mu = m gives p(y | tau). An unknown tau ~ HalfCauchy(tau_scale) leaves one integral, over
log tau, for which `posterior` fits the grid to the data.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .distributions import (
    Conditional,
    Gaussian,
    GaussianMixture,
    JointLaw,
    Normal,
    NormalMixture,
    Posterior,
    Prediction,
    Quadrature,
)
from .distributions.gaussian import Deferred
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .inputs.noise import common_noise, new_noise
from .numerics.linalg import LOG_2PI, blocks


def formula(
    y: np.ndarray,
    noise_sd: np.ndarray,
    prior_mean: float,
    prior_sd: float,
    tau: float | None = None,
    tau_scale: float | None = None,
) -> tuple:
    """The mean of tau, the mean and variance of mu, and those of each theta."""
    if tau_scale is None:
        taus, log_prior = np.array([tau]), np.zeros(1)
    else:  # a grid that is even in log tau, whence the half-Cauchy's extra factor of tau
        taus = tau_scale * np.geomspace(1e-12, 1e6, 4000)
        log_prior = np.log(taus / (tau_scale**2 + taus**2))

    v = noise_sd[:, None] ** 2 + taus**2  # a row for each group, a column for each tau
    V = 1 / (1 / prior_sd**2 + np.sum(1 / v, axis=0))
    m = V * (prior_mean / prior_sd**2 + y @ (1 / v))
    B = noise_sd[:, None] ** 2 / v
    t = B * m + (1 - B) * y[:, None]

    misfit = np.sum((y[:, None] - m) ** 2 / v + np.log(v), axis=0)
    p = softmax(log_prior - (misfit + (m - prior_mean) ** 2 / prior_sd**2 - np.log(V)) / 2)
    mu_var = (V + (m - m @ p) ** 2) @ p
    theta_var = (B * taus**2 + B**2 * V + (t - (t @ p)[:, None]) ** 2) @ p
    return taus @ p, m @ p, mu_var, t @ p, theta_var


MAX_GROUPS = 2_000


@observes("y")
def posterior(
    *,
    y: ArrayLike,
    noise_sd: ArrayLike,
    prior_sd: float,
    prior_mean: float = 0.0,
    tau: float | None = None,
    tau_scale: float | None = None,
) -> HierarchicalPosterior:
    """The laws of `mu` and `theta`; and of `tau`, if its prior's scale is given in its place."""
    values, labels = check.vector("y", y).copy(), check.row_labels(y)
    if labels and len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise ValueError(f"y repeats the label {repeated!r}; give one estimate for each group")
    groups = Groups(
        values,
        check.positive("noise_sd", check.vector("noise_sd", noise_sd, len(values), labels)) ** 2,
        check.scalar("prior_mean", prior_mean),
        check.positive_scalar("prior_sd", prior_sd) ** 2,
        labels,
    )
    if tau is not None and tau_scale is None:
        return known_tau(groups, check.positive_scalar("tau", tau, or_zero=True))
    if tau_scale is not None and tau is None:
        return unknown_tau(groups, check.positive_scalar("tau_scale", tau_scale))
    raise ValueError("give exactly one of tau and tau_scale")


@dataclass(frozen=True, eq=False)
class Groups:
    """The steps of `formula`. tau and mu may be arrays; groups run along a new last axis."""

    y: Array
    noise_var: Array
    prior_mean: float
    prior_var: float
    labels: Labels

    def pool(self, tau: ArrayLike) -> tuple[Array, Array, Array]:
        """m, √V and log p(y | tau)."""
        w = 1 / (self.noise_var + np.square(tau)[..., None])
        # Differences from the most precise value keep the digits of a large offset.
        values = np.append(self.y, self.prior_mean)
        origin = values[np.append(self.noise_var, self.prior_var).argmin()]
        y, prior_mean = self.y - origin, self.prior_mean - origin
        V = 1 / (1 / self.prior_var + w.sum(axis=-1))
        m = V * (prior_mean / self.prior_var + w @ y)
        data = np.vecdot((y - m[..., None]) ** 2, w) - np.log(w).sum(axis=-1) + len(y) * LOG_2PI
        prior = (m - prior_mean) ** 2 / self.prior_var + np.log(self.prior_var) - np.log(V)
        return origin + m, np.sqrt(V), -0.5 * (data + prior)

    def shrink(self, mu: ArrayLike, tau: ArrayLike) -> tuple[Array, Array, Array]:
        """The mean and sd of theta, and B."""
        tau_var = np.square(tau)[..., None]
        B, rest = self.noise_var / (self.noise_var + tau_var), tau_var / (self.noise_var + tau_var)
        return B * np.asarray(mu)[..., None] + rest * self.y, np.sqrt(B * tau_var), B


def known_tau(groups: Groups, tau: float) -> HierarchicalPosterior:
    m, sd, log_evidence = groups.pool(tau)
    mean, own, B = groups.shrink(m, tau)
    laws: dict[str, Any] = {"mu": Normal(m, sd)}
    conditionals = {}
    if len(mean):
        laws["theta"] = Deferred(
            mean,
            own**2 + (B * sd) ** 2,
            cov=lambda: np.outer(B * sd, B * sd),
            root=lambda: Gaussian(mean, factor=np.column_stack([B * sd, np.diag(own)])).root,
            labels=groups.labels,
        )
    if len(mean) and tau > 0:
        conditionals["theta"] = Conditional(
            lambda mu: Normal(*groups.shrink(mu, tau)[:2]),
            lambda x, mu: _standardise(x, groups.shrink(mu, tau)),
            Normal(np.zeros(len(mean)), 1),
            lambda u, mu: _restore(u, groups.shrink(mu, tau)),
        )
    return HierarchicalPosterior(laws, float(log_evidence), conditionals, groups, tau)


def unknown_tau(groups: Groups, scale: float) -> HierarchicalPosterior:
    n = len(groups.y)
    if n > MAX_GROUPS:
        raise ValueError(f"y has {n:,} groups, and an unknown tau is limited to {MAX_GROUPS:,}")

    def log_joint(tau: Array) -> Array:
        total = np.log(2 / np.pi) + np.log(scale) - 2 * np.log(np.hypot(scale, tau))
        for rows in blocks(len(tau), n):
            total[rows] += groups.pool(tau[rows])[2]
        return total

    # The density is flat below every scale in the problem, and falls as tau^−(n+2) above them.
    noise, gaps = np.sqrt(groups.noise_var), np.abs(groups.y - groups.prior_mean)
    low, high = min([scale, *noise]), max([scale, groups.prior_var**0.5, *noise, *gaps])
    # Given theta, log tau has an sd near 1 / √(2n), and the grid must resolve that.
    step = min(0.15, 0.6 / np.sqrt(2 * n + 1))
    tau = Quadrature(log_joint, (np.log(low) - 65, np.log(high) + 65), step, moments=min(n, 2))

    weights, nodes = _components(tau)
    m, sd, _ = groups.pool(nodes)
    laws: dict[str, Any] = {"tau": tau, "mu": NormalMixture(weights, m, sd)}
    conditionals = {
        "mu": Conditional(
            lambda tau: Normal(*groups.pool(tau)[:2]),
            lambda x, tau: _standardise(x, groups.pool(tau)),
            Normal(0, 1),
            lambda u, tau: _restore(u, groups.pool(tau)),
        )
    }
    if n:
        mean, own, B = groups.shrink(m, nodes)
        laws["theta"] = GaussianMixture(weights, mean, B * sd[:, None], own, groups.labels)
        conditionals["theta"] = Conditional(
            lambda mu, tau: Normal(*groups.shrink(mu, tau)[:2]),
            lambda x, mu, tau: _standardise(x, groups.shrink(mu, tau)),
            Normal(np.zeros(n), 1),
            lambda u, mu, tau: _restore(u, groups.shrink(mu, tau)),
        )
    return HierarchicalPosterior(laws, tau.log_mass, conditionals, groups, tau, scale)


def _components(tau: Quadrature) -> tuple[Array, Array]:
    """Weights and values of tau, less the smallest values, whose mass is below rounding."""
    kept = (np.cumsum(tau.weights) > 1e-16) & (tau.weights > 0)
    return tau.weights[kept], tau.nodes[kept]


def _standardise(x: Array, moments: tuple[Array, ...]) -> Array:
    return (x - moments[0]) / moments[1]


def _restore(u: Array, moments: tuple[Array, ...]) -> Array:
    return moments[0] + u * moments[1]


class HierarchicalPosterior(Posterior):
    def __init__(
        self,
        laws: dict[str, Any],
        log_evidence: float,
        conditionals: dict[str, Conditional],
        groups: Groups,
        tau: float | Quadrature,
        tau_scale: float | None = None,
    ) -> None:
        self._groups, self._tau, self._tau_scale = groups, tau, tau_scale
        super().__init__(laws, log_evidence, conditionals)

    def __reduce__(self) -> tuple[Any, ...]:
        """The laws hold closures, which do not pickle, so loading computes them again."""
        state = {"observed": self.observed}
        if self._tau_scale is None:
            return known_tau, (self._groups, self._tau), state
        return unknown_tau, (self._groups, self._tau_scale), state

    @property
    def joint(self) -> JointLaw | None:
        """At tau = 0 every theta is mu itself, and so has no conditional density."""
        if "theta" not in self or "theta" in self.conditionals:
            return None
        mu = Gaussian([self["mu"].mean], factor=[[self["mu"].sd]])
        return JointLaw(("mu", "theta"), mu.joined(mu.affine(np.ones((self["theta"].size, 1)))))

    def predict(self, noise_sd: float | None = None) -> Prediction[Normal | NormalMixture]:
        """A new group: its theta is N(m, V + tau²), and its y adds noise_sd² to that."""

        def law(extra_sd: float) -> Normal | NormalMixture:
            tau = self._tau
            if not isinstance(tau, Quadrature):
                return Normal(self["mu"].mean, np.hypot(self["mu"].sd, np.hypot(tau, extra_sd)))
            mu, nodes = self["mu"], _components(tau)[1]
            new = NormalMixture(mu.weights, mu.means, np.hypot(mu.sds, np.hypot(nodes, extra_sd)))
            # The grid is finite, so it cannot show that a moment is not.
            new.var = new.var if np.isfinite(tau.var) else tau.var
            new.mean = new.mean if np.isfinite(tau.mean) else np.nan * new.mean
            return new

        def noisy() -> Normal | NormalMixture:
            sd = new_noise(noise_sd, common_noise(np.sqrt(self._groups.noise_var)))
            return law(check.positive_scalar("noise_sd", sd, or_zero=True))

        return Prediction(law(0.0), noisy)
