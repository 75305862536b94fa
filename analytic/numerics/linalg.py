"""Triangular factors: every solve, determinant and rank decision goes through here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import blas, lapack

from ..inputs.arrays import Array

EPS = float(np.finfo(float).eps)
LOG_2PI = float(np.log(2 * np.pi))


def blocks(rows: int, width: int, values: int = 65_536) -> list[slice]:
    """Runs of rows that fit in the processor's cache."""
    step = max(values // max(width, 1), 16)
    return [slice(start, start + step) for start in range(0, rows, step)]


def solve_lower(lower: Array, b: Array, *, transposed: bool = False) -> Array:
    return linalg.solve_triangular(lower, b, lower=True, trans=int(transposed), check_finite=False)


def less(rows: Array, centre: Array, out: Array | None = None) -> Array:
    """rows − centre. NumPy subtracts equal shapes several times faster than a short row."""
    if rows.ndim != 2 or len(rows) < 500 or not rows.flags.c_contiguous:
        return np.subtract(rows, centre, out=out)
    out, tiled = np.empty(rows.shape) if out is None else out, np.tile(centre, (128, 1))
    whole = len(rows) - len(rows) % len(tiled)
    stacks = (each[:whole].reshape(-1, *tiled.shape) for each in (rows, out))
    np.subtract(next(stacks), tiled, out=next(stacks))
    np.subtract(rows[whole:], centre, out=out[whole:])
    return out


def centred(rows: Array, origin: Any, weights: Array | None = None) -> tuple[Any, Any, Array]:
    """The rows' mean, that mean less `origin`, and the deviations from it.

    All are measured from the first row, which is exact however large the common offset.
    """
    if len(rows) == 0:
        return origin, 0 * origin, rows
    deviations = less(rows, rows[0])
    if weights is None:
        centre = column_sums(deviations) / len(rows)
    else:
        centre = weights @ deviations / weights.sum()
    return rows[0] + centre, (rows[0] - origin) + centre, less(deviations, centre, deviations)


def column_sums(rows: Array) -> Array:
    """NumPy's own sum crawls down a narrow table."""
    return np.einsum("ij->j", rows) if rows.ndim == 2 and rows.flags.c_contiguous else rows.sum(0)


def row_norms(matrix: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))


