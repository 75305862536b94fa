"""The posterior of a few positive scales, from their priors and the evidence given them.

    p(y) = ∫ p(y | s) p(s) ds        p(x | y) = ∫ p(x | s, y) p(s | y) ds ≈ Σ wᵢ p(x | sᵢ, y)

`modes` finds the mass, `lattice` or `importance` places the nodes sᵢ, and `rule` picks a few of
them for the second sum.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from ..distributions import Elementwise, NormalMixture
from ..inputs import arrays as check
from ..inputs.arrays import Array
from . import importance, lattice, rule
from .laws import Scale
from .modes import Mode, curvature_cost, find_modes
from .target import Progress, Stretch, Target

MAX_SAMPLED = 16_384
COMPONENTS = 130
#: A sampled point this many nats above every mode shows that the search overlooked one. The search
#: then starts again from there, with a new budget, so many times at most.
OVERLOOKED, MAX_SEARCHES = 3.0, 4


def least_evaluations(unknown: int) -> int:
    return 100 * (unknown + 1) + 2 * curvature_cost(unknown)


def integrate(
    log_evidence: Callable[[Array], Any],
    priors: Mapping[str, Elementwise | float],
    *,
    vectorised: bool = False,
    max_evaluations: int = 20_000,
    starts: Iterable[ArrayLike] = (),
    scan: bool = True,
    draws: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Scales:
    """Integrate over the scales in `priors`. A number in place of a law is a known scale.

    `log_evidence` takes an array of all the scales, in the order of `priors`; if `vectorised`, it
    takes one in each row. A ValueError or NaN from it means zero density. The result keeps it, and
    so pickles if it does. `starts` are guesses at the unknown scales, to search from as well,
    or without `scan`, from them alone.

    Up to four unknown scales get a lattice, if an accurate one fits in `max_evaluations`.
    Otherwise the method is importance sampling, whose points depend on `seed`. It spends what is
    left, or with `draws`, whatever makes its points worth that many independent ones. If a point
    lies far above every mode, the search starts again from it with a fresh `max_evaluations`, up
    to `MAX_SEARCHES` times in all.
    """
    target = Target(log_evidence, priors, vectorised)
    for name, prior in priors.items():
        if not isinstance(prior, Elementwise):
            check.positive_scalar(name, prior, or_zero=True)
        elif prior.event_shape or prior.support != (0, np.inf):
            raise ValueError(f"the prior of {name} must be a law for one number from 0 to infinity")
    if not (d := len(target.priors)):
        raise ValueError("priors has no unknown scale to integrate over")
    if max_evaluations < least_evaluations(d):
        raise ValueError(f"max_evaluations must be at least {least_evaluations(d)} for {d} scales")
    guesses = np.reshape(
        [check.positive("starts", check.vector("starts", s, d)) for s in starts], (-1, d)
    )

    rng, target.progress = np.random.default_rng(seed), progress
    overrun = 2 * least_evaluations(d) if draws else 0
    for _ in range(MAX_SEARCHES):
        target.stage, stop = "finding the likely scales", target.evaluations + max_evaluations
        modes = find_modes(target, guesses, max_evaluations // 2, rng, scan, overrun)
        target.stage = "integrating over the scales"
        found = _around(modes, target, stop, rng, draws)
        if found.lattice or found.top < max(mode.height for mode in modes) + OVERLOOKED:
            break
        guesses, scan = np.exp([found.top_place, *(mode.place for mode in modes)]), False
    target.progress = None
    return found


def _around(
    modes: list[Mode], target: Target, stop: int, rng: np.random.Generator, draws: int | None
) -> Scales:
    """On a lattice, or by sampling if none fits before the evaluations reach `stop`."""
    stretch = Stretch(np.array([mode.place for mode in modes]).min(axis=0) - 2.0)
    left = stop - target.evaluations
    if grid := lattice.grow(target, modes, stretch, left - min(left // 3, MAX_SAMPLED)):
        return Scales(target, stretch, grid.t, grid.heights, grid.log_masses, grid)
    left = min(stop - target.evaluations, MAX_SAMPLED)
    points = importance.sample(target, modes, stretch, left, rng, draws)
    return Scales(target, stretch, *points, None)


class Scales:
    """The posterior of the scales, as `nodes` (a row each, known scales too) with `weights`.

    `error` estimates that of `log_evidence`, and so the relative error of a probability.
    """

    def __init__(
        self,
        target: Target,
        stretch: Stretch,
        t: Array,
        heights: Array,
        log_masses: Array,
        grid: lattice.Lattice | None,
    ) -> None:
        self.target, self.lattice, self.evaluations = target, grid, target.evaluations
        self.log_evidence = float(logsumexp(log_masses))
        kept = log_masses > self.log_evidence - 40
        self._t, self.weights = t[kept], np.exp(log_masses[kept] - self.log_evidence)
        self.logs = stretch.logs(self._t)
        self.nodes = target.complete(np.exp(self.logs))
        heights = heights - stretch.log_slope(t).sum(axis=1)
        #: Of the points tried, the highest log density of the log scales, and where it is.
        self.top, self.top_place = float(heights.max()), stretch.logs(t[heights.argmax()])
        self.mode = target.complete(np.exp(self.top_place))
        self.method = "quadrature" if grid else "importance sampling"
        if grid:
            self.error = float(np.sum(grid.roughness() ** 2)) + 1e-5
        else:
            self.error = float(np.linalg.norm(self.weights))
        self._rules: dict[int, tuple[Array, Array]] = {}

    @cached_property
    def marginals(self) -> dict[str, Scale]:
        """Each unknown scale's own law."""
        grid, laws = self.lattice, {}
        for k, (name, u) in enumerate(zip(self.target.priors, self.logs.T, strict=True)):
            table = grid.marginal(k) if grid else importance.marginal(u, self.weights)
            law = Scale(*table, self._alone if grid and len(self.target.priors) == 1 else None)
            law.mean = self.weights @ np.exp(u)
            law.var = self.weights @ (np.exp(u) - law.mean) ** 2
            laws[name] = law
        return laws

    def _alone(self, scale: Array) -> Array:
        """The only unknown scale has its exact log density, which a density check needs."""
        return self.target.log_joint(scale[:, None]) - self.log_evidence

    def rule(self, components: int = COMPONENTS) -> tuple[Array, Array]:
        """At most this many nodes, and weights with which they stand for all."""
        if not isinstance(components, int | np.integer) or components < 1:
            raise ValueError(f"components must be a whole number from 1 up, but is {components!r}")
        if components not in self._rules:
            rows, weights = rule.thin(self._t, self.weights, components)
            order = np.lexsort(self.nodes[rows].T[::-1])
            self._rules[components] = self.nodes[rows[order]], weights[order]
        return self._rules[components]

    def mixture(
        self, moments: Callable[[Array], tuple[ArrayLike, ArrayLike]], components: int = COMPONENTS
    ) -> NormalMixture:
        """The law of each entry of something that is normal given the scales.

        `moments` takes one node, and gives the entries' means and sds there.
        """
        nodes, weights = self.rule(components)
        means, sds = zip(*map(moments, nodes), strict=True)
        return NormalMixture(weights, np.array(means), np.array(sds))

    def __repr__(self) -> str:
        names = ", ".join(self.target.priors)
        return f"Scales({names}, by {self.method} with {self.evaluations:,} evaluations)"
