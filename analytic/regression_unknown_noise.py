"""Linear regression with unknown noise.

    noise_var ~ InverseGamma(a₀, b₀)      weights ~ N(m₀, noise_var · V₀)
    y ~ N(X weights, noise_var)

Averaged over the noise, the weights are Student t. Their mode m is ridge regression, with penalty
1 / v when V₀ = v I. The reference prior 1 / noise_var is the limit V₀⁻¹ = 0, b₀ = 0, a₀ = −p/2 for
p columns, which gives least squares and its intervals. `posterior` uses QR, to keep the digits that
Xᵀ X loses.
"""

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike

from .conjugate import left_out
from .conjugate.conditionals import given_noise_var, rescaled
from .conjugate.normal import variance_prior, variance_update
from .distributions import (
    Gaussian,
    InverseGamma,
    JointLaw,
    MultivariateT,
    Posterior,
    Prediction,
    StudentT,
)
from .distributions.gaussian_update import fit
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs.arrays import Array, Labels
from .inputs.records import switch
from .linear_regression import weight_prior
from .numerics.linalg import EPS, least_squares, reduce_rows, row_norms


def formula(
    X: np.ndarray,
    y: np.ndarray,
    prior_mean: np.ndarray,
    prior_cov: np.ndarray,
    prior_shape: float,
    prior_scale: float,
) -> tuple:
    """m, V, a and b in weights ~ N(m, noise_var · V) and noise_var ~ InverseGamma(a, b)."""
    V = inv(inv(prior_cov) + X.T @ X)
    m = prior_mean + V @ X.T @ (y - X @ prior_mean)
    Q1 = np.sum((y - X @ m) ** 2)
    Q0 = (m - prior_mean) @ inv(prior_cov) @ (m - prior_mean)
    return m, V, prior_shape + len(y) / 2, prior_scale + (Q1 + Q0) / 2


#: The weights' law at noise_var = 1, the law of noise_var, and the log evidence so far.
type State = tuple[Gaussian, InverseGamma, float | None]


@observes("y")
def posterior(
    *,
    X: ArrayLike,
    y: ArrayLike,
    prior_cov: ArrayLike | None = None,
    prior_shape: float | None = None,
    prior_scale: float | None = None,
    prior_mean: ArrayLike = 0.0,
    reference_prior: bool = False,
    X_new: ArrayLike | None = None,
) -> UnknownNoisePosterior:
    """The laws of `weights`, `noise_var` and `f_new` = X_new · weights. No intercept is added."""
    rows, targets = check.observations(X, y)
    prior = prior_mean, prior_cov, prior_shape, prior_scale, reference_prior
    return UnknownNoisePosterior(begin(rows, targets, check.column_labels(X), *prior), X_new)


def begin(
    X: Array,
    y: Array,
    labels: Labels,
    mean: ArrayLike,
    cov: ArrayLike | None,
    shape: float | None,
    scale: float | None,
    reference: bool,
) -> State:
    given = [value is not None for value in (cov, shape, scale)]
    if not switch("reference_prior", reference):
        if not all(given):
            raise ValueError("give prior_cov, prior_shape and prior_scale, or reference_prior=True")
        unit = weight_prior(X.shape[1], labels, mean, None, cov)
        return observe((unit, variance_prior(shape, scale), 0.0), X, y)
    if any(given) or check.numbers("prior_mean", mean).any():
        raise ValueError(
            "reference_prior takes no prior_mean, prior_cov, prior_shape or prior_scale"
        )
    return _from_reference(X, y, labels)


def observe(state: State, X: Array, y: Array) -> State:
    unit, noise_var, so_far = state
    if len(y) == 0:
        return state
    data = reduce_rows(X, y - X @ unit.mean, np.ones(len(y)))
    shift, root, misfit, shrinkage = fit(unit.root, data)
    noise_var, log_evidence = variance_update(noise_var, len(y), misfit)
    total = None if so_far is None else so_far + log_evidence - shrinkage / 2
    return Gaussian.of_root(unit.mean + shift, root, unit.labels), noise_var, total


