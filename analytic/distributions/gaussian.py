"""The multivariate Gaussian, held as a mean and a triangular factor."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, chdtri

from ..inputs import arrays as check
from ..inputs.arrays import Array, Labels
from ..numerics.linalg import LOG_2PI, Root, blocks, centred, less, reduce_rows, row_norms
from . import gaussian_update
from .base import Distribution
from .elementwise import Normal
from .gaussian_update import Readings

#: An sd below this share of the terms that were summed for it may be all rounding.
CANCELLED = 1e-11


class Axes(NamedTuple):
    """Principal axes, longest first; `directions[k]` is a unit vector."""

    sds: Array
    directions: Array


class Gaussian(Distribution):
    """N(mean, cov), from `cov`, from `precision` = cov⁻¹, or from a `factor` F with cov = F Fᵀ.

    A singular covariance is fine: densities and distances are then those on its support.
    """

    is_gaussian = True
    #: For each entry, the variance that the arithmetic behind `cov` cannot tell from zero.
    rounding: Array | float = 0.0
    #: Whether `cov` was given, and has a Cholesky factor in any order of its entries.
    _plain = False

    def __init__(
        self,
        mean: ArrayLike,
        cov: ArrayLike | None = None,
        *,
        precision: ArrayLike | None = None,
        factor: ArrayLike | None = None,
        labels: Iterable[Any] | None = None,
    ) -> None:
        given = [matrix for matrix in (cov, precision, factor) if matrix is not None]
        if len(given) != 1:
            raise ValueError("give exactly one of cov, precision and factor")
        size = len(np.atleast_1d(np.asarray(mean if np.ndim(mean) else given[0])))
        if labels is None:
            labels = check.row_labels(mean) or check.row_labels(given[0])
        named = None if labels is None else tuple(labels)
        if named is not None and len(named) != size:
            raise ValueError(f"labels must have length {size}, but has length {len(named)}")
        self._place(check.vector("mean", mean, size, named).copy(), named)
        if cov is not None:
            self.cov = check.symmetric("cov", cov, size, named)
            self.root = Root.of_cov(self.cov, "cov")
            self.var = self.cov.diagonal()
            self._plain = self.root.is_sturdy
        elif precision is not None:
            root = Root.of_cov(check.symmetric("precision", precision, size, named), "precision")
            if root.rank < size:
                raise ValueError("precision is singular, so some variance would be infinite")
            self.root = Root.of_precision_factor(root.lower.T, root.order)
        else:
            F = check.numbers("factor", given[0])
            if F.ndim != 2 or len(F) != size:
                raise ValueError(f"factor must have {size} rows, but has shape {F.shape}")
            self.root = Root.of_factor(F)

    def _place(self, mean: Array, labels: Labels) -> None:
        self._mean, self.labels, self.event_shape = mean, labels, mean.shape

    @staticmethod
    def of_root(mean: Array, root: Root, labels: Labels = None) -> Gaussian:
        law = Gaussian.__new__(Gaussian)
        law._place(mean, labels)
        law.root = root
        return law

    @classmethod
    def fit(cls, X: ArrayLike) -> Gaussian:
        """Maximum likelihood: mean x̄, and covariance Σᵢ (xᵢ − x̄)(xᵢ − x̄)ᵀ / N."""
        rows = check.matrix("X", X)
        n = len(rows)
        if n == 0:
            raise ValueError("X has no rows")
        mean, _, gaps = centred(rows, 0.0)
        factor = reduce_rows(gaps[:, :-1], gaps[:, -1], np.full(n, n**-0.5)).T
        root = Root.of_factor(factor, row_norms(factor) + np.abs(rows[0]) / max(factor.shape))
        return cls.of_root(mean, root, check.column_labels(X))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean} | ({"cov": self.cov} if self.size <= 6 else {"sd": self.sd})

    @property
    def mean(self) -> Array:
        return self._mean

    @cached_property
    def root(self) -> Root:
        raise NotImplementedError

    @property
    def factor(self) -> Array:
        """F with cov = F Fᵀ and `rank` columns."""
        return self.root.factor

    @cached_property
    def cov(self) -> Array:
        check.require_dense("the covariance", self.size)
        return self.factor @ self.factor.T

    @cached_property
    def var(self) -> Array:
        return row_norms(self.factor) ** 2

    @property
    def corr(self) -> Array:
        """NaN for an entry of zero variance."""
        sd = np.where(self.sd > 0, self.sd, np.nan)
        return (self.cov / sd / sd[:, None]).clip(-1, 1)

    @property
    def rank(self) -> int:
        return self.root.rank

    @property
    def n_scores(self) -> int:
        return self.rank

    @property
    def marginals(self) -> Normal:
        return Normal(self.mean, self.sd)

    def to_scores(self, x: Array) -> Array:
        deviations = x.reshape(-1, self.size) - self.mean
        z = self.root.whiten(deviations)
        if self.rank < self.size:
            z[~self.root.spans(deviations, z, self.mean)] = np.inf
        return z.reshape(*x.shape[:-1], self.rank)

    def from_scores(self, z: Array) -> Array:
        x = z @ self.factor.T
        return less(x, -self.mean, x)

    def squared_distance(self, x: ArrayLike) -> Array:
        """(x − mean)ᵀ cov⁻¹ (x − mean); infinite off the support of a singular law."""
        if self.labels and (check.column_labels(x) or (np.ndim(x) == 1 and check.row_labels(x))):
            read = check.matrix if np.ndim(x) == 2 else check.vector
            x = read("x", x, self.size, self.labels)
        points = self._events(x)
        squares = self.root.squared_lengths(points.reshape(-1, self.size), self.mean)
        return squares.reshape(points.shape[:-1])[()]

    def logpdf(self, x: ArrayLike) -> Array:
        """−½ (distance² + log |2π cov|)."""
        return self.logpdf_at(self.squared_distance(x))

    def logpdf_at(self, squared_distance: Array) -> Array:
        return -0.5 * (squared_distance + (self.rank * LOG_2PI + self.root.log_det))

    def mahalanobis(self, x: ArrayLike) -> Array:
        return np.sqrt(self.squared_distance(x))

    def p_value(self, x: ArrayLike) -> Array:
        """The chance of a draw at least this far out: distance² follows χ²(rank)."""
        squares = self.squared_distance(x)
        return chdtrc(self.rank, squares) if self.rank else np.isfinite(squares) * 1.0

    def alarm_threshold(self, false_alarm_rate: float) -> float:
        """The Mahalanobis distance that this share of draws exceeds."""
        rate = check.probability("false_alarm_rate", false_alarm_rate)
        return float(np.sqrt(chdtri(self.rank, rate))) if self.rank else 0.0

    def principal_axes(self) -> Axes:
        if self._plain and self.size > 50:
            variances, vectors = np.linalg.eigh(self.cov)
            if variances[0] > 1e-4 * variances[-1]:  # or else only the factor has their digits
                return Axes(np.sqrt(variances[::-1]), vectors.T[::-1])
        directions, sds, _ = np.linalg.svd(self.factor)
        return Axes(np.pad(sds, (0, self.size - len(sds))), directions.T)

    def ellipse(self, prob: float = 0.95, points: int = 200) -> Array:
        """Points on the contour that holds `prob` of a two-dimensional law."""
        if self.size != 2:
            raise ValueError("an ellipse needs two dimensions; take marginal([i, j]) first")
        angle = np.linspace(0, 2 * np.pi, points)
        circle = np.column_stack([np.cos(angle), np.sin(angle)])[:, : self.rank]
        return self.from_scores(self.alarm_threshold(1 - check.probability("prob", prob)) * circle)

    def entropy(self) -> float:
        """½ log |2πe cov|, in nats."""
        return 0.5 * (self.rank * (1 + LOG_2PI) + self.root.log_det)

    def kl_divergence(self, other: Gaussian) -> float:
        """KL(self ‖ other) = ½ (tr(Σₒ⁻¹ Σ) + distanceₒ²(mean) − rank + log |Σₒ| − log |Σ|)."""
        if other.size != self.size:
            raise ValueError(f"other must have {self.size} dimensions, but has {other.size}")
        if self.labels and other.labels:
            other = other.marginal(self.labels)
        z = other.root.whiten(self.factor.T)
        if other.rank != self.rank or not other.root.spans(self.factor.T, z, 0 * self.mean).all():
            return np.inf
        spread = np.sum(z**2) - self.rank + other.root.log_det - self.root.log_det
        return max(0.5 * float(spread + other.squared_distance(self.mean)), 0.0)

    def marginal(self, indices: Iterable[Any] | int | str) -> Gaussian:
        """The law of some entries, chosen by position or label."""
        keys = [indices] if isinstance(indices, int | np.integer | str) else indices
        return self.entries(check.positions("indices", keys, self.size, self.labels))

    def entries(self, index: Any) -> Gaussian:
        """The marginal that a NumPy index selects."""
        keep = np.arange(self.size)[index]
        labels = tuple(self.labels[i] for i in keep) if self.labels else None
        root = Root.of_factor(self.factor[keep], self.root.scale[keep])
        return Gaussian.of_root(self.mean[keep], root, labels)

    def affine(self, B: ArrayLike, b: ArrayLike = 0.0, *, labels: Labels = None) -> Gaussian:
        """The law of B x + b: N(B mean + b, B cov Bᵀ). A 1-D `B` is one row."""
        rows = B if np.ndim(B) == 2 else np.atleast_2d(B)
        if np.ndim(B) == 0:
            rows = check.scalar("B", B) * np.eye(self.size)
        A = check.matrix("B", rows, self.size, self.labels)
        mean = A @ self.mean + check.vector("b", b, len(A))
        return Image(mean, A.copy("K"), *self._sources, labels or check.row_labels(rows))

    @property
    def _sources(self) -> tuple[Array, Array]:
        """Each entry's loadings on independent normals, and the size of the numbers behind it."""
        return self.factor, self.sd

    def joined(self, *images: Gaussian) -> Gaussian:
        """The joint law of x and of `images`, which came from it by one or more `affine` maps."""
        root, sources = self.root, [image._sources for image in images]
        lower = np.vstack([root.lower, *(loadings for loadings, _ in sources)])
        order = np.concatenate([root.order, np.arange(self.size, len(lower))])
        scale = np.concatenate([root.scale, *(scale for _, scale in sources)])
        laws = [self, *images]
        joint = Gaussian.of_root(
            np.concatenate([law.mean for law in laws]), Root(lower, order, scale)
        )
        joint.rounding = rounding_of_all(laws)
        return joint

    def add_noise(self, noise_sd: ArrayLike) -> Gaussian:
        """The law of x + ε, for independent ε ~ N(0, noise_sd²)."""
        noise_var = check.sds("noise_sd", noise_sd, self.size) ** 2
        return Deferred(
            self.mean,
            lambda: self.var + noise_var,
            cov=lambda: self.cov + np.diag(noise_var),
            labels=self.labels,
            rounding=lambda: self.rounding,
        )

    def observe(self, H: Array, y: Array, noise_sd: Array, name: str = "y") -> Update:
        """Bayes' rule for y ~ N(H x, noise_sd²), on checked arrays. A zero sd is exact."""
        mean, root, log_evidence = gaussian_update.observe(
            self.mean, self.root, H, y, noise_sd, name
        )
        return Update(Gaussian.of_root(mean, root, self.labels), log_evidence)

    def condition(self, given: Mapping[Any, float], noise_sd: Any = 0.0) -> Gaussian:
        """The law of the entries that are not in `given`."""
        readings = Readings.of(given, noise_sd, self.size, self.labels)
        if len(readings.y) == self.size:
            raise ValueError("given covers every entry, so none is left to describe")
        return self.hidden_given(readings).posterior

    def hidden_given(self, readings: Readings) -> Update:
        """The entries that were not read, and the log evidence."""
        seen, hidden = readings.H.argmax(axis=1), np.flatnonzero(~readings.H.any(axis=0))
        if not (self._plain and len(seen)) or readings.noise_sd.any():
            joint, log_evidence = self.observe(*readings, "given")
            return Update(joint.entries(hidden), log_evidence)
        mean, root, log_evidence = gaussian_update.split(
            self.mean, self.cov, seen, hidden, readings.y
        )
        labels = tuple(self.labels[i] for i in hidden) if self.labels else None
        return Update(Gaussian.of_root(mean, root, labels), log_evidence)


