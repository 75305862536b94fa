"""An exponential family, by the statistics whose coefficients are its parameters.

These parameters are the ones in which evidence adds up: a precision, and not an sd.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from twinbayes.analytic import distributions as laws
from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from .designs import ByEntry, Design, Differences, Scattered, Slopes

#: A term's part in each parameter.
type Shares = dict[str, Array]
#: A statistic, and the parameter's value when that statistic's coefficient is zero.
type Parameter = tuple[Callable[[Array], Array], float]

#: The entries of one variable that can be fitted: one at a time, and all together.
MAX_ENTRIES, MAX_SCATTERED = 2_500, 900


@dataclass(frozen=True)
class Basis:
    """A family's statistics at some probes."""

    design: Design
    law: Callable[[Array], Distribution]
    shares: Callable[[Array], Shares]
    #: The parameters of a flat density. They are counted to the prior.
    flat: dict[str, float]
    #: The part of the log density that no parameter touches, at each probe.
    base: Array | float = 0.0


class Family(ABC):
    name: str
    #: Whether the support is found from the density, and so may move with other variables.
    follows_edges = False

    @abstractmethod
    def frames(self, here: Array) -> Iterator[Distribution]:
        """Laws to probe by, if `here` could be a draw from this family."""

    @abstractmethod
    def ask(self, frame: Distribution) -> Array: ...

    @abstractmethod
    def statistics(self, xs: Array) -> list[Array]: ...

    @abstractmethod
    def basis(self, xs: Array, frame: Distribution) -> Basis: ...


def _wide_normals(here: Array) -> Iterator[Distribution]:
    """Differences of a quadratic are exact at any step, and a long one drowns their rounding."""
    return (laws.Normal(here, reach * (np.abs(here) + 1)) for reach in (0.1, 1e3))


class Independent(Family):
    """With `centred`, statistics are taken about the anchor, to save a large offset's digits."""

    def __init__(
        self,
        name: str,
        support: str,
        law: Callable[..., Distribution],
        centred: Callable[[Array], Array] | None = None,
        **parameters: Parameter,
    ) -> None:
        self.name, self.support, self.law, self.centred = name, support, law, centred
        self.parameters, self.follows_edges = parameters, support == "found"

    def frames(self, here: Array) -> Iterator[Distribution]:
        if here.size > MAX_ENTRIES:
            return
        if self.support == "real":
            yield from _wide_normals(here)
        elif self.support == "positive" and (here > 0).all():
            yield laws.Gamma(10.0, rate=10 / here)
        elif self.support == "unit" and ((here > 0) & (here < 1)).all():
            yield laws.Beta(np.full(here.shape, 3.0), 3.0)
        elif self.support == "circle" and here.shape == () and abs(here) <= np.pi:
            yield laws.VonMises(0.3, concentration=0.5)

    ask = staticmethod(ByEntry.ask)

    def statistics(self, xs: Array, centre: Array | float = 0.0) -> list[Array]:
        if link := self.centred:
            return [-((link(xs) - centre) ** 2) / 2, link(xs) - centre]
        return [statistic(xs) for statistic, _ in self.parameters.values()]

    def basis(self, xs: Array, frame: Distribution) -> Basis:
        assert isinstance(frame, Elementwise)
        edges = frame.support if self.follows_edges else ()
        if link := self.centred:
            centre = link(xs[0])
            return Basis(
                ByEntry(xs, partial(self.statistics, centre=centre)),
                lambda c: self.law(*_mean_and_sd(centre, *c), *edges),
                lambda c: {"precision": c[0], "precision × mean": c[1] + c[0] * centre},
                {},
                -np.log(xs).reshape(len(xs), -1).sum(axis=1) if link is np.log else 0.0,
            )
        flat = {name: value for name, (_, value) in self.parameters.items()}

        def shares(c: Array) -> Shares:
            return dict(zip(flat, c, strict=True))

        def law(c: Array) -> Distribution:
            found = {name: x + flat[name] for name, x in shares(c).items()}
            return self.law(*(_count(x) if k == "shape" else x for k, x in found.items()), *edges)

        return Basis(ByEntry(xs, self.statistics), law, shares, flat)


def _count(value: Array) -> Array:
    """Moments become infinite at whole and half numbers, so rounding must not step past one."""
    nearest = np.round(2 * value) / 2
    return np.where(np.abs(value - nearest) < 1e-11 * nearest, nearest, value)