@dataclass(frozen=True, eq=False)
class Root:
    """cov[order][:, order] = lower @ lower.T, with one column of `lower` for each unit of rank.

    The first `rank` entries in `order` determine the rest. `scale` is the size of the numbers
    that each entry was computed from: rounding is judged against it, so units never matter.
    """

    lower: Array
    order: NDArray[np.intp]
    scale: Array

    @classmethod
    def cholesky(cls, cov: Array, scale: Array) -> Self:
        """Pivoted Cholesky, stopped when what remains is rounding."""
        unit = np.where(scale > 0, scale, 1.0)
        packed, pivots, rank, _ = lapack.dpstrf(
            (cov / unit / unit[:, None]).T, lower=1, tol=len(cov) * EPS, overwrite_a=1
        )
        order = pivots.astype(np.intp) - 1
        return cls(np.tril(packed[:, :rank]) * unit[order, None], order, scale)

    @classmethod
    def of_cov(cls, cov: Array, name: str | None = None, scale: Array | None = None) -> Self:
        """With a `name`, an indefinite matrix is refused; without, it is put down to rounding."""
        variances = cov.diagonal()
        flat = variances <= 0
        if name and np.count_nonzero(flat) and cov[flat].any():
            raise ValueError(
                f"{name} is not positive semi-definite: its diagonal has {variances.min():g}"
            )
        scale = np.sqrt(np.maximum(variances, 0)) if scale is None else scale
        root = cls.cholesky(cov, scale)
        if root.is_sturdy:
            return root
        # Small pivots may be rounding, which only the eigenvalues can tell.
        unit = np.where(scale > 0, scale, 1.0)
        values, vectors = np.linalg.eigh(cov / unit / unit[:, None])
        if name and values[0] < -1e-9 * values[-1]:
            raise ValueError(
                f"{name} is not positive semi-definite: scaled to a unit diagonal, "
                f"it has the eigenvalue {values[0]:.3g}"
            )
        keep = values > max(2 * len(cov) ** 0.5 * EPS * max(values[-1], 1), -2 * values[0])
        if keep.all() and root.rank == len(cov):
            return root
        return cls.of_factor(scale[:, None] * vectors[:, keep] * np.sqrt(values[keep]), scale)

    @classmethod
    def of_factor(cls, factor: Array, scale: Array | None = None) -> Self:
        """From any F with cov = F Fᵀ. F Fᵀ is never formed, as that loses half the digits."""
        scale = row_norms(factor) if scale is None else scale
        unit = np.where(scale > 0, scale, 1.0)
        upper, order = linalg.qr(factor.T / unit, mode="r", pivoting=True, check_finite=False)
        rank = int(np.sum(np.abs(np.diag(upper)) > 4 * max(factor.shape) * EPS))
        lower = upper[:rank].T * np.sign(np.diag(upper)[:rank]) * unit[order, None]
        return cls(lower, order.astype(np.intp), scale)

    @classmethod
    def of_precision_factor(cls, upper: Array, order: NDArray[np.intp]) -> Self:
        """From a triangular R with precision[order][:, order] = Rᵀ R."""
        flipped = (upper * np.sign(np.diag(upper))[:, None])[::-1, ::-1]
        lower = solve_lower(flipped, np.eye(len(upper)))
        return cls(lower, order[::-1], row_norms(lower)[np.argsort(order[::-1])])

    @property
    def rank(self) -> int:
        return self.lower.shape[1]

    @property
    def pivots(self) -> Array:
        return self.lower.diagonal()

    @cached_property
    def is_sturdy(self) -> bool:
        """Of full rank, with no pivot near rounding."""
        full = self.rank == len(self.order)
        return full and bool((self.pivots > 1e-5 * self.scale[self.order]).all())

    @cached_property
    def factor(self) -> Array:
        return self.lower[np.argsort(self.order)]

    @cached_property
    def log_det(self) -> float:
        """Of the covariance; when it is singular, of its non-zero eigenvalues."""
        singular = self.rank < len(self.order)
        pivots = np.diag(np.linalg.qr(self.lower, mode="r")) if singular else self.pivots
        return float(2 * np.log(np.abs(pivots)).sum())

    @cached_property
    def _in_order(self) -> bool:
        return np.array_equal(self.order, np.arange(self.rank))

    def whiten(self, deviations: Array) -> Array:
        """Solve factor @ z = deviation, for each row of `deviations`."""
        if self.rank > 100 and self.lower.flags.f_contiguous and self._in_order:
            return blas.dtrsm(1, self.lower, deviations.T, lower=1).T
        leading = np.asfortranarray(deviations[:, self.order[: self.rank]])
        if leading.size == 0:
            return leading
        square = self.lower[: self.rank]
        if square.flags.f_contiguous:  # BLAS would copy a triangle in the other layout
            return blas.dtrsm(1, square, leading, side=1, lower=1, trans_a=1, overwrite_b=1)
        return blas.dtrsm(1, square.T, leading, side=1, overwrite_b=1)

    def squared_lengths(self, rows: Array, location: Array) -> Array:
        """|z|² for each row's deviation from `location`; infinite off the support."""
        squares, size = np.empty(len(rows)), len(self.order)
        parts = blocks(len(rows), size, values=32_768)
        inverse = self.whitener if len(parts) > 1 else None
        # As in `less`, but with one tile for every part.
        centre = np.tile(location, (parts[0].stop, 1)) if len(parts) > 1 else location[None]
        for part in parts:
            deviations = rows[part] - centre[: len(squares[part])]
            z = self.whiten(deviations) if inverse is None else (inverse @ deviations.T).T
            np.einsum("ij,ij->i", z, z, out=squares[part])
            if self.rank < size:
                squares[part][~self.spans(deviations, z, location)] = np.inf
        return squares

    @cached_property
    def whitener(self) -> Array | None:
        """factor⁻¹, as a product is quicker than a solve. None if it could keep under 12 digits."""
        if self.rank < len(self.order) or self.rank >= 50:
            return None
        inverse = np.ascontiguousarray(self.whiten(np.eye(self.rank)).T)
        return inverse if (np.abs(inverse) @ np.abs(self.factor)).sum(axis=1).max() < 1e4 else None

    def spans(self, deviations: Array, z: Array, location: Array) -> NDArray[np.bool_]:
        """Whether each deviation from `location` is one that a singular covariance allows."""
        free, bound = self.order[: self.rank], self.order[self.rank :]
        rest = self.lower[self.rank :]
        slopes = solve_lower(self.lower[: self.rank], rest.T, transposed=True)
        rounding = (np.abs(location[free]) + np.abs(deviations[:, free])) @ np.abs(slopes)
        slack = 1e-6 * self.scale[bound] + 256 * EPS * (np.abs(location[bound]) + rounding)
        return (np.abs(deviations[:, bound] - z @ rest.T) <= slack).all(axis=1)


