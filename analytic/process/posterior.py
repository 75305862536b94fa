"""The process averaged over its scales and its trends, with as much work as its size allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import comb

import numpy as np

from ..distributions import Elementwise, Entrywise, Prediction
from ..inputs.arrays import Array
from ..scales import Scales, integrate, prediction
from ..scales.integral import least_evaluations
from ..scales.modes import find_modes
from ..scales.target import Progress, Target
from .model import DENSE_ROWS, Process

#: A law for each scale of a `Process`, in its order. A number is a known scale.
type Priors = Mapping[str, Elementwise | float]

#: The rows in each of the two small exact fits that guess the scales of a large one.
PILOT_ROWS = 200
#: The independent draws that importance sampling should be worth, for slow and for quick solves.
DRAWS = 100, 500
#: Where a solve costs more seconds than this, the search starts from the modes of a pilot fit.
COSTLY = 0.004
#: In the seconds of `Process.cost`: the most for an integration, and for one pass over its nodes.
MOST_WORK, MOST_PASS = 90.0, 10.0


@dataclass(frozen=True, eq=False)
class Averaged:
    process: Process
    priors: Priors
    #: None if every scale is known.
    scales: Scales | None
    #: The most nodes that stand for the scales' posterior.
    components: int
    #: How many of the rows that posterior rests on.
    informed_by: int
    _trends: list[Array] = field(default_factory=list, init=False, repr=False)

    def on(self, rows: slice | np.ndarray, components: int) -> Averaged:
        """The function given other rows, with the scales' posterior as it is."""
        return replace(self, process=self.process.on(rows), components=components)

    @property
    def medians(self) -> Array:
        laws = self.scales.marginals if self.scales else {}
        return np.array([laws[k].quantile(0.5) if k in laws else p for k, p in self.priors.items()])

    def _rule(self) -> tuple[Array, Array]:
        if self.scales is None or self.components == 1:
            return self.medians[None], np.ones(1)
        return self.scales.rule(self.components)

    def trends(self) -> Array:
        """The probability of each trend, which any prediction finds on its way."""
        if not self._trends:
            self.predict(self.process.X[:1])
        return self._trends[0]

    def predict(self, X_new: Array) -> Prediction[Entrywise]:
        nodes, weights = self._rule()
        each = [self.process.at(node, X_new) for node in nodes]
        shares, means, variances = map(np.array, zip(*each, strict=True))
        self._trends[:] = [weights @ shares]
        node, trend = np.nonzero((shares := shares * weights[:, None]) > 1e-7)
        weights, noise = shares[node, trend], np.sqrt(self.process.noise_var(nodes))[node]
        sds = np.sqrt(variances[node, trend])
        return prediction(weights / weights.sum(), means[node, trend], sds, noise)


def average(
    process: Process, priors: Priors, starts: Sequence[Array] = (), progress: Progress | None = None
) -> Averaged:
    """`starts` are guesses at all the scales, the known ones too."""
    if not (d := (unknown := _unknown(priors)).sum()):
        return Averaged(process, priors, None, 1, len(process.y))
    some = _informing(process, priors)
    # A lattice is worth its evaluations up to three scales; beyond, it would not fit anyway.
    wanted = min(1.5 / some.cost, 45_000) if d <= 3 else min(0.4 / some.cost, 2_000)
    budget = int(max(wanted, least_evaluations(d)))
    scales = integrate(
        some.log_evidence,
        priors,
        vectorised=True,
        max_evaluations=budget,
        starts=[start[unknown] for start in starts],
        scan=not starts or not costly(some),
        draws=int(np.clip(0.1 / some.cost, *DRAWS)),
        progress=progress,
    )
    # If it can be afforded, at least enough to keep the scales' means and covariances.
    components = max(int(min(0.3 / process.cost, 60)), comb(d + 2, 2))
    components = min(components, int(MOST_PASS / process.cost))
    return Averaged(process, priors, scales, components if components > d else 1, len(some.y))


def modes(
    processes: Sequence[Process], priors: Priors, starts: Sequence[Array], climbs: int
) -> list[Array]:
    """The likeliest scales first, for independent processes. The effort is for so many climbs."""
    if not (d := (unknown := _unknown(priors)).sum()):
        return [np.array(list(priors.values()))]
    target = Target(lambda s: sum(each.log_evidence(s) for each in processes), priors, True)
    guesses = np.reshape([start[unknown] for start in starts], (-1, d))
    rng = np.random.default_rng(0)
    found = find_modes(target, guesses, climbs * 40 * (d + 1), rng, scan=not starts)
    return [target.complete(np.exp(mode.place)) for mode in found]


def costly(process: Process) -> bool:
    return process.cost > COSTLY and not process.filtered


def pilot(process: Process, priors: Priors) -> list[Array]:
    """Guesses at the scales, to start a search of all the rows from."""
    exact = replace(process, Z=None)
    return modes([exact.on(rows) for rows in _far_and_near(process.X, PILOT_ROWS)], priors, [], 3)


def affordable(process: Process, priors: Priors) -> bool:
    """Whether the scales come from all the rows. In linear time they always do."""
    d = _unknown(priors).sum()
    return process.filtered or not d or process.cost * least_evaluations(d) <= MOST_WORK


def _informing(process: Process, priors: Priors) -> Process:
    """The rows that the scales are learnt from. Fewer rows only make their posterior wider."""
    some, count = process, min(len(process.y), DENSE_ROWS) // 2
    while not affordable(some, priors):
        rows = np.union1d(*_far_and_near(process.X, count))
        some, count = replace(process, Z=None).on(rows), int(0.9 * count)
        if some.filtered:
            return replace(process, Z=None)
    return some


def _far_and_near(X: Array, count: int) -> list[np.ndarray]:
    """Scattered rows show long length scales but take short ones for noise, unlike close rows."""
    scattered = np.random.default_rng(0).permutation(len(X))
    nearest = np.argsort(np.linalg.norm(X - np.median(X, axis=0), axis=1), kind="stable")
    return [np.sort(rows[:count]) for rows in (scattered, nearest)]


def _unknown(priors: Priors) -> np.ndarray:
    return np.array([isinstance(prior, Elementwise) for prior in priors.values()])