def _mean_and_sd(centre: Array, precision: Array, slope: Array) -> tuple[Array, Array]:
    mean, sd = centre + slope / precision, precision**-0.5
    return np.where(np.abs(mean) < 1e-13 * sd, 0.0, mean), sd


class GaussianFamily(Family):
    name = "Gaussian"
    ask = staticmethod(Differences.ask)

    def frames(self, here: Array) -> Iterator[Distribution]:
        return _wide_normals(here.ravel()) if 1 < here.size <= MAX_ENTRIES else iter(())

    def statistics(self, xs: Array) -> list[Array]:
        return [xs, -xs[:, :, None] * xs[:, None] / 2]

    def basis(self, xs: Array, frame: Distribution) -> Basis:
        design = Slopes(xs) if len(xs) == xs[0].size + 2 else Differences(xs)
        centre, axes = xs[0].ravel(), design.axes

        def law(c: Array) -> Distribution:
            root = solve_triangular(np.linalg.cholesky(c[1:]), np.eye(len(axes)), lower=True).T
            return laws.Gaussian(centre + axes @ root @ (root.T @ c[0]), factor=axes @ root)

        def shares(c: Array) -> Shares:
            back = np.linalg.inv(axes)
            precision = back.T @ c[1:] @ back
            return {"precision": precision, "precision × mean": c[0] @ back + precision @ centre}

        return Basis(design, law, shares, {})


class DirichletFamily(Family):
    name = "Dirichlet"
    ask = staticmethod(Scattered.ask)

    def frames(self, here: Array) -> Iterator[Distribution]:
        if here.ndim and 1 < here.size <= MAX_SCATTERED and np.allclose(here.sum(axis=-1), 1):
            yield laws.Dirichlet(np.full(here.shape, 4.0))

    def statistics(self, xs: Array) -> list[Array]:
        return [np.log(xs)]

    def basis(self, xs: Array, frame: Distribution) -> Basis:
        return Basis(
            Scattered(xs, *self.statistics(xs)),
            lambda c: laws.Dirichlet(c.reshape(xs.shape[1:]) + 1),
            lambda c: {"alpha": c.reshape(xs.shape[1:])},
            {"alpha": 1.0},
        )


class Matrices(Family):
    """One positive-definite matrix, or a stack of independent ones."""

    ask = staticmethod(Scattered.ask)

    def __init__(self, kind: type[laws.Wishart | laws.InverseWishart]) -> None:
        self.kind, self.name = kind, kind.__name__

    def _law(self, df: Array, scale: Array) -> Distribution:
        if scale.ndim == 2:
            return self.kind(float(df), scale=scale)
        return laws.Stacked([self._law(*each) for each in zip(df, scale, strict=True)])

    def frames(self, here: Array) -> Iterator[Distribution]:
        square = here.ndim in (2, 3) and here.shape[-1] == here.shape[-2] > 1
        symmetric = square and here.size <= MAX_SCATTERED and np.allclose(here, here.mT)
        if symmetric and (np.linalg.eigvalsh(here) > 0).all():
            df = here.shape[-1] + 30.0
            yield self._law(np.full(here.shape[:-2], df), here / df**self.kind.sign)

    def statistics(self, xs: Array) -> list[Array]:
        sign, (i, j) = self.kind.sign, np.triu_indices(xs.shape[-1])
        linear = (xs if sign > 0 else np.linalg.inv(xs))[..., i, j] * np.where(i == j, -0.5, -1)
        return [sign / 2 * np.linalg.slogdet(xs)[1][..., None], linear]

    def basis(self, xs: Array, frame: Distribution) -> Basis:
        d, sign, (i, j) = xs.shape[-1], self.kind.sign, np.triu_indices(xs.shape[-1])
        statistics = np.concatenate(self.statistics(xs), axis=-1)

        def shares(c: Array) -> Shares:
            c, matrix = c.reshape(statistics.shape[1:]), np.zeros(xs.shape[1:])
            matrix[..., i, j] = matrix[..., j, i] = c[..., 1:]
            return {"df": c[..., 0], "inverse scale" if sign > 0 else "scale": matrix}

        def law(c: Array) -> Distribution:
            df, matrix = shares(c).values()
            scale = np.linalg.inv(matrix) if sign > 0 else matrix
            return self._law(_count(df + sign * (d + 1)), (scale + scale.mT) / 2)

        return Basis(Scattered(xs, statistics), law, shares, {"df": sign * (d + 1.0)})