def reduce_rows(A: Array, b: Array, weights: Array) -> Array:
    """A short T with Tᵀ T = Mᵀ M, for M = [A b] with weighted rows: blocked QR, one pass."""
    width = A.shape[1] + 1
    if len(A) <= 4 * width:
        return np.column_stack([A, b]) * weights[:, None]
    if weights.max() > 1e4 * weights.min():
        # Householder QR keeps the light rows' digits only if the heavy rows come first.
        heavy = weights > 1e-3 * weights.max()
        return np.vstack([reduce_rows(A[m], b[m], weights[m]) for m in (heavy, ~heavy)])
    if len(A) > 20_000 and (quick := _reduce_by_products(A, b, weights)) is not None:
        return quick
    upper = np.zeros((width, width), order="F")
    for rows in blocks(len(A), width):
        block = np.empty((len(b[rows]), width), order="F")
        block[:, :-1], block[:, -1] = A[rows], b[rows]
        block *= weights[rows, None]
        upper = lapack.dtpqrt(0, min(width, 8), upper, block, overwrite_a=1, overwrite_b=1)[0]
    return upper


def _reduce_by_products(A: Array, b: Array, weights: Array) -> Array | None:
    """The Cholesky factor of Mᵀ M, twice as fast as QR; None if it would keep under 11 digits."""
    width, common = A.shape[1] + 1, weights.min() == weights.max()
    products = np.zeros((width, width))
    for k, rows in enumerate(blocks(len(A), width, values=2**21)):
        block, target = A[rows], b[rows]
        if not common:
            block, target = block * weights[rows, None], target * weights[rows]
        with np.errstate(all="ignore"):
            products[:-1, :-1] += block.T @ block
            products[-1] += np.append(target @ block, target @ target)
        if k == 0 and not _well_conditioned(products):
            return None
    if not _well_conditioned(products):
        return None
    return np.linalg.cholesky(products).T * (weights[0] if common else 1)


def _well_conditioned(products: Array) -> bool:
    """Reads the lower triangle."""
    squares = products.diagonal()
    if not ((squares > 1e-200) & (squares < 1e200)).all():
        return False
    values = np.linalg.eigvalsh(products / np.sqrt(squares) / np.sqrt(squares)[:, None])
    return bool(values[0] > 1e-5 * values[-1])


def least_squares(A: Array, b: Array) -> tuple[Array, Root, float]:
    """Minimise |A x − b|², for A of full column rank.

    Returns x, the root of (AᵀA)⁻¹ and the minimum. Sorted rows and pivoted columns keep this
    accurate when a vague prior is stacked on precise data, or the reverse.
    """
    rows = np.argsort(-np.abs(A).max(axis=1), kind="stable")
    A, b = A[rows], b[rows]
    (packed, tau), upper, order = linalg.qr(A, mode="raw", pivoting=True, check_finite=False)
    rotated = lapack.dormqr("L", "T", packed, tau, b[:, None], 64)[0][:, 0]
    size = A.shape[1]
    x = np.empty(size)
    x[order] = linalg.solve_triangular(upper, rotated[:size], check_finite=False)
    return x, Root.of_precision_factor(upper, order), float(rotated[size:] @ rotated[size:])
