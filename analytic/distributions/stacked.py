"""Laws with one row for each class: independent ones, and Student t rows with one covariance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from ..inputs.arrays import Array
from .base import Distribution, Seed
from .elementwise import Elementwise, StudentT
from .multivariate_t import MultivariateT


class Stacked(Distribution):
    """Independent laws of one family and shape, along a new first axis. `law[k]` is the k-th."""

    def __init__(self, laws: Sequence[Distribution]) -> None:
        self.laws = tuple(laws)
        self.event_shape = (len(laws), *laws[0].event_shape)

    def __getitem__(self, k: int) -> Distribution:
        return self.laws[k]

    @property
    def name(self) -> str:
        return f"{len(self.laws)} × {self.laws[0].name}"

    @property
    def parameters(self) -> dict[str, Any]:
        each = [law.parameters for law in self.laws]
        return {key: np.array([one[key] for one in each]) for key in each[0]}

    @property
    def mean(self) -> Array:
        return np.array([law.mean for law in self.laws])

    @property
    def var(self) -> Array:
        return np.array([law.var for law in self.laws])

    @property
    def cov(self) -> Array:
        return block_diag(*(law.cov for law in self.laws))

    @property
    def n_scores(self) -> int:
        return sum(law.n_scores for law in self.laws)

    @property
    def marginals(self) -> Elementwise | None:
        rows = [law for law in self.laws if isinstance(law, MultivariateT)]
        if not rows:
            return None
        df, loc = [[row.df] for row in rows], np.array([row.loc for row in rows])
        return StudentT(df, loc=loc, scale=np.array([row.core.sd for row in rows]))

    def _entry(self, index: tuple[Any, ...]) -> Elementwise:
        return self.laws[index[0]]._entry(index[1:])

    def _paired(self, x: Array) -> Any:
        return zip(self.laws, np.moveaxis(x, -len(self.event_shape), 0), strict=True)

    def logpdf(self, x: ArrayLike) -> Array:
        return np.sum([law.logpdf(row) for law, row in self._paired(self._events(x))], axis=0)

    def to_scores(self, x: Array) -> Array:
        return np.concatenate([law.to_scores(row) for law, row in self._paired(x)], axis=-1)

    def from_scores(self, z: Array) -> Array:
        parts = zip(self.laws, np.split(z, len(self.laws), axis=-1), strict=True)
        return np.stack([law.from_scores(part) for law, part in parts], -len(self.event_shape))

    def sample(self, size: int | tuple[int, ...] = (), seed: Seed = None) -> Array:
        rng = np.random.default_rng(seed)
        return np.stack([law.sample(size, rng) for law in self.laws], -len(self.event_shape))


class MatrixT(Stacked):
    """Student t rows that share one inverse Wishart covariance: uncorrelated, not independent.

    `laws` are the rows' marginals, with one df and proportional scales. Whitened, and given the
    rows u before it, row k is Student t with df + k degrees of freedom and scale
    (df · I + Σ u uᵀ) / (df + k).
    """

    laws: tuple[MultivariateT, ...]
    sample = Distribution.sample  # the rows are not independent

    @property
    def name(self) -> str:
        return "MatrixT"

    def _step(self, before: Array) -> tuple[MultivariateT, Array]:
        """The next whitened row is `lower` times a draw of the spherical law."""
        df, (k, d) = self.laws[0].df, before.shape[-2:]
        # By QR, since beside a far row the identity would be lost in the sum of squares.
        prior = np.broadcast_to(np.sqrt(df) * np.eye(d), (*before.shape[:-2], d, d))
        lower = np.linalg.qr(np.concatenate([before, prior], axis=-2), mode="r").mT
        lower = lower * np.sign(np.linalg.diagonal(lower))[..., None, :] / np.sqrt(df + k)
        return MultivariateT(df + k, loc=np.zeros(d), scale=1.0), lower

    def _conditional_rows(self, x: Array) -> Any:
        u = np.stack([law.core.to_scores(row) for law, row in self._paired(x)], axis=-2)
        for k in range(len(self.laws)):
            law, lower = self._step(u[..., :k, :])
            yield law, lower, np.linalg.solve(lower, u[..., k, :, None])[..., 0]

    def logpdf(self, x: ArrayLike) -> Array:
        terms = [
            law.logpdf(v) - np.log(np.linalg.diagonal(lower)).sum(axis=-1)
            for law, lower, v in self._conditional_rows(self._events(x))
        ]
        return np.sum(terms, axis=0) - sum(law.core.root.log_det for law in self.laws) / 2

    def to_scores(self, x: Array) -> Array:
        return np.concatenate(
            [law.to_scores(v) for law, _, v in self._conditional_rows(x)], axis=-1
        )

    def from_scores(self, z: Array) -> Array:
        u = z.reshape(z.shape[:-1] + self.event_shape).copy()
        for k in range(len(self.laws)):
            law, lower = self._step(u[..., :k, :])
            u[..., k, :] = np.einsum("...ij,...j->...i", lower, law.from_scores(u[..., k, :]))
        return np.stack([law.core.from_scores(row) for law, row in self._paired(u)], axis=-2)