class Update(NamedTuple):
    posterior: Gaussian
    log_evidence: float


class Deferred(Gaussian):
    """A Gaussian whose dense matrices wait until asked for: a million sds need none of them."""

    def __init__(
        self,
        mean: Array,
        var: Array | Callable[[], Array],
        *,
        cov: Callable[[], Array],
        root: Callable[[], Root] | None = None,
        labels: Labels = None,
        rounding: Array | float | Callable[[], Array | float] = 0.0,
    ) -> None:
        self._place(mean, labels)
        self._var, self._rounding, self._cov, self._root = var, rounding, cov, root

    @property
    def name(self) -> str:
        return "Gaussian"

    @cached_property
    def var(self) -> Array:
        return self._var() if callable(self._var) else self._var

    @cached_property
    def rounding(self) -> Array | float:  # type: ignore[override]
        return self._rounding() if callable(self._rounding) else self._rounding

    @cached_property
    def cov(self) -> Array:
        check.require_dense("the covariance", self.size)
        cov = self._cov()
        np.fill_diagonal(cov, self.var)
        return cov

    @cached_property
    def root(self) -> Root:
        if self._root:
            return self._root()
        return Root.of_cov(self.cov, scale=np.sqrt(self.var + 1e13 * self.rounding))

    def __reduce__(self) -> tuple[Any, ...]:
        """Closures do not pickle, so the saved law is a plain one."""
        state = {"rounding": self.rounding, "var": self.var}
        return Gaussian.of_root, (self.mean, self.root, self.labels), state


class Image(Deferred):
    """mean + B · loadings · z, for the scores z of the Gaussian that B maps."""

    def __init__(self, mean: Array, B: Array, loadings: Array, scale: Array, labels: Labels):
        self._map = B, loadings, scale

        def var() -> Array:
            parts = [row_norms(B[rows] @ loadings) for rows in blocks(len(B), B.shape[1], 2**18)]
            return np.concatenate([np.empty(0), *parts]) ** 2

        super().__init__(
            mean,
            var,
            cov=lambda: self._sources[0] @ self._sources[0].T,
            root=lambda: Root.of_factor(*self._sources),
            labels=labels,
            rounding=lambda: (CANCELLED * (np.abs(B) @ scale)) ** 2,
        )

    @cached_property
    def _sources(self) -> tuple[Array, Array]:
        B, loadings, scale = self._map
        return B @ loadings, np.abs(B) @ scale

    def __reduce__(self) -> tuple[Any, ...]:
        return Image, (self.mean, *self._map, self.labels), {"rounding": self.rounding}


def rounding_of_all(laws: Iterable[Gaussian]) -> Array:
    """`rounding` for these laws' entries, laid end to end."""
    return np.concatenate([np.broadcast_to(law.rounding, law.size) for law in laws])
