"""The joint posterior as a chain: each scale given the earlier ones, then the rest given all.

Summing the lattice over the later scales gives p(y, s₁), p(y, s₁, s₂) and so on, and each
conditional is the ratio of one to the one before. The last numerator is prior times evidence
itself, so the chain multiplies to exactly that over p(y). A density check therefore tests the
integrand and the Gaussian; the integration is tested by the draws.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..distributions import (
    Conditional,
    Distribution,
    Entrywise,
    Normal,
    NormalMixture,
    Posterior,
    Prediction,
)
from ..inputs.arrays import Array, Labels
from ..numerics.linalg import blocks
from .integral import Scales
from .lattice import Lattice
from .laws import Scale, along


class Latent(Protocol):
    """A variable that is Gaussian given all the scales, followed by any earlier such variables.

    Draws come in rows, and so does what they are given.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def law(self, scales: Array) -> Distribution: ...

    def standardise(self, x: Array, scales: Array, inverse: bool) -> Array:
        """Flattened draws to independent standard normals, or back."""


class ScalesPosterior(Posterior):
    """The scales, and each of `latents` as its marginal law and its law given them.

    Importance sampling gives no law of one scale given another, so it leaves them separate.
    """

    def __init__(
        self, scales: Scales, latents: Mapping[str, tuple[Distribution, Latent]] | None = None
    ) -> None:
        self.scales = scales
        #: The density check shares the integral, so it may claim no finer a resolution.
        self.evidence_rounding = scales.error
        laws: dict[str, Distribution] = dict(scales.marginals)
        names, conditionals = list(laws), {}
        for k in range(1, len(names) if scales.lattice else 0):
            conditionals[names[k]] = _conditional(_NextScale(scales, k), names[:k], ())
        for name, (marginal, latent) in (latents or {}).items():
            laws[name] = marginal
            conditionals[name] = _conditional(_GivenAll(scales, latent), names, latent.shape)
            names = [*names, name]
        super().__init__(laws, scales.log_evidence, conditionals)
        self._latents = {name: latent for name, (_, latent) in (latents or {}).items()}

    def sample(self, size: int, seed: Any = None) -> dict[str, Array]:
        if self.scales.lattice:
            return super().sample(size, seed)
        rng, scales = np.random.default_rng(seed), self.scales
        rows = rng.choice(len(scales.weights), size, p=scales.weights / scales.weights.sum())
        draws = dict(zip(scales.target.priors, np.exp(scales.logs[rows].T), strict=True))
        given = scales.nodes[rows]
        for name, latent in self._latents.items():
            z = rng.standard_normal((size, self[name].size))
            draws[name] = latent.standardise(z, given, True).reshape(-1, *latent.shape)
            given = np.hstack([given, draws[name].reshape(z.shape)])
        return draws


def prediction(
    weights: Array, means: Array, sds: Array, noise_sds: Array, labels: Labels = None
) -> Prediction[Entrywise]:
    """From a function's means and sds, as (node, new row), and the noise at each node."""
    latent, noisy = (
        partial(Entrywise, partial(NormalMixture, weights, means, sd), means.shape[1:], labels)
        for sd in (sds, np.hypot(sds, noise_sds[:, None]))
    )
    return Prediction(latent(), noisy)


class _NextScale:
    """Scale k, given those before it."""

    def __init__(self, scales: Scales, k: int) -> None:
        assert scales.lattice
        self.scales, self.k = scales, k
        self.lattice: Lattice = scales.lattice

    def _tabulated(self, earlier: Array) -> tuple[Array, Array]:
        logs, scores = self.lattice.conditional(np.log(earlier)[None])
        return logs, scores[0]

    def law(self, earlier: Array) -> Scale:
        if not (np.isfinite(earlier) & (earlier > 0)).all():
            raise ValueError(f"scales must be positive, but are {earlier}")
        marginals = list(self.scales.marginals.values())
        if self.k + 1 < len(marginals):
            return Scale(*self._tabulated(earlier))
        before = [marginals[0], *(Scale(*self._tabulated(earlier[:j])) for j in range(1, self.k))]
        divisor = sum(float(law.logpdf(x)) for law, x in zip(before, earlier, strict=True))
        return Scale(*self._tabulated(earlier), partial(self._exact, earlier, divisor))

    def _exact(self, earlier: Array, divisor: float, x: Array) -> Array:
        points = np.column_stack([np.tile(earlier, (len(x), 1)), x])
        return self.scales.target.log_joint(points) - self.scales.log_evidence - divisor

    def standardise(self, x: Array, earlier: Array, inverse: bool) -> Array:
        found = np.empty(len(x))
        for rows in blocks(len(x), 256, values=2**18):
            logs, scores = self.lattice.conditional(np.log(earlier[rows]))
            if inverse:
                found[rows] = np.exp(along(x[rows, 0], scores, logs)[0])
            else:
                found[rows] = along(np.log(x[rows, 0]), logs, scores)[0]
        return found


class _GivenAll:
    """Puts the known scales among the unknown ones."""

    def __init__(self, scales: Scales, latent: Latent) -> None:
        self.target, self.latent = scales.target, latent

    def complete(self, given: Array) -> Array:
        unknown, earlier = np.split(given, [len(self.target.priors)], axis=-1)
        return np.concatenate([self.target.complete(unknown), earlier], axis=-1)

    def law(self, unknown: Array) -> Distribution:
        return self.latent.law(self.complete(unknown))

    def standardise(self, x: Array, unknown: Array, inverse: bool) -> Array:
        return self.latent.standardise(x, self.complete(unknown), inverse)


def _conditional(part: Any, parents: list[str], shape: tuple[int, ...]) -> Conditional:
    return Conditional(
        _ByName(part.law, parents),
        partial(_pivot, part, parents, False),
        Normal(np.zeros(shape), 1),
        partial(_pivot, part, parents, True),
    )


def _pivot(part: Any, parents: list[str], inverse: bool, x: Array, /, **values: Array) -> Array:
    draws = np.size(values[parents[0]])
    given = np.hstack([np.reshape(values[name], (draws, -1)) for name in parents])
    return part.standardise(x.reshape(len(given), -1), given, inverse).reshape(x.shape)


class _ByName:
    """A function of one array, as a function of named parents. Unlike a closure, it pickles."""

    def __init__(self, function: Callable[[Array], Distribution], names: Iterable[str]) -> None:
        self._function = function
        self.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
        )

    def __call__(self, *values: float, **named: float) -> Distribution:
        return self._function(
            np.hstack(self.__signature__.bind(*values, **named).args, dtype=float)
        )
