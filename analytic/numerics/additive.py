"""Sums of Matérn kernels of one column, perhaps times cycles and lines, in linear time.

Such a process is f(x) = Σ hᵢ(x) gᵢ(x), for known features h and independent Matérn processes g.
A constant or a line is a feature whose g never moves. So is each harmonic of a periodic kernel,
since exp(c cos θ) = Σ Iⱼ(c) cos jθ, a series that is summed to double precision.

The states of all the g, as `matern` defines them, go through one Kalman filter. It subtracts
covariances, as a dense solve does, so it takes only readings that have some noise.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ive

from ..inputs.arrays import Array
from ..kernels import Constant, Kernel, Linear, Periodic, Product, Sum, phase
from .gp_data import ROUNDING, TOO_ROUGH
from .linalg import EPS, LOG_2PI
from .matern import STATES, Markov, Series, stationary

#: The least noise variance, as a share of the prior's.
LEAST_NOISE = 1e-7
#: A dense solve is quicker up to the first number of rows, plus the second for each state.
FEW_ROWS, ROWS_A_STATE = 60, 4
#: The most rows × states.
MAX_VALUES = 2.5e8


class Term(NamedTuple):
    """Independent `copies` of `process`, each times a column of `features(x)`."""

    process: Markov
    copies: int = 1
    features: Callable[[Array], Array] | None = None

    def at(self, x: Array) -> Array:
        return self.features(x) if self.features else np.ones((1, 1))


def _terms(kernel: Any) -> list[Term] | None:
    kind = type(kernel)
    if kind in (Sum, Product):
        if (left := _terms(kernel.left)) is None or (right := _terms(kernel.right)) is None:
            return None
        if kind is Sum:
            return left + right
        if any(a.process.rate for a in left) and any(b.process.rate for b in right):
            return None
        return [_times(a, b) for a in left for b in right]
    if kind not in (*STATES, Constant, Linear, Periodic):
        return None
    each = {name: np.ravel(value)[0] for name, value in vars(kernel).items()}
    still = Markov((0,), 0.0, kernel.sd**2)
    if kind in STATES:
        return [Term(Markov.of(kind, each["length_scale"], kernel.sd**2))]
    if kind is Linear:
        return [Term(still, 1, partial(_line, each["centre"], each["length_scale"]))]
    if kind is Constant:
        return [Term(still)]
    if each["length_scale"] < 0.01:
        return None
    shares = ive(np.arange(20 + int(10 / each["length_scale"])), each["length_scale"] ** -2.0)
    shares = shares[shares > EPS / 8]
    return [Term(still, 2 * len(shares) - 1, partial(_harmonics, shares, each["period"]))]


def _times(a: Term, b: Term) -> Term:
    moving, variance = (a if a.process.rate else b).process, a.process.variance * b.process.variance
    features = partial(_pairs, a, b) if a.features and b.features else a.features or b.features
    return Term(Markov(moving.states, moving.rate, variance), a.copies * b.copies, features)


def _pairs(a: Term, b: Term, x: Array) -> Array:
    return (a.at(x)[:, :, None] * b.at(x)[:, None]).reshape(len(x), -1)


def _line(centre: float, scale: float, x: Array) -> Array:
    return ((x - centre) / scale)[:, None]


def _harmonics(shares: Array, period: float, x: Array) -> Array:
    """A constant, then the cosine and the sine of each order."""
    turn = np.exp(1j * phase(x, period))
    waves = np.cumprod(np.broadcast_to(turn[:, None], (len(x), len(shares) - 1)), axis=1)
    sizes = np.sqrt(2 * shares[1:]).repeat(2)
    return np.column_stack([np.full(len(x), shares[0] ** 0.5), waves.view(float) * sizes])


def as_additive(kernel: Kernel, X: Array, noise_var: Array) -> Additive | None:
    """None unless the filter is right for these readings, and quicker than a dense solve."""
    if X.shape[1] > 1 or len(X) <= FEW_ROWS or (terms := _terms(kernel)) is None:
        return None
    states = sum(term.copies * len(term.process.states) for term in terms)
    # A sum of products of lines has its largest variance at an end.
    largest = kernel.diag([X.min(), X.max()]).max()
    if len(X) <= FEW_ROWS + ROWS_A_STATE * states or len(X) * states > MAX_VALUES:
        return None
    return Additive(kernel, terms) if noise_var.min() > LEAST_NOISE * largest > 0 else None


class Additive:
    """It answers as `Markov` does. The states that features multiply come first."""

    def __init__(self, kernel: Kernel, terms: list[Term]) -> None:
        self._kernel, self._terms = kernel, terms
        owner = [j for j, term in enumerate(terms) for _ in range(term.copies)]
        shears, shocks, S = [], [], np.zeros((len(terms), 3, 3))
        for first, j in enumerate(tuple(owner)):
            k = len(terms[j].process.states)
            S[j, :k, :k] = terms[j].process.variance * stationary(k)
            chain = [first, *range(len(owner), len(owner) + k - 1)]
            owner += [j] * (k - 1)
            pairs = [(a, b) for a in range(k) for b in range(k)]
            shears += [(chain[a], chain[b], 3 * j + b - a) for a, b in pairs if b > a]
            shocks += [(chain[a], chain[b], 9 * j + 3 * a + b) for a, b in pairs]
        self._S, self._shocks = S, np.array(shocks, np.uint64)
        self._orders = np.array([len(term.process.states) for term in terms])
        self._rates = np.array([term.process.rate for term in terms], float)
        self._layout = np.array(owner, np.uint64), np.array(shears, np.uint64).reshape(-1, 3)
        self._latest: tuple[Array, _Gains] | None = None

    def _gains(self, series: Series, keep: bool = True) -> _Gains:
        """Means and variances at the same inputs share one run of the filter."""
        from .additive_passes import forward

        if self._latest and self._latest[0] is series.x:
            return self._latest[1]
        n, states = len(series.x), len(self._layout[0])
        H, at = np.empty((n, sum(term.copies for term in self._terms))), 0
        for term in self._terms:
            H[:, at : (at := at + term.copies)] = term.at(series.x)
        rows = n if keep else 1
        gains = np.empty((rows, states)), np.empty((rows, 3 * len(self._terms))), np.empty(rows)
        model = self._orders, self._rates, self._S, self._shocks
        width = (0,) * (states if states <= 6 else 0) + (0,)
        total = forward(width, *series, *model, *self._layout, H, *gains)
        if not np.isfinite(total):
            raise ValueError(TOO_ROUGH)
        count = np.count_nonzero(series.noise_var < np.inf)
        found = _Gains(-0.5 * (total + count * LOG_2PI), (width, *self._layout, H, *gains))
        self._latest = (series.x, found) if keep else None
        return found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    def log_evidence(self, series: Series) -> float:
        return self._gains(series, keep=False).log_evidence

    def means(self, series: Series) -> tuple[float, Array]:
        """The log evidence, and the mean of f at each x."""
        gains = self._gains(series)
        return gains.log_evidence, gains.means(series.y)

    def variances(self, series: Series) -> Array:
        from .additive_passes import variances

        found, before = variances(*self._gains(series).tables)
        # Just ahead of a reading, with none for a long way back, the smoother loses digits.
        doubt = EPS * before**2 / series.noise_var.min()
        for t in np.flatnonzero(doubt > np.maximum(1e-9 * found, ROUNDING * before)):
            found[t] = self._covariances(series, t)[t]
        return found.clip(0)

    def cov(self, series: Series, steps: Any) -> Array:
        cov = np.reshape([self._covariances(series, t)[steps] for t in steps], (len(steps),) * 2)
        return (cov + cov.T) / 2

    def _covariances(self, series: Series, step: Any) -> Array:
        """Of f there with f at each x: the prior's, less what the readings would make of those."""
        prior = self._kernel(series.x[[step]], series.x)[0]
        return prior - self._gains(series).means(prior)

    def rounding(self, series: Series) -> Array:
        return ROUNDING * self._kernel.diag(series.x)


class _Gains(NamedTuple):
    log_evidence: float
    tables: tuple

    def means(self, y: Array) -> Array:
        from .additive_passes import means

        return means(*self.tables, y)