def _from_reference(X: Array, y: Array, labels: Labels) -> State:
    n, p = X.shape
    if n <= p:
        raise ValueError(f"reference_prior needs more rows than weights, but has {n} for {p}")
    data = reduce_rows(X, y, np.ones(n))
    A, lengths = data[:, :-1], row_norms(data[:, :-1].T)
    if not lengths.all() or np.linalg.svdvals(A / lengths)[-1] < 1e-12:
        raise ValueError("the columns of X are collinear, so reference_prior gives no posterior")
    mean, root, misfit = least_squares(A, data[:, -1])
    if np.sqrt(misfit) <= 16 * EPS * (lengths @ np.abs(mean)):
        raise ValueError("y is fitted exactly, so reference_prior gives no posterior")
    return Gaussian.of_root(mean, root, labels), InverseGamma((n - p) / 2, scale=misfit / 2), None


class StudentRegression(Posterior):
    """Weights and noise together. `unit` is the law of the weights at noise_var = 1."""

    def __init__(self, state: State, X_new: ArrayLike | None = None) -> None:
        self._state, self._X_new = state, X_new
        self.unit, noise_var, log_evidence = state
        self._sd = float(np.sqrt(noise_var.scale / noise_var.shape))
        self._weights = MultivariateT(
            2 * float(noise_var.shape), core=rescaled(self.unit, self._sd)
        )
        laws = {"weights": self._weights, "noise_var": noise_var}
        conditionals = {"weights": given_noise_var(self.unit)}
        if X_new is not None:
            laws["f_new"] = f_new = self._at(X_new).latent
            conditionals["f_new"] = given_noise_var(rescaled(f_new.core, 1 / self._sd))
        super().__init__(laws, log_evidence, conditionals)

    @property
    def joint(self) -> JointLaw | None:
        if "f_new" not in self:
            return None
        core = self._weights.core.joined(self["f_new"].core)
        return JointLaw(("weights", "f_new"), given_noise_var(rescaled(core, 1 / self._sd)))

    def _at(self, X_new: ArrayLike) -> Prediction[MultivariateT]:
        weights, df = self._weights.core, self._weights.df
        core = weights.affine(
            check.matrix("X_new", X_new, weights.size, weights.labels),
            labels=check.row_labels(X_new),
        )
        return Prediction(
            MultivariateT(df, core=core), lambda: MultivariateT(df, core=core.add_noise(self._sd))
        )


class UnknownNoisePosterior(StudentRegression):
    @observes("y")
    def update(
        self, *, X: ArrayLike, y: ArrayLike, X_new: ArrayLike | None = None
    ) -> UnknownNoisePosterior:
        """Take in another batch: this posterior is its prior, and the log evidences add."""
        state = observe(self._state, *check.observations(X, y, self.unit.size, self.unit.labels))
        return UnknownNoisePosterior(state, self._X_new if X_new is None else X_new)

    def predict(self, X_new: ArrayLike) -> Prediction[MultivariateT]:
        """Student t with scale (b / a) X_new V X_newᵀ; `noisy` adds b / a to its diagonal."""
        return self._at(X_new)

    def leverage(self, X: ArrayLike) -> Array:
        """h = xᵀ V x: the share of each fitted row's own reading in its fit."""
        rows = check.matrix("X", X, self.unit.size, self.unit.labels)
        return left_out.fitted_var(self.unit, rows)

    def leave_one_out(self, *, X: ArrayLike, y: ArrayLike) -> StudentT:
        """The law of each of these fitted readings, given all the others.

        A row with residual e and leverage h has the error e / (1 − h) when it is left out. It
        takes ½ from a, and e² / 2(1 − h) from b.
        """
        rows, targets = check.observations(X, y, self.unit.size, self.unit.labels)
        free, e = left_out.unexplained(self.leverage(rows)), targets - rows @ self.unit.mean
        noise_var = self["noise_var"]
        if (df := 2 * float(noise_var.shape) - 1) <= 0:
            raise ValueError("without one of its rows, X has too few to estimate the noise")
        squares = (2 * noise_var.scale - e**2 / free).clip(EPS * noise_var.scale)
        return StudentT(df, loc=targets - e / free, scale=np.sqrt(squares / df / free))
