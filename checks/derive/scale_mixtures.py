"""A Gaussian whose covariance is a multiple of its parent, and its Student t marginal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from twinbayes.analytic import distributions as laws
from twinbayes.analytic.distributions import Array, Distribution, Gaussian, Normal, StudentT

from ..claims import FunctionOf, Point
from ..conjugacy.fitting import Fit
from ..density.vectorised import each


@dataclass(frozen=True)
class _Scale:
    """A parent as a variance or a covariance. Any variance made of it is inverse gamma."""

    of: Callable[[Array], Array]
    #: For each entry, the degrees of freedom that it leaves a Student t, and that t's scale.
    df: Array
    typical: Array
    #: The entries of one matrix, or 1.
    block: int = 1


def _power(exponent: float, x: Array) -> Array:
    return x**exponent


def _scale(law: Distribution) -> _Scale | None:
    if isinstance(law, laws.SquareRoot) and (inner := _scale(law.square)):
        power = 2.0 if isinstance(law.square, laws.InverseGamma) else -2.0
        return _Scale(partial(_power, power), inner.df, inner.typical)
    if isinstance(law, laws.InverseGamma):
        return _Scale(partial(_power, 1.0), 2 * law.shape, law.scale / law.shape)
    if isinstance(law, laws.Gamma):
        return _Scale(partial(_power, -1.0), 2 * law.shape, law.rate / law.shape)
    if isinstance(law, laws.Wishart | laws.InverseWishart):
        of, df = np.linalg.inv if law.sign > 0 else np.asarray, law.df - law.d + 1
        return _Scale(of, np.full(law.event_shape, df), of(law.scale) / df, law.size)
    if isinstance(law, laws.Stacked) and (first := _scale(law[0])):
        parts = list(filter(None, map(_scale, law.laws)))
        df, typical = np.array([(part.df, part.typical) for part in parts]).swapaxes(0, 1)
        return _Scale(first.of, df, typical, first.block)
    return None


@dataclass(frozen=True, eq=False)
class ScaleMixture:
    """cov = scale · slopes, for the parent's flattened `scale`."""

    parent: str
    scale: _Scale
    #: The law at the parent's typical value.
    core: Gaussian
    slopes: Array

    def given(self, values: Point) -> Gaussian:
        scale = np.ravel(self.scale.of(np.asarray(values[self.parent], float)))
        if scale.size == 1:  # a factor keeps digits that its covariance would lose
            ratio = scale / np.ravel(self.scale.typical)
            return Gaussian(self.core.mean, factor=np.sqrt(ratio) * self.core.factor)
        cov = np.tensordot(scale, self.slopes, 1)
        return Gaussian(self.core.mean, (cov + cov.T) / 2)

    def mapped(self, matrix: Array, shift: Array | float = 0.0) -> ScaleMixture:
        core = Gaussian(matrix @ self.core.mean + shift, factor=matrix @ self.core.factor)
        return ScaleMixture(self.parent, self.scale, core, matrix @ self.slopes @ matrix.T)

    @property
    def conditional(self) -> Any:
        law = FunctionOf((self.parent,), self.given)
        if len(self.slopes) > 1:
            return law
        return laws.Conditional(
            law, partial(self._moved, -0.5), self.core, partial(self._moved, 0.5)
        )

    def _moved(self, power: float, x: Array, /, **parents: Array) -> Array:
        ratio = self.scale.of(parent := parents[self.parent]) / self.scale.typical
        batch = parent.shape[: parent.ndim - np.ndim(self.scale.typical)]
        gaps = x.reshape(*batch, -1) - self.core.mean
        return self.core.mean + gaps * ratio.reshape(*batch, 1) ** power

    def marginal(self, shape: tuple[int, ...]) -> Distribution | None:
        """Each entry is Student t if its variance comes from one direction of one parent."""
        block, side = self.scale.block, round(self.scale.block**0.5)
        slopes = self.slopes.diagonal(axis1=1, axis2=2).T * np.ravel(self._units)
        sizes = np.linalg.svd(slopes.reshape(len(slopes), -1, side, side), compute_uv=False)
        ranked = np.sort(sizes.reshape(len(slopes), -1), axis=1)
        if (ranked[:, :-1] > 1e-7 * ranked[:, -1:]).any():
            return None
        df = np.ravel(self.scale.df * np.ones_like(self.scale.typical))[::block][
            sizes[..., 0].argmax(axis=1)
        ]
        entries = StudentT(
            df.reshape(shape), loc=self.core.mean.reshape(shape), scale=self.core.sd.reshape(shape)
        )
        if self.core.size == 1:
            return entries
        if len(self.slopes) == 1 or (len(self.slopes) == block and self._is_one_vector(side)):
            return laws.MultivariateT(df[0], core=self.core)
        return _StudentEntries(partial(_same, entries), shape)

    @property
    def _units(self) -> Array:
        if self.scale.block == 1:
            return self.scale.typical * np.ones_like(self.scale.df)
        sd = np.sqrt(np.linalg.diagonal(self.scale.typical))
        return sd[..., None] * sd[..., None, :]

    def _is_one_vector(self, side: int) -> bool:
        """Whether the covariance is a multiple of the parent matrix itself."""
        ratio = self.core.cov / self.scale.typical if self.core.size == side else np.nan
        return bool(np.allclose(ratio, np.ravel(ratio)[0], rtol=1e-6))


class _StudentEntries(laws.Entrywise):
    @property
    def name(self) -> str:
        return "StudentT entries"


def _same(law: Any) -> Any:
    return law


def scale_mixture(child: Fit, parent: Fit) -> ScaleMixture | None:
    """From the child's law at each of its parent's probes."""
    if not child.law.is_gaussian or (scale := _scale(parent.law)) is None:
        return None
    xs, moves = parent.probing.basis.design.xs, each(parent.probing.moves)
    found = list(filter(None, (child.law_at(child.section.point | move) for move in moves)))
    if len(found) < len(xs):
        return None
    first, scales = found[0], scale.of(xs).reshape(len(xs), -1)
    mean, sd = np.ravel(first.mean), np.ravel(first.sd)
    covs = np.array([law.cov / np.outer(sd, sd) for law in found]).reshape(len(xs), -1)
    unit = np.abs(scales).max(axis=0)
    slopes = np.linalg.lstsq(scales / unit, covs, rcond=1e-11)[0] / unit[:, None]
    still = np.allclose([(np.ravel(law.mean) - mean) / sd for law in found], 0, atol=1e-5)
    if not (still and np.allclose(scales @ slopes, covs, atol=1e-6 * np.abs(covs).max())):
        return None
    slopes, typical = slopes.reshape(-1, sd.size, sd.size) * np.outer(sd, sd), scale.typical
    if scales.shape[1] == 1:
        factor = np.diag(sd) if isinstance(first, Normal) else first.factor  # type: ignore[attr-defined]
        core = Gaussian(mean, factor=factor * np.sqrt(np.ravel(typical) / scales[0]))
    else:
        cov = np.tensordot(np.ravel(typical * np.ones_like(scale.df)), slopes, 1)
        core = Gaussian(mean, (cov + cov.T) / 2)
    return ScaleMixture(parent.section.part.name, scale, core, slopes)
